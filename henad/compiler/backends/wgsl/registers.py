"""Gives a register to each value that passes from one segment to another. A thread that pauses saves only those.

A procedure's registers lie above those that its callers still need. Only a recursive call puts any on the stack.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.backends.wgsl.blocks import BasicBlock, OnStack, Procedure, procedures_from
from henad.compiler.backends.wgsl.segments import Segments


class Register(NamedTuple):
    """`bits` is 32, 64 or 128. Each width is numbered apart."""

    bits: int
    number: int

    def __str__(self) -> str:
        return f"r{self.bits}_{self.number}"


def width_of(scalar: ir.Scalar) -> int:
    return {"i64": 64, "f64": 64, "i128": 128}.get(scalar, 32)


def operands_in(block: BasicBlock) -> Iterator[Any]:
    yield from block.operands
    yield from (operand for op in block.ops for operand in op.operands)
    yield from (operand for edge in block.edges for operand in edge.operands)


class Allocation:
    """Of one procedure.

    Attributes:
        reads: By head, the values that its segment takes from registers.
        live: By head, those that it or a later segment needs, apart from its parameters.
        rooms: Each room's offset in the stack frame. What a recursive call saves goes at `saved_at`.
    """

    def __init__(self, procedure: Procedure) -> None:
        self.segments = segments = Segments(procedure)
        self.first = Counter[int]()  # by width, the number of its lowest register
        heads = segments.heads()
        made, used = ({head: dict[ir.Temp, None]() for head in heads} for _ in range(2))
        successors: dict[BasicBlock, list[BasicBlock]] = defaultdict(list)
        self.rooms: dict[ir.Op, int] = {}
        self.saved_at = 0
        for block in procedure.blocks:
            head = segments.head[block]
            made[head].update(dict.fromkeys([*block.parameters, *(each for op in block.ops for each in op.results)]))
            successors[head] += (edge.target for edge in block.edges if segments.head[edge.target] is edge.target)
            for operand in operands_in(block):
                if type(operand) is ir.Temp:
                    used[head][operand] = None
                elif type(operand) is OnStack and operand.room not in self.rooms:
                    self.rooms[operand.room] = self.saved_at
                    self.saved_at += -(-operand.room.detail // 8) * 8
        self.frame_bytes = self.saved_at
        self.live = {head: {each: None for each in used[head] if each not in made[head]} for head in heads}
        self.reads = {head: [*self.live[head], *filter(used[head].__contains__, head.parameters)] for head in heads}
        sizes = None
        while sizes != (sizes := list(map(len, self.live.values()))):
            for head in reversed(heads):
                for successor in successors[head]:
                    self.live[head] |= {each: None for each in self.live[successor] if each not in made[head]}
        self._numbers = self._colours(heads)

    def _colours(self, heads: list[BasicBlock]) -> dict[ir.Temp, int]:
        found_at: dict[ir.Temp, list[set[Register]]] = defaultdict(list)
        for head in heads:
            taken: set[Register] = set()
            for value in (*self.live[head], *([] if self.segments.follows_call(head) else head.parameters)):
                found_at[value].append(taken)
        numbers = {}
        for value, sets in found_at.items():
            taken, bits = set().union(*sets), width_of(value.scalar)
            numbers[value] = next(number for number in itertools.count() if (bits, number) not in taken)
            for each in sets:
                each.add(Register(bits, numbers[value]))
        return numbers

    def register(self, value: ir.Temp) -> Register:
        bits = width_of(value.scalar)
        return Register(bits, self.first[bits] + self._numbers[value])

    def result_registers(self, scalars: Iterable[ir.Scalar]) -> list[Register]:
        numbers = {bits: itertools.count(self.first[bits]) for bits in (32, 64, 128)}
        return [Register(bits, next(numbers[bits])) for bits in map(width_of, scalars)]


def allocate(procedures: Sequence[Procedure]) -> dict[Procedure, Allocation]:
    allocations = {procedure: Allocation(procedure) for procedure in procedures}
    calls = [
        (allocations[caller], allocations[block.callee], block.edges[0].target, is_recursive(caller, block.callee))
        for caller in procedures
        for block in caller.blocks
        if block.ending == "call"
    ]
    firsts = None
    while firsts != (firsts := [dict(each.first) for each in allocations.values()]):
        for caller, callee, after, saves in calls:
            callee.first |= caller.first
            for register in map(caller.register, caller.live[after]) if not saves else ():
                callee.first |= Counter({register.bits: register.number + 1})
            if saves:
                caller.frame_bytes = max(caller.frame_bytes, caller.saved_at + saved_bytes(caller.live[after]))
    return allocations


def is_recursive(caller: Procedure, callee: Procedure) -> bool:
    return caller in procedures_from(callee)


def saved_bytes(values: Iterable[ir.Temp]) -> int:
    return sum(max(8, width_of(value.scalar) // 8) for value in values)
