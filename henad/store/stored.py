"""Finds each stored run's row and series, and checks that its series and its recorded rows are whole."""

import csv
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from henad.errors import HenadError
from henad.model.table_schema import TableSchema
from henad.plan.changes import base_config
from henad.plan.hashes import config_bytes, run_keys
from henad.plan.measure import LAST_TICK
from henad.plan.runs import FIRST_FAILED_STATUS, Configs, Runs
from henad.plan.series import Piece
from henad.plan.spec import Spec
from henad.plan.targets import targets_of
from henad.store.columns import runs_columns, series_columns
from henad.store.files import RUNS, SERIES, table_path
from henad.store.manifest import Manifest
from henad.store.reader import Chunk, parse_records, read_runs, read_series
from henad.store.recorded import StoredTable, TableFiles

# Where a run's text lies in its source's two files.
PLACE = np.dtype([("row", "i8"), ("row_bytes", "u4"), ("series", "i8"), ("series_bytes", "i8")])
# Consecutive series rows of one run.
_GROUP = np.dtype([(name, "i8") for name in ("run_id", "start", "end", "rows", "last_tick")])
_SERIES_BYTES_AT_ONCE = 1 << 23


class Source:
    """The tables of a directory, as they are now. Other files can be given in their place."""

    def __init__(
        self, directory: Path, runs: Path | None = None, series: Path | None = None, recorded: Sequence[TableFiles] = ()
    ) -> None:
        self.directory = directory
        self._files, self._recorded = {files.table: files for files in recorded}, dict[TableSchema, StoredTable]()
        self.runs, self.series = runs or table_path(directory, RUNS), series or table_path(directory, SERIES)
        self._inodes = {path: path.stat().st_ino for path in (self.runs, self.series) if path.exists()}

    def recorded(self, table: TableSchema) -> StoredTable:
        if table not in self._recorded:
            self._recorded[table] = StoredTable(self._files.get(table) or TableFiles.of(self.directory, table))
        return self._recorded[table]

    @cached_property
    def width(self) -> int:
        """The number of columns in the table of runs."""
        with self.runs.open(newline="", encoding="utf-8", errors="replace") as file:
            return len(next(csv.reader(file)))

    def read(self, path: Path, starts: np.ndarray, lengths: np.ndarray) -> list[bytes]:
        """Pieces of one of the tables. Neighbouring pieces are read together."""
        if not lengths.any():
            return [b""] * len(starts)
        ends = starts + lengths
        breaks = [0, *(np.flatnonzero(starts[1:] != ends[:-1]) + 1).tolist(), len(starts)]
        start_list, end_list = starts.tolist(), ends.tolist()
        pieces: list[bytes] = []
        with path.open("rb", buffering=0) as file:
            for first, stop in itertools.pairwise(breaks):
                offset, size = start_list[first], end_list[stop - 1] - start_list[first]
                content = _read_at(file.fileno(), offset, size)
                if len(content) < size or os.fstat(file.fileno()).st_ino != self._inodes.get(path):
                    raise HenadError(f"'{path}' changed while it was being read; try again")
                pieces += (content[start_list[i] - offset : end_list[i] - offset] for i in range(first, stop))
        return pieces

    def long_series(self, place: np.void) -> Iterator[bytes]:
        """One run's series, in pieces of whole lines."""
        stop, rest = place["series"] + place["series_bytes"], b""
        for start in range(place["series"], stop, _SERIES_BYTES_AT_ONCE):
            (block,) = self.read(self.series, np.array([start]), np.array([min(_SERIES_BYTES_AT_ONCE, stop - start)]))
            lines, line_feed, rest = (rest + block).rpartition(b"\n")
            yield lines + line_feed


def _read_at(descriptor: int, offset: int, size: int, most: int = 1 << 30) -> bytes:
    return b"".join(os.pread(descriptor, min(most, size - done), offset + done) for done in range(0, size, most))


@dataclass(frozen=True)
class StoredRuns:
    """Consecutive rows of `runs.csv`. A run is `whole` if the other tables have every row of it."""

    chunk: Chunk
    runs: Runs
    status: np.ndarray
    places: np.ndarray
    whole: np.ndarray


def stored_runs(source: Source, manifest: Manifest) -> Iterator[StoredRuns]:
    """Both tables are read once, side by side. Series are held in memory only while they lack their run."""
    spec = manifest.full_spec()
    cadence, keys = _Cadence(spec), RowKeys(manifest, spec)
    series = _series_groups(source, manifest)
    held = np.zeros(0, _GROUP)
    for chunk in read_runs(source.directory, manifest, source.runs):
        runs = keys.checked_runs(chunk)
        run_ids, ticks, status = runs.run_ids, chunk.numbers("ticks"), chunk.statuses()
        least_tick = cadence.least_last_tick(ticks, failed=status >= FIRST_FAILED_STATUS)
        held = _read_on(series, held, run_ids, required=run_ids[least_tick >= 0])
        groups, used = _groups_of(run_ids, held)
        held = np.delete(held, used)

        places = np.zeros(len(chunk), PLACE)
        places["row"], places["row_bytes"] = chunk.bounds[:-1], np.diff(chunk.bounds)
        places["series"], places["series_bytes"] = groups["start"], groups["end"] - groups["start"]
        last_tick = groups["last_tick"]
        on_cadence = (least_tick <= last_tick) & (last_tick <= ticks) & (groups["rows"] == cadence.rows(last_tick))
        whole = np.where(groups["rows"] > 0, on_cadence, least_tick < 0)
        for table in manifest.recorded:
            whole &= source.recorded(table).spans_of(run_ids)["rows"] == chunk.numbers(table.count_column)
        yield StoredRuns(chunk, runs, status, places, whole)
    for _ in series:  # damage is reported wherever it is
        pass


def runs_at(source: Source, manifest: Manifest, places: np.ndarray) -> StoredRuns:
    """Whole runs that `stored_runs` has found before."""
    rows = b"".join(source.read(source.runs, places["row"], places["row_bytes"]))
    chunk = parse_records(rows, runs_columns(manifest), source.runs)
    runs = RowKeys(manifest, manifest.full_spec()).checked_runs(chunk)
    return StoredRuns(chunk, runs, chunk.statuses(), places, np.ones(len(places), bool))


def in_pieces(places: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """`rows` of `places`, in parts whose series can be held in memory."""
    pieces = np.cumsum(places["series_bytes"][rows]) // _SERIES_BYTES_AT_ONCE
    return filter(len, np.split(rows, np.flatnonzero(np.diff(pieces)) + 1))


def read_places(sources: Sequence[Source], origins: np.ndarray, places: np.ndarray, part: str) -> np.ndarray:
    """The bytes of each run's `row` or `series`."""
    found, order = np.empty(len(origins), object), np.argsort(origins, kind="stable")
    for chosen in np.split(order, np.flatnonzero(np.diff(origins[order])) + 1):
        source, where = sources[origins[chosen[0]] - 1], places[chosen]
        found[chosen] = source.read(
            source.runs if part == "row" else source.series, where[part], where[f"{part}_bytes"]
        )
    return found


def series_texts(
    places: np.ndarray, sources: Sequence[Source], origins: np.ndarray
) -> Iterator[tuple[np.ndarray, list[bytes]]]:
    """Some rows of `places` at a time, with the series of each. A long one comes alone, in several pieces."""
    for rows in in_pieces(places, np.arange(len(places))):
        if places["series_bytes"][rows[0]] > _SERIES_BYTES_AT_ONCE:  # which only a piece's first can be
            yield from ((rows[:1], [lines]) for lines in sources[origins[rows[0]] - 1].long_series(places[rows[0]]))
            rows = rows[1:]
        if len(rows):
            yield rows, read_places(sources, origins[rows], places[rows], "series").tolist()


def series_pieces(source: Source, manifest: Manifest, places: np.ndarray) -> Iterator[tuple[np.ndarray, Piece]]:
    """The samples of the runs at `places`, in order, after the position of each one's run."""
    columns = series_columns(manifest)
    for positions, texts in series_texts(places, [source], np.ones(len(places), np.int64)):
        if any(texts):
            chunk = parse_records(b"".join(texts), columns, source.series)
            values = np.array([chunk.numbers(column) for column in range(2, len(columns))]).reshape(-1, len(chunk))
            yield np.repeat(positions, [text.count(b"\n") for text in texts]), Piece(chunk.numbers(1), values.T)


class RowKeys:
    """A row's key covers its study's settings, its config cells and its seed, so it shows a foreign or edited row."""

    def __init__(self, manifest: Manifest, spec: Spec) -> None:
        schema = manifest.schema()
        self._params, self.targets = schema.params, targets_of(schema, spec.action, spec.change, spec.scenario)
        self._scenarios = [scenario.name for scenario in spec.scenario]
        self.blank = base_config(
            schema, [0.0] * len(schema.params), [0] * len(spec.action), spec.change, has_scenarios=bool(spec.scenario)
        )
        self._fingerprint = int(manifest.plan.results_fingerprint, 16)

    def checked_runs(self, chunk: Chunk) -> Runs:
        """The runs as the rows' own cells describe them."""
        configs = self.blank.repeated(len(chunk))
        for column, target in self.targets.items():
            configs.column(target)[:] = chunk.parsed(column, target.parse_cell, target.dtype)
        self.check(chunk, configs)
        configs.blocks[:] = chunk.numbers("block")
        return configs.runs(*map(chunk.numbers, ("run_id", "config_id", "rep", "seed")))

    def check(self, chunk: Chunk, configs: Configs) -> None:
        """`configs` has the rows' config cells."""
        starts_config = np.arange(len(chunk)) == 0
        for cells in configs.cells:
            starts_config[1:] |= np.diff(cells.view(np.uint64), axis=0).any(axis=1)
        distinct = config_bytes(self._params, configs[starts_config], self._scenarios)
        keys = run_keys(self._fingerprint, distinct, np.cumsum(starts_config) - 1, chunk.numbers("seed"))
        chunk.require(
            keys == chunk.run_keys(),
            "the run key does not match the row's config and seed: the row was edited, or is another study's",
        )


class _Cadence:
    def __init__(self, spec: Spec) -> None:
        series_every = spec.measure.stats_every if spec.measure.series_every is None else spec.measure.series_every
        limited = (min(ticks, LAST_TICK) for ticks in (spec.run.warmup, spec.measure.stats_every, series_every))
        self._warmup, self._stats_every, self._series_every = limited

    def least_last_tick(self, ticks: np.ndarray, failed: np.ndarray) -> np.ndarray:
        """The tick that a run's series must reach, or -1 if it may be empty. A run can fail before a sample is in."""
        if not self._series_every:
            return np.full(len(ticks), -1)
        sampled_before = ticks - 1 - (ticks - 1 - self._warmup) % self._stats_every
        return np.where(failed, np.where(ticks > self._warmup, sampled_before, -1), ticks)

    def rows(self, last_ticks: np.ndarray) -> np.ndarray:
        return 1 - (self._warmup - last_ticks) // max(self._series_every, 1)


def _read_on(series: Iterator[np.ndarray], held: np.ndarray, run_ids: np.ndarray, required: np.ndarray) -> np.ndarray:
    """`held` with more groups, up to one of a later run: a run that failed early may or may not have a series."""
    missing, pieces, last = np.setdiff1d(required, held["run_id"]), [held], held["run_id"][-1:]
    while (len(missing) or np.isin(last, run_ids).all()) and (groups := next(series, None)) is not None:
        pieces.append(groups)
        missing, last = np.setdiff1d(missing, groups["run_id"]), groups["run_id"][-1:]
    return np.concatenate(pieces)


def _groups_of(run_ids: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run's group, empty if it has none, and the indices of the groups that were used."""
    found = np.zeros(len(run_ids), _GROUP)
    if not len(groups):
        return found, np.zeros(0, np.int64)
    order = np.argsort(groups["run_id"], kind="stable")
    indices = order[np.searchsorted(groups["run_id"][order], run_ids, side="right") - 1]
    matched = groups["run_id"][indices] == run_ids
    found[matched] = groups[indices[matched]]
    return found, indices[matched]


def _series_groups(source: Source, manifest: Manifest) -> Iterator[np.ndarray]:
    unfinished = np.zeros(0, _GROUP)
    for chunk in read_series(source.directory, manifest, source.series):
        run_ids, ticks = chunk.numbers(0), chunk.numbers(1)
        firsts = np.append(0, np.flatnonzero((np.diff(run_ids) != 0) | (np.diff(ticks) <= 0)) + 1)
        stops = np.append(firsts[1:], len(chunk))
        groups = np.zeros(len(firsts), _GROUP)
        groups["run_id"], groups["rows"], groups["last_tick"] = run_ids[firsts], stops - firsts, ticks[stops - 1]
        groups["start"], groups["end"] = chunk.bounds[firsts], chunk.bounds[stops]
        if len(unfinished) and unfinished["run_id"][0] == run_ids[0] and unfinished["last_tick"][0] < ticks[0]:
            groups["start"][0] = unfinished["start"][0]
            groups["rows"][0] += unfinished["rows"][0]
        else:
            groups = np.concatenate([unfinished, groups])
        unfinished = groups[-1:]
        yield groups[:-1]
    yield unfinished
