"""The type of each column of each table. Nothing is inferred, which would round seeds and lose an option named NA."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from henad.analysis.skimming import skimmed
from henad.errors import HenadError
from henad.model.params import Bool, Choice, Float32, Number
from henad.plan.runs import Configs, Status, StopReason
from henad.plan.targets import Target
from henad.search.method import Origin
from henad.store import files
from henad.store.ahead import mapped_ahead
from henad.store.columns import TypedColumns, runs_columns, search_columns, series_columns, summary_columns
from henad.store.manifest import Manifest
from henad.store.reader import Block, DamagedTable, parse_block, read_blocks, with_checked_seeds
from henad.store.stored import RowKeys

_CATEGORIES = {
    "status": [status.text for status in Status],
    "stop_reason": [reason.text for reason in StopReason],
    "origin": list(get_args(Origin)),
}
_CHUNKS_IN_A_FRAME = 2  # pandas takes as long for each column as for some thousands of its cells
_OPTIONAL = ("first_parent_id", "second_parent_id", "reevaluated_id", "best_candidate_id", "x_index", "y_index")
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}


class Tables:
    """The tables of one study.

    Attributes:
        columns: Each table's columns, as the store reads them.
        config_names: The frames' name for each config column of the files. It is `param.NAME` for a parameter that
            shares its name with one of the tables' own columns, which only Henad's own engine allows.
        stat_names: Likewise, with `stat.NAME`.
    """

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.columns = {
            files.RUNS: runs_columns(manifest),
            files.SERIES: series_columns(manifest),
            **search_columns(manifest),
        }
        config = manifest.config_columns()
        others = [columns for table, columns in self.columns.items() if table not in (files.SERIES, files.POSTERIOR)]
        own = {name for columns in others for name in _own_names(columns, config)}
        own.update(_own_names(summary_columns(manifest), manifest.summary_config_columns()))
        self.config_names = {name: f"param.{name}" if name in own else name for name in config}
        self.stat_names = {
            name: f"stat.{name}" if name in ("run_id", "tick") else name for name in manifest.columns.stats
        }
        self._keys = RowKeys(manifest, manifest.full_spec())
        self.targets = self._keys.targets

    def read(self, directory: Path, table: str, skim_for: np.ndarray | None = None) -> Iterator[pd.DataFrame]:
        """With `skim_for`, most series rows of other runs than those are passed over."""

        def frame_of(block: Block) -> pd.DataFrame:
            if skim_for is not None:
                with contextlib.suppress(DamagedTable):  # only the whole block can tell the line
                    return self._checked_frame(table, skimmed(block, skim_for))
            return self._checked_frame(table, block)

        blocks = read_blocks(files.table_path(directory, table), self.columns[table], chunks=_CHUNKS_IN_A_FRAME)
        return mapped_ahead(frame_of, blocks)

    def _checked_frame(self, table: str, block: Block) -> pd.DataFrame:
        optional = () if table == files.RUNS else _OPTIONAL
        chunk = parse_block(block, self.columns[table], optional=optional, spares_memory=False)
        if table == files.RUNS:
            with_checked_seeds(chunk, self._manifest)
        try:
            frame = self._frame(table, chunk.table)
        except pa.ArrowInvalid as error:
            raise HenadError(f"'{chunk.path}' is damaged at or after line {chunk.first_line}: {error}") from None
        if table == files.RUNS:
            self._keys.check(chunk, self._configs(frame))
        return frame

    def empty(self, table: str) -> pd.DataFrame:
        return self._frame(table, pa.schema(self.columns[table]).empty_table())

    def _configs(self, runs: pd.DataFrame) -> Configs:
        configs = self._keys.blank.repeated(len(runs))
        for column, target in self.targets.items():
            cells, rows = runs[self.config_names[column]], slice(None)
            if target.is_optional:
                configs.column(target)[:] = target.absent
                cells = cells[rows := cells.notna().to_numpy()]
            found = codes(cells)
            configs.column(target)[rows] = found.astype(np.float32) if isinstance(target.param, Float32) else found
        return configs

    def _frame(self, table: str, rows: pa.Table) -> pd.DataFrame:
        if table == files.SERIES:
            return rows.rename_columns(["run_id", "tick", *self.stat_names.values()]).to_pandas(use_threads=False)
        config = _config_places(self.columns[table], list(self.config_names))
        config = range(rows.num_columns - 1) if table == files.POSTERIOR else config  # it has only the factors
        typed = {}
        for place, (name, cells) in enumerate(zip(rows.column_names, rows.columns, strict=True)):
            if place in config:
                typed[self.config_names[name]] = _config_cells(cells, self.targets[name])
            elif name in _CATEGORIES:
                typed[name] = _categories(cells, _CATEGORIES[name])
            else:
                nullable = cells.type == pa.bool_() or (name in _OPTIONAL and table != files.ARCHIVE)
                typed[name] = cells.to_pandas(types_mapper=_NULLABLE.get if nullable else None)
        return pd.DataFrame(typed, copy=False)


def codes(column: pd.Series) -> np.ndarray:
    """A config column as numbers that sort in its own order."""
    return (column.cat.codes if isinstance(column.dtype, pd.CategoricalDtype) else column).to_numpy()


def _config_places(columns: TypedColumns, config: list[str]) -> range:
    """Where the config columns stand, if the table has them."""
    wanted = [(name, "string") for name in config]
    start = next((place for place in range(len(columns)) if columns[place : place + len(config)] == wanted), None)
    return range(0) if start is None else range(start, start + len(config))


def _own_names(columns: TypedColumns, config: list[str]) -> list[str]:
    places = _config_places(columns, config)
    return [name for place, (name, _) in enumerate(columns) if place not in places]


def _config_cells(texts: pa.ChunkedArray, target: Target) -> pd.Series:
    param = target.param
    if target.is_optional:
        texts = pyarrow.compute.if_else(pyarrow.compute.equal(texts, ""), None, texts)
    if isinstance(param, Choice):
        return _categories(texts, list(param.options))
    kind = pa.bool_() if isinstance(param, Bool) else pa.uint64()
    if isinstance(param, Number):
        kind = pa.int64() if param.whole else pa.float64()
    return texts.cast(kind).to_pandas(types_mapper=_NULLABLE.get if target.is_optional else None)


def typed_column(target: Target, values: np.ndarray) -> pd.Series:
    """A column of a plan's configs, as a frame has it."""
    distinct, places = np.unique(values, return_inverse=True)
    texts = list(map(target.text, distinct.tolist()))
    cells = pa.chunked_array([pa.array(texts, pa.string()).take(places)])
    return _config_cells(cells, dataclasses.replace(target, is_optional=target.is_optional and "" in texts))


def _categories(texts: pa.ChunkedArray, options: list[str]) -> pd.Series:
    places = pyarrow.compute.index_in(texts, pa.array(options, pa.string()))
    if places.null_count > texts.null_count:
        stranger = texts.filter(places.is_null()).drop_null()[0]
        raise pa.ArrowInvalid(f"'{stranger}' is not one of {', '.join(options)}")
    return pd.Series(pd.Categorical.from_codes(places.fill_null(-1).to_numpy(), options))
