"""Runs a sweep, or one shard of it."""

import contextlib
import dataclasses
from collections.abc import Sequence

import numpy as np

from henad.errors import HenadError
from henad.explore.events import Ended
from henad.explore.request import Request
from henad.explore.session import Session
from henad.plan.plan import Plan, Shard
from henad.plan.runs import RunSource, Status
from henad.progress import tracked
from henad.store import directory
from henad.store.catalog import Catalog, results_of
from henad.store.files import RUNS, SERIES
from henad.store.manifest import Check
from henad.store.recorded import recorded_files
from henad.store.resume import Stock, cut_to, take_stock
from henad.store.reuse import Offer, reuse_runs
from henad.store.table_hashes import has_hashes
from henad.store.writer import TableWriter


def run_sweep(request: Request) -> Ended:
    with contextlib.ExitStack() as resources:
        session = Session(request, resources)
        plan = session.plan
        catalog = Catalog(plan.run_count, request.shard)
        stock = own_runs(session, catalog)
        offers = reuse_runs(catalog, plan, request.reuse, session.recheck.objections) if request.reuse else []
        missing = catalog.missing()
        session.skipped, session.pending = catalog.held(), len(missing)
        if len(missing):
            session.open_executor(len(missing))
        session.take_over(stock.rows, offers)
        session.announce(offers, stock.damaged)
        if request.dry_run:
            return session.end_dry_run()

        with session.writing():
            was_cut = lay_out(session, catalog, in_place=stock.in_order and not any(offer.runs for offer in offers))
            status_counts = catalog.status_counts()
            known_sizes = [(session.out / name).stat().st_size if was_cut else 0 for name in (RUNS, SERIES)]
            status_counts += _compute(session, missing)
            if session.done < len(missing):
                return session.end(results_of(status_counts), complete=False)
            if len(missing) and missing[0] < session.skipped:
                _put_in_order(session, catalog, known_sizes)
            return session.end(session.summary.write(), complete=True)


def split_among_shards(request: Request, count: int, *, keep_faults: bool = False) -> list[Offer]:
    """Give each of `count` shards, in `OUT/0`, `OUT/1` and so on, the runs of `request.reuse` that are its own.

    Any check of those runs is made here, once for all shards. A shard keeps the runs that it has.
    """
    with contextlib.ExitStack() as resources:
        session = Session(dataclasses.replace(request, out=None), resources, computes=False)
        plan = session.plan
        if plan.search:
            raise HenadError("a search cannot be split into shards")
        if plan.spec.run.precision:
            raise HenadError("which runs a precision needs is not known beforehand. Give each shard --reuse instead")
        whole = Catalog(plan.run_count, Shard())
        offers = reuse_runs(whole, plan, request.reuse, session.recheck.objections, keep_faults=keep_faults)
    assert request.out is not None
    indices = range(min(count, plan.run_count))
    for index in tracked("copying the runs to the shards", indices, len(indices)):
        share = whole.part(Shard(index, count))
        if share.held() and not request.dry_run:
            shard_request = dataclasses.replace(request, out=request.out / str(index), shard=share.shard, resume=True)
            _fill_shard(shard_request, plan, share, offers, session.recheck.checks)
    return offers


def _fill_shard(request: Request, plan: Plan, share: Catalog, offers: Sequence[Offer], checks: Sequence[Check]) -> None:
    with contextlib.ExitStack() as resources:
        session = Session(request, resources, plan, computes=False)
        catalog = Catalog(plan.run_count, request.shard)
        stock = own_runs(session, catalog)
        taken = catalog.fill_from(share)
        if not taken.any():
            return
        session.skipped = catalog.held()
        given = [
            dataclasses.replace(offer, runs=runs) for offer, runs in zip(offers, taken.tolist(), strict=True) if runs
        ]
        session.take_over(stock.rows, given, checks)
        with session.writing():
            lay_out(session, catalog, in_place=False)
            directory.finish(session.out, session.manifest, "incomplete", results_of(catalog.status_counts()))


def own_runs(session: Session, catalog: Catalog, *, keep_timed_out: bool = False) -> Stock:
    if session.previous is None:
        return Stock()
    session.settle()
    stock = take_stock(
        catalog,
        session.out,
        session.previous,
        session.plan,
        keep_faults=not session.request.retry_failed,
        keep_timed_out=keep_timed_out,
        is_undamaged=has_hashes(session.previous) and not session.edited,
    )
    session.require_sound(catalog.holding(len(catalog.sources), session.previous))
    return stock


def lay_out(session: Session, catalog: Catalog, *, in_place: bool) -> bool:
    """Make the tables hold the catalog's runs and nothing else. Returns whether those stayed where they were."""
    if not (was_cut := in_place and cut_to(session.out, session.manifest, catalog.places)):
        catalog.write(session.out, session.manifest, session.plan.identities)
    return was_cut


def _compute(session: Session, positions: np.ndarray) -> np.ndarray:
    """Returns how many of the new runs have each status."""
    plan, shard, out = session.plan, session.request.shard, session.out
    source = RunSource(len(positions), lambda first, stop: plan.runs(shard.run_ids(positions[first:stop])))
    status_counts = np.zeros(len(Status), np.int64)
    with TableWriter(out / RUNS, out / SERIES, recorded_files(out, session.manifest)) as writer:
        for runs, outcomes in session.compute(source, writer):
            session.write(writer, runs, outcomes)
            status_counts += np.bincount(outcomes.status, minlength=len(Status))
    return status_counts


def _put_in_order(session: Session, catalog: Catalog, known_sizes: Sequence[int]) -> None:
    """The catalog has the places of the runs within the tables' `known_sizes`."""
    catalog.sources.clear()  # the directory, as it is now, becomes the first
    if not any(known_sizes):
        catalog.origins[:] = 0
    out, manifest = session.out, session.manifest
    take_stock(catalog, out, manifest, session.plan, keep_timed_out=True, starts=known_sizes, is_undamaged=True)
    catalog.write(out, manifest)
