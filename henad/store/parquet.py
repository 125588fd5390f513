"""A log or a table of agents as Parquet. Equal rows give equal files, however they were gathered."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from henad.errors import HenadError
from henad.kernels.table_piece import MISSING, TablePiece
from henad.model.table_schema import OWN_COLUMNS, TableSchema
from henad.plan.arrow_tables import TEXT, arrow_schema, as_arrow

_GROUP_CELLS = 1 << 21


def write_parquet(file: BinaryIO, table: TableSchema, pieces: Iterable[TablePiece]) -> None:
    columns = table.all_columns
    with pq.ParquetWriter(
        file,
        arrow_schema(table),
        use_dictionary=[column.name for column in columns if column.type == "str"],
        column_encoding={column.name: "DELTA_BINARY_PACKED" for column in columns if column.type == "int"},
        write_statistics=list(OWN_COLUMNS),  # by which a reader skips row groups. The others would only cost time
        write_page_checksum=True,
    ) as writer:
        for group in _regrouped(pieces, max(1, _GROUP_CELLS // len(columns))):
            writer.write_table(as_arrow(table, group), row_group_size=len(group))


def _regrouped(pieces: Iterable[TablePiece], rows: int) -> Iterator[TablePiece]:
    """Each but the last has this many rows."""
    gathered, room = list[TablePiece](), rows
    for piece in pieces:
        rest = piece
        while len(rest) >= room:
            yield TablePiece.join([*gathered, rest[:room]])
            gathered, rest, room = [], rest[room:], rows
        gathered.append(rest)
        room -= len(rest)
    if room < rows:
        yield TablePiece.join(gathered)


def read_groups(
    path: Path, table: TableSchema, groups: Iterable[int] | None = None, width: int | None = None
) -> Iterator[TablePiece]:
    """The first `width` columns of some row groups, or of all."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as parquet:
            schema = arrow_schema(table)
            if not parquet.schema_arrow.equals(schema):
                raise ValueError("its columns are not those of this study's table")
            for group in range(parquet.num_row_groups) if groups is None else groups:
                rows = parquet.read_row_group(group, schema.names[:width], use_threads=False)
                arrays = [column.combine_chunks() for column in rows.columns]
                texts = {n: each.dictionary.to_pylist() for n, each in enumerate(arrays) if each.type == TEXT}
                yield TablePiece(tuple(map(_words, arrays)), texts)
    except (ValueError, OSError, IndexError, pa.ArrowException) as error:
        if getattr(error, "errno", None):
            raise
        advice = "Restore it, or delete it and resume the study"
        raise HenadError(f"'{path}' is damaged ({str(error)[:120]!r}). {advice}") from None


def _words(array: Any) -> np.ndarray:
    valid, data = array.buffers()[:2]
    rows = slice(array.offset, array.offset + len(array))
    if array.type == pa.bool_():
        words: np.ndarray = _flags(data)[rows].view(np.int8)
    else:
        words = np.frombuffer(data, f"<i{array.type.byte_width}", rows.stop)[rows]
    return np.where(_flags(valid)[rows], words, np.int64(MISSING)) if array.null_count else words


def _flags(bits: Any) -> np.ndarray:
    return np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little")
