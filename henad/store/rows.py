"""Outcomes as table rows, formatted in bulk."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from henad.kernels.table_piece import TablePiece
from henad.plan.plan import Plan
from henad.plan.runs import Configs, Outcomes, Runs, Status, StopReason
from henad.plan.targets import Target
from henad.store.numbers import number_cells, number_lines
from henad.text import csv_field

_FEWEST_IN_BULK = 32
_CELLS_AT_ONCE = 1 << 15
_ENDINGS = np.array([[f"{status.text},{reason.text}".encode() for reason in StopReason] for status in Status], object)

Map = Callable[[Callable[[int], bytes], range], Iterator[bytes]]


class Rows(NamedTuple):
    """Some runs, for `runs.csv`, for `series.csv` and for each recorded table. The last two are made as read, once."""

    runs: bytes
    series: Iterable[bytes]
    recorded: Sequence[Iterable[TablePiece]] = ()


def config_cells(plan: Plan, configs: Configs) -> list[bytes]:
    """Each config's cells, each with a comma in front."""
    columns = []
    for target in plan.targets.values():
        column = configs.column(target)
        _, firsts, inverse = np.unique(column.view(np.uint64), return_index=True, return_inverse=True)
        texts = [b"," + cell for cell in _cells(target, column[firsts])]
        columns.append(np.array(texts, object)[inverse].tolist())
    return list(map(b"".join, zip(*columns, strict=True))) if columns else [b""] * len(configs)


def _cells(target: Target, values: np.ndarray) -> list[bytes]:
    if len(values) >= _FEWEST_IN_BULK and target.param and target.param.kind == "f64" and not target.is_optional:
        return number_cells(values)
    return [csv_field(target.text(value)).encode() for value in values.tolist()]


def lines(*parts: Iterable[bytes]) -> bytes:
    """One line from the first item of each part, joined by commas, and so on."""
    return b"\n".join([*map(b",".join, zip(*parts, strict=True)), b""])


def format_rows(plan: Plan, runs: Runs, outcomes: Outcomes, map_pieces: Map = map, *, levels: bool = True) -> Rows:
    """With a thread pool's `map`, the pool writes most numbers while this thread does the rest.

    `levels` says whether the table has columns for the stats at the observed ticks.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        timings = (outcomes.build_ms, outcomes.wall_ms, outcomes.ticks * 1000.0 / outcomes.wall_ms)
    rounded = (np.floor(timing * 1000 + 0.5) / 1000 for timing in timings)
    outputs = (*outcomes.reducers.T, *outcomes.records.rows.T)
    measures = _in_pieces(map_pieces, outcomes.ticks, outcomes.population, *rounded, *outputs)
    level_cells = [_in_pieces(map_pieces, *outcomes.levels.T)] if levels and outcomes.levels.size else []
    series = _series_pieces(runs, outcomes, map_pieces)
    first_piece = next(series, ())

    distinct, config_of_run = plan.distinct_configs(runs)
    configs = np.array(config_cells(plan, distinct), object)[config_of_run]
    keys = plan.run_keys(runs).astype(">u8").tobytes().hex(" ", 8).encode().split()
    notes = [b""] * len(runs)
    for row, note in outcomes.notes.items():
        # One line a run, so that a torn record is never mistaken for a damaged one.
        notes[row] = csv_field(" ".join(note.splitlines())).encode(errors="backslashreplace")
    table = lines(
        number_cells(runs.run_ids, runs.config_ids, runs.blocks, runs.reps, runs.seeds),
        map(bytes.__add__, keys, configs.tolist()),
        _ENDINGS[outcomes.status, outcomes.stop_reason].tolist(),
        b"".join(measures).splitlines(),
        notes,
        *(b"".join(pieces).splitlines() for pieces in level_cells),
    )
    recorded = [outcomes.records.with_run_ids(number, runs.run_ids) for number in range(len(plan.protocol.tables))]
    return Rows(table, map(b"".join, itertools.chain([first_piece], series)), recorded)


def _series_pieces(runs: Runs, outcomes: Outcomes, map_pieces: Map) -> Iterator[Iterator[bytes]]:
    for piece, rows_of_run in outcomes.series.pieces_of_runs(outcomes.series_rows):
        yield _in_pieces(map_pieces, np.repeat(runs.run_ids, rows_of_run), piece.ticks, *piece.values.T)


def _in_pieces(map_pieces: Map, *columns: np.ndarray) -> Iterator[bytes]:
    rows = max(_CELLS_AT_ONCE // len(columns), 256)

    def piece(first: int) -> bytes:
        return number_lines(*(column[first : first + rows] for column in columns))

    firsts = range(0, len(columns[0]), rows)
    return map_pieces(piece, firsts) if len(firsts) > 1 else map(piece, firsts)
