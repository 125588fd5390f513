"""Gives integer lanes the fewest bits that their values need, so that a register holds more of them."""

import functools
from collections.abc import Sequence

from henad.compiler import ir
from henad.compiler.strategies.dataflow import Graph, Node, ordered, require_64_bits
from henad.compiler.strategies.folding import COMPARISONS, LIMITS

_WIDTHS: tuple[ir.Scalar, ...] = ("i8", "i16", "i32", "i64")
# The low bits of these follow from the low bits of their operands.
_MODULAR = ("add", "sub", "mul", "and", "or", "xor")
# These mean the same in any width that holds their operands, if those are not negative.
_EXACT = ("sdiv", "srem", "udiv", "urem", "smin", "smax")


def _narrowest(nodes: Sequence[Node]) -> ir.Scalar:
    low, high = min(node.range[0] for node in nodes), max(node.range[1] for node in nodes)
    return next(scalar for scalar in _WIDTHS if LIMITS[scalar][0] <= low and high <= LIMITS[scalar][1])


def _is_byte(node: Node) -> bool:
    return node.range[0] >= 0 and node.range[1] <= 255


def _precision_to_divide(node: Node) -> ir.Scalar | None:
    """Vectors divide only floats. That never rounds up to the next whole number while the dividend is this small."""
    if node.name not in ("sdiv", "srem") or node.scalar != "i64" or node.operands[1].is_constant:
        return None
    largest = max(map(abs, node.operands[0].range))
    return "f32" if largest <= 2**23 else "f64" if largest <= 2**52 else None


def _of_high_half(node: Node) -> tuple[Node, int] | None:
    """For shifts that leave no more than that, as a draw's do: the word, and the places beyond 32."""
    places = 0
    while node.name in ("lshr", "ashr") and node.range[0] >= 0 and node.operands[1].is_constant:
        node, places = node.operands[0], places + node.operands[1].detail
    return (node, places - 32) if 32 <= places < 64 else None


def narrowed(graph: Graph, nodes: Sequence[Node]) -> list[Node]:
    require_64_bits(node for node in ordered(nodes) if node.lanes > 1)

    def resized(node: Node, scalar: ir.Scalar, extension: str = "sext") -> Node:
        if scalar == node.scalar:
            return node
        return graph.op("trunc" if LIMITS[scalar][1] < LIMITS[node.scalar][1] else extension, scalar, node)

    @functools.cache
    def low_bits(node: Node, scalar: ir.Scalar) -> Node:
        """The node as an integer that is no wider than it is."""
        name, operands = node.name, node.operands
        if node.lanes == 1:
            return resized(node, scalar)
        if name == "like":
            return low_bits(operands[0], scalar)
        if name in ("zext", "sext", "trunc"):
            (inner,) = operands
            is_wider = LIMITS[inner.scalar][1] >= LIMITS[scalar][1]
            return low_bits(inner, scalar) if is_wider else resized(whole(inner), scalar, name)
        if LIMITS[least := _narrowest([node])][1] < LIMITS[scalar][1] and name in (*_MODULAR, "select"):
            return resized(low_bits(node, least), scalar)
        if name in ("lshr", "ashr") and node.scalar == "i64" != scalar and (high := _of_high_half(node)):
            return resized(graph("lshr", graph.op("half", "i32", whole(high[0]), detail=1), high[1]), scalar)
        if name in _MODULAR:
            return graph(name, *(low_bits(operand, scalar) for operand in operands))
        if name == "select":
            return graph.select(whole(operands[0]), *(low_bits(operand, scalar) for operand in operands[1:]))
        if precision := _precision_to_divide(node):
            whole_type: ir.Scalar = "i64" if _narrowest([node, *operands]) == "i64" else "i32"
            left, right = (low_bits(operand, whole_type) for operand in operands)
            exact = graph("fdiv", *(graph.op("sitofp", precision, each) for each in (left, right)))
            quotient = graph.op("fptosi", whole_type, exact)
            return resized(quotient if "div" in name else graph("sub", left, graph("mul", quotient, right)), scalar)
        if name in _EXACT and min(operand.range[0] for operand in operands) >= 0:
            return resized(graph(name, *(low_bits(operand, _narrowest(operands)) for operand in operands)), scalar)
        return resized(graph.remade(node, list(map(whole, operands))), scalar)

    @functools.cache
    def whole(node: Node) -> Node:
        name, operands = node.name, node.operands
        if not operands:
            return node
        if node.lanes > 1 and node.scalar in _WIDTHS:
            return low_bits(node, node.scalar)
        if node.lanes > 1 and name in COMPARISONS and operands[0].scalar in _WIDTHS:
            if all(map(_is_byte, operands)):
                unsigned = name if name[0] in "eun" else f"u{name}"
                return graph(unsigned, *(low_bits(operand, "i8") for operand in operands))
            return graph(name, *(low_bits(operand, _narrowest(operands)) for operand in operands))
        if node.lanes > 1 and name == "sitofp" and operands[0].scalar == "i64" and _narrowest(operands) != "i64":
            return graph.op(name, node.scalar, low_bits(operands[0], "i32"))
        return graph.remade(node, list(map(whole, operands)))

    for node in ordered(nodes):  # the order of the rule keeps the fewest values in registers
        whole(node)
    return list(map(whole, nodes))
