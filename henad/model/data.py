"""A file that a model reads, such as a map or a contact matrix."""

import codecs
import hashlib
import io
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from henad.errors import ModelError

# A result directory's copy of a model has the files from outside the model's folder in here.
_OUTSIDE = "outside-data"
# These would pass for comments, and take the rest of their row with them.
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])(?=[,;\t\r\n]|$)")


def plain_text(content: bytes) -> bytes:
    """Text without what an editor or git may add to it."""
    return b"\n".join(content.removeprefix(codecs.BOM_UTF8).rstrip().splitlines())


class DataFile:
    """A file that is part of a model, declared as an attribute of its class. A rule reads it as an array.

    The file is read once, here, so that the bytes in the model's digest are the ones that its runs use.

    Args:
        path: Relative to the file that declares it. A `.npy` file, or a table of numbers without a header.
        parse: Turns the bytes of any other format into the value. For a compiled model that is a numpy array.
    """

    def __init__(self, path: str | os.PathLike[str], parse: Callable[[bytes], Any] | None = None) -> None:
        declarer = sys._getframe(1)
        source = Path(declarer.f_globals.get("__file__") or "notebook").absolute()
        self.path = self.kept_path = Path(os.path.normpath(source.parent / Path(path).expanduser()))
        if not self.path.is_relative_to(source.parent):
            # Named by the line that declares it, since the path may be spelled differently wherever the model lies.
            self.kept_path = source.parent / _OUTSIDE / f"{source.stem}-{declarer.f_lineno}" / self.path.name
        try:
            self.content = (self.kept_path if self.kept_path.is_file() else self.path).read_bytes()
        except OSError as error:
            raise ModelError(f"cannot read the data file '{self.path}': {error.strerror}") from None
        is_text = parse is None and self.path.suffix != ".npy"
        self._hash = hashlib.sha256(plain_text(self.content) if is_text else self.content).hexdigest()
        self._parse = parse
        self._value: Any = None

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self.read()

    def fingerprint(self) -> tuple[Any, ...]:
        return self._hash, self._parse

    def read(self) -> Any:
        """The file's value. An array is read-only, and holds 64-bit numbers or bools."""
        import numpy as np

        if self._value is None:
            try:
                value = (self._parse or self._numbers)(self.content)
            except Exception as error:
                raise ModelError(f"cannot parse the data file '{self.path.name}': {error}") from None
            if isinstance(value, np.ndarray):
                wide = {"i": np.int64, "u": np.int64, "f": np.float64}.get(value.dtype.kind, value.dtype)
                value = value.astype(wide, order="C")
                value.flags.writeable = False
            self._value = value
        return self._value

    def _numbers(self, content: bytes) -> Any:
        import numpy as np

        if self.path.suffix == ".npy":
            return np.load(io.BytesIO(content), allow_pickle=False)
        lines = _plain_rows(content.decode("utf-8-sig"))
        try:
            table = np.loadtxt(lines, delimiter="," if "," in lines[0] else None, quotechar='"', ndmin=2)
        except ValueError as error:
            if found := re.search(r"string (.*) to float64 at row (\d+), column (\d+)", str(error)):
                hint = ". Start a header line with #" if found[2] == "0" else ""
                place = f"row {int(found[2]) + 1}, column {found[3]}"
                raise ValueError(f"{found[1]} in {place} is not a number{hint}") from None
            raise ValueError(str(error).partition("; use")[0]) from None
        is_whole = not any(mark in line.lower() for line in lines for mark in ".en")
        return table.astype(np.int64) if is_whole else table


def _plain_rows(text: str) -> list[str]:
    """The rows without comments, with decimal points, and split by commas or by spaces."""
    if error := _SPREADSHEET_ERROR.search(text):
        raise ValueError(f"a cell holds the spreadsheet error {error[0]}")
    rows = "\n".join(filter(None, (line.partition("#")[0].rstrip(",; \t") for line in text.splitlines())))
    if not rows:
        raise ValueError("it holds no numbers")
    separator = ";" if ";" in rows else "\t" if re.search(r"[0-9]\t", rows) else None
    if separator is None:
        return rows.splitlines()
    doubtful = "." if separator == ";" else ","
    all_grouped = doubtful in rows and not re.search(rf"[{doubtful}](?![0-9]{{3}}\b)|\b0[{doubtful}]", rows)
    if all_grouped or ("," in rows and "." in rows):
        raise ValueError("its marks may group thousands or start decimals. Save the numbers without digit grouping")
    return rows.replace(",", ".").replace(separator, ",").splitlines()
