"""Grid rules that have shaders of their own, and leave them in the way that a parameter picks."""

import math
from typing import NamedTuple

import numpy as np

import henad

WELL, ILL, IMMUNE = range(3)
NONE, STRANGER, RAISES, UNBUILT = range(4)
CARE = np.array([[0.2, 0.5], [0.3, 0.1], [0.4, 0.3]]).T
SOILS, IS_FENCED = np.array([3, -1, 4, -1, 5], np.int8), [True, False, False, True, False, True, True]


def log_odds(grid):
    immune = grid.count(IMMUNE)
    return math.log(immune) - math.log(grid.size - immune) if immune else None


class Outbreak(henad.GridModel):
    id = "outbreak"
    grid_width, grid_height = 37, 6
    outside = WELL
    beta = henad.Float(0.2, min=0, max=1)
    trouble = henad.Int(NONE, min=0, max=3)
    stats = {
        "Ill": henad.count(ILL),
        "Immune": henad.count(IMMUNE),
        "Odds": log_odds,
        "Burden": lambda self, cell: (cell - 1) * self.tick,
        "States": henad.histogram(lambda cell: cell or None, [1, 2, 3]),
    }

    def init(self, grid, rng):
        if self.trouble == UNBUILT:
            raise ValueError("no such place")
        grid[rng.randrange(grid.height), -1] = ILL
        grid[0, 0] = 7 if self.trouble == STRANGER else ILL

    def step(self, cell, neighbours, rng, x, y):
        if self.trouble == RAISES and self.tick == 5 and cell == IMMUNE:
            raise ValueError(f"immune at {self.beta}")
        if cell == ILL:
            return IMMUNE if rng.random() < CARE[y % 2, x % 3] else ILL
        beta = self.beta * (0.8 + 0.2 * math.sin(self.tick))
        return ILL if cell == WELL and rng.random() < 1 - (1 - beta) ** neighbours.count(ILL) else cell

    @henad.action
    def vaccinate(self, cell, rng, x):
        return IMMUNE if cell == WELL and x > 3 and rng.chance(0.2) else cell

    @henad.action
    def isolate(self, grid):
        grid[:, 1] = IMMUNE


class Plot(NamedTuple):
    water: float
    cover: np.float32
    grazed: bool
    debt: int


class Pasture(henad.GridModel):
    """Its draws below `sides` are so often biased that some are repeated."""

    id = "pasture"
    cell = Plot
    neighbourhood = "hex"
    outside = Plot(-0.25, 0.5, True, -3)
    grid_width, grid_height = 301, 223
    rain = henad.Float(0.1, min=0, max=1)
    sides = henad.Int(1_000_003, min=1, max=4_000_000)
    stats = {
        "Water": lambda cell: cell.water,
        "Debt": lambda cell: cell.debt,
        "Drift": henad.vector(lambda cell, x, y: (cell.cover * x, y)),
    }

    def init(self, rng, x):
        return Plot(rng.uniform(-1, 1e6), rng.next_float(), x % 3 == 0, -x)

    def step(self, cell, neighbours, rng):
        grazed = sum(other.grazed for other in neighbours)
        water = sum(other.water for other in neighbours) / 7 + self.rain**grazed
        debt = rng.randrange(self.sides) // 7 - 2_000_000 + min(other.debt for other in neighbours) % 5
        return Plot(water, cell.cover * 0.9 + neighbours[1].cover / 3, IS_FENCED[grazed], debt + int(SOILS[debt % 5]))


class Oscillators(henad.GridModel):
    id = "oscillators"
    cell = float
    neighbourhood = "von_neumann"
    grid_width = grid_height = 9
    noise = henad.Float(0.1)
    stats = {"Order": lambda cell: math.exp(-cell * cell)}

    def init(self, rng):
        return rng.normal()

    def step(self, cell, neighbours, rng):
        return cell + math.sin(neighbours[0] - cell) * math.exp(-self.noise) + self.noise * math.log(1 - rng.random())
