"""What the executors for a GPU share. Each takes a window of runs, and steps those of each size as one batch."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.engine.executor import Cancel, Executor, Layout, Resources, Workload
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.driver import Abandoned
from henad.engine.gpu.slices import Attempt
from henad.engine.gpu.windows import Backlog, Size, Window, Windows
from henad.errors import DeviceLost
from henad.model.base import schema_of
from henad.plan.runs import Outcomes, Runs, RunSource, Status
from henad.plan.series import SpillFile

if TYPE_CHECKING:
    from henad.engine.gpu.ledger import Ledger

_Result = tuple[tuple[Runs, Outcomes] | None, DeviceLost | None]

_QUIET_S = 0.5


class GpuExecutor(Executor):
    _device: Device
    _windows: Windows

    def __init__(self, workload: Workload, resources: Resources, cancel: Cancel) -> None:
        self._schema, self._protocol, self._cancel = schema_of(workload.model), workload.protocol, cancel
        self._scratch = workload.scratch
        self._worker, self._caller_left = ThreadPoolExecutor(1, thread_name_prefix="gpu"), False
        self._folders = ThreadPoolExecutor(resources.workers, thread_name_prefix="fold")
        # Opening a device takes about a second, in which the ledger's compiled code can load.
        loading = self._worker.submit(lambda: self._new_ledger(1).cut_short(np.arange(1), Status.TIMED_OUT))
        self.layout = self._open(workload, resources)
        loading.result()

    @abstractmethod
    def _open(self, workload: Workload, resources: Resources) -> Layout:
        """Sets `_device` and `_windows`, and compiles."""

    @abstractmethod
    def _run_batch(
        self, size: Size, runs: Runs, attempt: Attempt, ledger: "Ledger", must_end: Callable[[], bool]
    ) -> list[Attempt]:
        """Computes the attempt's first runs, as many as fit. Returns what is left to do, in order."""

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        """A second thread computes the next window while the caller writes this one."""
        backlog = Backlog(source)
        future = self._start(backlog)
        try:
            while future:
                if not wait([future], _QUIET_S).done:
                    yield None
                    continue
                finished, lost = future.result()
                backlog.drop(len(finished[0]) if finished else 0)
                future = None if lost or self._cancel else self._start(backlog)
                yield finished
                if lost:
                    raise lost
        finally:
            if future:  # the caller has left
                self._caller_left = True
                wait([future])
                self._caller_left = False

    def _start(self, backlog: Backlog) -> Future[_Result] | None:
        window = self._windows.cut(backlog)
        return self._worker.submit(self._run_window, window) if window else None

    def _stopping(self) -> bool:
        return self._caller_left or bool(self._cancel)

    def _run_window(self, window: Window) -> _Result:
        """Gives all the window's runs, none if it has to be cut again, or after a cancel or a loss the finished."""
        runs, ledger, lost = window.runs, self._new_ledger(len(window.runs)), None
        file = SpillFile(self._scratch, len(self._schema.stat_columns))

        def must_end() -> bool:
            if self._windows.must_spill(window, ledger.series_rows()):
                ledger.spill(file)
            return self._stopping() or self._windows.overflows(window, ledger.series_rows())

        try:
            for size, rows in window.groups:
                attempts = [Attempt(rows)]
                while attempts and not must_end():
                    attempts += reversed(self._run_batch(size, runs, attempts.pop(), ledger, must_end))
        except DeviceLost as error:
            lost = error
        except Abandoned:
            pass
        if not (ledger.ended.all() or lost or self._stopping()):
            self._windows.give_up(window)
            return None, None
        if not ledger.ended.any():
            return None, lost
        outcomes = ledger.outcomes()
        self._windows.learn(window, outcomes)
        return (runs if ledger.ended.all() else runs[ledger.ended], outcomes), lost

    def _new_ledger(self, runs: int) -> "Ledger":
        from henad.engine.gpu.ledger import Ledger

        return Ledger(self._schema, self._protocol, runs, self._folders)

    def device(self) -> dict[str, Any]:
        adapter = self._device.adapter
        limits = {name: value for name, value in adapter.limits.items() if not name.endswith("per_shader_stage")}
        names = {"adapter": adapter.name, "adapter_backend": adapter.backend, "adapter_type": adapter.type}
        return {**names, "driver": adapter.driver, "limits": limits}

    def close(self) -> None:
        """The device stays open for the next study, without this one's buffers."""
        self._caller_left = True
        self._worker.shutdown()
        self._folders.shutdown()
        self._device.free_unused()
