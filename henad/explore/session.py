"""What sweeps and searches share: claiming a directory, checking what it holds, and recording the session."""

import contextlib
import copy
import dataclasses
import functools
import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from henad.engine.executor import Checkpointing, Executor, Layout
from henad.engine.opening import gpu_maths, open_executor
from henad.errors import DeviceLost, HenadError
from henad.explore import records
from henad.explore.events import Ended, Planned, Progress, Warned, Written
from henad.explore.projection import ProjectedTable, projected_by_trial, projected_tables
from henad.explore.recheck import Recheck
from henad.explore.request import Request
from henad.explore.workload import workload_of
from henad.loading.identity import Sources, model_sources
from henad.loading.input_files import InputFiles, can_open_files
from henad.loading.parameter_uses import require_read_after_init
from henad.model.base import schema_of
from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS, Outcomes, Runs, RunSource
from henad.plan.spec import Spec
from henad.store import directory, inputs
from henad.store.builds import changes_since, digest_in, settle_sessions
from henad.store.catalog import Holding
from henad.store.differences import resume_difference
from henad.store.files import CHECKPOINTS, MANIFEST, result_file_in, settle_staged
from henad.store.lock import locked, require_idle
from henad.store.manifest import Check, Manifest, Results, Reused, read_manifest, write_manifest
from henad.store.origins import checks_of, distinct_checks, origins_of
from henad.store.reuse import Offer
from henad.store.rows import format_rows
from henad.store.summary import RunningSummary
from henad.store.table_hashes import edited_tables
from henad.store.writer import TableWriter
from henad.text import counted, printable

_CHECKPOINT_EVERY_S = 300
_MANY_SERIES_ROWS = 10_000_000
_MANY_RECORDED_BYTES, _DISK_PER_PARQUET_BYTE = 10e9, 4
_RESUME_HINT = ". Add --resume to continue them, or choose another --out"


class Session:
    """One process's work on one directory. Nothing is written before `writing`.

    Attributes:
        previous: The directory's manifest, in a resume that found one.
    """

    def __init__(
        self, request: Request, resources: contextlib.ExitStack, plan: Plan | None = None, *, computes: bool = True
    ) -> None:
        """`resources` holds the lock and the executor until it is closed."""
        self.request, self._resources = request, resources
        self._started = self._stepping_since = self._progress_at = time.monotonic()
        self._locked = False
        self._executor: Executor | None = None
        self._formatters = resources.enter_context(ThreadPoolExecutor(request.resources.workers, "format"))
        self._projected: list[ProjectedTable] = []
        self.lost: DeviceLost | None = None
        self.skipped = self.pending = self.done = self.failed = 0
        self.may_end_early = False
        self.previous = self._claim()
        self._model_digest = digest_in(self.previous, request.model)
        self._build = request.build  # refuses streams that the model lacks, even if nothing is left to run
        opening = request.resources if computes else None
        self._gpu_maths = gpu_maths(request.model, self._build, acts=request.spec.has_actions, opening=opening)
        self.plan = plan or self._new_plan()
        require_read_after_init(request.model, (change.param for change in self.plan.spec.change))
        self.manifest = records.new_manifest(request, self.plan, self.previous)
        if self.previous and (difference := resume_difference(self.previous, self.manifest, self.plan)):
            raise HenadError(f"cannot resume '{self.out}': {difference}")
        self._inputs = self._input_files()
        self.recheck = Recheck(
            request.model, self.plan, request.resources, self._build, self._inputs, dry_run=request.dry_run
        )

    @property
    def out(self) -> Path:
        assert self.request.out is not None, "only a dry run has no directory"
        return self.request.out

    @functools.cached_property
    def summary(self) -> RunningSummary:
        return RunningSummary(self.out, self.manifest, self.plan)

    @functools.cached_property
    def edited(self) -> dict[str, int]:
        """The directory's tables that are not as `previous` finished them."""
        return edited_tables(self.out, self.previous) if self.previous else {}

    def _claim(self) -> Manifest | None:
        request = self.request
        if request.out is None:
            return None
        if not (request.resume and self.out.is_dir() and result_file_in(self.out)):
            directory.require_no_results(self.out, _RESUME_HINT)
            return None
        if request.dry_run:
            require_idle(self.out)
        else:
            self._lock()
        if not (self.out / MANIFEST).exists():
            raise HenadError(f"'{self.out}' holds tables but no {MANIFEST}, so there is no telling whose they are")
        return read_manifest(self.out)

    def _lock(self) -> None:
        self._resources.enter_context(locked(self.out))
        self._locked = True

    def _new_plan(self) -> Plan:
        spec = _spec_with_stored_points(self.request, self.previous)
        if self.previous and spec.measure.fit and spec.search and (objective := spec.search.objective):
            # Another score would change every batch after the first.
            stored = self.previous.full_spec().search
            objective.aggregate = objective.aggregate or (
                stored.objective.aggregate if stored and stored.objective else None
            )
        return Plan(spec, schema_of(self.request.model), self._digest(), self._gpu_maths)

    def _digest(self) -> str | None:
        digest = self._model_digest
        if digest and self.previous and self.request.accept_changed_model:
            return self.previous.digest or digest
        return digest

    def _input_files(self) -> InputFiles | None:
        if not can_open_files(self.request.model):
            return None
        inputs = self._resources.enter_context(contextlib.closing(InputFiles(self.request.model)))
        if not (self._build.jit and self.request.model._holds_gil_):  # the runs stay in this process
            inputs.listen()
        return inputs

    def require_sound(self, own: Holding) -> None:
        """Refuse to add to the directory's runs, unless what would compute the new ones gives those too."""
        own.edited = self.edited
        request, results = self.request, own.manifest.results
        if objections := self.recheck.objections([own], accept_changed_inputs=request.accept_changed_model):
            hint = "Put that back as it was, or choose a new --out"
            if results and results.failed and not (request.retry_failed or self.plan.search):
                hint += ". If only failed runs differ, add --retry-failed"
            raise HenadError(f"cannot resume '{self.out}': {objections[0]}. {hint}")

    def open_executor(self, runs_at_once: int) -> None:
        if self._inputs:
            self._inputs.hashes()
        workload = workload_of(self.request.model, self._build, self.plan, runs_at_once, self.request.resources)
        # TMPDIR is often in memory.
        workload = dataclasses.replace(
            workload, scratch=self.request.out, inputs=self._inputs, checkpointing=self._checkpointing()
        )
        self._executor = self._resources.enter_context(
            open_executor(workload, self.request.resources, self.request.cancel)
        )
        if self.request.dry_run and self.plan.protocol.tables:
            trial = dataclasses.replace(workload, scratch=None, inputs=None, checkpointing=None)
            self._projected = projected_by_trial(self.plan, trial, self.request.resources, self.pending)
        self.manifest.execution = records.execution(self.request, self._executor.layout)
        self.manifest.runtime = records.runtime(self.request.resources, self._executor.device())

    def _checkpointing(self) -> Checkpointing | None:
        every_s, environment = self.request.spec.execution.checkpoint_every, self.manifest.sessions[-1].environment
        if self.request.dry_run or every_s == 0:
            return None
        identity = f"{self.plan.spec.model} {self._model_digest} {environment} {self._inputs and self._inputs.hashes()}"
        return Checkpointing(self.out / CHECKPOINTS, identity, every_s or _CHECKPOINT_EVERY_S)

    def take_over(self, rows: int, offers: Sequence[Offer], checks: Sequence[Check] = ()) -> None:
        """Carry the history of the directory, which has `rows` rows, and of reused runs into the new manifest."""
        manifest, previous, extensions = self.manifest, self.previous, self.manifest.extensions
        assert extensions is not None
        manifest.sessions[-1].skipped = self.skipped
        if previous:
            settle_sessions(previous, rows)
            manifest.sessions[:0], manifest.merged_shards = previous.sessions, previous.merged_shards
            manifest.timestamps.started_unix_ms = previous.timestamps.started_unix_ms
            manifest.timestamps.started = previous.timestamps.started
            if previous.extensions:
                extensions.model_file = previous.extensions.model_file
            if self._executor is None:
                manifest.execution, manifest.runtime = previous.execution, previous.runtime
        extensions.checks = [*(checks_of(previous) if previous else ()), *checks, *self.recheck.checks]
        self.credit(offers)

    def credit(self, offers: Sequence[Offer]) -> None:
        """Record where runs came from. A search learns that as it goes, so it calls this again at its end."""
        extensions, earlier = self.manifest.extensions, self.previous.extensions if self.previous else None
        assert extensions is not None
        used = [(offer, offer.manifest) for offer in offers if offer.runs and offer.manifest]
        digest = self._model_digest
        mixed = {other for _, source in used if source.extensions for other in source.extensions.mixed_digests}
        mixed.update(earlier.mixed_digests if earlier else ())
        if digest and digest != self.plan.digest and self.pending:
            mixed.add(digest)
        extensions.mixed_digests = sorted(mixed)
        reused = [Reused(printable(offer.directory), offer.runs, origins_of(source)) for offer, source in used]
        extensions.reused = [*(earlier.reused if earlier else ()), *reused]
        extensions.checks = distinct_checks(
            [*extensions.checks, *(each for _, source in used for each in checks_of(source))]
        )

    def announce(self, offers: list[Offer], damaged: int) -> None:
        request, emit = self.request, self.request.listener
        layout = self._executor.layout if self._executor else Layout()
        planned = Planned(
            self.plan,
            request.shard,
            request.resume,
            request.dry_run,
            self.skipped,
            self.pending,
            layout,
            offers,
            self.recheck.notes,
            self._build.device,
            self._executor.gpu_use if self._executor else None,
            self._gpu_maths,
            self._projected,
        )
        emit(planned)
        if planned.series_rows > _MANY_SERIES_ROWS:
            setting = "series_every" if request.source.toml else "--series-every"
            advice = f"A larger {setting} gives fewer, and 0 gives none."
            emit(Warned("series_rows", f"series.csv will hold about {planned.series_rows} rows. {advice}"))
        for message in self.plan.warnings():
            emit(Warned("plan", message))
        if self.previous:
            for change in changes_since(self.previous, request.model):
                emit(Warned("build_changed", str(change), change))
        if damaged:
            table = "a table" if self.manifest.recorded else "series.csv"
            emit(Warned("damaged_runs", f"{table} lacks rows of {counted(damaged, 'run')}, which will run again"))

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        sources, digest = model_sources(self.request.model) or self._notebook_sources(), self._model_digest
        copies = inputs.input_files(self.out, self.manifest, self.plan.spec, sources.files if sources else {}, digest)
        if not self._locked:
            inputs.require_free(copies)
            self._lock()
            directory.require_no_results(self.out, _RESUME_HINT, holding_lock=True)
        with directory.marking_failure(self.out, self.manifest):
            directory.begin(self.out, self.manifest)
            inputs.keep(copies)
            self._stepping_since = self._progress_at = time.monotonic()
            yield

    def _notebook_sources(self) -> Sources | None:
        """Notes them in the manifest. A directory that was begun without a copy goes on without one."""
        extensions = self.manifest.extensions
        if not (self._model_digest and extensions) or (self.previous and not extensions.model_file):
            return None
        from henad.loading.notebook_copy import NotStorable, notebook_sources

        try:
            sources = notebook_sources(self.request.model, self._model_digest)
        except NotStorable as reason:
            message = f"the results keep no copy of the model, so henad replay and verify cannot run it: {reason}"
            self.request.listener(Warned("model_not_stored", message))
            return None
        extensions.model_file = extensions.model_file or sources.entry
        return sources

    def settle(self) -> None:
        """Finish a rewrite that a killed process left, before the tables are read."""
        if self._locked:
            settle_staged(self.out)

    def compute(self, source: RunSource, writer: TableWriter) -> Iterator[tuple[Runs, Outcomes]]:
        """Ends early on a cancel or a lost device, which `stopped` then tells."""
        if not source.count:
            return
        assert self._executor is not None
        try:
            with self.request.cancel.watched():
                for batch in self._executor.run(source):
                    if batch:
                        yield batch
                    writer.sync_if_due()
                    self._report_progress()
        except DeviceLost as lost:
            self.lost = lost

    @property
    def stopped(self) -> bool:
        return bool(self.request.cancel or self.lost)

    def write(self, writer: TableWriter, runs: Runs, outcomes: Outcomes) -> None:
        self._record_inputs()
        if not self.done and self.pending > len(runs) and self.plan.protocol.tables:
            self._warn_of_size(projected_tables(self.plan.protocol, outcomes, self.pending))
        levels = bool(self.manifest.level_columns)
        rows = format_rows(self.plan, runs, outcomes, self._formatters.map, levels=levels)
        writer.write(rows)
        self.summary.add(runs, outcomes, len(rows.runs))
        self.done += len(runs)
        self.failed += int(np.count_nonzero(outcomes.status >= FIRST_FAILED_STATUS))
        self.request.listener(Written(runs, outcomes))

    def _warn_of_size(self, projected: list[ProjectedTable]) -> None:
        size, free = sum(table.bytes for table in projected), shutil.disk_usage(self.out).free
        if size > min(_MANY_RECORDED_BYTES, free / _DISK_PER_PARQUET_BYTE):
            message = (
                f"going by the first runs, the logs and agents will take about {size / 1e9:.3g} GB, and several times"
                f" that until the study ends. The disk has {free / 1e9:.3g} GB free"
            )
            self.request.listener(Warned("recorded_size", message))

    def _record_inputs(self) -> None:
        """Before the runs that read them are written, so that no kill leaves runs without their record."""
        environment = self.manifest.sessions[-1].environment
        if self._inputs and environment and (files := self._inputs.hashes()) != environment.files:
            environment.files = files
            write_manifest(self.out, self.manifest)

    def _report_progress(self) -> None:
        now = time.monotonic()
        if now - self._progress_at >= 1:
            self._progress_at = now
            counts = self.done, self.pending, self.skipped, self.failed
            self.request.listener(Progress(*counts, now - self._stepping_since, self.may_end_early))

    def end_dry_run(self) -> Ended:
        return self._ended("planned", Results(), None)

    def end(self, results: Results, *, complete: bool) -> Ended:
        session = self.manifest.sessions[-1]
        self.skipped = min(self.skipped, results.rows - self.done)  # a search may stop before it copies reused runs
        session.skipped, session.ran = self.skipped, results.rows - self.skipped
        directory.finish(
            self.out, self.manifest, "complete" if complete else "incomplete" if self.lost else "aborted", results
        )
        if complete and (self.out / CHECKPOINTS).is_dir():
            from henad.engine.checkpoints import remove_checkpoints

            remove_checkpoints(self.out / CHECKPOINTS)
        ended = self._ended("complete" if complete else "device_lost" if self.lost else "aborted", results, self.out)
        if self.lost and not complete:
            raise self.lost
        return ended

    def _ended(
        self, end: Literal["planned", "complete", "aborted", "device_lost"], results: Results, out: Path | None
    ) -> Ended:
        ended = Ended(end, results, self.skipped, time.monotonic() - self._started, out, self.manifest.search)
        self.request.listener(ended)
        return ended


def _spec_with_stored_points(request: Request, previous: Manifest | None) -> Spec:
    """Sobol points that were drawn before are used again, since another version of SALib may draw others."""
    spec = copy.deepcopy(request.spec)
    undrawn = {
        number: block for number, block in enumerate(spec.block) if block.design == "sobol" and not block.table_text
    }
    if undrawn:
        sources = (read_manifest(source) for source in request.reuse if (source / MANIFEST).exists())
        for manifest in filter(None, (previous, *sources)):
            stored = manifest.full_spec()
            for number, block in enumerate(stored.block):
                drawn_from = msgspec.structs.replace(block, table_text=None)
                if drawn_from == undrawn.get(number) and str(stored.seeds.root) == str(spec.seeds.root):
                    undrawn.pop(number).table_text = block.table_text
    return spec
