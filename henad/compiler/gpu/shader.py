"""Puts a program's routines together as one WGSL module."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.annotated import deep_recursion
from henad.compiler.backends.side_table import SideTable
from henad.compiler.backends.wgsl.blocks import Given
from henad.compiler.backends.wgsl.sorted_copies import SortedCopies
from henad.compiler.backends.wgsl.writing import ThreadCode, thread_code
from henad.compiler.frontend.functions import runtime_function
from henad.compiler.gpu import runtime, words
from henad.compiler.gpu.linking import Linker, RuntimeLinker, for_gpu, nothing
from henad.compiler.gpu.maths import Tabulated
from henad.compiler.passes.checkpoints import place_checkpoints
from henad.compiler.program import Program
from henad.compiler.runtime import calls, heap
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column, StateLayout
from henad.compiler.strategies import Decision
from henad.compiler.strategies.loops import ordered_sums
from henad.compiler.strategies.loops.threads import LoopsOnThreads
from henad.compiler.types import storage

_ALLOCATE, _SWAP = map(runtime_function, (heap.allocate, heap.swap_columns))
_FIXED: dict[str, Any] = {
    "state": ir.Literal("ptr", words.STATE),
    "context": Given("ptr", "context"),
    "stack": Given("ptr", "sp"),
    "routine": ir.word(0),
    "room": ir.word(0),
    "in_lanes": ir.FALSE,
    "in_shared_loop": ir.FALSE,
    f"state {at.TAKES_ONE_JOB}": ir.word(0),
    # The host stops a thread that has paused, and each call checks the stack itself.
    f"state {at.INTERRUPT}": ir.word(0),
    f"context {at.STACK_LIMIT}": ir.word(0),
}
_WITHOUT_ALLOCATING = {f"context {at.WRITABLE_FROM}": ir.word(at.ON_STACK), f"state {at.TAKES_ONE_JOB}": ir.word(1)}


@dataclass(frozen=True, eq=False)
class Shader:
    """Attributes:
    text: Without the definitions of `numbers.wgsl`, which depend on the device.
    work: None if each run has one thread.
    threads_allocate: Whether each thread of a parallel pass needs a context.
    constants: The block of `table.constants`, as 64-bit words. Those at `references` are addresses on the host.
    tabulated: The maths calls that the host answers, by their numbers.
    float_sums: By table, the most of them in one shared loop. The heap needs room for their terms.
    """

    text: str
    main: ThreadCode
    work: ThreadCode | None
    allocates: bool
    threads_allocate: bool
    table: SideTable
    constants: np.ndarray
    references: list[int]
    tabulated: dict[int, Tabulated]
    decisions: list[Decision]
    float_sums: dict[str, int]

    @property
    def has_wide_atomics(self) -> bool:
        return _has_wide_atomics(self.work)


def _has_wide_atomics(work: ThreadCode | None) -> bool:
    return work is not None and "improve64" in work.calls


def make_shader(
    program: Program, main: Any, routines: Mapping[str, ir.Function], has_threads: bool, has_atomics: bool = False
) -> Shader:
    """`main` is what each run's thread does, in the compiled subset. It calls `routines` as a `c_function`.

    `c_function("make_pass", None, jobs)` has the routine "work" do that many jobs in parallel.
    """
    with deep_recursion():
        decisions, sums = list[Decision](), dict[str, int]()
        make_pass = for_gpu(runtime.pass_on_threads if has_threads else runtime.pass_on_one_thread)
        entry = _lowered(program, for_gpu(main), {**routines, "make_pass": make_pass})
        forked = [_lowered(program, routines["work"], {})] if has_threads else []
        if has_threads:
            loops = LoopsOnThreads(entry, program.layout, decisions, has_atomics=has_atomics)
            entry = loops.rewritten(lambda turns: forked.append(turns) or len(forked) - 1)  # type: ignore[func-returns-value]
            for floats in filter(None, (each.floats for each in loops.loops)):
                sums[floats.rows.table] = max(sums.get(floats.rows.table, 0), len(floats.totals))
        return _assembled(program, entry, forked, decisions, sums)


def work_in_order(program: Program, routine: ir.Function) -> list[ir.Statement]:
    """What one thread would repeat of it, even where a run has many."""
    with deep_recursion():
        loops = LoopsOnThreads(_lowered(program, routine, {}), program.layout, [], has_atomics=True)
        return list(loops.work_in_order())


def _lowered(program: Program, function: ir.Function, named: Mapping[str, ir.Function]) -> ir.Function:
    copy = Linker(named).linked(function)
    if keep_on_stack := program.stack_allocation():
        keep_on_stack(copy)
    place_checkpoints(copy, _ALLOCATE, *map(runtime_function, (heap.collect, calls.must_stop)))
    return copy


def _assembled(
    program: Program, entry: ir.Function, forked: list[ir.Function], decisions: list[Decision], sums: dict[str, int]
) -> Shader:
    fixed = _FIXED | _column_addresses(program.layout, ir.reachable([entry, *forked]))
    fixed[f"state {at.HAS_THREADS}"] = ir.word(int(bool(forked)))
    allocates, tabulated = _ALLOCATE in ir.reachable(forked), dict[Tabulated, int]()
    # Where nothing is allocated, nothing needs collecting.
    idle = {"collect": nothing(1), "flag_shared_objects": nothing(0), "charge_parallel_calls": nothing(0)}
    allocates_at_all = _ALLOCATE in ir.reachable([entry, *forked])
    terms = {ordered_sums.ROOM: for_gpu(runtime.room_for_terms)}
    roots = [RuntimeLinker(terms | ({} if allocates_at_all else idle), tabulated).linked(entry)]
    if forked:
        named = {ordered_sums.ROOM: for_gpu(runtime.place_of_terms)} | ({} if allocates else {"own_rows": nothing(4)})
        jobs = for_gpu(runtime.take_stretch_of_jobs if allocates else runtime.take_jobs_in_turn)
        passes = [Linker({"forked": each}).linked(jobs) for each in forked]
        roots.append(RuntimeLinker(named, tabulated).linked(_choice_among(passes)))
    table = SideTable(ir.reachable(roots))
    data = functools.partial(_constant, table)
    main, work = thread_code("main_code", roots[0], table, fixed, data), None
    if forked:
        in_work = fixed | {"in_shared_loop": ir.TRUE} | ({} if allocates else _WITHOUT_ALLOCATING)
        work = thread_code("work_code", roots[1], table, in_work, data, True, _sorted_copies(program.layout, fixed))
    constants, references = _constant_block(program, table)
    text = _text(main, work, len(program.layout.growing), len(constants))
    numbered = {number: call for call, number in tabulated.items()}
    return Shader(
        text, main, work, allocates_at_all, allocates, table, constants, references, numbered, decisions, sums
    )


def _choice_among(passes: list[ir.Function]) -> ir.Function:
    """A function that calls the one which was forked."""
    chosen = ir.emit(body := ir.Body(), "c_function", "i64", detail="forked_routine")
    for number, each in enumerate(passes):
        is_chosen = ir.emit(body, "eq", "bool", chosen, ir.word(number))
        body.append(ir.If((is_chosen,), [ir.Call(each, (), ()), ir.Exit("return")], []))
    return ir.Function("forked", [], (), [*body, ir.Exit("return")])


def _column_addresses(layout: StateLayout, functions: list[ir.Function]) -> dict[str, Given]:
    """All runs have their columns in the same places, but for those that change places."""
    swaps: list[Any] = [x for each in functions for x in ir.walk(each.body) if getattr(x, "function", None) is _SWAP]
    swapped = {operand.value for call in swaps for operand in call.operands}
    return {
        f"state {column.word}": Given("ptr", f"given.columns[{number // 4}][{number % 4}]")
        for number, column in enumerate(layout.growing)
        if column.word not in swapped
    }


def _sorted_copies(layout: StateLayout, addresses: Mapping[str, Given]) -> SortedCopies | None:
    def address(column: Column) -> Given:
        return addresses[f"state {column.word}"]

    pairs = {each: each.sorted_copy for each in layout.growing if each.sorted_copy}
    if not pairs:
        return None
    (order,) = {order for _, order in pairs.values()}
    return SortedCopies(address(order), {address(each): address(copy) for each, (copy, _) in pairs.items()})


def _constant(table: SideTable, data: ir.Data) -> Given:
    offset, scalar = table.constant_offset(data), data.scalar
    parts = [f"given.constants[{each // 4}][{each % 4}]" for each in range(offset // 4, offset // 4 + 4)]
    word, high = (f"joined(vec2({parts[each]}, {parts[each + 1]}))" for each in (0, 2))
    narrow = f"(({parts[0]} >> {8 * (offset % 4)}u) & {(1 << 8 * min(4, ir.BYTES[scalar])) - 1}u)"
    texts = {"i64": word, "f64": f"float64({word})", "i128": f"vec2({word}, {high})", "f32": f"float32({parts[0]})"}
    return Given(scalar, (texts | {"bool": f"({narrow} != 0u)"}).get(scalar, narrow))


def _constant_block(program: Program, table: SideTable) -> tuple[np.ndarray, list[int]]:
    block, references = np.zeros(-(-table.constant_bytes // 16) * 2, np.int64), list[int]()
    for constant, offset in table.constants.items():
        program.constants.write(constant.type, block.ctypes.data + offset, constant.value)
        references += range(offset // 8, offset // 8 + (storage(constant.type.layout).shape >> 32))
    return block, references


def _text(main: ThreadCode, work: ThreadCode | None, columns: int, constant_words: int) -> str:
    totals = work.totals if work else 0
    numbers = {name: value for name, value in vars(words).items() if name.isupper()} | {
        "COLUMN_VECTORS": columns // 4 + 1,
        "CONSTANT_VECTORS": constant_words // 2,
        "MAIN_SAVED_WORDS": main.saved_words,
        "TOTALS": max(1, totals),
        "OUT_OF_MEMORY": at.OUT_OF_MEMORY,
        "TOO_DEEP": at.TOO_DEEP,
    }
    additions = " ".join(f"add_to_group({number}u, totals[{number}]);" for number in range(totals))
    files = ["machine", "updates", *["wide_updates"] * _has_wide_atomics(work)]
    parts = [
        *(f"const {name} = {value};" for name, value in numbers.items()),
        f"const HAS_THREADS = {str(bool(work)).lower()};",
        f"const ADDS_UP = {str(bool(totals)).lower()};",
        *(Path(__file__).with_name(f"{name}.wgsl").read_text(encoding="utf-8") for name in files),
        f"fn add_totals_to_group() {{ {additions} }}",
        main.text,
        work.text if work else "fn work_code(goes_on: bool) {}",
    ]
    return "\n".join(parts)
