"""Data from one file, or from one of several that a parameter chooses among."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from henad.compiler.marks import expanded
from henad.errors import HenadError, ModelError, unknown
from henad.model.data import Data, Declaration, InputFile
from henad.model.params import Choice


class ChosenFile(Data):
    """In a path such as `"{town}.csv"`, each option of the `Choice` named `town` stands for a file."""

    def __init__(self, path: str | os.PathLike[str] | None, declared: Declaration) -> None:
        written = os.fspath(path or "")
        names = sorted(set(re.findall(r"\{(\w+)\}", written)))
        self.name, self._chooser = Path(written).name, names[0] if names else None
        self._options: tuple[str, ...] = ()
        if len(names) > 1:
            raise ModelError(f"only one parameter can choose a file, but '{written}' names {' and '.join(names)}")
        if self._chooser:
            choice = declared.names.get(self._chooser)
            if not isinstance(choice, Choice):
                raise ModelError(
                    f'\'{written}\' needs a parameter such as {self._chooser} = henad.Choice(["north", "south"]),'
                    " declared above it in the same class"
                )
            self._options = choice.options
        paths = {option: written.replace(f"{{{self._chooser}}}", option) for option in self._options or [""]}
        self._files = [InputFile(each, declared, option) for option, each in paths.items() if path is not None]

    @property
    def files(self) -> list[InputFile]:
        return self._files

    @property
    def names(self) -> list[str]:
        """For messages, one for each file."""
        return [file.name for file in self._files] or [self.name]

    def fingerprint(self) -> tuple[Any, ...]:
        return self._chooser, self._options, [file.portable_hash for file in self._files]

    @expanded
    def number_for(self, model: Any) -> int:
        """Of the file that a run reads."""
        if self._chooser is None:
            return 0
        option = getattr(model, self._chooser)
        if option not in self._options:
            raise ValueError("this option has no file; declare the data again where the options are changed")
        return self._options.index(option)

    def number_of(self, option: str | None) -> int:
        if option not in (self._options or [None]):
            raise unknown("option", str(option), self._options)
        return self._options.index(option) if option else 0


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except HenadError as error:
        raise ModelError(f"cannot read '{name}': {error}") from None
