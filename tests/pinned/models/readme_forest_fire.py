import henad

TREE, FIRE, ASH = range(3)


class ForestFire(henad.GridModel):
    id = "forest_fire"
    grid_width = grid_height = 100
    spread = henad.Float(0.4, min=0, max=1)
    stats = {"Burning": henad.count(FIRE), "Burnt": henad.count(ASH)}

    def init(self, rng):
        return FIRE if rng.random() < 0.001 else TREE

    def step(self, cell, neighbours, rng):
        if cell == TREE and FIRE in neighbours and rng.random() < self.spread:
            return FIRE
        return ASH if cell == FIRE else cell
