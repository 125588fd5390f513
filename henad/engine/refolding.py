"""Folds samples that were stored, as a run would have folded them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.marks import exported
from henad.compiler.structs import FloatRows, Ints, Struct
from henad.engine import tally as tallies
from henad.model.schema import Schema
from henad.model.stats import NO_VALUE
from henad.plan.measure import Protocol
from henad.plan.runs import Outcomes, Status, StopReason
from henad.plan.series import MOST_HELD_CELLS, Piece, SpilledPiece, SpillFile

UNCHECKED = True


class _Samples(Struct):
    runs: Ints
    ticks: Ints
    stats: FloatRows
    last_ticks: Ints  # of each run


def refolded(
    schema: Schema, protocol: Protocol, last_ticks: np.ndarray, samples: Iterable[tuple[np.ndarray, Piece]]
) -> Outcomes:
    """The reducers, levels and series of runs that ended `ok`, so that each NaN is a stat without a value.

    `samples` has all of theirs in order, in pieces, after the run of each sample.
    """
    counted = replace(schema, stats=tuple(replace(stat, is_incidence=False) for stat in schema.stats))
    tally = tallies.new_tally(counted, protocol)
    file, spilled = SpillFile(None, len(schema.stat_columns)), list[SpilledPiece]()
    tallies.begin_batch(tally, len(last_ticks))
    tallies.begin_run(tally)
    for runs, piece in samples:
        tallies.make_room(tally, len(piece))
        stats = np.ascontiguousarray(np.where(np.isnan(piece.values), NO_VALUE, piece.values))
        compiled(_fold)(tally, _Samples(runs=runs, ticks=piece.ticks.copy(), stats=stats, last_ticks=last_ticks))
        if tally.series_length * stats.shape[1] >= MOST_HELD_CELLS:
            spilled.append(tallies.spill_series(tally, file))
    return tallies.end_batch(tally, len(last_ticks), schema, protocol, spilled=spilled)


@exported
def _fold(tally: tallies.Tally, samples: _Samples) -> None:
    for row in range(len(samples.ticks)):
        run, tick = samples.runs[row], samples.ticks[row]
        tallies.record_sample(tally, run, tick, samples.stats[row])
        if tick == samples.last_ticks[run]:
            tallies.end_run(tally, run, tick, Status.OK.value, StopReason.STEPS.value)
            tallies.begin_run(tally)
