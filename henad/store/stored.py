"""Finds each stored run's row and series, and checks that its series and its recorded rows are whole."""

import contextlib
import csv
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from henad.model.params import Number
from henad.model.table_schema import TableSchema
from henad.plan.changes import base_config
from henad.plan.hashes import config_bytes, run_keys
from henad.plan.measure import LAST_TICK
from henad.plan.runs import FIRST_FAILED_STATUS, Configs, Runs
from henad.plan.series import Piece
from henad.plan.spec import Spec
from henad.plan.targets import Target, targets_of
from henad.store.ahead import mapped_ahead
from henad.store.columns import runs_columns, series_columns
from henad.store.csv_text import Texts, joined
from henad.store.files import RUNS, SERIES, table_path
from henad.store.manifest import Manifest
from henad.store.ranges import KnownFile, read_ranges
from henad.store.reader import Block, Chunk, parse_block, parse_records, read_blocks, with_checked_seeds
from henad.store.recorded import StoredTable, TableFiles
from henad.store.series_groups import GROUP, series_groups

# Where a run's text lies in its source's two files.
PLACE = np.dtype([("row", "i8"), ("row_bytes", "u4"), ("series", "i8"), ("series_bytes", "i8")])
_SERIES_BYTES_AT_ONCE = 1 << 21
_CELLS_TRIED = 256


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

    def file(self, part: str) -> KnownFile:
        """That of the runs' `row` or `series`."""
        path = self.runs if part == "row" else self.series
        return KnownFile(path, self._inodes.get(path))

    def long_series(self, place: np.void) -> Iterator[bytes]:
        """One run's series, in pieces of whole lines."""
        stop, rest = place["series"] + place["series_bytes"], b""
        for start in range(place["series"], stop, _SERIES_BYTES_AT_ONCE):
            starts, lengths = np.array([[start], [min(_SERIES_BYTES_AT_ONCE, stop - start)]])
            block = read_ranges([self.file("series")], np.zeros(1, np.int64), starts, lengths)
            lines, line_feed, rest = (rest + block.content).rpartition(b"\n")
            yield lines + line_feed


@dataclass(frozen=True)
class StoredRuns:
    """Consecutive rows of `runs.csv`. A run is `whole` if the other tables have every row of it."""

    chunk: Chunk
    runs: Runs
    status: np.ndarray
    places: np.ndarray
    whole: np.ndarray


def stored_runs(
    source: Source, manifest: Manifest, starts: Sequence[int] = (0, 0), measures: Collection[str] | None = None
) -> Iterator[StoredRuns]:
    """Both tables are read once, side by side, from `starts` on. Series are held only while they lack their run.

    For tables that are known to be undamaged, `measures` names the only columns of real numbers that are to be read.
    """
    spec, columns = manifest.full_spec(), runs_columns(manifest)
    cadence, keys = _Cadence(spec), RowKeys(manifest, spec)
    only = None if measures is None else {*measures, *(name for name, kind in columns if kind != "double")}
    series = series_groups(source.series, series_columns(manifest), starts[1], is_undamaged=measures is not None)
    held = np.zeros(0, GROUP)

    def checked(block: Block) -> tuple[Chunk, Runs, np.ndarray]:
        chunk = with_checked_seeds(parse_block(block, columns, only=only), manifest)
        return chunk, keys.checked_runs(chunk), chunk.statuses()

    for chunk, runs, status in mapped_ahead(checked, read_blocks(source.runs, columns, starts[0])):
        run_ids, ticks = runs.run_ids, chunk.numbers("ticks")
        least_tick = cadence.least_last_tick(ticks, failed=status >= FIRST_FAILED_STATUS)
        held = _read_on(series, held, run_ids, required=run_ids[least_tick >= 0])
        groups, held = _groups_of(run_ids, held)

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
    rows = read_places([source], np.ones(len(places), np.int64), places, "row").content
    chunk = parse_records(rows, runs_columns(manifest), source.runs)
    runs = RowKeys(manifest, manifest.full_spec()).checked_runs(chunk)
    return StoredRuns(chunk, runs, chunk.statuses(), places, np.ones(len(places), bool))


def in_pieces(places: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """`rows` of `places`, in parts whose text can be held in memory."""
    pieces = np.cumsum(places["series_bytes"][rows] + places["row_bytes"][rows]) // _SERIES_BYTES_AT_ONCE
    return filter(len, np.split(rows, np.flatnonzero(np.diff(pieces)) + 1))


def read_places(sources: Sequence[Source], origins: np.ndarray, places: np.ndarray, part: str) -> Texts:
    """The lines of each run's `row` or `series`, one run after another."""
    files = [source.file(part) for source in sources]
    return read_ranges(files, origins - 1, places[part], places[f"{part}_bytes"].astype(np.int64)).gathered()


def series_texts(
    places: np.ndarray, sources: Sequence[Source], origins: np.ndarray
) -> Iterator[tuple[np.ndarray, Texts]]:
    """Some rows of `places` at a time, with the series of each. A long one comes alone, in several pieces."""
    for rows in in_pieces(places, np.arange(len(places))):
        if has_long_series(places[rows[:1]]):  # which only a piece's first can be
            long_series = sources[origins[rows[0]] - 1].long_series(places[rows[0]])
            yield from ((rows[:1], Texts.of([lines])) for lines in long_series)
            rows = rows[1:]
        if len(rows):
            yield rows, read_places(sources, origins[rows], places.take(rows), "series")


def has_long_series(places: np.ndarray) -> bool:
    return bool((places["series_bytes"] > _SERIES_BYTES_AT_ONCE).any())


def series_pieces(source: Source, manifest: Manifest, places: np.ndarray) -> Iterator[tuple[np.ndarray, Piece]]:
    """The samples of the runs at `places`, in order, after the position of each one's run."""
    columns = series_columns(manifest)
    for positions, texts in series_texts(places, [source], np.ones(len(places), np.int64)):
        if texts.content:
            chunk = parse_records(texts.content, columns, source.series)
            values = np.array([chunk.numbers(column) for column in range(2, len(columns))]).reshape(-1, len(chunk))
            yield positions[np.searchsorted(texts.ends, chunk.bounds[1:])], Piece(chunk.numbers(1), values.T)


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
        for target in self.targets.values():
            configs.column(target)[:] = _config_values(chunk, target)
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


def _config_values(chunk: Chunk, target: Target) -> np.ndarray:
    """pyarrow reads those of a sampled design. They count if they are in range, and spelled as we write them."""
    cells, param = chunk.cells(target.column), target.param
    if isinstance(param, Number) and len(set(cells.at(slice(_CELLS_TRIED)).cells())) > _CELLS_TRIED // 4:
        with contextlib.suppress(ValueError):
            values = chunk.numbers(target.column, "int64" if param.whole else f"float{param.kind[1:]}")
            in_range = param.min <= float(values.min()) and float(values.max()) <= param.max
            if in_range and joined(values).agree(cells).all():
                return values
    return chunk.parsed(target.column, target.parse_cell, target.dtype)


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
    missing, pieces, last = _without(required, held["run_id"]), [held], held["run_id"][-1:]
    while (len(missing) or not len(last) or last[0] in run_ids) and (groups := next(series, None)) is not None:
        pieces.append(groups)
        missing, last = _without(missing, groups["run_id"]), groups["run_id"][-1:]
    return np.concatenate(pieces)


def _without(run_ids: np.ndarray, others: np.ndarray) -> np.ndarray:
    shared = min(len(run_ids), len(others))
    if np.array_equal(run_ids[:shared], others[:shared]):  # as in tables that are in order
        run_ids, others = run_ids[shared:], others[shared:]
    return run_ids[~np.isin(run_ids, others)]


def _groups_of(run_ids: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run's group, empty if it has none, and the other groups."""
    if np.array_equal(groups["run_id"][: len(run_ids)], run_ids) and (np.diff(groups["run_id"]) > 0).all():
        return groups[: len(run_ids)], groups[len(run_ids) :]
    found = np.zeros(len(run_ids), GROUP)
    if not len(groups):
        return found, groups
    order = np.argsort(groups["run_id"], kind="stable")
    indices = order[np.searchsorted(groups["run_id"][order], run_ids, side="right") - 1]
    matched = groups["run_id"][indices] == run_ids
    found[matched] = groups[indices[matched]]
    return found, np.delete(groups, indices[matched])
