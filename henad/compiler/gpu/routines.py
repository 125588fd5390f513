"""What each of a program's routines needs beyond a GPU: Python, or maths that cannot be exact there."""

import operator
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Refusal
from henad.compiler.gpu.maths import CALL_PYTHON, MathsChooser, Own, is_maths
from henad.compiler.libm import ROUNDED
from henad.compiler.library.text import format_in_python
from henad.compiler.marshal import InterpreterCall
from henad.compiler.passes.copying import copy_of

_MAKE_TEXT = (format_in_python, str, repr, operator.mod)


@dataclass(frozen=True)
class GpuRoutine:
    """Attributes:
    refusals: Where it calls Python.
    may_fall_back: Whether the library calls Python for some unusual value.
    inexact: By name, a line of each function whose last bit can differ from the CPU's.
    """

    function: ir.Function
    refusals: list[Refusal]
    may_fall_back: bool
    inexact: dict[str, ir.Place | None]


class RoutineMaker:
    """The arguments are those of a `MathsChooser`."""

    def __init__(self, draws: Collection[ir.Function], parameters: str) -> None:
        self._draws, self._copied_draws = draws, set[ir.Function]()
        self._maths = MathsChooser(self._copied_draws, parameters)
        self._copies: dict[tuple[ir.Function, bool], ir.Function] = {}

    def routine(self, function: ir.Function) -> GpuRoutine:
        made = self._maths.rewritten(self._without_messages(function, is_in_try=False))
        calls, inexact = [], dict[str, ir.Place | None]()
        for statement, place in _placed(made, None, set()):
            if is_maths(statement) and type(statement.detail) is Own and statement.detail.name in ROUNDED:
                inexact.setdefault(statement.detail.name, place)
            elif type(statement) is ir.Call and statement.function.symbol == CALL_PYTHON:
                calls.append((statement.operands[0].constant.value, place))  # type: ignore[union-attr]
        refusals = [Refusal(_why_not(call), place) for call, place in calls if not call.is_fallback]
        return GpuRoutine(made, refusals, any(call.is_fallback for call, _ in calls), inexact)

    def _without_messages(self, function: ir.Function, is_in_try: bool) -> ir.Function:
        """A copy that does not work out the message of an error which ends the run."""
        if function.symbol:
            return function
        if (function, is_in_try) not in self._copies:
            copy = self._copies[function, is_in_try] = copy_of(function)
            self._copied_draws.update([copy] * (function in self._draws))
            for body in () if is_in_try else (copy.body, *(x for each in ir.walk(copy.body) for x in ir.bodies(each))):
                _drop_message(body)
            for call in ir.walk(copy.body):
                if type(call) is ir.Call:
                    call.function = self._without_messages(call.function, is_in_try or bool(call.status))
        return self._copies[function, is_in_try]


def _drop_message(body: list[Any]) -> None:
    """The work of a `raise` on its computed message. The host finds out what that would have said.

    The lines that lead only to the `raise` may fail first, or never end, so they stay. From one that needs the host,
    such as `message = f"{size:g}"`, they go too.
    """
    raises = len(body) > 2 and getattr(body[-1], "how", "") == "fail" and getattr(body[-2], "name", "") == "status"
    if raises and getattr(body[-2].detail[0], "box", None):
        first = own = end = len(body) - 2
        while first and not _has_way_out(body[first - 1]):
            first -= 1
        while own > first and not _lies_before(body[own - 1], body[end].detail[1]):
            own -= 1
        del body[next((index for index in range(first, own) if _needs_host(body[index])), own) : end]


def _lies_before(statement: ir.Statement, place: ir.Place | None) -> bool:
    places = (getattr(each, "place", None) for each in ir.walk([statement]))
    return place is not None and any(each and each.file == place.file and each.line < place.line for each in places)


def _needs_host(statement: ir.Statement) -> bool:
    inside: list[Any] = list(ir.walk([statement]))
    called = ir.reachable([each.function for each in inside if type(each) is ir.Call])
    inside += (each for function in called for each in ir.walk(function.body))
    return any(each.symbol == CALL_PYTHON for each in called) or any(map(is_maths, inside))


def _has_way_out(statement: ir.Statement) -> bool:
    inside: list[Any] = list(ir.walk([statement]))
    targets = {each for each in inside if type(each) in (ir.Block, ir.Loop)}
    jumps = (each for each in inside if type(each) is ir.Jump and each.target not in targets)
    return any(jumps) or any(getattr(each, "how", "") == "return" for each in inside)


def _placed(function: ir.Function, outer: ir.Place | None, seen: set[Any]) -> Iterator[tuple[Any, ir.Place | None]]:
    """Every statement that it may run, with the author's innermost line."""
    if (function, outer) not in seen:
        seen.add((function, outer))
        for statement in ir.walk(function.body):
            place = getattr(statement, "place", None) or outer
            yield statement, place
            if type(statement) is ir.Call:
                yield from _placed(statement.function, None if statement.function.place else place, seen)


def _why_not(call: InterpreterCall) -> str:
    if call.function in _MAKE_TEXT:
        return "a GPU cannot format this text, which Python does; make it in init, or run on the CPU"
    name = getattr(call.function, "__name__", "this")
    return f"a GPU cannot call {name}(), which runs outside compiled code; call it only from init, or run on the CPU"
