"""One table of a summary: NAME.parquet, and for statistics that are short enough to read, NAME.csv."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from henad.analysis import spreadsheet
from henad.durable import naming, replacing
from henad.limits import address_space_limit

MARK = b"henad.plan_hash"  # in each Parquet file's metadata
_KEYS = ["run_id", "config_id"]  # by which a reader can skip parts of a file
_ROWS_TRIED = 8192


class TableFile:
    """Takes a frame at a time, and encodes it on a thread of its own while the caller makes the next.

    The files take their names when `renames` closes without an error.
    """

    def __init__(self, path: Path, plan_hash: str, renames: contextlib.ExitStack, *, with_csv: bool) -> None:
        self._path, self._plan_hash, self._renames = path, plan_hash, renames
        self._file = renames.enter_context(replacing(path))
        self._kept = list[pd.DataFrame]() if with_csv else None
        self._writer: Any = None
        self._last: Future[None] | None = None
        self._rows = 0
        renames.callback(self._close)
        self._thread = renames.enter_context(ThreadPoolExecutor(1, "parquet"))

    def add(self, frame: pd.DataFrame) -> None:
        self._wait()
        if self._rows and not address_space_limit():  # most tables are one frame, and a thread reserves many addresses
            self._last = self._thread.submit(self._write, frame.copy(deep=False))
        else:
            self._write(frame)
        self._rows += len(frame)
        if self._kept is not None:
            self._kept = [*self._kept, frame] if self._rows <= spreadsheet.MOST_ROWS else None

    def finish(self) -> list[Path]:
        self._wait()
        self._close()
        if not self._kept:
            return [self._path]
        csv = self._path.with_suffix(".csv")
        self._renames.enter_context(replacing(csv)).write(spreadsheet.csv_bytes(pd.concat(self._kept)))
        return [self._path, csv]

    def _write(self, frame: pd.DataFrame) -> None:
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        with naming(self._path):
            if self._writer is None:
                schema = table.schema.with_metadata({**table.schema.metadata, MARK: self._plan_hash})
                self._writer = pyarrow.parquet.ParquetWriter(
                    self._file, schema, write_statistics=_KEYS, use_dictionary=_repetitive_columns(table)
                )
            self._writer.write_table(table)

    def _wait(self) -> None:
        if self._last:
            self._last.result()

    def _close(self) -> None:
        if self._writer is not None:
            with naming(self._path):
                self._writer.close()


def _repetitive_columns(table: pa.Table) -> list[str]:
    """A dictionary of seeds or of sampled values only costs time and space."""
    tried = table.slice(0, _ROWS_TRIED)
    columns = zip(tried.column_names, tried.columns, strict=True)
    # Only its dictionary keeps the order of a categorical column's values, and those that no row has.
    return [
        name for name, cells in columns if pa.types.is_dictionary(cells.type) or 2 * len(cells.unique()) <= len(tried)
    ]
