"""A design table: one config a row."""

from collections.abc import Iterable, Sequence

import numpy as np

from henad.errors import HenadError, unknown
from henad.model.params import Listed
from henad.plan.levels import Values, Varied
from henad.plan.spec_tables import LIMIT
from henad.plan.targets import Target
from henad.sheets.numerals import is_number
from henad.sheets.sheet import Sheet, read_sheet
from henad.text import csv_line


def read_design_table(text: str, targets: dict[str, Target]) -> list[Varied]:
    if text.count("\n") > LIMIT + 1:
        raise HenadError(f"the table has more than the limit of {LIMIT} rows")
    sheet = read_sheet(text, lambda name: matching(name, targets) is not None)
    columns = []
    for index, name in enumerate(sheet.header):
        column = matching(name, targets)
        if column is None and all(map(is_number, name.split())):
            raise HenadError(
                f"the first row must name the columns, from {', '.join(targets)}. numpy.savetxt takes them as header="
            )
        if column is None:
            raise unknown("column", name, targets)
        columns.append(Varied(targets[column], Values(parsed_column(sheet, index, targets[column]))))
    return columns


def design_table_text(targets: Sequence[Target], columns: Sequence[np.ndarray]) -> str:
    """Strict CSV, which Henad reads too."""
    cells = [map(target.text, column.tolist()) for target, column in zip(targets, columns, strict=True)]
    return csv_line(target.column for target in targets) + "".join(map(csv_line, zip(*cells, strict=True)))


def matching(name: str, names: Iterable[str]) -> str | None:
    """`name` itself, or else the only one of `names` that differs in letter case, or in spaces for underscores."""
    alike = [other for other in names if other.lower().replace(" ", "_") == name.lower().replace(" ", "_")]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def parsed_column(sheet: Sheet, index: int, target: Target) -> np.ndarray:
    values: dict[str, float] = {}
    for line, cells in sheet.rows:
        cell = cells[index]
        if cell not in values:
            try:
                values[cell] = _value(sheet, cell, target)
            except HenadError as error:
                raise HenadError(f"line {line}, column '{target.column}': {error}") from None
    return np.array([values[cells[index]] for _, cells in sheet.rows], target.dtype)


def _value(sheet: Sheet, cell: str, target: Target) -> float:
    if not cell:
        raise HenadError("the cell is empty")
    if isinstance(target.param, Listed):
        return target.parse(matching(cell, target.param.options) or cell)
    return target.parse(sheet.numerals.plain(cell, whole=target.whole))
