"""Takes what lies on the stack into variables, where no address of it gets out. A thread's stack is in slow memory."""

from collections import defaultdict
from typing import Any

from henad.compiler import ir
from henad.compiler.backends.wgsl.blocks import BasicBlock, OnStack, Procedure, zero

_Cell = tuple[ir.Op, int]  # a room, and an offset in it


def promote_stack(procedure: Procedure) -> bool:
    """Returns whether anything has changed."""
    cells = _promotable(procedure)
    rooms: dict[ir.Op, list[_Cell]] = defaultdict(list)
    for cell in cells:
        rooms[cell[0]].append(cell)
    incoming, at_end, loads = procedure.incoming(), dict[BasicBlock, dict[_Cell, Any]](), []
    for block in procedure.blocks:
        held, kept = at_end.setdefault(block, {}), []
        for op in block.ops:
            base: Any = op.operands[0] if op.name in ("load", "store", "clear") else None
            if type(base) is not OnStack or base.room not in rooms:
                kept.append(op)
            elif op.name == "clear":
                span = range(base.offset, base.offset + op.operands[1].value)  # type: ignore[union-attr]
                held.update({cell: zero(cells[cell]) for cell in rooms[base.room] if cell[1] in span})
            elif op.name == "store":
                held[_cell(op)] = op.operands[2]
            else:
                kept.append(copy := ir.Op("same_as", op.results, [held.get(_cell(op))]))  # type: ignore[list-item]
                loads += [(block, _cell(op), copy)] * (copy.operands[0] is None)
        block.ops = kept
    at_start: dict[tuple[BasicBlock, _Cell], Any] = {}

    def last_in(block: BasicBlock, cell: _Cell) -> Any:
        return at_end[block][cell] if cell in at_end[block] else first_in(block, cell)

    def first_in(block: BasicBlock, cell: _Cell) -> Any:
        if (block, cell) not in at_start:
            if len(incoming[block]) < 2:
                at_start[block, cell] = last_in(incoming[block][0][0], cell) if incoming[block] else zero(cells[cell])
            else:
                block.parameters.append(at_start.setdefault((block, cell), ir.Temp(cells[cell])))
                for source, edge in incoming[block]:
                    edge.operands.append(last_in(source, cell))
        return at_start[block, cell]

    for block, cell, copy in loads:
        copy.operands = [first_in(block, cell)]
    return bool(cells)


def _cell(op: ir.Op) -> _Cell:
    base: Any = op.operands[0]
    return base.room, base.offset + op.detail.offset


def _promotable(procedure: Procedure) -> dict[_Cell, ir.Scalar]:
    cells: dict[_Cell, ir.Scalar] = {}
    escaped: set[ir.Op] = set()
    for block in procedure.blocks:
        others = [*block.operands, *(operand for edge in block.edges for operand in edge.operands)]
        for op in block.ops:
            is_access = op.name in ("load", "store") and type(op.operands[1]) is ir.Literal
            others += op.operands[is_access or op.name == "clear" :]
            if is_access and type(op.operands[0]) is OnStack:
                scalar = (op.results or op.operands[2:])[0].scalar.replace("ref", "ptr")
                if cells.setdefault(_cell(op), scalar) != scalar:
                    escaped.add(_cell(op)[0])
        escaped.update(each.room for each in others if type(each) is OnStack)
    for (room, offset), scalar in cells.items():
        if any((room, offset + step) in cells for step in range(1, ir.BYTES[scalar])):
            escaped.add(room)
    return {cell: scalar for cell, scalar in cells.items() if cell[0] not in escaped}
