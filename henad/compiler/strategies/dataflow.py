"""Code without loops or branches, as a graph of pure operations in which equal expressions are one node.

Making a node folds constants, and works out which values an integer can take. So a check that cannot fail leaves no
node. Addresses are integers.
"""

import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.strategies import Obstacle, folding
from henad.compiler.strategies.folding import LIMITS, Range

_MOST_VALUES, _MOST_COMBINATIONS = 128, 400
_NO_INPUTS = frozenset[str]()
# These have the number of their lanes as `detail`.
_SETS_LANES = ("items", "lane_numbers", "spread", "as_bits", "as_lanes")


class Node:
    """An operation of the IR, an `input`, a `constant`, or one that `vector_loops.py` describes.

    Attributes:
        inputs: The names of the inputs that it depends on. Without any, it is uniform: it has one value in a pass.
        range: Of an integer or a bool.
        values: All that it can take, if they are few.
    """

    __slots__ = ("detail", "inputs", "lanes", "name", "number", "operands", "range", "scalar", "values")

    def __init__(self, name: str, scalar: ir.Scalar, operands: tuple["Node", ...], detail: Any, number: int) -> None:
        self.name, self.scalar, self.operands, self.detail, self.number = name, scalar, operands, detail, number
        self.inputs, self.lanes = _NO_INPUTS, 1
        for operand in operands:
            self.inputs, self.lanes = self.inputs | operand.inputs, max(self.lanes, operand.lanes)
        if name in _SETS_LANES:
            self.lanes = detail
        self.range: Range = LIMITS.get(scalar, (0, -1))
        self.values: frozenset[Any] | None = None

    @property
    def is_constant(self) -> bool:
        return self.name == "constant"

    def keep_to(self, range: Range, values: Collection[Any] | None = None) -> None:
        self.range = range
        if values is not None and len(values) <= _MOST_VALUES:
            self.values = frozenset(values)
            self.range = (min(values), max(values)) if self.scalar in LIMITS else range
        elif 0 <= range[1] - range[0] < _MOST_VALUES:
            self.values = frozenset(itertools.islice(itertools.count(range[0]), range[1] - range[0] + 1))


def ordered(nodes: Iterable[Node], enters: Callable[[Node], Any] = bool) -> list[Node]:
    """These and what they are made of, each after its operands. It looks inside only those that it `enters`."""
    found = set(pending := list(nodes))
    while pending:
        if enters(node := pending.pop()):
            pending += (new := [operand for operand in node.operands if operand not in found])
            found.update(new)
    return sorted(found, key=lambda node: node.number)


def require_64_bits(nodes: Iterable[Node]) -> None:
    if any(node.scalar == "i128" for node in nodes):
        raise Obstacle("a whole number may need more than 64 bits on the way")


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[Any, Node] = {}
        self.true, self.false = self.constant(1, "bool"), self.constant(0, "bool")

    def __len__(self) -> int:
        return len(self._nodes)

    def constant(self, value: Any, scalar: ir.Scalar = "i64") -> Node:
        value = folding.as_held(value, scalar)
        key = (scalar, value if scalar in LIMITS else (value, math.copysign(1, value)))
        if key not in self._nodes:
            node = self._nodes[key] = Node("constant", scalar, (), value, len(self._nodes))
            node.keep_to(node.range, [value])
        return self._nodes[key]

    def input(self, name: str, scalar: ir.Scalar = "i64", within: Range | frozenset[Any] | None = None) -> Node:
        key = ("input", name, scalar, within)
        if key not in self._nodes:
            node = self._nodes[key] = Node("input", scalar, (), name, len(self._nodes))
            node.inputs = frozenset([name])
            node.keep_to(*((node.range, within) if isinstance(within, frozenset) else (within or node.range, None)))
        return self._nodes[key]

    def op(self, name: str, scalar: ir.Scalar, *operands: Node, detail: Any = None) -> Node:
        key = (name, scalar, operands, detail)
        node = self._nodes.get(key)
        if node is None:
            node = self._simplified(name, scalar, operands) or self._analysed(name, scalar, operands, detail)
            self._nodes[key] = node
        return node

    def __call__(self, name: str, *operands: Node | float) -> Node:
        """An operation on one type, which its numbers take too."""
        scalar: Any = next((each.scalar for each in operands if isinstance(each, Node)), "i64")
        nodes = [each if isinstance(each, Node) else self.constant(each, scalar) for each in operands]
        return self.op(name, "bool" if name.removeprefix("f") in folding.COMPARISONS else scalar, *nodes)

    def select(self, condition: Node, chosen: Node, otherwise: Node) -> Node:
        return self.op("select", chosen.scalar, condition, chosen, otherwise)

    def inverse(self, node: Node) -> Node:
        return self("xor", node, -1)

    def all_of(self, conditions: Iterable[Node]) -> Node:
        return functools.reduce(functools.partial(self, "and"), conditions, self.true)

    def item(self, base: Node, index: Node | int, size: int) -> Node:
        """Its address."""
        return self("add", base, self("mul", index, size))

    def state_word(self, word: int) -> Node:
        return self.op("load", "i64", self.item(self.op("state", "i64"), word, 8), self.true)

    def remade(self, node: Node, operands: Sequence[Node]) -> Node:
        is_same = tuple(operands) == node.operands
        return node if is_same else self.op(node.name, node.scalar, *operands, detail=node.detail)

    def substituted(self, nodes: Sequence[Node], replacements: Mapping[Node, Node]) -> list[Node]:
        made = dict(replacements)
        for node in ordered(nodes, lambda node: node not in replacements):
            if node not in made:
                made[node] = self.remade(node, [made[operand] for operand in node.operands])
        return [made[node] for node in nodes]

    def _analysed(self, name: str, scalar: ir.Scalar, operands: tuple[Node, ...], detail: Any) -> Node:
        node = Node(name, scalar, operands, detail, len(self._nodes))
        found = node.range
        values: Collection[Any] | None = None
        sets = [operand.values for operand in operands if operand.values is not None]
        if name == "select":
            _, chosen, otherwise = operands
            found = min(chosen.range[0], otherwise.range[0]), max(chosen.range[1], otherwise.range[1])
            values = chosen.values | otherwise.values if chosen.values and otherwise.values else None
        elif name == "like":
            found, values = detail.range, detail.values
        elif operands and (evaluate := folding.evaluator(name, scalar, operands[0].scalar)):
            if scalar in LIMITS and operands[0].scalar in LIMITS:
                found = folding.result_range(name, scalar, operands[0].scalar, [each.range for each in operands])
            combinations = math.prod(map(len, sets)) if len(sets) == len(operands) else math.inf
            is_settled = scalar in LIMITS and found[0] == found[1]
            if combinations == 1 or (scalar in LIMITS and not is_settled and combinations <= _MOST_COMBINATIONS):
                results = list(itertools.starmap(evaluate, itertools.product(*sets)))
                values = None if None in results else results if combinations == 1 else set(results)
        if scalar not in LIMITS:  # a set would take -0.0 for 0.0
            return self.constant(values[0], scalar) if isinstance(values, list) else node
        node.keep_to(found, values)
        if node.range[0] == node.range[1]:
            return self.constant(node.range[0], scalar)
        return self._in_64_bits(node) if operands and operands[-1].scalar == "i128" and name != "trunc" else node

    def _in_64_bits(self, node: Node) -> Node:
        """An operation on 128 bits, where its values allow that."""
        wide = [each for each in (node, *node.operands) if each.scalar == "i128"]
        low, high, name = min(each.range[0] for each in wide), max(each.range[1] for each in wide), node.name
        if name in ("lt", "le", "gt", "ge", "eq", "ne") and low >= 0 and 2**63 <= high < 2**64:
            name = name if name in ("eq", "ne") else f"u{name}"
        elif low < -(2**63) or high >= 2**63 or name in ("shl", "lshr", "ashr", "udiv", "urem", "ctlz", "ctpop"):
            return node
        operands = [self.op("trunc", "i64", each) if each in wide else each for each in node.operands]
        narrow = self.op(name, "i64" if node in wide else node.scalar, *operands)
        return self.op("sext", "i128", narrow) if node in wide else narrow

    def _are_inverse(self, one: Node, other: Node) -> bool:
        return self.inverted(one) is other or self.inverted(other) is one

    def inverted(self, node: Node) -> Node | None:
        is_inverse = node.name == "xor" and node.operands[1] is self.constant(-1, node.scalar)
        return node.operands[0] if is_inverse else None

    def _simplified(self, name: str, scalar: ir.Scalar, operands: tuple[Node, ...]) -> Node | None:
        if name == "select":
            return self._simplified_select(*operands)
        if name in ("load", "items") and operands[-1] is self.false:
            return self.constant(0, scalar)
        if name == "trunc" and operands[0].name in ("sext", "zext") and operands[0].operands[0].scalar == scalar:
            return operands[0].operands[0]
        if len(operands) != 2:
            return None
        left, right = operands
        if name in ("add", "mul", "and", "or", "xor", "fmul") and left.is_constant and not right.is_constant:
            return self.op(name, scalar, right, left)
        if name in ("and", "or") and (left is right or self._are_inverse(left, right)):
            return left if left is right else self.constant(-(name == "or"), scalar)
        if name in ("eq", "ne") and left is right:
            return self.constant(name == "eq", scalar)
        return self._simplified_by_constant(name, left, right) if right.is_constant and not left.is_constant else None

    def _simplified_by_constant(self, name: str, left: Node, right: Node) -> Node | None:
        value = right.detail
        if name == "fmul" or left.scalar not in LIMITS:
            return left if name == "fmul" and value == 1 else None
        if value == 0 and name in ("add", "sub", "or", "xor", "shl", "lshr", "ashr"):
            return left
        if value == 1 and name in ("mul", "sdiv", "udiv"):
            return left
        if value == 0 and name in ("and", "mul"):
            return right
        if right is self.constant(-1, left.scalar) and name in ("and", "or", "xor"):
            return left if name == "and" else right if name == "or" else self.inverted(left)
        if name in ("srem", "urem") and left.range[0] >= 0 and value > 0 and value.bit_count() == 1:
            return self("and", left, value - 1)
        return None

    def _simplified_select(self, condition: Node, chosen: Node, otherwise: Node) -> Node | None:
        if condition.is_constant or chosen is otherwise:
            return otherwise if condition is self.false else chosen
        if inverted := self.inverted(condition):
            return self.select(inverted, otherwise, chosen)
        if chosen.scalar == "bool":
            if chosen.is_constant:
                return self("or", condition, otherwise) if chosen.detail else self.without(otherwise, condition)
            if otherwise.is_constant:
                return (
                    self("or", self.inverse(condition), chosen) if otherwise.detail else self("and", condition, chosen)
                )
        return None

    def without(self, bits: Node, others: Node) -> Node:
        return self("and", self.inverse(others), bits)
