"""`summary.csv`, built from a `runs.csv` that is in run order."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from henad.durable import replacing
from henad.plan.runs import FIRST_FAILED_STATUS, Status
from henad.store.catalog import results_of
from henad.store.columns import summary_columns
from henad.store.files import SUMMARY
from henad.store.manifest import Manifest, Results
from henad.store.numbers import number_cells
from henad.store.reader import Chunk, header_of, read_runs
from henad.store.rows import lines
from henad.text import csv_field

# The 97.5% quantiles of Student's t for 1 to 30 degrees of freedom.
_T_QUANTILES = np.array(
    [
        *(12.706204736, 4.302652730, 3.182446305, 2.776445105, 2.570581836, 2.446911851, 2.364624252, 2.306004135),
        *(2.262157163, 2.228138852, 2.200985160, 2.178812830, 2.160368656, 2.144786688, 2.131449546, 2.119905299),
        *(2.109815578, 2.100922040, 2.093024054, 2.085963447, 2.079613845, 2.073873068, 2.068657610, 2.063898562),
        *(2.059538553, 2.055529439, 2.051830516, 2.048407142, 2.045229642, 2.042272456),
    ]
)
# With this many configs in a chunk, a step of numpy over all of them beats a Python loop over each.
_MANY_CONFIGS = 12


def t_quantile(freedom: np.ndarray) -> np.ndarray:
    """From the table, and beyond it from the Cornish-Fisher series."""
    z = 1.959963984540054
    z2 = z * z
    z3 = z2 * z
    z5 = z3 * z2
    z7 = z5 * z2
    z9 = z7 * z2
    g1 = (z3 + z) / 4
    g2 = (5 * z5 + 16 * z3 + 3 * z) / 96
    g3 = (3 * z7 + 19 * z5 + 17 * z3 - 15 * z) / 384
    g4 = (79 * z9 + 776 * z7 + 1482 * z5 - 1920 * z3 - 945 * z) / 92160
    v = 1 / np.maximum(freedom, 1)
    series = z + v * (g1 + v * (g2 + v * (g3 + v * g4)))
    return np.where(freedom > 30, series, _T_QUANTILES[np.clip(freedom, 1, 30).astype(np.int64) - 1])


def write_summary(directory: Path, manifest: Manifest) -> Results:
    """Returns the counts of all rows."""
    status_counts = np.zeros(len(Status), np.int64)
    with replacing(directory / SUMMARY) as file:
        for text, counts in summary_pieces(directory, manifest):
            status_counts += counts
            file.write(text)
    return results_of(status_counts)


def summary_pieces(directory: Path, manifest: Manifest) -> Iterator[tuple[bytes, np.ndarray]]:
    """The table's text in whole lines, each piece with the number of its runs that have each status."""
    yield header_of(summary_columns(manifest)), np.zeros(len(Status), np.int64)
    for labels, statuses, moments in _configs(read_runs(directory, manifest), manifest):
        yield _rows(labels, statuses, moments), statuses.sum(axis=0)


def _configs(chunks: Iterator[Chunk], manifest: Manifest) -> Iterator[tuple[list[bytes], np.ndarray, np.ndarray]]:
    """Finished configs: their leading cells, `[config, status]` counts and `[(n, mean, M), config, column]`."""
    measured, config_columns = ["ticks", *manifest.columns.reducers], manifest.summary_config_columns()
    open_id, open_config = -1, None
    for chunk in chunks:
        config_ids, status = chunk.numbers("config_id"), chunk.statuses()
        firsts = np.flatnonzero(np.diff(config_ids, prepend=-1))
        sizes = np.diff(firsts, append=len(chunk))
        values = np.column_stack([chunk.numbers(column) for column in measured]).astype(np.float64, copy=False)
        values[(status >= FIRST_FAILED_STATUS)[:, None] | ~np.isfinite(values)] = np.nan

        ids = number_cells(config_ids[firsts], chunk.numbers("block")[firsts])
        cells = [_cells(chunk, column, firsts.tolist()) for column in config_columns]
        labels = list(map(b",".join, zip(ids, *cells, strict=True)))
        statuses = np.zeros((len(firsts), len(Status)), np.int64)
        np.add.at(statuses, (np.repeat(np.arange(len(firsts)), sizes), status), 1)
        moments = np.zeros((3, len(firsts), len(measured)))
        if open_config and open_id == config_ids[0]:
            labels[0], moments[:, :1] = open_config[0][0], open_config[2]
            statuses[:1] += open_config[1]
        elif open_config:
            yield open_config
        (_welford_across if len(firsts) >= _MANY_CONFIGS else _welford_along)(moments, values, firsts, sizes)
        yield labels[:-1], statuses[:-1], moments[:, :-1]
        open_id, open_config = config_ids[-1], (labels[-1:], statuses[-1:], moments[:, -1:])
    if open_config:
        yield open_config


def _cells(chunk: Chunk, column: str, rows: list[int]) -> list[bytes]:
    texts = chunk.texts(column)
    chosen = [texts[row] for row in rows]
    fields = {text: csv_field(text).encode() for text in set(chosen)}
    return [fields[text] for text in chosen]


def _welford_along(moments: np.ndarray, values: np.ndarray, firsts: np.ndarray, sizes: np.ndarray) -> None:
    for config, column in itertools.product(range(len(firsts)), range(values.shape[1])):
        count, mean, squares = moments[:, config, column].tolist()
        samples = values[firsts[config] : firsts[config] + sizes[config], column]
        for value in samples[~np.isnan(samples)].tolist():
            count += 1.0
            delta = value - mean
            mean += delta / count
            squares += delta * (value - mean)
        moments[:, config, column] = count, mean, squares


def _welford_across(moments: np.ndarray, values: np.ndarray, firsts: np.ndarray, sizes: np.ndarray) -> None:
    """The same sums in the same order, one replicate of every config at a time."""
    with np.errstate(all="ignore"):
        for replicate in range(sizes.max()):
            configs = np.flatnonzero(sizes > replicate)
            value, before = values[firsts[configs] + replicate], moments[:, configs]
            count, delta = before[0] + 1, value - before[1]
            mean = before[1] + delta / count
            moments[:, configs] = np.where(np.isnan(value), before, (count, mean, before[2] + delta * (value - mean)))


def _rows(labels: list[bytes], statuses: np.ndarray, moments: np.ndarray) -> bytes:
    count, mean, squares = moments
    with np.errstate(all="ignore"):
        mean = np.where(count > 0, mean, math.nan)
        deviation = np.where(count > 1, np.sqrt(squares / (count - 1)), math.nan)
        half_width = t_quantile(count - 1) * deviation / np.sqrt(count)
        statistics = np.stack([mean, deviation, count, mean - half_width, mean + half_width], axis=2)
    counts = statuses.sum(axis=1), statuses[:, Status.OK], statuses[:, FIRST_FAILED_STATUS:].sum(axis=1)
    per_reducer = (statistics[:, column, index] for column in range(1, mean.shape[1]) for index in range(5))
    return lines(labels, number_cells(*counts, mean[:, 0], *per_reducer))
