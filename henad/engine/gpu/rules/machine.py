"""The host's side of `compiler/gpu/machine.wgsl`: the buffers of some runs, and the dispatches that move them on."""

import struct
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from henad.compiler.backends.wgsl.definitions import FloatSupport, with_definitions
from henad.compiler.gpu import words
from henad.compiler.gpu.memory import MemoryMap
from henad.compiler.gpu.shader import Shader
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.memory import MOST_GROUPS
from henad.engine.gpu.messages import CALL_FORMAT, DISPATCH, WRITE, Binding, Command, Span
from henad.engine.gpu.rules.arithmetic import arithmetic_of
from henad.engine.gpu.rules.tables import MathsTable

# The turns of its loops after which a thread pauses. A software driver has 65,535 for up to 16 threads together.
_FUEL, _SOFTWARE_FUEL = 4096, 3500
_WAIT_S, _MOST_ROUNDS = 0.1, 512
_GIVEN_WORDS = 16
_COUNTERS_PER_RUN = 4
_MOST_SINGLE_WRITES, _WORDS_PER_WRITE = 256, 2**19
_pack_call = struct.Struct(CALL_FORMAT).pack


def compile_shader(device: Device, shader: Shader, avoids: frozenset[int], cancelled: Callable[[], bool]) -> int:
    entry_points = ("fill", "run_main", *["run_work"] * bool(shader.work))
    flushes, goes_round = arithmetic_of(device).flushes, words.MET_TINY in avoids
    floats = FloatSupport(flushes and goes_round, device.adapter.has_doubles)
    text = with_definitions(f"const WATCHES = {str(flushes and not goes_round).lower()};\n{shader.text}", floats)
    return device.compile(text, entry_points, _bindings(shader, [0] * 7), cancelled)


def _bindings(shader: Shader, sizes: list[int]) -> list[Binding]:
    names = ("given", "memory", "mailboxes", "saved", "counters", "table", "images")
    pairs = zip(names, sizes, strict=True)
    own = [Binding(name, size, writable=name in names[1:5], is_uniform=name == "given") for name, size in pairs]
    atomic = ("atomic_memory", "wide_atomic_memory")[: 1 + shader.has_wide_atomics]
    return [*own, *(Binding(name, 0, writable=True, alias_of="memory") for name in atomic)]


def saved_bytes(shader: Shader, threads: int) -> int:
    """For one run."""
    return 4 * (shader.main.saved_words + (threads * shader.work.saved_words if shader.work else 0))


class Machine:
    """`images` has a row for each run, or one for all.

    One buffer holds too few runs to keep a card busy with a thread for each. So they can be divided among `banks`, each
    with buffers of its own, which step at the same time. That needs one image for all.
    """

    def __init__(
        self,
        device: Device,
        shader: Shader,
        memory: MemoryMap,
        constants: np.ndarray,
        images: np.ndarray,
        runs: int,
        banks: int,
        mail_words: int,
        cancelled: Callable[[], bool] = bool,
    ) -> None:
        self._device, self._shader, self._memory, self.runs, self._cancelled = device, shader, memory, runs, cancelled
        self._banks, runs = banks, -(-runs // banks)
        self._bank_runs = runs
        self._stride = 1 if shader.work else min(runs, words.RUNS_SIDE_BY_SIDE)
        self._table, self._rounds_per_tick = MathsTable(shader.tabulated), 1.0
        self._rounds_without_ticks = 0
        places, given = -(-runs // self._stride) * self._stride, self._given(constants, images)
        counters = runs * (_COUNTERS_PER_RUN + 2 * max(1, shader.work.totals if shader.work else 0))
        sizes = [
            len(given),
            places * memory.bytes,
            8 * runs * mail_words,
            runs * saved_bytes(shader, memory.threads),
            4 * (words.FIRST_REQUEST + words.REQUESTS * words.REQUEST_WORDS + counters),
            self._table.entries.nbytes,
            images.nbytes,
        ]
        number = compile_shader(device, shader, memory.capacity.avoids, cancelled)
        self._id = device.allocate(self, number, _bindings(shader, sizes), banks)
        self._commands: list[Command] = [(WRITE, "given", 0, given)]
        self._upload(images.ravel())
        groups = -(-places * images.shape[1] // words.THREADS_PER_GROUP)
        self._add_dispatch("fill", min(groups, MOST_GROUPS), -(-groups // MOST_GROUPS))

    def _upload(self, images: np.ndarray) -> None:
        """A buffer starts as zeros, and so does most of a large run."""
        for start in range(0, len(images), _WORDS_PER_WRITE):
            piece = images[start : start + _WORDS_PER_WRITE]
            if piece[0] or piece.any():
                self._device.driver.ask(
                    "write", self._id, "images", 8 * start, raw=piece.data, cancelled=self._cancelled
                )

    def _given(self, constants: np.ndarray, images: np.ndarray) -> bytes:
        memory, is_software = self._memory, self._device.adapter.is_software
        fields = [0, self._bank_runs, memory.threads, self._stride, memory.bytes // 8, images.shape[1], len(images)]
        fields += [_SOFTWARE_FUEL if is_software else _FUEL, is_software, memory.context, memory.stack_limit]
        fields += [memory.stack_top, memory.thread_bytes, memory.thread_stack_bytes]
        given = np.zeros(_GIVEN_WORDS + 2 * words.SHARED_WORDS + len(memory.columns) // 4 * 4 + 4, np.uint32)
        given[: len(fields)] = fields
        given[_GIVEN_WORDS + 2 * words.SHARED_WORDS :][: len(memory.columns)] = memory.columns
        return given.tobytes() + constants.tobytes()

    def share(self, shared: np.ndarray) -> None:
        self._commands.append((WRITE, "given", 4 * _GIVEN_WORDS, shared.tobytes()))

    def post(self, first: int, mail: np.ndarray) -> None:
        """`mail` is `[word, run]`."""
        if mail.size:
            mail = mail.reshape(-1, self.runs)
            padded = np.zeros((len(mail), self._banks * self._bank_runs), np.int64)
            padded[:, : self.runs] = mail
            padded[0, self.runs :] = words.DROPPED * (first == words.FAULT)
            for bank, part in enumerate(np.hsplit(padded, self._banks)):
                self._commands.append((WRITE, "mailboxes", 8 * first * self._bank_runs, part.tobytes(), bank))

    def mail(self, count: int) -> np.ndarray:
        banks = self._read("mailboxes", 8 * count * self._bank_runs).view(np.int64)
        return banks.reshape(self._banks, count, -1).transpose(1, 0, 2).reshape(count, -1)[:, : self.runs]

    def only_run(self) -> np.ndarray:
        """A copy of its block of memory."""
        assert self.runs == 1
        size = self._memory.stack_limit
        return self._read("memory", size).view(np.int64).copy()

    def read_run(self, run: int, spans: Sequence[Span]) -> np.ndarray:
        """Those bytes of its block, one span after another. Only where runs have threads is a block in one piece."""
        assert self._shader.work
        return self._read_spans("memory", [(run * self._memory.bytes + first, size) for first, size in spans])

    def write_run(self, run: int, address: int, data: bytes) -> None:
        assert self._shader.work
        self._commands += [(WRITE, "memory", run * self._memory.bytes + address, data)] * bool(data)

    def go(self, ticks: int = 0) -> Iterator[None]:
        """Starts each run that has no fault. Until all have ended, it yields about ten times a second.

        The host cannot see how many rounds of dispatches that takes. It guesses from the `ticks` that are to be done.
        """
        expected = int(ticks * self._rounds_per_tick) if ticks else self._rounds_without_ticks
        done, rounds = 0, min(expected + 1, _MOST_ROUNDS)
        asked = words.REQUESTS * words.REQUEST_WORDS * bool(self._shader.tabulated)
        self._commands.append((WRITE, "counters", 0, bytes(4)))
        while True:
            began = time.perf_counter()
            self._add_rounds(rounds, starts=not done)
            counters, done = self._read("counters", 4 * (words.FIRST_REQUEST + asked)).view(np.uint32), done + rounds
            counters = counters.reshape(self._banks, -1)
            if (needed := counters[:, 0].max()) < done % 2**32:
                if ticks:
                    self._rounds_per_tick = needed / ticks
                else:
                    self._rounds_without_ticks = int(needed)
                return
            requests = counters[:, words.FIRST_REQUEST :].reshape(-1, words.REQUEST_WORDS)
            if has_asked := requests[:, 0].any():
                self._answer(requests)
            affordable = max(1, int(rounds * _WAIT_S / (time.perf_counter() - began)))
            rounds = min(affordable, 2 if has_asked else max(4, done // 2), _MOST_ROUNDS)
            yield

    def _add_rounds(self, rounds: int, starts: bool) -> None:
        for number in range(rounds):
            self._add_dispatch("run_main", -(-self._bank_runs // words.RUNS_SIDE_BY_SIDE), 1, starts and not number)
            if self._shader.work:
                self._add_dispatch("run_work", self._memory.threads // words.THREADS_PER_GROUP, self.runs)

    def _answer(self, requests: np.ndarray) -> None:
        changed, entries = self._table.answer(requests[requests[:, 0] != 0]), self._table.entries
        if changed is None or len(changed) > _MOST_SINGLE_WRITES:
            self._commands.append((WRITE, "table", 0, entries.tobytes()))
        else:
            self._commands += ((WRITE, "table", 32 * each, entries[each].tobytes()) for each in changed)
        self._commands.append((WRITE, "counters", 4 * words.FIRST_REQUEST, bytes(requests.nbytes // self._banks)))

    def _add_dispatch(self, entry_point: str, across: int, down: int, starts: bool = False) -> None:
        self._commands.append((DISPATCH, entry_point, 0, _pack_call(starts, 0, 0, 0, 0), across, down, 1))

    def _read(self, buffer: str, size: int) -> np.ndarray:
        """That much of each bank's."""
        return self._read_spans(buffer, [(0, size)])

    def _read_spans(self, buffer: str, spans: Sequence[Span]) -> np.ndarray:
        commands, self._commands = self._commands, []
        data = self._device.driver.ask("run", self._id, commands, buffer, spans, cancelled=self._cancelled)
        return np.frombuffer(data or b"", np.uint8)
