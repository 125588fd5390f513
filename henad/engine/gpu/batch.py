"""Runs of one size that step together on the device."""

import struct
from collections.abc import Callable, Sequence

import numpy as np

from henad.engine.gpu.adapters import Device
from henad.engine.gpu.memory import MOST_GROUPS, bytes_per_run
from henad.engine.gpu.messages import (
    CALL_FORMAT,
    CLEAR,
    DISPATCH,
    SUBMIT,
    WRITE,
    Binding,
    Command,
    GpuError,
    OutOfMemory,
)
from henad.engine.gpu.shader import Shader, entry_point
from henad.errors import ModelError
from henad.kernels.gpu.program import Dispatch, ShaderProgram
from henad.model.schema import Schema
from henad.plan.measure import LAST_TICK

_SWAPS = {"current": "upcoming", "upcoming": "current"}
_pack_call = struct.Struct(CALL_FORMAT).pack


class Batch:
    """Making one builds tick 0. Later work is only recorded, until `collect`, `faults` or `read` has it all done.

    Attributes:
        live: The runs that are still stepped, as rows of the arguments.
        build_faults: Each run's fault code at tick 0, or 0.
    """

    def __init__(
        self,
        device: Device,
        schema: Schema,
        program: ShaderProgram,
        values: np.ndarray,
        seeds: np.ndarray,
        actions: Sequence[int],
        action_ticks: np.ndarray,
        cancelled: Callable[[], bool] = bool,
    ) -> None:
        self.program, self.tick, self.live = program, 0, np.arange(len(seeds))
        self._device, self._schema, self._cancelled = device, schema, cancelled
        self._actions, self._action_ticks = actions, np.minimum(action_ticks, LAST_TICK).astype(np.int64)
        self._due_ticks = [LAST_TICK, *np.unique(self._action_ticks)[::-1].tolist()]  # the next one is last
        self._firings = np.zeros((len(seeds), len(schema.actions)), np.uint32)
        self._commands: list[Command] = []
        self._side = self._samples = 0

        settings, tables = self._settings(values), program.tables()
        self._allocate(settings, tables)
        for name, data in {"settings": settings, "run_seeds": seeds.astype(np.uint64), **tables}.items():
            self._commands.append((WRITE, name, 0, data.tobytes()))
        self.keep(self.live)
        self._record(program.init(), len(self.live))
        self.build_faults = self.faults()

    def _settings(self, values: np.ndarray) -> np.ndarray:
        self._values = values
        by_id = {param.id: values[:, index] for index, param in enumerate(self._schema.params)}
        fields = self.program.settings({"tick": np.array(self.tick), **by_id})
        members = [(name, field.dtype, field.shape[1:]) for name, field in fields.items()]
        settings = np.zeros(len(values), np.dtype(members, align=True))
        for name, field in fields.items():
            settings[name] = field
        return settings

    def _allocate(self, settings: np.ndarray, tables: dict[str, np.ndarray]) -> None:
        runs, sizes = len(settings), bytes_per_run(self.program)
        buffers = [
            # The live runs, then those for which an action is due.
            ("vec2<u32>", Binding("roster", 2 * 8 * runs, writable=False)),
            ("u64", Binding("run_seeds", 8 * runs, writable=False)),
            ("Settings", Binding("settings", settings.nbytes, writable=False)),
            ("atomic<u32>", Binding("run_faults", 4 * runs, writable=True)),
            ("atomic<u32>", Binding("samples", sizes["samples"] * runs, writable=True)),
            *(("u32", Binding(name, table.nbytes, writable=False)) for name, table in tables.items()),
            *(
                (buffer.type, Binding(name, sizes[name] * runs, writable=True, swaps_with=_SWAPS.get(name)))
                for name, buffer in self.program.buffers.items()
            ),
        ]
        declared = [(binding.name, item, binding.writable) for item, binding in buffers]
        shader = Shader(self.program, settings.dtype, declared, self._device.adapter.is_software)
        bindings = [binding for _, binding in buffers]
        try:
            number = self._device.compile(shader.code, shader.entry_points, bindings, self._cancelled)
        except OutOfMemory:
            raise
        except GpuError as error:
            raise ModelError(f"{self._schema.id}: its shader does not compile: {shader.explain(str(error))}") from None
        self._id = self._device.allocate(self, number, bindings)

    def keep(self, live: np.ndarray) -> None:
        """Step only these runs from now on. No sample may be waiting."""
        self.live = live
        self._write_roster(0, live, 0)

    def edit(self, values: np.ndarray) -> None:
        self._commands.append((WRITE, "settings", 0, self._settings(values).tobytes()))

    def write(self, name: str, run: int, words: np.ndarray) -> None:
        """A run's part of a buffer, before any step."""
        self._commands.append((WRITE, name, run * words.nbytes, words.tobytes()))

    def advance(self, target: int) -> None:
        """Step to `target`, leaving the actions due there unfired."""
        while self.tick < target:
            self.fire_due()
            span = self.program.settings_ticks or LAST_TICK
            stop = min(target, self._due_ticks[-1], (self.tick // span + 1) * span)
            while self.tick < stop:
                self._record(self.program.step(stop - self.tick, len(self.live)), len(self.live))
            if self.tick % span == 0:
                self.edit(self._values)

    def fire_due(self) -> None:
        if self.tick == self._due_ticks[-1]:
            self._due_ticks.pop()
            for scheduled, action in enumerate(self._actions):
                self.fire(action, self.live[self._action_ticks[self.live, scheduled] == self.tick])

    def fire(self, action: int, runs: np.ndarray) -> None:
        if len(runs):
            offset = len(self._firings)
            self._write_roster(offset, runs, self._firings[runs, action])
            self._firings[runs, action] += 1
            self._record(self.program.act(action), len(runs), offset)

    def sample(self) -> None:
        self._record(self.program.sample(), len(self.live))
        self._samples += 1

    def collect(self) -> tuple[np.ndarray, np.ndarray]:
        """The words `[sample, live run, word]` of the samples since the last call, and their fault codes."""
        shape = (self._samples, len(self.live), self.program.sample_words + 1)
        if self._samples:
            self._commands.insert(0, (CLEAR, "samples"))
        self._samples = 0
        words = self._run("samples", 4 * int(np.prod(shape))).reshape(shape)
        return words[..., 1:], words[..., 0]

    def faults(self) -> np.ndarray:
        """Each run's fault code, or 0. No sample may be waiting."""
        return self._run("run_faults", 4 * len(self._firings))

    def read(self, name: str) -> np.ndarray:
        """The first run's words of a buffer."""
        return self._run(_SWAPS.get(name, name) if self._side else name, bytes_per_run(self.program)[name])

    def _run(self, name: str, size: int) -> np.ndarray:
        commands, self._commands = self._commands, []
        # Reading anything is what waits for the device.
        data = self._device.driver.ask("run", self._id, commands, name, [(0, size or 4)], cancelled=self._cancelled)
        return np.frombuffer(data, np.uint32, size // 4)

    def _write_roster(self, offset: int, runs: np.ndarray, firings: np.ndarray | int) -> None:
        entries = np.empty((len(runs), 2), np.uint32)
        entries[:, 0], entries[:, 1] = runs, firings
        self._commands.append((WRITE, "roster", 8 * offset, entries.tobytes()))

    def _record(self, dispatches: list[Dispatch], runs: int, roster_offset: int = 0) -> None:
        commands, tick, side = list[Command](), self.tick, self._side
        for kernel, groups, ticks, argument, is_long in dispatches:
            layers = -(-groups // MOST_GROUPS)
            call = _pack_call(tick, ticks, argument, roster_offset, self._samples)
            commands.append((DISPATCH, entry_point(kernel), side, call, -(-groups // layers), runs, layers))
            if is_long:
                commands.append((SUBMIT,))
            if ticks:
                tick += ticks
                side ^= "current" in self.program.buffers
        # With no call between these lines, Ctrl-C cannot leave half a step behind.
        self._commands += commands
        self.tick, self._side = tick, side
