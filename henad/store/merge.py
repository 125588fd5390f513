"""Joins the directories of a sweep's shards."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from henad.errors import HenadError
from henad.plan.plan import Shard
from henad.plan.spec_tables import LIMIT
from henad.progress import tracked
from henad.store import inputs
from henad.store.ahead import mapped_ahead
from henad.store.builds import BuildChange, changes_between, engine_build, settle_sessions
from henad.store.catalog import Catalog, Holding
from henad.store.differences import plan_difference, precision_difference, result_difference
from henad.store.directory import finish, marking_failure, require_no_results
from henad.store.lock import locked, require_idle
from henad.store.manifest import EXTENSIONS_VERSION, Check, Manifest, Results, Timestamps, read_manifest, write_manifest
from henad.store.origins import are_alike, distinct_checks
from henad.store.precision_table import shortfalls, write_precision
from henad.store.resume import first_occurrences
from henad.store.rounds import Rounds
from henad.store.stored import Source, stored_runs
from henad.store.summary import write_summary
from henad.store.table_hashes import edited_tables, has_hashes
from henad.text import printable


@dataclass(frozen=True)
class Merged:
    """`missing` holds the ids of the runs that no input has whole."""

    results: Results
    missing: np.ndarray
    build_changes: list[BuildChange]
    checks: list[Check]
    shortfalls: list[str]


def merge(directories: Sequence[Path], out: Path, check: Callable[[Sequence[Holding]], list[Check]]) -> Merged:
    """`check` is called if the shards were not computed alike, or were edited. It raises unless their runs repeat."""
    require_no_results(out, ". Merge into a new directory")
    shards = _checked_shards(directories)
    lowest_directory, lowest = shards[0]
    rounds = Rounds(lowest.replan(), Shard()) if lowest.precision else None
    catalog = rounds.new_catalog() if rounds else Catalog(lowest.plan.runs, Shard())
    seen = np.zeros(lowest.plan.runs, bool)
    holdings, edits = [], mapped_ahead(lambda shard: edited_tables(*shard), shards)
    for (directory, manifest), edited in zip(tracked("reading the shards", shards, len(shards)), edits, strict=True):
        settle_sessions(manifest, _file_runs(catalog, seen, directory, manifest, has_hashes(manifest) and not edited))
        holdings.append(catalog.holding(len(catalog.sources), manifest, edited))
    manifests = [manifest for _, manifest in shards]
    checks = [] if are_alike(manifests) and not any(holding.edited for holding in holdings) else check(holdings)
    del holdings  # they keep the catalog alive
    for directory, _ in shards:
        require_idle(directory)
    merged = _merged_manifest(manifests, directories, checks)
    copies = inputs.input_files(
        out, merged, merged.full_spec(), inputs.stored_model_files(lowest_directory, lowest), None
    )
    inputs.require_free(copies)

    missing = rounds.advance(catalog) if rounds else catalog.missing()
    with locked(out):
        require_no_results(out, holding_lock=True)
        write_manifest(out, merged)
        with marking_failure(out, merged):
            inputs.keep(copies)
            catalog.write(out, merged)
            del catalog  # the summary needs memory of its own
            if rounds:
                write_precision(out, rounds)
            results = write_summary(out, merged)
            finish(out, merged, "incomplete" if len(missing) else "complete", results)
    return Merged(results, missing, changes_between(manifests), checks, shortfalls(rounds) if rounds else [])


def _checked_shards(directories: Sequence[Path]) -> list[tuple[Path, Manifest]]:
    """In shard order."""
    shards: dict[int, tuple[Path, Manifest]] = {}
    for directory in tracked("reading the manifests", directories, len(directories)):
        require_idle(directory)
        manifest = read_manifest(directory)
        if manifest.mode != "sweep" or not 0 <= manifest.plan.runs <= LIMIT:
            raise HenadError(f"'{directory}' does not hold a sweep, so it cannot be merged")
        if shards:
            first_directory, first = next(iter(shards.values()))
            if difference := _difference(manifest, first):
                raise HenadError(f"'{directory}' is not a shard of the sweep in '{first_directory}': {difference}")
            if "block" in first.spec:  # one copy of what may be a large design table is enough
                manifest.spec["block"] = first.spec["block"]
        if manifest.shard.index in shards:
            raise HenadError(f"'{shards[manifest.shard.index][0]}' and '{directory}' both hold shard {manifest.shard}")
        shards[manifest.shard.index] = directory, manifest
    return [shards[index] for index in sorted(shards)]


def _difference(there: Manifest, here: Manifest) -> str | None:
    if there.shard.count != here.shard.count:
        return f"it is one of {there.shard.count} shards, not of {here.shard.count}"
    if (there.precision or here.precision) and (difference := precision_difference(there, here)):
        return difference
    if (there.plan, there.model.schema_hash, there.columns) == (here.plan, here.model.schema_hash, here.columns):
        return None
    spec = here.full_spec()
    difference = result_difference(there, spec, int(here.model.schema_hash, 16), here.digest, here.gpu_maths)
    return difference or ("the columns differ" if there.plan == here.plan else plan_difference(there.full_spec(), spec))


def _file_runs(catalog: Catalog, seen: np.ndarray, directory: Path, manifest: Manifest, is_undamaged: bool) -> int:
    """Returns how many rows the shard has."""
    source, rows = Source(directory), 0
    origin, replicates = catalog.add_source(source), manifest.plan.replicates
    for stored in stored_runs(source, manifest, measures=catalog.measures if is_undamaged else None):
        chunk, run_ids, reps = stored.chunk, stored.runs.run_ids, stored.runs.reps
        chunk.require(
            (run_ids == stored.runs.config_ids * replicates + reps) & (reps >= 0) & (reps < replicates),
            f"the run id does not fit {replicates} replicates. Resume this shard, which renumbers its runs",
        )
        in_plan = (run_ids >= 0) & (run_ids < len(seen))
        is_its_own = manifest.shard.holds(manifest.shard_numbers(run_ids))
        chunk.require(in_plan & is_its_own, f"this run is not in shard {manifest.shard}")
        chunk.require(first_occurrences(run_ids) & ~seen[run_ids], "this run appears twice")
        seen[run_ids] = True
        whole = np.flatnonzero(stored.whole)
        catalog.put(run_ids[whole], origin, stored, whole)
        rows += len(chunk)
    return rows


def _merged_manifest(shards: list[Manifest], directories: Sequence[Path], checks: list[Check]) -> Manifest:
    merged = copy.deepcopy(shards[0])
    merged.status, merged.results, merged.shard, merged.engine = "running", None, Shard(), engine_build()
    merged.sessions = [session for shard in shards for session in shard.sessions]
    merged.merged_shards = [printable(directory) for directory in directories]
    if merged.extensions:
        merged.extensions.version = EXTENSIONS_VERSION
        merged.extensions.level_columns = max((shard.level_columns for shard in shards), key=len)
    merged.model.replays_exactly = all(shard.model.replays_exactly for shard in shards)
    earliest = min((shard.timestamps for shard in shards), key=lambda timestamps: timestamps.started_unix_ms)
    merged.timestamps = Timestamps(earliest.started_unix_ms, earliest.started)
    if merged.extensions:
        extensions = [shard.extensions for shard in shards if shard.extensions]
        merged.extensions.mixed_digests = sorted({digest for shard in extensions for digest in shard.mixed_digests})
        merged.extensions.reused = [reused for shard in extensions for reused in shard.reused]
        merged.extensions.checks = distinct_checks([*(each for shard in extensions for each in shard.checks), *checks])
        merged.extensions.tables = {}
    return merged
