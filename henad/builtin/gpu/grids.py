"""The programs of the two grid models."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from henad.builtin.gpu.thresholds import float_threshold, word_threshold
from henad.kernels.gpu.bit_grid import BitGrid, Planes
from henad.kernels.gpu.program import Reader, Source, Values
from henad.kernels.kernel import View
from henad.model.stats import Color


class _ByHand(BitGrid):
    rule: ClassVar[str]
    states: ClassVar[int]
    draws: ClassVar[bool]

    def __init__(self, size: Sequence[float], palette: tuple[Color, ...]) -> None:
        sources = [Source.of(Path(__file__).with_name(name)) for name in ("grids.wgsl", self.rule)]
        super().__init__(size, Planes(self.states, seen=1, loops=int(self.draws)), sources)
        self._palette = palette

    def view(self, read: Reader, values: dict[str, float]) -> View:
        return View(grid=self.codes(read("current")), grid_palette=self._palette)


class LifeProgram(_ByHand):
    rule, states, draws = "game_of_life.wgsl", 2, False

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        return {**super().settings(values), "density": word_threshold(values["density"])}


class SirProgram(_ByHand):
    rule, states, draws = "sir.wgsl", 3, True

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        # The chance of escaping n sick neighbours is a power by squaring, each product rounded to float32.
        q = np.float32(1) - values["infection_rate"].astype(np.float32)
        q2 = q * q
        q4 = q2 * q2
        return {
            **super().settings(values),
            "outbreak": word_threshold(values["initial_infected_pct"]),
            "recovery": float_threshold(values["recovery_rate"]),
            "escape": float_threshold(np.column_stack((q4 * q4, q, q2, q * q2, q4, q * q4, q2 * q4, q * q2 * q4))),
        }

    def stats(self, words: np.ndarray) -> np.ndarray:
        stats = np.empty((*words.shape[:-1], 3))
        stats[..., 1:] = words
        stats[..., 0] = self.population - words[..., 0] - words[..., 1]
        return stats
