"""CSV files that are safe to open in a spreadsheet."""

import csv
import io

import numpy as np
import pandas as pd

MOST_ROWS = 100_000  # nobody reads more in a spreadsheet
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, frame.columns))
    writer.writerows(zip(*(_cells(column) for _, column in frame.items()), strict=True))
    # Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
    return text.getvalue().encode("utf-8-sig")


def _cells(column: pd.Series) -> list[str]:
    """Each distinct value is formatted once, which takes a fraction of `to_csv`'s time."""
    places, values = pd.factorize(column)
    cells = np.array([*(str(_as_text(value)) for value in values.tolist()), ""], object)[places]
    if column.dtype.kind == "f":  # `factorize` takes -0.0 and 0.0 for one value
        numbers = column.to_numpy(float, na_value=np.nan)
        cells[numbers == 0] = np.where(np.signbit(numbers[numbers == 0]), "-0.0", "0.0")
    return list(cells)
