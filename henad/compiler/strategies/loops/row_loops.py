"""Finds the loops that visit each row of a set once, and what they add up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from henad.compiler import ir
from henad.compiler.strategies import Obstacle

# What a total starts from, by the operation that adds to it. Adding -0.0 changes no float, not even 0.0.
_NEUTRAL: dict[str, Any] = {"add": 0, "fadd": -0.0, "or": 0, "and": -1}
_ADDING = {name: name for name in _NEUTRAL} | {"checked_add": "add"}
_SUBTRACTING = {"sub": "add", "checked_sub": "add", "fsub": "fadd"}
_EXTENT = ir.Temp("i64")
# The extent of a strategy's own loop.
AS_GIVEN = ir.Function("extent", [_EXTENT], ["i64"], [ir.Exit("return", [_EXTENT])], "always")


@dataclass(eq=False)
class Total:
    """A variable that the turns only add to. `operation` is add, fadd, or, and."""

    variable: ir.Temp
    operation: str = ""
    terms: list[ir.Operand] = field(default_factory=list)
    is_checked: bool = False
    is_added_in_inner_loop: bool = False

    @property
    def neutral(self) -> ir.Literal:
        value = _NEUTRAL[self.operation]
        return ir.Literal(self.variable.scalar, bool(value) if self.variable.scalar == "bool" else value)


class RowLoop:
    """A loop whose body has a `row` operation. What comes before that only finds the row, and the rest is a turn."""

    def __init__(self, outer: ir.Body, loop: ir.Loop, marker: ir.Op) -> None:
        self.outer, self.loop, self.marker = outer, loop, marker
        self.rows: ir.RowSet = marker.detail
        self.row, self.arguments = marker.results[0], marker.operands[1:]
        self._start = loop.body.index(marker) + 1
        self.turn = loop.body[self._start :]

    def totals(self) -> list[Total]:
        """One for each of the loop's variables. It raises `Obstacle` if the order of the turns matters to one."""
        statements = list(ir.walk(self.turn))
        inner = {each for each in statements if type(each) in (ir.Block, ir.Loop)}
        for each in statements:
            if type(each) is ir.Jump and each.target is not self.loop and each.target not in inner:
                raise Obstacle("it can end early, or is inside a `try`")
            if type(each) is ir.Exit and each.how == "return":
                raise Obstacle("it can end early")
        totals = [_total(variable, statements) for variable in self.loop.results]
        repeated = {each for loop in inner if type(loop) is ir.Loop for each in ir.walk(loop.body)}
        for total, additions in totals:
            total.is_added_in_inner_loop = not repeated.isdisjoint(additions)
        return [total for total, _ in totals]

    def taken_from_outside(self) -> list[ir.Temp]:
        statements: list[Any] = list(ir.walk(self.turn))
        made = {self.row, *self.loop.results, *(getattr(each, "status", None) for each in statements)}
        made.update(result for each in statements for result in getattr(each, "results", ()))
        used = (*self.arguments, *(operand for each in statements for operand in each.operands))
        return [each for each in dict.fromkeys(used) if type(each) is ir.Temp and each not in made]

    def start_with(self, statements: ir.Body, values: Sequence[ir.Operand]) -> None:
        """Run these just before the loop, and start its variables with those."""
        place = self.outer.index(self.loop)
        self.outer[place:place], self.loop.operands = statements, values

    def unmark(self) -> None:
        self.marker.detail = None

    def drop_turns(self) -> None:
        self.loop.body[self._start - 1 :] = [ir.Exit("unreachable")]


def _total(variable: ir.Temp, statements: Sequence[Any]) -> tuple[Total, list[ir.Op]]:
    total, additions = Total(variable), []
    so_far = {variable}  # each value that it has during a turn
    for statement in statements:
        places = [place for place, each in enumerate(statement.operands) if each in so_far]
        if places and type(statement) in (ir.Jump, ir.Loop):
            target = getattr(statement, "target", statement)
            results = {target.results[place] for place in places}
            _require(target is statement or type(target) is ir.Block or results <= so_far)
            so_far |= results
        elif places:
            _add_term(total, statement, places)
            so_far.add(statement.results[0])
            additions.append(statement)
    for statement in statements:
        if type(statement) in (ir.Jump, ir.Loop):
            for result, passed in zip(getattr(statement, "target", statement).results, statement.operands, strict=True):
                if result in so_far and passed not in so_far:  # as in `changed = True`
                    _require(passed in (ir.TRUE, ir.FALSE))
                    _set_operation(total, "or" if passed == ir.TRUE else "and")
    _require(bool(total.operation))
    return total, additions


def _require(holds: bool) -> None:
    if not holds:
        raise Obstacle("a variable passes from turn to turn, and is more than a flag, or a sum of ints or of floats")


def _add_term(total: Total, statement: ir.Statement, places: list[int]) -> None:
    name = getattr(statement, "name", "")
    _require(len(places) == 1 and (name in _ADDING or (name in _SUBTRACTING and places == [0])))
    _set_operation(total, _ADDING.get(name) or _SUBTRACTING[name])
    total.is_checked |= name.startswith("checked_")
    total.terms.append(statement.operands[1 - places[0]])


def _set_operation(total: Total, operation: str) -> None:
    _require(total.operation in ("", operation))
    total.operation = operation


def is_marker(statement: ir.Statement) -> bool:
    return type(statement) is ir.Op and statement.name == "row" and statement.detail is not None


def row_loop(outer: ir.Body, statement: ir.Statement) -> RowLoop | None:
    marker: Any = next(filter(is_marker, statement.body), None) if type(statement) is ir.Loop else None
    return marker and RowLoop(outer, statement, marker)  # type: ignore[arg-type]


def row_loops(body: ir.Body) -> Iterator[RowLoop]:
    """Outer ones first."""
    for statement in list(body):
        if type(statement) is not ir.Op:
            if loop := row_loop(body, statement):
                yield loop
            for inner in ir.bodies(statement):
                yield from row_loops(inner)


def counted_loop(
    after: ir.Block, index: ir.Temp, span: tuple[ir.Operand, ir.Operand], variables: Mapping[ir.Temp, ir.Operand]
) -> ir.Loop:
    """Makes `after` a loop over a span, whose results are the variables' last values. The caller adds the turn."""
    loop = ir.Loop([], [index, *variables], [span[0], *variables.values()])
    is_over = ir.emit(loop.body, "ge", "bool", index, span[1])
    loop.body.append(ir.If((is_over,), [ir.Jump(after, list(variables))], []))
    after.body, after.results = [loop], [ir.Temp(each.scalar) for each in variables]
    return loop
