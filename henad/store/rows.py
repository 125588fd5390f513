"""Outcomes as table rows, formatted in bulk."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from henad.kernels.table_piece import TablePiece
from henad.model.params import Number
from henad.plan.plan import Plan
from henad.plan.runs import Configs, Outcomes, Runs, Status, StopReason
from henad.plan.series import Piece
from henad.plan.targets import Target
from henad.store.csv_text import Column, Content, Hex, Texts, concatenated, joined

_CELLS_AT_ONCE = 1 << 17
_OWN_COLUMNS = 14  # of `runs.csv`, whatever the study
_ENDINGS = Texts.of([f"{status.text},{reason.text}".encode() for status in Status for reason in StopReason])

Map = Callable[[Callable[[slice], Content], list[slice]], Iterator[Content]]


class Rows(NamedTuple):
    """Some runs, for `runs.csv`, for `series.csv` and for each recorded table. The last two are made as read, once."""

    runs: Content
    series: Iterable[Content]
    recorded: Sequence[Iterable[TablePiece]] = ()


def config_column(target: Target, configs: Configs) -> Column:
    values, param = configs.column(target), target.param
    if isinstance(param, Number):  # an absent value is infinite, so its cell is empty
        return values.astype(np.float32) if param.kind == "f32" else values
    if param is None and not target.is_optional:
        return values
    distinct, places = np.unique(values, return_inverse=True)
    return Texts.quoted(map(target.text, distinct.tolist())).at(places)


def config_columns(plan: Plan, configs: Configs) -> list[Column]:
    return [config_column(target, configs) for target in plan.targets.values()]


def format_rows(plan: Plan, runs: Runs, outcomes: Outcomes, map_pieces: Map = map, *, levels: bool = True) -> Rows:
    """With a thread pool's `map`, the pool shares the work on a large batch.

    `levels` says whether the table has columns for the stats at the observed ticks.
    """

    def run_lines(rows: slice) -> Content:
        return _run_lines(plan, runs[rows], outcomes.part(rows.start, rows.stop), levels)

    series = _series_pieces(runs, outcomes, map_pieces)
    first_piece = next(series, ())
    width = _OWN_COLUMNS + len(plan.targets) + outcomes.reducers.shape[1] + outcomes.levels.shape[1]
    table = concatenated(list(_in_pieces(map_pieces, run_lines, len(runs), width)))
    recorded = [outcomes.records.with_run_ids(number, runs.run_ids) for number in range(len(plan.protocol.tables))]
    return Rows(table, itertools.chain(first_piece, itertools.chain.from_iterable(series)), recorded)


def _run_lines(plan: Plan, runs: Runs, outcomes: Outcomes, levels: bool) -> Content:
    with np.errstate(divide="ignore", invalid="ignore"):
        timings = np.array([outcomes.build_ms, outcomes.wall_ms, outcomes.ticks * 1000.0 / outcomes.wall_ms])
    # One line a run, so that a torn record is never mistaken for a damaged one.
    notes = Texts.quoted(["", *(" ".join(note.splitlines()) for note in outcomes.notes.values())])
    note_of_run = np.zeros(len(runs), np.int64)
    note_of_run[list(outcomes.notes)] = range(1, 1 + len(outcomes.notes))
    return joined(
        *(runs.run_ids, runs.config_ids, runs.blocks, runs.reps, runs.seeds, Hex(plan.run_keys(runs))),
        *config_columns(plan, runs.configs),
        _ENDINGS.at(outcomes.status * len(StopReason) + outcomes.stop_reason),
        *(outcomes.ticks, outcomes.population, np.floor(timings.T * 1000 + 0.5) / 1000),
        *(outcomes.reducers, outcomes.records.rows),
        notes.at(note_of_run),
        *[outcomes.levels] * levels,
    ).content


def _series_pieces(runs: Runs, outcomes: Outcomes, map_pieces: Map) -> Iterator[Iterator[Content]]:
    for piece, rows_of_run in outcomes.series.pieces_of_runs(outcomes.series_rows):
        lines = functools.partial(_series_lines, np.repeat(runs.run_ids, rows_of_run), piece)
        yield _in_pieces(map_pieces, lines, len(piece), 2 + piece.values.shape[1])


def _series_lines(run_ids: np.ndarray, piece: Piece, rows: slice) -> Content:
    return joined(run_ids[rows], piece.ticks[rows], piece.values[rows]).content


def _in_pieces(map_pieces: Map, lines: Callable[[slice], Content], rows: int, width: int) -> Iterator[Content]:
    size = max(_CELLS_AT_ONCE // width, 16)
    pieces = [slice(first, min(first + size, rows)) for first in range(0, rows, size)]
    return (map_pieces if len(pieces) > 1 else map)(lines, pieces)
