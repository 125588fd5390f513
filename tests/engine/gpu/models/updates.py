"""Agents that update their cells, each other and the model. `oddity` picks a value that needs a slower shader."""

import math

import numpy as np

import henad

NONE, NAN, MINUS_ZERO, HUGE, OVERFLOW, SUBNORMAL = range(6)


def _signed(value):
    """It tells NaN and the two zeros apart."""
    return 99.0 if math.isnan(value) else value + math.copysign(1, value)


class Patch(henad.Cell):
    visits: int
    best: float
    low: np.float32
    top: int
    seen: bool


class Walker(henad.Agent):
    value: float
    friend: "Walker | None"
    likes: int
    faint: np.float32


class Updates(henad.AgentModel):
    id = "updates"
    agents = [Walker]
    space = henad.Grid(Patch)
    grid_width = grid_height = 6
    oddity = henad.Int(NONE)
    record: float
    spent: int
    stats = {
        "Whole": lambda model: sum(cell.visits % 1000 * cell.x + cell.top + cell.seen for cell in model.cells),
        "Best": lambda model: sum(_signed(cell.best) + cell.low for cell in model.cells),
        "Likes": lambda model: sum(walker.likes**2 for walker in model.all(Walker)),
        "Faint": lambda model: sum(walker.faint > 0 for walker in model.all(Walker)),
        "Record": "record",
        "Spent": "spent",
    }

    def init(self):
        for cell in self.cells:
            cell.best = -5.0
        for _ in range(1100):
            self.spawn(Walker, self.rng.choice(self.cells), faint=np.float32(self.rng.random()))
        for walker in self.all(Walker):
            walker.friend = self.rng.choice(self.all(Walker))

    def step(self):
        oddity = self.oddity if self.tick == 2 else NONE
        for walker in self.all(Walker):
            walker.value = walker.rng.random() * self.tick - 1.5
            if oddity == NAN and walker.value > 0:
                walker.value = math.nan
            if oddity == MINUS_ZERO:
                walker.value *= 0.0
            walker.faint *= np.float32(1e-42 if oddity == SUBNORMAL else 0.5)
            walker.cell.visits += 2**40 if oddity == HUGE else 2**62 if oddity == OVERFLOW else 1
            walker.cell.best = max(walker.value, walker.cell.best)
            if np.float32(walker.value) < walker.cell.low:
                walker.cell.low = np.float32(walker.value)
            walker.cell.top = max(walker.cell.top, walker.rng.randrange(-50, 1000))
            if walker.value > 1:
                walker.cell.seen = True
            walker.friend.likes -= walker.rng.randrange(-3, 9)
            self.record = max(self.record, walker.value)
            self.spent += walker.rng.randrange(10**6)
