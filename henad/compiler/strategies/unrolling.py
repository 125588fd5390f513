"""Turns a function of the IR into dataflow: calls are inlined, loops unrolled, and branches become selects.

What it allocates is never built. Each object gets a made-up address, and memory is a dict of the values stored.
Wherever the function would fail, the result only says that it `gives_up`, and its caller then runs the function itself.
"""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.runtime import layout as at
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.folding import LIMITS

Reads = Mapping[str, Callable[[Node], Node]]
_MOST_NODES, _MOST_TURNS, _MOST_OPEN_TURNS, _DEEPEST_CALLS = 8000, 256, 12, 60
_FIRST_OBJECT, _OBJECT_BYTES, _MOST_OBJECTS = 0x7A7A << 48, 1 << 32, 1 << 16
_PURE = {
    *"add sub mul and or xor shl lshr ashr smin smax ctpop ctlz cttz select eq ne lt le gt ge ult ule ugt uge".split(),  # noqa: SIM905
    *"fadd fsub fmul fdiv frem fneg fabs sqrt floor ceil roundeven copysign feq fne flt fle fgt fge".split(),  # noqa: SIM905
    *"trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp bitcast state".split(),  # noqa: SIM905
}
_TOO_LONG = "the rule is too long once its loops and calls are written out"
_OPEN_LOOP = "the number of turns of a loop is not known to be small"
_NOT_PURE = "this needs more than arithmetic, draws, constants and small lists"


class Unrolled(NamedTuple):
    results: list[Node]
    gives_up: Node


class Way(NamedTuple):
    """One way through the code, which is taken where all the conditions in `path` hold."""

    path: tuple[Node, ...]
    temps: dict[Any, Node]
    memory: dict[int, Node]

    def where(self, condition: Node) -> "Way":
        return Way((*self.path, condition), dict(self.temps), dict(self.memory))


def unrolled(
    graph: Graph, function: ir.Function, arguments: Sequence[Node], reads: Reads, tried_once: Collection[Any] = ()
) -> Unrolled:
    """`reads` says what some columns hold, or some C functions give, by name: a node for that of the index or argument.

    A rare function with a loop gives up, unless it is `tried_once` and its first turn is its last.

    Raises:
        Obstacle: If the function has an effect, or no end that can be seen.
    """
    unroller = Unroller(graph, reads, tried_once)
    way = unroller.call(function, arguments, Way((), {}, {}))
    if way is None:
        raise Obstacle("the rule always fails")
    return Unrolled([way.temps[index] for index in range(len(function.results))], unroller.gives_up)


def _held_as(scalar: ir.Scalar) -> ir.Scalar:
    return "i64" if scalar in ("ref", "ptr") else scalar


def _only_fails(body: ir.Body) -> bool:
    inside = list(ir.walk(body))
    leaves = (
        each.target not in inside if isinstance(each, ir.Jump) else getattr(each, "how", "") == "return"
        for each in inside
    )
    return isinstance(body[-1], ir.Exit) and not any(leaves)


def _is_made_up(address: int) -> bool:
    return 0 <= address - _FIRST_OBJECT < _OBJECT_BYTES * _MOST_OBJECTS


class Unroller:
    def __init__(self, graph: Graph, reads: Reads, tried_once: Collection[Any] = ()) -> None:
        self._tried_once = tried_once
        self.graph, self.gives_up, self._reads = graph, graph.false, reads
        self._node_limit = len(graph) + _MOST_NODES
        self._arrivals: dict[Any, list[Way]] = {}
        self._depth, self._objects = 0, itertools.count(_FIRST_OBJECT + _OBJECT_BYTES, _OBJECT_BYTES)
        self._byte_owners: dict[int, tuple[int, ir.Scalar]] = {}

    def call(self, function: ir.Function, arguments: Sequence[Node], way: Way) -> Way | None:
        """The way that it gives has the results as its temps, by number."""
        if self._depth > _DEEPEST_CALLS or len(self.graph) > self._node_limit:
            raise Obstacle(_TOO_LONG)
        outer, self._arrivals, self._depth = self._arrivals, {"return": []}, self._depth + 1
        try:
            self._run(function.body, way._replace(temps=dict(zip(function.parameters, arguments, strict=True))))
            return self._merged(self._arrivals["return"])
        finally:
            self._arrivals, self._depth = outer, self._depth - 1

    def _run(self, body: ir.Body, way: Way | None) -> Way | None:
        for index, statement in enumerate(body):
            if way is None:
                break
            try:
                way = getattr(self, f"_run_{type(statement).__name__}")(statement, way)
            except Obstacle as obstacle:
                if _only_fails(body[index:]):  # it only makes the error's message
                    return self._give_up(way)
                obstacle.place = obstacle.place or _place_of(statement)
                raise
        return way

    def _give_up(self, way: Any) -> Any:
        self.gives_up = self.graph("or", self.gives_up, self.graph.all_of(way.path))

    def _nodes(self, operands: Sequence[ir.Operand], way: Way) -> list[Node]:
        return [way.temps[operand] if type(operand) is ir.Temp else self._known(operand) for operand in operands]

    def _known(self, operand: Any) -> Node:
        if type(operand) is ir.Data:
            return self.graph.op("data", _held_as(operand.scalar), detail=operand)
        return self.graph.constant(0 if operand.value is None else operand.value, _held_as(operand.scalar))

    # Control

    def _merged(self, ways: list[Way]) -> Way | None:
        """Selects test only the conditions that tell the ways apart, so that equal choices are equal nodes."""
        if len(ways) < 2:
            return ways[0] if ways else None
        graph, first = self.graph, ways[0]
        shared = 0
        while all(way.path[shared : shared + 1] == first.path[shared : shared + 1] != () for way in ways):
            shared += 1
        condition = first.path[shared]
        sides = [[way for way in ways if way.path[shared] is side] for side in (condition, graph.inverse(condition))]
        if len(sides[0]) + len(sides[1]) < len(ways):
            condition, sides = graph.all_of(first.path[shared:]), [ways[:1], ways[1:]]
        one: Any
        other: Any
        one, other = map(self._merged, sides)
        either = graph("or", graph.all_of(one.path[shared:]), graph.all_of(other.path[shared:]))
        temps = {
            temp: graph.select(condition, node, other.temps[temp])
            for temp, node in one.temps.items()
            if temp in other.temps
        }
        memory = one.memory | other.memory
        for address, node in memory.items():
            if one.memory.get(address) is not other.memory.get(address):
                zero = graph.constant(0, node.scalar)
                memory[address] = graph.select(
                    condition, one.memory.get(address, zero), other.memory.get(address, zero)
                )
        return Way(first.path[:shared] + (either,) * (either is not graph.true), temps, memory)

    def _run_If(self, statement: ir.If, way: Way) -> Way | None:
        (condition,) = self._nodes(statement.operands, way)
        inverse = self.graph.inverse(condition)
        for test, body in ((condition, statement.then), (inverse, statement.otherwise)):
            if test is self.graph.true or test in way.path:
                return self._run(body, way)
        ends = self._run(statement.then, way.where(condition)), self._run(statement.otherwise, way.where(inverse))
        return self._merged([end for end in ends if end])

    def _run_Block(self, block: ir.Block, way: Way) -> Way | None:
        arrivals = self._arrivals[block] = []
        self._run(block.body, way)
        return self._merged(arrivals)

    def _run_Loop(self, loop: ir.Loop, way: Way) -> Any:
        way.temps.update(zip(loop.results, self._nodes(loop.operands, way), strict=True))
        open_turns = 0
        for _ in range(_MOST_TURNS):
            arrivals = self._arrivals[loop] = []
            self._run(loop.body, way)
            if not (again := self._merged(arrivals)):
                return None
            if any(loop in ir.walk(function.body) for function in self._tried_once):
                return self._give_up(again)
            open_turns, way = open_turns + (again.path != way.path), again
            if open_turns > _MOST_OPEN_TURNS or len(self.graph) > self._node_limit:
                break
        raise Obstacle(_OPEN_LOOP)

    def _run_Jump(self, jump: ir.Jump, way: Way) -> None:
        way.temps.update(zip(jump.target.results, self._nodes(jump.operands, way), strict=True))
        self._arrivals[jump.target].append(way)

    def _run_Exit(self, exit: ir.Exit, way: Way) -> None:
        if exit.how == "return":
            self._arrivals["return"].append(way._replace(temps=dict(enumerate(self._nodes(exit.operands, way)))))
        elif exit.how == "fail":
            self._give_up(way)

    def _run_Call(self, call: ir.Call, way: Way) -> Any:
        function = call.function
        if function.symbol == "henad.allocate":
            way.temps[call.results[0]] = self.graph.constant(next(self._objects))
            return way
        if function.symbol:
            raise Obstacle(_NOT_PURE)
        is_rare = function.inlining == "cold" and function not in self._tried_once
        if is_rare and any(type(each) is ir.Loop for each in ir.walk(function.body)):
            return self._give_up(way)
        end = self.call(function, self._nodes(call.operands, way), way)
        return end and end._replace(temps=way.temps | dict(zip(call.results, end.temps.values(), strict=False)))

    # Operations

    def _run_Op(self, op: ir.Op, way: Way) -> Way:
        graph, name, operands = self.graph, op.name, self._nodes(op.operands, way)
        scalar = _held_as(op.results[0].scalar) if op.results else "i64"
        if name in _PURE:
            results = [graph.op(name, scalar, *operands)]
        elif name.startswith("checked_"):
            results = [graph(name[-3:], *operands), graph.op(f"overflows_{name[-3:]}", "bool", *operands)]
        elif name in ("sdiv", "udiv", "srem", "urem"):
            results = [graph(name, operands[0], self._harmless_divisor(name, *operands))]
        elif name in ("rarely", "address", "reference", "checkpoint", "prefetch"):
            results = operands
        elif handler := getattr(self, f"_op_{name}", None):
            results = [handler(op, way, *operands)]
        else:
            raise Obstacle(_NOT_PURE)
        way.temps.update(zip(op.results, results, strict=False))
        return way

    def _harmless_divisor(self, name: str, left: Node, right: Node) -> Node:
        """The division now runs ahead of its checks."""
        graph = self.graph
        overflows = graph("and", graph("eq", left, LIMITS[left.scalar][0]), graph("eq", right, -1))
        traps = graph("or", graph("eq", right, 0), overflows if name[0] == "s" else graph.false)
        return graph.select(traps, graph.constant(1, right.scalar), right)

    def _op_status(self, op: ir.Op, way: Way) -> Node:
        return self.graph.constant(0)

    def _op_room(self, op: ir.Op, way: Way, owner: Node) -> Node:
        return self.graph.constant(0)  # a new list starts without any

    def _op_context(self, op: ir.Op, way: Way) -> Node:
        return self.graph.op("context", "i64")

    def _op_offset(self, op: ir.Op, way: Way, base: Node, count: Node) -> Node:
        return self.graph("add", base, count)

    def _op_scratch(self, op: ir.Op, way: Way) -> Node:
        return self.graph.constant(next(self._objects))

    def _op_c_function(self, op: ir.Op, way: Way, *operands: Node) -> Node:
        """LLVM rewrites some calls that have a constant. It must not take a constant that comes later for one."""
        graph, scalar = self.graph, op.results[0].scalar if op.results else "i64"
        if read := self._reads.get(op.detail):
            return read(*operands)
        if not op.detail or scalar not in ("f32", "f64"):
            raise Obstacle(_NOT_PURE)
        name = "c_function" if any(type(each) is ir.Literal for each in op.operands) else "c_function_as_is"
        return graph.op(name, scalar, *operands, detail=op.detail)

    # Memory

    def _address(self, op: ir.Op, base: Node, index: Node) -> Node:
        return self.graph("add", self.graph.item(base, index, op.detail.stride), op.detail.offset)

    def _places(self, address: Node, scalar: ir.Scalar) -> Iterator[tuple[int, Node]]:
        """Where in its own objects an access may be, each with its condition."""
        places = _own_addresses(address)
        for place in places:
            for byte in range(place, place + ir.BYTES[scalar]):
                if self._byte_owners.setdefault(byte, (place, scalar)) != (place, scalar):
                    raise Obstacle(_NOT_PURE)
            yield place, self.graph("eq", address, place) if len(places) > 1 else self.graph.true

    def _op_load(self, op: ir.Op, way: Way, base: Node, index: Node) -> Node:
        graph, scalar, address = self.graph, _held_as(op.results[0].scalar), self._address(op, base, index)
        if not may_be_own(base):
            if read := self._reads.get(op.detail.region.rpartition(" ")[0]):
                return read(index)
            is_safe = base.name == "state" and index.is_constant
            return graph.op("load", scalar, address, graph.true if is_safe else self._is_safe(address, way))
        if op.detail.offset == 8 * at.STAMP:
            return graph.constant(LIMITS["i64"][1])  # it is new, so it can be changed
        value = zero = graph.constant(0, scalar)
        for number, (place, is_there) in enumerate(self._places(address, scalar)):
            value = graph.select(is_there if number else graph.true, way.memory.get(place, zero), value)
        return value

    def _is_safe(self, address: Node, way: Way) -> Node:
        return self.graph.all_of(condition for condition in way.path if condition.inputs <= address.inputs)

    def _assign(self, way: Way, address: Node, value: Node, condition: Node) -> None:
        for place, is_there in self._places(address, value.scalar):
            before = way.memory.get(place) or self.graph.constant(0, value.scalar)
            way.memory[place] = self.graph.select(self.graph("and", condition, is_there), value, before)

    def _op_store(self, op: ir.Op, way: Way, base: Node, index: Node, value: Node) -> None:
        self._assign(way, self._address(op, base, index), value, self.graph.true)

    def _op_move(self, op: ir.Op, way: Way, target: Node, source: Node, size: Node) -> None:
        graph, before = self.graph, dict(way.memory)
        self._op_clear(op, way, target, size)
        for start in _own_addresses(source) if size is not graph.constant(0) else ():
            for place, value in before.items():
                if 0 <= place - start < min(size.range[1], _OBJECT_BYTES // 2):
                    is_moved = graph("and", graph("eq", source, start), graph("lt", place - start, size))
                    self._assign(way, graph("add", target, place - start), value, is_moved)

    def _op_clear(self, op: ir.Op, way: Way, target: Node, size: Node) -> None:
        graph = self.graph
        for start in _own_addresses(target) if size is not graph.constant(0) else ():
            for place, value in way.memory.items():
                if 0 <= place - start < _OBJECT_BYTES // 2:
                    is_cleared = graph("and", graph("eq", target, start), graph("lt", place - start, size))
                    way.memory[place] = graph.select(is_cleared, graph.constant(0, value.scalar), value)


def may_be_own(address: Node) -> bool:
    parts = ordered([address], lambda node: node.name in ("add", "select"))
    return any(part.is_constant and part.scalar == "i64" and _is_made_up(part.detail) for part in parts)


def _own_addresses(address: Node) -> Collection[int]:
    """Any others that it seems able to take are near null, on ways that are never taken."""
    if address.values is None:
        raise Obstacle(
            "an index into a list, a set or a dict can take too many values" if may_be_own(address) else _NOT_PURE
        )
    return sorted(filter(_is_made_up, address.values))


def _place_of(statement: ir.Statement) -> ir.Place | None:
    for each in ir.walk([statement]):
        place = each.place if isinstance(each, ir.Call) else getattr(each, "detail", None)
        if isinstance(place, ir.Place):
            return place
    return None
