"""Keeps long runs on disk as they go, so that another process can finish them."""

import contextlib
import hashlib
import logging
import os
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from henad.durable import partial_path, replacing
from henad.engine.branches import Trunk
from henad.engine.executor import Checkpointing, Workload
from henad.engine.lane import Lane
from henad.engine.loop import Batch
from henad.engine.pausing import PausedRun
from henad.errors import HenadError
from henad.kernels.clock import now
from henad.model.base import schema_of
from henad.plan.runs import Runs

log = logging.getLogger("henad")

# The workflow's executor reads these names too, to tell whether a job has made progress.
_NAME = re.compile(r"([0-9a-f]{16})-([0-9a-f]{24})-([0-9a-f]{12})-([0-9]+)\.checkpoint")
# A run that has been stepped for less is not worth a checkpoint when the study is stopped.
LEAST_NS = 2 * 10**9
# How long a stopped study lets a step go on for that. Slurm kills a job 30 s after it has asked it to end.
_SHORTEST_WAIT_NS, _LONGEST_WAIT_NS, _USUAL_STEPS_WAITED = 2 * 10**8, 20 * 10**9, 3
_WORK_PER_WRITE = 20  # at least, in time
_NEVER_NS = 2**61


class Key(NamedTuple):
    """Says which run, or which start of several runs, a checkpoint is of."""

    seed: str
    digest: str

    @staticmethod
    def of(run: Runs, trunk: Trunk | None = None) -> "Key":
        course = repr(trunk.shared).encode() if trunk else b"".join(each.tobytes() for each in run.configs.cells)
        return Key(f"{run.seeds[0]:016x}", hashlib.sha256(run.values.tobytes() + course).hexdigest()[:24])


@dataclass(frozen=True)
class _File:
    path: Path
    code: str  # processors of another kind, or another version, keep a checkpoint of their own
    tick: int


class Checkpoints:
    """The files of one result directory. Its lanes share this, and its lock keeps other processes away."""

    def __init__(self, workload: Workload, settings: Checkpointing) -> None:
        self.settings, self._scratch = settings, workload.scratch
        self._shape = len(schema_of(workload.model).stat_columns), len(workload.protocol.tables)
        self._study = repr((settings.identity, workload.build, workload.protocol))
        self._files: dict[Key, list[_File]] = {}
        self._lock, self._warned = threading.Lock(), set[str]()
        for path in _checkpoints_in(self.settings.folder):
            if parts := _NAME.fullmatch(path.name):
                self._files.setdefault(Key(parts[1], parts[2]), []).append(_File(path, parts[3], int(parts[4])))

    @staticmethod
    def of(workload: Workload) -> "Checkpoints | None":
        settings = workload.checkpointing
        return Checkpoints(workload, settings) if settings and workload.has_snapshots else None

    def rows_with_one(self, runs: Runs) -> list[int]:
        with self._lock:
            seeds = [int(key.seed, 16) for key in self._files]
        rows = np.flatnonzero(np.isin(runs.seeds, np.array(seeds, np.uint64))).tolist() if seeds else []
        return [row for row in rows if self.has(Key.of(runs[row : row + 1]))]

    @property
    def has_any(self) -> bool:
        return bool(self._files)

    def has(self, key: Key) -> bool:
        return key in self._files

    def read(self, key: Key, code: str) -> PausedRun | None:
        """`code` is the kernel's identity."""
        identity, tag = self._identity(key, code)
        for each in sorted(self._files.get(key, ()), key=lambda each: -each.tick):
            if each.code == tag:
                with contextlib.suppress(OSError, ValueError, EOFError, HenadError), each.path.open("rb") as file:
                    if paused := PausedRun.read(file, identity, *self._shape, self._scratch):
                        return paused
        self.warn(
            f"a run starts again, since its checkpoint in '{self.settings.folder}' is damaged, or is from other"
            " software, another kind of processor or another cache folder"
        )
        return None

    def write(self, key: Key, code: str, paused: PausedRun) -> None:
        """A failure costs only the checkpoint."""
        (identity, tag), folder, tick = self._identity(key, code), self.settings.folder, paused.snapshot.tick
        path = folder / f"{key.seed}-{key.digest}-{tag}-{tick}.checkpoint"
        try:
            folder.mkdir(exist_ok=True)
            with replacing(path) as file:
                paused.write(file, identity)
        except OSError as error:
            return self.warn(f"a run goes on without a checkpoint in '{folder}': {error.strerror}")
        with self._lock:
            earlier = self._files.get(key, [])
            self._files[key] = [*(each for each in earlier if each.code != tag), _File(path, tag, tick)]
        _remove([each.path for each in earlier if each.code == tag and each.path != path])

    def forget(self, key: Key) -> None:
        with self._lock:
            files = self._files.pop(key, [])
        _remove([each.path for each in files])

    def forget_runs(self, runs: Runs) -> None:
        """Once they are written."""
        for row in self.rows_with_one(runs):
            self.forget(Key.of(runs[row : row + 1]))

    def _identity(self, key: Key, code: str) -> tuple[str, str]:
        tag = hashlib.sha256(f"{self._study} {code}".encode()).hexdigest()
        return f"{key.seed} {key.digest} {tag}", tag[:12]

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)


class Checkpointer:
    """Decides when one lane's run is written: on a timer, and when the study is stopped."""

    def __init__(self, checkpoints: Checkpoints | None, lane: Lane, batch: Batch) -> None:
        self._checkpoints, self._lane, self._batch = checkpoints, weakref.proxy(lane), batch
        self._every_ns = int(min(checkpoints.settings.every_s * 1e9, _NEVER_NS)) if checkpoints else _NEVER_NS
        self._is_at_work = self._is_writing = False
        self._kept_at = self._cancelled_at = 0
        batch.checkpoint_ns, lane.may_finish_step = self._every_ns, self._may_finish_step

    def rows_with_one(self, runs: Runs) -> list[int]:
        return self._checkpoints.rows_with_one(runs) if self._checkpoints else []

    def read(self, key: Callable[[], Key]) -> PausedRun | None:
        if not (self._checkpoints and self._checkpoints.has_any and self._checkpoints.has(key())):
            return None
        code = self._lane.code_identity()
        paused = self._checkpoints.read(key(), code) if code else None
        self._kept_at = now() if paused else self._kept_at
        return paused

    @contextlib.contextmanager
    def at_work(self) -> Iterator[None]:
        self._is_at_work, self._cancelled_at = True, 0
        try:
            yield
        finally:
            self._is_at_work = False

    @property
    def is_expected(self) -> bool:
        """After a cancel, whether a checkpoint is still to come. Any thread can ask."""
        return self._is_writing or self._may_finish_step()

    def _is_worth_it(self) -> bool:
        batch = self._batch
        is_stepping = self._is_at_work and batch.built >= batch.began and not self._lane.state.dropped[0]
        return bool(self._checkpoints) and is_stepping and now() - max(batch.began, self._kept_at) >= LEAST_NS

    def _may_finish_step(self) -> bool:
        """A step that takes much longer than those before it may never end."""
        if not self._is_worth_it():
            return False
        state, self._cancelled_at = self._lane.state, self._cancelled_at or now()
        usual = (state.slice_began - self._batch.built) // max(1, state.tick)
        return bool(now() - self._cancelled_at < min(_SHORTEST_WAIT_NS + _USUAL_STEPS_WAITED * usual, _LONGEST_WAIT_NS))

    def write_if_due(self, key: Key, pause: Callable[[], PausedRun | None]) -> None:
        """The time that it takes is not the run's."""
        batch, began = self._batch, now()
        if began >= batch.checkpoint_at or (self._lane.state.cancelled[0] and self._is_worth_it()):
            self._write(key, pause)
            took = now() - began
            batch.began, batch.built = batch.began + took, batch.built + took
            batch.checkpoint_at = now() + max(self._every_ns, _WORK_PER_WRITE * took)

    def keep_trunk(self, key: Key, paused: PausedRun | None) -> None:
        """The end of one that was long enough for a checkpoint, which its runs would otherwise need another job for."""
        if self._checkpoints and self._checkpoints.has(key):
            self._write(key, lambda: paused)

    def _write(self, key: Key, pause: Callable[[], PausedRun | None]) -> None:
        assert self._checkpoints
        self._is_writing = True
        try:
            if (paused := pause()) and (code := self._lane.code_identity()):
                self._checkpoints.write(key, code, paused)
        except MemoryError:
            self._checkpoints.warn("a run goes on without a checkpoint, since there is no memory for a copy of it")
        finally:
            self._is_writing, self._kept_at = False, now()


def remove_checkpoints(folder: Path) -> None:
    """Any other file stays, and so does its folder."""
    _remove([path for path in _checkpoints_in(folder) if _NAME.fullmatch(path.name)])
    with contextlib.suppress(OSError):
        folder.rmdir()


def _checkpoints_in(folder: Path) -> list[Path]:
    """Removes those that a kill cut short."""
    paths = [folder / name for name in os.listdir(folder)] if folder.is_dir() else []  # noqa: PTH208
    _remove([path for path in paths if (name := _NAME.search(path.name)) and path == partial_path(folder / name[0])])
    return paths


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            path.unlink()
