"""Runs one routine on the GPU, once for each column of a table of words, which it reads and writes in place."""

import ctypes
import re
import time
from dataclasses import replace

import numpy as np

from henad.compiler import ir
from henad.compiler.backends import llvm, native
from henad.compiler.execution import CompiledState
from henad.compiler.gpu.memory import Capacity, MemoryMap
from henad.compiler.gpu.packing import Outgrown, Packer
from henad.compiler.gpu.shader import make_shader
from henad.compiler.gpu.words import FAULT, FIRST_MAIL, MET_TINY
from henad.compiler.library.primitives import c_function
from henad.compiler.program import Program
from henad.compiler.runtime import calls
from henad.compiler.runtime import layout as at
from henad.compiler.state import StateLayout
from henad.engine.gpu import adapters, driver
from henad.engine.gpu.adapters import Device, open_device
from henad.engine.gpu.rules import arithmetic, verdicts
from henad.engine.gpu.rules.machine import Machine

_MOST_BYTES, _MOST_SECONDS = 2**23, 300
# Edits to a shader, which make any device one that takes subnormal singles for zero.
FLUSHING_WITHOUT_DOUBLES = {
    r"opaque_f32\(x ([-+*]) y\)": r"flushed(flushed(x) \1 flushed(y))",
    "const FLUSHES": """
        fn flushed(x: f32) -> f32 {
            return float32(bitcast<u32>(x) & select(~0u, 1u << 31u, (bitcast<u32>(x) & 0x7F800000u) == 0u));
        }
        const FLUSHES""",
    r"fn comparable\(": """
        fn comparable(x: f32, other: f32) -> f32 { return flushed(as_written(x, other)); }
        fn as_written(""",
}
FLUSHING = FLUSHING_WITHOUT_DOUBLES | {
    r"opaque_f64\(f64\(x\)\);\n": "opaque_f64(f64(flushed(x)));\n",
    r"opaque_f32\(f32\(x\)\)": "flushed(f32(x))",
}


def hide_doubles(monkeypatch):
    """The device is opened anew, without them, and so rejects any shader that has one."""
    hiding = "from henad.engine.gpu import cards; cards.DOUBLES = 'none'; serve("
    monkeypatch.setattr(driver, "_START", driver._START.replace("serve(", hiding))
    monkeypatch.setattr(adapters, "_devices", {})


def plant(monkeypatch, edits):
    """Has the device compile each shader with these patterns replaced, and be tested anew."""
    compile, unmet = Device.compile, set(edits)

    def edited(device, text, *others):
        for pattern, replacement in edits.items():
            text, count = re.subn(pattern, replacement, text)
            unmet.difference_update([pattern] * count)
        assert not unmet  # by the first shader, which tests the arithmetic
        return compile(device, text, *others)

    monkeypatch.setattr(Device, "compile", edited)
    forget_verdicts(monkeypatch)


def forget_verdicts(monkeypatch):
    monkeypatch.setattr(arithmetic, "_tested", {})
    monkeypatch.setattr(verdicts, "recall", lambda *given: None)
    monkeypatch.setattr(verdicts, "keep", lambda *given: None)


def _main() -> None:
    calls.enter(-1)
    c_function("routine", None)
    calls.leave(0, 0, 0)


def shader_of(routine, program):
    return make_shader(program, _main, {"routine": routine}, False)


def run(shader, layout, table, avoids=frozenset()):
    """`table` is `[word, run]`. Returns it as the runs have left it, and each one's status."""
    capacity = Capacity({}, 4096, avoids=avoids)
    while True:
        try:
            mail = _mail_after(shader, layout, capacity, table)
        except Outgrown as lack:
            capacity = replace(capacity, heap=2 * lack.amount)
            continue
        places, numbers = np.divmod(mail[FAULT], 1 << 16)
        heap = capacity.heap * (8 if at.OUT_OF_MEMORY in numbers else 1)
        larger = replace(capacity, heap=heap, recursion=capacity.recursion * (8 if at.TOO_DEEP in numbers else 1))
        if larger == capacity or larger.heap + larger.recursion > _MOST_BYTES:
            found, statuses, again = mail[FIRST_MAIL:], places << at.ERROR_BITS | numbers, numbers == MET_TINY
            if again.any():  # only those, so that the others show what the faster shader gives
                found[:, again], statuses[again] = run(shader, layout, table[:, again], frozenset([MET_TINY]))
            return found, statuses.tolist()
        capacity = larger


def _mail_after(shader, layout, capacity, table):
    memory = MemoryMap(layout, (), shader, capacity, 1)
    packer, image = Packer(memory, shader), np.zeros((1, memory.stack_limit // 8), np.int64)
    used, words = packer.pack(CompiledState(layout, None), image[0]), FIRST_MAIL + len(table)
    machine = Machine(open_device(), shader, memory, packer.constants, image[:, :used], table.shape[1], 1, words)
    machine.post(FIRST_MAIL, table)
    deadline = time.monotonic() + _MOST_SECONDS
    for _ in machine.go():
        if time.monotonic() > deadline:
            raise TimeoutError("a run does not end")
    return machine.mail(words)


def on_both(write, given):
    """`write(body, words)` adds IR on a row of `given`, and returns words. Gives the CPU's, then the GPU's."""
    address, on_cpu, on_gpu, access = ir.Temp("i64"), ir.Body(), ir.Body(), ir.Access("", 8)
    base, places = ir.emit(on_cpu, "reference", "ptr", address), range(given.shape[1])
    results = write(on_cpu, [ir.emit(on_cpu, "load", "i64", base, ir.word(each), detail=access) for each in places])
    on_cpu += (ir.Op("store", (), (base, ir.word(place), each), access) for place, each in enumerate(results))
    words = [ir.emit(on_gpu, "c_function", "i64", ir.word(FIRST_MAIL + each), detail="mail") for each in places]
    for place, each in enumerate(write(on_gpu, words), FIRST_MAIL):
        on_gpu.append(ir.Op("c_function", (), (ir.word(place), each), "set_mail"))

    table = np.zeros((len(given), max(len(results), len(places))), np.int64)
    table[:, places] = given.view(np.int64)
    program = Program(StateLayout({}, for_gpu=True), lambda value: False)
    shader = shader_of(ir.Function("routine", (), (), [*on_gpu, ir.Exit("return")]), program)
    found, statuses = run(shader, program.layout, table.T)
    assert not any(statuses)

    text = llvm.exports_text({"routine": ir.Function("routine", [address], (), [*on_cpu, ir.Exit("return")])})
    code = native.LoadedCode(native.emitted(native.optimised(text)))
    routine = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(code.address("routine"))
    for row in table:
        routine(row.ctypes.data)
    return table[:, : len(results)].view(np.uint64), found.T[:, : len(results)].view(np.uint64)
