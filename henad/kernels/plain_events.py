"""The events of a `PlainModel`. They keep the order and the limits of a compiled model's."""

import functools
import heapq
import inspect
from collections.abc import Callable
from typing import Any

from henad.loading.identity import model_fingerprint
from henad.loading.references import names_in
from henad.model.events import BAD_DELAY, ENDLESS_CHAIN, LONGEST_CHAIN, NOT_A_METHOD, Event


@functools.lru_cache(maxsize=8)
def uses_events(model: Any) -> bool:
    """Whether its own code names `after`. A library that it wraps is not searched."""
    followed = model_fingerprint(model, model._snapshot_).followed
    names = (name for each in followed if inspect.isfunction(each) for name in names_in(each.__code__))
    return not hasattr(model, "step") or "after" in names


class PlainEvents:
    """Gives an instance `after` and `time`, unless it has its own under those names."""

    def __init__(self, instance: Any) -> None:
        self._instance, self._scheduled = instance, 0
        self._due: list[tuple[float, int]] = []
        self._calls: dict[int, tuple[Callable[..., Any], tuple[Any, ...]]] = {}
        self.time = 0.0
        for name in ("after", "time"):
            if not hasattr(type(instance), name):
                setattr(instance, name, getattr(self, name))

    def set_time(self, time: float) -> None:
        if vars(self._instance).get("time") is self.time:
            self._instance.time = time
        self.time = time

    def after(self, delay: float, method: Callable[..., Any], /, *arguments: Any) -> Event:
        if not callable(method):
            raise TypeError(NOT_A_METHOD)
        if not delay >= 0:
            raise ValueError(BAD_DELAY)
        self._scheduled += 1
        time = self.time + float(delay)
        heapq.heappush(self._due, (time, self._scheduled))
        self._calls[self._scheduled] = method, arguments
        return Event(self, 0, self._scheduled, time)

    def _is_pending_(self, slot: int, number: int) -> bool:
        return number in self._calls

    def _cancel_(self, slot: int, number: int) -> None:
        self._calls.pop(number, None)
        if len(self._due) > 2 * len(self._calls):
            self._due = sorted(entry for entry in self._due if entry[1] in self._calls)

    def has_one_due(self, tick: int, *, whole_tick: bool) -> bool:
        """At the very start of the tick, or at any time before the next."""
        return bool(self._due) and (self._due[0][0] < tick + 1 if whole_tick else self._due[0][0] <= tick)

    def run(self, tick: int, rng: Callable[[], Any], *, whole_tick: bool) -> None:
        links, newest = 0, self._scheduled
        while self.has_one_due(tick, whole_tick=whole_tick):
            time, number = heapq.heappop(self._due)
            if number in self._calls:
                if time != self.time or number > newest:
                    links, newest = (links + 1) * (time == self.time), self._scheduled
                    if links > LONGEST_CHAIN:
                        raise RuntimeError(ENDLESS_CHAIN)
                self.set_time(time)
                method, arguments = self._calls.pop(number)
                names = _parameters(method.__code__) if hasattr(method, "__code__") else ()
                is_left = "rng" in names[len(arguments) + inspect.ismethod(method) :]
                method(*arguments, **({"rng": rng()} if is_left else {}))


@functools.cache
def _parameters(code: Any) -> tuple[str, ...]:
    return tuple(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
