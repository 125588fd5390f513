"""Runs a sweep in rounds, each of which adds replicates to the configs that lack their precision."""

import contextlib

import numpy as np

from henad.errors import HenadError
from henad.explore.delegation import Delegation, Wanted, adopt_parts
from henad.explore.events import Ended, Warned
from henad.explore.request import Request
from henad.explore.session import Session
from henad.explore.sweep import lay_out, own_runs
from henad.plan.plan import Shard
from henad.plan.runs import Status
from henad.store.catalog import Catalog, results_of
from henad.store.files import RUNS, SERIES
from henad.store.manifest import write_manifest
from henad.store.precision_table import shortfalls, write_precision
from henad.store.recorded import recorded_files
from henad.store.resume import take_stock
from henad.store.reuse import Offer, reuse_runs
from henad.store.rounds import Rounds
from henad.store.writer import TableWriter

_COMPUTED = -1  # the origin of a run whose place in the tables is not looked up yet


def run_in_rounds(request: Request, delegation: Delegation | None = None) -> Ended:
    """With a `delegation`, nothing is computed here."""
    with contextlib.ExitStack() as resources:
        return _Sweep(Session(request, resources, computes=delegation is None), delegation).run()


class _Sweep:
    """The catalog has all runs on offer, since any may be needed later. Only those needed so far are written."""

    def __init__(self, session: Session, delegation: Delegation | None) -> None:
        self._session, self._delegation, request = session, delegation, session.request
        self._rounds = Rounds(session.plan, request.shard)
        self._catalog = self._rounds.new_catalog()
        self._stock = own_runs(session, self._catalog, keep_timed_out=delegation is not None)
        self._own_sources, self._offers = len(self._catalog.sources), list[Offer]()
        objections = delegation.objections(session) if delegation else session.recheck.objections
        if delegation and delegation.parts:
            self._offers += reuse_runs(self._catalog, session.plan, delegation.parts, objections, are_parts=True)
        if request.reuse:
            self._offers += reuse_runs(self._catalog, session.plan, request.reuse, objections)

    def run(self) -> Ended:
        session, rounds, catalog = self._session, self._rounds, self._catalog
        wanted = rounds.advance(catalog)
        written = self._in_use()
        session.pending = len(wanted)
        if len(wanted) and not self._delegation:
            open_configs = len(np.unique(wanted // session.plan.replicates))
            session.open_executor(max(len(wanted), open_configs * session.plan.spec.run.replicates))
        session.take_over(self._stock.rows, [])
        reused = adopt_parts(session, self._offers)
        session.credit(reused)
        session.announce(reused, self._stock.damaged)
        if session.request.dry_run:
            return session.end_dry_run()

        with session.writing():
            is_own = not any(offer.runs for offer in self._offers)
            lay_out(session, catalog.only(written), in_place=self._stock.in_order and is_own)
            if self._delegation and len(wanted):
                self._delegation.wanted = Wanted(wanted)
            if (self._delegation and len(wanted)) or not self._compute(wanted):
                status = catalog.status[written | (catalog.origins == _COMPUTED)]
                return session.end(results_of(np.bincount(status, minlength=len(Status))), complete=False)
            if not np.array_equal(written, rounds.needed()):
                self._in_use()
                session.credit(reused)
                write_manifest(session.out, session.manifest)
                self._put_in_order()
            write_precision(session.out, rounds)
            for shortfall in shortfalls(rounds):
                session.request.listener(Warned("precision", shortfall))
            return session.end(session.summary.write(), complete=True)

    def _in_use(self) -> np.ndarray:
        """The stored runs that belong in the tables so far, which are credited to their sources.

        The directory's own stay until the end, since those past a gap are needed again once that is filled.
        """
        origins = self._catalog.origins
        used = (origins > 0) & ((origins <= self._own_sources) | self._rounds.needed())
        counts = np.bincount(origins[used], minlength=len(self._catalog.sources) + 1)[1 + self._own_sources :]
        for offer, count in zip(self._offers, counts.tolist(), strict=True):
            offer.runs = count
        self._session.skipped = int(used.sum()) - sum(offer.runs for offer in self._offers if offer.is_part)
        return used

    def _compute(self, wanted: np.ndarray) -> bool:
        """False if the session was stopped."""
        session, catalog, out = self._session, self._catalog, self._session.out
        precision, columns = session.plan.spec.run.precision, session.plan.reducer_columns
        with TableWriter(out / RUNS, out / SERIES, recorded_files(out, session.manifest)) as writer:
            while len(wanted) and not session.stopped:
                session.pending = session.done + len(wanted)
                for runs, outcomes in session.compute(Wanted(wanted).source(session.plan), writer):
                    session.write(writer, runs, outcomes)
                    catalog.origins[runs.run_ids], catalog.status[runs.run_ids] = _COMPUTED, outcomes.status
                    if precision:
                        catalog.values[runs.run_ids] = outcomes.reducers[:, columns.index(precision.column)]
                wanted = self._rounds.advance(catalog)
        return not len(wanted)

    def _put_in_order(self) -> None:
        session, final = self._session, Catalog(self._session.plan.run_count, Shard())
        take_stock(final, session.out, session.manifest, session.plan, keep_timed_out=True)
        final.fill_from(self._catalog.only(self._catalog.origins > self._own_sources))
        needed = self._rounds.needed()
        if not final.origins[needed].all():
            raise HenadError(f"the tables in '{session.out}' changed while they were written. Resume the study")
        final.only(needed).write(session.out, session.manifest, session.plan.identities)
