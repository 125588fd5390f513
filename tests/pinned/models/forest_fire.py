"""Run with: henad-cli --models forest_fire.py forest_fire --vary density=0.4:0.8:0.05 --steps 400 --out fire"""

import henad

EMPTY, TREE, FIRE, ASH = range(4)


class ForestFire(henad.GridModel):
    """A fire that starts along the western edge of a forest."""

    id = "forest_fire"
    grid_width = grid_height = 100
    neighbourhood = "von_neumann"
    outside = EMPTY
    palette = [(245, 240, 225, 255), (0, 130, 70, 255), (230, 80, 20, 255), (70, 70, 70, 255)]

    density = henad.Float(0.65, min=0, max=1, live=False)
    spread = henad.Float(1.0, min=0, max=1)

    stats = {"Trees": henad.count(TREE), "Burning": henad.count(FIRE), "Burnt": henad.count(ASH)}

    def init(self, x, rng):
        if not rng.chance(self.density):
            return EMPTY
        return FIRE if x == 0 else TREE

    def step(self, cell, neighbours, rng):
        if cell == TREE and FIRE in neighbours and rng.chance(self.spread):
            return FIRE
        return ASH if cell == FIRE else cell

    @henad.action
    def cut_firebreak(self, grid):
        grid[:, grid.width // 2] = EMPTY
