"""Moves what an inner loop cannot change out of it. A driver cannot tell that a store leaves a column alone."""

from collections.abc import Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.backends.wgsl.blocks import BasicBlock, Edge, Procedure
from henad.compiler.backends.wgsl.registers import width_of
from henad.compiler.backends.wgsl.segments import Segments
from henad.compiler.backends.wgsl.values import EFFECTS
from henad.compiler.strategies.loops.turn_values import region_of

_MOST_BITS = 32 * 24  # more registers would mean fewer threads at once


def hoist_invariants(procedure: Procedure) -> None:
    """Also from under a condition: on a GPU no load and no division traps."""
    segments = Segments(procedure)
    spans = [segments.blocks[segments.position[header] : last + 1] for header, last in segments.loops.items()]
    for span in spans:
        if any(block in segments.loops for block in span[1:]) or any(block.callee for block in span):
            continue
        if invariant := _invariants(span):
            for block in span:
                block.ops = [op for op in block.ops if op not in invariant]
            _add_preheader(procedure, span, list(invariant))


def _invariants(span: Sequence[BasicBlock]) -> dict[ir.Op, None]:
    ops, found = [op for block in span for op in block.ops], dict[ir.Op, None]()
    effects = [op for op in ops if op.name in EFFECTS and op.name != "check" and op.detail != "begin_job"]
    if any(op.name == "c_function" for op in effects):  # it may change what is `Given`
        return found
    stored = {region_of(op) for op in effects}
    varying: set[Any] = {each for block in span for each in block.parameters}
    repeated = _blocks_that_repeat(span)
    for block in span:
        for op in block.ops:
            is_changed = op.name == "load" and stored and ("" in stored or region_of(op) in ("", *stored))
            if block not in repeated or op.name in EFFECTS or is_changed or not varying.isdisjoint(op.operands):
                varying.update(op.results)
            else:
                found[op] = None
    while _carried_bits(span, found) > _MOST_BITS:
        found.popitem()
    return found


def _blocks_that_repeat(span: Sequence[BasicBlock]) -> set[BasicBlock]:
    found = {span[0]}
    for block in reversed(span):
        if any(edge.target in found for edge in block.edges):
            found.add(block)
    return found


def _carried_bits(span: Sequence[BasicBlock], hoisted: dict[ir.Op, None]) -> int:
    used = {each for block in span for op in block.ops if op not in hoisted for each in op.operands}
    return sum(width_of(op.results[0].scalar) for op in hoisted if op.results[0] in used)


def _add_preheader(procedure: Procedure, span: Sequence[BasicBlock], ops: list[ir.Op]) -> None:
    header = span[0]
    before = BasicBlock([ir.Temp(each.scalar) for each in header.parameters], ops)
    before.end("goto", (), Edge(header, list(before.parameters)))
    for source, edge in procedure.incoming()[header]:
        if source not in span:
            edge.target = before
    procedure.blocks.insert(procedure.blocks.index(header), before)
