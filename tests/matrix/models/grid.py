import henad


class Lamps(henad.GridModel):
    id = "lamps"
    grid_width = grid_height = 8
    rate = henad.Float(0.5, min=0, max=1)
    stats = {"Lit": henad.count(1)}

    def init(self, rng):
        return 0

    def step(self, cell, neighbours, rng):
        return 1 if rng.chance(self.rate) else 0
