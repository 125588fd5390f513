"""Computes a batch of runs on one lane. A run that fails becomes a row, and the next one starts."""

import dataclasses
import functools
import weakref

import numpy as np

from henad.compiler.exports import compiled
from henad.engine import loop
from henad.engine.changes import as_ticks
from henad.engine.executor import Workload
from henad.engine.faults import Fault, refusal_notes
from henad.engine.lane import Lane
from henad.engine.tally import begin_batch, begin_run, end_batch, make_room, new_tally, spill_series
from henad.kernels.clock import now
from henad.model.base import schema_of
from henad.plan.measure import LAST_TICK
from henad.plan.records import Records
from henad.plan.runs import Outcomes, Runs, StopReason
from henad.plan.series import MOST_HELD_CELLS, SpilledPiece, SpillFile

# A run usually ends between two ticks. One that is this late is stopped wherever it is.
_OVERTIME_NS = 200_000_000


def _is_overdue(runner: "Runner") -> bool:
    """`init` has as long as the steps have."""
    batch = runner._batch
    return now() - max(batch.began, batch.built) - _OVERTIME_NS > batch.timeout_ns


class Runner:
    """Setting `dropped[0]` ends a batch as a cancel does, but for this lane only.

    Attributes:
        starved: Whether the last batch ended at a run that found no memory beside those of other lanes.
    """

    def __init__(
        self, workload: Workload, cancelled: np.ndarray | None = None, dropped: np.ndarray | None = None
    ) -> None:
        protocol = workload.protocol
        self._schema, self._protocol, self._scratch = schema_of(workload.model), protocol, workload.scratch
        self.lane = Lane(
            workload.model, workload.build, protocol.actions, 1, cancelled, protocol.changes, self._scratch
        )
        if dropped is not None:
            self.lane.state.dropped = dropped
        self._tally = new_tally(self._schema, protocol)
        self.starved = False
        timeout_s = protocol.timeout_s
        if timeout_s is not None:
            self.lane.is_overdue = functools.partial(_is_overdue, weakref.proxy(self))
        self._batch = loop.Batch(
            timeout_ns=LAST_TICK if timeout_s is None else int(min(timeout_s * 1e9, 2.0**62)),
            most_series_rows=max(1, MOST_HELD_CELLS // (len(self._schema.stat_columns) + 1)),
            agents_every=min(protocol.agents_every, LAST_TICK),
        )
        make_room(self._tally, self._batch.most_series_rows)

    def held_bytes(self) -> int:
        kernel = self.lane.kernel
        return kernel.heap_bytes() if kernel else 0

    def drop_run(self) -> None:
        self.lane.state.dropped[0] = 1

    def release(self) -> None:
        self.lane.release()
        self.lane.state.dropped[0] = 0

    def run(self, runs: Runs, seconds: float, threads: int = 1, *, is_alone: bool = True) -> Outcomes:
        """The outcomes of the first runs: all of them, or as many as were begun within `seconds`.

        A batch also ends once its logs and tables of agents are large.
        Only a lane that is cancelled, dropped or starved gives none.
        """
        lane, batch = self.lane, self._batch
        lane.threads, self.starved = threads, False
        begin_batch(self._tally, len(runs))
        batch.values, batch.seeds = np.ascontiguousarray(runs.values), np.ascontiguousarray(runs.seeds)
        batch.action_ticks = as_ticks(runs.action_ticks)
        batch.change_ticks, batch.change_ends = as_ticks(runs.change_ticks), as_ticks(runs.change_ends)
        batch.change_values = np.ascontiguousarray(runs.change_values, np.float64)
        batch.refused = np.zeros(runs.action_ticks.shape, np.bool_)
        batch.run, batch.deadline = 0, now() + int(seconds * 1e9)
        sizes = runs.values[:, lane.size_columns]
        size_changes = np.append(np.flatnonzero((sizes[1:] != sizes[:-1]).any(axis=1)) + 1, len(runs))

        faults: dict[int, str] = {}
        file, spilled = SpillFile(self._scratch, len(self._schema.stat_columns)), list[SpilledPiece]()
        tables, records, cells = len(self._protocol.tables), list[Records](), 0
        while batch.run < len(runs) and not self._is_interrupted() and (batch.run == 0 or now() < batch.deadline):
            if self._tally.series_length >= batch.most_series_rows:
                spilled.append(spill_series(self._tally, file))
            first = batch.run
            batch.stop = first + 1 if tables else size_changes[np.searchsorted(size_changes, first, side="right")]
            try:
                self._run_same_size(runs, file, spilled)
            except Fault as fault:
                self.starved = isinstance(fault.__cause__, MemoryError) and not is_alone
                if self.starved or self._is_interrupted():  # which also cuts short the search for the failing line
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
        lane.clear_records()
        remarks = refusal_notes(self._schema, self._protocol, runs.action_ticks, batch.refused)
        for row, note in faults.items():
            remarks.setdefault(row, []).append(note)
        outcomes = end_batch(self._tally, batch.run, self._schema, self._protocol, remarks, spilled)
        return dataclasses.replace(outcomes, records=Records.join(records)) if records else outcomes

    def _is_interrupted(self) -> bool:
        return bool(self.lane.state.cancelled[0] or self.lane.state.dropped[0])

    def _run_same_size(self, runs: Runs, file: SpillFile, spilled: list[SpilledPiece]) -> None:
        lane, batch = self.lane, self._batch
        begin_run(self._tally)
        batch.began, batch.built, batch.is_paused = now(), 0, False
        lane.allocate(runs.values[batch.run])
        lane.clear_records()
        while True:
            lane.enter(
                loop.run_batch, self._tally, batch, threads=lane.threads, seed=lambda: int(runs.seeds[batch.run])
            )
            if self._protocol.tables and (batch.is_paused or batch.run == batch.stop):
                self._take_rows()
            if not batch.is_paused:
                return
            if self._tally.series_length >= batch.most_series_rows:
                spilled.append(spill_series(self._tally, file))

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
