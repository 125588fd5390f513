"""numba's options and cache. Importing this package does not import numba: `compiled` does."""

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar

from henad.errors import HenadError

Function = TypeVar("Function", bound=Callable[..., Any])

# Division follows IEEE 754, and floats are never reassociated or fused: results must repeat to the last bit.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}

_unregistered: list[tuple[Callable[..., Any], bool]] = []


def helper(function: Function) -> Function:
    """Let compiled code call `function`. Called from Python, it stays plain Python."""
    _unregistered.append((function, False))
    return function


def inlined(function: Function) -> Function:
    """A `helper` that is always inlined, for the body of a hot loop."""
    _unregistered.append((function, True))
    return function


def register_helpers() -> None:
    """Tell numba of the helpers declared so far. `compiled` functions do this before they compile."""
    from henad.jit.linked import make_callable

    while _unregistered:
        function, inline = _unregistered.pop()
        make_callable(function, forceinline=inline, **_OPTIONS)


def compiled(function: Callable[..., Any], *, digest: str = "", from_python: bool = True) -> Any:
    """Compile `function` on its first call, without the GIL, and keep the code on disk.

    The cache follows the function's module and the modules of this package that it imports. `digest` must cover
    anything else that the code depends on.
    """
    import numba

    from henad.jit.cache import DiskCache
    from henad.jit.linked import EntryCompiler

    if numba.config.DISABLE_JIT:
        raise HenadError("henad cannot run while NUMBA_DISABLE_JIT is set; to debug a rule, unset it and pass --no-jit")
    options = {**_OPTIONS, "nogil": True, "no_cpython_wrapper": not from_python}
    dispatcher = numba.njit(function, pipeline_class=EntryCompiler, **options)
    dispatcher._cache = DiskCache(function, f"{digest}/{from_python}")
    return dispatcher


def specialise(template: Callable[..., Any], digest: str, **names: Any) -> Callable[..., Any]:
    """A copy of `template` that sees `names` as globals. `digest` identifies them, for the cache and the linker."""
    function = types.FunctionType(template.__code__, {**template.__globals__, **names}, None, template.__defaults__)
    function.__module__ = template.__module__
    function.__name__ = function.__qualname__ = f"{template.__name__}_{digest}"
    return function


_compiled_once = functools.cache(compiled)


def run_loop(function: Callable[..., Any], *arguments: Any, large: bool) -> Any:
    """Call a serial loop over `uint64` values: compiled if the work is `large`, else without loading numba."""
    import numpy as np

    with np.errstate(over="ignore"):
        return (_compiled_once(function) if large else function)(*arguments)
