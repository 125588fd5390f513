"""Plain functions that compiled code may call."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


# Division follows IEEE 754, and floats are never reassociated or fused: results must repeat to the last bit.
OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}


# Each helper, and whether it is inlined.
declared: dict[Callable[..., Any], bool] = {}
_unregistered: list[tuple[Callable[..., Any], bool]] = []


def helper(function: Function) -> Function:
    """Let compiled code call `function`. Called from Python, it stays plain Python."""
    declared[function] = False
    _unregistered.append((function, False))
    return function


def inlined(function: Function) -> Function:
    """A `helper` that is always inlined, for the body of a hot loop."""
    declared[function] = True
    _unregistered.append((function, True))
    return function


def register_helpers() -> None:
    """Tell numba of the helpers declared so far. `compiled` functions do this before they compile."""
    from henad.jit.linked import make_callable

    while _unregistered:
        function, inline = _unregistered.pop()
        make_callable(function, forceinline=inline, **OPTIONS)
