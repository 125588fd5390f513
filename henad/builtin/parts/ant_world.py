"""The ants' world: its terrain, how trails fade, and how it is drawn."""

import math
from typing import Annotated

import numpy as np
from numpy import float32

from henad.builtin.parts import Real
from henad.builtin.parts.single import log10
from henad.compiler.exports import compiled
from henad.compiler.marks import exported
from henad.compiler.structs import Struct
from henad.kernels.kernel import View
from henad.model.stats import Color

# Kinds of ground. Each but the first is also its colour in the picture.
OPEN, OBSTACLE, FOOD, NEST = 0, 13, 14, 15
SHADES = 6
# A fainter trail than this is gone.
FAINTEST = float32(1e-14)


def _shades(red: int, green: int, blue: int) -> list[Color]:
    return [(red * k // SHADES, green * k // SHADES, blue * k // SHADES, 255) for k in range(1, SHADES + 1)]


GROUND_PALETTE: tuple[Color, ...] = (
    (16, 16, 20, 255),
    *_shades(46, 139, 232),  # trails to the nest
    *_shades(61, 213, 140),  # trails to the food
    (110, 110, 110, 255),
    (228, 55, 72, 255),
    (240, 140, 40, 255),
)
ANT_PALETTE: tuple[Color, ...] = ((232, 232, 232, 255), (242, 228, 92, 255))


def food_site(width: int, height: int) -> tuple[int, int]:
    return width // 8, height // 8


def nest_site(width: int, height: int) -> tuple[int, int]:
    return 7 * width // 8, 7 * height // 8


def ground_at(x: int, y: int, width: int, height: int) -> int:
    """Two slanted ellipses lie between the nest and the food. They scale with the width alone."""
    if (x, y) == nest_site(width, height):
        return NEST
    if (x, y) == food_site(width, height):
        return FOOD
    scale = 0.407 * (200 / width)
    for centre_x, centre_y in ((0.5, 0.725), (0.45, 0.275)):
        dx, dy = x - centre_x * width, y - centre_y * height
        across, along = (dx + dy) * scale, (dx - dy) * scale
        if across * across / 36 + along * along / 1024 <= 1:
            return OBSTACLE
    return OPEN


def corner_falloff(falloff: float) -> float32:
    """Compiled, this is the C library's `powf`. numpy's may differ in the last bit."""
    return float32(falloff) ** float32(math.sqrt(2))


def evaporated(trail: Real, evaporation: Real) -> float32:
    left = float32(trail) * float32(evaporation)
    return float32(0) if left < FAINTEST else left


def ground_color(ground: int, to_food: Real, to_home: Real) -> int:
    """The stronger trail is shaded over the three decades below 1."""
    strength = float32(max(to_food, to_home))
    if ground != OPEN or strength <= FAINTEST:
        return ground
    level = log10(strength) / float32(3) + float32(1)
    if level <= 0:
        return OPEN
    return min(max(int(level * float32(SHADES)), 1), SHADES) + (SHADES if to_food > to_home else 0)


class _Picture(Struct):
    grid: Annotated[np.ndarray, np.uint8, 2]
    to_food: Annotated[np.ndarray, float32, 2]
    to_home: Annotated[np.ndarray, float32, 2]


@exported
def _lay_terrain(picture: _Picture) -> None:
    for y, row in enumerate(picture.grid):
        for x in range(len(row)):
            row[x] = np.uint8(ground_at(x, y, len(row), len(picture.grid)))


def terrain(width: int, height: int) -> np.ndarray:
    """The kind of ground of each cell, `[y, x]`."""
    picture = _Picture(grid=np.empty((height, width), np.uint8))
    compiled(_lay_terrain)(picture)
    return picture.grid


@exported
def _paint_trails(picture: _Picture) -> None:
    for y, row in enumerate(picture.grid):
        for x in range(len(row)):
            row[x] = np.uint8(ground_color(int(row[x]), picture.to_food[y][x], picture.to_home[y][x]))


def colony_view(x: np.ndarray, y: np.ndarray, carrying: np.ndarray, to_food: np.ndarray, to_home: np.ndarray) -> View:
    """`x`, `y` and `carrying` have an item for each ant. The trails are float32, `[y, x]`. All are copied."""
    height, width = to_food.shape
    to_food, to_home = to_food.copy(), to_home.copy()
    grid = terrain(width, height)
    compiled(_paint_trails)(_Picture(grid=grid, to_food=to_food, to_home=to_home))
    return View(
        grid=grid,
        grid_palette=GROUND_PALETTE,
        points=np.column_stack((x, y)).astype(np.float32),
        point_colors=carrying.astype(np.uint8),
        point_palette=ANT_PALETTE,
        extent=(width, height),
        is_on_cells=True,
        arrays={
            "Ant.id": np.arange(len(x)),
            "Ant.x": x.astype(int),
            "Ant.y": y.astype(int),
            "Ant.carrying": carrying.astype(np.bool_),
            "Patch.to_food": to_food,
            "Patch.to_home": to_home,
        },
    )
