"""A study whose next runs depend on its last, computed by other jobs.

The study is resumed with a `Delegation`. It takes in the runs of the jobs' directories, its parts, goes on as far as
they allow, and says which runs it wants next. Each job computes a share of those into a part, and so on until it ends.
"""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from henad.durable import replacing
from henad.errors import HenadError
from henad.explore.events import Ended
from henad.explore.request import Request
from henad.explore.session import Session
from henad.plan.plan import Plan, Shard
from henad.plan.runs import Runs, RunSource, Status
from henad.store.catalog import Catalog, Holding, results_of
from henad.store.files import RUNS, SERIES
from henad.store.origins import origins_of, present_origin, unchecked
from henad.store.recorded import recorded_files
from henad.store.resume import cut_to
from henad.store.reuse import Objections, Offer
from henad.store.stored import PLACE, Source, stored_runs
from henad.store.writer import TableWriter


@dataclass(frozen=True)
class Wanted:
    """Runs to compute. A sweep's follow from their ids. A search's come whole, so that no job has to replay it."""

    run_ids: np.ndarray
    runs: Runs | None = None

    def __len__(self) -> int:
        return len(self.run_ids)

    def __getitem__(self, rows: slice | np.ndarray) -> "Wanted":
        return Wanted(self.run_ids[rows], None if self.runs is None else self.runs[rows])

    def source(self, plan: Plan) -> RunSource:
        if self.runs is not None:
            return RunSource.of(self.runs)
        return RunSource(len(self), lambda first, stop: plan.runs(self.run_ids[first:stop]))

    def write(self, path: Path) -> None:
        with replacing(path) as file:
            np.savez(file, **({"run_ids": self.run_ids} if self.runs is None else vars(self.runs)))

    @staticmethod
    def read(path: Path) -> "Wanted":
        with np.load(path) as columns:
            return Wanted(columns["run_ids"], Runs(**columns) if "seeds" in columns else None)


@dataclass
class Delegation:
    """Stands in for the executor during one session.

    Attributes:
        trusted: The directories to reuse that need no check. Those that pass one are added.
        wanted: Afterwards, what the study lacks, unless it has ended.
        unspent: Afterwards, the parts that hold runs which its tables could not take yet.
    """

    parts: Sequence[Path]
    trusted: set[Path] = field(default_factory=set)
    wanted: Wanted | None = None
    unspent: set[Path] = field(default_factory=set)

    def objections(self, session: Session) -> Objections:
        """A part that was passed over would only be asked for again."""

        def checked(holdings: Sequence[Holding]) -> dict[int, str]:
            directories = [holding.source.directory for holding in holdings]
            doubted = [index for index, directory in enumerate(directories) if directory not in self.trusted]
            found = session.recheck.objections([holdings[index] for index in doubted]) if doubted else {}
            refused = {doubted[place]: objection for place, objection in found.items()}
            for index, directory in enumerate(directories):
                if directory in self.parts and index in refused:
                    raise HenadError(f"cannot take the runs of '{directory}': {refused[index]}")
                if directory not in self.parts and index not in refused:
                    self.trusted.add(directory)
            return refused

        return checked


def adopt_parts(session: Session, offers: Sequence[Offer]) -> list[Offer]:
    """Record the parts' runs as the session's own. Returns the offers that count as reuse.

    A part that other software computed is one of those, since only that record has a place for it.
    """
    manifest, reused = session.manifest, []
    for offer in offers:
        part, environment = offer.manifest, manifest.sessions[-1].environment
        if not offer.is_part or (part and unchecked(part, present_origin(session.request.model, [part]))):
            reused.append(offer)
        elif part and environment:
            manifest.execution, manifest.runtime = part.execution, part.runtime
            for theirs in filter(None, (origin.environment for origin in origins_of(part))):
                environment.packages |= theirs.packages
                environment.files |= theirs.files
    return reused


def compute_part(request: Request, wanted: Wanted) -> Ended:
    """Add to the directory those of the runs that it lacks."""
    with contextlib.ExitStack() as resources:
        session = Session(dataclasses.replace(request, resume=True), resources)
        catalog, held, rows = _held(session)
        missing = wanted[~np.isin(wanted.run_ids, held)]
        session.skipped, session.pending = len(held), len(missing)
        if len(missing):
            session.open_executor(len(missing))
        session.take_over(rows, [])
        session.announce([], 0)
        out, status_counts = session.out, catalog.status_counts()
        with session.writing():
            if not cut_to(out, session.manifest, catalog.places):
                catalog.write(out, session.manifest)
            with TableWriter(out / RUNS, out / SERIES, recorded_files(out, session.manifest)) as writer:
                for runs, outcomes in session.compute(missing.source(session.plan), writer):
                    session.write(writer, runs, outcomes)
                    status_counts += np.bincount(outcomes.status, minlength=len(Status))
            return session.end(results_of(status_counts), complete=session.done == len(missing))


def _held(session: Session) -> tuple[Catalog, np.ndarray, int]:
    """The directory's whole runs, their ids, and the number of its rows."""
    catalog = Catalog(0, Shard())
    if session.previous is None:
        return catalog, np.zeros(0, np.int64), 0
    session.settle()
    source, found = (
        Source(session.out),
        [(np.zeros(0, np.int64), np.zeros(0, PLACE), catalog.status, np.zeros(0, bool))],
    )
    found += (
        (each.runs.run_ids, each.places, each.status, each.whole) for each in stored_runs(source, session.previous)
    )
    run_ids, places, status, whole = map(np.concatenate, zip(*found, strict=True))
    catalog.places, catalog.status = places[whole], status[whole]
    catalog.origins = np.full(len(catalog.places), catalog.add_source(source), np.int32)
    session.require_sound(catalog.holding(1, session.previous))
    return catalog, run_ids[whole], len(whole)
