"""What an author's code reaches: the helpers, classes and constants that it names, and a hash of them all."""

import contextlib
import dis
import enum
import functools
import hashlib
import logging
import os
import random
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from henad.model.data import DataFile
from henad.model.fixed_names import fixed_module

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba", "llvmlite"}
_PLAIN_VALUES = (bool, int, float, complex, str, bytes, range, type(None), type(...))
# What a class holds besides its author's declarations.
_BOOKKEEPING = {"_schema", "_snapshot", "_digest", "_abc_impl", "_is_protocol", "_numba_type_"}


class Reference(NamedTuple):
    """A name from outside a function and the attributes read from it, such as `np.random.rand`."""

    path: tuple[str, ...]
    line: int


@functools.cache
def _references(code: types.CodeType, free: frozenset[str]) -> tuple[Reference, ...]:
    found: list[Reference] = []
    follows_name = False
    for instruction in dis.get_instructions(code):
        name, operation = instruction.argval, instruction.opname
        if operation in ("LOAD_GLOBAL", "LOAD_NAME") or (operation == "LOAD_DEREF" and name in free):
            line = instruction.positions and instruction.positions.lineno
            found.append(Reference((name,), line or code.co_firstlineno))
            follows_name = True
        elif follows_name and operation in ("LOAD_ATTR", "LOAD_METHOD"):
            found[-1] = Reference((*found[-1].path, name), found[-1].line)
        elif operation != "EXTENDED_ARG":
            follows_name = False
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            found += _references(inner, free & set(inner.co_freevars))
    return tuple(found)


def names_in(code: types.CodeType) -> Iterator[str]:
    """The globals and attributes that `code` and the functions inside it name."""
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from names_in(inner)


def closure_values(function: Any) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


def references(function: Any) -> Iterator[tuple[Reference, list[Any]]]:
    """Each global or captured name that `function` reads, with the values along its path.

    The values stop at the first that is neither a module nor a class.
    """
    code, captured = function.__code__, closure_values(function)
    for reference in _references(code, frozenset(code.co_freevars)):
        name, *attributes = reference.path
        scope = captured if name in captured else function.__globals__
        if name in scope:
            values = [scope[name]]
            for attribute in attributes:
                if not isinstance(values[-1], types.ModuleType | type) or not hasattr(values[-1], attribute):
                    break
                values.append(getattr(values[-1], attribute))
            yield reference, values


def undefined(function: Any) -> Iterator[Reference]:
    known = {*function.__globals__, *function.__builtins__, *function.__code__.co_freevars}
    return (reference for reference in _references(function.__code__, frozenset()) if reference.path[0] not in known)


def module_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return name if isinstance(name, str) else ""


def is_authors(value: Any) -> bool:
    """Whether a function, class or module is a model's own code, rather than this package's or a library's."""
    module = module_of(value)
    package = module.partition(".")[0]
    return module.startswith("henad.models.") if package == "henad" else package not in _LIBRARIES


def is_declared(cls: type, name: str) -> bool:
    """Whether a member of a class is its author's, rather than Python's or this package's."""
    mark = "_" if issubclass(cls, enum.Enum) else "__"
    return not ((name.startswith(mark) and name.endswith(mark)) or name in _BOOKKEEPING)


def own_annotations(cls: type) -> dict[str, Any]:
    if sys.version_info >= (3, 14):  # they are evaluated now, and may name something that is never defined
        import annotationlib

        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    return dict(vars(cls).get("__annotations__", {}))


def plain_function(value: Any) -> Any:
    """The function behind a static method or a function that the author gave to numba. Else `value`."""
    if isinstance(value, staticmethod):
        value = value.__func__
    return getattr(value, "py_func", value) if module_of(type(value)).startswith("numba.") else value


def code_text(code: types.CodeType) -> str:
    """Everything about a code object that its machine code depends on."""

    def constant(value: Any) -> str:
        if isinstance(value, types.CodeType):
            return code_text(value)
        return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)

    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_argcount, code.co_kwonlyargcount)
    return repr((code.co_code, code.co_exceptiontable, names, [constant(value) for value in code.co_consts]))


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
