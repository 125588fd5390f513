"""A file that a model reads, such as a map or a contact matrix."""

import codecs
import hashlib
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from henad.errors import HenadError, ModelError
from henad.sheets.rows import utf8_text

# A result directory's copy of a model has the files from outside the model's folder in here.
_OUTSIDE = "outside-data"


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

    declared_paths: ClassVar[set[Path]] = set()  # of all in this process, so that no export replaces one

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
        self.declared_paths.update((self.path, self.kept_path))
        is_text = parse is None and self.path.suffix != ".npy"
        self._hash = hashlib.sha256(plain_text(self.content) if is_text else self.content).hexdigest()
        self._parse = parse
        self._value: Any = None
        self._literally = False

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self.read()

    def fingerprint(self) -> tuple[Any, ...]:
        return self._hash, self._parse

    def settle_doubts(self) -> None:
        """Stored runs have used this very file, so to repeat them, a doubtful table is read as it was then."""
        self._literally = True

    def read(self) -> Any:
        """The file's value. An array is read-only, and holds 64-bit numbers or bools."""
        import numpy as np

        if self._value is None:
            try:
                value = (self._parse or self._numbers)(self.content)
            except Exception as error:
                raise ModelError(f"cannot parse the data file '{self.path.name}': {error}") from None
            if isinstance(value, np.ndarray):
                if value.dtype.kind == "u" and value.max(initial=0) >= 2**63:
                    raise ModelError(f"the data file '{self.path.name}' holds {value.max()}, which is over 2**63 - 1")
                wide = {"i": np.int64, "u": np.int64, "f": np.float64}.get(value.dtype.kind, value.dtype)
                value = value.astype(wide, order="C")
                value.flags.writeable = False
            self._value = value
        return self._value

    def _numbers(self, content: bytes) -> Any:
        import numpy as np

        from henad.sheets.matrix import read_matrix

        if self.path.suffix == ".npy":
            return np.load(io.BytesIO(content), allow_pickle=False)
        try:
            return read_matrix(utf8_text(content, self.path.name), literally=self._literally)
        except HenadError as error:
            raise HenadError(f"{error}. If it is no table of numbers, read it with DataFile(path, parse)") from None
