"""Whole turns in lanes: a parallel method that only works on its own numbers runs for a group of consecutive rows.

The rows' fields stay in registers, and are stored only once every lane has come to the end. So a group that meets a
failure, or anything rare, has changed nothing, and the method itself can run for each of its rows.
"""

import itertools
from collections.abc import Collection
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.passes.flow import Flow
from henad.compiler.strategies import Decision
from henad.compiler.strategies.lanes.divergence import Divergence
from henad.compiler.strategies.lanes.recording import OBSTACLES, Recorder
from henad.compiler.strategies.lanes.vectoriser import Vectoriser

STRATEGY = "a lane for each node's whole turn"
_FINISHED = "finished"
_MOST_STATEMENTS = 1000
_WORTH_SKIPPING = 30  # statements that no lane may come to


class Columns(NamedTuple):
    """By their words in the state.

    Attributes:
        own: Those with an item for each row, and two to spare.
        padded: Others, in which a group can read on from any index that one of its rows does.
        fleeting: Own ones that nothing reads after the turn.
    """

    own: frozenset[int]
    padded: Collection[int]
    fleeting: Collection[int]


def write_turns(group: ir.Function, method: ir.Function, lanes: int, columns: Columns) -> Decision:
    """`group` takes its first row, and gives whether it has done the turns. Where there is an obstacle, it is left."""
    localiser = _Localiser(method, columns)
    turn = localiser.turn()
    place = next((each.place for each in ir.walk(turn.body) if type(each) is ir.Op and each.place), None)
    if obstacle := localiser.obstacle or _why_slower(turn):
        return Decision(STRATEGY, place, obstacle)
    made = _GroupVectoriser(turn, lanes, group.parameters[0], localiser.own_operands(), columns.padded).made
    for statement in ir.walk(made.body):
        if type(statement) is ir.Exit and not statement.operands:
            statement.operands = (ir.FALSE,)
    mask, rows = made.parameters
    numbers = ir.emit(start := ir.Body(), "lane_numbers", rows.scalar)
    start += ir.Op("spread", (mask,), (ir.TRUE,)), ir.Op("add", (rows,), (numbers, group.parameters[0]))
    group.body = start + made.body
    return Decision(STRATEGY, place)


def _is_long(body: ir.Body) -> bool:
    return any(itertools.islice(ir.walk(body), _WORTH_SKIPPING, None))


def _why_slower(turn: ir.Function) -> str:
    statements = list(ir.walk(turn.body))
    if len(statements) > _MOST_STATEMENTS:
        return "it is long, and every lane would go down every branch"
    wanted = Divergence(turn).varying & Flow(turn).needed
    for each in (each for loop in statements if type(loop) is ir.Loop for each in ir.walk(loop.body)):
        if type(each) is ir.Op and each.name == "load" and each.results[0] in wanted:
            line = f" (line {each.place.line})" if each.place else ""
            return f"a loop reads other agents or items, which lanes would do one by one{line}"
    return ""


class _Localiser(Recorder):
    """Keeps the row's fields in variables, and stores those that may have changed at the end."""

    def __init__(self, method: ir.Function, columns: Columns) -> None:
        super().__init__(method, {}, columns.own, has_objects=False)
        self.obstacle, self._fleeting = "", columns.fleeting

    def turn(self) -> ir.Function:
        method, body = self.frame.function, self.body

        def fill(end: ir.Block) -> None:
            self._end = end
            self.copy_body(method.body)
            self.jump(end)

        self.block(fill)
        if self.body is None or self._reaches_variables_otherwise(body):
            self.obstacle = self.obstacle or OBSTACLES["stack"]
            return method
        changed = {each.detail: None for each in ir.walk(body) if type(each) is ir.Op and each.name == "set"}
        for variable in (each for each in changed if type(each.home) is int and each.home not in self._fleeting):
            if variable.scalar in ("ref", "ptr"):
                self.obstacle = OBSTACLES["store"]
            index = self.op("add", "i64", self.parameters[0], ir.word(variable.past_row))
            self._indices[index] = variable.past_row
            value = self.op("get", variable.scalar, detail=variable)
            self.body.append(ir.Op("store", (), (self._base(variable.home), index, value), variable.access))
        self.body.append(ir.Op(_FINISHED, (), ()))
        self.exit("return")
        return ir.Function(method.name, self.parameters, (), self.prologue + body, place=method.place)

    def own_operands(self) -> set[ir.Operand]:
        return {*self._bases.values(), *self._indices}

    def copy_Op(self, op: ir.Op, operands: list[ir.Operand]) -> None:
        if op.name == "rarely" and type(operands[0]) is not ir.Literal:
            with self.only_if(operands[0], is_rare=True):
                self.exit("return")
            self.frame.values[op.results[0]] = ir.FALSE
        elif any(each.scalar == "i128" for each in op.results):
            self._give_up("", "it works with integers of more than 64 bits")
        elif op.name != "prefetch":
            super().copy_Op(op, operands)

    def _give_up(self, what: str, otherwise: str) -> None:
        if not self._is_rare:
            self.obstacle = self.obstacle or self._obstacle(what, otherwise)
        self.exit("return")


class _GroupVectoriser(Vectoriser):
    """Knows which indices run on from one lane to the next, and so need no gather."""

    def __init__(
        self, turn: ir.Function, lanes: int, first: ir.Temp, own: Collection[ir.Operand], padded: Collection[int]
    ) -> None:
        """`own` has the addresses of the own columns, and the indices at which every row has an item in them."""
        self._firsts: dict[ir.Operand, ir.Operand] = {turn.parameters[0]: first}
        self._own, self._padded_words, self._padded = own, padded, set[ir.Operand]()
        super().__init__(turn, lanes)

    def _write(self, body: ir.Body) -> None:
        for index, statement in enumerate(body):
            follows_branch = not index or type(body[index - 1]) is not ir.Op
            if self.body is not None and follows_branch and _is_long(body[index:]):
                self._require_lanes()
            super()._write([statement])

    def _op_add(self, op: ir.Op, *operands: ir.Operand) -> ir.Operand:
        for own, other in ((0, 1), (1, 0)):
            if op.operands[own] in self._firsts and op.operands[other] not in self._flow.varying:
                self._firsts[op.results[0]] = self.op("add", "i64", self._firsts[op.operands[own]], operands[other])
        return self._lane_wise(op, *operands)

    def _op_load(self, op: ir.Op, base: ir.Operand, index: ir.Operand) -> ir.Operand:
        if op.detail.region.startswith("state ") and op.detail.offset // 8 in self._padded_words:
            self._padded.add(op.results[0])
        if first := self._first_of(op, op.results[0].scalar):
            return self.op("load", self.wide(op.results[0].scalar), base, first, detail=op.detail)
        return super()._op_load(op, base, index)

    def _op_store(self, op: ir.Op, base: ir.Operand, index: ir.Operand, value: ir.Operand) -> None:
        first = self._first_of(op, op.operands[2].scalar)
        super()._op_store(op, base, first or index, self.spread(value))

    def _first_of(self, op: ir.Op, scalar: ir.Scalar) -> Any:
        base, index = op.operands[:2]
        is_safe = base in self._padded or (base in self._own and index in self._own)  # for lanes that are masked too
        return is_safe and op.detail.stride == ir.BYTES[scalar] and self._firsts.get(index)

    def _op_finished(self, op: ir.Op) -> None:
        self.body.append(ir.Exit("return", (ir.TRUE,)))
        self.body = None
