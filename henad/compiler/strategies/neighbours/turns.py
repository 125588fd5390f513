"""Follows each path through a neighbour loop's turn until it does something. It reads `passes/inlining.py`'s form."""

from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.passes.flow import Flow, has_no_effect
from henad.compiler.passes.inlining import folded

_MOST_STEPS = 2000


class Formula(NamedTuple):
    """Result number `part` of an operation. Its operands are formulas, or the IR's own where nothing more is known."""

    name: str
    scalars: tuple[ir.Scalar, ...]
    operands: tuple[Any, ...] = ()
    detail: Any = None
    part: int = 0

    @property
    def scalar(self) -> ir.Scalar:
        return self.scalars[self.part]


NEIGHBOUR, STATE = Formula("neighbour", ("i64",)), Formula("state", ("ptr",))


def involves_neighbour(value: Any) -> bool:
    return value is NEIGHBOUR or (type(value) is Formula and any(map(involves_neighbour, value.operands)))


def is_settled(value: Any) -> bool:
    """Whether it needs only the neighbour's numbers, the model's and constants, and can be worked out for any row."""
    if type(value) is not Formula:
        return type(value) is not ir.Temp
    if value.name != "load":
        return all(map(is_settled, value.operands))
    base, index = value.operands
    if base == STATE:
        return type(index) is ir.Literal
    return index is NEIGHBOUR and getattr(base, "name", "") == "load" and base.operands[0] == STATE


class Path(NamedTuple):
    """What is known on the way to a statement."""

    values: dict[ir.Operand, Any]
    decided: dict[Any, bool]


class Outcome(NamedTuple):
    """`acts` is a formula for whether the turn does anything. `starts` has where each path begins to."""

    acts: Any
    starts: list[tuple[ir.Statement, Path]]


class Turn:
    """The rest of `loop`'s body after the call that gives the neighbour."""

    def __init__(self, flow: Flow, loop: ir.Loop, call: ir.Call) -> None:
        self._flow, self._loop, self._call, self._steps = flow, loop, call, 0
        self._statements = list(ir.walk(loop.body))
        self.outcome = self._follow(*flow.following[call], Path({call.results[0]: NEIGHBOUR}, {}))

    def forced_values(self) -> dict[ir.Operand, ir.Literal] | None:
        """If the turn does the same for every neighbour that it acts on, the tests' results on one way there."""
        first, *others = ((start, self._inputs(start, path)) for start, path in self.outcome.starts)
        if any(map(involves_neighbour, first[1])) or any(other != first for other in others):
            return None
        path = self.outcome.starts[0][1]
        known = {temp: self._value(temp, path) for temp in list(path.values)}
        return {temp: value for temp, value in known.items() if type(value) is ir.Literal}

    def _inputs(self, start: ir.Statement, path: Path) -> list[Any]:
        rest = self._statements[self._statements.index(start) :]
        made = {result for each in rest for result in getattr(each, "results", ())}
        used = (operand for each in rest for operand in self._flow.operands_needed(each) if operand not in made)
        return [self._value(operand, path) for operand in used]

    def _value(self, operand: ir.Operand, path: Path) -> Any:
        if type(operand) is ir.Literal and operand.scalar[0] == "f":
            return Formula("float", (operand.scalar,), detail=(repr(operand.value), operand))  # 0.0 equals -0.0
        if type(operand) is ir.Temp and operand not in path.values:
            op = self._flow.made_by.get(operand)
            if isinstance(op, ir.Op) and has_no_effect(op):
                self._work_out(op, path)
            else:
                path.values[operand] = operand
        value = path.values.get(operand, operand)
        test, is_negated = _without_negation(value)
        return ir.Literal("bool", path.decided[test] != is_negated) if test in path.decided else value

    def _work_out(self, op: ir.Op, path: Path) -> None:
        operands, scalars = tuple(self._value(each, path) for each in op.operands), tuple(x.scalar for x in op.results)
        results: list[Any] = [Formula(op.name, scalars, operands, op.detail, part) for part in range(len(scalars))]
        if op.name == "rarely":
            results = [operands[0]]
        elif op.name in ("checked_add", "checked_sub") and operands[1] == ir.word(0):
            results = [operands[0], ir.FALSE]
        elif (simpler := folded(op, operands)) is not None:
            results = [simpler]
        path.values.update(zip(op.results, results, strict=True))

    def _follow(self, body: ir.Body, place: int, path: Path) -> Outcome:
        while self._steps < _MOST_STEPS:
            statement, place, self._steps = body[place], place + 1, self._steps + 1
            operands = [self._value(each, path) for each in statement.operands]
            match statement:
                case ir.If() | ir.Op("zext" | "select") if _is_open_question(statement, operands[0]):
                    return self._both_ways(body, place - 1, path, _without_negation(operands[0])[0])
                case ir.If() if type(operands[0]) is ir.Literal:
                    body, place = (statement.then, 0) if operands[0].value else (body, place)
                case ir.Op() if has_no_effect(statement):
                    self._work_out(statement, path)
                case ir.Op("checkpoint"):
                    pass
                case ir.Block():
                    body, place = statement.body, 0
                case ir.Jump(ir.Block() as block) if block in self._statements:
                    path.values.update(zip(block.results, operands, strict=True))
                    body, place = self._flow.following[block]
                case ir.Jump(self._loop) if self._changes_nothing(operands):
                    return Outcome(ir.FALSE, [])
                case _:
                    return Outcome(ir.TRUE, [(statement, path)])
        return Outcome(ir.TRUE, [(body[place], path)])

    def _changes_nothing(self, passed: list[Any]) -> bool:
        index, pairs = self._call.operands[0], zip(self._loop.results, passed, strict=True)
        return all(new is old or old is index or old not in self._flow.needed for old, new in pairs)

    def _both_ways(self, body: ir.Body, place: int, path: Path, test: Any) -> Outcome:
        yes, no = (
            self._follow(body, place, Path(dict(path.values), path.decided | {test: truth})) for truth in (True, False)
        )
        if yes.acts == no.acts == ir.TRUE:
            return Outcome(ir.TRUE, [(body[place], path)])
        acts = yes.acts if yes.acts == no.acts else Formula("select", ("bool",), (test, yes.acts, no.acts))
        return Outcome(acts, yes.starts + no.starts)


def _is_open_question(statement: ir.Statement, test: Any) -> bool:
    """A sum of truths is split as a branch is."""
    is_open = test.scalar == "bool" and type(test) is not ir.Literal and is_settled(test)
    return is_open and (type(statement) is ir.If or involves_neighbour(test))


def _without_negation(test: Any) -> tuple[Any, bool]:
    if type(test) is Formula and test.name == "xor" and test.scalar == "bool" and test.operands[1] == ir.TRUE:
        inner, is_negated = _without_negation(test.operands[0])
        return inner, not is_negated
    return test, False
