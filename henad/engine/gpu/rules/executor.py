"""The executor for a compiled rule on a GPU."""

import functools
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from henad.compiler.gpu.memory import Capacity
from henad.compiler.gpu.packing import Outgrown
from henad.engine.executor import Layout, Resources, Workload
from henad.engine.faults import Fault
from henad.engine.gpu.executor import GpuExecutor
from henad.engine.gpu.faults import gpu_fault
from henad.engine.gpu.messages import GpuError, OutOfMemory
from henad.engine.gpu.rules.batch import Starts
from henad.engine.gpu.rules.failures import CpuWitness, too_large
from henad.engine.gpu.rules.forms import AnyPlacement, place, refuse_unbuildable, start
from henad.engine.gpu.rules.grids import GridPlacement
from henad.engine.gpu.rules.host import Host
from henad.engine.gpu.rules.opening import open_rule
from henad.engine.gpu.rules.placement import Placement
from henad.engine.gpu.rules.slices import Slices, stops_on_host
from henad.engine.gpu.rules.spot_check import compile_and_check
from henad.engine.gpu.slices import Attempt
from henad.engine.gpu.windows import Size, Windows, size_columns
from henad.errors import HenadError
from henad.plan.runs import Runs

if TYPE_CHECKING:
    from henad.engine.gpu.ledger import Ledger

_MOST_BANKS = 16
_COMMON_SHARE = 8  # where one run in this many outgrows its room, later batches start with more


class RuleExecutor(GpuExecutor):
    def _open(self, workload: Workload, resources: Resources) -> Layout:
        self._rule, self._device = open_rule(workload.model, workload.build, resources)
        protocol, adapter = workload.protocol, self._device.adapter
        if protocol.actions:
            self._rule.refuse_actions()
        self._host = Host(self._rule, protocol.timeout_s, self._stopping)
        self._witness = CpuWitness(self._rule, list(protocol.actions), protocol.timeout_s, self._stopping)
        self._runs = min(workload.runs, resources.concurrent or workload.runs)
        self._placements: dict[tuple[Size, int], AnyPlacement] = {}
        self._size_columns = size_columns(workload)
        banks = _MOST_BANKS if adapter.type == "DiscreteGpu" else 1  # the others share the host's memory
        budget = resources.gpu_memory or banks * adapter.limits["max_storage_buffer_binding_size"]
        if workload.first_configs is not None:
            refuse_unbuildable(self._rule, self._device, self._host, workload.first_configs, self._stopping)
        placement = self._placement(workload.sizes[0], 0)
        if workload.sizes_must_fit and not placement.holds(placement.capacity):
            size = placement.run_bytes(placement.capacity, 1)
            raise HenadError(
                f"adapter '{adapter.name}' cannot hold every config: the largest needs {size:,} bytes, which is more"
                " than a buffer holds. Run it on the CPU"
            )
        # With a grid's own shader, fewer runs take less time, so windows can stay short.
        is_timed = isinstance(placement, GridPlacement)
        run_bytes = (
            functools.lru_cache(256)(placement.bytes_at) if isinstance(placement, GridPlacement) else self._share
        )
        self._windows = Windows(workload, resources.concurrent, budget, adapter.is_software, run_bytes, is_timed)
        tests_stop = isinstance(placement, Placement) and not stops_on_host(self._schema, protocol)
        self.gpu_use = replace(placement.use(), tests_stop=tests_stop if protocol.stop else None)
        runs = max(1, min(placement.most_runs(placement.capacity, budget), self._windows.most_runs))
        return Layout(gpu_tracks=runs, projected_bytes=runs * placement.run_bytes(placement.capacity, runs))

    def _placement(self, values: np.ndarray, seed: int, form: int = 0) -> AnyPlacement:
        """In that form or a later one. Raises `Fault` for a size that cannot be."""
        size, device, actions = tuple(values[self._size_columns].tolist()), self._device, self._protocol.actions
        if (size, form) not in self._placements:
            placement = place(self._rule, device, self._host, values, seed, self._runs, actions, bool(actions), form)
            placement.capacity = self._checked(placement, placement.capacity, values, seed)
            self._placements[size, form] = self._placements.setdefault((size, placement.form), placement)
        return self._placements[size, form]

    def _checked(self, placement: AnyPlacement, capacity: Capacity, values: np.ndarray, seed: int) -> Capacity:
        actions = self._protocol.actions
        return compile_and_check(self._device, self._host, placement, capacity, values, seed, actions, self._stopping)

    def _share(self, size: Size) -> int:
        """Of a window's memory, so that a window is about one batch."""
        placement, budget = (
            self._placements.get((size, 0)) or next(iter(self._placements.values())),
            self._windows.most_bytes,
        )
        return budget // max(1, placement.most_runs(placement.capacity, budget))

    def _run_batch(
        self, size: Size, runs: Runs, attempt: Attempt, ledger: "Ledger", must_end: Callable[[], bool]
    ) -> list[Attempt]:
        began, rows, rest = time.perf_counter(), attempt.rows, []
        try:
            values, seed = runs.values[rows[0]], int(runs.seeds[rows[0]])
            placement = self._placement(values, seed, attempt.form)
            capacity = attempt.capacity or placement.capacity
            if capacity.avoids:  # so it may have a shader of its own
                capacity = self._checked(placement, capacity, values, seed)
            if not (fitting := placement.most_runs(capacity, self._windows.most_bytes)):
                raise too_large(placement.run_bytes(capacity, 1), is_building=attempt.capacity is None)
            if len(rows) > fitting:
                rows, rest = rows[:fitting], [attempt._replace(rows=rows[fitting:])]
            starts = Starts(
                runs.values[rows], runs.seeds[rows].tolist(), self._protocol.actions, runs.action_ticks[rows]
            )
            stop = None if stops_on_host(self._schema, self._protocol) else self._protocol.stop
            batch = start(self._device, self._host, placement, capacity, starts, stop, self._stopping)
            ledger.build_ms[rows] = 1e3 * (time.perf_counter() - began) / len(rows)
            slices = Slices(
                batch, self._protocol, attempt._replace(rows=rows), runs.configs[rows], ledger, self._witness
            )
            again = slices.run(must_end)
        except Outgrown as lack:
            assert isinstance(placement, Placement)
            larger, tried = placement.grown(capacity, lack), attempt._replace(rows=rows)
            if len(rows) > 1 and not placement.holds(larger):  # only the run that lacks it is to fail
                return [*tried.halves(), *rest]
            again = [tried._replace(capacity=larger)]
        except Fault as fault:
            ledger.fail(rows, fault)
            return rest
        except GpuError as error:
            if len(rows) == 1:
                ledger.fail(rows, gpu_fault(error, building=True))
                return rest
            if not isinstance(error, OutOfMemory):
                return [*attempt._replace(rows=rows).halves(), *rest]
            self._windows.most_bytes = len(rows) // 2 * placement.run_bytes(capacity, len(rows))
            return [attempt]
        outgrown = [each for each in again if each.capacity and placement.holds(each.capacity)]
        if _COMMON_SHARE * sum(len(each.rows) for each in outgrown) >= len(rows) and capacity is placement.capacity:
            common = functools.reduce(Capacity.with_room_for, (each.capacity for each in outgrown))
            placement.capacity = common if placement.holds(common) else capacity
        elif isinstance(placement, Placement):
            budget = self._windows.most_bytes
            again = [
                x._replace(capacity=x.capacity and placement.ample(x.capacity, len(x.rows), budget)) for x in again
            ]
        return [*again, *rest]
