"""A spec on disk. Saving replaces nothing that the user has not seen or agreed to lose."""

import codecs
import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from henad.app.workspace import Workspace
from henad.durable import partial_path, replacing
from henad.errors import HenadError
from henad.plan.spec import Spec, toml_tables
from henad.sheets.rows import utf8_text

MOST_BYTES = 2**20


class WouldReplace(HenadError):
    """`content` is that of the spec which is in the way."""

    def __init__(self, message: str, content: bytes) -> None:
        super().__init__(message)
        self.content = content


@dataclass(frozen=True)
class SpecFile:
    """`content` is what the file held when it was read or written, and None for a new spec."""

    path: Path
    content: bytes | None = None

    @staticmethod
    def read(workspace: Workspace, name: str | Path) -> "SpecFile":
        path = _located(workspace, name)
        file = SpecFile(path, _content(path))
        if file.content is None:
            raise HenadError(f"there is no file '{name}'")
        text = file.text
        try:
            keys = toml_tables(text).keys()
        except HenadError:
            return file  # to be mended in the text
        if keys and not keys & set(Spec.__struct_encode_fields__):
            raise HenadError(f"'{path.name}' is no spec: it has no `model`")
        return file

    @property
    def text(self) -> str:
        """With the line ends that a browser gives."""
        text = utf8_text(self.content or b"", self.path.name)
        return text.replace("\r\n", "\n") if self._has_windows_lines else text

    @property
    def _has_windows_lines(self) -> bool:
        content = self.content or b""
        return 0 < content.count(b"\r\n") == content.count(b"\n")

    def saved(self, workspace: Workspace, name: str | Path, text: str, *, over: bytes | None = None) -> "SpecFile":
        """The file `name`, now with `text`. `over` is the content of a spec that the user has agreed to replace."""
        path = _located(workspace, name)
        target, shown = workspace.checked(path), workspace.name_of(path)
        if path.suffix != ".toml" and (path != self.path or self.content is None):
            raise HenadError(f"a spec's name ends in .toml, and '{shown}' does not")
        present = _content(target)
        if present is not None and not (path == self.path and present == self.content):
            if not _is_spec(present):
                raise HenadError(f"'{shown}' holds something other than a spec, so it stays. Choose another name")
            if present != over:
                is_own = path == self.path and self.content is not None
                raise WouldReplace(f"'{shown}' {'has changed on disk' if is_own else 'is another spec'}.", present)
        if present is not None and not os.access(target, os.W_OK):
            raise HenadError(f"'{shown}' is read-only. Choose another name")
        mark = codecs.BOM_UTF8 * (self.content or b"").startswith(codecs.BOM_UTF8)
        content = mark + (text.replace("\n", "\r\n") if self._has_windows_lines else text).encode()
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as file:
            if present is not None:
                shutil.copymode(target, partial_path(target))
            file.write(content)
        return SpecFile(path, content)


def _located(workspace: Workspace, name: str | Path) -> Path:
    """A link keeps its own place, since that is where the paths in its spec start."""
    workspace.checked(name)
    path = workspace.root / name
    return Path(os.path.realpath(path.parent)) / path.name


def _content(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise HenadError(f"'{path.name}' is not a file")
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise HenadError(f"'{path.name}' is over the app's limit of 1 MiB for a spec. Put its tables in files")
    return content


def _is_spec(content: bytes) -> bool:
    with contextlib.suppress(HenadError):
        tables = toml_tables(utf8_text(content, ""))
        return isinstance(tables.get("model"), str) and tables.keys() <= set(Spec.__struct_encode_fields__)
    return False
