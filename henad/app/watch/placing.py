"""Where agents and cells are on the page."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.app.watch.scene import Scene

HEX_HEIGHT = math.sqrt(3) / 2
_MOST_SPREAD = 50_000
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@dataclass(frozen=True)
class Placed:
    """Points in a world of size `extent`, and the radius of their marks in its units."""

    extent: tuple[float, float]
    points: np.ndarray
    radius: float = 0.0
    is_world: bool = True


class Placer:
    """It remembers enough that a picture does not jump from one frame to the next."""

    def __init__(self) -> None:
        self._layout: Any = None
        self._most_agents, self._bounds = 0, np.array([[np.inf] * 2, [-np.inf] * 2])
        self.is_moving = False

    def placed(self, scene: Scene, *, by_links: bool) -> Placed:
        self._most_agents, self.is_moving = max(self._most_agents, len(scene.ids)), False
        if scene.edges is not None and (by_links or scene.points is None):
            return self._by_links(scene.ids, scene.edges)
        if scene.points is None and scene.agents and not scene.extent:
            return self._in_rows(scene.ids)
        points = np.zeros((0, 2), np.float32) if scene.points is None else scene.points
        points, (width, height) = (points, scene.extent) if scene.extent else self._bounded(points, scene.is_on_cells)
        extent = (width + (height - 1) / 2, height * HEX_HEIGHT) if scene.is_hex else (width, height)
        if not scene.is_on_cells:
            return Placed(extent, points, self._sparse_radius(width * height))
        points, is_crowded = _within_cells(points, width)
        if scene.is_hex:
            points = np.column_stack([points[:, 0] + (points[:, 1] - 0.5) / 2, points[:, 1] * HEX_HEIGHT])
        return Placed(extent, points, 0.3 if is_crowded else 0.42)

    def _sparse_radius(self, area: float) -> float:
        return math.sqrt(area / (self._most_agents + 400)) / 4

    def _by_links(self, ids: np.ndarray, edges: np.ndarray) -> Placed:
        from henad.app.watch.network_layout import NetworkLayout  # which loads scipy

        self._layout = self._layout or NetworkLayout()
        points = self._layout.points(ids, edges[:, :2])
        self.is_moving = self._layout.is_moving
        return Placed((1, 1), points, self._sparse_radius(1), is_world=False)

    def _in_rows(self, ids: np.ndarray) -> Placed:
        side = math.ceil(math.sqrt(max(self._most_agents, 100)))
        rows, columns = np.divmod(np.arange(len(ids), dtype=np.int32), side)
        return Placed((side, side), np.column_stack([columns, rows]).astype(np.float32) + 0.5, 0.42, is_world=False)

    def _bounded(self, points: np.ndarray, is_on_cells: bool) -> tuple[np.ndarray, tuple[float, float]]:
        """Moved into a world that holds every place that an agent has had."""
        if len(known := points[np.isfinite(points).all(axis=1)]):
            self._bounds = np.array(
                [np.minimum(self._bounds[0], known.min(0)), np.maximum(self._bounds[1], known.max(0))]
            )
        low, high = np.nan_to_num(self._bounds, posinf=0, neginf=0)
        size = high - low + is_on_cells
        width, height = np.maximum(size, (size.max() or 1) / 20 * (not is_on_cells)).tolist()
        return points - low, (width, height)


def _within_cells(cells: np.ndarray, width: float) -> tuple[np.ndarray, bool]:
    """The middle of each, but spread out where a cell has several, and whether one has."""
    points = cells.astype(np.float32) + np.float32(0.5)
    if not 1 < len(points) <= _MOST_SPREAD:
        return points, False
    keys = cells[:, 1].astype(np.float64) * width + cells[:, 0]
    order = keys.argsort(kind="stable")
    ranks = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    if not ranks.any():
        return points, False
    is_shared = (ranks > 0) | (np.roll(ranks, -1) > 0)
    offsets = 0.2 * np.exp(1j * _GOLDEN_ANGLE * ranks[is_shared])
    points[order[is_shared]] += offsets.view(float).reshape(-1, 2)
    return points, True


def are_huddled(scene: Scene) -> bool:
    """Whether a network's own places would show little, as when all nodes start at one."""
    if scene.edges is None or scene.points is None or not scene.extent:
        return False
    return not len(scene.points) or bool((np.ptp(scene.points, axis=0) < np.array(scene.extent) / 5).all())


def hex_cells(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column and the row of the hexagon at each place. It is the nearer of two in the rows above and below."""
    row = np.floor(y / HEX_HEIGHT - 0.5) + np.array([0, 1]).reshape(2, *[1] * np.ndim(y))
    column = np.floor(x - row / 2)
    distance = (x - row / 2 - column - 0.5) ** 2 + (y - (row + 0.5) * HEX_HEIGHT) ** 2
    is_second = distance[1] < distance[0]
    return np.where(is_second, column[1], column[0]).astype(np.intp), np.where(is_second, row[1], row[0]).astype(
        np.intp
    )
