"""Has the host work out a large run's stats, where one thread of the GPU would take a hundred times as long."""

from collections.abc import Callable, Sequence

import numpy as np

from henad.compiler.gpu import words
from henad.compiler.gpu.memory import MemoryMap
from henad.compiler.gpu.packing import copy_scalars
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column
from henad.engine.gpu.rules.host import limit_time
from henad.engine.gpu.rules.machine import Machine
from henad.engine.lane import Lane


class HostStats:
    """`columns` are all that the stats use. None of them holds a reference."""

    def __init__(
        self, lane: Lane, machine: Machine, memory: MemoryMap, columns: Sequence[Column], cancelled: Callable[[], bool]
    ) -> None:
        self._lane, self._machine, self._layout, self._cancelled = lane, machine, memory.layout, cancelled
        self._columns, numbers = columns, [each.word - at.COLUMNS for each in columns]
        self._strides = memory.strides[numbers].tolist()
        # Columns that change places with each other have the same size.
        sizes = [(int(address) + 8 * at.SIZE, 8) for address in memory.columns[numbers]]
        self._outline = [(words.STATE, 8 * memory.layout.words), *sizes]

    def measure(self, run: int, values: np.ndarray, tick: int, seconds: float | None) -> int:
        """Puts the stats in the run's state, and returns its population. Raises `Fault`."""
        own, sizes = np.split(self._machine.read_run(run, self._outline).view(np.int64), [self._layout.words])
        spans = [
            (int(own[each.word]), size + -size % 8) for each, size in zip(self._columns, sizes.tolist(), strict=True)
        ]
        items, state = self._machine.read_run(run, spans), self._lane.allocate(values).state
        address = items.ctypes.data
        for column, stride, size in zip(self._columns, self._strides, sizes.tolist(), strict=True):
            state.load(column, address, size // stride)
            address += size + -size % 8
        copy_scalars(own, state, self._layout)
        limit_time(self._lane, seconds, self._cancelled)
        stats, population = self._lane.sample_at(tick)
        self._machine.write_run(run, words.STATE + 8 * self._layout.columns["stats"].word, stats.tobytes())
        return population
