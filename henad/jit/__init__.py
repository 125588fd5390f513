"""numba's options and cache. Importing this package does not import numba: `compiled` does."""

import functools
import types
from collections.abc import Callable
from typing import Any

from henad.errors import HenadError
from henad.jit.helpers import OPTIONS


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
    options = {**OPTIONS, "nogil": True, "no_cpython_wrapper": not from_python}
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
