"""The files that the app may read and write."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from henad.errors import HenadError
from henad.store.files import MANIFEST

_DEEPEST = 4
# A class on one of henad's bases, or a variant of another model, which has an id of its own.
_MODEL_CLASS = re.compile(rb"^class \w+\([^)]*(Grid|Agent|Network|Plain)Model\b|^(    |\t)id = [\"']", re.MULTILINE)
_MOST_SEARCHED_BYTES = 2**20


class Workspace:
    """All that is under the folder `root`, and the paths that the app was `given`."""

    def __init__(self, root: Path, *given: Path) -> None:
        self.root = root.resolve()
        self._allowed = [self.root, *(path.resolve() for path in given)]

    def checked(self, path: str | os.PathLike[str]) -> Path:
        """With its links followed. A relative path starts at `root`."""
        if "\0" in os.fspath(path):
            raise HenadError("a path cannot hold a null character")
        resolved = Path(os.path.realpath(self.root / path))
        if not self.holds(resolved):
            raise HenadError(f"'{path}' is outside '{self.root}', the folder that the app was started in")
        return resolved

    def holds(self, path: Path) -> bool:
        return any(Path(os.path.realpath(self.root / path)).is_relative_to(allowed) for allowed in self._allowed)

    def name_of(self, path: Path) -> str:
        """As a command in `root` would name it."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def files(self, suffix: str) -> list[Path]:
        """Those near the top that end so, outside result directories."""
        found = [folder / name for folder, names in self._folders() if MANIFEST not in names for name in names]
        given = [path for path in self._allowed if path.is_file()]
        return sorted({path for path in (*found, *given) if path.suffix == suffix and self.holds(path)})

    def model_files(self) -> list[Path]:
        """Going by their text, since to know would mean running them."""
        return list(filter(_defines_a_model, self.files(".py")))

    def result_directories(self) -> list[Path]:
        return sorted(
            {folder for folder, names in self._folders() if MANIFEST in names and self.holds(folder / MANIFEST)}
        )

    def _folders(self) -> Iterator[tuple[Path, list[str]]]:
        for top in self._allowed:
            for name, inner, names in os.walk(top):
                is_environment = "pyvenv.cfg" in names and Path(name) != top
                goes_on = (
                    not is_environment and MANIFEST not in names and len(Path(name).relative_to(top).parts) < _DEEPEST
                )
                inner[:] = [each for each in inner if goes_on and not each.startswith((".", "__"))]
                if not is_environment:
                    yield Path(name), names


def _defines_a_model(path: Path) -> bool:
    if not (os.access(path, os.R_OK) and path.is_file()):
        return False
    with path.open("rb") as file:
        return bool(_MODEL_CLASS.search(file.read(_MOST_SEARCHED_BYTES)))
