"""Runs a search: ask, compute or read back, tell."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from henad.durable import partial_path
from henad.errors import HenadError
from henad.explore.candidates import runs_of
from henad.explore.delegation import Delegation, Wanted, adopt_parts
from henad.explore.events import BatchTold, Ended, Warned
from henad.explore.method_tables import tables_of
from henad.explore.request import Request
from henad.explore.session import Session
from henad.plan.plan import Shard
from henad.plan.runs import Outcomes, Runs, RunSource, Status
from henad.plan.series import ScratchFile
from henad.progress import task
from henad.search import Candidate
from henad.store.catalog import Catalog, Holding, copy_runs, results_of
from henad.store.columns import runs_columns, series_columns
from henad.store.files import RUNS, SERIES
from henad.store.posterior import posterior_doubts
from henad.store.proposals import recorded_method
from henad.store.reader import header_of
from henad.store.recorded import TableFiles, recorded_files
from henad.store.resume import cut_to
from henad.store.reuse import Offer
from henad.store.rows import Rows
from henad.store.search_runs import Reusable, as_told, own_runs
from henad.store.stored import Source, stored_runs
from henad.store.writer import TableWriter


def run_search(request: Request, delegation: Delegation | None = None) -> Ended:
    """With a `delegation`, nothing is computed here."""
    if request.shard != Shard():
        raise HenadError(
            "a search cannot run in independent shards, since each batch depends on those before it."
            " The workflow's `shards` spreads each batch over jobs"
        )
    if request.retry_failed:
        raise HenadError("a search cannot retry failed runs, since another result would change every later batch")
    with contextlib.ExitStack() as resources:
        return _Search(Session(request, resources, computes=delegation is None), delegation).run()


@dataclass
class _Batch:
    """Its first `written` runs are in `runs.csv`. `stored` has an entry for each run, from wherever it is held."""

    candidates: list[Candidate]
    runs: Runs
    stored: np.ndarray
    written: int

    @property
    def to_compute(self) -> np.ndarray:
        return np.flatnonzero(self.stored["origin"] == 0)


class _Search:
    def __init__(self, session: Session, delegation: Delegation | None) -> None:
        plan, manifest = session.plan, session.manifest
        assert plan.search is not None
        self._session, self._plan, self._delegation = session, plan, delegation
        self._method = recorded_method(plan, session.out if session.previous else None, session.request.reuse)
        session.may_end_early = self._method.may_end_early
        self._tables = tables_of(plan, self._method, manifest)
        measured = [*plan.reducer_columns, *plan.protocol.level_columns, *(param.id for param in plan.schema.params)]
        self._told = [measured.index(column) for column in plan.search.told]
        session.settle()
        self._own = own_runs(session.request.out, session.previous, plan.search.told)
        if session.previous:
            whole = self._own["whole"]
            session.require_sound(Holding(Source(session.out), session.previous, self._own["place"], lambda: whole))
        parts = (Offer(part, is_part=True) for part in (delegation.parts if delegation else ()))
        objections = delegation.objections(session) if delegation else session.recheck.objections
        self._reusable = Reusable([*parts, *map(Offer, session.request.reuse)], plan, plan.search.told, objections)
        self._status_counts = np.bincount(self._own["status"], minlength=len(Status))
        self._damaged: list[Runs] = []
        self._scratch = ScratchFile(session.request.out)

    def run(self) -> Ended:
        session, listener = self._session, self._session.request.listener
        replayed, batch = self._replay()
        damaged = sum(map(len, self._damaged))
        session.pending = self._plan.run_count - session.skipped if batch else damaged
        if (batch or damaged) and not self._delegation:
            session.open_executor(min(session.pending, self._method.search.settings.batch_size * self._plan.replicates))
        session.take_over(len(self._own), [])
        reused = adopt_parts(session, self._reusable.offers)
        session.credit(reused)
        session.announce(reused, damaged)
        if session.request.dry_run:
            return session.end_dry_run()

        out = session.out
        with session.writing():
            if not self._repair():
                return session.end(results_of(self._status_counts), complete=False)
            recorded = recorded_files(out, session.manifest)
            with TableWriter(out / RUNS, out / SERIES, recorded) as writer, self._tables.appending(out):
                for old_batch, told in replayed:
                    if old_batch:
                        self._copy_reused(old_batch, len(old_batch.runs), writer)
                    listener(told)
                while batch and not self._delegation and self._complete(batch, writer):
                    listener(self._tell(batch))
                    reused_before = session.skipped
                    batch = self._ask()
                    session.pending -= session.skipped - reused_before
            if batch and self._delegation:
                self._delegate(batch, self._delegation)
            session.credit(reused)
            if batch:
                return session.end(results_of(self._status_counts), complete=False)
            self._tables.write_last(out)
            for doubt in posterior_doubts(session.manifest):
                listener(Warned("posterior", doubt))
            return session.end(session.summary.write(), complete=True)

    def _delegate(self, batch: _Batch, delegation: Delegation) -> None:
        runs, unwritten = batch.runs[batch.to_compute], batch.stored[batch.written :]
        self._session.skipped += self._reusable.count_use(unwritten, -1)  # they count in the round that writes them
        origins = np.unique(unwritten["origin"]).tolist()
        delegation.wanted = Wanted(runs.run_ids, runs)
        delegation.unspent = {self._reusable.offers[origin - 1].directory for origin in origins if origin}

    def _replay(self) -> tuple[list[tuple[_Batch | None, BatchTold]], _Batch | None]:
        """Tell the method each batch that is held whole. Returns those, if they need copying, and the next batch."""
        replayed = []
        with task("replaying the search", len(self._own), lambda: self._session.skipped):
            while (batch := self._ask()) and not len(batch.to_compute):
                replayed.append((batch if batch.written < len(batch.runs) else None, self._tell(batch)))
        if len(self._own) > len(self._method.candidates) * self._plan.replicates:
            raise HenadError(f"cannot resume '{self._session.out}': {RUNS} has more runs than the budget allows")
        return replayed, batch

    def _ask(self) -> _Batch | None:
        candidates = self._method.ask()
        if not candidates:
            return None
        self._tables.record_proposals(candidates)
        runs = runs_of(self._plan, candidates)
        first = int(runs.run_ids[0])
        own = self._own[first : first + len(runs)]
        if not len(own) and not self._reusable.offers:
            return _Batch(candidates, runs, np.zeros(len(runs), own.dtype), 0)
        keys = self._plan.run_keys(runs)
        if (differs := own["key"] != keys[: len(own)]).any():
            run_id = first + differs.argmax()
            raise HenadError(
                f"cannot resume '{self._session.out}': run {run_id} in {RUNS} is not the one that the search asks for"
            )
        # A run that timed out would not end on the same tick again, so it keeps what rows it has.
        damaged = np.flatnonzero(~own["whole"] & (own["status"] != Status.TIMED_OUT))
        if len(damaged):
            self._damaged.append(runs[damaged])
        reused = self._reusable.find(keys[len(own) :])
        self._session.skipped += len(own) - len(damaged) + self._reusable.count_use(reused)
        return _Batch(candidates, runs, np.concatenate([own, reused]), len(own))

    def _tell(self, batch: _Batch) -> BatchTold:
        values = batch.stored["values"].reshape(len(batch.candidates), self._plan.replicates, -1)
        self._method.tell(values)
        return self._tables.record(batch.candidates, values)

    def _complete(self, batch: _Batch, writer: TableWriter) -> bool:
        """Write the rest of the batch, in order. False if the session was stopped first."""
        session, rows = self._session, batch.to_compute
        if session.stopped:
            return False
        computed = 0
        for runs, outcomes in session.compute(RunSource.of(batch.runs[rows]), writer):
            # After a cancel there may be gaps, and a search's runs.csv can have none.
            usable = int(np.count_nonzero(runs.run_ids == batch.runs.run_ids[rows[computed : computed + len(runs)]]))
            positions = rows[computed : computed + usable]
            breaks = [0, *(np.flatnonzero(np.diff(positions) > 1) + 1).tolist(), usable] if usable else []
            for first, stop in itertools.pairwise(breaks):
                self._copy_reused(batch, int(positions[first]), writer)
                self._write_computed(batch, runs[first:stop], outcomes.part(first, stop), writer)
            computed += usable
        if computed < len(rows):
            return False
        self._copy_reused(batch, len(batch.runs), writer)
        return True

    def _write_computed(self, batch: _Batch, runs: Runs, outcomes: Outcomes, writer: TableWriter) -> None:
        self._session.write(writer, runs, outcomes)
        values = as_told(np.hstack([outcomes.reducers, outcomes.levels, runs.values])[:, self._told], outcomes.status)
        batch.stored["values"][batch.written : batch.written + len(runs)] = values
        batch.written += len(runs)
        self._status_counts += np.bincount(outcomes.status, minlength=len(Status))

    def _copy_reused(self, batch: _Batch, stop: int, writer: TableWriter) -> None:
        """Write the runs before position `stop` that other directories hold."""
        if batch.written < stop:
            runs, stored = batch.runs[batch.written : stop], batch.stored[batch.written : stop]
            identities = (runs.run_ids, runs.config_ids, runs.blocks, runs.reps)
            sources, manifest = self._reusable.sources, self._session.manifest
            writer.write(copy_runs(sources, stored["origin"], stored["place"], identities, manifest, self._scratch))
            batch.written = stop
            self._status_counts += np.bincount(stored["status"], minlength=len(Status))

    def _repair(self) -> bool:
        """Make the tables hold the directory's runs, whole, and nothing else. False if the session was stopped."""
        out, manifest = self._session.out, self._session.manifest
        if not self._damaged and cut_to(out, manifest, self._own["place"]):
            return True
        catalog = Catalog(len(self._own), Shard())
        catalog.origins[:], catalog.places[:] = catalog.add_source(Source(out)), self._own["place"]
        runs, series = partial_path(out / RUNS), partial_path(out / SERIES)
        recorded = [files.scratch() for files in recorded_files(out, manifest)]
        with _removing([runs, series, *(path for files in recorded for path in (files.journal, files.parquet))]):
            if self._damaged and self._delegation:
                if not self._take_damaged(catalog, self._delegation):
                    return False
            elif self._damaged and not self._compute_damaged(catalog, runs, series, recorded):
                return False
            catalog.write(out, manifest)
        return True

    def _compute_damaged(
        self, catalog: Catalog, runs_path: Path, series_path: Path, recorded: list[TableFiles]
    ) -> bool:
        session, damaged = self._session, Runs.join(self._damaged)
        with TableWriter(runs_path, series_path, recorded) as writer:
            headers = header_of(runs_columns(session.manifest)), [header_of(series_columns(session.manifest))]
            writer.write(Rows(*headers, [()] * len(recorded)))
            for runs, outcomes in session.compute(RunSource.of(damaged), writer):
                session.write(writer, runs, outcomes)
        self._mend(catalog, Source(session.out, runs_path, series_path, recorded), damaged)
        return session.done == len(damaged)

    def _take_damaged(self, catalog: Catalog, delegation: Delegation) -> bool:
        """False if the parts lack some, which are then wanted."""
        lacking = Runs.join(self._damaged)
        for part in delegation.parts:
            lacking = self._mend(catalog, Source(part), lacking)
        if len(lacking):
            delegation.wanted, delegation.unspent = Wanted(lacking.run_ids, lacking), set(delegation.parts)
        return not len(lacking)

    def _mend(self, catalog: Catalog, source: Source, damaged: Runs) -> Runs:
        """File the source's copies of these runs. Returns those of which it has none."""
        origin, lacks = catalog.add_source(source), np.ones(len(damaged), bool)
        for stored in stored_runs(source, self._session.manifest):
            run_ids = stored.chunk.numbers("run_id")
            rows = np.flatnonzero(np.isin(run_ids, damaged.run_ids) & stored.whole)
            lacks &= ~np.isin(damaged.run_ids, run_ids[rows])
            # The method has been told the old row, so a run that now ends otherwise must keep it.
            same = rows[stored.status[rows] == self._own["status"][run_ids[rows]]]
            catalog.put(run_ids[same], origin, stored, same)
        return damaged[lacks]


@contextlib.contextmanager
def _removing(paths: list[Path]) -> Iterator[None]:
    """Before, since a kill may have left them, and after."""
    with contextlib.ExitStack() as afterwards:
        for path in paths:
            path.unlink(missing_ok=True)
            afterwards.callback(path.unlink, missing_ok=True)
        yield
