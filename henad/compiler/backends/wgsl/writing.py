"""Writes a thread's code: one WGSL function, which goes on from where the thread paused and runs while it has fuel.

It stands on the names of `compiler/gpu/machine.wgsl`.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from henad.compiler import ir
from henad.compiler.backends.side_table import SideTable
from henad.compiler.backends.wgsl.blocks import BasicBlock, Edge, Given, OnStack, Procedure, as_blocks, procedures_from
from henad.compiler.backends.wgsl.hoisting import hoist_invariants
from henad.compiler.backends.wgsl.operations import TYPES, as_bits, expression, from_bits, literal, low_word
from henad.compiler.backends.wgsl.registers import Register, allocate, is_recursive, saved_bytes
from henad.compiler.backends.wgsl.simplifying import simplify
from henad.compiler.backends.wgsl.sorted_copies import SortedCopies, read_sorted_copies
from henad.compiler.backends.wgsl.values import Values
from henad.compiler.runtime import layout as at
from henad.compiler.strategies.folding import bits_of
from henad.compiler.strategies.loops import updates

_REGISTER_TYPES = {32: "u32", 64: "u64", 128: "vec2<u64>"}
_TINY = 2.0**-103  # as in `machine.wgsl`
_INFINITIES = {"f32": 0xFF << 55, "f64": 0x7FF << 52}  # at the top of a word
_FIRST_LABEL = 1  # 0 is that of a thread which has ended
_FIRST_SAVED = 8  # `machine.wgsl` saves its own words before the registers


@dataclass(frozen=True)
class ThreadCode:
    """Attributes:
    saved_words: Of 32 bits, for a thread that has paused.
    stack_bytes: Enough, but for recursion.
    places: By label, an author's line at which a thread can pause.
    calls: The functions of `machine.wgsl` that it calls.
    """

    text: str
    saved_words: int
    stack_bytes: int
    is_recursive: bool
    places: dict[int, ir.Place]
    calls: frozenset[str]
    totals: int


def thread_code(
    name: str,
    entry: ir.Function,
    table: SideTable,
    fixed: Mapping[str, Any],
    data: Callable[[ir.Data], Given],
    adds_up_totals: bool = False,
    sorted: SortedCopies | None = None,
) -> ThreadCode:
    """A thread that `adds_up_totals` keeps those of a shared loop in `totals`, and not in its context."""
    procedures = [as_blocks(entry, table)]
    for procedure in procedures:  # which grows, by those that are still called
        simplify(procedure, Values(fixed, data))
        if sorted:
            read_sorted_copies(procedure, sorted)
        if not procedure.is_rare:
            hoist_invariants(procedure)
        procedures += (
            each for each in dict.fromkeys(x.callee for x in procedure.blocks) if each not in (None, *procedures)
        )
    return _Writer(procedures_from(procedures[0]), adds_up_totals).code(name)


class _Writer:
    def __init__(self, procedures: list[Procedure], adds_up_totals: bool) -> None:
        self._procedures, self._allocations, self._adds_up_totals = procedures, allocate(procedures), adds_up_totals
        blocks = (block for procedure in procedures for block in procedure.blocks)
        self._labels = {block: label for label, block in enumerate(blocks, _FIRST_LABEL)}
        self._names: dict[ir.Temp, str] = {}
        self._lines: list[str] = []
        self._registers: dict[Register, None] = {}
        self._places: dict[int, ir.Place] = {}
        self._calls: set[str] = set()
        self._loop_count = self._totals = 0

    def code(self, name: str) -> ThreadCode:
        for procedure in self._procedures:
            self._procedure, self._own = procedure, self._allocations[procedure]
            last = len(procedure.blocks) - 1
            if procedure.is_rare and self._own.segments.loops:  # a driver is slow to compile a loop, so these share one
                self._write_loop(0, last, self._write_segments)
            else:
                self._lines.append(f"if pc - {self._labels[procedure.blocks[0]]}u <= {last}u {{")
                self._write_span(0, last)
                self._lines.append("}")
        registers = sorted(self._registers)
        offsets = list(itertools.accumulate((each.bits // 32 for each in registers), initial=_FIRST_SAVED))
        saved = list(zip(registers, offsets, strict=False))
        lines = [
            f"fn {name}(goes_on: bool) {{",
            *(f"var {each}: {_REGISTER_TYPES[each.bits]};" for each in registers),
            "if goes_on {",
            *(f"{each} = restored{each.bits}({offset}u);" for each, offset in saved),
            f"}} else {{ pc = {_FIRST_LABEL}u; sp -= {self._allocations[self._procedures[0]].frame_bytes}u; }}",
            "loop {",
            *self._lines,
            self._loop_end("pc == 0u", self._loop_count),
            "if pc != 0u && fault == 0u {",
            *(f"save{each.bits}({offset}u, {each});" for each, offset in saved),
            "}",
            "}",
        ]
        return ThreadCode(
            "\n".join(_indented(lines)),
            offsets[-1],
            sum(each.frame_bytes for each in self._allocations.values()),
            any(is_recursive(each, x.callee) for each in self._procedures for x in each.blocks if x.callee),
            self._places,
            frozenset(self._calls),
            self._totals,
        )

    def _loop_end(self, is_left: str, inner_loops: int) -> str:
        return f"if must_pause({inner_loops}) | ({is_left}) {{ break; }} }}"

    def _write_loop(self, first: int, last: int, write_body: Callable[[], Any]) -> None:
        is_inside, before = f"pc - {self._labels[self._procedure.blocks[first]]}u <= {last - first}u", self._loop_count
        self._lines.append(f"if {is_inside} {{ loop {{")
        write_body()
        self._lines += self._loop_end(f"!({is_inside})", self._loop_count - before), "}"
        self._loop_count += 1

    def _write_segments(self) -> None:
        for head in self._own.segments.heads():
            self._write_segment(head)

    def _write_span(self, first: int, last: int, header: BasicBlock | None = None) -> None:
        segments, place = self._own.segments, first
        while place <= last:
            block = segments.blocks[place]
            if block in segments.loops and block is not header:
                stop = segments.loops[block]
                self._write_loop(place, stop, functools.partial(self._write_span, place, stop, block))
                place = stop
            elif segments.head[block] is block:
                self._write_segment(block)
            place += 1

    def _write_segment(self, head: BasicBlock) -> None:
        own, label = self._own, self._labels[head]
        self._lines.append(f"if pc == {label}u {{")
        self._in_registers = {*own.live[head], *head.parameters}
        if own.segments.follows_call(head):
            self._in_registers -= {*head.parameters}
            self._take_results(head)
        for value in own.reads[head]:
            if value in self._in_registers:
                self._define(value, from_bits(self._register(own.register(value)), value.scalar))
        self._write_region(head)
        self._lines.append("}")
        later = own.segments.blocks[own.segments.position[head] :]
        if place := next((op.place for block in later for op in block.ops if op.place), None):
            self._places[label] = place

    def _write_region(self, block: BasicBlock) -> set[Any]:
        """The block and all of its segment that it dominates. Returns where control may go from there."""
        merges = self._own.segments.merges[block]
        for op in block.ops:
            self._write_op(op)
        for parameter in (each for merge in merges for each in merge.parameters):
            self._lines.append(f"var {self._name(parameter)}_in: {TYPES[parameter.scalar]};")
        targets: set[Any] = getattr(self, f"_write_{block.ending}")(block)
        for merge in merges:
            is_certain = targets == {merge}
            self._lines += [f"if pc == {self._labels[merge]}u {{"] * (not is_certain)
            for parameter in merge.parameters:
                self._define(parameter, f"{self._name(parameter)}_in")
            targets = (targets - {merge}) | self._write_region(merge)
            self._lines += ["}"] * (not is_certain)
        return targets

    # Endings

    def _write_goto(self, block: BasicBlock) -> set[Any]:
        return self._follow(block.edges[0])

    def _write_branch(self, block: BasicBlock) -> set[Any]:
        self._lines.append(f"if {self._text(block.operands[0])} {{")
        targets = self._follow(block.edges[0])
        self._lines.append("} else {")
        targets |= self._follow(block.edges[1])
        self._lines.append("}")
        return targets

    def _write_halt(self, block: BasicBlock) -> set[Any]:
        self._lines.append(f"check(true, {self._fault(block.operands[0])}); pc = 0u;")
        return {None}

    def _write_unreachable(self, block: BasicBlock) -> set[Any]:
        self._lines.append("pc = 0u;")
        return {None}

    def _write_return(self, block: BasicBlock) -> set[Any]:
        if self._procedure is self._procedures[0]:
            return self._write_unreachable(block)
        *results, label = block.operands
        self._assign(self._own.result_registers(each.scalar for each in results), results)
        self._lines.append(f"pc = {self._text(label)};")
        return {None}

    def _write_call(self, block: BasicBlock) -> set[Any]:
        after, entry, callee = block.edges[0].target, block.callee.blocks[0], self._allocations[block.callee]
        self._keep_for(after)
        if is_recursive(self._procedure, block.callee):
            for register, address in self._saved_across(after):
                self._lines.append(f"store{register.bits}({address}, {register});")
        arguments = [*block.operands, ir.Literal("i32", self._labels[after])]
        self._assign(map(callee.register, entry.parameters), arguments)
        if callee.frame_bytes:
            self._lines.append(f"sp -= {callee.frame_bytes}u; check(sp < stack_limit, {at.TOO_DEEP}u);")
        self._lines.append(f"pc = {self._labels[entry]}u;")
        return {None}

    def _take_results(self, after: BasicBlock) -> None:
        procedure = self._own.segments.incoming[after][0][0].callee
        callee = self._allocations[procedure]
        registers = callee.result_registers(each.scalar for each in after.parameters)
        for result, register in zip(after.parameters, registers, strict=True):
            self._define(result, from_bits(self._register(register), result.scalar))
        self._lines += [f"sp += {callee.frame_bytes}u;"] * bool(callee.frame_bytes)
        if is_recursive(self._procedure, procedure):
            for register, address in self._saved_across(after):
                self._lines.append(f"{register} = load{register.bits}({address});")

    def _saved_across(self, after: BasicBlock) -> Iterator[tuple[Register, str]]:
        offset = self._own.saved_at
        for value in self._own.live[after]:
            register = self._own.register(value)
            yield register, f"(sp >> 3u) + {offset // 8}u" + ", 0u" * (register.bits == 32)
            offset += saved_bytes([value])

    def _follow(self, edge: Edge) -> set[Any]:
        target, segments = edge.target, self._own.segments
        passed = list(zip(target.parameters, edge.operands, strict=True))
        if segments.head[target] is target:
            self._keep_for(target)
            changed = {to: each for to, each in passed if each is not to}
            self._assign(map(self._own.register, changed), changed.values())
        elif len(segments.incoming[target]) == 1:
            for parameter, operand in passed:
                self._define(parameter, self._text(operand))
            return self._write_region(target)
        else:
            self._lines += (f"{self._name(parameter)}_in = {self._text(operand)};" for parameter, operand in passed)
        self._lines.append(f"pc = {self._labels[target]}u;")
        return {target}

    def _keep_for(self, head: BasicBlock) -> None:
        made = [value for value in self._own.live[head] if value not in self._in_registers]
        self._assign(map(self._own.register, made), made)

    def _assign(self, registers: Iterable[Register], values: Iterable[Any]) -> None:
        for register, value in zip(registers, values, strict=True):
            self._lines.append(f"{self._register(register)} = {as_bits(self._text(value), value.scalar)};")

    # Values

    def _register(self, register: Register) -> str:
        self._registers[register] = None
        return str(register)

    def _name(self, value: ir.Temp) -> str:
        return self._names.setdefault(value, f"v{len(self._names)}")

    def _define(self, value: ir.Temp, text: str) -> None:
        self._lines.append(f"let {self._name(value)} = {text};")

    def _text(self, operand: Any) -> str:
        if type(operand) is OnStack:
            return f"(sp + {self._own.rooms[operand.room] + operand.offset}u)"
        if type(operand) is ir.Temp:
            return self._names[operand]
        text = literal(operand) if type(operand) is ir.Literal else str(operand.text)
        may_be_tiny = operand.scalar == "f32" and (type(operand) is Given or 0 < abs(operand.value) < _TINY)
        return f"watched({text})" if may_be_tiny else text

    def _fault(self, status: Any) -> str:
        """A status in 32 bits."""
        if type(status) is ir.Literal:
            return f"{status.value >> at.ERROR_BITS << 16 | status.value & 0xFFFF}u"
        return f"as_fault({self._text(status)})"

    def _write_op(self, op: ir.Op) -> None:
        texts = list(map(self._text, op.operands))
        if op.name == "check":
            self._lines.append(f"check({texts[0]}, {self._fault(op.operands[1])});")
        elif op.name == "c_function":
            self._calls.add(op.detail)
            call = f"{op.detail}({', '.join(texts)})"
            self._define(op.results[0], call) if op.results else self._lines.append(f"{call};")
        elif op.name == "clear":
            words = -(-op.operands[1].value // 8)  # type: ignore[union-attr]
            self._lines += (f"store64(({texts[0]} >> 3u) + {word}u, 0lu);" for word in range(words))
        elif op.name in ("load", "store") and self._adds_up_totals and op.detail.region.startswith("total "):
            number = int(op.detail.region.split()[1])
            self._totals, total = max(self._totals, number + 1), f"totals[{number}]"
            self._define(op.results[0], total) if op.results else self._lines.append(f"{total} = {texts[2]};")
        elif op.name in ("atomic_add", "exchange"):
            self._define(op.results[0], f"{op.name}32({_located(op, 'i32', texts)[1]}, {texts[2]})")
        elif op.name == "load":
            scalar = op.results[0].scalar
            size, place = _located(op, scalar, texts)
            self._define(op.results[0], _watched(op, from_bits(f"load{size}({place})", scalar), texts))
        elif op.name in (updates.SUM, updates.MOST, updates.LEAST):
            self._write_update(op, texts)
        elif op.name in ("store", updates.SET):
            scalar = op.operands[2].scalar
            size, place = _located(op, scalar, texts)
            value = as_bits(texts[2], scalar)
            # The collector reads a reference as a whole word.
            call = f"store64({place.rpartition(',')[0]}, u64({value}))" if scalar in ("ref", "ptr") else ""
            self._lines.append(f"{call or f'store{size}({place}, {value})'};")
        else:
            found = texts[0] if op.name == "same_as" else expression(op.name, op.results[0].scalar, op.operands, texts)
            self._define(op.results[0], _watched(op, found, texts))

    def _write_update(self, op: ir.Op, texts: Sequence[str]) -> None:
        scalar = op.operands[2].scalar
        size, place = _located(op, scalar, texts)
        function, arguments = "add_to_field", [place, as_bits(texts[2], scalar)]
        if op.name != updates.SUM:
            function = f"improve{size}"
            arguments += f"{_INFINITIES.get(scalar, 0)}lu", str(op.name == updates.LEAST).lower()
            self._loop_count += 1
        self._calls.add(function)
        self._lines.append(f"{function}({', '.join(arguments)});")


def _watched(op: ir.Op, text: str, operands: Sequence[str]) -> str:
    """The operations that can bring in a tiny single, of which `machine.wgsl` has to know."""
    if op.results[0].scalar != "f32":
        return text
    if op.name in ("load", "bitcast"):
        return f"watched({text})"
    if op.name == "fptrunc":
        return f"watched_result({text}, (bitcast<u64>({operands[0]}) << 1u) != 0lu)"
    factors = {"fmul": operands, "fdiv": operands[:1]}.get(op.name)
    return f"watched_result({text}, {' & '.join(f'({each} != 0.0)' for each in factors)})" if factors else text


def _located(op: ir.Op, scalar: ir.Scalar, texts: Sequence[str]) -> tuple[int, str]:
    """The bits to access, and where: a word of 8 bytes, with the half of it, or else an address. A base is a word's."""
    access, index = op.detail, op.operands[1]
    size = 32 if access.is_padded or scalar in ("ref", "ptr") else max(8, bits_of(scalar))
    stride = access.stride * (index != ir.word(0))
    if size < 32 or stride % 8:
        address = f"{texts[0]} + {access.offset % 2**32}u" + f" + {low_word(index, texts[1])} * {stride}u" * bool(
            stride
        )
        return size, address if size < 32 else f"({address}) >> 3u, (({address}) >> 2u) & 1u"
    base = op.operands[0]
    if type(base) is ir.Literal:
        word = f"{((base.value or 0) + access.offset) // 8 % 2**32}u"
    else:
        word = f"({texts[0]} >> 3u)" + f" + {access.offset // 8 % 2**32}u" * bool(access.offset // 8)
    word += f" + {low_word(index, texts[1])} * {stride // 8}u" * bool(stride)
    return size, word + f", {access.offset // 4 % 2}u" * (size == 32)


def _indented(lines: Iterable[str]) -> Iterator[str]:
    depth = 0
    for line in lines:
        yield " " * (depth - line.startswith("}")) + line
        depth += line.count("{") - line.count("}")
