"""Checks a result directory: its tables against each other, and some or all of its runs against the model."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from henad.engine.executor import Resources
from henad.explore.recompute import UNREPEATABLE, Mismatch, StoredSeries, compare_again, executor_for
from henad.plan.plan import Plan
from henad.progress import task
from henad.store.files import MANIFEST
from henad.store.lock import require_idle
from henad.store.manifest import Manifest, read_manifest
from henad.store.stored import Source, in_pieces, stored_runs
from henad.store.table_hashes import TABLES, edited_tables
from henad.study.consistency import check_consistency
from henad.study.stored_model import ModelChoice, build_of, model_of


@dataclass(frozen=True)
class Verified:
    manifest: Manifest
    runs: int
    recomputed: int


def verify(directory: Path, sample: int | None, choice: ModelChoice, resources: Resources) -> Verified:
    """Raises `HenadError` at the first difference. `sample` runs are computed again, or all of them for None."""
    require_idle(directory)
    manifest = read_manifest(directory)
    plan = manifest.replan()
    count = check_consistency(directory, manifest, plan)
    recomputed = 0 if sample == 0 else _recompute(directory, manifest, plan, count, sample, choice, resources)
    # Last, since the checks above say where a table is wrong.
    if edited := edited_tables(directory, manifest, TABLES):
        raise Mismatch(f"{' and '.join(edited)} changed after the study finished: {MANIFEST} has another hash")
    return Verified(manifest, count, recomputed)


def _recompute(
    directory: Path,
    manifest: Manifest,
    plan: Plan,
    count: int,
    sample: int | None,
    choice: ModelChoice,
    resources: Resources,
) -> int:
    model, _ = model_of(directory, manifest, choice)
    build = build_of(directory, manifest, model, choice)
    chosen = np.ones(count, bool)
    if sample is not None and sample < count:
        # Seeded by the study, so that two people who check it see the same thing.
        chosen[:] = False
        chosen[np.random.default_rng(plan.plan_hash).choice(count, sample, replace=False)] = True
    source, first, done, executor = Source(directory), 0, 0, None
    with contextlib.ExitStack() as opened, task("verifying", int(chosen.sum()), lambda: done):
        for stored in stored_runs(source, manifest):
            wanted = np.flatnonzero(chosen[first : first + len(stored.chunk)] & ~np.isin(stored.status, UNREPEATABLE))
            first += len(stored.chunk)
            for rows in in_pieces(stored.places, wanted):
                runs = stored.runs[rows]
                executor = executor or opened.enter_context(executor_for(model, plan, runs, resources, build))
                compare_again(executor, plan, runs, stored.chunk, rows, StoredSeries(stored, rows, source, manifest))
                done += len(rows)
    return done
