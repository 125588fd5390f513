"""The page's data as JSON, in which a frame travels as its columns."""

import math
from typing import Any

import msgspec
import numpy as np
import pandas as pd

Json = dict[str, Any]

PAGE_DIGITS = 7
MOST_DIGITS = 13  # what is beyond them in a mean is rounding error


def cells(column: pd.Series, digits: int = 17) -> list[Any]:
    """A column as JSON values. Fractions are rounded to significant `digits`."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub":  # so none is missing
        return list(column.tolist())
    if column.dtype.kind != "f":
        return column.astype(object).where(column.notna(), None).tolist()
    values = column.to_numpy(float)
    is_whole = (values == np.trunc(values)) & (np.abs(values) < 2**53)
    found = np.empty(len(values), object)
    found[is_whole] = values[is_whole].astype(np.int64)
    fractions, places = np.unique(values[~is_whole], return_inverse=True)
    found[~is_whole] = np.array([float(f"{value:.{digits}g}") for value in fractions.tolist()])[places]
    return list(found.tolist())


def to_json(data: Json, digits: int) -> str:
    """Each column keeps `digits` beyond the leading ones that all its values share. What is not finite is null."""

    def plain(value: pd.DataFrame | pd.Series) -> Any:
        if isinstance(value, pd.DataFrame):
            return dict(value.items())
        return cells(value, min(digits + _shared_digits(value), MOST_DIGITS))

    return msgspec.json.encode(data, enc_hook=plain).decode()


def _shared_digits(column: pd.Series) -> int:
    if column.dtype.kind != "f":
        return 0
    values = column.to_numpy(float)
    least, most = float(np.fmin.reduce(values, initial=math.inf)), float(np.fmax.reduce(values, initial=-math.inf))
    if least >= most:
        return 0
    ratio = max(most, -least) / (most - least)
    return int(math.log10(ratio)) if np.isfinite(ratio) and ratio > 1 else 0
