"""Takes a batch from tick 0 to its end, in slices of about a tenth of a second."""

import functools
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from henad.engine.gpu.batch import Batch
from henad.engine.gpu.faults import gpu_fault, reported_fault
from henad.engine.gpu.memory import MOST_SAMPLES
from henad.engine.gpu.messages import GpuError
from henad.engine.gpu.pace import Pace
from henad.kernels.gpu.program import ShaderProgram
from henad.plan.measure import Protocol
from henad.plan.runs import Status

if TYPE_CHECKING:
    from henad.engine.gpu.ledger import Ledger


class Attempt(NamedTuple):
    """Runs to step as one batch, from tick 0.

    Attributes:
        rows: Each run's row in the ledger.
        singly_until: Up to this tick a slice has one sample, so that an error loses none before it.
        capacity: The room for a compiled rule's runs that have outgrown the usual.
        form: The first `Form` of a compiled rule that they have not given up in.
    """

    rows: np.ndarray
    singly_until: int = -1
    capacity: Any = None
    form: int = 0

    def halves(self) -> "list[Attempt]":
        """The device does not say which run an error came from. Runs repeat, so halving finds it."""
        return [self._replace(rows=rows) for rows in np.array_split(self.rows, 2)]


def run_slices(
    batch: Batch, protocol: Protocol, ledger: "Ledger", attempt: Attempt, cancelled: Callable[[], bool]
) -> list[Attempt]:
    """Returns what is to be tried again after an error of the device.

    A run that meets its stop condition is stepped to the end of the slice, and its later samples are dropped.
    """
    pace, rows, due = Pace(), attempt.rows, ledger.due(attempt.rows)
    wall_ms = ledger.wall_ms
    _fail(ledger, rows, batch.build_faults, building=True)
    while not cancelled():
        if ledger.ended[rows[batch.live]].any():
            batch.keep(batch.live[~ledger.ended[rows[batch.live]]])
        if not len(batch.live):
            break
        began, first, live = time.perf_counter(), batch.tick, rows[batch.live]
        limit = min(first + pace.ticks, due) if due <= attempt.singly_until else first + pace.ticks
        ticks, due = _record_slice(batch, protocol, due, limit)
        try:
            words, faults = batch.collect()
        except GpuError as error:
            if len(live) == 1 and not (ticks and ticks[0] < batch.tick):
                ledger.fail(live, gpu_fault(error, building=False))
                break
            wall_ms[live] = 0
            again = attempt._replace(rows=live)
            return again.halves() if len(live) > 1 else [again._replace(singly_until=batch.tick)]
        seconds = time.perf_counter() - began
        pace.update(batch.tick - first, seconds)
        wall_ms[live] += 1e3 * seconds / len(live)

        sound = (faults == 0).sum(axis=0)  # a fault, once reported, is in every later sample
        ledger.population[live[sound > 0]] = batch.program.population
        ledger.record(live, ticks, functools.partial(_stats, batch.program, words), sound)
        if (broken := (sound < len(ticks)) & ~ledger.ended[live]).any():
            _fail(ledger, live[broken], faults[sound[broken], broken], building=False)
        if protocol.timeout_s is not None:
            ledger.cut_short(live[(wall_ms[live] > 1e3 * protocol.timeout_s) & ~ledger.ended[live]], Status.TIMED_OUT)
    return []


def _fail(ledger: "Ledger", rows: np.ndarray, codes: np.ndarray, *, building: bool) -> None:
    for code in np.unique(codes[codes != 0]).tolist():
        ledger.fail(rows[codes == code], reported_fault(code, building=building))


def _stats(program: ShaderProgram, words: np.ndarray, runs: slice) -> np.ndarray:
    return program.stats(words[:, runs])


def _record_slice(batch: Batch, protocol: Protocol, due: int, limit: int) -> tuple[list[int], int]:
    """Returns the ticks that are sampled, and the tick of the next sample."""
    ticks: list[int] = []
    while due <= limit:
        batch.advance(due)
        batch.fire_due()
        batch.sample()
        ticks.append(due)
        due = protocol.sample_after(due)
        if batch.tick == protocol.last_tick or len(ticks) == MOST_SAMPLES:
            return ticks, due
    batch.advance(limit)
    return ticks, due
