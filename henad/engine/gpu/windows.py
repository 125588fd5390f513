"""Cuts a study's runs into windows, whose outcomes are held until the whole window is done."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from henad.engine.executor import Workload
from henad.engine.gpu.memory import MOST_GROUPS
from henad.model.base import schema_of
from henad.plan.runs import Outcomes, Runs, RunSource
from henad.plan.series import MOST_HELD_CELLS

# A window is measured by the device memory of its runs. A kill loses it, so it grows only while it is soon done, or
# while its ticks are so short that the device waits for the host.
_FIRST_BYTES, _FIRST_SOFTWARE_BYTES, _MOST_BYTES = 32 << 20, 256 << 10, 1 << 30
_SHORT_WINDOW_S, _SHORT_TICK_S = 0.25, 1e-3
_MOST_SIZES = 64
_MOST_HOST_CELLS = 1 << 22  # a window's series and reducers
_SERIES_ROWS_BEFORE_A_STOP = 4096  # a guess, for runs that are given far more steps than they will take


Size = tuple[float, ...]  # the values of a model's `size_params`


def size_columns(workload: Workload) -> list[int]:
    """Where a run's values have its size."""
    return [schema_of(workload.model).param_index(id) for id in workload.model.size_params]


class Window(NamedTuple):
    """`groups` has the rows of each size."""

    runs: Runs
    groups: list[tuple[Size, np.ndarray]]


class Backlog:
    """The runs of a source that are not done yet."""

    def __init__(self, source: RunSource) -> None:
        self._source, self._taken = source, 0
        self._waiting: Runs | None = None

    def first(self, most: int) -> Runs | None:
        held = len(self._waiting or ())
        if self._taken < self._source.count and 2 * held <= most:
            more = self._source.take(self._taken, min(self._source.count, self._taken + most - held))
            self._waiting = Runs.join([self._waiting, more]) if self._waiting else more
            self._taken += len(more)
        return self._waiting and self._waiting[:most]

    def drop(self, count: int) -> None:
        self._waiting = self._waiting and self._waiting[count:]


class Windows:
    """Without `concurrent`, each window is sized by how the last one went.

    One that `is_timed` starts small and stays short. Others take all the memory, as fewer runs would be no faster.

    Attributes:
        most_runs: In any one window.
        most_bytes: Of device memory, in any one batch.
    """

    def __init__(
        self,
        workload: Workload,
        concurrent: int | None,
        memory: int,
        is_software: bool,
        run_bytes: Callable[[Size], int],
        is_timed: bool,
    ) -> None:
        protocol, schema = workload.protocol, schema_of(workload.model)
        self._run_bytes, self._is_timed = run_bytes, is_timed
        self._size_columns = size_columns(workload)
        self._adapts, self._row_cells = concurrent is None, len(schema.stat_columns) + 1

        series_rows = min(protocol.series_rows, _SERIES_ROWS_BEFORE_A_STOP) if protocol.stop else protocol.series_rows
        observations = sum(len(reducer.observed.ticks) for reducer in protocol.reducers if reducer.observed)
        automatic = _MOST_HOST_CELLS // (series_rows * self._row_cells + 2 * observations + len(protocol.reducers) + 1)
        self._runs = self.most_runs = max(1, min(concurrent or automatic, workload.runs, MOST_GROUPS))
        self.most_bytes = min(memory, _MOST_BYTES) if self._adapts and is_timed else memory
        self._bytes = (_FIRST_SOFTWARE_BYTES if is_software else _FIRST_BYTES) if self._adapts and is_timed else memory

    def cut(self, backlog: Backlog) -> Window | None:
        """As many of the first runs as make a window."""
        if not (runs := backlog.first(self._runs)):
            return None
        sizes = runs.values[:, self._size_columns]
        kinds, found = np.full(len(runs), -1), list[Size]()
        while len(found) < _MOST_SIZES and kinds[first := kinds.argmin()] < 0:
            kinds[(sizes == sizes[first]).all(axis=1)] = len(found)
            found.append(tuple(sizes[first].tolist()))
        costs = np.array([*map(self._run_bytes, found), np.inf])[kinds]
        kinds = kinds[: max(1, int(np.searchsorted(np.cumsum(costs), self._bytes, side="right")))]
        groups = [(found[kind], np.flatnonzero(kinds == kind)) for kind in range(kinds.max() + 1)]
        return Window(runs[: len(kinds)], groups)

    def overflows(self, window: Window, series_rows: int) -> bool:
        """Whether its runs go on for so much longer than guessed that the host's memory would run out."""
        return self._adapts and len(window.runs) > 1 and series_rows * self._row_cells > 2 * _MOST_HOST_CELLS

    def must_spill(self, window: Window, series_rows: int) -> bool:
        """A window that cannot be cut smaller moves its series to disk."""
        most = min(len(window.runs) * MOST_HELD_CELLS, _MOST_HOST_CELLS)
        return not (self._adapts and len(window.runs) > 1) and series_rows * self._row_cells >= most

    def give_up(self, window: Window) -> None:
        self._runs = max(1, len(window.runs) // 8)

    def learn(self, window: Window, outcomes: Outcomes) -> None:
        if not self._adapts:
            return
        seconds = float(outcomes.wall_ms.sum()) / 1e3
        tick_s = seconds / len(window.groups) / max(1, int(outcomes.ticks.max()))
        room = max(_SHORT_WINDOW_S / max(seconds, 1e-6), _SHORT_TICK_S / max(tick_s, 1e-9))
        used = sum(self._run_bytes(size) * len(rows) for size, rows in window.groups)
        self._bytes = min(int(used * min(room, 8.0)), _MOST_BYTES) if self._is_timed else self._bytes
        cells = max(1, outcomes.series.cells)
        self._runs = max(1, min(self.most_runs, 2 * self._runs, len(outcomes) * _MOST_HOST_CELLS // cells))
