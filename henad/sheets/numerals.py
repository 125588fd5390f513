"""Numbers as spreadsheets write them in different countries."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property

from henad.errors import HenadError

_NUMBER = re.compile(r"[+-]?[0-9.,]*[0-9][0-9.,]*([eE][+-]?[0-9]+)?\s*%?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # a thousand and something, or one and a bit
SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}([\s'\u2019][0-9]{3})+([.,][0-9]+)?")
DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?\s*%?")
_DECIMAL_POINT = re.compile(r"[+-]?([0-9]*\.[0-9]+|[0-9]+\.)([eE][+-]?[0-9]+)?\s*%?")
# Excel translates its errors. All end in ! or ?, but for #N/A.
NOT_AVAILABLE = re.compile(r"#(\w/\w!?|NV|YOK|SAKNAS!|PUUTTUU!|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPNÝ)")
SPREADSHEET_ERROR = re.compile(rf"#[¡¿]?(?:[^\Wa-z]|[/.])+[!?]|{NOT_AVAILABLE.pattern}")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


class Numerals:
    """Reads the cells of one table, which together show what its marks mean.

    Args:
        cells: Gives the table's cells. It is called only if one of them is in doubt.
        usual_mark: What starts the decimals in this kind of file where no cell shows it, if that is known.
    """

    def __init__(self, cells: Callable[[], Iterable[str]], separator: str, usual_mark: str = "") -> None:
        self._cells, self._separator = cells, separator
        self._usual_mark = "," if separator == ";" else usual_mark

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some cell uses in a way that cannot be digit grouping."""
        cells = {cell.replace("\u2212", "-") for cell in self._cells()}
        patterns = {",": DECIMAL_COMMA, ".": _DECIMAL_POINT}
        return {
            mark
            for mark, pattern in patterns.items()
            if any(pattern.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in cells)
        }

    def plain(self, cell: str, *, whole: bool = False) -> str:
        """The cell as plain digits with a decimal point. What is no number is left for the caller to refuse."""
        if cell.isdigit():
            return cell
        cell = cell.replace("\u2212", "-")
        if SPACED.fullmatch(cell):
            cell = re.sub(r"[\s'\u2019]", "", cell)
        if not _NUMBER.fullmatch(cell):
            return cell
        if _GROUPED.fullmatch(cell) and not self._is_decimal_mark(cell[-4], whole):
            raise HenadError(
                f"'{cell}' is ambiguous: '{cell[-4]}' may mark decimals or thousands. Save the numbers without"
                " digit grouping, with another number of decimals"
            )
        if DECIMAL_COMMA.fullmatch(cell):
            cell = cell.replace(",", ".")
        if "," in cell or cell.count(".") > 1:
            raise HenadError(f"'{cell}' has grouped digits. Save the numbers without digit grouping")
        if not (whole or cell.endswith("%")) or re.search(r"[eE][+-]?[0-9]{4}", cell):
            return cell
        value = Decimal(cell.removesuffix("%").rstrip()).scaleb(-2 if cell.endswith("%") else 0)
        return str(int(value)) if whole and value == value.to_integral_value() else str(value)

    def _is_decimal_mark(self, mark: str, whole: bool) -> bool:
        if mark == "." and self._separator == "," and not whole:
            return True
        return not whole and (self._decimal_marks or {self._usual_mark}) == {mark}
