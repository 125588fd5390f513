"""What has become of a window's runs. Folding takes longer than a card needs to step, so threads share the pages."""

import dataclasses
from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from henad.engine.faults import Fault
from henad.engine.gpu.page import Page
from henad.model.schema import Schema
from henad.plan.measure import LAST_TICK, Protocol
from henad.plan.runs import Outcomes, Status
from henad.plan.series import SpillFile

_PAGE_RUNS = 4096


class Ledger:
    """Its methods take runs in rising order.

    Attributes:
        ended: Whether each run has its outcome.
        lacking: For each run, the tick of the first sample that is still to be recorded. A run may go again.
        population, build_ms, wall_ms: A number for each run, which the caller fills in.
    """

    def __init__(self, schema: Schema, protocol: Protocol, runs: int, pool: Executor) -> None:
        self.ended, self.population = np.zeros(runs, np.bool_), np.zeros(runs, np.int64)
        self.build_ms, self.wall_ms = np.zeros(runs), np.zeros(runs)
        self.lacking, self._protocol = np.full(runs, min(protocol.warmup, LAST_TICK)), protocol
        firsts = range(0, runs, _PAGE_RUNS)
        self._pages = [Page(schema, protocol, self.ended[first : first + _PAGE_RUNS]) for first in firsts]
        self._map: Callable = pool.map if runs > _PAGE_RUNS else map

    def due(self, runs: np.ndarray) -> int:
        """The first tick at which a batch of these runs has to be sampled."""
        return int(self.lacking[runs].min())

    def remark(self, run: int, note: str) -> None:
        self._pages[run // _PAGE_RUNS].remarks.setdefault(run % _PAGE_RUNS, []).append(note)

    def fail(self, runs: np.ndarray, fault: Fault, ticks: np.ndarray | None = None) -> None:
        """At these ticks, or else at their last samples."""
        self.cut_short(runs, fault.status)
        for number, run in enumerate(runs.tolist()):
            self.remark(run, str(fault))
            if ticks is not None:
                self._pages[run // _PAGE_RUNS].set_last_tick(run % _PAGE_RUNS, ticks[number])

    def cut_short(self, runs: np.ndarray, status: Status) -> None:
        """End these runs at their last sample."""
        self.record(runs, [], lambda _: np.zeros((0, 0, 0)), np.zeros(len(runs), np.int64), status)

    def record(
        self,
        runs: np.ndarray,
        ticks: list[int],
        stats: Callable[[slice], np.ndarray],
        sound: np.ndarray,
        status: Status = Status.OK,
    ) -> None:
        """`stats(part)` gives the samples `[tick, run, column]` of `runs[part]`. Each run's first `sound` count."""

        def fold_page(page: int) -> None:
            first = page * _PAGE_RUNS
            part = slice(*np.searchsorted(runs, (first, first + _PAGE_RUNS)))
            self._pages[page].fold(runs[part] - first, np.array(ticks, np.int64), stats(part), sound[part], status)

        if len(runs):
            list(self._map(fold_page, range(runs[0] // _PAGE_RUNS, runs[-1] // _PAGE_RUNS + 1)))
        if ticks:
            self.lacking[runs] = self._protocol.sample_after(ticks[-1])

    def first_ticks(self, reducer: int) -> np.ndarray:
        """For each run, the tick at which that reducer's condition first held, or else `LAST_TICK`."""
        return np.concatenate([page.first_ticks(reducer) for page in self._pages])

    def series_rows(self) -> int:
        """Those that are in memory."""
        return sum(page.series_rows for page in self._pages)

    def spill(self, file: SpillFile) -> None:
        for page in self._pages:
            page.spill(file)

    def outcomes(self) -> Outcomes:
        """Those of the runs that have ended, in order."""
        columns = {name: getattr(self, name)[self.ended] for name in ("population", "build_ms", "wall_ms")}
        return dataclasses.replace(Outcomes.join(list(self._map(Page.outcomes, self._pages))), **columns)
