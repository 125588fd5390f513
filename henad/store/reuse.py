"""Takes runs from other directories. A run is known by its key, whatever plan it came from."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS, Status
from henad.progress import tracked
from henad.store.catalog import Catalog, Holding
from henad.store.differences import result_difference, seed_difference
from henad.store.files import result_file_in
from henad.store.manifest import Manifest, read_manifest
from henad.store.reader import DamagedTable
from henad.store.remeasure import Remeasured, differs_only_in_measure, equal_pairs, missing_from, source_for
from henad.store.stored import Source, StoredRuns, stored_runs
from henad.store.table_hashes import edited_tables, has_hashes

_KEYS_AT_ONCE = 1 << 15

# Says why the runs of a holding may not be used, by its index.
Objections = Callable[[Sequence[Holding]], dict[int, str]]


@dataclass
class Offer:
    """What one directory gives.

    Attributes:
        reason: Why it gives no runs, or none past some point.
        manifest: The directory's, if its runs can be this study's.
        is_remeasured: Whether their reducers and fits come from their series.
        is_part: Whether a job computed them for this very study, so that they count however they ended.
    """

    directory: Path
    runs: int = 0
    reason: str | None = None
    manifest: Manifest | None = None
    is_remeasured: bool = False
    is_part: bool = False


def sound_runs(
    offer: Offer, source: Source, plan: Plan, *, keep_faults: bool = False, measures: Collection[str] | None = None
) -> Iterator[tuple[StoredRuns, np.ndarray]]:
    """The source's runs that `plan` could use, as rows of each piece. Afterwards `offer` says why if it gave none.

    With `measures`, the pieces may lack the other columns of real numbers.
    """
    if offer.directory.is_dir() and not result_file_in(offer.directory):
        offer.reason = "it holds no results"
        return
    manifest = read_manifest(offer.directory)
    if isinstance(source, Remeasured):
        offer.is_remeasured, pieces = True, source.stored_runs()
    elif reason := result_difference(manifest, plan.spec, plan.schema_hash, plan.digest, plan.gpu_maths):
        is_close = differs_only_in_measure(manifest, plan)
        offer.reason = f"{reason}, and {missing_from(manifest, plan)}" if is_close else reason
        return
    else:
        pieces = stored_runs(source, manifest, measures=measures if has_hashes(manifest) else None)
    if edited := edited_tables(offer.directory, manifest):
        offer.reason = f"{' and '.join(edited)} changed after the study finished"
        return
    offer.manifest, sound = source.manifest if isinstance(source, Remeasured) else manifest, 0
    try:
        for stored in pieces:
            wanted = stored.status != Status.TIMED_OUT if keep_faults else stored.status < FIRST_FAILED_STATUS
            rows = np.flatnonzero(stored.whole & (wanted | offer.is_part))
            sound += len(rows)
            yield stored, rows
    except DamagedTable as damage:
        offer.reason = str(damage)
    if not offer.runs and not offer.reason:
        offer.reason = (
            _why_none(manifest, plan) if sound or offer.is_remeasured else "all its runs are incomplete or have failed"
        )


def _why_none(manifest: Manifest, plan: Plan) -> str | None:
    spec = manifest.full_spec()
    if difference := seed_difference(spec, plan.spec):
        return difference
    spec.set = {id: value for id, value in spec.set.items() if id in plan.targets}  # a fit's may be gone
    there, here = (plan.schema.values(settings.set) for settings in (spec, plan.spec))
    varied = {factor.column for block in spec.block for factor in block.factors}
    for param, theirs, ours in zip(plan.schema.params, there, here, strict=True):
        if theirs != ours and param.id not in varied and not plan.varies(param.id):
            return f"{param.id} is {param.text(theirs)} there and {param.text(ours)} here"
    return None if plan.search else "none of its configs and replicates is still needed here"


def reuse_runs(
    catalog: Catalog,
    plan: Plan,
    directories: Sequence[Path],
    objections: Objections,
    *,
    keep_faults: bool = False,
    are_parts: bool = False,
) -> list[Offer]:
    """Fill what the catalog lacks from the first directory that has it, and against which there is no objection.

    With `keep_faults`, a run that failed, but not by a timeout, fills a place for which no directory has a sound one.
    """
    positions = catalog.missing()
    keys = np.empty(len(positions), np.uint64)
    firsts_of_pieces = range(0, len(positions), _KEYS_AT_ONCE)
    for first in tracked("listing the runs", firsts_of_pieces, len(firsts_of_pieces)):
        piece = slice(first, first + _KEYS_AT_ONCE)
        keys[piece] = plan.run_keys(plan.runs(catalog.shard.run_ids(positions[piece])))
    positions = positions[np.argsort(keys)]
    keys.sort()

    def take(offer: Offer, origin: int) -> None:
        offer.runs, offer.reason = 0, None
        source = catalog.sources[origin - 1]
        for stored, rows in sound_runs(offer, source, plan, keep_faults=keep_faults, measures=catalog.measures):
            distinct_keys, firsts = np.unique(stored.chunk.run_keys()[rows], return_index=True)
            # Equal configs share their keys, so one stored run may fill several positions.
            distinct, places = equal_pairs(distinct_keys, keys)
            matches, offered = positions[places], rows[firsts[distinct]]
            mends = (catalog.status[matches] >= FIRST_FAILED_STATUS) & (stored.status[offered] < FIRST_FAILED_STATUS)
            needed = (catalog.origins[matches] == 0) | mends
            catalog.put(matches[needed], origin, stored, offered[needed])
            offer.runs += int(needed.sum())

    def lacking() -> np.ndarray:
        return catalog.shard.run_ids(catalog.missing())

    offers = [Offer(directory, is_part=are_parts) for directory in directories]
    sources = (Source(each) if are_parts else source_for(each, plan, lacking) for each in directories)
    standing = dict(zip(map(catalog.add_source, sources), offers, strict=True))
    while True:
        for origin, offer in tracked("looking for runs to reuse", standing.items(), len(standing)):
            take(offer, origin)
        used = {origin: offer.manifest for origin, offer in standing.items() if offer.runs and offer.manifest}
        refused = objections([catalog.holding(*each) for each in used.items()]) if used else {}
        if not refused:
            return offers
        for index, reason in refused.items():
            offer = standing.pop(list(used)[index])
            offer.runs, offer.reason = 0, reason
        catalog.origins[positions] = 0  # a later directory may have the same runs
