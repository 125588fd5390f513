"""Whole numbers that are too large for 64 bits on their way to a mask or a remainder, as in a hand-written hash.

Only the low bits of `(a * b + c) & MASK` matter, so it wraps. `a * b % m` is worked out in 128 bits.
"""

import ast
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from henad.compiler.frontend import control, numbers, operators
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import number
from henad.compiler.frontend.convert import cast
from henad.compiler.frontend.numbers import NAME_OF
from henad.compiler.frontend.scopes import uses
from henad.compiler.frontend.values import Value, known
from henad.compiler.types import BOOL, INT, NUMBERS, WIDE

_WHOLE = (BOOL, INT, WIDE)
_KEEP_LOW_BITS = (ast.Add, ast.Sub, ast.Mult, ast.LShift, ast.BitAnd, ast.BitOr, ast.BitXor)
_GROW = (ast.Mult, ast.LShift, ast.Pow)


def reduced(code: Builder, node: ast.BinOp) -> Value | None:
    """The value of `left & right` or `left % right`, or None if it needs no care."""
    left, right, is_mask = node.left, node.right, isinstance(node.op, ast.BitAnd)
    if is_mask and not _is_arithmetic(left) and _is_plain(left):
        left, right = right, left
    if not (code.frame.definition.is_checked and _is_arithmetic(left)):
        return None
    is_early = _is_plain(right) and not uses(left).writes
    bound = known(code.evaluate(right)) if is_early else None
    if type(bound) is int and (is_mask or bound.bit_count() == 1) and 0 <= (mask := bound - (not is_mask)) < 2**64:
        return control.split(code, _low_bits(code, left), lambda low: _masked(code, low, mask, node, number(bound)))
    if not any(isinstance(part, _GROW) for part in ast.walk(left)) or left is not node.left:
        return None
    result = operators.binary(code, NAME_OF[type(node.op)], _widened(code, left), code.evaluate(right))
    return result


def _is_arithmetic(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, (*_KEEP_LOW_BITS, ast.Pow))


def _is_plain(node: ast.expr) -> bool:
    """Whether it can be evaluated out of turn."""
    return not any(isinstance(part, ast.Call | ast.NamedExpr | ast.Subscript) for part in ast.walk(node))


def _masked(code: Builder, low: Value, mask: int, node: ast.BinOp, bound: Value) -> Value:
    if low.type not in _WHOLE:
        return operators.binary(code, NAME_OF[type(node.op)], low, bound)
    kept = numbers.wrapping(code, "and", low, number(mask))
    return kept if mask <= INT.highest else cast(code, cast(code, kept, NUMBERS[np.uint64]), WIDE)


def _low_bits(code: Builder, node: ast.expr) -> Value:
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, _KEEP_LOW_BITS)):
        return code.evaluate(node)
    name, mark = NAME_OF[type(node.op)], code.mark()
    left = _low_bits(code, node.left)
    right = code.evaluate(node.right) if name == "lshift" else _low_bits(code, node.right)
    if all(each in _WHOLE for value in (left, right) for each in getattr(value.type, "members", (value.type,))):
        return numbers.wrapping(code, name, *(code.convert(value, WIDE) for value in (left, right)))
    code.go_back(mark)  # floats or sets, whose operands must not have wrapped
    return code.evaluate(node)


def _widened(code: Builder, node: ast.expr) -> Value:
    if not isinstance(node, ast.BinOp) or not _is_arithmetic(node):
        return code.evaluate(node)
    if isinstance(node.op, ast.BitAnd) and (masked := reduced(code, node)) is not None:
        return masked
    left, right = _widened(code, node.left), _widened(code, node.right)
    if left.type is INT and right.type is INT and isinstance(node.op, _GROW):
        left = cast(code, left, WIDE)
    return operators.binary(code, NAME_OF[type(node.op)], left, right)


def joined_with_masks(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """`h *= PRIME` and then `h &= MASK`, as one statement."""
    index = 0
    while index < len(body):
        joined = (
            _joined(body[index], body[index + 1])
            if isinstance(body[min(index + 1, len(body) - 1)], ast.AugAssign) and index + 1 < len(body)
            else None
        )
        yield joined or body[index]
        index += 2 if joined else 1


@functools.cache
def _joined(first: Any, second: Any) -> ast.stmt | None:
    name = getattr(second.target, "id", None)
    if not name or not isinstance(second.op, ast.BitAnd | ast.Mod) or not _is_plain(second.value):
        return None
    if any(getattr(part, "id", None) == name for part in ast.walk(second.value)):
        return None
    if (
        isinstance(first, ast.AugAssign)
        and getattr(first.target, "id", None) == name
        and isinstance(first.op, (*_GROW, ast.BitXor))
    ):
        return ast.copy_location(MaskedUpdate(first, second), first)
    return None


class MaskedUpdate(ast.stmt):
    """Two augmented assignments. `as_one` means the same if the variable holds an int."""

    _fields = ()

    def __init__(self, first: Any, second: ast.AugAssign) -> None:
        def at(node: Any) -> Any:
            return ast.copy_location(node, first)

        self.name: str = first.target.id
        grown = at(ast.BinOp(at(ast.Name(self.name, ast.Load())), first.op, first.value))
        self.apart, self.as_one = (
            (first, second),
            at(ast.Assign([first.target], ast.copy_location(ast.BinOp(grown, second.op, second.value), second))),
        )
