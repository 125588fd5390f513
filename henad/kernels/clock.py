"""One clock for Python and for compiled code."""

import time

from henad.compiler.library.primitives import address_of, c_function, is_compiled, stack_buffer
from henad.compiler.marks import expanded

UNCHECKED = True


@expanded
def now() -> int:
    """Monotonic nanoseconds."""
    if not is_compiled():
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    timespec = stack_buffer(int, 2)
    c_function("clock_gettime", None, time.CLOCK_MONOTONIC, address_of(timespec))
    return int(timespec[0] * 1_000_000_000 + timespec[1])
