"""Takes a batch from tick 0 to its end, in slices of about a tenth of a second."""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from henad.compiler.gpu.memory import Capacity
from henad.engine.changing import with_changes
from henad.engine.faults import refusal_notes
from henad.engine.gpu.faults import gpu_fault
from henad.engine.gpu.memory import MOST_SAMPLES
from henad.engine.gpu.messages import GpuError
from henad.engine.gpu.pace import Pace
from henad.engine.gpu.rules import orders
from henad.engine.gpu.rules.batch import Failure, Order, RuleBatch
from henad.engine.gpu.rules.changes import BatchChanges, Stretch
from henad.engine.gpu.rules.failures import CpuWitness
from henad.engine.gpu.rules.forms import AnyBatch
from henad.engine.gpu.slices import Attempt
from henad.engine.lane import Lane
from henad.engine.loop import BUILDING, SAMPLING, STEPPING
from henad.engine.tally import derived_columns
from henad.model.schema import Schema
from henad.plan.changes import RunChanges
from henad.plan.measure import Protocol
from henad.plan.runs import Configs, Status

if TYPE_CHECKING:
    from henad.engine.gpu.ledger import Ledger

_Stats = Callable[[slice], np.ndarray]


def stops_on_host(schema: Schema, protocol: Protocol) -> bool:
    """Only the host works out a vector's magnitude, a total over buckets or strata, and an incidence."""
    tests, derived = protocol.stop.condition if protocol.stop else (), {each.last for each in derived_columns(schema)}
    return len(tests) > orders.MOST_TESTS or any(test.column in (*derived, *schema.incidence_columns) for test in tests)


class Slices:
    def __init__(
        self,
        batch: AnyBatch,
        protocol: Protocol,
        attempt: Attempt,
        configs: Configs,
        ledger: "Ledger",
        witness: CpuWitness,
    ) -> None:
        self._batch, self._protocol, self._ledger, self._witness = batch, protocol, ledger, witness
        self._rows, self._due, self._capacity = attempt.rows, ledger.due(attempt.rows), attempt.capacity
        self._form = batch.placement.form
        self._timeout_s = math.inf if protocol.timeout_s is None else protocol.timeout_s
        self._again: list[Attempt] = []
        self._outgrown: dict[int, Capacity] = {}
        self._configs = configs
        self._changes = BatchChanges(batch.schema, protocol.changes, configs, ledger, attempt.rows)

    def run(self, must_end: Callable[[], bool]) -> list[Attempt]:
        """Returns the runs that have to go again: with more room, in another form, or in halves after an error."""
        try:
            self._run(must_end)
        except GpuError as error:
            is_left = ~self._ledger.ended[self._rows]
            is_left[list(self._outgrown)] = False
            for again in self._again:
                is_left &= ~np.isin(self._rows, again.rows)
            if len(rows := self._rows[is_left]) > 1:
                self._again += Attempt(rows, capacity=self._capacity, form=self._form).halves()
            elif len(rows):
                self._ledger.fail(rows, gpu_fault(error, building=False))
        if self._outgrown:  # together, since a few runs take nearly as long as many
            assert isinstance(self._batch, RuleBatch)
            for runs, room in self._batch.placement.pooled(dict(sorted(self._outgrown.items()))):
                self._again.append(Attempt(self._rows[runs], capacity=room, form=self._form))
        return self._again

    def _run(self, must_end: Callable[[], bool]) -> None:
        batch, ledger, rows, pace, tick = self._batch, self._ledger, self._rows, Pace(), 0
        ledger.wall_ms[rows] = 0
        if not batch.follow(batch.first_orders(is_seeded=True), np.full(len(rows), self._timeout_s)):
            return
        ledger.build_ms[rows] += 1e3 * batch.seconds
        self._settle_failures(batch.failures())
        has_acted = False
        while len(live := batch.live()) and not must_end():
            stretch = self._changes.stretch(live, tick, has_acted=has_acted)
            if stretch.only_acts and self._due > tick:
                ticks, given = list[int](), [(orders.FIRE_DUE, tick)]
            else:  # a run that goes again may repeat the sample that set off a change, which precedes it too
                ticks, given = self._orders(tick if stretch.only_acts else tick + pace.ticks, stretch)
            if stretch.values is not None:
                given.insert(0, batch.edit(stretch.values))
            if not batch.follow(given, self._timeout_s - ledger.wall_ms[rows] / 1e3):
                break
            pace.update(given[-1][1] - tick, batch.seconds.sum())
            tick, has_acted = given[-1][1], given[-1][0] != orders.ADVANCE
            ledger.wall_ms[rows] += 1e3 * batch.seconds
            self._settle(live, ticks)

    def _orders(self, limit: int, stretch: Stretch) -> tuple[list[int], list[Order]]:
        """The ticks to sample, and the orders. The last has the tick at which they end."""
        protocol, ticks, given = self._protocol, list[int](), list[Order]()
        most = 1 if stretch.is_waiting or stops_on_host(self._batch.schema, protocol) else MOST_SAMPLES
        while self._due <= limit and self._due < stretch.end:
            ticks.append(tick := self._due)
            given += [(orders.ADVANCE, tick), *[(orders.FIRE_DUE, 0)] * bool(protocol.actions), (orders.SAMPLE, tick)]
            self._due = protocol.sample_after(tick)
            if tick == protocol.last_tick or len(ticks) == most:
                return ticks, given
        return ticks, [*given, (orders.ADVANCE, min(limit, stretch.end))]

    def _settle(self, live: np.ndarray, ticks: list[int]) -> None:
        """A run that goes again gives this slice's samples then."""
        batch, ledger, rows, failures = self._batch, self._ledger, self._rows, self._batch.failures()
        kept = live[~np.isin(live, [run for run, failure in failures.items() if not failure.fault])]
        if ticks:
            counts, populations, stats = batch.samples(kept)
            ledger.population[rows[kept[counts > 0]]] = populations[counts[counts > 0] - 1, counts > 0]
            self._record(rows[kept], ticks, stats, counts)
        goes_on = ~ledger.ended[rows[kept]] & ~np.isin(kept, list(failures))
        is_late = goes_on & (ledger.wall_ms[rows[kept]] > 1e3 * self._timeout_s)
        ledger.cut_short(rows[kept[is_late]], Status.TIMED_OUT)
        ended = kept[is_late | ~goes_on]
        notes = refusal_notes(batch.schema, self._protocol, batch.starts.action_ticks[ended], batch.refused(ended))
        for place, remarks in notes.items():
            ledger.remark(int(rows[ended[place]]), "; ".join(remarks))
        self._settle_failures(failures)
        batch.drop(ended)

    def _record(self, rows: np.ndarray, ticks: list[int], stats: _Stats, counts: np.ndarray) -> None:
        """Runs that go again together may have got to different ticks before."""
        known = np.searchsorted(ticks, self._ledger.lacking[rows])
        if not known.any():
            self._ledger.record(rows, ticks, stats, counts)
            return
        for first in np.unique(known[known < len(ticks)]).tolist():
            runs = np.flatnonzero(known == first)
            new, sound = stats(slice(None))[first:, runs], np.maximum(counts[runs] - first, 0)
            self._ledger.record(rows[runs], ticks[first:], lambda part: new[:, part], sound)  # noqa: B023

    def _settle_failures(self, failures: dict[int, Failure]) -> None:
        batch, rows = self._batch, self._rows
        self._outgrown |= {run: failure.larger for run, failure in failures.items() if failure.larger}
        if gave_up := [run for run, failure in failures.items() if failure.gave_up]:
            self._again.append(Attempt(rows[gave_up], form=self._form + 1))
        for run, (fault, needs_cpu, *_) in failures.items():
            if fault and not self._ledger.ended[rows[run]]:
                tick = batch.tick_of(run)
                if needs_cpu:
                    fault = self._witness.worded(fault, tick, functools.partial(self._repeat, run))
                self._ledger.fail(rows[run : run + 1], fault, np.array([tick]))
        batch.drop(np.array(list(failures), int))

    def _repeat(self, run: int, lane: Lane) -> None:
        assert isinstance(self._batch, RuleBatch)
        starts, (tick, doing) = self._batch.starts, self._batch.mail[[orders.TICK, orders.DOING], run].tolist()
        stepper = with_changes(lane, self._batch.schema, RunChanges.of(self._protocol, self._configs[run : run + 1]))
        stepper.build(starts.values[run].tolist(), starts.seeds[run], starts.action_ticks[run].tolist())
        if doing != BUILDING:
            stepper.advance(tick + (doing == STEPPING))
            stepper.fire_due()
        if doing == SAMPLING:
            stepper.sample()
