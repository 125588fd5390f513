"""Rewrites that make a rule faster. Each is chosen from what the IR shows, and none changes a result."""

from collections.abc import Sequence
from typing import NamedTuple

from henad.compiler import ir
from henad.errors import Place

TILE = 64  # rows that are skipped together while they are at rest


class Decision(NamedTuple):
    """Whether a strategy applies to the code at `place`, in words for its author.

    Attributes:
        obstacle: What prevents it, if anything does. `place` is then the obstacle's line, where that is known.
    """

    strategy: str
    place: Place | None
    obstacle: str = ""


class Obstacle(Exception):
    """Why a strategy does not apply, in the author's terms."""

    def __init__(self, cause: str, place: Place | None = None) -> None:
        self.cause, self.place = cause, place


def place_of(loop: ir.Loop) -> Place | None:
    """None unless the loop is an author's."""
    checkpoints = (each for each in ir.walk(loop.body) if type(each) is ir.Op and each.name == "checkpoint")
    return next((each.detail for each in checkpoints), None)


def write_cases(function: ir.Function, cases: Sequence[tuple[ir.Body, ir.Operand]], otherwise: ir.Operand) -> None:
    """Replaces the body of a stand-in. Its first parameter picks the statements and the result."""
    function.body = []
    for number, (body, result) in enumerate(cases):
        is_picked = ir.emit(function.body, "eq", "bool", function.parameters[0], ir.word(number))
        function.body.append(ir.If((is_picked,), [*body, ir.Exit("return", (result,))], []))
    function.body.append(ir.Exit("return", (otherwise,)))
