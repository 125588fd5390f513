"""Plain functions that a tuned kernel may call."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


# Division follows IEEE 754, and floats are never reassociated or fused: results must repeat to the last bit.
OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}


# Each helper, and whether it is inlined.
declared: dict[Callable[..., Any], bool] = {}


def helper(function: Function) -> Function:
    """Let compiled code call `function`. Called from Python, it stays plain Python."""
    declared[function] = False
    return function


def inlined(function: Function) -> Function:
    """A `helper` that is always inlined, for the body of a hot loop."""
    declared[function] = True
    return function
