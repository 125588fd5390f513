"""The driver process: it owns the device and does what `henad.engine.gpu.driver` asks.

wgpu aborts its process when a device is lost, and drivers write to stderr. Here neither can harm a study.
"""

import contextlib
import itertools
import os
import signal
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from henad.engine.gpu import cards
from henad.engine.gpu.messages import (
    CALL_FORMAT,
    CLEAR,
    DISPATCH,
    WRITE,
    Adapter,
    Binding,
    Command,
    GpuError,
    OutOfMemory,
    Piece,
    Span,
)

_STORAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
_STAGING = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
_CALL_BYTES = struct.calcsize(CALL_FORMAT)
# The device works on one submission while the next is encoded, and no watchdog sees a long one.
_DISPATCHES_PER_SUBMISSION = 24
_STAGING_BYTES = 8 << 20
_ORPHAN_CHECK_S = 0.2
_MOST_PERCENT_OF_MEMORY = 90


@dataclass(frozen=True)
class _Bank:
    buffers: dict[str, Any]
    sides: list[Any]


@dataclass(frozen=True)
class _Batch:
    banks: list[_Bank]
    pipelines: dict[str, Any]


class Server:
    """Each public method but `receive` is a request."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._socket = connection, socket.socket(fileno=os.dup(connection.fileno()))
        # Not OpenGL, which lists each card again. Beyond the budget, a driver may quietly use the host's slow memory.
        set_instance_extras(backends=["Primary"], budget_for_device_creation=_MOST_PERCENT_OF_MEMORY)
        self._adapters = wgpu.gpu.enumerate_adapters_sync()
        self._batches: dict[int, _Batch] = {}
        self._numbers: dict[tuple, int] = {}
        self._shaders: list[tuple[Any, dict[str, Any]]] = []
        self._device: Any = None
        self._staging: Any = None
        self._received = bytearray()

    def adapters(self, with_uuids: bool) -> list[Adapter]:
        return cards.describe(self._adapters, with_uuids)

    def first_cuda_uuid(self) -> str | None:
        return cards.first_cuda_uuid()

    def open(self, index: int) -> None:
        adapter = self._adapters[index]
        limits = {name: value for name, value in adapter.limits.items() if "compute" in name or "buffer" in name}
        limits["max-immediate-size"] = _CALL_BYTES
        features = [*cards.FEATURES, *{cards.DOUBLES, cards.WIDE_ATOMICS} & adapter.features]
        self._device = adapter.request_device_sync(required_features=features, required_limits=limits)
        self._staging = self._device.create_buffer(size=_STAGING_BYTES, usage=_STAGING)

    def compile(self, *shader: Any) -> int:
        """Takes the arguments of `_pipelines`, and returns the shader's number."""
        if shader not in self._numbers:
            self._shaders.append(self._pipelines(*shader))
            self._numbers[shader] = len(self._shaders) - 1
        return self._numbers[shader]

    def _pipelines(self, code: str, entry_points: tuple[str, ...], kinds: tuple[str, ...]) -> tuple[Any, Any]:
        group = self._device.create_bind_group_layout(
            entries=[
                {"binding": index, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
                for index, kind in enumerate(kinds)
            ]
        )
        layout = self._device.create_pipeline_layout(bind_group_layouts=[group], immediate_size=_CALL_BYTES)
        module = self._device.create_shader_module(code=code)

        def pipeline(name: str) -> Any:
            return self._device.create_compute_pipeline(layout=layout, compute={"module": module, "entry_point": name})

        with ThreadPoolExecutor(len(entry_points)) as pool:  # a driver takes seconds for each of a rule's
            return group, dict(zip(entry_points, pool.map(pipeline, entry_points), strict=True))

    def allocate(self, batch: int, shader: int, bindings: list[Binding], banks: int) -> None:
        """Buffers start as zeros. Each bank has all of them, and does each dispatch."""
        group, pipelines = self._shaders[shader]
        self._batches[batch] = _Batch([self._bank(group, bindings) for _ in range(banks)], pipelines)

    def _bank(self, group: Any, bindings: list[Binding]) -> _Bank:
        own = [binding for binding in bindings if not binding.alias_of]
        buffers = {b.name: self._device.create_buffer(label=b.name, size=b.bytes, usage=_STORAGE) for b in own}
        first = [binding.alias_of or binding.name for binding in bindings]
        sides = [
            self._device.create_bind_group(
                layout=group,
                entries=[{"binding": index, "resource": {"buffer": buffers[name]}} for index, name in enumerate(names)],
            )
            for names in (first, [binding.swaps_with or name for binding, name in zip(bindings, first, strict=True)])
        ]
        return _Bank(buffers, sides)

    def free(self, batches: list[int]) -> None:
        for batch in self._batches.keys() & batches:
            for bank in self._batches.pop(batch).banks:
                for buffer in bank.buffers.values():
                    buffer.destroy()

    def write(self, batch: int, name: str, offset: int, data: memoryview) -> None:
        """To each bank's buffer."""
        for bank in self._batches[batch].banks:
            self._device.queue.write_buffer(bank.buffers[name], offset, data)
        self._device.queue.submit([])

    def run(self, batch: int, commands: list[Command], read: str, spans: list[Span]) -> None:
        """Do the commands and wait for them. Sends those `spans` of each bank's buffer `read`. They are not empty."""
        held = self._batches[batch]
        encoder, position = self._encode(held, commands, 0)
        while position < len(commands):
            self._device.queue.submit([encoder.finish()])
            encoder, position = self._encode(held, commands, position)
        total = left = len(held.banks) * sum(size for _, size in spans)
        staged = 0
        for bank, (offset, size) in itertools.product(held.banks, spans):
            while size:
                length = min(_STAGING_BYTES - staged, size)
                encoder.copy_buffer_to_buffer(bank.buffers[read], offset, self._staging, staged, length)
                offset, size, staged, left = offset + length, size - length, staged + length, left - length
                if staged == _STAGING_BYTES or not left:
                    self._send_staged(encoder, Piece(staged, total))
                    encoder, staged = self._device.create_command_encoder() if left else None, 0

    def _send_staged(self, encoder: Any, piece: Piece) -> None:
        self._device.queue.submit([encoder.finish()])
        self._staging.map_sync("READ_NOSYNC", 0, piece.length)
        self._connection.send(piece)
        self._socket.sendall(self._staging.read_mapped(0, piece.length, copy=False))
        self._staging.unmap()

    def receive(self, size: int) -> memoryview:
        """The raw bytes that follow a request. They last until the next."""
        self._received = self._received if size <= len(self._received) else bytearray(size)
        left = data = memoryview(self._received)[:size]
        while left:
            if not (count := self._socket.recv_into(left)):
                raise EOFError
            left = left[count:]
        return data

    def _encode(self, held: _Batch, commands: list[Command], first: int) -> tuple[Any, int]:
        """One submission: writes and clears, then dispatches. Returns it with the position of the next command."""
        encoder, position = self._device.create_command_encoder(), first
        while position < len(commands) and commands[position][0] != DISPATCH:
            kind, *arguments = commands[position]
            for bank in [held.banks[arguments[3]]] if len(arguments) > 3 else held.banks:
                if kind == WRITE:
                    self._device.queue.write_buffer(bank.buffers[arguments[0]], *arguments[1:3])
                elif kind == CLEAR:
                    encoder.clear_buffer(bank.buffers[arguments[0]])
            position += 1
        compute, bound_entry, bound_side, bound_call = encoder.begin_compute_pass(), None, None, None
        # Banks work at the same time only if no barrier comes between them, as in a pass that uses each once.
        stop = min(len(commands), position + (_DISPATCHES_PER_SUBMISSION if len(held.banks) == 1 else 1))
        while position < stop and commands[position][0] == DISPATCH:
            _, entry, side, call, x, y, z = commands[position]
            if entry != bound_entry:
                compute.set_pipeline(held.pipelines[bound_entry := entry])
            if call != bound_call:
                compute.set_immediates(0, bound_call := call, 0, _CALL_BYTES)
            for bank in held.banks:
                if bank.sides[side] is not bound_side:
                    compute.set_bind_group(0, bound_side := bank.sides[side])
                compute.dispatch_workgroups(x, y, z)
            position += 1
        compute.end()
        return encoder, position


def _end_with(engine: int) -> None:
    """The closed pipe is not enough: while a shader runs, which may be for ever, nothing reads it."""
    while os.getppid() == engine:
        time.sleep(_ORPHAN_CHECK_S)
    os._exit(0)


def serve(descriptor: str, engine: str) -> None:
    """Answer requests until the engine goes away. Any error but a `GpuError` ends the process, as a lost device."""
    # A scheduler signals every process of a job. The engine then stops in its own time, and this one follows.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[int(engine)], daemon=True).start()
    server = Server(connection := Connection(int(descriptor)))
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            request, arguments, raw_bytes = connection.recv()
            arguments += (server.receive(raw_bytes),) if raw_bytes else ()
            try:
                reply = getattr(server, request)(*arguments)
            except wgpu.GPUError as error:
                message = str(error.message)
                if "device is lost" in message.lower():
                    raise
                no_memory = isinstance(error, wgpu.GPUOutOfMemoryError) or "not enough memory" in message.lower()
                reply = OutOfMemory(message) if no_memory else GpuError(message)
            connection.send(reply)
    os._exit(0)  # some drivers take long to shut down
