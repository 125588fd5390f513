"""`functools` and `typing`."""

import functools
import typing
from types import GeneratorType
from typing import Any

from henad.compiler.library import replaces
from henad.compiler.library.builtins import NotGiven
from henad.compiler.library.primitives import map_tuple, mismatch, resumable, type_name
from henad.compiler.marks import by_value, expanded


@replaces(functools.reduce)
@expanded
def _reduce(function: Any, items: Any, initial: Any = NotGiven, /) -> Any:
    total = initial
    for item in items:
        total = item if total is NotGiven else function(total, item)
    if total is NotGiven:
        raise TypeError("reduce() of empty iterable with no initial value")
    return total


@by_value
class Partial:
    _python_ = functools.partial
    func: Any
    args: Any
    keywords: Any

    @expanded
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.func(*self.args, *arguments, **(self.keywords | keywords))


@replaces(functools.partial)
@expanded
def _partial(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if not callable(function):
        mismatch(f"partial() needs a function, not {type_name(function)}")
    return Partial(function, map_tuple(_kept, arguments), keywords)


@expanded
def _kept(value: Any) -> Any:
    return resumable(value) if isinstance(value, GeneratorType) else value


@by_value
class ComparedBy:
    _name_ = "a key from cmp_to_key"
    compare: Any
    obj: Any

    def __lt__(self, other: Any) -> Any:
        return self.compare(self.obj, other.obj) < 0

    def __gt__(self, other: Any) -> Any:
        return self.compare(self.obj, other.obj) > 0

    def __eq__(self, other: Any) -> Any:
        return self.compare(self.obj, other.obj) == 0


@replaces(functools.cmp_to_key)
@expanded
def _cmp_to_key(mycmp: Any) -> Any:
    return lambda value: ComparedBy(mycmp, value)


@replaces(typing.cast)
@expanded
def _cast(typ: Any, val: Any) -> Any:
    return val


@replaces(typing.assert_type)
@expanded
def _assert_type(value: Any, expected: Any, /) -> Any:
    return value
