"""A log or a table of agents as Arrow and as Parquet. Equal rows give equal files, however they were gathered."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from henad.errors import HenadError
from henad.kernels.table_piece import MISSING, TablePiece, is_missing
from henad.model.table_schema import OWN_COLUMNS, ColumnSchema, TableSchema

_GROUP_CELLS = 1 << 21
_TEXT = pa.dictionary(pa.int32(), pa.string())
_TYPES = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "str": _TEXT, "date": pa.date32()}
# pandas's name for each type, and numpy's. With None, whole numbers would become floats, which round an agent's id.
_PANDAS_TYPES = {
    ("int", False): ("int64", "int64"),
    ("int", True): ("int64", "Int64"),
    ("bool", False): ("bool", "bool"),
    ("bool", True): ("bool", "boolean"),
}


def arrow_schema(table: TableSchema) -> pa.Schema:
    described = [
        {
            "name": column.name,
            "field_name": column.name,
            "pandas_type": types[0],
            "numpy_type": types[1],
            "metadata": None,
        }
        for column in table.all_columns
        if (types := _PANDAS_TYPES.get((column.type, column.is_optional)))
    ]
    pandas = {"index_columns": [], "column_indexes": [], "columns": described, "pandas_version": "2.0.0"}
    fields = [pa.field(column.name, _TYPES[column.type], column.is_optional) for column in table.all_columns]
    return pa.schema(fields, {"pandas": json.dumps(pandas)})


def as_arrow(table: TableSchema, piece: TablePiece) -> pa.Table:
    piece = piece.with_used_texts()
    columns = enumerate(zip(table.all_columns, piece.columns, strict=True))
    arrays = [_array(column, words, piece.texts.get(number, [])) for number, (column, words) in columns]
    return pa.Table.from_arrays(arrays, schema=arrow_schema(table))


def _array(column: ColumnSchema, words: np.ndarray, texts: list[str]) -> Any:
    """From buffers, since pyarrow's own conversions would import pandas."""
    missing = is_missing(words) if column.is_optional else None
    valid = None if missing is None else _bits(~missing)
    if column.type == "bool":
        return pa.Array.from_buffers(pa.bool_(), len(words), [valid, _bits(words == 1)])
    if column.type != "str":
        data = _buffer(words, np.int32 if column.type == "date" else np.int64)
        return pa.Array.from_buffers(_TYPES[column.type], len(words), [valid, data])
    encoded = [text.encode() for text in texts]
    offsets = _buffer(np.cumsum([0, *map(len, encoded)]), np.int64)
    levels = pa.Array.from_buffers(pa.large_string(), len(texts), [None, offsets, pa.py_buffer(b"".join(encoded))])
    codes = _buffer(words if missing is None else np.where(missing, 0, words), np.int32)
    return pa.DictionaryArray.from_buffers(_TEXT, len(words), [valid, codes], levels.cast(pa.string()))


def _bits(flags: np.ndarray) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _buffer(numbers: np.ndarray, dtype: type) -> Any:
    return pa.py_buffer(np.ascontiguousarray(numbers, dtype))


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
                texts = {n: each.dictionary.to_pylist() for n, each in enumerate(arrays) if each.type == _TEXT}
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
