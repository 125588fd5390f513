"""A boid's arithmetic. Every operation rounds to float32, in the order written."""

import numpy as np

from henad.model.kernel import View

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


def flock_view(x: np.ndarray, y: np.ndarray, vx: np.ndarray, vy: np.ndarray, extent: tuple[float, float]) -> View:
    """Each array is float32, with an item for each boid. All are copied."""
    left, up, steep = vx < 0, vy < 0, np.abs(vy) > np.abs(vx)
    colors = 4 * up + 2 * (left ^ up) + (left ^ up ^ steep)
    return View(
        points=np.column_stack((x, y)),
        point_colors=colors.astype(np.uint8),
        point_palette=HEADING_PALETTE,
        extent=extent,
        arrays={"vx": vx.copy(), "vy": vy.copy()},
    )
