"""Checks that a directory's tables agree with each other and with its manifest. No model runs."""

import contextlib
import csv
import itertools
import math
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from henad.errors import HenadError
from henad.explore.candidates import runs_of
from henad.explore.method_tables import tables_of
from henad.explore.recompute import Mismatch, StoredSeries
from henad.plan.folds import Fold, Kind
from henad.plan.hashes import search_hash
from henad.plan.plan import Plan, Shard
from henad.plan.runs import Status
from henad.search.abc_smc import WEIGHT
from henad.store.catalog import Catalog, results_of
from henad.store.columns import series_columns
from henad.store.files import DESIGN, MANIFEST, PARTICLES, POSTERIOR, PRECISION, RUNS, SERIES, SUMMARY, parquet_name
from henad.store.manifest import Manifest
from henad.store.precision_table import precision_pieces
from henad.store.proposals import recorded_method
from henad.store.reader import header_of
from henad.store.resume import take_stock
from henad.store.rounds import Rounds
from henad.store.search_runs import own_runs
from henad.store.stored import Source, StoredRuns, in_pieces, stored_runs
from henad.store.summary import summary_pieces
from henad.text import hex_text, number_text, parse_double


def check_consistency(directory: Path, manifest: Manifest, plan: Plan) -> int:
    """Raises at the first disagreement. Returns the number of runs."""
    _check_manifest(directory, manifest, plan)
    status_counts = _check_rows(directory, manifest, plan)
    results = results_of(status_counts)
    if manifest.results and manifest.results != results:
        raise Mismatch(f"{MANIFEST} counts {manifest.results}, but {RUNS} has {results}")
    planned = manifest.shard.size(plan.run_count)
    if manifest.search and manifest.search.posterior:  # it ends at its tolerance
        planned = manifest.search.evaluations
    if manifest.precision:
        planned = _check_rounds(directory, manifest, plan)
    if manifest.status == "complete" and results.rows != planned:
        raise Mismatch(f"{RUNS} has {results.rows} runs, but the plan has {planned}")
    if plan.search:
        _check_search(directory, manifest, plan)
    else:
        catalog = Catalog(plan.run_count, Shard() if manifest.precision else manifest.shard)
        stock = take_stock(catalog, directory, manifest, plan)
        if manifest.status == "complete" and not stock.in_order:
            raise Mismatch(f"the run ids in {RUNS} are not those of the plan, in order")
    if manifest.status == "complete" or (directory / SUMMARY).exists():
        _compare_table(directory / SUMMARY, summary_pieces(directory, manifest), plan)
    return results.rows


def _check_manifest(directory: Path, manifest: Manifest, plan: Plan) -> None:
    pairs: dict[str, tuple[object, object]] = {
        "schema hash": (manifest.model.schema_hash, hex_text(plan.schema_hash)),
        "results fingerprint": (manifest.plan.results_fingerprint, hex_text(plan.fingerprint)),
        "plan hash": (manifest.plan.plan_hash, hex_text(plan.plan_hash)),
        "run count": (manifest.plan.runs, plan.run_count),
        "root seed": ((manifest.seeds.root, manifest.seeds.scheme), (plan.root, plan.spec.seeds.scheme)),
        "list of reducer columns": (manifest.columns.reducers, plan.reducer_columns),
    }
    if manifest.recorded:
        pairs["list of recorded tables"] = manifest.recorded, plan.protocol.tables
    if manifest.level_columns:
        pairs["list of level columns"] = manifest.level_columns, plan.protocol.level_columns
    if plan.search and manifest.search:
        expected = search_hash(plan.search.settings, plan.plan_hash, plan.replicates)
        pairs["search hash"] = manifest.search.search_hash, hex_text(expected)
    for what, (recorded, planned) in pairs.items():
        if recorded != planned:
            raise Mismatch(f"{MANIFEST}: the {what} is {recorded}, but its spec gives {planned}")
    for block in plan.spec.block:
        if block.design == "sobol":
            _compare_table(directory / DESIGN, [(block.table_text or "").encode()], plan)


def _check_rows(directory: Path, manifest: Manifest, plan: Plan) -> np.ndarray:
    """Returns how many rows have each status."""
    source, status_counts = Source(directory), np.zeros(len(Status), np.int64)
    series_bytes = len(header_of(series_columns(manifest)))
    recorded_rows = dict.fromkeys(manifest.recorded, 0)
    for stored in stored_runs(source, manifest):
        runs = stored.runs
        blocks = 0 if plan.search else plan.identities(runs.config_ids * plan.replicates)[1]
        stored.chunk.require(runs.blocks == blocks, "the block is not that of this config")
        for table in manifest.recorded:
            counts = stored.chunk.numbers(table.count_column)
            has_all = source.recorded(table).spans_of(runs.run_ids)["rows"] == counts
            stored.chunk.require(has_all, f"{parquet_name(table)} does not have this run's rows")
            recorded_rows[table] += int(counts.sum())
        stored.chunk.require(stored.whole, f"{SERIES} does not have this run's samples")
        for rows in in_pieces(stored.places, np.arange(len(runs))):
            _check_reducers(stored, rows, StoredSeries(stored, rows, source, manifest), plan)
        status_counts += np.bincount(stored.status, minlength=len(Status))
        series_bytes += int(stored.places["series_bytes"].sum())
    if manifest.status == "complete" and source.series.stat().st_size != series_bytes:
        raise Mismatch(f"{SERIES} has rows that belong to no run")
    for table, count in recorded_rows.items():
        if manifest.status == "complete" and source.recorded(table).rows != count:
            raise Mismatch(f"{parquet_name(table)} has rows that belong to no run")
    return status_counts


def _check_reducers(stored: StoredRuns, rows: np.ndarray, series: StoredSeries, plan: Plan) -> None:
    """A series may hold only some of a run's samples, and then only bounds its extremes."""
    protocol, counts = plan.protocol, series.rows
    starts, on_cadence = np.cumsum(counts) - counts, np.ones(len(rows), bool)
    shape = (len(rows), len(plan.schema.stat_columns))
    last, least, most = (np.full(shape, np.nan) for _ in range(3))
    total, scale = np.zeros(shape), np.zeros(shape)
    for samples, positions, piece in series.pieces():
        numbers = samples - starts[positions]
        is_last = numbers == counts[positions] - 1
        is_due = piece.ticks == protocol.warmup + numbers * float(protocol.series_every)
        on_cadence[positions[~(is_due | is_last)]] = False
        last[positions[is_last]] = piece.values[is_last]
        runs, firsts = np.unique(positions, return_index=True)
        folds = ((least, np.fmin, piece.values), (most, np.fmax, piece.values), (total, np.add, piece.values))
        for held, fold, values in (*folds, (scale, np.add, np.abs(piece.values))):
            held[runs] = fold(held[runs], fold.reduceat(values, firsts))

    agreement = {"its ticks are off the cadence": on_cadence}
    has_all = protocol.series_every == protocol.stats_every
    for reducer in protocol.reducers:
        cells, column = stored.chunk.numbers(reducer.name)[rows], reducer.column
        if reducer.kind == Kind(Fold.FINAL):
            agrees = (cells == last[:, column]) | np.isnan(last[:, column])
        elif reducer.kind in (Kind(Fold.MIN), Kind(Fold.MAX)):
            extreme, seen = (
                (np.fmin, least[:, column]) if reducer.kind == Kind(Fold.MIN) else (np.fmax, most[:, column])
            )
            agrees = (cells == (seen if has_all else extreme(cells, seen))) | np.isnan(seen)
        elif reducer.kind in (Kind(Fold.MEAN), Kind(Fold.SUM)) and has_all:
            sums = cells * counts if reducer.kind == Kind(Fold.MEAN) else cells
            agrees = ~(np.abs(sums - total[:, column]) > 1e-12 * counts * scale[:, column])
        else:
            continue
        agreement[f"it does not give the '{reducer.name}' of {RUNS}"] = agrees
    for problem, agrees in agreement.items():
        if not agrees.all():
            raise Mismatch(f"{SERIES}, run {stored.chunk.numbers('run_id')[rows[agrees.argmin()]]}: {problem}")


def _check_rounds(directory: Path, manifest: Manifest, plan: Plan) -> int:
    """Judges each round again. Returns how many runs the rounds need."""
    rounds = Rounds(plan, manifest.shard)
    catalog = rounds.new_catalog()
    take_stock(catalog, directory, manifest, plan, keep_timed_out=True)
    wanted = rounds.advance(catalog)
    if manifest.status == "complete":
        if len(wanted):
            raise Mismatch(f"{RUNS} lacks run {wanted[0]}, which the precision needs")
        _compare_table(directory / PRECISION, precision_pieces(rounds), plan)
    return int(rounds.replicates.sum())


def _check_search(directory: Path, manifest: Manifest, plan: Plan) -> None:
    """Tells the method the stored values again, and compares the tables that follow."""
    assert plan.search is not None and manifest.search is not None
    method, held = recorded_method(plan, directory), own_runs(directory, manifest, plan.search.told)
    standing = msgspec.structs.replace(manifest.search)
    tables = tables_of(plan, method, msgspec.structs.replace(manifest, search=standing))
    while candidates := method.ask():
        tables.record_proposals(candidates)
        runs = runs_of(plan, candidates)
        entries = held[runs.run_ids[0] : runs.run_ids[-1] + 1]
        if (differs := entries["key"] != plan.run_keys(runs)[: len(entries)]).any():
            raise Mismatch(f"run {runs.run_ids[differs.argmax()]} in {RUNS} is not the one that the search asks for")
        if len(entries) < len(runs):
            break
        values = entries["values"].reshape(len(candidates), plan.replicates, -1)
        method.tell(values)
        tables.record(candidates, values)
    if manifest.status == "complete":
        for name, text in tables.unwritten(finished=True).items():
            _compare_table(directory / name, [text], plan)
        if standing != manifest.search:
            raise Mismatch(f"{MANIFEST}: the search's standing is {manifest.search}, but its runs give {standing}")


def _compare_table(path: Path, expected_pieces: Iterable[bytes], plan: Plan) -> None:
    """By value, since Henad spells a few numbers with another last digit."""
    expected_rows = csv.reader(line for piece in expected_pieces for line in piece.decode().splitlines(keepends=True))
    header: list[str] = []
    with path.open(newline="", encoding="utf-8", errors="replace") as file:
        rows = itertools.zip_longest(csv.reader(file), expected_rows, fillvalue=list[str]())
        try:
            for line, (found, expected) in enumerate(rows, 1):
                header = header or expected
                if len(found) != len(expected):
                    raise Mismatch(
                        f"{path.name}, line {line}: it has {len(found)} cells, but should have {len(expected)}"
                    )
                for column, cell, wanted in zip(header, found, expected, strict=False) if found != expected else ():
                    if cell != wanted and not _agree(cell, wanted, column, path.name, plan):
                        raise Mismatch(
                            f"{path.name}, line {line}: '{column}' is '{cell}', but the runs give '{wanted}'"
                        )
        except csv.Error as error:
            raise Mismatch(f"{path.name} is damaged: {error}") from None


def _agree(cell: str, wanted: str, column: str, table: str, plan: Plan) -> bool:
    if column == WEIGHT and table in (PARTICLES, POSTERIOR):  # its last digits depend on the machine
        with contextlib.suppress(ValueError):
            return math.isclose(float(cell), float(wanted), rel_tol=1e-6)
    return _value(cell, column, plan) == _value(wanted, column, plan)


def _value(cell: str, column: str, plan: Plan) -> str:
    try:
        return number_text(plan.targets[column].parse(cell) if column in plan.targets else parse_double(cell))
    except HenadError:
        return cell
