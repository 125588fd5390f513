"""Runs of a rule that step together on the device."""

import itertools
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.gpu import words
from henad.compiler.gpu.memory import Capacity
from henad.compiler.gpu.packing import Outgrown, Packer
from henad.compiler.marks import exported
from henad.compiler.runtime import layout as at
from henad.compiler.structs import FloatRows, Struct
from henad.engine.faults import Fault, fault_of
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.memory import MOST_SAMPLES
from henad.engine.gpu.rules import orders
from henad.engine.gpu.rules.failures import gpu_limit
from henad.engine.gpu.rules.host import Host
from henad.engine.gpu.rules.host_stats import HostStats
from henad.engine.gpu.rules.machine import Machine
from henad.engine.gpu.rules.placement import Placement
from henad.engine.loop import BUILDING
from henad.engine.tally import Derived, derive, derived_columns
from henad.errors import Interrupted
from henad.kernels.kernel import View
from henad.model.base import schema_of
from henad.model.schema import Schema
from henad.plan.conditions import Test
from henad.plan.folds import COMPARATORS
from henad.plan.measure import LAST_TICK, Stop

UNCHECKED = True
Order = tuple[int, int]
_STALL_S = 0.3  # before this, a run that is late ends with its slice, between two ticks
_DEEPEST_RECURSION = 1 << 20  # bytes


@dataclass(frozen=True)
class Starts:
    """What each run begins with. A seed of None is for a single run without one."""

    values: np.ndarray
    seeds: Sequence[int | None]
    actions: Sequence[int]
    action_ticks: np.ndarray


class Failure(NamedTuple):
    """A `fault`, whose message only the CPU may know, or else why the run has to go again.

    That is with `larger` room, or in the next form if it `gave_up`.
    """

    fault: Fault | None
    needs_cpu: bool = False
    larger: Capacity | None = None
    gave_up: bool = False


class _Samples(Struct):
    stats: FloatRows
    derived: tuple[Derived, ...]


@exported
def _derive_all(samples: _Samples) -> None:
    for row in range(len(samples.stats)):
        derive(samples.stats[row], samples.derived)


def with_derived(schema: Schema, stats: np.ndarray) -> np.ndarray:
    """Fills in the columns that follow from others."""
    if derived := derived_columns(schema):
        compiled(_derive_all)(_Samples(stats=stats.reshape(-1, stats.shape[-1]), derived=derived))
    return stats


class RuleBatch:
    """Making one builds tick 0. It raises `Outgrown` if the host's `init` makes more than `capacity` holds.

    Attributes:
        mail: `[word, run]`, as the latest orders left it.
        seconds: Each run's share of the time that those took.
    """

    def __init__(
        self,
        device: Device,
        host: Host,
        placement: Placement,
        capacity: Capacity,
        starts: Starts,
        stop: Stop | None = None,
        cancelled: Callable[[], bool] = bool,
    ) -> None:
        self.placement, self._capacity, self._stop, self._cancelled = placement, capacity, stop, cancelled
        self._rule, self._shader, self.schema = (
            placement.rule,
            placement.shader_for(capacity),
            schema_of(placement.rule.model),
        )
        self.starts, self._values, runs = starts, starts.values, len(starts.values)
        self._schedule = orders.VALUES + len(self.schema.params)
        self._firings = self._schedule + 3 * len(starts.actions)
        self._samples = self._firings + len(self.schema.actions)
        self._sample_words = 1 + len(self.schema.stat_columns)
        self._host, self._tick = host, 0
        self._failed_on_host: dict[int, Fault] = {}
        memory = placement.memory(capacity, runs)
        self._packer = Packer(memory, self._shader)
        images = self._images(starts, memory.stack_limit // 8)
        mail_words = self._samples + MOST_SAMPLES * self._sample_words
        constants = self._packer.constants
        banks = -(-runs // placement.bank_runs(capacity, sys.maxsize))
        self._machine = Machine(device, self._shader, memory, constants, images, runs, banks, mail_words, cancelled)
        self._host_stats = None
        if columns := placement.columns_for_host_stats:
            host.lane_for_stats.allocate(starts.values[0]).address_of("sample")  # compiling is no run's time
            self._host_stats = HostStats(host.lane_for_stats, self._machine, memory, columns, cancelled)
        self.mail, self.seconds = self._first_mail(starts), np.zeros(runs)
        self._machine.post(0, self.mail)

    def _images(self, starts: Starts, size: int) -> np.ndarray:
        if self.placement.inits:
            image = np.zeros((1, size), np.int64)
            return image[:, : self._packer.pack(self._host.blank(starts.values[0]).state, image[0])]
        images, used = np.zeros((len(starts.values), size), np.int64), 1
        for run, (values, seed) in enumerate(zip(starts.values.tolist(), starts.seeds, strict=True)):
            try:
                used = max(used, self._packer.pack(self._host.built(values, seed).state, images[run]))
            except Fault as fault:
                self._failed_on_host[run] = fault
        return images[:, :used]

    def _first_mail(self, starts: Starts) -> np.ndarray:
        mail = np.zeros((self._samples, len(starts.values)), np.int64)
        mail[words.FAULT, list(self._failed_on_host)] = words.DROPPED
        mail[orders.SEED] = np.array([seed or 0 for seed in starts.seeds], np.uint64).view(np.int64)
        mail[orders.VALUES : self._schedule] = starts.values.T.view(np.int64)
        mail[self._schedule : self._firings : 3] = np.array(starts.actions, np.int64)[:, None]
        mail[self._schedule + 1 : self._firings : 3] = np.minimum(starts.action_ticks, LAST_TICK).T
        return mail

    def first_orders(self, is_seeded: bool) -> list[Order]:
        return [(orders.SET_VALUES, 0), (orders.BUILD, is_seeded)] * self.placement.inits

    def edit(self, values: np.ndarray) -> Order:
        self._values = values
        self._machine.post(orders.VALUES, values.T.view(np.int64))
        return orders.SET_VALUES, 0

    def drop(self, runs: np.ndarray, fault: int = words.DROPPED) -> None:
        if len(runs):
            faults = self.mail[words.FAULT].copy()
            faults[runs] = fault
            self.mail = np.concatenate([faults[None], self.mail[1:]])
            self._machine.post(words.FAULT, faults)

    def follow(self, given: Sequence[Order], seconds_left: np.ndarray | None = None) -> bool:
        """Has each live run do the orders. One that takes far more than its `seconds_left` is stopped.

        Returns False if it was cancelled.
        """
        self.seconds = np.zeros(self._machine.runs)
        cuts = [place for place, (order, _) in enumerate(given) if order == orders.SAMPLE and self._host_stats]
        samples = sum(order == orders.SAMPLE for order, _ in given)
        for number, (first, stop) in enumerate(itertools.pairwise([0, *cuts, len(given)])):
            if number and not self._measure_on_host(seconds_left):
                return False
            self._machine.share(self._shared_words(given[first:stop], keeps_samples=bool(number)))
            if not self._go(given[first:stop], samples, seconds_left):
                return False
        return True

    def _measure_on_host(self, seconds_left: np.ndarray | None) -> bool:
        assert self._host_stats
        populations = np.zeros(self._machine.runs, np.int64)
        for run in np.flatnonzero((self.mail[words.FAULT] == 0) & (self.mail[orders.HAS_STOPPED] == 0)).tolist():
            began, left = time.perf_counter(), None if seconds_left is None else seconds_left[run] - self.seconds[run]
            try:
                populations[run] = self._host_stats.measure(run, self._values[run], self.tick_of(run), left)
            except Fault as fault:
                if self._cancelled():
                    return False
                self._failed_on_host[run] = fault
                self.drop(np.array([run]))
            self.seconds[run] += time.perf_counter() - began
        self._machine.post(orders.POPULATION, populations)
        return True

    def _go(self, given: Sequence[Order], samples: int, seconds_left: np.ndarray | None) -> bool:
        busy = self.live()
        began = charged = time.perf_counter()

        def charge() -> None:
            nonlocal charged
            before, charged = charged, time.perf_counter()
            self.seconds[busy] += (charged - before) / max(1, len(busy))

        before, self._tick = self._tick, max([self._tick, *(to for order, to in given if order == orders.ADVANCE)])
        for _ in self._machine.go(self._tick - before):
            if self._cancelled():
                return False
            if time.perf_counter() - began > _STALL_S:
                charge()
                self.mail = self._machine.mail(words.FIRST_MAIL)
                busy = np.flatnonzero((self.mail[words.FAULT] == 0) & (self.mail[words.LABELS] != 0))
                if seconds_left is not None:
                    self.drop(busy[self.seconds[busy] > seconds_left[busy]], at.INTERRUPTED)
        self.mail = self._machine.mail(self._samples + samples * self._sample_words)
        charge()
        return True

    def _shared_words(self, given: Sequence[Order], keeps_samples: bool) -> np.ndarray:
        columns, stop = self._rule.layout.columns, self._stop
        header = {
            orders.VALUE_COUNT: len(self.schema.params),
            orders.VALUES_IN_STATE: columns["values"].word,
            orders.STAT_COUNT: self._sample_words - 1,
            orders.STATS_IN_STATE: columns["stats"].word,
            orders.SCHEDULED_COUNT: (self._firings - self._schedule) // 3,
            orders.SCHEDULE_IN_MAIL: self._schedule,
            orders.FIRINGS_IN_MAIL: self._firings,
            orders.SAMPLES_IN_MAIL: self._samples,
            orders.STOP_FROM: min(stop.min_tick, LAST_TICK) if stop else LAST_TICK,
            orders.STOP_TESTS: orders.FIRST_ORDER + 2 * len(given),
            orders.KEEPS_SAMPLES: keeps_samples,
            orders.ORDER_COUNT: len(given),
        }
        rest = itertools.chain(*given, *map(_test_words, stop.condition if stop else ()))
        return np.array([*map(header.get, range(orders.FIRST_ORDER)), *rest], np.int64)

    def live(self) -> np.ndarray:
        return np.flatnonzero(self.mail[words.FAULT] == 0)

    def failures(self) -> dict[int, Failure]:
        """Of the runs that have not been dropped. One on the host is given only once."""
        faults = self.mail[words.FAULT]
        found = {run: self._failure(run) for run in np.flatnonzero((faults != 0) & (faults != words.DROPPED)).tolist()}
        on_host, self._failed_on_host = self._failed_on_host, {}
        return dict(sorted((found | {run: Failure(fault) for run, fault in on_host.items()}).items()))

    def samples(self, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray, Callable[[slice], np.ndarray]]:
        """How many each run has given, their populations `[sample, run]`, and a part's `[sample, run, column]`."""
        held = self.mail[self._samples :].reshape(-1, self._sample_words, self._machine.runs)[:, :, runs]
        stats = with_derived(self.schema, np.ascontiguousarray(held[:, 1:].transpose(0, 2, 1)).view(np.float64))
        return self.mail[orders.SAMPLES, runs], held[:, 0], lambda part: stats[:, part]

    def has_accepted(self) -> bool:
        """Whether the only run has, of the latest order to `FIRE`."""
        return bool(self.mail[orders.ANSWER, 0] == orders.ACCEPTED)

    def tick_of(self, run: int) -> int:
        return int(self.mail[orders.TICK, run])

    def refused(self, runs: np.ndarray) -> np.ndarray:
        """`[run, scheduled action]`."""
        return np.array(self.mail[self._schedule + 2 : self._firings : 3, runs].T == orders.REFUSED)

    def _failure(self, run: int) -> Failure:
        place, number = divmod(int(self.mail[words.FAULT, run]), 1 << 16)
        status, capacity = place << at.ERROR_BITS | number, self._capacity
        if number in (words.MET_TINY, words.NEEDS_ORDER):
            return Failure(None, larger=replace(capacity, avoids=capacity.avoids | {number}))
        if number == at.OUT_OF_MEMORY:
            column, rows = divmod(int(self.mail[words.OUTGROWN, run]), 1 << 32)
            lack = Outgrown(self._rule.layout.growing[column - 1].table if column else None, rows)
            return Failure(None, larger=self.placement.grown(capacity, lack))
        if number == at.TOO_DEEP and capacity.recursion < _DEEPEST_RECURSION:
            return Failure(None, larger=replace(capacity, recursion=8 * capacity.recursion))
        site, at_line = self._shader.table.site_of(status), self._shader.table.place_of(status)
        error: Any = Interrupted() if number == at.INTERRUPTED else site and _error_of(site)
        is_building = self.mail[orders.DOING, run] == BUILDING
        if error is None:
            cause = "this recursion is too deep" if number == at.TOO_DEEP else "only Python can work with this value"
            return Failure(gpu_limit(cause, at_line, is_building), needs_cpu=True)
        vars(error)["compiled_at"] = self._paused_at(run) if number == at.INTERRUPTED else at_line
        # Of several agents that fail in one pass, the CPU names the first by row.
        needs_cpu = site is not None and bool(site.box or self._rule.takes_turns_by_place)
        return Failure(fault_of(error, building=is_building), needs_cpu)

    def _paused_at(self, run: int) -> Any:
        in_pass, label = divmod(int(self.mail[words.LABELS, run]), 1 << 32)
        return (
            self._shader.work.places.get(in_pass)
            if in_pass and self._shader.work
            else self._shader.main.places.get(label)
        )

    def view(self) -> View:
        """Of the only run."""
        kernel, image = self._host.blank(self._values[0]), self._machine.only_run()
        self._packer.unpack(image, kernel.state)
        return kernel.view(self.tick_of(0))


def _test_words(test: Test) -> tuple[int, ...]:
    threshold = int(np.float64(test.comparison.threshold).view(np.int64))
    return test.column, COMPARATORS.index(test.comparison.comparator), threshold, test.if_passed, test.if_failed


def _error_of(site: Any) -> BaseException:
    """Without the arguments that a GPU does not work out."""
    error: BaseException = site.error.__new__(site.error) if site.box else site.error(*site.arguments)
    return error
