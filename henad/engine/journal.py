"""What a worker process leaves behind, from which the row of a run that crashed it is made."""

import faulthandler
import mmap
import os
import re
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.kernels.kernel import Kernel
from henad.kernels.opening import open_kernel
from henad.model.base import Build, Model, schema_of

# The journal's tick while the model is being built, between runs, and when the worker asks to be replaced.
BUILDING, IDLE, RETIRED = -1, -2, -3
# The run loop sees a timeout only between steps. This much later, the worker is ended.
_OVERTIME_S = 1.0
_PAGE_CELLS = 1 << 15


class Journal:
    """What the run in hand has done so far, kept where it outlives the worker.

    Attributes:
        row: Its row in the batch.
        process: The worker's id, or 0 while it holds no run's memory.
        dropped: Set by the main process, to end the batch in hand.
    """

    def __init__(self, stat_columns: int) -> None:
        words = (memoryview(mmap.mmap(-1, 8)).cast("q") for _ in range(4))
        self.tick, self.row, self.process, self._sample_count = words
        self.dropped = np.frombuffer(mmap.mmap(-1, 8), np.int64)
        # The latest samples are in shared memory, since a call of the system costs more than a trivial step.
        width = 2 + stat_columns
        self._page = np.frombuffer(mmap.mmap(-1, 8 * width * max(1, _PAGE_CELLS // width))).reshape(-1, width)
        self._cells: Any = self._page.reshape(-1).data  # which is quicker to write to
        self.tick[0] = IDLE
        files = (tempfile.TemporaryFile("w+b", buffering=0) for _ in range(3))  # noqa: SIM115
        # Python writes a stack to one of these as the worker ends, so the file tells the cause.
        self._full_pages, self.stack_at_crash, self.stack_at_timeout = files

    def begin(self, row: int) -> None:
        self.row[0], self._sample_count[0], self.tick[0] = row, 0, BUILDING

    def _add_sample(self, tick: int, population: int, stats: memoryview) -> None:
        count, page = self._sample_count[0], self._page
        pages, row = divmod(count, len(page))
        cells, start = self._cells, row * (2 + len(stats))
        cells[start], cells[start + 1], cells[start + 2 : start + 2 + len(stats)] = tick, population, stats
        if row == len(page) - 1:
            self._full_pages.seek(pages * page.nbytes)
            self._full_pages.write(page.tobytes())
        self._sample_count[0] = count + 1

    def samples(self) -> Iterator[np.ndarray]:
        """Some at a time. Each is a row of its tick, the population and the stats."""
        pages, rest = divmod(self._sample_count[0], len(self._page))
        self._full_pages.seek(0)
        for _ in range(pages):
            yield np.frombuffer(self._full_pages.read(self._page.nbytes)).reshape(self._page.shape)
        if rest:
            yield self._page[:rest]

    def close(self) -> None:
        for file in (self._full_pages, self.stack_at_crash, self.stack_at_timeout):
            file.close()

    def forget_last_words(self) -> None:
        """Only once the main process asks for more, since by then it has read them."""
        for file in (self.stack_at_crash, self.stack_at_timeout):
            file.seek(0)
            file.truncate()

    def last_words(self) -> tuple[bool, list[tuple[str, int]]]:
        """Whether a worker that has ended ran out of time, and the files and lines of its run, outermost first."""
        is_overdue = self.stack_at_timeout.seek(0, os.SEEK_END) > 0
        file = self.stack_at_timeout if is_overdue else self.stack_at_crash
        file.seek(0)
        # The run's own thread comes last. From Python 3.14 on, the C stack follows.
        stack = (
            file.read().decode(errors="replace").partition("C stack trace")[0].rpartition("most recent call first")[2]
        )
        # The frames below the first of the engine's are those of the process forked.
        frames = re.findall(r'File "(.*)", line (\d+)', stack.split("/lane.py")[0])
        return is_overdue, [(name, int(line)) for name, line in reversed(frames)]

    def end_worker_after(self, seconds: float | None) -> None:
        """In place of any earlier limit. Its thread needs no GIL, so it also ends a model that is stuck in C."""
        if seconds is not None:
            faulthandler.dump_traceback_later(min(seconds + _OVERTIME_S, 1e9), file=self.stack_at_timeout, exit=True)

    def watching(self, model: type[Model], timeout_s: float | None) -> type[Model]:
        """`model`, writing its ticks and its samples here."""

        def kernel(cls: type, values: np.ndarray, build: Build) -> Kernel:
            made = open_kernel(model, values, build)
            plain, stats = made.routines, made.stats.data

            def init(seed: int, seeded: int) -> None:
                self.end_worker_after(timeout_s)
                plain.init(seed, seeded)
                self.tick[0] = 0
                self.end_worker_after(timeout_s)

            def step(tick: int, stage: int) -> Any:
                jobs = plain.step(tick, stage)
                self.tick[0] = tick if jobs else tick + 1
                return jobs

            def sample(tick: int) -> Any:
                population = plain.sample(tick)
                self._add_sample(tick, population, stats)
                return population

            made.routines = plain._replace(init=init, step=step, sample=sample)
            return made

        members = {"_rule_kernel_": classmethod(kernel), "_schema_": schema_of(model), "size_params": model.size_params}
        return type("Watched", (Model,), {**members, "__module__": __name__})
