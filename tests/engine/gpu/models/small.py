"""Rules whose shaders are quick to compile."""

import math

import henad


class Sparks(henad.GridModel):
    id = "sparks"
    grid_width = grid_height = 8
    rate = henad.Float(0.1, min=0, max=1)
    stats = {"Lit": henad.count(1)}

    def init(self, rng):
        if self.rate == 0:
            raise henad.Refused("nothing would spread")
        return 1 if rng.chance(0.2) else 0

    def step(self, cell, neighbours, rng):
        if self.rate > 0.95 and cell == 1:
            raise ValueError("too hot")
        return 1 if cell == 1 or (1 in neighbours and rng.chance(self.rate)) else 0

    @henad.action
    def douse(self, grid):
        if self.rate > 0.5:
            return False
        grid[0, 0] = grid[1, 1] = grid[2, 2] = 0
        return True


class Fading(henad.GridModel):
    id = "fading"
    grid_width = grid_height = 4
    stats = {"Lit": henad.count(1)}

    def init(self, rng):
        return 0

    def step(self, cell, neighbours, rng):
        return 1 if math.exp(-rng.random() - rng.random()) > 0.4 else 0


@henad.python
def asked(cell) -> int:
    return cell


class Asking(henad.GridModel):
    id = "asking"
    grid_width = grid_height = 4
    stats = {"Lit": henad.count(1)}

    def init(self, rng):
        return 0

    def step(self, cell, neighbours, rng):
        return asked(cell)
