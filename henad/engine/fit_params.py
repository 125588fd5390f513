"""Keeps the fits' own parameters from the model. Runs that differ only in those are computed once."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from henad.engine.around import ExecutorAround
from henad.engine.branches import families_of
from henad.engine.executor import Cancel, Executor
from henad.model.schema import Schema
from henad.plan.measure import Protocol
from henad.plan.runs import Outcomes, Runs, RunSource
from henad.plan.series import Series

_WINDOW = 2**17  # runs that are looked at together, so that memory does not grow with a study
_MOST_HELD_CELLS = 2**23  # of the outcomes that wait for an equal run


class FitParamsExecutor(ExecutorAround):
    """`schema` is the model's."""

    def __init__(self, inner: Executor, schema: Schema, protocol: Protocol, cancel: Cancel) -> None:
        super().__init__(inner)
        self._width, self._cancel = len(schema.params), cancel
        cells = protocol.series_rows * (len(schema.stat_columns) + 1) + len(protocol.level_columns)
        # Only runs in one stretch of this many share an outcome. There is no telling how large a log will be.
        self._reach = 1 if protocol.tables else max(1, _MOST_HELD_CELLS // cells)

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        for first in range(0, source.count, _WINDOW):
            if self._cancel:
                return
            runs = source.take(first, min(first + _WINDOW, source.count))
            places = np.arange(len(runs))
            # An executor reads no `blocks`, so they can say where each run is in the window.
            bare = replace(runs, blocks=places, values=runs.values[:, : self._width].copy())
            courses = runs.action_ticks, runs.change_ticks, runs.change_ends, runs.change_values
            families = families_of(bare, places // self._reach, *courses)
            leaders = np.unique(families, return_index=True)[1][families]
            batches = self._inner.run(RunSource.of(bare[leaders == places]))
            if (leaders == places).all():
                yield from (batch and (runs[batch[0].blocks], batch[1]) for batch in batches)
            else:
                yield from self._shared(runs, leaders, batches)

    def _shared(
        self, runs: Runs, leaders: np.ndarray, batches: Iterator[tuple[Runs, Outcomes] | None]
    ) -> Iterator[tuple[Runs, Outcomes] | None]:
        """`leaders` has for each run the place of the first that is like it, and `batches` are those first runs."""
        held: dict[int, Outcomes] = {}  # by the place of a batch's last run
        batch_of, row_of, done = np.full(len(runs), -1), np.zeros(len(runs), int), 0
        stops = np.append(np.unique(leaders), len(runs))
        for batch in batches:
            if not (batch and len(places := batch[0].blocks)):
                yield None
                continue
            held[last := int(places[-1])] = replace(batch[1], series=Series([batch[1].series.whole()]))
            batch_of[places], row_of[places] = last, np.arange(len(places))
            ready = np.arange(done, done := int(stops[stops.searchsorted(last, "right")]))
            ready = ready[batch_of[leaders[ready]] >= 0]  # a cancel leaves gaps
            breaks = (np.diff(batch_of[leaders[ready]]) != 0) | (np.diff(ready // self._reach) != 0)
            for part in np.split(ready, np.flatnonzero(breaks) + 1):
                yield runs[part], held[batch_of[leaders[part[0]]]].at(row_of[leaders[part]])
            held = {place: outcomes for place, outcomes in held.items() if place >= done - done % self._reach}
