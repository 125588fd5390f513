"""Runs that were stored under another `[measure]`, with this study's reducers and fits worked out from their series."""

import copy
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from henad.plan.plan import Plan
from henad.plan.runs import Outcomes, Runs, Status, StopReason
from henad.store.columns import runs_columns, series_columns
from henad.store.csv_text import Content
from henad.store.differences import result_difference
from henad.store.files import MANIFEST, RUNS, SERIES
from henad.store.manifest import Manifest, read_manifest, split_spec
from henad.store.reader import header_of, parse_records
from henad.store.rows import format_rows
from henad.store.stored import Source, StoredRuns, series_pieces, stored_runs
from henad.text import hex_text

_RUNS_AT_ONCE = 1 << 13
_REASONS = {reason.text: reason for reason in StopReason}

# Gives the ids of the runs that a sweep still lacks.
Needed = Callable[[], np.ndarray]


def source_for(directory: Path, plan: Plan, needed: Needed | None = None) -> Source:
    """A search does not know which runs are `needed`."""
    manifest = read_manifest(directory) if (directory / MANIFEST).exists() else None
    if manifest and differs_only_in_measure(manifest, plan) and not missing_from(manifest, plan):
        return Remeasured(directory, manifest, plan, needed)
    return Source(directory)


def differs_only_in_measure(manifest: Manifest, plan: Plan) -> bool:
    alike = msgspec.structs.replace(plan.spec, measure=manifest.full_spec().measure)
    varies_fit = bool(plan.protocol.fit_params and not plan.search)  # each of whose values has keys of its own
    differs = varies_fit or manifest.plan.results_fingerprint != hex_text(plan.fingerprint)
    return differs and not result_difference(manifest, alike, plan.schema_hash, plan.digest, plan.gpu_maths)


def missing_from(manifest: Manifest, plan: Plan) -> str | None:
    """What the directory lacks to be measured again."""
    there, here = manifest.full_spec().measure, plan.spec.measure
    if there.stats_every != here.stats_every or there.series_every not in (None, here.stats_every):
        return "its series do not hold every sample of this study"
    has_tables = (manifest.recorded, there.agents_every) == (plan.protocol.tables, here.agents_every)
    return None if has_tables or not plan.protocol.tables else "it does not have these logs and tables of agents"


class Remeasured(Source):
    """Its new rows wait in a temporary folder, under their old run ids. So do the series, if they have to be thinned.

    Attributes:
        manifest: The directory's history, with the plan's columns.
    """

    def __init__(self, directory: Path, stored: Manifest, plan: Plan, needed: Needed | None) -> None:
        plan.require_fit_values()
        self._original, self._stored, self._plan, self._needed = Source(directory), stored, plan, needed
        self.manifest, self._thins = _measuring(stored, plan), plan.protocol.series_every != plan.protocol.stats_every
        folder = Path(tempfile.mkdtemp(prefix="henad-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        (folder / RUNS).write_bytes(header_of(runs_columns(self.manifest)))
        (folder / SERIES).write_bytes(header_of(series_columns(self.manifest)))
        super().__init__(directory, folder / RUNS, folder / SERIES if self._thins else None)

    def stored_runs(self) -> Iterator[StoredRuns]:
        """Only `ok` runs, since an empty cell of another's series may be a NaN as well as a stat without a value."""
        plan = self._plan
        run_ids = self._needed() if self._needed else None
        if run_ids is not None:
            pieces = np.split(run_ids, range(_RUNS_AT_ONCE, len(run_ids), _RUNS_AT_ONCE))
            keys = np.concatenate([self._keys(plan.runs(piece)) for piece in pieces if len(piece)] or [run_ids])
            run_ids, keys = run_ids[np.argsort(keys)], np.sort(keys)
        for stored in stored_runs(self._original, self._stored):
            if not len(sound := np.flatnonzero(stored.whole & (stored.status == Status.OK))):
                continue
            theirs = self._in_our_columns(stored.runs[sound])
            if run_ids is None:
                yield self._converted(stored, sound, theirs)
                continue
            rows, places = equal_pairs(self._keys(theirs), keys)
            for first in range(0, len(rows), _RUNS_AT_ONCE):
                part = slice(first, first + _RUNS_AT_ONCE)
                ours = replace(plan.runs(run_ids[places[part]]), run_ids=theirs.run_ids[rows[part]])
                yield self._converted(stored, sound[rows[part]], ours)

    def _in_our_columns(self, runs: Runs) -> Runs:
        """A parameter of a fit that they lack has its fixed value."""
        base = self._plan.base_configs(len(runs))
        values = base.values
        for column, param in enumerate(self._stored.schema().params):
            if target := self._plan.targets.get(param.id):
                values[:, target.index] = runs.values[:, column]
        return replace(runs, config_ids=np.arange(len(runs)), values=values, scenarios=base.scenarios)

    def _keys(self, runs: Runs) -> np.ndarray:
        """Equal for runs that differ only in the parameters of fits, or in the name of their scenario."""
        values = runs.values.copy()
        values[:, len(self._plan.schema.model_params) :] = 0
        return self._plan.run_keys(replace(runs, values=values, scenarios=np.zeros_like(runs.scenarios)))

    def _converted(self, stored: StoredRuns, rows: np.ndarray, runs: Runs) -> StoredRuns:
        places, outcomes = stored.places[rows], self._outcomes(stored, rows, runs)
        text = format_rows(self._plan, runs, outcomes)
        chunk = parse_records(text.runs, runs_columns(self.manifest), self.runs)
        places["row"], places["row_bytes"] = self.runs.stat().st_size + chunk.bounds[:-1], np.diff(chunk.bounds)
        with self.runs.open("ab") as file:
            file.write(text.runs)
        if self._thins:
            bounds = _appended(self.series, iter(text.series), outcomes.series_rows)
            places["series"], places["series_bytes"] = bounds[:-1], np.diff(bounds)
        return StoredRuns(chunk, runs, outcomes.status, places, np.ones(len(runs), bool))

    def _outcomes(self, stored: StoredRuns, rows: np.ndarray, runs: Runs) -> Outcomes:
        from henad.engine.refolding import refolded  # which loads the compiler
        from henad.engine.scoring import score_fits

        chunk, protocol = stored.chunk, self._plan.protocol
        samples = series_pieces(self._original, self._stored, stored.places[rows])
        protocol = protocol if self._thins else replace(protocol, series_every=0)
        outcomes = refolded(self._plan.schema, protocol, chunk.numbers("ticks")[rows], samples)
        score_fits(protocol, [param.id for param in self._plan.schema.params], runs.values, outcomes)
        for number, table in enumerate(protocol.tables):
            outcomes.records.rows[:, number] = chunk.numbers(table.count_column)[rows]
        reasons, notes = chunk.texts("stop_reason"), chunk.texts("note")
        chunk.require(np.isin(reasons, list(_REASONS)), "the stop reason is unknown")
        return replace(
            outcomes,
            **{column: chunk.numbers(column)[rows] for column in ("population", "build_ms", "wall_ms")},
            stop_reason=np.array([_REASONS[reasons[row]] for row in rows.tolist()], np.uint8),
            notes={place: notes[row] for place, row in enumerate(rows.tolist()) if notes[row]},
        )


def equal_pairs(keys: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices in `keys` and in `ordered` of each pair of equal items."""
    starts, stops = (np.searchsorted(ordered, keys, side=side) for side in ("left", "right"))
    counts = stops - starts
    places = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return np.repeat(np.arange(len(keys)), counts), places


def _appended(path: Path, texts: Iterator[Content], lines_of_run: np.ndarray) -> np.ndarray:
    """Returns where each run's lines start in the file, and where the last one's end."""
    ends, done = np.cumsum([0, *lines_of_run.tolist()]), 0
    with path.open("ab") as file:
        bounds = np.full(len(ends), file.tell())
        for text in texts:
            line_ends = file.tell() + 1 + np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
            here = (done < ends) & (ends <= done + len(line_ends))
            bounds[here], done = line_ends[ends[here] - done - 1], done + len(line_ends)
            file.write(text)
    return bounds


def _measuring(stored: Manifest, plan: Plan) -> Manifest:
    manifest = copy.deepcopy(stored)
    (manifest.spec, ours), manifest.model.schema = split_spec(plan.spec), plan.schema.describe()
    extensions = manifest.extensions = manifest.extensions or ours
    extensions.fits, extensions.recording, extensions.sobol = ours.fits, ours.recording, ours.sobol
    extensions.level_columns = plan.protocol.level_columns
    if extensions.recording:
        extensions.recording.tables = plan.protocol.tables
    manifest.columns.reducers, manifest.plan.results_fingerprint = plan.reducer_columns, hex_text(plan.fingerprint)
    return manifest
