"""Reads `column[order[place]]` from a copy that is in that order, where a warp's threads find their items together."""

from collections.abc import Mapping
from typing import NamedTuple

from henad.compiler import ir
from henad.compiler.backends.wgsl.blocks import Given, Procedure


class SortedCopies(NamedTuple):
    """Addresses of columns. `copies` has each one's copy."""

    order: Given
    copies: Mapping[Given, Given]


def read_sorted_copies(procedure: Procedure, sorted: SortedCopies) -> None:
    places: dict[ir.Operand, ir.Operand] = {}  # by the row that was read there
    for op in (op for block in procedure.blocks for op in block.ops):
        if op.name == "sext" and op.operands[0] in places:
            places[op.results[0]] = places[op.operands[0]]
        elif op.name == "load" and not op.detail.offset:
            column, index = op.operands
            if column == sorted.order:
                places[op.results[0]] = index
            elif column in sorted.copies and index in places:
                op.operands = [sorted.copies[column], places[index]]  # type: ignore[index, list-item]
