"""A hash of all that an author's code reaches: the helpers, classes and constants that it names."""

import enum
import hashlib
import inspect
import logging
import os
import random
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from typing import Any

from henad.loading.fixed_names import fixed_module
from henad.loading.references import names_in, references
from henad.model.authors import is_authors, is_declared, module_of, own_annotations, plain_function
from henad.model.data import DataFile

_PLAIN_VALUES = (bool, int, float, complex, str, bytes, range, type(None), type(...))


class Fingerprint:
    """A hash of values and of all that they reach. It is the same in every process.

    Args:
        follows: Whether to look inside a function, class or module. If not, its name stands for it.
        text_of: What stands for the code of a function that is followed.
        folder: A path to leave out of strings.
    """

    def __init__(self, follows: Callable[[Any], bool], text_of: Callable[[Any], str], folder: str = "") -> None:
        self._follows, self._text_of, self._folder = follows, text_of, folder
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}  # holds each object, so that its id stays its own
        self.named_modules: set[str] = set()
        self.followed: list[Any] = []
        self.generators: list[Any] = []
        self.cached: list[Any] = []  # the functions behind `functools.cache`

    def hexdigest(self) -> str:
        return self._hash.hexdigest()

    def add(self, *values: Any) -> None:
        for value in values:
            self._add(plain_function(value))

    def _write(self, *parts: object) -> None:
        self._hash.update(ascii(parts).encode())

    def _add(self, value: Any) -> None:
        numpy, is_code = sys.modules.get("numpy"), isinstance(value, types.FunctionType | type | types.ModuleType)
        if type(value) in _PLAIN_VALUES:
            self._write(value.replace(self._folder, "") if self._folder and type(value) is str else value)
        elif any(value is state for state in (os.environ, sys.argv, sys.path, sys.modules)):
            self._write("the process's own state")
        elif isinstance(value, enum.Enum):
            self.add(value.name, value.value)
        elif numpy and isinstance(value, numpy.ndarray | numpy.generic) and not value.dtype.hasobject:
            self._write(str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest())
        elif isinstance(value, tuple):
            self._write("tuple", len(value))
            self.add(type(value), *value)
        elif isinstance(value, types.UnionType):  # which Python 3.14 renamed
            self._write("name", "types", "UnionType")
        elif isinstance(value, set | frozenset):
            self._write("set", sorted(self._apart(member) for member in value))
        elif (is_code and not self._follows(value)) or type(value).__name__ == "cython_function_or_method":
            self._name(value)
        elif id(value) in self._seen:
            self._write("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._add_contents(value)

    def _apart(self, value: Any) -> str:
        other = Fingerprint(self._follows, self._text_of, self._folder)
        other._seen = dict(self._seen) if type(value) not in _PLAIN_VALUES else {}
        other.add(value)
        return other.hexdigest()

    def _name(self, value: Any) -> None:
        self.named_modules.add(module_of(value))
        # A local module's name depends on how it was loaded.
        name = getattr(value, "__qualname__", "")
        self._write("name", "" if is_authors(value) else fixed_module(module_of(value), name), name)

    def _add_contents(self, value: Any) -> None:
        if isinstance(value, types.FunctionType):
            self.followed.append(value)
            self._write("function", self._text_of(value))
            self.add(value.__defaults__, value.__kwdefaults__)
            reached = {reference.path[: len(found)]: found[-1] for reference, found in references(value)}
            for path in sorted(reached):
                if not path[-1].startswith("__"):
                    self.add(path, reached[path])
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, types.ModuleType):  # held as a value, so any of its names may be read
            self.add(*((name, member) for name, member in list(vars(value).items()) if not name.startswith("__")))
        elif isinstance(value, list):
            self._write("list", len(value))
            self.add(*value)
        elif isinstance(value, Mapping):
            self._write("mapping", len(value))
            self.add(*value.items())
        elif isinstance(value, property):
            self.add(value.fget, value.fset)
        elif isinstance(value, classmethod):
            self.add(value.__wrapped__)
        elif hasattr(type(value), "cache_info"):
            self.cached.append(value.__wrapped__)
            self.add(value.__wrapped__)
        else:
            self._add_object(value)

    def _add_class(self, cls: type) -> None:
        self.followed.append(cls)
        self._write("class", cls.__name__)
        self.add(cls.__bases__, own_annotations(cls))
        for name, member in list(vars(cls).items()):
            is_method = isinstance(member, types.FunctionType) and name != "__annotate_func__"
            if is_declared(cls, name) or (is_method and self._follows(member)):
                self.add(name, member)

    def _add_object(self, value: Any) -> None:
        """Any other object is what pickle would keep of it, unless that is a place or a generator's state."""
        self.add(type(value))
        from_numpy = module_of(type(value)).startswith("numpy.random")
        if isinstance(value, random.Random) or (from_numpy and hasattr(value, "normal")):
            self.generators.append(value)
        if from_numpy or isinstance(value, PurePath | logging.Logger | random.Random):
            return
        if isinstance(value, DataFile):
            self.followed.append(value)
            self.add(value.fingerprint())
            return
        try:
            parts = value.__reduce_ex__(2)
        except Exception:  # an open file or a lock, say
            return
        if isinstance(parts, str):
            self._write(parts)
        else:
            self.add(*(list(part) if isinstance(part, Iterator) else part for part in parts[1:]))


def names_used(model: type) -> set[str]:
    """Each global and attribute that the model's code names."""
    reached = Fingerprint(is_authors, lambda function: "")
    reached.add(model)
    return {name for each in reached.followed if inspect.isfunction(each) for name in names_in(each.__code__)}
