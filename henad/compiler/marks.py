"""Decorators that tell the compiler how to treat a function or a class. In Python they change nothing.

A module can also set `UNCHECKED = True`. Its integer arithmetic is then trusted not to overflow.
"""

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])
_FUNCTIONS = (types.FunctionType, type(functools.cache(abs)))


def _marking(treatment: str) -> Callable[[Marked], Marked]:
    def mark(function: Marked) -> Marked:
        setattr(function, "_treatment_", treatment)  # noqa: B010
        return function

    return mark


def treatment_of(function: Any) -> str:
    return str(getattr(function, "_treatment_", ""))


def is_interpreted(value: Any) -> bool:
    return isinstance(value, _FUNCTIONS) and treatment_of(value) == "interpreted"


# Translate it anew inside each caller. It then sees constant arguments, and what it allocates has a type for each call.
expanded = _marking("expanded")
# Call it while compiling. Its arguments must be known then.
static = _marking("static")
# Keep a long function out of its callers, which then compile sooner.
outlined = _marking("outlined")
# The same for one that seldom runs.
rare = _marking("rare")
# Part of the runtime: compiled once for all programs, for the types in its annotations. It cannot raise.
shared = _marking("shared")
# One of the package's own loops, which Python calls through `exports.compiled`. It takes ints and structs.
exported = _marking("exported")
# Run it in the interpreter. Its result has the type in its annotation.
interpreted = _marking("interpreted")
# For a decorator, which then cannot be used inside a compiled function.
top_level = _marking("top level")
# For a class: its instances never change, so they are passed by value. Its annotations name its arguments.
by_value = _marking("by value")
