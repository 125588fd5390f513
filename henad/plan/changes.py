"""Checks a spec's `[[change]]` tables against the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from henad.errors import HenadError, about
from henad.model.params import Number, value_text
from henad.model.schema import Schema
from henad.plan.change_ranges import require_in_range
from henad.plan.conditions import condition_of
from henad.plan.measure import LAST_TICK, ChangeRule, Protocol
from henad.plan.runs import Configs
from henad.plan.spec_tables import Change
from henad.plan.targets import amount_param
from henad.text import U64_MAX


def change_rules(changes: Sequence[Change], schema: Schema, first_reducer: int = 0) -> tuple[ChangeRule, ...]:
    """Those with a condition get the reducers from `first_reducer` on."""
    if changes and schema.backend == "gpu":
        raise HenadError(
            f"'{schema.id}' is a GPU's own program, which takes no changes. A model with a Python rule does, on the"
            " CPU and with --device gpu"
        )
    rules = list[ChangeRule]()
    for number, change in enumerate(changes):
        if change.label in (earlier.label for earlier in changes[:number]):
            raise HenadError(f"two changes are named '{change.label}'; give one of them a `name`")
        with about(f"change '{change.label}'"):
            index = schema.param_index(change.param)
            _check(change, schema)
            when = () if change.when is None else condition_of(change.when, schema)
        reducer = first_reducer + sum(bool(rule.when) for rule in rules)
        rules.append(ChangeRule(index, change.times is not None, change.duration is not None, when, reducer))
    return tuple(rules)


def _check(change: Change, schema: Schema) -> None:
    param = schema.params[schema.param_index(change.param)]
    if not change.label or change.label != change.label.strip() or not change.label.isprintable():
        raise HenadError("a `name` must be one line of text, without spaces at its ends")
    if not param.live:
        raise HenadError(f"parameter '{param.id}' is read only when the model is built, so it cannot change in a run")
    if (change.value is None) == (change.times is None):
        raise HenadError("give exactly one of `value` and `times`")
    if (change.tick is None) == (change.when is None):
        raise HenadError("give exactly one of `tick` and `when`")
    if change.until is not None and change.duration is not None:
        raise HenadError("give `until` or `duration`, but not both")
    if change.until is not None and change.when is not None:
        raise HenadError("`until` goes with `tick`; with `when`, give a `duration`")
    if change.times is not None and not isinstance(param, Number):
        raise HenadError(f"parameter '{param.id}' is no number, so it takes a `value`, and not `times`")
    _amount(change, schema)


def _amount(change: Change, schema: Schema) -> float:
    with about(f"`{change.amount_key}`"):
        return amount_param(change, schema).parse(value_text(getattr(change, change.amount_key)))


def require_some_ticks(change: Change) -> None:
    if change.is_empty:
        raise HenadError(f"change '{change.label}': `until` ({change.until}) must come after `tick` ({change.tick})")


def base_config(
    schema: Schema,
    values: Sequence[float],
    action_ticks: Sequence[int],
    changes: Sequence[Change],
    *,
    has_scenarios: bool = False,
) -> Configs:
    """One config, with the changes as they are written."""
    ticks = [U64_MAX if change.tick is None else change.tick for change in changes]
    ends = [getattr(change, change.end_key) if change.end_key else U64_MAX for change in changes]
    amounts = [_amount(change, schema) for change in changes]
    rows = (
        (values, np.float64),
        (action_ticks, np.uint64),
        (ticks, np.uint64),
        (ends, np.uint64),
        (amounts, np.float64),
        ([0] * has_scenarios, np.float64),
    )
    return Configs(np.zeros(1, np.int64), *(np.array([row], dtype) for row, dtype in rows))


def changes_in(changes: Sequence[Change], config: Mapping[str, str]) -> list[Change]:
    """As the config with these cells has them, less any that it is without, or that ends before it starts."""
    found = []
    for change in changes:
        if not config[change.columns[change.amount_key]]:
            continue
        cells = {key: config[column] for key, column in change.columns.items()}
        typed = {key: {"value": str, "times": float}.get(key, int)(cell) for key, cell in cells.items()}
        found.append(Change(param=change.param, name=change.name, when=change.when, **typed))
    return [change for change in found if not change.is_empty]


@dataclass(frozen=True)
class RunChanges:
    """The changes of one run that is stepped on its own. Conditions are tested at the ticks that a study samples."""

    rules: tuple[ChangeRule, ...]
    config: Configs
    warmup: int
    stats_every: int

    @staticmethod
    def of(protocol: Protocol, config: Configs) -> "RunChanges | None":
        """Those of a study's run."""
        return RunChanges(protocol.changes, config, protocol.warmup, protocol.stats_every) if protocol.changes else None


def run_changes(
    changes: Sequence[Change],
    schema: Schema,
    values: Sequence[float],
    warmup: int,
    every: int,
    last_tick: int = LAST_TICK,
) -> RunChanges | None:
    """Checks them as a plan does."""
    if not changes:
        return None
    rules, config = change_rules(changes, schema), base_config(schema, values, (), changes)
    if every < 1 and any(rule.when for rule in rules):
        raise HenadError("stats_every must be at least 1")
    for change in changes:
        require_some_ticks(change)
    require_in_range(changes, schema, config, config, [bool(rule.when) for rule in rules], last_tick)
    return RunChanges(rules, config, warmup, every)
