"""The files that a plain model or a `@henad.python` helper opens. They decide its results, but are in no digest."""

import contextlib
import importlib.util
import json
import os
import re
import sys
import tempfile
import threading
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from henad.errors import HenadError
from henad.loading import files
from henad.loading.identity import model_fingerprint, reach_of
from henad.loading.input_states import (
    ABSENT,
    CHANGING,
    MODEL_FOLDER,
    VARIABLE,
    folder_of,
    path_of,
    state_of,
    state_of_variable,
)
from henad.loading.references import names_in, strings_in
from henad.model.base import Model, is_built_in
from henad.model.source_files import is_installed

_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
# What is in these differs from node to node, or belongs to a package whose version is recorded.
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/", "/System/Library/", "/private/etc/")
_NOT_INPUTS = (*_SYSTEM_FOLDERS, f"{Path(os.__file__).parent}/")
_WRITTEN, _WRITE_FLAGS = "written", os.O_WRONLY | os.O_APPEND | os.O_TRUNC
_EVENTS = frozenset({"open", "os.rename", "sqlite3.connect", "os.listdir", "os.scandir"})
_OPENED_IN_C = (
    *(".parquet", ".feather", ".arrow", ".h5", ".hdf5", ".nc", ".db", ".duckdb"),
    *(".tif", ".tiff", ".shp", ".gpkg", ".geojson"),
)
# The modules through which code reads `os.environ`.
_VARIABLE_READERS = {"os", "posixpath", "collections.abc", "_collections_abc"}
_MOST_ABSENT = 256  # each run may look for a file of its own
_FILE_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z]\w{0,7}")

_listening: "list[InputFiles]" = []
_hooked = False


def can_open_files(model: type[Model]) -> bool:
    """Compiled rules cannot."""
    return not is_built_in(model) and (model._holds_gil_ or bool(reach_of(model).helpers))


class InputFiles:
    """Notes what the model's code reads, in this process and in those forked from it, through a log that they share.

    A file is named from the model's folder or the working directory, so that a study can be moved with its inputs.
    One that the runs write or make themselves, such as a cache, is no input.

    Python does not see what a library opens in C, as those for Parquet and HDF5 do. So a file that the model's code or
    constants name counts too. So does one that the runs look for in vain, and the names in a folder that they list.
    An environment variable counts if the model's own code asks for it.
    """

    def __init__(self, model: type[Model]) -> None:
        reached = model_fingerprint(model, model._snapshot_)
        code = [each.__code__ for each in reached.followed if isinstance(each, types.FunctionType)]
        self._code_files = {each.co_filename for each in code}
        self._texts = reached.paths | {text for each in code for text in strings_in(each)}
        self._tests_for_files = any({"exists", "isfile", "is_file"} & set(names_in(each)) for each in code)
        # These two hold a change time and a state. If such a file changes, there is no telling whether a run did it.
        self._named: dict[str, tuple[int, str]] | None = None
        self._unsure: dict[str, tuple[int, str]] = {}
        self._other_threads: list[threading.Thread] = []
        self._folder, self._working_directory = folder_of(model), Path.cwd()
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._began_ns, self._read_to = os.fstat(self._log.fileno()).st_ctime_ns, 0
        self._states: dict[str, set[str]] = {}
        self._noted: set[tuple[str, int]] = set()
        self._variables, self._asked_for = dict(os.environ), set[str]()

    def listen(self) -> None:
        """Call this in each process that runs the model. Python cannot remove the hook, which slows it a little."""
        global _hooked
        _listening[:], self._other_threads = [self], threading.enumerate()
        if not _hooked:
            _hooked = True
            sys.addaudithook(_on_event)
            _watch_environment()

    def close(self) -> None:
        if self in _listening:
            _listening.clear()
        self._log.close()

    def hashes(self) -> dict[str, str]:
        """Each input so far. Raises if runs have read two versions of one. The first call must precede any run."""
        if self._named is None:
            self._named = {name: (_changed_ns(path), state_of(path)) for name, path in self._named_inputs()}
        self._catch_up()
        states_so_far = self._states.copy()  # lanes may add to it meanwhile
        opened = {self._path(name) for name in states_so_far}
        found = {name: seen for name, seen in self._named.items() if self._path(name) not in opened} | self._unsure
        inputs = {
            name: state if _changed_ns(self._path(name)) == changed_ns else CHANGING
            for name, (changed_ns, state) in found.items()
        }
        for name, states in states_so_far.items():
            if _WRITTEN in states:
                inputs.pop(name, None)
            elif name not in inputs:
                inputs[name] = _only_version(name, states)
        return dict(sorted(inputs.items()))

    def paths(self) -> set[Path]:
        """Those that the model names, or that runs have read so far."""
        self._catch_up()
        names = (name for name, states in self._states.items() if _WRITTEN not in states)
        read = (self._path(name) for name in names if not name.startswith(VARIABLE))
        return {*read, *(path for _, path in self._named_inputs())}

    def _path(self, name: str) -> Path:
        return path_of(name, self._folder, self._working_directory)

    def _named_inputs(self) -> Iterator[tuple[str, Path]]:
        """Looks in the working directory and the model's folder, and in the folders that the model names in those."""
        texts = sorted(text for text in self._texts if text.strip("./") and "\n" not in text)
        starts = [Path(), *filter(None, [self._folder])]
        inner = (start / part for start in starts for text in texts for part in (text, text.rpartition("/")[0]))
        folders = list(dict.fromkeys([*starts, *filter(os.path.isdir, inner)]))
        for text in (text for text in texts if not text.endswith(".py")):
            found = list(filter(os.path.isfile, (folder / text for folder in folders)))
            if not found and text.endswith(_OPENED_IN_C):  # perhaps the end of a name, as in f"{region}.parquet"
                found = list(filter(state_of, (folder / f"*{Path(text).name.lstrip('*')}" for folder in folders)))
            if not found and self._tests_for_files and _FILE_NAME.fullmatch(text):
                found = [folder / text for folder in folders]
            for given in map(str, found):
                if path := self._outside_packages(given):
                    yield self._name(path, given), path

    def _catch_up(self) -> None:
        start, descriptor = self._read_to, self._log.fileno()
        lines = os.pread(descriptor, os.fstat(descriptor).st_size - start, start).split(b"\n")[:-1]
        for name, changed_ns, state, may_write in map(json.loads, lines):
            self._states.setdefault(name, set()).add(state)
            self._noted.add((name, changed_ns))
            if may_write or state == ABSENT or not changed_ns:
                self._unsure.setdefault(name, (changed_ns, state))
        self._read_to = start + sum(len(line) + 1 for line in lines)

    def opened(self, given: str, flags: int, frame: types.FrameType | None) -> None:
        """`flags` are those of `os.open`."""
        writes = flags & _WRITE_FLAGS
        path = None if writes and given.endswith(".pyc") else self._input_path(given, frame)
        if path is None or (path.exists() and not path.is_file()):
            return
        name, changed_ns = self._name(path, given), _changed_ns(path)
        self._catch_up()
        states = self._states.get(name, set())
        is_new = changed_ns > self._began_ns and states <= {ABSENT}
        # Each run may make files of its own, so those are not logged.
        is_runs_own = is_new or (not changed_ns and (writes or flags & os.O_CREAT))
        if _WRITTEN in states or (is_runs_own and not states and path not in map(self._path, self._named or ())):
            return
        may_write = bool(flags & os.O_RDWR)
        if writes or is_runs_own:
            self._note(name, changed_ns, _WRITTEN)
        elif not changed_ns and len(self._unsure) >= _MOST_ABSENT:
            return
        elif name not in self._unsure and (may_write or (name, changed_ns) not in self._noted):
            self._note(name, changed_ns, state_of(path), may_write)

    def listed(self, given: str, frame: types.FrameType | None) -> None:
        """Runs may list folders of their own. The working directory is new only in that it has the study's results."""
        folder = self._input_path(given, frame)
        if folder and (folder == self._working_directory or _changed_ns(folder) <= self._began_ns):
            name = self._name(folder / "*", given)
            self._catch_up()
            if name not in self._states:
                self._note(name, 0, state_of(folder / "*"))

    def asked_for(self, variable: str, frame: types.FrameType | None) -> None:
        """Notes it as the study found it, since a run may set it."""
        while frame and frame.f_globals.get("__name__") in _VARIABLE_READERS:
            frame = frame.f_back
        if variable not in self._asked_for and frame and frame.f_code.co_filename in self._code_files:
            self._asked_for.add(variable)
            self._note(VARIABLE + variable, 0, state_of_variable(VARIABLE + variable, self._variables.get(variable)))

    def _note(self, name: str, changed_ns: int, state: str, may_write: bool = False) -> None:
        self._log.write(json.dumps([name, changed_ns, state, may_write]).encode() + b"\n")

    def _input_path(self, given: str, frame: types.FrameType | None) -> Path | None:
        """None unless the model's code opens it, or a thread that a run began. Of an import, only a module counts."""
        importing = False
        while frame and (file := frame.f_code.co_filename) not in self._code_files:
            if file.startswith(_PACKAGE) and file != files.__file__:  # a model's imports pass through that
                return None
            importing, frame = importing or file.startswith("<frozen importlib"), frame.f_back
        if frame is None and threading.current_thread() in self._other_threads:
            return None
        if importing and not given.endswith((".py", ".pyc")):
            return None
        return self._outside_packages(importlib.util.source_from_cache(given) if given.endswith(".pyc") else given)

    def _outside_packages(self, given: str) -> Path | None:
        path = os.path.abspath(given)  # noqa: PTH100
        is_known = path.startswith(_NOT_INPUTS) or path in self._code_files or is_installed(Path(path))
        return None if is_known else Path(path)

    def _name(self, path: Path, given: str) -> str:
        is_absolute = Path(given).is_absolute()
        if is_absolute and self._folder and path.is_relative_to(self._folder):
            return MODEL_FOLDER + path.relative_to(self._folder).as_posix()
        if is_absolute and not path.is_relative_to(self._working_directory):
            return str(path)
        return os.path.relpath(path, self._working_directory)


@contextlib.contextmanager
def files_read_by(model: type[Model]) -> Iterator[set[Path]]:
    """Gives a set that is filled when the block ends, with the files that the model's runs read in it."""
    paths: set[Path] = set()
    if not can_open_files(model):
        yield paths
        return
    with contextlib.closing(InputFiles(model)) as inputs:
        inputs.listen()
        yield paths
        paths |= inputs.paths()


def _changed_ns(path: Path) -> int:
    """0 for a pattern, or a file that is absent."""
    try:
        return path.stat().st_ctime_ns
    except (OSError, ValueError):
        return 0


def _only_version(name: str, states: set[str]) -> str:
    if len(states) > 1:
        raise HenadError(
            f"the model's input file '{name}' changed while the study ran. No run that read the new version"
            " was written. Restore the file and resume, or start again in a new directory"
        )
    return min(states)


def _watch_environment() -> None:
    """Python has no audit event for this. The object stays the same, since modules may have imported it by name."""

    class Watched(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, variable: str) -> Any:
            if _listening and isinstance(variable, str):
                _listening[0].asked_for(variable, sys._getframe(1))
            return super().__getitem__(variable)

    os.environ.__class__ = Watched


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _listening:
        return
    inputs, frame = _listening[0], sys._getframe(1)
    # An error here would be the model's.
    with contextlib.suppress(OSError, TypeError, ValueError):
        given = "." if arguments[0] is None else os.fsdecode(arguments[0])
        if event == "open":
            inputs.opened(given, arguments[2], frame)
        elif event == "os.rename":
            inputs.opened(os.fsdecode(arguments[1]), os.O_WRONLY, frame)
        elif event == "sqlite3.connect":
            file, _, options = given.removeprefix("file:").partition("?")
            inputs.opened(file, os.O_RDONLY if "mode=ro" in options else os.O_RDWR | os.O_CREAT, frame)
        else:
            inputs.listed(given, frame)
