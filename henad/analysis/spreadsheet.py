"""CSV files that are safe to open in a spreadsheet."""

import pandas as pd

MOST_ROWS = 100_000  # nobody reads more in a spreadsheet
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = frame.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_as_text)
    # Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")
