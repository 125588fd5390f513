"""Run with: henad-cli --models invasion.py invasion --vary tree_line=600:1000:100 --reps 5 --steps 200 --out invasion

It needs rasterio, which reads GeoTIFF and most other maps in the same way. The island is made up.
"""

import numpy as np
import rasterio

import henad

SEA, FREE, INVADED = range(3)


def read_raster(content):
    """The first band, with NaN where it has no data."""
    with rasterio.MemoryFile(content) as file, file.open() as raster:
        return raster.read(1, masked=True).astype(float).filled(np.nan)


class Invasion(henad.GridModel):
    """A tree spreads inland from an island's western shore, ever more slowly as the land rises."""

    id = "invasion"
    elevation = henad.DataFile("island.asc", read_raster)
    grid_height, grid_width = elevation.read().shape
    outside = SEA
    palette = [(170, 210, 235, 255), (235, 225, 190, 255), (0, 110, 60, 255)]

    spread = henad.Float(0.2, min=0, max=1)
    tree_line = henad.Float(800, min=1, max=2000)

    stats = {"Invaded": henad.count(INVADED), "Free": henad.count(FREE)}

    def init(self, x, y):
        if np.isnan(self.elevation[y, x]):
            return SEA
        return INVADED if x < 5 else FREE

    def step(self, cell, neighbours, x, y, rng):
        if cell == FREE and INVADED in neighbours:
            suitability = max(0.0, 1 - self.elevation[y, x] / self.tree_line)
            return INVADED if rng.chance(self.spread * suitability) else FREE
        return cell
