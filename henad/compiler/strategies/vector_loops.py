"""From dataflow back to the IR, as functions of integers whose loops work on lanes.

Besides the IR's own operations, these nodes have a meaning here:

- `items`: as many consecutive items from an address as `detail` says.
- `load`: from an address, unless its second operand is False. With lanes, each has its own address.
- `gather`: from a base, at an index for each lane. `detail` is the stride.
- `one_of_four`: of the words that begin where `gather` would read. `detail` is the stride, and which of them.
- `half`: the low (0) or the high (1) 32 bits of each lane.
- `like`: its operand, which keeps to the values of the node in `detail`.
- `as_bits`, `as_lanes`: bool lanes as an integer's bits, and back.
- `previous`: its operand's value in the turn before.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.narrow_lanes import narrowed

Store = tuple[Node, Node]  # an address and a value
_ANYWHERE, _ZERO = ir.Access("", 1), ir.word(0)
_IN_THE_IR = {"items": "load", "as_bits": "bitcast", "as_lanes": "bitcast"}
_MAY_BE_UNDEFINED = ("shl", "lshr", "ashr", "fptosi", "fptoui")


class Turns(NamedTuple):
    """The input `counter` goes from 0 by `step` while it is below `stop`, and at least once."""

    counter: Node
    stop: Node
    step: int


def generate(
    graph: Graph,
    name: str,
    parameters: Sequence[Node],
    stores: Sequence[Store],
    flags: Sequence[Node] = (),
    turns: Turns | None = None,
) -> ir.Function:
    """Its result has a bit for each flag, which is set if that is ever other than zero, in any lane."""
    nodes = narrowed(graph, [*flags, *(node for store in stores for node in store)])
    flags, stores = nodes[: len(flags)], list(zip(nodes[len(flags) :: 2], nodes[len(flags) + 1 :: 2], strict=True))
    writer = _Writer(parameters)
    function = ir.Function(name, list(writer.operands.values()), ["i64"], writer.body, "auto")
    if turns:
        _write_loop(graph, writer, turns, stores, flags)
    else:
        writer.write(nodes, stores)
        writer.finish([writer.operands[flag] for flag in flags])
    return function


def _write_loop(graph: Graph, writer: "_Writer", turns: Turns, stores: Sequence[Store], flags: Sequence[Node]) -> None:
    nodes = ordered([turns.stop, *flags, *(node for store in stores for node in store)])
    carried = [node for node in nodes if node.name == "previous"]
    sources = [node.operands[0] for node in carried]
    firsts = graph.substituted(sources, {turns.counter: graph.constant(-turns.step)})
    writer.write([*firsts, *(node for node in nodes if turns.counter.detail not in node.inputs)])

    variables = [ir.Temp(_type_of(node)) for node in (turns.counter, *carried, *flags)]
    starts = [_ZERO, *(writer.operands[node] for node in firsts), *(ir.Literal(flag.scalar, 0) for flag in flags)]
    loop = ir.Loop([], variables, starts)
    writer.body.append(loop)
    writer.body = loop.body
    writer.operands.update(zip((turns.counter, *carried), variables, strict=False))
    writer.write([*nodes, *sources], stores)
    so_far = variables[1 + len(carried) :]
    seen = [writer.op("or", old.scalar, old, writer.operands[flag]) for old, flag in zip(so_far, flags, strict=True)]
    following = writer.op("add", "i64", variables[0], ir.word(turns.step))
    again = ir.Jump(loop, [following, *(writer.operands[node] for node in sources), *seen])
    loop.body.append(ir.If([writer.op("lt", "bool", following, writer.operands[turns.stop])], [again], []))
    writer.finish(seen)


def _type_of(node: Node) -> ir.Scalar:
    return ir.vector(node.scalar, node.lanes)


class _Writer:
    def __init__(self, parameters: Sequence[Node]) -> None:
        self.body: ir.Body = []
        self.operands: dict[Node, ir.Operand] = {node: ir.Temp("i64") for node in parameters}
        self._four_words, self._each_lane = functools.cache(self._load_four), functools.cache(self._split)

    def op(self, name: str, type: ir.Scalar, *operands: ir.Operand, detail: Any = None) -> ir.Temp:
        self.body.append(ir.Op(name, (result := ir.Temp(type),), operands, detail))
        return result

    def write(self, nodes: Sequence[Node], stores: Sequence[Store] = ()) -> None:
        """All loads come before the stores."""
        for node in ordered(nodes, lambda node: node not in self.operands):
            if node not in self.operands:
                self.operands[node] = self._operand(node, [self.operands[operand] for operand in node.operands])
        for address, value in stores:
            pointer = self.op("reference", "ptr", self.operands[address])
            self.body.append(ir.Op("store", (), (pointer, _ZERO, self.operands[value]), _ANYWHERE))

    def finish(self, flags: Sequence[ir.Operand]) -> None:
        result: ir.Operand = _ZERO
        for number, flag in enumerate(flags):
            lanes = ir.lanes_of(flag.scalar)
            is_set = self.op("ne", ir.vector("bool", lanes), flag, ir.Literal(ir.element_of(flag.scalar), 0))
            if lanes > 1:
                whole: Any = f"i{lanes}"
                is_set = self.op("ne", "bool", self.op("bitcast", whole, is_set), ir.Literal(whole, 0))
            result = self.op("or", "i64", result, self.op("select", "i64", is_set, ir.word(1 << number), _ZERO))
        self.body.append(ir.Exit("return", [result]))

    def _operand(self, node: Node, operands: list[ir.Operand]) -> ir.Operand:
        name, type = node.name, _type_of(node)
        if name == "constant":
            return ir.Literal(node.scalar, node.detail)
        if name in ("data", "state", "context"):
            value = node.detail if name == "data" else self.op(name, "ptr")
            return self.op("address", "i64", value) if value.scalar in ("ref", "ptr") else value
        if name == "like":
            return operands[0]
        if name == "items":
            return self.op("load", type, self.op("reference", "ptr", operands[0]), _ZERO, detail=_ANYWHERE)
        if name == "load":
            return self._load(node, *operands)
        if name == "gather":
            base = self.op("reference", "ptr", operands[0])
            return self.op(name, type, base, operands[1], ir.TRUE, detail=ir.Access("", node.detail))
        if name == "one_of_four":
            return self._four_words(*operands, node.detail[0], node.scalar)[node.detail[1]]
        if name == "half":
            return self._half(operands[0], node.lanes, node.detail)
        if name.startswith("overflows_"):
            results = ir.Temp(ir.vector(node.operands[0].scalar, node.lanes)), ir.Temp(type)
            self.body.append(ir.Op(f"checked_{name[-3:]}", results, operands))
            return results[1]
        detail = node.detail if name in ("c_function", "c_function_as_is", "shuffle") else None
        result = self.op(_IN_THE_IR.get(name, name), type, *operands, detail=detail)
        may_be_undefined = name in _MAY_BE_UNDEFINED and not node.operands[-1].is_constant
        return self.op("freeze", type, result) if may_be_undefined else result

    def _split(self, indices: ir.Operand) -> list[ir.Temp]:
        """Through memory, which is quicker than taking each lane out of a register."""
        lanes = ir.lanes_of(indices.scalar)
        room = self.op("scratch", "ptr", detail=4 * lanes)
        for first in range(0, lanes, 8):  # a load waits long for the upper half of a wider store
            part = self.op("shuffle", ir.vector("i32", 8), indices, indices, detail=range(first, first + 8))
            self.body.append(ir.Op("store", (), (room, _ZERO, part), ir.Access("", 0, 4 * first)))
        places = (ir.Access("", 0, 4 * lane, is_recent=True) for lane in range(lanes))
        return [self.op("sext", "i64", self.op("load", "i32", room, _ZERO, detail=place)) for place in places]

    def _load_four(self, base: ir.Operand, indices: ir.Operand, stride: int, word: ir.Scalar) -> list[ir.Temp]:
        """A short load for each lane, and a transposition of blocks of 4 by 4. Three gathers take far longer."""
        pointer, access = self.op("reference", "ptr", base), ir.Access("", stride)
        parts = [self.op("load", ir.vector(word, 4), pointer, each, detail=access) for each in self._each_lane(indices)]
        lanes = len(parts)

        def joined(parts: list[ir.Temp]) -> ir.Temp:
            if (count := len(parts)) == 1:
                return parts[0]
            halves = joined(parts[: count // 2]), joined(parts[count // 2 :])
            return self.op("shuffle", ir.vector(word, 4 * count), *halves, detail=range(4 * count))

        def in_blocks(one: ir.Temp, other: ir.Temp, *picks: int) -> ir.Temp:
            """Picks from 4 up are in the other's block."""
            detail = [start + pick % 4 + pick // 4 * lanes for start in range(0, lanes, 4) for pick in picks]
            return self.op("shuffle", ir.vector(word, lanes), one, other, detail=detail)

        rows, words = [joined(parts[first::4]) for first in range(4)], []
        for picks in ((0, 4, 1, 5), (2, 6, 3, 7)):
            pairs = in_blocks(rows[0], rows[1], *picks), in_blocks(rows[2], rows[3], *picks)
            words += [in_blocks(*pairs, 0, 1, 4, 5), in_blocks(*pairs, 2, 3, 6, 7)]
        return words

    def _half(self, words: ir.Operand, lanes: int, half: int) -> ir.Temp:
        """One shuffle of two registers. A shift and a truncation are five instructions."""
        spans = range(lanes // 2), range(lanes // 2, lanes)
        parts = [self.op("shuffle", ir.vector("i64", lanes // 2), words, words, detail=span) for span in spans]
        halves = [self.op("bitcast", ir.vector("i32", lanes), part) for part in parts]
        return self.op("shuffle", ir.vector("i32", lanes), *halves, detail=range(half, 2 * lanes, 2))

    def _load(self, node: Node, address: ir.Operand, is_safe: ir.Operand) -> ir.Operand:
        if node.lanes > 1:
            return self.op("gather", _type_of(node), ir.Literal("ptr", None), address, is_safe, detail=_ANYWHERE)
        pointer, value = self.op("reference", "ptr", address), ir.Temp(node.scalar)
        block = ir.Block([], [ir.Temp(node.scalar)])
        loaded: ir.Body = [ir.Op("load", (value,), (pointer, _ZERO), _ANYWHERE), ir.Jump(block, [value])]
        block.body += [ir.If([is_safe], loaded, []), ir.Jump(block, [ir.Literal(node.scalar, 0)])]
        self.body += loaded[:1] if is_safe == ir.TRUE else [block]
        return value if is_safe == ir.TRUE else block.results[0]
