"""A boid's arithmetic. Every operation rounds to float32, in the order written."""

import math
from typing import Any

import numpy as np
from numpy import float32

from henad.builtin.parts import Real
from henad.builtin.parts.single import cos, hypot, sin
from henad.kernels.kernel import View

Pair = tuple[float32, float32]

TAU = float32(math.tau)
# The cells of the spatial hash are about this many to a visual range.
CELLS_PER_RANGE = float32(3)

# One colour for each eighth of a turn, clockwise from the x axis.
HEADING_PALETTE = (
    (228, 55, 72, 255),
    (240, 140, 40, 255),
    (237, 213, 49, 255),
    (61, 213, 140, 255),
    (45, 199, 214, 255),
    (0, 122, 245, 255),
    (140, 100, 240, 255),
    (220, 90, 200, 255),
)


def cruising_speed(min_speed: float, max_speed: float) -> float32:
    return (float32(min_speed) + float32(max_speed)) / float32(2)


def heading(angle: Real, speed: Real) -> Pair:
    """A velocity."""
    return cos(angle) * float32(speed), sin(angle) * float32(speed)


def speed_to_keep(vx: Real, vy: Real, cruising: Real) -> float32:
    """The speed of a boid that is given a new heading."""
    speed = hypot(vx, vy)
    return speed if speed != 0 else float32(cruising)


def limited(vx: float32, vy: float32, min_speed: float, max_speed: float) -> Pair:
    """The velocity, within the speed limits. The upper one is tested first, even if it is the lower."""
    squared = vx * vx + vy * vy
    speed = np.sqrt(squared)
    if squared == 0:
        return float32(min_speed), float32(0)
    if min_speed <= speed <= max_speed:
        return vx, vy
    limit = float32(max_speed if speed > max_speed else min_speed)
    return vx / speed * limit, vy / speed * limit


def heading_color(vx: Any, vy: Any) -> Any:
    """An index into `HEADING_PALETTE`, for numbers or for arrays."""
    left, up, steep = vx < 0, vy < 0, abs(vy) > abs(vx)
    return 4 * up + 2 * (left ^ up) + (left ^ up ^ steep)


def flock_view(x: np.ndarray, y: np.ndarray, vx: np.ndarray, vy: np.ndarray, extent: tuple[float, float]) -> View:
    """Each array is float32, with an item for each boid. All are copied."""
    return View(
        points=np.column_stack((x, y)),
        point_colors=heading_color(vx, vy).astype(np.uint8),
        point_palette=HEADING_PALETTE,
        extent=extent,
        arrays={"Boid.id": np.arange(len(x))}
        | {f"Boid.{name}": field.copy() for name, field in {"x": x, "y": y, "vx": vx, "vy": vy}.items()},
    )
