"""A log or a table of agents as Arrow, and as a frame."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from henad.kernels.table_piece import TablePiece, is_missing
from henad.model.table_schema import ColumnSchema, TableSchema

if TYPE_CHECKING:
    import pandas as pd

TEXT = pa.dictionary(pa.int32(), pa.string())
_TYPES = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "str": TEXT, "date": pa.date32()}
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


def as_frame(table: TableSchema, pieces: list[TablePiece]) -> "pd.DataFrame":
    rows = as_arrow(table, TablePiece.join(pieces)) if pieces else pa.Table.from_batches([], arrow_schema(table))
    return rows.to_pandas(use_threads=False, date_as_object=False)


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
    return pa.DictionaryArray.from_buffers(TEXT, len(words), [valid, codes], levels.cast(pa.string()))


def _bits(flags: np.ndarray) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _buffer(numbers: np.ndarray, dtype: type) -> Any:
    return pa.py_buffer(np.ascontiguousarray(numbers, dtype))
