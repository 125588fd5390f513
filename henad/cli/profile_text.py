"""A profile, as `henad profile` prints it."""

import linecache
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from henad.compiler.strategies import Decision
from henad.engine import loop
from henad.engine.profilers import Spot, Weights
from henad.errors import Place
from henad.explore.profile import Profile
from henad.text import counted

_PHASES = {loop.STEPPING: "Steps", loop.SAMPLING: "Stats", loop.ACTING: "Actions", loop.BUILDING: "Init"}
_LEAST_SHARE = 0.01


def profile_lines(id: str, profile: Profile, *, uses_strategies: bool) -> Iterator[str]:
    threads = counted(profile.threads, "thread")
    if profile.runs:
        work = f"{counted(profile.runs, 'run')} and {counted(profile.ticks, 'tick')}"
    else:
        work = f"the first {counted(profile.ticks, 'tick')} of a run"
    yield f"{id}: {work} in {profile.seconds:.2g} s on {threads}"
    if not profile.weights:
        yield "That was too short for a sample; give more --seconds."
    total = sum(profile.weights.values())
    for phase, title in _PHASES.items():
        if shares := {spot: weight / total for spot, weight in profile.weights.items() if spot.phase == phase}:
            yield from ("", f"{sum(shares.values()):4.0%}  {title}", *_spots(shares))
    yield from ("", "Strategies")
    if profile.decisions is None:
        yield "  None apply to a model that runs in Python."
    elif not uses_strategies:
        yield "  None apply under --plain-rule."
    else:
        yield from _decisions(profile.decisions) if profile.decisions else ["  None applies to this model."]


def _spots(shares: Weights) -> Iterator[str]:
    shown = [(spot, share) for spot, share in Counter(shares).most_common() if share >= _LEAST_SHARE]
    width = max((len(_short(spot.place)) for spot, _ in shown if spot.place), default=0)
    for spot, share in shown:
        yield f"  {share:4.0%}  {_described(spot, width)}"
    if shown and (rest := sum(shares.values()) - sum(share for _, share in shown)) >= _LEAST_SHARE:
        yield f"  {rest:4.0%}  other lines"


def _described(spot: Spot, width: int) -> str:
    if spot.place:
        return f"{_short(spot.place):{width}}  {linecache.getline(spot.place.file, spot.place.line).strip()}"
    return "threads that wait for work" if spot.is_waiting else "henad's own work"


def _short(place: Place) -> str:
    return f"{Path(place.file).name}:{place.line}"


def _decisions(decisions: list[Decision]) -> Iterator[str]:
    ordered = sorted(decisions, key=lambda each: (bool(each.obstacle), each.place or Place("", 0)))
    lines = (
        f"  {'no ' if each.obstacle else 'yes'}  "
        + "  ".join([*([_short(each.place)] if each.place else []), ": ".join(filter(None, each[::2]))])
        for each in ordered
    )
    yield from dict.fromkeys(lines)
