"""The actions and changes that come with the draws or a design of another study."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from henad.errors import HenadError
from henad.plan.calendar import Calendar, shifts
from henad.plan.conditions import condition_text
from henad.plan.scenario_tables import Intervention, Scenario, numbers_of, title_of
from henad.plan.spec_tables import Action, Change


@dataclass(frozen=True)
class Interventions:
    actions: list[Action]
    changes: list[Change]
    calendar: Calendar | None = None

    @staticmethod
    def of(
        actions: list[Action], changes: list[Change], scenarios: Sequence[Scenario], calendar: Calendar | None
    ) -> "Interventions":
        """Those of a canonical spec, or of its first scenario if it has any."""
        without = scenarios[0].without if scenarios else []
        return Interventions(
            [each for each in actions if title_of(each) not in without],
            [each for each in changes if title_of(each) not in without],
            calendar,
        )

    @property
    def titles(self) -> list[str]:
        return [title_of(each) for group in (self.actions, self.changes) for each in group]

    def require_same_dates(self, source: "Interventions", scenarios: Sequence[Scenario]) -> None:
        """Of those that this spec takes from `source`, and that any of its scenarios has."""
        theirs: list[Action | Change] = [*source.actions, *source.changes]
        for each in theirs:
            title = title_of(each)
            is_left_out = scenarios and all({title, each.label} & set(one.without) for one in scenarios)
            is_shifted = any(shifts(column, source.calendar, self.calendar) for column in numbers_of(each))
            if is_shifted and title not in self.titles and not is_left_out:
                raise HenadError(
                    f"the study that `from` names has {source.calendar}, but this one has {self.calendar}, so its"
                    f" '{title}' would fall on other dates. Use the same start_date and tick_length, or define it in"
                    f' this spec with name = "{each.label}"'
                )

    def after(self, designs: Sequence["Interventions"], draws: "Interventions | None") -> "Interventions":
        """A spec's own, after those of the studies that it reads. One of its own replaces theirs of that name."""
        sources = [*designs, *filter(None, [draws])]
        for title in (title for design in designs for title in design.titles if title not in self.titles):
            if not all(title in design.titles for design in designs):
                raise HenadError(
                    f"only some of the studies that the blocks come from have '{title}', but it would apply to every"
                    " block. Put those blocks in a spec of their own, or define it in this spec to give it to all"
                )
        return Interventions(
            _joined([each for source in sources for each in source.actions], self.actions),
            _joined([each for source in sources for each in source.changes], self.changes),
        )


def _joined(inherited: list[Intervention], own: list[Intervention]) -> list[Intervention]:
    """In the sources' order, which decides between those of one tick."""
    joined: dict[str, Intervention] = {}
    for theirs in inherited:
        title, ours = title_of(theirs), next((each for each in own if each.label == theirs.label), None)
        if ours and ours.name is None and not _are_same(ours, theirs):
            raise HenadError(
                f"the study that `from` names has a different '{title}'. Give this spec's a `name`: a new one to"
                f' have both, or name = "{ours.label}" to replace that one'
            )
        if not _are_same(joined.setdefault(title, ours or theirs), ours or theirs):
            raise HenadError(f"the studies that `from` names differ in '{title}'. Define it in this spec")
    return [*joined.values(), *(each for each in own if not any(each is kept for kept in joined.values()))]


def _are_same(one: Action | Change, other: Action | Change) -> bool:
    def spelt(each: Action | Change) -> Action | Change:
        if isinstance(each, Change) and each.when is not None:
            each = replace(each, when=condition_text(each.when))
        return replace(each, name=None)

    return spelt(one) == spelt(other)
