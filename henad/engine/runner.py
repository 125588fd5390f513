"""Computes a batch of runs on one lane. A run that fails becomes a row, and the next one starts."""

import bisect
import dataclasses
import functools
import weakref
from collections.abc import Callable, Mapping

import numpy as np

from henad.compiler.exports import compiled
from henad.engine import loop
from henad.engine.branches import Trunk
from henad.engine.changes import as_ticks
from henad.engine.checkpoints import Checkpointer, Checkpoints, Key
from henad.engine.executor import Workload
from henad.engine.faults import Fault, refusal_notes
from henad.engine.lane import Lane
from henad.engine.pausing import BatchSeries, PausedRun, pause, resume
from henad.engine.tally import begin_batch, begin_run, end_batch, make_room, new_tally
from henad.kernels.clock import now
from henad.model.base import schema_of
from henad.plan.measure import LAST_TICK
from henad.plan.records import Records
from henad.plan.runs import Outcomes, Runs, StopReason
from henad.plan.series import MOST_HELD_CELLS

# A run usually ends between two ticks. One that is this late is stopped wherever it is.
_OVERTIME_NS = 200_000_000


def _is_overdue(runner: "Runner") -> bool:
    """`init` has as long as the steps have. The time to get the code ready does not count."""
    batch = runner._batch
    return (
        batch.began != runner._preparing_since
        and now() - max(batch.began, batch.built) - _OVERTIME_NS > batch.timeout_ns
    )


class Runner:
    """Setting `dropped[0]` ends a batch as a cancel does, but for this lane only.

    Attributes:
        starved: Whether the last batch ended at a run that found no memory beside those of other lanes.
    """

    def __init__(
        self,
        workload: Workload,
        cancelled: np.ndarray | None = None,
        dropped: np.ndarray | None = None,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        protocol = workload.protocol
        self._schema, self._protocol, self._scratch = schema_of(workload.model), protocol, workload.scratch
        self.lane = Lane(
            workload.model,
            workload.build,
            protocol.actions,
            1,
            cancelled,
            protocol.changes,
            self._scratch,
            workload.compile,
        )
        if dropped is not None:
            self.lane.state.dropped = dropped
        self._tally = new_tally(self._schema, protocol)
        self.starved, self._preparing_since = False, 0
        timeout_s = protocol.timeout_s
        if timeout_s is not None:
            self.lane.is_overdue = functools.partial(_is_overdue, weakref.proxy(self))
        self._batch = loop.Batch(
            timeout_ns=LAST_TICK if timeout_s is None else int(min(timeout_s * 1e9, 2.0**62)),
            most_series_rows=max(1, MOST_HELD_CELLS // (len(self._schema.stat_columns) + 1)),
            agents_every=min(protocol.agents_every, LAST_TICK),
            triggers=np.zeros(len(protocol.changes), np.bool_),
        )
        self.checkpointer = Checkpointer(checkpoints, self.lane, self._batch)
        make_room(self._tally, self._batch.most_series_rows)

    def held_bytes(self) -> int:
        kernel = self.lane.kernel
        return kernel.heap_bytes() if kernel else 0

    def drop_run(self) -> None:
        self.lane.state.dropped[0] = 1

    def release(self) -> None:
        self.lane.release()
        self.lane.state.dropped[0] = 0

    @property
    def is_interrupted(self) -> bool:
        return bool(self.lane.state.cancelled[0] or self.lane.state.dropped[0])

    def run(
        self,
        runs: Runs,
        seconds: float,
        threads: int = 1,
        *,
        is_alone: bool = True,
        starts: Mapping[int, PausedRun] = {},
        may_begin: Callable[[int], bool] | None = None,
    ) -> Outcomes:
        """The outcomes of the first runs: all of them, or as many as were begun within `seconds`.

        A run goes on from its checkpoint, or else from what `starts` has for its row.
        A batch also ends once its logs and tables of agents are large, or before a row that `may_begin` refuses.
        Only a lane that is cancelled, dropped or starved gives none.
        """
        lane, batch, tables = self.lane, self._batch, len(self._protocol.tables)
        series = self._begin(runs, threads)
        batch.deadline = now() + int(seconds * 1e9)
        sizes, resumed = runs.values[:, lane.size_columns], {*starts, *self.checkpointer.rows_with_one(runs)}
        size_changes = np.flatnonzero((sizes[1:] != sizes[:-1]).any(axis=1)) + 1
        stops = sorted({*size_changes.tolist(), *resumed, *(row + 1 for row in resumed), len(runs)})

        faults: dict[int, str] = {}
        records, cells = list[Records](), 0
        while batch.run < len(runs) and not self.is_interrupted and (batch.run == 0 or now() < batch.deadline):
            series.spill_if_full()
            first = batch.run
            if may_begin and not may_begin(first):
                break
            batch.stop = first + 1 if tables or may_begin else stops[bisect.bisect_right(stops, first)]
            try:
                self._run_same_size(runs, series, starts.get(first), first in resumed)
            except Fault as fault:
                self.starved = isinstance(fault.__cause__, MemoryError) and not is_alone
                if self.starved or self.is_interrupted:  # which also cuts short the search for the failing line
                    break
                faults[batch.run] = str(fault)
                self._end_failed_run(fault)
                if isinstance(fault.__cause__, MemoryError):  # the next run needs what this one holds
                    lane.release()
            if tables and batch.run > first:
                # How far a failed step had come depends on the threads, so such a run has no rows.
                records.append(Records.empty(1, tables) if first in faults else lane.records.records())
                cells += records[-1].cells
                if cells >= MOST_HELD_CELLS // 2 or records[-1].is_spilled:
                    break
        lane.forget_run()
        remarks = refusal_notes(self._schema, self._protocol, runs.action_ticks, batch.refused)
        for row, note in faults.items():
            remarks.setdefault(row, []).append(note)
        outcomes = end_batch(self._tally, batch.run, self._schema, self._protocol, remarks, series.spilled)
        return dataclasses.replace(outcomes, records=Records.join(records).compacted()) if records else outcomes

    def run_trunk(self, leader: Runs, trunk: Trunk, start: PausedRun | None, threads: int) -> PausedRun | None:
        """None if the run ends or fails before the trunk does, or the lane is interrupted."""
        lane, batch, series = self.lane, self._batch, self._begin(leader, threads)
        batch.stop, batch.halt_tick, batch.triggers[trunk.triggers] = 1, trunk.tick, True
        try:
            self._run_same_size(leader, series, start, True, trunk)
            if not batch.is_halted or lane.tick != batch.halt_tick:
                return None
            paused = pause(lane, self._tally, batch, series)
            self.checkpointer.keep_trunk(Key.of(leader, trunk), paused)
            return paused
        except (Fault, MemoryError):
            lane.release()
            return None
        finally:
            lane.forget_run()

    def _begin(self, runs: Runs, threads: int) -> BatchSeries:
        batch = self._batch
        self.lane.threads, self.starved = threads, False
        begin_batch(self._tally, len(runs))
        batch.values, batch.seeds = np.ascontiguousarray(runs.values), np.ascontiguousarray(runs.seeds)
        batch.action_ticks = as_ticks(runs.action_ticks)
        batch.change_ticks, batch.change_ends = as_ticks(runs.change_ticks), as_ticks(runs.change_ends)
        batch.change_values = np.ascontiguousarray(runs.change_values, np.float64)
        batch.refused = np.zeros(runs.action_ticks.shape, np.bool_)
        batch.run, batch.halt_tick, batch.triggers[:] = 0, loop.NO_HALT, False
        return BatchSeries(self._tally, batch.most_series_rows, self._scratch)

    def _run_same_size(
        self, runs: Runs, series: BatchSeries, start: PausedRun | None, may_resume: bool, trunk: Trunk | None = None
    ) -> None:
        lane, batch, tally = self.lane, self._batch, self._tally

        def key() -> Key:
            return Key.of(runs[batch.run : batch.run + 1], trunk)

        begin_run(tally)
        self._preparing_since = batch.began = now()
        batch.built, batch.is_paused, batch.is_halted = 0, False, False
        lane.allocate(runs.values[batch.run])
        lane.forget_run()
        if start := (may_resume and self.checkpointer.read(key)) or start:
            resume(lane, tally, batch, series, start)
        del start
        with self.checkpointer.at_work():
            while True:
                lane.enter(loop.run_batch, tally, batch, threads=lane.threads, seed=lambda: int(runs.seeds[batch.run]))
                if batch.is_halted:
                    if lane.tick == batch.halt_tick:
                        return
                    self.checkpointer.write_if_due(key(), functools.partial(pause, lane, tally, batch, series))
                elif self._protocol.tables and (batch.is_paused or batch.run == batch.stop):
                    self._take_rows()
                if not batch.is_paused or (batch.is_halted and self.is_interrupted):
                    return
                series.spill_if_full()

    def _take_rows(self) -> None:
        """After a pause, or the end of a run."""
        lane, batch, tally = self.lane, self._batch, self._tally
        is_due = lane.tick == tally.latest_tick and loop.is_listed(lane.tick, tally.warmup, batch.agents_every)
        if is_due if batch.is_paused else not (is_due and tally.stop_reason[batch.run - 1] == StopReason.TIMEOUT):
            lane.list_agents()
        lane.drain()

    def _end_failed_run(self, fault: Fault) -> None:
        batch, tally, lane = self._batch, self._tally, self.lane.state
        run, was_built = batch.run, batch.built >= batch.began
        compiled(loop.end_failed_run)(tally, run, lane.tick if was_built else 0, int(fault.status))
        tally.build_ms[run] = ((batch.built if was_built else now()) - batch.began) / 1e6
        if was_built:
            tally.wall_ms[run] = (now() - batch.built) / 1e6
            batch.refused[run] = lane.refused
        batch.run += 1
