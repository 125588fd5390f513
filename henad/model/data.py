"""A file that a model reads, such as a map or a contact matrix."""

import codecs
import functools
import hashlib
import io
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, ClassVar

from henad.errors import HenadError, ModelError
from henad.sheets.rows import GZIP, PARQUET, utf8_text

# A result directory's copy of a model has the files from outside the model's folder in here.
OUTSIDE = "outside-data"
NOTEBOOK = "notebook"  # stands for the file of a cell
# In a notebook's copy, whose lines are not the cells', this variable gives their places by their paths as written.
DATA_COPIES = "__data_copies__"


def plain_text(content: bytes) -> bytes:
    """Text without what an editor or git may add to it."""
    return b"\n".join(content.removeprefix(codecs.BOM_UTF8).rstrip().splitlines())


class Declaration:
    """The line of an author's file that names some data."""

    def __init__(self, frame: FrameType) -> None:
        self.file, self.line = Path(frame.f_globals.get("__file__") or NOTEBOOK).absolute(), frame.f_lineno
        self.names = frame.f_locals  # in a class's body, its attributes so far
        self.copies: dict[str, str] = frame.f_globals.get(DATA_COPIES, {})


class InputFile:
    """A file that is read once, here, so that the bytes in the model's digest are the ones that its runs use.

    Args:
        option: Tells it from other files of one declaration.
    """

    declared_paths: ClassVar[set[Path]] = set()  # of all in this process, so that no export replaces one
    kept_by_declarer: ClassVar[dict[Path, set[Path]]] = {}

    def __init__(self, path: str | os.PathLike[str], declared: Declaration, option: str = "") -> None:
        folder = declared.file.parent
        self.spelling, self.declarer = os.fspath(path), declared.file
        self.path = self.kept_path = Path(os.path.normpath(folder / Path(path).expanduser()))
        if self.spelling in declared.copies:
            self.kept_path = folder / declared.copies[self.spelling]
        elif not self.path.is_relative_to(folder):
            # Named by the line that declares it, since the path may be spelled differently wherever the model lies.
            self.kept_path = folder / OUTSIDE / f"{declared.file.stem}-{declared.line}" / option / self.path.name
        self.name = f"{option}/{self.path.name}" if option and option not in self.path.name else self.path.name
        try:
            self.content = (self.kept_path if self.kept_path.is_file() else self.path).read_bytes()
        except OSError as error:
            raise ModelError(f"cannot read the data file '{self.path}': {error.strerror}") from None
        self.declared_paths.update((self.path, self.kept_path))
        self.kept_by_declarer.setdefault(declared.file, set()).add(self.kept_path)
        self._literally = False

    @functools.cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @functools.cached_property
    def portable_hash(self) -> str:
        """The same for text with the line endings of another system."""
        content = self.content
        if content.startswith((GZIP, PARQUET)) or not (b"\r" in content or content.startswith(codecs.BOM_UTF8)):
            return self.sha256
        return hashlib.sha256(content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")).hexdigest()

    def settle_doubts(self) -> None:
        """Stored runs have used this very file, so to repeat them, a doubtful table is read as it was then."""
        self._literally = True


class Data(ABC):
    """Data that is part of a model, and so of its digest and of the copy that a result directory keeps."""

    @property
    @abstractmethod
    def files(self) -> list[InputFile]: ...

    @abstractmethod
    def fingerprint(self) -> tuple[Any, ...]: ...

    @abstractmethod
    def member_for(self, model: type) -> Any:
        """What stands in its place in the class that a compiled rule sees."""


class DataFile(InputFile, Data):
    """A file that is part of a model, declared as an attribute of its class. A rule reads it as an array.

    Args:
        path: Relative to the file that declares it. A `.npy` file, or a table of numbers without a header.
        parse: Turns the bytes of any other format into the value. For a compiled model that is a numpy array.
    """

    def __init__(self, path: str | os.PathLike[str], parse: Callable[[bytes], Any] | None = None) -> None:
        super().__init__(path, Declaration(sys._getframe(1)))
        is_text = parse is None and self.path.suffix != ".npy"
        self._hash = hashlib.sha256(plain_text(self.content)).hexdigest() if is_text else self.sha256
        self._parse = parse
        self._value: Any = None

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self.read()

    @property
    def files(self) -> list[InputFile]:
        return [self]

    def fingerprint(self) -> tuple[Any, ...]:
        return self._hash, self._parse

    def member_for(self, model: type) -> Any:
        return self.read()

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
            raise HenadError(
                f"{error}. If it is no table of numbers, read it with DataFile(path, parse). henad.Table reads one"
                " with a header, and henad.Graph an edge list"
            ) from None
