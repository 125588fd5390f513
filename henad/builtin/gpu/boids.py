"""The program of the boids: each step sorts them into a spatial hash, then steers them."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henad.builtin.parts.flocking import flock_view
from henad.kernels.gpu.program import Buffer, Dispatch, Reader, ShaderProgram, Source, Values, constants, groups_for
from henad.kernels.kernel import View

_THREADS = 128
_BLOCK = 8192  # the CPU model's, for sums
_CELLS_PER_RANGE = 3
# A flock may close up until each boid sees all the others. Even then a small card gets through this many pairs in
# about a second.
_PAIRS_PER_DISPATCH = 2**36


class BoidsProgram(ShaderProgram):
    sources = (constants(THREADS=_THREADS, BLOCK=_BLOCK), Source.of(Path(__file__).with_suffix(".wgsl")))
    kernels = dict.fromkeys(
        ("init", "randomise_headings", "place_cells", "scatter", "sort_cells", "steer", "sum_block"), _THREADS
    )

    def __init__(self, size: Sequence[float]) -> None:
        self.population = boids = int(size[0])
        self._groups, self._blocks = groups_for(boids, _THREADS), groups_for(boids, _BLOCK)
        self.sample_words = 5 * self._blocks
        # The hash is sized by the flock alone, so that runs with different worlds and ranges share a batch.
        self._side = math.isqrt(boids)
        self._hash_entries = self._side * (self._side + 1)
        self.buffers = {
            **dict.fromkeys(("boids", "sorted"), Buffer("vec4<f32>", boids, 16)),
            **dict.fromkeys(("arrivals", "unsorted_numbers", "sorted_numbers"), Buffer("u32", boids)),
            "cell_counts": Buffer("atomic<u32>", self._hash_entries),
            "cell_starts": Buffer("u32", self._hash_entries),
            "placed": Buffer("atomic<u32>", 1),
        }

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        settings: dict[str, np.ndarray | np.generic] = {id: column.astype(np.float32) for id, column in values.items()}
        settings.update(boids=np.uint32(self.population), hash_entries=np.uint32(self._hash_entries))
        visual_range = values["visual_range"]
        for axis, extent in (("column", values["world_width"]), ("row", values["world_height"])):
            cells = np.floor(extent * _CELLS_PER_RANGE / visual_range).clip(1, self._side)
            settings[f"{axis}s"] = cells.astype(np.uint32)
            settings[f"{axis}s_per_unit"] = (cells / extent).astype(np.float32)
            settings[f"{axis}_reach"] = np.ceil(visual_range * cells / extent).astype(np.uint32)
        return settings

    def init(self) -> list[Dispatch]:
        return [Dispatch("init", self._groups)]

    def step(self, ticks: int, runs: int) -> list[Dispatch]:
        piece = max(1, _PAIRS_PER_DISPATCH // (runs * self.population * _THREADS))
        dispatches = [Dispatch("place_cells", self._side), Dispatch("scatter", self._groups)]
        for kernel in ("sort_cells", "steer"):
            for first in range(0, self._groups, piece):
                groups = min(piece, self._groups - first)
                dispatches.append(Dispatch(kernel, groups, argument=first, is_long=piece < 8 * self._groups))
        return [*dispatches[:-1], dispatches[-1]._replace(ticks=1)]

    def act(self, action: int) -> list[Dispatch]:
        return [Dispatch("randomise_headings", self._groups)]

    def sample(self) -> list[Dispatch]:
        return [Dispatch("sum_block", self._blocks)]

    def stats(self, words: np.ndarray) -> np.ndarray:
        blocks = words.reshape(*words.shape[:-1], self._blocks, 5)
        speed = blocks[..., 0].view(np.float32).cumsum(axis=-1, dtype=np.float64)[..., -1] / self.population
        velocity = np.ascontiguousarray(blocks[..., 1:]).view(np.int64).sum(axis=-2) * 2.0**-24 / self.population
        x, y = velocity[..., 0], velocity[..., 1]
        return np.stack((speed, x, y, np.hypot(x, y)), axis=-1)

    def view(self, read: Reader, values: dict[str, float]) -> View:
        x, y, vx, vy = read("boids").view(np.float32).reshape(-1, 4).T
        return flock_view(x, y, vx, vy, (values["world_width"], values["world_height"]))
