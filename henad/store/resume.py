"""Takes stock of the runs that a sweep's directory holds, and makes its tables fit to be added to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS, Status
from henad.store.catalog import Catalog
from henad.store.columns import runs_columns, series_columns
from henad.store.files import RUNS, SERIES
from henad.store.manifest import Manifest
from henad.store.reader import header_of, read_runs
from henad.store.recorded import StoredTable, TableFiles
from henad.store.stored import Source, stored_runs


@dataclass
class Stock:
    """What a scan found, beyond what it put in the catalog.

    Attributes:
        rows: All rows, kept or not.
        damaged: Runs of which a table lacks rows.
        in_order: Whether the kept rows are in run order, and have their ids in this plan.
    """

    rows: int = 0
    damaged: int = 0
    in_order: bool = True


def take_stock(
    catalog: Catalog,
    directory: Path,
    manifest: Manifest,
    plan: Plan,
    *,
    keep_faults: bool = True,
    keep_timed_out: bool = False,
    starts: Sequence[int] = (0, 0),
    is_undamaged: bool = False,
) -> Stock:
    """File the directory's runs under their ids in `plan`, which may have more replicates than `manifest`.

    `runs.csv` and `series.csv` are read from `starts` on.
    """
    source, stock = Source(directory), Stock()
    origin, shard = catalog.add_source(source), catalog.shard
    seen, last_id = np.zeros(len(catalog.origins), bool), -1
    for stored in stored_runs(source, manifest, starts, catalog.measures if is_undamaged else None):
        chunk, runs = stored.chunk, stored.runs
        config_ids, reps = runs.config_ids, runs.reps
        planned = (config_ids >= 0) & (config_ids < plan.config_count) & (reps >= 0) & (reps < plan.replicates)
        chunk.require(planned, "the plan has no such run")
        run_ids = config_ids * plan.replicates + reps
        cells = zip(runs.configs.cells, plan.configs(config_ids, reps).cells, strict=True)
        same_config = np.logical_and.reduce([(there == here).all(axis=1) for there, here in cells])
        chunk.require(same_config, "the values are not those of this config")
        chunk.require(
            shard.holds(run_ids),
            f"with {plan.replicates} replicates this run is not in shard {shard}. To add replicates, merge the shards"
            " and resume the merged directory, or start new shards with --reuse",
        )
        positions = shard.positions(run_ids)
        chunk.require(first_occurrences(positions) & ~seen[positions], "this run appears twice")
        seen[positions] = True

        timed_out = stored.status == Status.TIMED_OUT
        wanted = np.where(timed_out, keep_timed_out, (stored.status < FIRST_FAILED_STATUS) | keep_faults)
        kept = np.flatnonzero(wanted & stored.whole)
        catalog.put(positions[kept], origin, stored, kept)
        stock.rows += len(chunk)
        stock.damaged += int((wanted & ~stored.whole).sum())
        rising = (np.diff(run_ids, prepend=last_id) > 0).all()
        stock.in_order &= bool(rising and (run_ids == runs.run_ids).all())
        last_id = run_ids[-1]
    return stock


def first_occurrences(values: np.ndarray) -> np.ndarray:
    if (values[1:] > values[:-1]).all():
        return np.ones(len(values), bool)
    firsts = np.zeros(len(values), bool)
    firsts[np.unique(values, return_index=True)[1]] = True
    return firsts


def cut_to(directory: Path, manifest: Manifest, places: np.ndarray) -> bool:
    """If the runs at `places` are all that precedes the tables' torn or unwanted ends, cut those off.

    Places of zero bytes are ignored. Returns False, and changes nothing, if the tables need rewriting instead.
    """
    sizes = {}
    for name, columns, field in ((RUNS, runs_columns, "row"), (SERIES, series_columns, "series")):
        path, lengths = directory / name, places[f"{field}_bytes"]
        sizes[path] = len(header_of(columns(manifest))) + int(lengths.sum())
        last = places[field].max(initial=0)  # `argmax` would copy them all
        beyond = last + lengths[places[field] == last].max(initial=0) > sizes[path]
        if beyond or path.is_symlink() or not path.exists() or path.stat().st_size < sizes[path]:
            return False
        with path.open("rb") as file:
            if not file.read(1).strip(b"\0"):  # a power cut left the header unwritten
                return False
    if (journals := _journal_sizes(directory, manifest, sizes[directory / RUNS])) is None:
        return False
    for path, size in (sizes | journals).items():
        if path.stat().st_size > size:
            os.truncate(path, size)
    return True


def _journal_sizes(directory: Path, manifest: Manifest, runs_size: int) -> dict[Path, int] | None:
    """With which they hold just the runs in this many bytes of `runs.csv`. None if a cut cannot give that."""
    if not manifest.recorded:
        return {}
    columns = ("run_id", *(table.count_column for table in manifest.recorded))
    kept = [np.zeros((len(columns), 0), np.int64)]
    for chunk in read_runs(directory, manifest):
        kept.append(np.array([chunk.numbers(column)[chunk.bounds[:-1] < runs_size] for column in columns]))
    (run_ids, *counts), sizes = np.hstack(kept), {}
    for table, rows in zip(manifest.recorded, counts, strict=True):
        files = TableFiles.of(directory, table)
        if (size := StoredTable(files).size_with(run_ids, rows)) is None or files.journal.is_symlink():
            return None
        if files.journal.exists():
            sizes[files.journal] = size
    return sizes
