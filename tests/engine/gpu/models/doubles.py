"""Rules that need 64-bit floats in one place or another."""

import numpy as np

import henad


class Ages(henad.GridModel):
    """Only its `init` needs them."""

    id = "ages"
    rate = henad.Float(0.3, min=0, max=1)
    pace = henad.Float32(0.7, min=0, max=1)
    stats = {"Total": lambda cell: cell, "Share": lambda grid: grid.count(0) / grid.size}

    def init(self, rng):
        return int(rng.uniform(0, 99.5))

    def step(self, cell, neighbours, rng):
        if rng.random() < self.rate:
            return max(neighbours) // 2
        gain = np.float32(cell) / np.float32(7) * self.pace
        return (cell + int(gain) + (abs(gain - np.float32(4)) > 2.5)) % 200

    @henad.action
    def renew(self, cell, rng):
        return rng.randrange(8) if cell > 50 else cell


class Crowded(Ages):
    id = "crowded"

    def step(self, cell, rng):
        draw = rng.random()
        if draw < self.rate * cell:
            return (cell + 1) % 200
        return cell


class Heat(henad.GridModel):
    id = "heat"
    cell = float
    stats = {"Cold": henad.count(0)}

    def init(self, rng):
        return rng.random()

    def step(self, neighbours):
        return sum(neighbours) / 8


class Weighed(Ages):
    id = "weighed"
    stats = {
        "Young": henad.count(0),
        "Weight": lambda cell: cell * 0.1,
    }


class Looping(Ages):
    id = "looping"
    turns = henad.Int(3)

    def step(self, cell):
        for _ in range(self.turns):
            cell = cell * 7 % 200
        return cell


class Saver(henad.Agent):
    age: int
    wealth: float


class Savers(henad.AgentModel):
    id = "savers"
    agents = [Saver]
    stats = {"Savers": henad.count(Saver)}

    def init(self):
        self.spawn(Saver, wealth=1.0)

    def step(self):
        for saver in self.all(Saver):
            saver.age += 1
            saver.wealth *= 1.01
