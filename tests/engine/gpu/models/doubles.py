"""Grid rules with floats of both widths."""

import numpy as np

import henad


class Ages(henad.GridModel):
    id = "ages"
    rate = henad.Float(0.003, min=0, max=1)
    pace = henad.Float32(0.7, min=0, max=1)
    stats = {"Total": lambda cell: cell, "Share": lambda grid: grid.count(0) / grid.size}

    def init(self, rng):
        return int(rng.uniform(0, 99.5))

    def step(self, cell, neighbours, rng):
        if rng.random() < self.rate * cell:
            return max(neighbours) // 2
        gain = np.float32(cell) / np.float32(7) * self.pace
        return (cell + int(gain) + (abs(gain - np.float32(4)) > 2.5)) % 200

    @henad.action
    def renew(self, cell, rng):
        return rng.randrange(8) if cell > 50 else cell


class Heat(henad.GridModel):
    id = "heat"
    cell = float
    stats = {"Cold": henad.count(0), "Energy": lambda cell: cell * -1e-20}

    def init(self, rng):
        return rng.random()

    def step(self, neighbours):
        return sum(neighbours) / 7.9
