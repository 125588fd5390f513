"""Outcomes as table rows, formatted in bulk."""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from henad.plan.plan import Plan
from henad.plan.runs import Outcomes, Runs, Status, StopReason
from henad.text import csv_field, number_text

_EXPONENT_FORM = re.compile(rb"-?[0-9.]+e[+-]?[0-9]+")
_ENDINGS = np.array([[f"{status.text},{reason.text}".encode() for reason in StopReason] for status in Status], object)


class Rows(NamedTuple):
    """The text of some runs, for `runs.csv` and for `series.csv`."""

    runs: bytes
    series: bytes


def number_cells(*columns: np.ndarray) -> list[bytes]:
    """Each row's numbers, joined by commas. A JSON encoder gives the shortest digits ten times as fast as `repr`."""
    if not len(columns[0]):
        return []
    text = msgspec.json.encode(list(zip(*map(_plain_numbers, columns), strict=True)))
    if b"e" in text:
        text = _EXPONENT_FORM.sub(lambda match: number_text(float(match[0])).encode(), text)
    if b"." in text:
        text = text.replace(b".0,", b",").replace(b".0]", b"]")
    return text.replace(b"null", b"")[2:-2].split(b"],[")


def _plain_numbers(column: np.ndarray) -> list[float]:
    if column.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            whole = column.astype(np.int64)
        # Most stats are counts, and integers are quicker still. Comparing bits keeps -0.
        if np.abs(column).max() < 2**53 and whole.astype(np.float64).tobytes() == column.tobytes():
            column = whole
    numbers: list[float] = column.tolist()
    return numbers


def config_cells(plan: Plan, values: np.ndarray, action_ticks: np.ndarray) -> list[bytes]:
    """Each config's cells, each with a comma in front."""
    columns = []
    for target in plan.targets.values():
        column = (values if target.param else action_ticks)[:, target.index]
        _, firsts, inverse = np.unique(column.view(np.uint64), return_index=True, return_inverse=True)
        texts = [b"," + csv_field(target.text(value)).encode() for value in column[firsts].tolist()]
        columns.append(np.array(texts, object)[inverse].tolist())
    return list(map(b"".join, zip(*columns, strict=True))) if columns else [b""] * len(values)


def lines(*parts: Iterable[bytes]) -> bytes:
    """One line from the first item of each part, joined by commas, and so on."""
    return b"\n".join([*map(b",".join, zip(*parts, strict=True)), b""])


def format_rows(plan: Plan, runs: Runs, outcomes: Outcomes) -> Rows:
    _, firsts, config_of_run = np.unique(runs.config_ids, return_index=True, return_inverse=True)
    configs = np.array(config_cells(plan, runs.values[firsts], runs.action_ticks[firsts]), object)[config_of_run]
    keys = plan.run_keys(runs).astype(">u8").tobytes().hex(" ", 8).encode().split()
    with np.errstate(divide="ignore", invalid="ignore"):
        timings = (outcomes.build_ms, outcomes.wall_ms, outcomes.ticks * 1000.0 / outcomes.wall_ms)
    rounded = (np.floor(timing * 1000 + 0.5) / 1000 for timing in timings)
    notes = list(itertools.repeat(b"", len(runs)))
    for row, note in outcomes.notes.items():
        # One line a run, so that a torn record is never mistaken for a damaged one.
        notes[row] = csv_field(" ".join(note.splitlines())).encode(errors="backslashreplace")
    table = lines(
        number_cells(runs.run_ids, runs.config_ids, runs.blocks, runs.reps, runs.seeds),
        map(bytes.__add__, keys, configs.tolist()),
        _ENDINGS[outcomes.status, outcomes.stop_reason].tolist(),
        number_cells(outcomes.ticks, outcomes.population, *rounded, *outcomes.reducers.T),
        notes,
    )
    return Rows(table, _series_text(runs, outcomes))


def _series_text(runs: Runs, outcomes: Outcomes, rows_at_once: int = 1 << 14) -> bytes:
    columns = (np.repeat(runs.run_ids, outcomes.series_rows), outcomes.series_ticks, *outcomes.series_values.T)
    return b"".join(
        b"\n".join([*number_cells(*(column[first : first + rows_at_once] for column in columns)), b""])
        for first in range(0, len(outcomes.series_ticks), rows_at_once)
    )
