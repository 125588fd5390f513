"""Follows each path through a neighbour loop's turn until it does something. It reads `passes/inlining.py`'s form."""

from collections import defaultdict
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.passes.inlining import folded

_MOST_STEPS = 2000
_WITHOUT_EFFECT = {
    *"""add sub mul and or xor shl lshr ashr smin smax ctpop ctlz select state load trunc zext sext bitcast fptrunc
    fpext fptosi sitofp uitofp fadd fsub fmul fdiv fneg fabs sqrt floor ceil roundeven copysign checked_add checked_sub
    checked_mul eq ne lt le gt ge ult ule ugt uge feq fne flt fle fgt fge rarely""".split()  # noqa: SIM905
}
_DIVISIONS = {"sdiv", "udiv", "srem", "urem"}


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


class Flow:
    """Where a function's values come from, and which of them matter."""

    def __init__(self, function: ir.Function) -> None:
        self.made_by: dict[ir.Operand, ir.Op | ir.Call] = {}
        self.following: dict[ir.Statement, tuple[ir.Body, int]] = {}
        sources: dict[ir.Operand, list[ir.Operand]] = defaultdict(list)
        needed: list[ir.Operand] = []
        statements = list(ir.walk(function.body))
        for body in (function.body, *(inner for each in statements for inner in ir.bodies(each))):
            self.following.update({statement: (body, place + 1) for place, statement in enumerate(body)})
        for statement in statements:
            if isinstance(statement, ir.Op | ir.Call):
                self.made_by.update(dict.fromkeys(statement.results, statement))
            if isinstance(statement, ir.Jump | ir.Loop):
                target = statement.target if isinstance(statement, ir.Jump) else statement
                for operand, result in zip(statement.operands, target.results, strict=True):
                    sources[result].append(operand)
            elif isinstance(statement, ir.Op) and has_no_effect(statement):
                sources.update({result: list(statement.operands) for result in statement.results})
            else:
                needed += statement.operands
        self.needed = set(needed)
        for value in needed:  # which grows
            needed += (each for each in sources.get(value, ()) if each not in self.needed)
            self.needed.update(sources.get(value, ()))

    def operands_needed(self, statement: ir.Statement) -> list[ir.Operand]:
        if isinstance(statement, ir.Jump):
            pairs = zip(statement.operands, statement.target.results, strict=True)
            return [operand for operand, result in pairs if result in self.needed]
        return [operand for operand in statement.operands if operand in self.needed]


def has_no_effect(op: ir.Op) -> bool:
    if op.name in _DIVISIONS:
        return type(op.operands[1]) is ir.Literal and op.operands[1].value > 0
    return op.name in _WITHOUT_EFFECT and not (op.name == "load" and op.detail.is_volatile)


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
