"""Makes neighbour loops use counts, and writes the function that tests a row for them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.passes.effects import CallGraph
from henad.compiler.passes.flow import Flow
from henad.compiler.passes.inlining import Inliner
from henad.compiler.state import Column
from henad.compiler.strategies import Decision, place_of, write_cases
from henad.compiler.strategies.neighbours import NeighbourLoops
from henad.compiler.strategies.neighbours.turns import NEIGHBOUR, STATE, Formula, Turn, involves_neighbour

COUNTED, GUARDED = "a kept count in place of the neighbours", "no visit to neighbours unless one passes the test"
_NO_TEST = "no test of the neighbour's numbers, against constants or the model's, tells when a turn does nothing"
_TOO_MANY = "the method has too many different tests of its neighbours"
MOST_TESTS = 4
_LARGEST_INLINED = 300  # statements


def count_neighbours(loops: NeighbourLoops, first_test: int) -> tuple[list[Formula], list[Decision]]:
    """Changes the methods. Returns the tests that they need counts of, which are numbered from `first_test`."""
    tests: list[Formula] = []
    decisions = []
    for method in loops.methods if loops.neighbour else ():
        flat = _flattened(method, loops)
        flow = Flow(flat)
        rewriter = _Rewriter(flat, loops)
        for loop, start, call in _loops_in(flat.body, flow, loops):
            turn = Turn(flow, loop, call)
            test, place = turn.outcome.acts, place_of(loop)
            if not involves_neighbour(test) or (test not in tests and len(tests) == MOST_TESTS):
                decisions.append(Decision(COUNTED, place, _TOO_MANY if involves_neighbour(test) else _NO_TEST))
                continue
            tests += [test] * (test not in tests)
            forced = turn.forced_values()
            rewriter.arguments[start] = ir.word(first_test + tests.index(test)), ir.Literal("bool", forced is not None)
            rewriter.forced_in[loop] = forced or {}
            decisions.append(Decision(GUARDED if forced is None else COUNTED, place))
        if rewriter.arguments:
            made = rewriter.copy()
            method.parameters, method.body = made.parameters, made.body
    return tests, list(dict.fromkeys(decisions))


def _flattened(method: ir.Function, loops: NeighbourLoops) -> ir.Function:
    """With each loop inlined, and whatever is short."""
    functions = ir.reachable([method])
    looping = CallGraph(functions).reaching([each for each in functions if each in loops.neighbour])

    def is_inlined(function: ir.Function) -> bool:
        if function in loops.entries or function in loops.neighbour:
            return False
        size = sum(1 for each in ir.reachable([function]) if each.inlining != "cold" for _ in ir.walk(each.body))
        return function in looping or (function.inlining in ("always", "auto") and size <= _LARGEST_INLINED)

    return Inliner(method, {each for each in functions if is_inlined(each)}.__contains__).copy() if looping else method


def _loops_in(
    body: ir.Body, flow: Flow, loops: NeighbourLoops, loop: ir.Loop | None = None
) -> Iterator[tuple[ir.Loop, ir.Call, ir.Call]]:
    """Each with the calls that begin it and its turns. A generator that is kept for later has no such loop."""
    for statement in body:
        if loop and isinstance(statement, ir.Call) and statement.function in loops.neighbour:
            index, side = statement.operands
            start = flow.made_by.get(side)
            if index in loop.results and isinstance(start, ir.Call) and start.function in loops.entries:
                yield loop, start, statement
        for inner in ir.bodies(statement):
            yield from _loops_in(inner, flow, loops, statement if isinstance(statement, ir.Loop) else loop)


class _Rewriter(Inliner):
    def __init__(self, function: ir.Function, loops: NeighbourLoops) -> None:
        super().__init__(function, lambda callee: callee in loops.entries or callee in loops.neighbour)
        self.arguments: dict[ir.Call, Sequence[ir.Operand]] = {}
        self.forced_in: dict[ir.Loop, dict[ir.Operand, ir.Literal]] = {}
        self._forced: dict[ir.Operand, ir.Literal] = {}

    def value(self, operand: ir.Operand) -> ir.Operand:
        return self._forced.get(operand) or super().value(operand)

    def copy_Call(self, call: ir.Call, operands: list[ir.Operand]) -> None:
        super().copy_Call(call, [*operands[:2], *self.arguments[call]] if call in self.arguments else operands)

    def copy_Loop(self, loop: ir.Loop, operands: list[ir.Operand]) -> None:
        outer, self._forced = self._forced, self._forced | self.forced_in.get(loop, {})
        super().copy_Loop(loop, operands)
        self._forced = outer


def write_tests(
    function: ir.Function, tests: Sequence[Formula], live_columns: Mapping[Column, Column], narrowed: Sequence[Column]
) -> None:
    """`function` takes a test's number and a row. A test has no branch, so LLVM can make it of many rows at once.

    Args:
        live_columns: For each snapshot, the column that it will be taken of. The tests are made before that.
        narrowed: The flags which say that a narrower snapshot stands in for another.
    """
    writers = [_TestWriter(function.parameters[1], live_columns, narrowed) for _ in tests]
    cases = [(writer.body, writer.operand(test)) for writer, test in zip(writers, tests, strict=True)]
    write_cases(function, cases, ir.FALSE)


class _TestWriter:
    def __init__(self, row: ir.Temp, live_columns: Mapping[Column, Column], narrowed: Sequence[Column]) -> None:
        self.body: ir.Body = []
        self._made: dict[Formula, ir.Operand] = {NEIGHBOUR: row}
        self._live = {snapshot.word: column for snapshot, column in live_columns.items()}
        self._narrowed = {column.word for column in narrowed}

    def operand(self, value: Any) -> Any:
        if type(value) is Formula and value not in self._made:
            self._made[value] = self._written(value)
        return self._made[value] if type(value) is Formula else value

    def _written(self, formula: Formula) -> Any:
        name, scalars, operands, detail, part = formula
        if name == "float":
            return detail[1]
        if name == "select" and type(known := self.operand(operands[0])) is ir.Literal:
            return self.operand(operands[1 if known.value else 2])
        if name == "load" and operands[0] == STATE and detail.offset // 8 in self._narrowed:
            return ir.FALSE
        if name == "load" and operands[1] is NEIGHBOUR and (column := self._live.get(operands[0].detail.offset // 8)):
            base = operands[0]._replace(detail=ir.state_word(column.word))
            operands, detail = (base, NEIGHBOUR), detail._replace(region=f"{column.name} {formula.scalar}")
        op = ir.Op(name, [ir.Temp(scalar) for scalar in scalars], list(map(self.operand, operands)), detail)
        self.body.append(op)
        return op.results[part]
