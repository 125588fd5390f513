"""A hash of all that an author's code reaches: the helpers, classes and constants that it names."""

import copy
import dataclasses
import enum
import functools
import hashlib
import inspect
import logging
import os
import queue
import random
import re
import sys
import threading
import types
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any

from henad.compiler.marks import is_interpreted
from henad.loading import held_values
from henad.loading.fixed_names import fixed_member, fixed_module, pythons_name
from henad.loading.references import names_in, references
from henad.loading.wrappers import behind_pythons_wrapper, functions_of, is_from_dataclass, is_from_library, package_of
from henad.model.authors import is_authors, is_declared, module_of, own_annotations, plain_function
from henad.model.data import Data
from henad.model.labels import Labels

_PLAIN_VALUES = (bool, int, float, complex, str, bytes, range, type(None), type(...))
_PATH = re.compile(r"/|\.[A-Za-z]")
_SYNCHRONISERS = (queue.Queue, threading.Barrier, threading.Condition, threading.Event, threading.Semaphore)


class Fingerprint:
    """A hash of values and of all that they reach. It is the same in every process.

    Args:
        follows: Whether to look inside a function, class or module. If not, its name stands for it.
        text_of: What stands for the code of a function that is followed.
        folder: A path to leave out of strings.
        literals: The values that the source spells out for a name. If that is hashed too, they add nothing more.
        stateful: The ids of the generators whose state counts.
        as_of_0_2: Hash as version 0.2 did, which passed over some values and took in some of Python's own code.
    """

    def __init__(
        self,
        follows: Callable[[Any], bool],
        text_of: Callable[[Any], str],
        folder: str = "",
        *,
        literals: Callable[[str], Iterable[Any]] = lambda name: (),
        stateful: Collection[int] = (),
        as_of_0_2: bool = False,
    ) -> None:
        self._follows, self._text_of, self._folder = follows, text_of, folder
        self._literals, self._stateful, self._as_of_0_2 = literals, stateful, as_of_0_2
        self._constant: tuple[str | None, Any] = "", None  # the innermost one that is being added
        self._interpreted = False  # inside a data file's parser, or a helper marked `@henad.python`
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}  # holds each object, so that its id stays its own
        self._compared: dict[tuple[str | None, int], tuple[bool, Any]] = {}  # likewise
        self._methods: dict[type, list[types.FunctionType]] = {}  # of enums, whose members are met many times
        self._members: set[int] = set()
        self._arrays: list[Any] = []
        self.named_modules: set[str] = set()
        self.followed: list[Any] = []
        self.paths: set[str] = set()  # the constants that look like one
        self.generators: list[Any] = []
        self.cached: list[Any] = []  # the functions behind `functools.cache`

    def objects_by_id(self) -> dict[int, Any]:
        """The containers and objects that were reached. It holds them, so that no new object gets one of these ids."""
        return {id(each): each for each in (*(value for _, value in self._seen.values()), *self._arrays)}

    @property
    def helpers(self) -> list[Any]:
        """The functions that are marked `@henad.python`."""
        return [inspect.unwrap(each) for each in (*self.followed, *self.cached) if is_interpreted(each)]

    @property
    def names(self) -> set[str]:
        """Each global and attribute that the followed functions name."""
        return {name for each in self.followed if inspect.isfunction(each) for name in names_in(each.__code__)}

    def hexdigest(self) -> str:
        return self._hash.hexdigest()

    def add(self, *values: Any) -> None:
        for value in values:
            value = plain_function(value)
            self._add(value if self._as_of_0_2 else behind_pythons_wrapper(value))

    def _add_constant(self, label: Any, name: str | None, value: Any) -> None:
        """A library's constant, such as `np.exp`, has no `name`: its `label` says all."""
        outer, self._constant = self._constant, (name, value)
        self.add(label)
        if value is threading.Lock and not self._as_of_0_2:
            self._add_lock_factory()
        else:
            self.add(value)
        self._constant = outer

    def _add_further(self, *values: Any) -> None:
        """What version 0.2 passed over. A model whose source spells it out keeps the digest that it had."""
        if values and not self._as_of_0_2 and not self._is_literal(*self._constant):
            self.add(*values)

    def _add_further_code(self, *functions: Any) -> None:
        self._add_further(*(function for function in functions if self._may_vary(function)))

    def _may_vary(self, function: Any) -> bool:
        """Whether anything but a source that is hashed as a whole decides what the function does."""
        if function is None or id(function) in self._seen:
            return False
        if not isinstance(function, types.FunctionType):
            return True
        if not self._follows(function):
            return False
        is_held = self._text_of(function) == function.__qualname__
        read = ((reference.path[len(found) - 1], found[-1]) for reference, found in references(function))
        return not is_held or not all(self._is_literal(name, value) or self._is_known(value) for name, value in read)

    def _is_known(self, value: Any) -> bool:
        is_code = callable(value) or isinstance(value, types.ModuleType)
        is_enum = isinstance(value, enum.Enum | enum.EnumType)
        return is_enum or id(value) in self._seen or (is_code and self._is_library(value))

    def _is_literal(self, name: str | None, value: Any) -> bool:
        def alone(value: Any) -> str:
            other = Fingerprint(lambda code: False, repr, self._folder)
            other.add(value)
            return other.hexdigest()

        if (key := (name, id(value))) not in self._compared:
            is_literal = name is None or any(alone(literal) == alone(value) for literal in self._literals(name))
            self._compared[key] = is_literal, value
        return self._compared[key][0]

    def _write(self, *parts: object) -> None:
        self._hash.update(ascii(parts).encode())

    def _add(self, value: Any) -> None:
        numpy, is_code = sys.modules.get("numpy"), isinstance(value, types.FunctionType | type | types.ModuleType)
        if isinstance(value, PurePath) or (type(value) is str and _PATH.search(value)):
            self.paths.add(str(value))
        if type(value) in _PLAIN_VALUES:
            self._write(value.replace(self._folder, "") if self._folder and type(value) is str else value)
        elif any(value is state for state in (os.environ, sys.argv, sys.path, sys.modules)):
            self._write("the process's own state")
        elif isinstance(value, enum.Enum):
            self.add(value.name, value.value)
            if self._follows(type(value)):
                self._add_further_code(*self._followed_methods(type(value)))
                self._add_attributes_of_member(value)
        elif numpy and isinstance(value, numpy.ndarray | numpy.generic) and not value.dtype.hasobject:
            self._arrays.append(value)
            self._write(str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest())
            self._add_further(*held_values.held_by_array(value))
        elif isinstance(value, tuple):
            self._write("tuple", len(value))
            self.add(type(value), *value)
            self._add_further(*getattr(value, "__dict__", {}).items())
        elif isinstance(value, types.UnionType) or (not self._as_of_0_2 and _is_union(value)):
            self._write("name", "types", "UnionType")
        elif isinstance(value, set | frozenset):
            self._write("set", sorted(self._apart(member) for member in value))
        elif isinstance(value, typing.ForwardRef) and not self._as_of_0_2:
            self.add(value.__forward_arg__)
        elif (is_code and not self._follows(value)) or type(value).__name__ == "cython_function_or_method":
            self._name(value)
            if isinstance(value, types.FunctionType) and is_authors(value):  # perhaps behind a library's decorator
                self._add_further_code(getattr(value, "__wrapped__", None))
        elif is_code and self._interpreted and self._is_library(value):
            # Only what it returns is compiled, and there is no end to what a library such as pandas reaches.
            self._name(value)
            self.add(str(getattr(sys.modules.get(package_of(value)), "__version__", "")))
        elif id(value) in self._seen:
            self._write("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            outer = self._interpreted
            self._interpreted = outer or is_interpreted(value)
            self._add_contents(value)
            self._interpreted = outer

    def _add_attributes_of_member(self, member: enum.Enum) -> None:
        if id(member) not in self._members:  # they may name each other
            self._members.add(id(member))
            self._add_further(*held_values.held_by_member(member))

    def _followed_methods(self, cls: type) -> list[types.FunctionType]:
        if cls not in self._methods:
            self._methods[cls] = [function for function in functions_of(cls) if self._follows(function)]
        return self._methods[cls]

    def _add_lock_factory(self) -> None:
        """As the function that it was until Python 3.13 made it a class."""
        if id(threading.Lock) in self._seen:
            self._write("again", self._seen[id(threading.Lock)][0])
        else:
            self._seen[id(threading.Lock)] = len(self._seen), threading.Lock
            self.add(types.BuiltinFunctionType, "allocate_lock")

    def _is_library(self, value: Any) -> bool:
        """Other than the package that the model itself is in."""
        return is_from_library(value) and package_of(value) not in map(package_of, self.followed[:1])

    def _apart(self, value: Any) -> str:
        other = copy.copy(self)
        other._hash, other.followed, other.generators, other.cached = hashlib.sha256(), self.followed[:1], [], []
        other._seen = dict(self._seen) if type(value) not in _PLAIN_VALUES else {}
        other.add(value)
        return other.hexdigest()

    def _name(self, value: Any) -> None:
        self.named_modules.add(module_of(value))
        # A local module's name depends on how it was loaded.
        module, name = module_of(value), getattr(value, "__qualname__", "")
        module, name = (module, name) if self._as_of_0_2 else pythons_name(module, name)
        self._write("name", "" if is_authors(value) else fixed_module(module, name), name)

    def _add_contents(self, value: Any) -> None:
        if isinstance(value, types.FunctionType):
            self._add_function(value)
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, types.ModuleType):  # held as a value, so any of its names may be read
            self.add(*((name, member) for name, member in list(vars(value).items()) if not name.startswith("__")))
        elif isinstance(value, list):
            self._write("list", len(value))
            self.add(*value)
            self._add_subclass(value)
        elif isinstance(value, Mapping):
            self._write("mapping", len(value))
            self.add(*value.items())
            self._add_further_code(held_values.default_factory(value))
            self._add_subclass(value)
        elif isinstance(value, functools.cached_property) and not self._as_of_0_2:
            self.add(value.func)
        elif isinstance(value, property):
            self.add(value.fget, value.fset)
        elif isinstance(value, classmethod):
            self.add(value.__wrapped__)
        elif hasattr(type(value), "cache_info"):
            self.cached.append(value.__wrapped__)
            self.add(value.__wrapped__)
        else:
            self._add_object(value)

    def _add_subclass(self, container: Any) -> None:
        if self._follows(type(container)):
            self._add_further(type(container), held_values.attributes(container))

    def _add_function(self, function: types.FunctionType) -> None:
        self.followed.append(function)
        self._write("function", self._text_of(function))
        self.add(function.__defaults__, function.__kwdefaults__)
        read = list(references(function))
        reached = {reference.path[: len(found)]: found for reference, found in read}
        for path, (*owners, value) in sorted(reached.items(), key=lambda item: item[0]):
            if not (path[-1].startswith("__") and (path[-1].endswith("__") or self._as_of_0_2)):
                self._add_constant(path, None if owners and self._is_library(owners[-1]) else path[-1], value)
        # As in `infect.rate`, where `infect` is a function.
        marks = {
            reference.path: vars(found[-1])[name]
            for reference, found in read
            if isinstance(found[-1], types.FunctionType)
            for name in reference.path[len(found) :][:1]
            if name in vars(found[-1])
        }
        self._add_further(*(marks[path] for path in sorted(marks)))

    def _add_class(self, cls: type) -> None:
        self.followed.append(cls)
        self._write("class", cls.__name__)
        self.add(cls.__bases__, own_annotations(cls))
        for name, member in list(vars(cls).items()):
            is_method = isinstance(member, types.FunctionType) and name != "__annotate_func__"
            is_method = is_method and self._follows(member) and (self._as_of_0_2 or not is_from_dataclass(member))
            if (is_declared(cls, name) and not isinstance(member, Labels)) or is_method:
                self._add_constant(fixed_member(name), name, member)
        factories = (field.default_factory for field in vars(cls).get("__dataclass_fields__", {}).values())
        self._add_further(*(factory for factory in factories if factory is not dataclasses.MISSING))

    def _add_object(self, value: Any) -> None:
        """Any other object is what pickle would keep of it, unless it is a handle or a generator."""
        self.add(type(value))
        from_numpy = module_of(type(value)).startswith("numpy.random")
        if isinstance(value, random.Random) or (from_numpy and hasattr(value, "normal")):
            self.generators.append(value)
        if from_numpy or isinstance(value, PurePath | random.Random):
            keeps_state = id(value) in self._stateful and value is self._constant[1]
            self._add_further(*held_values.held_by_path_or_seed(value, keeps_state=keeps_state))
            return
        if isinstance(value, logging.Logger) or (isinstance(value, _SYNCHRONISERS) and not self._as_of_0_2):
            self._add_further(*getattr(value, "queue", ()))
            return
        if isinstance(value, Data):
            self.followed.append(value)
            outer, self._interpreted = self._interpreted, True
            self.add(value.fingerprint())
            self._interpreted = outer
            return
        try:
            parts = value.__reduce_ex__(2)
        except Exception:
            self._add_further(*held_values.held_by_unpicklable(value))
            self._add_subclass(value)
            return
        if isinstance(parts, str):
            self._write(parts)
        else:
            self.add(*(list(part) if isinstance(part, Iterator) else part for part in parts[1:]))


def _is_union(value: Any) -> bool:
    """From Python 3.14 on, `Optional[int]` is `int | None`."""
    return typing.get_origin(value) is typing.Union


def generators_reached(roots: Iterable[Any], code: Collection[Any]) -> list[Any]:
    """Through the functions and classes in `code` alone."""
    fingerprint = Fingerprint(code.__contains__, repr)
    fingerprint.add(*roots)
    return fingerprint.generators


def names_used(model: type) -> set[str]:
    """Each global and attribute that the model's code names."""
    reached = Fingerprint(is_authors, lambda function: "")
    reached.add(model)
    return reached.names
