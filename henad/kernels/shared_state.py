"""What a plain model's runs would share if they followed each other in one process."""

import contextlib
import functools
import hashlib
import os
import pickle
import time
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from henad.kernels.shared_generators import SharedGenerators
from henad.loading.identity import model_fingerprint
from henad.loading.references import closure_values, names_in, references, undefined
from henad.model.authors import is_authors, is_declared
from henad.model.base import Model
from henad.model.data import Data, DataFile
from henad.model.params import Param
from henad.model.rows import Source
from henad.model.source_files import is_installed
from henad.model.stats import Stat
from henad.tuning import collector_paused


class SharedState:
    """The global generators, and the variables, class attributes and parsed data that the model's code reaches.

    Attributes:
        look_s: How long `changed_variable` takes.
    """

    def __init__(self, model: type[Model]) -> None:
        fingerprint = model_fingerprint(model, model._snapshot_)
        self._functions = [value for value in fingerprint.followed if isinstance(value, types.FunctionType)]
        self._classes = [value for value in fingerprint.followed if isinstance(value, type)]
        self._globals = _globals_of(self._functions)
        self.generators = SharedGenerators(model, fingerprint)
        self._hash_of_all()  # parses the data files, and lets libraries do what they do once
        self._loaded = self._hashes()
        with collector_paused():  # one collection could cost every run a new process
            began = time.thread_time()
            self._all_loaded = self._hash_of_all()
            self.look_s = time.thread_time() - began

    def changed_variable(self) -> str | None:
        """The name of one that may no longer be as it was loaded."""
        if self._hash_of_all() == self._all_loaded or (hashes := self._hashes()) == self._loaded:
            return None
        # Each hash covers those before it, so a lost variable shows in the next.
        return next((name for name, hash in hashes if (name, hash) not in self._loaded), self._loaded[-1][0])

    def _hash_of_all(self) -> bytes:
        return _Hasher(self.generators.unwatched).hash_with(list(self._variables()))

    def _hashes(self) -> list[tuple[str, bytes]]:
        hasher = _Hasher(self.generators.unwatched)
        return [(name, hasher.hash_with(value)) for name, value in self._variables()]

    def _variables(self) -> Iterator[tuple[str, Any]]:
        yield from ((name, variables.get(name)) for variables, name in self._globals)
        for cls in self._classes:
            yield from ((label, value) for name, value in vars(cls).items() if (label := _label(cls, name)))
        for function in self._functions:
            if any(held := (function.__defaults__, function.__kwdefaults__, vars(function), function.__closure__)):
                yield function.__name__, (*held[:-1], closure_values(function))


@functools.lru_cache(1024)
def _label(cls: type, name: str) -> str | None:
    """Of a member that is its author's."""
    return f"{cls.__name__}.{name}" if is_declared(cls, name) else None


def _globals_of(functions: list[Any]) -> list[tuple[dict[str, Any], str]]:
    """Each global that they read, and each variable of the author's modules among those that they may read."""
    names = sorted({name for function in functions for name in names_in(function.__code__)})
    found = {}
    for function in functions:
        read = [*undefined(function), *(reference for reference, _ in references(function))]
        pending = [(function.__globals__, reference.path[0]) for reference in read]
        for variables, name in pending:  # which grows
            if (id(variables), name) not in found:
                found[id(variables), name] = variables, name
                module = variables.get(name)
                is_own = isinstance(module, types.ModuleType) and is_authors(module)
                if is_own and not is_installed(Path(vars(module).get("__file__") or "")):
                    pending += ((vars(module), member) for member in names if member in vars(module))
    return list(found.values())


class _Hasher(pickle.Pickler):
    """Hashes what pickle would keep. It is many times quicker than a `Fingerprint`, and holds for one process only."""

    def __init__(self, unwatched: set[int]) -> None:
        self._hash, self._unwatched = hashlib.sha256(), unwatched
        super().__init__(types.SimpleNamespace(write=self._hash.update), protocol=5)

    def hash_with(self, value: Any) -> bytes:
        try:
            self.dump(value)
        except (RecursionError, pickle.PickleError):  # there is no telling, so it counts as changed
            self._hash.update(os.urandom(16))
        return self._hash.digest()

    def reducer_override(self, value: Any) -> Any:
        if value is str:
            return NotImplemented
        if isinstance(value, Param) or (type(value) is Stat and isinstance(value.source, str)):  # only a declaration
            return str, (id(value),)
        if isinstance(value, DataFile):
            return str, (value.read(),)
        if isinstance(value, Data | Source):  # nothing in it can be changed, but it is parsed as it is used
            return str, (id(value),)
        if isinstance(value, np.ndarray) and not value.flags.writeable:
            return str, (value.ctypes.data, value.shape)
        if not (isinstance(value, type | types.FunctionType) or id(value) in self._unwatched):
            with contextlib.suppress(Exception):  # a module or a lock, say
                if isinstance(parts := value.__reduce_ex__(5), tuple):
                    return _without_cached_properties(value, parts)
        return str, (repr(value),)


def _without_cached_properties(value: Any, parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """Merely reading a networkx graph, for one, fills some."""
    if len(parts) > 2 and isinstance(parts[2], dict) and (cached := _cached_properties(value.__class__)):
        return *parts[:2], {name: held for name, held in parts[2].items() if name not in cached} or None, *parts[3:]
    return parts


@functools.cache
def _cached_properties(cls: type) -> set[str]:
    members = (member for base in cls.__mro__ for member in vars(base).items())
    return {name for name, member in members if isinstance(member, functools.cached_property)}
