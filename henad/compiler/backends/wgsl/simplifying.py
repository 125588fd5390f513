"""Makes a procedure short. A driver's time goes with its length."""

from collections import defaultdict
from typing import Any

from henad.compiler import ir
from henad.compiler.backends.wgsl.blocks import BasicBlock, Edge, Procedure
from henad.compiler.backends.wgsl.stack import promote_stack
from henad.compiler.backends.wgsl.values import EFFECTS, Values

_MOST_ROUNDS = 8
_MOST_WITHOUT_BRANCH = 4  # operations on one side of a branch that are done either way
_COSTLY = {*EFFECTS, "load", "sdiv", "udiv", "srem", "urem", "fdiv", "sqrt"}


def simplify(procedure: Procedure, values: Values) -> None:
    size, is_promoted = None, True
    for _ in range(_MOST_ROUNDS):
        values.simplify(procedure)
        _drop_unused(procedure, values)
        _shorten_paths(procedure)
        if size == (size := _size(procedure)) and not is_promoted:
            return
        is_promoted = promote_stack(procedure)
    values.simplify(procedure)
    _drop_unused(procedure, values)


def _size(procedure: Procedure) -> int:
    return sum(1 + len(block.ops) + len(block.parameters) for block in procedure.blocks)


def _drop_unused(procedure: Procedure, values: Values) -> None:
    sources: dict[Any, list[Any]] = defaultdict(list)
    needed: list[Any] = list(procedure.blocks[0].parameters)
    for block in procedure.blocks:
        needed += block.operands
        for op in block.ops:
            if op.name in EFFECTS:
                needed += op.operands
            else:
                sources[op.results[0]] += op.operands
        if block.ending == "call":
            needed += block.edges[0].target.parameters
            continue
        for edge in block.edges:
            edge.operands = list(map(values.resolved, edge.operands))
            for parameter, operand in zip(edge.target.parameters, edge.operands, strict=True):
                sources[parameter].append(operand)
    used = set()
    while needed:
        if type(value := needed.pop()) is ir.Temp and value not in used:
            used.add(value)
            needed += sources[value]
    for block in procedure.blocks:
        block.ops = [op for op in block.ops if op.name in EFFECTS or op.results[0] in used]
        for edge in block.edges if block.ending != "call" else ():
            edge.operands = [each for to, each in zip(edge.target.parameters, edge.operands, strict=True) if to in used]
    for block in procedure.blocks:
        block.parameters = [each for each in block.parameters if each in used]


def _shorten_paths(procedure: Procedure) -> None:
    # A loop is entered only at its header, so no edge may pass one by.
    position, incoming = {block: place for place, block in enumerate(procedure.blocks)}, procedure.incoming()
    headers = {edge.target for block in position for edge in block.edges if position[edge.target] <= position[block]}
    for block in reversed(procedure.blocks):
        for number, edge in enumerate(block.edges if block.ending != "call" else ()):
            if edge.target not in headers and (shorter := _past_empty_block(edge)) is not edge:
                block.edges[number] = shorter
                incoming[shorter.target].append((block, shorter))
        if block.ending == "branch":
            _hoist_short_sides(block, incoming)
            _simplify_branch(block)
    reached = {procedure.blocks[0]}
    for block in procedure.blocks:
        reached.update(edge.target for edge in block.edges if block in reached)
    procedure.blocks = [block for block in procedure.blocks if block in reached]
    _join_neighbours(procedure)


def _past_empty_block(edge: Edge) -> Edge:
    target = edge.target
    is_empty = target.ending == "goto" and not (target.ops or target.parameters)
    return Edge(target.edges[0].target, list(target.edges[0].operands)) if is_empty else edge


def _hoist_short_sides(block: BasicBlock, incoming: dict[BasicBlock, Any]) -> None:
    """Where both then lead to one block, so that the branch can become a `select`."""

    def is_short(side: BasicBlock) -> bool:
        is_plain = side.ending == "goto" and len(incoming[side]) == 1 and not side.parameters
        return is_plain and len(side.ops) <= _MOST_WITHOUT_BRANCH and all(op.name not in _COSTLY for op in side.ops)

    beyond = [edge.target.edges[0] if is_short(edge.target) else edge for edge in block.edges]
    if beyond[0].target is beyond[1].target:
        block.ops += (
            op for edge, to in zip(block.edges, beyond, strict=True) if to is not edge for op in edge.target.ops
        )
        block.edges = beyond


def _simplify_branch(block: BasicBlock) -> None:
    (condition,), ops = block.operands, block.ops
    then, otherwise = block.edges
    if then.target is otherwise.target:
        pairs = zip(then.operands, otherwise.operands, strict=True)
        chosen = [ir.emit(ops, "select", one.scalar, condition, one, other) for one, other in pairs]  # type: ignore[arg-type]
        block.end("goto", (), Edge(then.target, chosen))
        return
    for edge, other in ((then, otherwise), (otherwise, then)):
        target = edge.target
        if target.ending in ("halt", "unreachable") and not target.ops:
            if target.ending == "halt":  # the thread goes on to its next loop, and stores nothing meanwhile
                fails = condition if edge is then else ir.emit(ops, "xor", "bool", condition, ir.TRUE)  # type: ignore[arg-type]
                passed = dict(zip(target.parameters, edge.operands, strict=True))
                ops.append(ir.Op("check", (), [fails, passed.get(target.operands[0], target.operands[0])]))
            block.end("goto", (), other)
            return


def _join_neighbours(procedure: Procedure) -> None:
    """Only those that follow each other, so that nothing moves into a loop."""
    incoming, blocks = procedure.incoming(), procedure.blocks[:1]
    for block in procedure.blocks[1:]:
        before = blocks[-1]
        if before.ending == "goto" and before.edges[0].target is block and len(incoming[block]) == 1:
            passed = zip(block.parameters, before.edges[0].operands, strict=True)
            before.ops += [*(ir.Op("same_as", [parameter], [operand]) for parameter, operand in passed), *block.ops]
            before.end(block.ending, block.operands, *block.edges)
            before.callee = block.callee
        else:
            blocks.append(block)
    procedure.blocks = blocks
