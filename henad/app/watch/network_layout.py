"""Places a network's nodes so that those with a link are near each other, a little better with each frame.

Links are springs, nodes repel each other, and all are drawn to the middle. A place is a complex number.
"""

import functools
import time

import numpy as np
from scipy import fft, sparse
from scipy.sparse import csgraph

_MOST_IN_PAIRS, _MESH, _PIVOTS = 300, 96, 12
_SPRING = 6.0
_COOLING, _COLD, _WARM = 0.98, 0.02, 0.6
_FIRST_S, _FRAME_S = 0.15, 0.005


class NetworkLayout:
    def __init__(self) -> None:
        self._ids, self._ends, self._places = np.zeros(0, np.int64), np.zeros((0, 2), np.int64), np.zeros(0, complex)
        self._heat, self._radius, self._rng = 0.0, 1.0, np.random.default_rng(0)

    @property
    def is_moving(self) -> bool:
        return self._heat > _COLD

    def points(self, ids: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """In the unit square. `ends` are places in `ids`."""
        if not len(ids):
            return np.zeros((0, 2))
        is_new = not len(self._ids)
        if is_new or not (np.array_equal(ids, self._ids) and np.array_equal(ends, self._ends)):
            self._places = self._first_places(len(ids), ends) if is_new else self._kept_places(ids, ends)
            self._ids, self._ends = ids, ends
            self._heat = max(self._heat, np.sqrt(len(ids)) / 8 if is_new else _WARM)
        deadline = time.perf_counter() + (_FIRST_S if is_new else _FRAME_S)
        while self.is_moving:
            self._relax()
            if time.perf_counter() > deadline:
                break
        radius = max(1.0, np.abs(self._places.view(float)).max())
        self._radius = radius if is_new else max(radius, 0.9 * self._radius + 0.1 * radius)
        return self._places.view(float).reshape(-1, 2) * (0.48 / self._radius) + 0.5

    def _scatter(self, count: int) -> np.ndarray:
        return self._rng.normal(size=2 * count).view(complex)

    def _first_places(self, count: int, ends: np.ndarray) -> np.ndarray:
        """By pivot MDS, which unfolds a lattice or a ring that springs alone would leave tangled."""
        links = sparse.coo_array((np.ones(len(ends)), tuple(ends.T.astype(np.int32))), (count, count)).tocsr()
        pivots = self._rng.choice(count, min(count, _PIVOTS), replace=False)
        hops = csgraph.dijkstra(links, directed=False, indices=pivots, unweighted=True).T
        squares = np.where(np.isfinite(hops), hops, hops[np.isfinite(hops)].max() + 1) ** 2
        centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
        axes = np.linalg.eigh(centred.T @ centred)[1]
        places = centred @ (axes[:, -1] + 1j * axes[:, max(0, len(pivots) - 2)])
        spread: np.ndarray = places * np.sqrt(count) / 2 / (places.std() or 1) + self._scatter(count) / 2
        return spread

    def _kept_places(self, ids: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """A new node starts beside a neighbour."""
        if np.array_equal(ids, self._ids):
            return self._places
        _, now, before = np.intersect1d(ids, self._ids, return_indices=True)
        places, is_kept = self._scatter(len(ids)) * self._radius / 3, np.zeros(len(ids), bool)
        places[now], is_kept[now] = self._places[before], True
        for new, old in (ends.T, ends.T[::-1]):
            joins = is_kept[old] & ~is_kept[new]
            places[new[joins]] = places[old[joins]] + self._scatter(joins.sum()) / 2
        return places

    def _relax(self) -> None:
        places, (sources, targets), count = self._places, self._ends.T, len(self._places)
        spring, pull = _SPRING * count / max(count, 2 * len(sources)), places[targets] - places[sources]
        force = _repulsion(places) - places + spring * (_sums(sources, pull, count) - _sums(targets, pull, count))
        move = force / (3 + 1.5 * spring * np.bincount(self._ends.ravel(), minlength=count))
        places += move * np.minimum(1, self._heat / (np.abs(move) + 1e-9))
        self._heat *= _COOLING


def _sums(indices: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(indices, values.real, count) + 1j * np.bincount(indices, values.imag, count)


def _repulsion(places: np.ndarray) -> np.ndarray:
    """Inversely as the distance. Many nodes are spread over a mesh, where that is a convolution."""
    if len(places) <= _MOST_IN_PAIRS:
        gaps = places[:, None] - places
        paired: np.ndarray = (gaps / (gaps.real**2 + gaps.imag**2 + 0.01)).sum(axis=1)
        return paired
    radius = np.abs(places.view(float)).max()
    spacing = 2 * radius / (_MESH - 2)
    (column, x), (row, y) = (np.divmod((axis + radius) / spacing, 1) for axis in (places.real, places.imag))
    first = (row * _MESH + column).astype(np.intp)
    corners = ((0, (1 - x) * (1 - y)), (1, x * (1 - y)), (_MESH, (1 - x) * y), (_MESH + 1, x * y))
    density = np.sum([np.bincount(first + offset, share, _MESH**2) for offset, share in corners], axis=0)
    spectrum = fft.fft2(density.reshape(_MESH, _MESH), (2 * _MESH, 2 * _MESH)) * _kernel()
    field = fft.ifft2(spectrum)[:_MESH, :_MESH].ravel() / spacing
    meshed: np.ndarray = np.sum([field[first + offset] * share for offset, share in corners], axis=0)
    return meshed


@functools.cache
def _kernel() -> np.ndarray:
    steps = fft.fftfreq(2 * _MESH, 1 / (2 * _MESH))
    gaps = steps + 1j * steps[:, None]
    spectrum: np.ndarray = fft.fft2(gaps / np.maximum(np.abs(gaps) ** 2, 1))
    return spectrum
