"""Functions as basic blocks. Most calls are inlined, and those that are left go to a `Procedure`."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from henad.compiler import ir
from henad.compiler.backends.side_table import SideTable
from henad.compiler.passes.effects import CallGraph
from henad.compiler.passes.inlining import Inliner, Sizes
from henad.compiler.runtime import layout as at

# A driver's time goes with the shader's length. This many statements may be repeated to spare a function's calls.
_MOST_REPEATED = {"cold": 30, "never": 300, "auto": 1200, "always": 1200}


class Given(NamedTuple):
    """An operand that is there for the reading, and so needs no register."""

    scalar: ir.Scalar
    text: str


class OnStack(NamedTuple):
    """An address in the room that a `scratch` operation has taken."""

    scalar: ir.Scalar
    room: ir.Op
    offset: int


@dataclass(eq=False, slots=True)
class Edge:
    target: "BasicBlock"
    operands: list[Any] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class BasicBlock:
    """`ending` takes `operands`. A call's results become the parameters of its edge's target."""

    parameters: list[ir.Temp] = field(default_factory=list)
    ops: list[ir.Op] = field(default_factory=list)
    ending: Literal["goto", "branch", "call", "return", "halt", "unreachable"] = "unreachable"
    operands: list[Any] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    callee: Any = None

    def end(self, ending: Any, operands: Sequence[Any] = (), *edges: Edge) -> None:
        self.ending, self.operands, self.edges = ending, list(operands), list(edges)


@dataclass(eq=False)
class Procedure:
    """Its blocks are in the order written, so only a loop has an edge that goes back.

    One that can fail gives its status before its results. Its last parameter is the label to return to.
    """

    name: str
    is_rare: bool
    blocks: list[BasicBlock] = field(default_factory=list)

    def incoming(self) -> dict[BasicBlock, list[tuple[BasicBlock, Edge]]]:
        found: dict[BasicBlock, list[tuple[BasicBlock, Edge]]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for edge in block.edges:
                found[edge.target].append((block, edge))
        return found


def identity(operand: Any) -> Any:
    """For a key. 0.0 and -0.0 are equal, but not the same."""
    is_float = type(operand) is ir.Literal and operand.scalar[0] == "f"
    return (operand.scalar, struct.pack("d", operand.value)) if is_float else operand


def zero(scalar: ir.Scalar) -> ir.Literal:
    return ir.Literal(scalar, 0.0 if scalar[0] == "f" else 0)


def procedures_from(entry: Procedure) -> list[Procedure]:
    found = [entry]
    for procedure in found:  # which grows
        found += (each for each in dict.fromkeys(x.callee for x in procedure.blocks) if each and each not in found)
    return found


def as_blocks(entry: ir.Function, table: SideTable) -> Procedure:
    """A failure that leaves `entry` halts the thread."""
    graph = CallGraph(ir.reachable([entry]))
    kept, failing = _kept_out_of_line(entry, graph), graph.failing()
    procedures = {function: Procedure(function.name, is_rare) for function, is_rare in {entry: False, **kept}.items()}
    for function, procedure in procedures.items():
        inlined = Inliner(function, lambda callee: callee not in kept).copy()
        _Builder(procedure, procedures, failing, table).build(inlined, function is entry, function in failing)
    return procedures[entry]


def _kept_out_of_line(entry: ir.Function, graph: CallGraph) -> dict[ir.Function, bool]:
    """With whether each is rare."""
    recursive, sizes, looping = graph.recursive(), Sizes(), graph.having(lambda each: type(each) is ir.Loop)
    copies, kept, usual = dict.fromkeys(graph.statements, 0) | {entry: 1}, {}, {entry}
    for function in _callers_first(entry, graph):
        is_cold = function.inlining == "cold"
        is_long = (copies[function] - 1) * sizes[function] > _MOST_REPEATED[function.inlining]
        if function in recursive or is_long or (is_cold and function in looping and function in usual):
            kept[function], copies[function] = is_cold or function not in usual, 1
        for callee in _callees(function, graph):
            copies[callee] += copies[function]
            usual.update([callee] * (function in usual and not is_cold))
    return kept


def _callees(function: ir.Function, graph: CallGraph) -> Iterator[ir.Function]:
    return (each.function for each in graph.statements[function] if type(each) is ir.Call)


def _callers_first(entry: ir.Function, graph: CallGraph) -> list[ir.Function]:
    seen, finished = set(), []

    def visit(function: ir.Function) -> None:
        if function not in seen:
            seen.add(function)
            for callee in _callees(function, graph):
                visit(callee)
            finished.append(function)

    visit(entry)
    return finished[::-1]


class _Builder:
    def __init__(
        self,
        procedure: Procedure,
        procedures: dict[ir.Function, Procedure],
        failing: set[ir.Function],
        table: SideTable,
    ) -> None:
        self._blocks, self._procedures, self._failing, self._table = procedure.blocks, procedures, failing, table
        self._targets: dict[ir.Block | ir.Loop, BasicBlock] = {}

    def build(self, function: ir.Function, is_entry: bool, can_fail: bool) -> None:
        self._results, self._is_entry, self._can_fail = function.results, is_entry, can_fail
        self._return_label = [] if is_entry else [ir.Temp("i32")]
        self._begin(BasicBlock([*function.parameters, *self._return_label]))
        self._body(function.body)

    def _begin(self, block: BasicBlock) -> None:
        self._blocks.append(block)

    def _emit(self, name: str, scalar: ir.Scalar, *operands: Any) -> ir.Temp:
        return ir.emit(self._blocks[-1].ops, name, scalar, *operands)  # type: ignore[arg-type]

    def _body(self, body: ir.Body) -> None:
        """The inliner's bodies end in a way out, and their `If`s have only a `then`."""
        for statement in body:
            getattr(self, f"_add_{type(statement).__name__}")(statement)

    def _branch(self, condition: ir.Operand) -> BasicBlock:
        """Begins the block for True, and returns the other."""
        then, otherwise = BasicBlock(), BasicBlock()
        self._blocks[-1].end("branch", [condition], Edge(then), Edge(otherwise))
        self._begin(then)
        return otherwise

    def _add_If(self, statement: ir.If) -> None:
        otherwise = self._branch(statement.operands[0])
        self._body(statement.then)
        self._begin(otherwise)

    def _add_Block(self, block: ir.Block) -> None:
        after = self._targets[block] = BasicBlock(list(block.results))
        self._body(block.body)
        self._begin(after)

    def _add_Loop(self, loop: ir.Loop) -> None:
        self._targets[loop] = BasicBlock(list(loop.results))
        self._add_Jump(ir.Jump(loop, loop.operands))
        self._begin(self._targets[loop])
        self._body(loop.body)

    def _add_Jump(self, jump: ir.Jump) -> None:
        self._blocks[-1].end("goto", (), Edge(self._targets[jump.target], list(jump.operands)))

    def _add_Exit(self, exit: ir.Exit) -> None:
        if exit.how == "fail":
            self._fail(exit.operands[0])
        elif exit.how == "return":
            status = [ir.word(0)] * (self._can_fail and not self._is_entry)
            self._blocks[-1].end("return", [*status, *exit.operands, *self._return_label])

    def _fail(self, status: ir.Operand) -> None:
        if self._is_entry:
            self._blocks[-1].end("halt", [status])
        else:
            self._blocks[-1].end("return", [status, *map(zero, self._results), *self._return_label])

    def _add_Call(self, call: ir.Call) -> None:
        can_fail, status = call.function in self._failing, ir.Temp("i64")
        after = BasicBlock([status] * can_fail + list(call.results))
        self._blocks[-1].end("call", call.operands, Edge(after))
        self._blocks[-1].callee = self._procedures[call.function]
        self._begin(after)
        if not can_fail:
            return
        succeeded = self._branch(self._emit("ne", "bool", status, ir.word(0)))
        if call.place:
            has_none = self._emit("ult", "bool", status, ir.word(1 << at.ERROR_BITS))
            placed = self._emit("or", "i64", status, ir.word(self._table.place_bits(call.place)))
            status = self._emit("select", "i64", has_none, placed, status)
        if call.status:
            self._blocks[-1].ops.append(ir.Op("same_as", [call.status], [status]))
            self._body(call.on_failure)
        else:
            self._fail(status)
        self._begin(succeeded)

    def _add_Op(self, op: ir.Op) -> None:
        ops = self._blocks[-1].ops
        if op.name == "status":
            ops.append(ir.Op("same_as", op.results, [ir.word(self._table.status(*op.detail))]))
        elif op.name == "error_is":
            ops.append(ir.Op("same_as", op.results, [self._is_one_of(op.operands[0], op.detail)]))
        elif op.name.startswith("checked_"):
            ops.append(ir.Op(op.name[-3:], op.results[:1], op.operands, None, op.place))
            ops.append(ir.Op(f"overflows_{op.name[-3:]}", op.results[1:], op.operands))
        elif op.name == "scratch":
            has_stamp = op.results[0].scalar == "ref"  # of 0, so that the collector passes it over
            room = ir.Op("scratch", (), (), op.detail + 8 * has_stamp)
            ops.append(ir.Op("same_as", op.results, [OnStack("ptr", room, 8 * has_stamp)]))  # type: ignore[list-item]
            if has_stamp:
                ops.append(ir.Op("store", (), (*op.results, ir.word(0), ir.word(0)), ir.Access("stamp", 0, -8)))
        elif op.name == "c_function" and op.detail == "halt":
            self._blocks[-1].end("halt", op.operands)
            self._begin(BasicBlock())
        else:
            ops.append(op)

    def _is_one_of(self, status: ir.Operand, wanted: Any) -> ir.Operand:
        # What only Python could go on with must end the run, as a limit does.
        numbers = self._table.errors_that_are(wanted) + [at.RAISED_IN_PYTHON] * (wanted is ir.Limit)
        number = self._emit("trunc", "i32", status)
        found: ir.Operand = ir.FALSE
        for each in numbers:
            found = self._emit("or", "bool", found, self._emit("eq", "bool", number, ir.Literal("i32", each)))
        return found
