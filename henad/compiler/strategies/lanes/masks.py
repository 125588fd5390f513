"""Statements on vectors, and the algebra of masks that spares most of their selects."""

from typing import Any

from henad.compiler import ir

_Facts = frozenset[tuple[ir.Operand, bool]]


def is_vector(operand: ir.Operand) -> bool:
    return ir.lanes_of(operand.scalar) > 1


def _on_stack(scalar: ir.Scalar) -> ir.Access:
    return ir.Access("lanes", ir.BYTES[ir.element_of(scalar)])


class MaskedBuilder:
    """A mask says which lanes take part. What the others hold is some value, but never LLVM's poison."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.body: Any = []
        self.place: ir.Place | None = None
        self._facts: dict[ir.Operand, _Facts] = {}  # the conditions that hold in each lane of a mask
        self._selected_by: dict[ir.Operand, tuple[ir.Operand, ir.Operand]] = {}  # a mask, and the value outside it
        self._ages: dict[ir.Operand, int] = {}

    def wide(self, scalar: ir.Scalar) -> ir.Scalar:
        return ir.vector(ir.element_of(scalar), self.lanes)

    def fresh(self, scalar: ir.Scalar) -> ir.Temp:
        self._ages[made := ir.Temp(scalar)] = len(self._ages)
        return made

    def op(self, name: str, scalar: ir.Scalar, *operands: ir.Operand, detail: Any = None) -> ir.Temp:
        self.body.append(ir.Op(name, (result := self.fresh(scalar),), operands, detail, self.place))
        return result

    def spread(self, operand: ir.Operand) -> ir.Operand:
        return operand if is_vector(operand) else self.op("spread", self.wide(operand.scalar), operand)

    def bits(self, mask: ir.Operand) -> ir.Temp:
        return self.op("lane_bits", "i64", self.spread(mask))

    def in_memory(self, vector: ir.Operand) -> ir.Temp:
        self.store(room := self.op("scratch", "ptr", detail=8 * self.lanes), ir.word(0), vector)
        return room

    def store(self, room: ir.Operand, index: ir.Operand, value: ir.Operand) -> None:
        self.body.append(ir.Op("store", (), (room, index, value), _on_stack(value.scalar)))

    def load(self, room: ir.Operand, index: ir.Operand, scalar: ir.Scalar) -> ir.Temp:
        return self.op("load", scalar, room, index, detail=_on_stack(scalar))

    def facts(self, mask: ir.Operand) -> _Facts:
        return self._facts.get(mask) or frozenset({(mask, True)})

    def is_within(self, mask: ir.Operand, other: ir.Operand) -> bool:
        return self.facts(other) <= self.facts(mask)

    def note_within(self, mask: ir.Operand, other: ir.Operand) -> None:
        self._facts[mask] = self.facts(mask) | self.facts(other)

    def narrowed(self, mask: ir.Operand, condition: ir.Operand, truth: bool) -> ir.Operand:
        test = condition if truth else self.op("xor", condition.scalar, condition, ir.TRUE)
        result = self.op("and", self.wide("bool"), mask, test)
        self._facts[result] = self.facts(mask) | {(condition, truth)}
        return result

    def select(self, mask: ir.Operand, inside: ir.Operand, outside: ir.Operand) -> ir.Operand:
        inner_mask, inner_outside = self._selected_by.get(inside, (mask, None))
        if inside is outside or (inner_outside is outside and self.is_within(inner_mask, mask)):
            return inside
        result = self.op("select", self.wide(inside.scalar), mask, inside, outside)
        self._selected_by[result] = mask, outside
        return result

    def either(self, mask: ir.Operand, value: ir.Operand, other_mask: ir.Operand, other: ir.Operand) -> ir.Operand:
        """For masks with no lane in common. The rest get the older value, which an outer select is likely to want."""
        if self._ages.get(value, -1) < self._ages.get(other, -1):
            return self.select(other_mask, other, value)
        return self.select(mask, value, other)
