"""`summary.csv`, folded from runs that come in order: as they are written, or else from `runs.csv`."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.marks import exported
from henad.compiler.structs import Bytes, FloatRows, IntRows, Ints, Struct
from henad.durable import replacing
from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS, Outcomes, Runs, Status
from henad.plan.series import ScratchFile
from henad.store.ahead import mapped_ahead
from henad.store.catalog import results_of
from henad.store.columns import runs_columns, summary_columns
from henad.store.csv_text import Content, Texts, joined
from henad.store.files import RUNS, SUMMARY, table_path
from henad.store.manifest import Manifest, Results
from henad.store.reader import CHUNK_BYTES, Block, header_of, parse_block, read_blocks
from henad.store.rows import config_column

UNCHECKED = True
# The 97.5% quantiles of Student's t for 1 to 30 degrees of freedom.
_T_QUANTILES = np.array(
    [
        *(12.706204736, 4.302652730, 3.182446305, 2.776445105, 2.570581836, 2.446911851, 2.364624252, 2.306004135),
        *(2.262157163, 2.228138852, 2.200985160, 2.178812830, 2.160368656, 2.144786688, 2.131449546, 2.119905299),
        *(2.109815578, 2.100922040, 2.093024054, 2.085963447, 2.079613845, 2.073873068, 2.068657610, 2.063898562),
        *(2.059538553, 2.055529439, 2.051830516, 2.048407142, 2.045229642, 2.042272456),
    ]
)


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
    fold = _Fold(manifest)
    _write(directory, _pieces_from_file(directory, manifest, fold))
    return results_of(fold.status_counts)


def summary_pieces(directory: Path, manifest: Manifest) -> Iterator[bytes]:
    """The table's text, in whole lines."""
    return map(bytes, _pieces_from_file(directory, manifest, _Fold(manifest)))


class RunningSummary:
    """Folds runs as they are written, which spares reading them back if they turn out to be the whole table."""

    def __init__(self, directory: Path, manifest: Manifest, plan: Plan) -> None:
        self._directory, self._manifest = directory, manifest
        self._targets = [plan.targets[column] for column in manifest.summary_config_columns()]
        self._fold, self._lines = _Fold(manifest), ScratchFile(directory)
        self._last_id, self._size = -1, len(header_of(runs_columns(manifest)))

    def add(self, runs: Runs, outcomes: Outcomes, size: int) -> None:
        """Their rows have just added `size` bytes to `runs.csv`."""
        in_order = runs.run_ids[0] > self._last_id and (runs.run_ids[1:] > runs.run_ids[:-1]).all()
        if not (in_order and self._is_whole(size)):
            return
        self._last_id, self._size = runs.run_ids[-1], self._size + size

        def labels(rows: np.ndarray) -> Texts:
            configs = runs.configs[rows]
            cells = (config_column(target, configs) for target in self._targets)
            return joined(runs.config_ids[rows], configs.blocks, *cells)

        values = np.column_stack([outcomes.ticks, outcomes.reducers])
        if text := _lines(self._fold.add(_stretch(runs.config_ids, outcomes.status, values, labels))):
            self._lines.append([text])

    def _is_whole(self, added: int = 0) -> bool:
        return (self._directory / RUNS).stat().st_size == self._size + added

    def write(self) -> Results:
        """Returns the counts of all rows."""
        if not self._is_whole():
            return write_summary(self._directory, self._manifest)
        _write(self._directory, self._pieces())
        return results_of(self._fold.status_counts)

    def _pieces(self) -> Iterator[Content]:
        yield header_of(summary_columns(self._manifest))
        yield from (self._lines.read_at(start, CHUNK_BYTES) for start in range(0, self._lines.size, CHUNK_BYTES))
        yield _lines(self._fold.open_config)


def _write(directory: Path, pieces: Iterable[Content]) -> None:
    with replacing(directory / SUMMARY) as file:
        file.writelines(pieces)


class _Stretch(NamedTuple):
    """Consecutive runs. `values` has the ticks and the reducers.

    A config has the row of its first run in `firsts`, and its leading cells in `labels`.
    """

    config_ids: np.ndarray
    status: np.ndarray
    values: np.ndarray
    firsts: np.ndarray
    labels: list[bytes]


def _stretch(
    config_ids: np.ndarray, status: np.ndarray, values: np.ndarray, labels: Callable[[np.ndarray], Texts]
) -> _Stretch:
    firsts = np.flatnonzero(np.append(True, config_ids[1:] != config_ids[:-1]))
    return _Stretch(config_ids, status, np.ascontiguousarray(values, np.float64), firsts, labels(firsts).cells())


def _pieces_from_file(directory: Path, manifest: Manifest, fold: "_Fold") -> Iterator[Content]:
    columns, config_columns = runs_columns(manifest), manifest.summary_config_columns()
    measured = ["ticks", *manifest.columns.reducers]

    def read(block: Block) -> _Stretch:
        chunk = parse_block(block, columns, only={"config_id", "block", "status", *config_columns, *measured})
        config_ids = chunk.numbers("config_id")

        def labels(rows: np.ndarray) -> Texts:
            cells = (chunk.cells(column).at(rows).requoted() for column in config_columns)
            return joined(config_ids[rows], chunk.numbers("block")[rows], *cells)

        return _stretch(config_ids, chunk.statuses(), np.column_stack(list(map(chunk.numbers, measured))), labels)

    yield header_of(summary_columns(manifest))
    stretches = mapped_ahead(read, read_blocks(table_path(directory, RUNS), columns))
    yield from mapped_ahead(_lines, map(fold.add, stretches))
    yield _lines(fold.open_config)


class _Configs(NamedTuple):
    """With `[config, status]` counts, and `[config, column]` moments: n, the mean and the sum of squares."""

    labels: list[bytes]
    statuses: np.ndarray
    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray

    def at(self, rows: slice) -> "_Configs":
        return _Configs._make(each[rows] for each in self)


class _Fold:
    """The last config stays open, since the next stretch may have more of its runs."""

    def __init__(self, manifest: Manifest) -> None:
        self._width, self._open_id = 1 + len(manifest.columns.reducers), -1
        self.open_config, self.status_counts = self._blank([]), np.zeros(len(Status), np.int64)

    def _blank(self, labels: list[bytes]) -> _Configs:
        statuses = np.zeros((len(labels), len(Status)), np.int64)
        return _Configs(labels, statuses, *np.zeros((3, len(labels), self._width)))

    def add(self, stretch: _Stretch) -> _Configs:
        """Gives the configs that are now finished."""
        held, goes_on = len(self.open_config.labels), int(stretch.config_ids[0] == self._open_id)
        configs = self._blank(self.open_config.labels + stretch.labels[goes_on:])
        for new, old in zip(configs[1:], self.open_config[1:], strict=True):
            new[:held] = old
        sums = dict(zip(_Configs._fields[1:], configs.at(slice(held - goes_on, None))[1:], strict=True))
        bounds = np.append(stretch.firsts, len(stretch.status))
        compiled(_welford)(_Sums(status=stretch.status, values=stretch.values, bounds=bounds, **sums))
        self.status_counts += np.bincount(stretch.status, minlength=len(Status))
        self.open_config, self._open_id = configs.at(slice(-1, None)), stretch.config_ids[-1]
        return configs.at(slice(-1))


class _Sums(Struct):
    status: Bytes
    values: FloatRows
    bounds: Ints
    statuses: IntRows
    counts: FloatRows
    means: FloatRows
    squares: FloatRows


@exported
def _welford(sums: _Sums) -> None:
    for config in range(len(sums.bounds) - 1):
        counts, means, squares = sums.counts[config], sums.means[config], sums.squares[config]
        for run in range(sums.bounds[config], sums.bounds[config + 1]):
            status, values = int(sums.status[run]), sums.values[run]
            sums.statuses[config][status] += 1
            for column in range(len(values) if status < FIRST_FAILED_STATUS else 0):
                if math.isfinite(value := values[column]):
                    counts[column] += 1.0
                    delta = value - means[column]
                    means[column] += delta / counts[column]
                    squares[column] += delta * (value - means[column])


def _lines(configs: _Configs) -> Content:
    labels, statuses, count, mean, squares = configs
    if not labels:
        return b""
    with np.errstate(all="ignore"):
        mean = np.where(count > 0, mean, math.nan)
        deviation = np.where(count > 1, np.sqrt(squares / (count - 1)), math.nan)
        half_width = t_quantile(count - 1) * deviation / np.sqrt(count)
        statistics = np.stack([mean, deviation, count, mean - half_width, mean + half_width], axis=2)
    counts = statuses.sum(axis=1), statuses[:, Status.OK], statuses[:, FIRST_FAILED_STATUS:].sum(axis=1)
    return joined(Texts.of(labels), *counts, mean[:, 0], statistics[:, 1:].reshape(len(labels), -1)).content
