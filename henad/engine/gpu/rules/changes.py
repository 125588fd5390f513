"""The changes of a batch's runs. The host works out the values, and a slice ends where one of them changes."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.marks import exported
from henad.compiler.structs import FloatRows, IntRows, Ints, Struct
from henad.engine.changes import Schedule, as_ticks, new_schedule, next_change_tick, value_at
from henad.engine.tally import copy_items
from henad.model.schema import Schema
from henad.plan.measure import LAST_TICK, ChangeRule
from henad.plan.runs import Configs

if TYPE_CHECKING:
    from henad.engine.gpu.ledger import Ledger

UNCHECKED = True


class _Runs(Struct):
    live: Ints
    base: FloatRows
    starts: IntRows
    ends: IntRows
    amounts: FloatRows
    values: FloatRows


@exported
def _work_out(schedule: Schedule, runs: _Runs, tick: int, is_sampled: int) -> int:
    """Returns the next tick at which a value may change."""
    found = LAST_TICK
    for run in runs.live:
        copy_items(schedule.base, runs.base[run])
        copy_items(schedule.starts, runs.starts[run])
        copy_items(schedule.ends, runs.ends[run])
        copy_items(schedule.amounts, runs.amounts[run])
        for effect in schedule.effects:
            runs.values[run][effect.param] = value_at(schedule, effect, tick, is_sampled != 0)
        found = min(found, next_change_tick(schedule, tick + 1))
    return found


class Stretch(NamedTuple):
    """How the live runs go on from a tick.

    Attributes:
        values: Each run's parameters, if they differ from those of the stretch before.
        end: The tick whose actions and sample belong to a later stretch.
        only_acts: Whether it has just this tick's actions, which precede a change that a sample set off.
        is_waiting: Whether any sample may set off a change.
    """

    values: np.ndarray | None = None
    end: int = LAST_TICK
    only_acts: bool = False
    is_waiting: bool = False


class BatchChanges:
    """The ledger knows when conditions held, so a run that goes again needs none of its earlier samples."""

    def __init__(
        self, schema: Schema, rules: tuple[ChangeRule, ...], configs: Configs, ledger: "Ledger", rows: np.ndarray
    ) -> None:
        self._schedule, self._ledger, self._rows = new_schedule(schema, rules), ledger, rows
        self._reducers = {change: rule.reducer for change, rule in enumerate(rules) if rule.when}
        self._runs = _Runs(
            base=np.ascontiguousarray(configs.values),
            starts=as_ticks(configs.change_ticks),
            ends=as_ticks(configs.change_ends),
            amounts=np.ascontiguousarray(configs.change_values, np.float64),
            values=configs.values.copy(),
        )

    def stretch(self, live: np.ndarray, tick: int, *, has_acted: bool) -> Stretch:
        if not self._schedule.effects:
            return Stretch()
        runs, before = self._runs, self._runs.values.copy()
        for change, reducer in self._reducers.items():
            runs.starts[:, change] = self._ledger.first_ticks(reducer)[self._rows]
        runs.live, fired = live.astype(np.int64), runs.starts[live][:, list(self._reducers)]
        only_acts = not has_acted and bool((fired == tick).any())
        end = compiled(_work_out)(self._schedule, runs, tick, int(not only_acts))
        values = None if before.tobytes() == runs.values.tobytes() else runs.values
        return Stretch(values, end, only_acts, bool((fired == LAST_TICK).any()))
