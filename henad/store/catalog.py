"""Which stored run fills each place of a plan. Resume, merge and reuse all fill a catalog, then write it out."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from henad.plan.plan import Shard
from henad.plan.runs import FIRST_FAILED_STATUS, Status
from henad.plan.series import ScratchFile
from henad.progress import tracked
from henad.store.ahead import mapped_ahead
from henad.store.columns import runs_columns, series_columns
from henad.store.csv_text import Content, Texts, joined
from henad.store.files import RUNS, SERIES, journal_name, staging
from henad.store.manifest import Manifest, Results
from henad.store.reader import header_of
from henad.store.recorded import journal_bytes, rows_of_runs
from henad.store.rows import Rows
from henad.store.stored import PLACE, Source, StoredRuns, has_long_series, in_pieces, read_places, series_texts

_RUNS_AT_ONCE = 1 << 14

# Gives the config id, block and replicate of each run id.
Identify = Callable[[np.ndarray], Sequence[np.ndarray]]


@dataclass
class Holding:
    """The runs of one directory that are about to be pooled with others.

    Attributes:
        find_rows: Says which of `all_places` are these runs'. It is called only where there is doubt about them.
        edited: As `edited_tables` gives it.
    """

    source: Source
    manifest: Manifest
    all_places: np.ndarray
    find_rows: Callable[[], np.ndarray]
    edited: dict[str, int] = field(default_factory=dict)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.all_places), dtype=np.uint32)[self.find_rows()]


class Catalog:
    """Holds 33 bytes for each run of a shard, by its position in the shard.

    Attributes:
        origins: The number of the source that has the run, counted from 1, or 0 if none has.
        values: Each run's cell in the reducer column `watched`, if there is one.
        measures: That column, or none.
    """

    def __init__(self, runs: int, shard: Shard, watched: str | None = None) -> None:
        self.shard, self.measures = shard, [watched] if watched else []
        self.sources: list[Source] = []
        self.origins = np.zeros(shard.size(runs), np.int32)
        self.places = np.zeros(len(self.origins), PLACE)
        self.status = np.zeros(len(self.origins), np.uint8)
        self.values = np.zeros(len(self.origins) if watched else 0)

    def add_source(self, source: Source) -> int:
        self.sources.append(source)
        return len(self.sources)

    def put(self, positions: np.ndarray, origin: int, stored: StoredRuns, rows: np.ndarray) -> None:
        """File the runs at `rows` of `stored`, one at each position."""
        self.origins[positions] = origin
        self.places.put(positions, stored.places.take(rows))  # which is several times as fast as indexing records
        self.status[positions] = stored.status[rows]
        for watched in self.measures:
            self.values[positions] = stored.chunk.numbers(watched)[rows]

    def holding(self, origin: int, manifest: Manifest, edited: dict[str, int] | None = None) -> Holding:
        return Holding(self.sources[origin - 1], manifest, self.places, lambda: self.origins == origin, edited or {})

    def part(self, shard: Shard) -> "Catalog":
        """One shard's share of a catalog of the whole plan."""
        part, share = Catalog(0, shard), slice(shard.index, None, shard.count)
        part.sources = self.sources
        part.origins, part.places, part.status = self.origins[share], self.places[share], self.status[share]
        return part

    def only(self, is_kept: np.ndarray) -> "Catalog":
        """A catalog without the other runs."""
        kept = copy.copy(self)
        kept.origins, kept.places = np.where(is_kept, self.origins, 0), np.zeros(len(self.places), PLACE)
        kept.places[is_kept] = self.places[is_kept]
        return kept

    def held(self) -> int:
        return int(np.count_nonzero(self.origins))

    def missing(self) -> np.ndarray:
        """The positions that no source fills."""
        return np.arange(len(self.origins), dtype=np.uint32)[self.origins == 0]

    def status_counts(self) -> np.ndarray:
        held = self.status[self.origins != 0]
        return np.array([np.count_nonzero(held == status) for status in Status])

    def fill_from(self, other: "Catalog") -> np.ndarray:
        """Take the runs that only `other` has. Returns how many each of its sources gave."""
        taken = (self.origins == 0) & (other.origins != 0)
        self.origins[taken] = other.origins[taken] + len(self.sources)
        self.places[taken], self.status[taken] = other.places[taken], other.status[taken]
        self.sources += other.sources
        return np.bincount(other.origins[taken] - 1, minlength=len(other.sources))

    def write(self, directory: Path, manifest: Manifest, identify: Identify | None = None) -> None:
        """Replace the directory's tables by the runs held, in order. With `identify` they are renumbered."""
        names, scratch = (RUNS, SERIES, *map(journal_name, manifest.recorded)), ScratchFile(directory)
        for table in manifest.recorded:
            for origin in np.unique(self.origins[self.origins > 0]).tolist():
                self.sources[origin - 1].recorded(table)  # or each thread would open its own

        def copied(positions: np.ndarray) -> tuple[int, Rows]:
            run_ids = self.shard.run_ids(positions)
            identities = (run_ids, *identify(run_ids)) if identify else None
            origins, places = self.origins[positions], self.places.take(positions)
            rows = copy_runs(self.sources, origins, places, identities, manifest, scratch)
            return len(positions), rows if has_long_series(places) else rows._replace(series=list(rows.series))

        with staging(directory, names) as (runs, series, *journals):
            runs.write(header_of(runs_columns(manifest)))
            series.write(header_of(series_columns(manifest)))
            pieces = mapped_ahead(copied, self._held_positions())
            for _, rows in tracked("writing the tables", pieces, self.held(), lambda piece: piece[0]):
                runs.write(rows.runs)
                series.writelines(rows.series)
                for journal, recorded in zip(journals, rows.recorded, strict=True):
                    journal.writelines(journal_bytes(recorded))

    def _held_positions(self) -> Iterator[np.ndarray]:
        for first in range(0, len(self.origins), _RUNS_AT_ONCE):
            positions = first + np.flatnonzero(self.origins[first : first + _RUNS_AT_ONCE])
            yield from in_pieces(self.places, positions)


def copy_runs(
    sources: Sequence[Source],
    origins: np.ndarray,
    places: np.ndarray,
    identities: Sequence[np.ndarray] | None,
    manifest: Manifest,
    scratch: ScratchFile,
) -> Rows:
    """Stored runs byte for byte, but for `identities`: their new run ids, config ids, blocks and replicates.

    The rows get the level columns of the `manifest` that they are for. Parquet files are unpacked into `scratch`.
    """
    rows, width = read_places(sources, origins, places, "row"), len(runs_columns(manifest))
    used = np.flatnonzero(np.bincount(origins))
    lacking = {origin: width - sources[origin - 1].width for origin in used.tolist()}
    if any(lacking.values()):
        rows = Texts.of(list(map(_widened, rows.cells(), map(lacking.__getitem__, origins.tolist()))))
    recorded = []
    for table in manifest.recorded:
        run_ids = np.array([int(row[: row.index(b",")].strip(b'"')) for row in rows.cells()], np.int64)
        tables = {origin: sources[origin - 1].recorded(table) for origin in used.tolist()}
        recorded.append(rows_of_runs(tables, origins, run_ids, identities[0] if identities else run_ids, scratch))
    series = series_texts(places, sources, origins)
    if identities is None:
        return Rows(rows.content, (texts.content for _, texts in series), recorded)
    renumbered = (_renumbered_series(texts, identities[0][chosen]) for chosen, texts in series)
    return Rows(rows.content if _begin_with(rows, identities) else _renumbered(rows, identities), renumbered, recorded)


def _begin_with(texts: Texts, columns: Sequence[np.ndarray]) -> bool:
    """Whether these are the leading cells of each text."""
    heads = joined(*columns, np.full(len(texts.starts), np.nan))  # with the comma that follows
    ends = np.minimum(texts.starts + heads.ends - heads.starts, texts.ends)
    return bool(heads.agree(Texts(texts.content, texts.starts, ends)).all())


def _renumbered(lines: Texts, columns: Sequence[np.ndarray]) -> Content:
    """With other leading cells."""
    commas = np.flatnonzero(np.frombuffer(lines.content, np.uint8) == ord(","))
    rests = commas[np.searchsorted(commas, lines.starts) + len(columns) - 1] + 1
    return joined(*columns, Texts(lines.content, rests, lines.ends - 1)).content


def _renumbered_series(series: Texts, run_ids: np.ndarray) -> Content:
    has_any = series.ends > series.starts
    if _begin_with(series.at(has_any), [run_ids[has_any]]):
        return series.content
    ends = np.flatnonzero(np.frombuffer(series.content, np.uint8) == ord("\n")) + 1
    lines_of_run = np.diff(np.searchsorted(ends, series.ends, side="right"), prepend=0)
    return _renumbered(Texts(series.content, np.append(0, ends[:-1]), ends), [np.repeat(run_ids, lines_of_run)])


def _widened(row: bytes, cells: int) -> bytes:
    """With this many empty cells more at its end, or with as many numbers fewer."""
    return row.rsplit(b",", -cells)[0] + b"\n" if cells < 0 else row[:-1] + b"," * cells + b"\n"


def results_of(status_counts: np.ndarray) -> Results:
    """From the number of rows with each status."""
    counts = status_counts.tolist()
    return Results(sum(counts), counts[Status.OK], counts[Status.NON_FINITE], sum(counts[FIRST_FAILED_STATUS:]))
