"""Computes each value of a recording once. No load there can see a store, so loads are shared too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from henad.compiler import ir
from henad.compiler.passes.inlining import Inliner

_UNSHARED = ("get", "lane_min", "lane_max", "scratch")


class Sharer(Inliner):
    """`same_as` gives its second operand, and promises that this can stand for its first from there on."""

    def __init__(self, function: ir.Function) -> None:
        super().__init__(function, lambda callee: False)
        self._known: dict[Any, Any] = {}
        assignments = [each for each in ir.walk(function.body) if type(each) is ir.Op and each.name == "set"]
        firsts = {op.detail: op for op in reversed(assignments)}
        self._changing = {op.detail for op in assignments if op is not firsts[op.detail]}

    def _forget_after(self, count: int) -> None:
        while len(self._known) > count:
            self._known.popitem()

    @contextmanager
    def only_if(self, condition: ir.Operand, is_rare: bool = False) -> Iterator[None]:
        count = len(self._known)
        with super().only_if(condition, is_rare):
            yield
        self._forget_after(count)

    def block(self, fill: Callable[[ir.Block], None]) -> list[ir.Operand]:
        count, made = len(self._known), []

        def noted(block: ir.Block) -> None:
            made.append(block)
            fill(block)

        results = super().block(noted)
        if self.body and self.body[-1] is made[0]:
            self._forget_after(count)
        return results

    def copy_Op(self, op: ir.Op, operands: list[ir.Operand]) -> None:
        values, known = self.frame.values, self._known
        if op.name == "same_as":
            values[op.results[0]] = operands[1]
            known.setdefault(_key(operands[0]), operands[1])
        elif op.name == "set" and op.detail not in self._changing:
            known[op.detail] = operands[0]
        elif op.name == "get" and op.detail in known:
            values[op.results[0]] = known[op.detail]
        elif not op.results or op.name in _UNSHARED:
            super().copy_Op(op, operands)
        else:
            key = (op.name, op.results[0].scalar, op.detail, *map(_key, operands))
            if key not in known:
                super().copy_Op(op, operands)
                known[key] = [values[each] for each in op.results]
            values.update(zip(op.results, (known.get(_key(each), each) for each in known[key]), strict=True))


def _key(operand: ir.Operand) -> Any:
    return repr(operand) if type(operand) is ir.Literal else operand  # 0.0 and -0.0 are equal
