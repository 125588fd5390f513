"""Loops of the engine's own that a GPU spreads among its threads."""

from collections.abc import Iterator

from henad.compiler.library.primitives import independent_turn, shader_flag
from henad.compiler.marks import expanded
from henad.compiler.runtime import layout as at

UNCHECKED = True


def in_any_order(count: int) -> Iterator[int]:
    """`range(count)`, for a loop whose turns do not depend on each other. They may add to an int or set a flag."""
    for index in range(count):
        yield independent_turn(index, count)


@expanded
def has_threads() -> bool:
    """Whether those loops are spread. For one thread, another way may be quicker."""
    return shader_flag(at.HAS_THREADS)


@expanded
def takes_one_job() -> bool:
    """Whether a thread's range of jobs never has more than one, so that it needs no loop."""
    return shader_flag(at.TAKES_ONE_JOB)
