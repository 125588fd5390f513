"""The stats of a run that may go on for days."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from henad.engine.incidence import interval_counts
from henad.model.schema import Schema
from henad.store.csv_text import csv_lines
from henad.text import csv_line

MOST_KEPT, MOST_RECENT = 2000, 300

_Sample = tuple[int, list[float | None]]


class Samples:
    """The latest samples, and a choice of all that gets thinner as the run gets longer. One thread adds to it.

    Attributes:
        stride: It keeps one sample in this many ticks.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema, self.stride = schema, 1
        self._kept: list[_Sample] = []
        self._recent: deque[_Sample] = deque(maxlen=MOST_RECENT)

    def add(self, tick: int, totals: list[float | None]) -> None:
        """An incidence is given as its running total. A second sample of a tick replaces the first."""
        for held in (self._kept, self._recent):
            if held and held[-1][0] == tick:
                held[-1] = tick, totals
            elif held is self._recent or not held or held[-1][0] // self.stride < tick // self.stride:
                held.append((tick, totals))
        while len(self._kept) > MOST_KEPT:
            self.stride *= 2
            self._kept = list({each[0] // self.stride: each for each in reversed(self._kept)}.values())[::-1]

    @property
    def latest(self) -> _Sample:
        return self._recent[-1]

    def table(self, *, only_recent: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The ticks, and `[sample, column]` with NaN for no value. An incidence counts from the row before."""
        recent, kept = list(self._recent), list(self._kept)
        ticks, rows = zip(*(recent if only_recent else _up_to(kept, recent[-1])), strict=True)
        totals = np.array(rows, np.float64).reshape(len(ticks), -1)
        return np.array(ticks), interval_counts(self._schema, totals, is_from_start=ticks[0] == 0)

    def csv(self) -> bytes:
        """As `--export-stats` writes it."""
        ticks, stats = self.table()
        return csv_line(["tick", *self._schema.stat_columns]).encode() + csv_lines(ticks, stats)


def _up_to(kept: list[_Sample], latest: _Sample) -> Sequence[_Sample]:
    return [*(each for each in kept if each[0] < latest[0]), latest]
