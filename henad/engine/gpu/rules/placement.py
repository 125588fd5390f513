"""Decides where a rule's runs begin, how many threads each has, and how much room."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace

from henad.compiler.gpu import words
from henad.compiler.gpu.memory import Capacity, MemoryMap
from henad.compiler.gpu.packing import Outgrown
from henad.compiler.gpu.shader import Shader
from henad.compiler.strategies import Decision
from henad.engine.executor import GpuUse
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.memory import MOST_GROUPS
from henad.engine.gpu.messages import Adapter
from henad.engine.gpu.rules.machine import compile_shader, saved_bytes
from henad.engine.gpu.rules.orders import follow_orders, sample_from_host
from henad.kernels.gpu.rule import Form, GpuRule
from henad.kernels.kernel import Kernel

# From this many runs, a thread for each fills a card.
_MANY_RUNS, _FEW_RUNS = 16384, 256
_FEWEST_ROWS_IN_PASS, _FEWEST_ROWS_IN_LOOP = 128, 1024
_CARD_THREADS, _SOFTWARE_THREADS, _ALLOCATING_THREADS = 2**18, 2**10, 2**14
_ROWS_THAT_FILL_A_CARD = 2**24
_MOST_IMAGE_BYTES, _MOST_SPARE_HEAP = 256 << 20, 256 << 10
_FEWEST_ROWS_FOR_HOST_STATS, _MOST_RUNS_FOR_HOST_STATS = 8192, 16
_AMPLE = 4  # times the room, for a few runs that go again


class Placement:
    """For the runs of one size, of which there are `runs`. None of its choices changes a result.

    `example` is the kernel of one of them after `init`, or else before. `decisions` says why they have no faster form.
    """

    form = Form.MACHINE

    def __init__(
        self, rule: GpuRule, adapter: Adapter, example: Kernel, runs: int, acts: bool, decisions: list[Decision]
    ) -> None:
        self.rule, self._adapter, self._decisions = rule, adapter, decisions
        rows = {column.table: example.state.rows(column) for column in rule.layout.growing if column in rule.used}
        self._rows = max(1, rows.get("cells", 0), rows.get("agents", 0))
        if rule.has_passes:
            has_threads = self._rows >= _FEWEST_ROWS_IN_PASS and runs < _MANY_RUNS
        else:
            has_threads = self._rows >= _FEWEST_ROWS_IN_LOOP and runs <= _FEW_RUNS
        self.inits = inits_on_gpu(rule, runs)
        is_on_host = has_threads and _host_measures_faster(rule, rows, min(runs, _ROWS_THAT_FILL_A_CARD // self._rows))
        self.columns_for_host_stats = rule.stat_columns if is_on_host else []
        sample = sample_from_host if self.columns_for_host_stats else None
        self._shader = functools.partial(
            rule.shader, follow_orders, inits=self.inits, acts=acts, sample=sample, has_threads=has_threads
        )
        self._has_threads = has_threads
        self.capacity = Capacity({table: count << (table in rule.growing) for table, count in rows.items()}, 0)
        heap = 2 * example.state.object_bytes() + 4096
        if self.shader.allocates:  # garbage waits to be collected
            heap += 24 * rows.get("agents", 0) + min(self.run_bytes(self.capacity, runs) // 2, _MOST_SPARE_HEAP)
        heap += sum(12 * count * self.capacity.rows.get(table, 0) for table, count in self.shader.float_sums.items())
        lacks_atomics = self.shader.has_wide_atomics and not adapter.has_wide_atomics
        self.capacity = replace(self.capacity, heap=heap, avoids=frozenset([words.NEEDS_ORDER] * lacks_atomics))

    @property
    def shader(self) -> Shader:
        return self.shader_for(self.capacity)

    def shader_for(self, capacity: Capacity) -> Shader:
        return self._shader(has_atomics=self._has_threads and words.NEEDS_ORDER not in capacity.avoids)

    def use(self) -> GpuUse:
        form = self.form.text if self.rule.is_grid else None
        return GpuUse(
            self._adapter.name,
            self.inits,
            bool(self.shader.work),
            self.shader.decisions,
            self._adapter.has_doubles,
            form=form,
            slower=self._decisions,
            measures=not self.columns_for_host_stats,
        )

    def compile(self, device: Device, capacity: Capacity, cancelled: Callable[[], bool]) -> None:
        compile_shader(device, self.shader_for(capacity), capacity.avoids, cancelled)

    def run_bytes(self, capacity: Capacity, runs: int) -> int:
        return self.memory(capacity, runs).bytes

    def memory(self, capacity: Capacity, runs: int) -> MemoryMap:
        threads = 1
        if self.shader.work:
            most = _SOFTWARE_THREADS if self._adapter.is_software else _CARD_THREADS
            most = min(most, _ALLOCATING_THREADS) if self.shader.threads_allocate else most
            threads = -(-min(self._rows, max(1, most // runs)) // words.THREADS_PER_GROUP) * words.THREADS_PER_GROUP
        return MemoryMap(self.rule.layout, self.rule.used, self.shader_for(capacity), capacity, threads)

    def most_runs(self, capacity: Capacity, budget: int) -> int:
        """In a batch. 0 if the device cannot hold one. A run that is larger than the `budget` steps alone."""
        runs = self.bank_runs(capacity, budget)
        if self._has_threads or not self.inits or not runs:
            return runs
        return min(MOST_GROUPS, runs * max(1, budget // (runs * self.run_bytes(capacity, runs))))

    def bank_runs(self, capacity: Capacity, budget: int) -> int:
        """Those that one buffer holds."""
        limit = min(self._adapter.limits["max_storage_buffer_binding_size"], self._adapter.limits["max_buffer_size"])
        runs = min(MOST_GROUPS, max(1, _ROWS_THAT_FILL_A_CARD // self._rows)) if self.shader.work else MOST_GROUPS
        while runs:
            memory = self.memory(capacity, runs)
            size = max(memory.bytes, saved_bytes(self.shader_for(capacity), memory.threads))
            room = min(limit, 2**32 - 8, max(size, budget if self.inits else min(budget, _MOST_IMAGE_BYTES)))
            fitting = room // size
            if fitting > words.RUNS_SIDE_BY_SIDE and not self.shader.work:
                fitting -= fitting % words.RUNS_SIDE_BY_SIDE
            if fitting >= runs:
                break
            runs = fitting
        return runs

    def holds(self, capacity: Capacity) -> bool:
        """Whether the device can hold one run with that much room."""
        return self.most_runs(capacity, 0) > 0

    def grown(self, capacity: Capacity, lack: Outgrown) -> Capacity:
        """With room to spare, so that a run seldom goes again, unless the device cannot hold that much."""
        if lack.table is None:
            ample = replace(capacity, heap=max(4 * capacity.heap, 2 * lack.amount))
            tight = replace(capacity, heap=max(capacity.heap + capacity.heap // 4, lack.amount))
        else:
            tight = ample = capacity.with_room_for(Capacity({lack.table: lack.amount + lack.amount // 4}, 0))
            if lack.table in self.rule.growing and capacity.rows.get(lack.table):  # the others often follow
                doubled = {table: 2 * capacity.rows.get(table, 0) for table in self.rule.growing}
                ample = tight.with_room_for(Capacity(doubled, 0))
        return ample if self.holds(ample) else tight

    def ample(self, capacity: Capacity, runs: int, budget: int) -> Capacity:
        """Far more, if they fit in one buffer even so. Each repeat takes about as long as a full batch."""
        rows = {table: _AMPLE * count for table, count in capacity.rows.items()}
        larger = replace(capacity, rows=rows, heap=_AMPLE * capacity.heap)
        return larger if not self._has_threads and self.bank_runs(larger, budget) >= _AMPLE * runs else capacity

    def pooled(self, needs: Mapping[int, Capacity]) -> list[tuple[list[int], Capacity]]:
        """Groups of runs, each with room for all its members. One that is too large takes no other with it."""
        if self.holds(capacity := functools.reduce(Capacity.with_room_for, needs.values())) or len(needs) == 1:
            return [(list(needs), capacity)]
        items, half = list(needs.items()), len(needs) // 2
        return self.pooled(dict(items[:half])) + self.pooled(dict(items[half:]))


def inits_on_gpu(rule: GpuRule, runs: int) -> bool:
    """One thread of a GPU is slow, so it pays only for many runs, or where each cell has its own."""
    return rule.can_init and (runs > _FEW_RUNS or (rule.is_grid and rule.inits_by_cell))


def _host_measures_faster(rule: GpuRule, rows: Mapping[str, int], runs: int) -> bool:
    """The host takes the runs of a batch in turn, where a GPU has a slow thread for each."""
    large = {table for table, count in rows.items() if count >= _FEWEST_ROWS_FOR_HOST_STATS}
    return bool(large) and runs <= _MOST_RUNS_FOR_HOST_STATS and not large.isdisjoint(rule.tables_read_in_order)
