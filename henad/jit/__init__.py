"""numba's options and cache. Importing this package does not import numba: `compiled` does."""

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


def run_loop(function: Callable[[Any], None], *, large: bool, **arrays: Any) -> None:
    """Call a serial loop with a record of `arrays`: compiled if the work is `large`. Its integers wrap."""
    if large:
        from henad.jit.machine_code import run
        from henad.jit.state import Record

        run(function, Record(**arrays))
    else:
        import numpy as np

        with np.errstate(over="ignore"):
            function(types.SimpleNamespace(**arrays))
