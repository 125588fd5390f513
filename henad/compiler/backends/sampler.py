"""Samples where the threads of this process are, in a handler of the timer's signal. See `lines.py`."""

import contextlib
import ctypes
import functools
import platform
import signal
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from henad.compiler import cache
from henad.compiler.backends import native
from henad.errors import HenadError

SET_TOP = "henad.set_top"
# In the upper half of a word on the stack. The lower half has the place of a call that is under way, or 0.
CALL_MARK = 0x4EAD_11E5
_SECONDS_BETWEEN = 0.001  # a kernel may round this up to its own tick
_MOST_SAMPLES = 2**21
# Where a `ucontext_t` has the instruction's address. On macOS that is behind a pointer.
_ADDRESS_AT = {
    ("linux", "x86_64"): (168,),
    ("linux", "aarch64"): (440,),
    ("darwin", "x86_64"): (48, 144),
    ("darwin", "arm64"): (48, 272),
}
# A `struct sigaction`, with the flags SA_SIGINFO and SA_RESTART.
_ACTIONS = {"linux": ("P128xi12x", 0x4 | 0x1000_0000), "darwin": ("P4xi", 0x40 | 0x2)}

_TEXT = """
@key = global i64 0
@samples = global ptr null
@count = global i64 0
@phase = global ptr null
declare ptr @pthread_getspecific(i64)
declare i32 @pthread_setspecific(i64, ptr)
declare i64 @pthread_self()

define void @{set_top}(ptr %top) nounwind {{
  %key = load i64, ptr @key
  call i32 @pthread_setspecific(i64 %key, ptr %top)
  ret void
}}

define void @handle(i32 %signal, ptr %info, ptr %context0) nounwind {{
start:
  %bottom = call ptr @llvm.frameaddress.p0(i32 0)
  {read_address}
  %key = load i64, ptr @key
  %top = call ptr @pthread_getspecific(i64 %key)
  %is_outside = icmp eq ptr %top, null
  br i1 %is_outside, label %found, label %inside
inside:
  %its_table = load volatile i64, ptr %top
  br label %scan
scan:
  %at = phi ptr [%bottom, %inside], [%next, %look]
  %has_ended = icmp uge ptr %at, %top
  br i1 %has_ended, label %found, label %look
look:
  %word = load volatile i64, ptr %at
  %place = xor i64 %word, {mark}
  %less_one = sub i64 %place, 1
  %is_call = icmp ult i64 %less_one, 4294967295
  %next = getelementptr i64, ptr %at, i64 1
  br i1 %is_call, label %found, label %scan
found:
  %table = phi i64 [0, %start], [%its_table, %scan], [%its_table, %look]
  %call = phi i64 [0, %start], [0, %scan], [%place, %look]
  %row = atomicrmw add ptr @count, i64 1 monotonic
  %fits = icmp ult i64 %row, {most}
  br i1 %fits, label %write, label %end
write:
  %phase_at = load ptr, ptr @phase
  %phase = load volatile i64, ptr %phase_at
  %thread = call i64 @pthread_self()
  %part0 = insertvalue {{i64, i64, ptr, i64, i64}} poison, i64 %phase, 0
  %part1 = insertvalue {{i64, i64, ptr, i64, i64}} %part0, i64 %table, 1
  %part2 = insertvalue {{i64, i64, ptr, i64, i64}} %part1, ptr %context{depth}, 2
  %part3 = insertvalue {{i64, i64, ptr, i64, i64}} %part2, i64 %call, 3
  %sample = insertvalue {{i64, i64, ptr, i64, i64}} %part3, i64 %thread, 4
  %samples = load ptr, ptr @samples
  %its_row = getelementptr [5 x i64], ptr %samples, i64 %row
  store {{i64, i64, ptr, i64, i64}} %sample, ptr %its_row
  br label %end
end:
  ret void
}}
"""
_c = ctypes.CDLL(None)


class Sample(NamedTuple):
    """`table` tells the routine, and is 0 outside all of them. `call` is the place of the innermost call, or 0."""

    phase: int
    table: int
    address: int
    call: int
    thread: int


def words(address: int, count: int) -> np.ndarray:
    return np.ctypeslib.as_array((ctypes.c_int64 * count).from_address(address))


def identity() -> str:
    """Of all that a profile's code depends on, besides its text."""
    return cache.source_digest(str(Path(__file__).parent))


@functools.cache
def load() -> native.LoadedCode:
    offsets = _ADDRESS_AT.get((sys.platform, platform.machine()))
    if offsets is None:
        raise HenadError("compiled rules can be profiled on Linux and macOS, with an x86-64 or an ARM processor")
    reads = "\n".join(
        f"%at{depth} = getelementptr i8, ptr %context{depth}, i64 {offset}\n"
        f"%context{depth + 1} = load ptr, ptr %at{depth}"
        for depth, offset in enumerate(offsets)
    )
    text = _TEXT.format(
        set_top=SET_TOP, read_address=reads, depth=len(offsets), mark=CALL_MARK << 32, most=_MOST_SAMPLES
    )
    code = native.LoadedCode(native.object_code(text, lambda: text))
    _c.pthread_key_create(ctypes.c_void_p(code.address("key")), None)
    code.publish(SET_TOP)
    return code


@functools.cache
def _room() -> np.ndarray:
    """It stays, since another thread may still be in the handler when the sampling ends."""
    return np.zeros((_MOST_SAMPLES, len(Sample._fields)), np.int64)


@contextlib.contextmanager
def sampling(phase_at: int) -> Iterator[list[Sample]]:
    """The list is filled at the end, with samples at equal steps of CPU time. Each has the word at `phase_at`."""
    code, samples = load(), list[Sample]()
    for name, value in (("samples", _room().ctypes.data), ("count", 0), ("phase", phase_at)):
        words(code.address(name), 1)[0] = value
    layout, flags = _ACTIONS[sys.platform]
    before = ctypes.create_string_buffer(struct.calcsize(layout))
    _c.sigaction(signal.SIGPROF, struct.pack(layout, code.address("handle"), flags), before)
    signal.setitimer(signal.ITIMER_PROF, _SECONDS_BETWEEN, _SECONDS_BETWEEN)
    try:
        yield samples
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        _c.sigaction(signal.SIGPROF, struct.pack(layout, signal.SIG_IGN, 0), None)  # which drops one that is pending
        _c.sigaction(signal.SIGPROF, before, None)
        samples += map(Sample._make, _room()[: words(code.address("count"), 1)[0]].tolist())
