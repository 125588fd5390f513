"""The files that a plain model opens as it runs. They decide its results, but are in no digest."""

import contextlib
import hashlib
import importlib.util
import json
import os
import stat
import sys
import tempfile
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from henad.errors import HenadError
from henad.loading import files
from henad.loading.identity import model_fingerprint
from henad.loading.references import strings_in
from henad.model.base import Model, is_built_in
from henad.model.source_files import is_installed

_MODEL_FOLDER = "<model>/"
_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
# What is in these differs from node to node, or belongs to a package whose version is recorded.
_NOT_INPUTS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/", f"{Path(os.__file__).parent}/")
_WRITTEN = "written"

_listening: "list[InputFiles]" = []
_hooked = False


def file_hash(name: str, model: type[Model]) -> str:
    """The SHA-256 of the file that an `InputFiles` name stands for now. Empty if there is none to read."""
    return _hash_of(_path_of(name, _folder_of(model), Path.cwd()))


def _path_of(name: str, model_folder: Path | None, working_directory: Path) -> Path:
    if model_folder and name.startswith(_MODEL_FOLDER):
        return model_folder / name.removeprefix(_MODEL_FOLDER)
    return Path(os.path.normpath(working_directory / name))


def _hash_of(path: Path) -> str:
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _folder_of(model: type[Model]) -> Path | None:
    snapshot = None if is_built_in(model) else model._snapshot_
    return snapshot.root if snapshot else None


class InputFiles:
    """Notes what the model's code reads, in this process and in those forked from it, through a log that they share.

    A file is named from the model's folder or the working directory, so that a study can be moved with its inputs.
    One that the runs write or make themselves, such as a cache, is no input.

    Python does not see what a library opens in C, as those for Parquet and HDF5 do. So a file that the model's code or
    constants name counts too.
    """

    def __init__(self, model: type[Model]) -> None:
        reached = model_fingerprint(model, model._snapshot_)
        code = [each.__code__ for each in reached.followed if isinstance(each, types.FunctionType)]
        self._code_files = {each.co_filename for each in code}
        self._texts = reached.paths | {text for each in code for text in strings_in(each)}
        self._named: dict[str, str] | None = None
        self._folder, self._working_directory = _folder_of(model), Path.cwd()
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._began_ns, self._read_to = os.fstat(self._log.fileno()).st_ctime_ns, 0
        self._hashes: dict[str, set[str]] = {}
        self._noted: set[tuple[str, int]] = set()

    def listen(self) -> None:
        """Call this in each process that runs the model. Python cannot remove the hook, which slows it a little."""
        global _hooked
        _listening[:] = [self]
        if not _hooked:
            _hooked = True
            sys.addaudithook(_on_event)

    def close(self) -> None:
        if self in _listening:
            _listening.clear()
        self._log.close()

    def hashes(self) -> dict[str, str]:
        """Each input so far. Raises if runs have read two versions of one. The first call must precede any run."""
        if self._named is None:
            self._named = {name: _hash_of(path) for name, path in self._named_files()}
        self._catch_up()
        inputs = {name: hashes for name, hashes in self._hashes.items() if _WRITTEN not in hashes}
        for name, hashes in inputs.items():
            if len(hashes) > 1:
                raise HenadError(
                    f"the model's input file '{name}' changed while the study ran. No run that read the new version"
                    " was written. Restore the file and resume, or start again in a new directory"
                )
        opened = {self._path(name) for name in self._hashes}
        named = {name: content for name, content in self._named.items() if self._path(name) not in opened}
        return dict(sorted((named | {name: min(hashes) for name, hashes in inputs.items()}).items()))

    def _path(self, name: str) -> Path:
        return _path_of(name, self._folder, self._working_directory)

    def _named_files(self) -> Iterator[tuple[str, Path]]:
        """Looks in the working directory and the model's folder, and in the folders that the model names in those."""
        texts = sorted(text for text in self._texts if text.strip("./") and "\n" not in text)
        starts = [Path(), *filter(None, [self._folder])]
        inner = (start / text for start in starts for text in texts if os.path.isdir(start / text))  # noqa: PTH112
        for folder in dict.fromkeys([*starts, *inner]):
            for given in (str(folder / text) for text in texts if not text.endswith(".py")):
                if os.path.isfile(given) and (path := self._outside_packages(given)):  # noqa: PTH113
                    yield self._name(path, given), path

    def _catch_up(self) -> None:
        start, descriptor = self._read_to, self._log.fileno()
        lines = os.pread(descriptor, os.fstat(descriptor).st_size - start, start).split(b"\n")[:-1]
        for name, changed_ns, content in map(json.loads, lines):
            self._hashes.setdefault(name, set()).add(content)
            self._noted.add((name, 0 if content == _WRITTEN else changed_ns))
        self._read_to = start + sum(len(line) + 1 for line in lines)

    def opened(self, given: str, writes: bool, frame: types.FrameType | None) -> None:
        path = self._input_path(given, frame)
        if path is None or not stat.S_ISREG((status := path.stat()).st_mode):
            return
        name, changed_ns = self._name(path, given), status.st_ctime_ns
        self._catch_up()
        is_new = changed_ns > self._began_ns and name not in self._hashes
        # Each run may make a file of its own, so those are not logged.
        if (name, 0) in self._noted or (is_new and path not in map(self._path, self._named or ())):
            return
        if writes or (name, changed_ns) not in self._noted:
            content = _WRITTEN if writes or is_new else _hash_of(path)
            self._log.write(json.dumps([name, changed_ns, content]).encode() + b"\n")

    def _input_path(self, given: str, frame: types.FrameType | None) -> Path | None:
        """None unless the model's code opens it. Of all that an import opens, only a user's module counts."""
        importing = False
        while frame and (file := frame.f_code.co_filename) not in self._code_files:
            if file.startswith(_PACKAGE) and file != files.__file__:  # a model's imports pass through that
                return None
            importing, frame = importing or file.startswith("<frozen importlib"), frame.f_back
        if frame is None or (importing and not given.endswith((".py", ".pyc"))):
            return None
        return self._outside_packages(importlib.util.source_from_cache(given) if given.endswith(".pyc") else given)

    def _outside_packages(self, given: str) -> Path | None:
        path = os.path.abspath(given)  # noqa: PTH100
        is_known = path.startswith(_NOT_INPUTS) or path in self._code_files or is_installed(Path(path))
        return None if is_known else Path(path)

    def _name(self, path: Path, given: str) -> str:
        is_absolute = Path(given).is_absolute()
        if is_absolute and self._folder and path.is_relative_to(self._folder):
            return _MODEL_FOLDER + path.relative_to(self._folder).as_posix()
        if is_absolute and not path.is_relative_to(self._working_directory):
            return str(path)
        return os.path.relpath(path, self._working_directory)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("open", "sqlite3.connect") and _listening:
        writes = event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_APPEND | os.O_TRUNC))
        # An error here would be the model's. Its own `open` is about to report a file that is missing.
        with contextlib.suppress(OSError, TypeError, ValueError):
            _listening[0].opened(os.fsdecode(arguments[0]), writes, sys._getframe(1))
