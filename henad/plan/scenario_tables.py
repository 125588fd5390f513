"""A spec's `[[scenario]]` and `[draws]` tables."""

import itertools
from collections.abc import Sequence
from typing import TypeVar

from msgspec import field
from msgspec.structs import replace

from henad.errors import HenadError, about, unknown
from henad.plan.spec_tables import Action, Change, Inherited, Value
from henad.spec_types import Positive, Table

Intervention = TypeVar("Intervention", bound=Action | Change)


class Scenario(Table):
    """`set` takes config columns. `without` names the study's `action.NAME` and `change.NAME` that it leaves out."""

    name: str
    set: dict[str, Value] = {}
    without: list[str] = []
    action: list[Action] = []
    change: list[Change] = []


class Draws(Table):
    """Replicate `i` of every config takes its values from draw `i`. `from` is read into `table_text`.

    Attributes:
        columns: The table's columns to take, if not all.
    """

    source: str | None = field(default=None, name="from")
    count: Positive | None = None
    columns: list[str] | None = None
    table_text: str | None = None
    inherited: Inherited | None = None


def title_of(intervention: Action | Change) -> str:
    """As `without` names it, and as its columns begin."""
    return f"{'action' if isinstance(intervention, Action) else 'change'}.{intervention.label}"


def numbers_of(intervention: Action | Change) -> dict[str, Value]:
    """By config column."""
    if isinstance(intervention, Action):
        return {title_of(intervention): intervention.tick}
    return {column: getattr(intervention, key) for key, column in intervention.columns.items()}


def pool_interventions(scenarios: Sequence[Scenario], actions: list[Action], changes: list[Change]) -> None:
    """Move the scenarios' own actions and changes to the study's, since all runs of a study have the same columns.

    A scenario is then `without` those of the others. Those that differ only in their numbers become one.
    """
    titles = [title_of(each) for each in actions] + [title_of(each) for each in changes]
    for scenario in scenarios:
        with about(f"scenario '{scenario.name}'"):
            scenario.without = sorted({_meant(name, titles) for name in scenario.without})
    _pool(scenarios, [scenario.action for scenario in scenarios], actions)
    _pool(scenarios, [scenario.change for scenario in scenarios], changes)
    for scenario in scenarios:
        scenario.action, scenario.change, scenario.without = [], [], sorted(scenario.without)


def _meant(name: str, titles: list[str]) -> str:
    found = [name] if name in titles else [title for title in titles if title.partition(".")[2] == name]
    if len(found) != 1:
        raise HenadError(f"`without`: {unknown('action or change', name, titles)}")
    return found[0]


def _kind(each: Action | Change) -> tuple[object, ...]:
    return (each.label, each.id) if isinstance(each, Action) else (each.label, each.param, each.when, *each.columns)


def _pool(scenarios: Sequence[Scenario], owned: list[list[Intervention]], common: list[Intervention]) -> None:
    """Each scenario's keep their order, which decides between those of one tick."""
    pools: list[dict[int, Intervention]] = []
    kinds: list[tuple[object, ...]] = []
    labels = [each.label for each in common]
    for number, own in enumerate(owned):
        place = 0
        for position, each in enumerate(own):
            if each.name in [*labels, *(earlier.label for earlier in own[:position])]:
                raise HenadError(
                    f"scenario '{scenarios[number].name}' has '{title_of(each)}' twice, counting the study's own and"
                    " any that come with `from`. Give one another `name`, or alter the study's with `set`"
                )
            if _kind(each) in kinds[place:]:
                place = kinds.index(_kind(each), place)
            else:
                later = {_kind(other) for other in own[position + 1 :]}
                place = next((spot for spot in range(place, len(kinds)) if kinds[spot] in later), len(kinds))
                kinds.insert(place, _kind(each))
                pools.insert(place, {})
            pools[place][number], place = each, place + 1

    written = [kind[0] for kind in kinds]
    for pool in pools:
        label = next(iter(pool.values())).label
        # A name that stands for several is numbered throughout, so that no factor can reach only one of them unawares.
        if label in labels or written.count(label) > 1:
            numbered = (f"{label}_{count}" for count in itertools.count(2 if label in labels else 1))
            taken = {*written, *(each.label for each in common)}
            label = next(name for name in numbered if name not in taken)
        members = {number: replace(each, name=label) for number, each in pool.items()}
        common.append(first := next(iter(members.values())))
        differing = {
            column
            for each in members.values()
            for column, value in numbers_of(each).items()
            if value != numbers_of(first)[column]
        }
        for number, scenario in enumerate(scenarios):
            if number in members:
                numbers = numbers_of(members[number])
                scenario.set = {column: numbers[column] for column in numbers if column in differing} | scenario.set
            else:
                scenario.without.append(title_of(first))
