"""Columns of numbers as CSV, with the text of `number_text`. pyarrow does the work, and releases the GIL for it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.csv

from henad.text import number_text

_EXPONENT_FORM = re.compile(rb"-?[0-9.]+e[+-]?[0-9]+")
_OPTIONS = pyarrow.csv.WriteOptions(include_header=False, batch_size=4096)


def number_lines(*columns: np.ndarray) -> bytes:
    pool = pa.system_memory_pool()  # the default pool reserves a gigabyte of addresses
    table = pa.RecordBatch.from_arrays(list(map(_array, columns)), names=[""] * len(columns))
    sink = pa.BufferOutputStream(pool)
    pyarrow.csv.write_csv(table, sink, _OPTIONS, pool)
    text: bytes = sink.getvalue().to_pybytes()
    return _EXPONENT_FORM.sub(lambda match: number_text(float(match[0])).encode(), text) if b"e" in text else text


def number_cells(*columns: np.ndarray) -> list[bytes]:
    """Each row's numbers, joined by commas."""
    return number_lines(*columns).splitlines()


def _array(column: np.ndarray) -> pa.Array:
    """Made from buffers, since `pa.array` would import pandas."""
    valid = None
    if column.dtype.kind == "f":
        column = column.astype(np.float64, order="C", copy=False)
        with np.errstate(invalid="ignore"):
            whole = column.astype(np.int64)
        # Most stats are counts, and integers are written three times as fast. Comparing bits keeps -0.
        if np.abs(column).max(initial=0) < 2**53 and whole.astype(np.float64).tobytes() == column.tobytes():
            column = whole
        else:
            valid = pa.py_buffer(np.packbits(np.isfinite(column), bitorder="little"))
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(column))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), len(column), buffers)
