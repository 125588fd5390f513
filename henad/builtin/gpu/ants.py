"""The program of the ants: one pass over the ants, then one over the patches that hold a trail."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henad.builtin.parts import ant_world
from henad.kernels.gpu.program import Buffer, Dispatch, Reader, ShaderProgram, Source, Values, constants, groups_for
from henad.kernels.kernel import View

_THREADS, _PATCH = 256, 32
_CARRYING = 16
_MOST_SUMS, _CELLS_PER_SUM = 256, 4096
_HIGHEST_RANK = 10


class AntsProgram(ShaderProgram):
    sources = (constants(THREADS=_THREADS, PATCH=_PATCH), Source.of(Path(__file__).with_suffix(".wgsl")))
    kernels = dict.fromkeys(("settle_ants", "walk", "evaporate", "tally"), _THREADS)

    def __init__(self, size: Sequence[float]) -> None:
        self.population, self._width, self._height = (int(value) for value in size)
        cells = self._width * self._height
        self._ant_groups = groups_for(self.population, _THREADS)
        self._patches = groups_for(self._width, _PATCH) * groups_for(self._height, _PATCH)
        self._sums = min(_MOST_SUMS, groups_for(max(cells, self.population), _CELLS_PER_SUM))
        self.sample_words = 3 + self._sums
        self.buffers = {
            "ants": Buffer("Ant", self.population, 12),
            "trails": Buffer("f32", 2 * cells),
            "deposits": Buffer("atomic<u32>", 2 * cells),
            "marks": Buffer("atomic<u32>", 2 * self._patches),
            "deliveries": Buffer("atomic<u32>", 2),
        }

    def tables(self) -> dict[str, np.ndarray]:
        blocked = np.packbits(ant_world.terrain(self._width, self._height) == ant_world.OBSTACLE, bitorder="little")
        ranks = np.arange(_HIGHEST_RANK + 1, dtype=np.float32).clip(1)
        return {"obstacles": np.pad(blocked, (0, -len(blocked) % 4)), "one_in": _threshold(np.float32(1) / ranks)}

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        nest, food = (site(self._width, self._height) for site in (ant_world.nest_site, ant_world.food_site))
        falloffs, of_run = np.unique(values["update_cutdown"], return_inverse=True)
        return {
            "ants": np.uint32(self.population),
            "width": np.int32(self._width),
            "height": np.int32(self._height),
            "nest": np.uint32(nest[0] | nest[1] << 16),
            # The nest takes the food's place where they meet.
            "food": np.uint32(0xFFFFFFFF if food == nest else food[0] | food[1] << 16),
            "falloff": values["update_cutdown"].astype(np.float32),
            # numpy's scalars, unlike its arrays, use the C library's `powf`.
            "corner_falloff": np.array([ant_world.corner_falloff(each) for each in falloffs], np.float32)[of_run],
            "reward": values["reward"].astype(np.float32),
            "evaporation": values["evaporation"].astype(np.float32),
            "momentum": _threshold(values["momentum"]),
            "random_action": _threshold(values["random_action"]),
        }

    def init(self) -> list[Dispatch]:
        return [Dispatch("settle_ants", self._ant_groups)]

    def step(self, ticks: int, runs: int) -> list[Dispatch]:
        return [Dispatch("walk", self._ant_groups), Dispatch("evaporate", self._patches, ticks=1)]

    def act(self, action: int) -> list[Dispatch]:
        return [*self.init(), Dispatch("evaporate", self._patches, argument=1)]

    def sample(self) -> list[Dispatch]:
        return [Dispatch("tally", self._sums, argument=self._sums)]

    def stats(self, words: np.ndarray) -> np.ndarray:
        # `sum` may change its order with the array's shape.
        pheromone = words[..., 3:].view(np.float32).cumsum(axis=-1, dtype=np.float64)[..., -1]
        return np.stack((words[..., 0], words[..., 1] + 2.0**32 * words[..., 2], pheromone), axis=-1)

    def view(self, read: Reader, values: dict[str, float]) -> View:
        place, state, _ = read("ants").reshape(-1, 3).T
        to_food, to_home = read("trails").view(np.float32).reshape(2, self._height, self._width)
        return ant_world.colony_view(place & 0xFFFF, place >> 16, state & _CARRYING != 0, to_food, to_home)


def _threshold(chance: np.ndarray) -> np.ndarray:
    """`next_float(1) < chance` holds just when the word's top 24 bits are below this. A shader then only compares."""
    return np.ceil(chance.astype(np.float64) * 2.0**24).astype(np.uint32)
