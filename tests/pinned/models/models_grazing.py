from typing import NamedTuple

import henad


class Plot(NamedTuple):
    grazed: bool
    grass: float


class Grazing(henad.GridModel):
    """Herds drift towards long grass, which grows as the soil allows."""

    id = "grazing"
    cell = Plot
    grid_width, grid_height = 4, 3
    soil = henad.DataFile("soil.csv")
    growth = henad.Float(0.1, min=0, max=1)

    stats = {
        "Grazed": lambda grid: grid.count(True) / grid.size,
        "Grass": henad.histogram(lambda cell: cell.grass, [0, 0.25, 0.5, 1.01]),
    }

    def init(self, grid, rng):
        grid[:, :] = Plot(False, 0.5)
        grid[rng.randrange(grid.height), 0] = Plot(True, 0)

    def step(self, cell, neighbours, rng, x, y):
        if any(other.grazed for other in neighbours) and rng.chance(cell.grass):
            return Plot(True, 0)
        return Plot(False, min(1, cell.grass + self.growth * self.soil[y, x]))
