"""Loops of the engine's own that a GPU spreads among its threads."""

from collections.abc import Iterator

from henad.compiler.library.primitives import independent_turn

UNCHECKED = True


def in_any_order(count: int) -> Iterator[int]:
    """`range(count)`, for a loop whose turns do not depend on each other. They may add to an int or set a flag."""
    for index in range(count):
        yield independent_turn(index, count)
