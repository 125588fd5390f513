"""Everything that the compiler can reach from a model, as one hash and a numbered list of objects.

Unlike a `Fingerprint`, it passes over nothing. It knows what some kinds of object hold, and gives up on any other.
"""

import abc
import enum
import functools
import hashlib
import inspect
import os
import re
import sys
import types
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np

from henad.compiler.frontend.source import has_doubtful_text, lines_of
from henad.compiler.marks import is_interpreted
from henad.compiler.storing import PLAIN, is_ours
from henad.loading.packages import installed_version
from henad.loading.references import code_text, paths_read
from henad.loading.wrappers import is_from_library, package_of
from henad.model.agents import Kind
from henad.model.authors import is_authors, module_of, own_annotations
from henad.model.base import Model
from henad.model.data import Data, DataFile
from henad.model.rng import Rng

_BUILTIN_CLASSES = (bool, int, float, complex, str, bytes, tuple, list, dict, set, frozenset, np.ndarray)
_HEAP_TYPE = 1 << 9  # of a class's flags, if a `class` statement has made it
_DESCRIPTORS = (
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.WrapperDescriptorType),
    *(types.MethodDescriptorType, types.ClassMethodDescriptorType),
)
# The instances of these packages' classes hold only their attributes. Those of the next hold what pickle keeps.
_BY_ATTRIBUTES = {"henad", "abc", "typing", "dataclasses", "enum"}
_BY_PICKLE = {"collections", "_collections", "datetime", "fractions", "functools", "operator", "pathlib", "types"}
# What Python and this package note in a class as they go, and what follows from a model's files.
_NOTES = {
    *("__slotnames__", "_abc_impl", "__annotations__", "__annotations_cache__", "__annotate_func__"),
    *("_snapshot_", "_digest_", "_reach_"),
}
# Python runs these as the compiler looks at a class or an object, and they could read a file or the clock.
_HOOKS = {"__get__", "__getattr__", "__getattribute__", "__class_getitem__", "__subclasshook__"}
_CACHED = type(functools.cache(abs))
_LIBRARIES = {*sys.stdlib_module_names, "numpy"}
_LIBRARY_FOLDERS = tuple(str(Path(each.__file__ or "").parent) + os.sep for each in (inspect, np))
_MAKERS = ("__init__", "__new__", "__annotate_func__")
_DOTTED_NAME = re.compile(r"[^\W\d][\w.]*")


class Unaccountable(Exception):
    """Something may hold more than can be seen."""


class TranslationInputs:
    """Two processes with one `digest` have like objects at each place of `objects`.

    A global that cannot be accounted for is left out, since the compiler may never read it. So a translation follows
    from the digest only if `covers` all that it has read.

    Args:
        package: The model's own, which is looked into even if it is installed.

    Raises:
        Unaccountable
    """

    def __init__(self, roots: Iterable[Any], package: str) -> None:
        self._package, self._parts = package, list[Any]()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._sources: dict[tuple[str, int], bytes] = {}
        self._names: set[tuple[int, str]] = set()
        self._pending: list[tuple[dict[str, Any], Any, tuple[str, ...]]] = []  # globals, builtins and a path
        self._add(Rng, *roots)
        for names, builtins, path in self._pending:  # which grows
            self._add_global(names, builtins, path)
        self.objects = [value for _, value in self._seen.values()]
        self._add_registered_subclasses()
        self.digest = hashlib.sha256(ascii(self._parts).encode()).hexdigest()

    def covers(self, reads: Iterable[tuple[dict[str, Any], str]]) -> bool:
        """Each is a name in a module's variables."""
        others = ((id(names), name) for names, name in reads if not _is_fixed(names.get("__name__")))
        return self._names.issuperset(others) and not any(map(has_doubtful_text, self.objects))

    def _add_registered_subclasses(self) -> None:
        """`register` leaves no trace in the members of either class."""
        classes = [each for each in self.objects if isinstance(each, type) and not is_ours(module_of(each))]
        for base in (each for each in classes if type(each) is abc.ABCMeta):
            self._parts.append([issubclass(each, base) for each in (*classes, *_BUILTIN_CLASSES)])

    def _add_global(self, names: dict[str, Any], builtins: Any, path: tuple[str, ...]) -> None:
        """And the attributes along the path, while those are a module's."""
        value = names[path[0]] if path[0] in names else builtins.get(path[0], Unaccountable)
        for name, following in zip(path, (*path[1:], ""), strict=True):
            if (id(names), name) not in self._names:
                if not self._add_if_possible(name, value):
                    return
                self._names.add((id(names), name))
            if not (isinstance(value, types.ModuleType) and following):
                return
            names, value = vars(value), getattr(value, following, Unaccountable)

    def _add_if_possible(self, name: str, value: Any) -> bool:
        parts, seen, pending = len(self._parts), len(self._seen), len(self._pending)
        try:
            self._add(name, value)
        except Exception:
            self._parts[parts:], self._pending[pending:] = [("left out", name)], []
            while len(self._seen) > seen:
                self._seen.popitem()
            return False
        return True

    def _add(self, *values: Any) -> None:
        parts = self._parts
        for value in values:
            if type(value) is bytes:
                parts.append(hashlib.sha256(value).digest())
            elif type(value) in PLAIN:
                parts.append(value if value == value else np.array(value).tobytes())  # NaNs differ
            elif known := self._seen.get(id(value)):
                parts.append([known[0]])
            else:
                self._seen[id(value)] = len(self._seen), value
                parts.append((type(value).__name__,))
                self._add_contents(value)
                parts.append(())

    def _add_contents(self, value: Any) -> None:
        cls = type(value)
        if cls in (tuple, list):
            self._add(*value)
        elif cls in (dict, types.MappingProxyType):
            self._add_items(value.items())
        elif cls in (set, frozenset):  # the order of texts changes with Python's hash seed
            self._add(*(value if all(isinstance(each, int | float) for each in value) else sorted(value, key=repr)))
        elif cls is np.ndarray or (isinstance(value, np.generic) and package_of(cls) == "numpy"):
            self._add_array(np.asarray(value), cls)
        elif isinstance(value, types.ModuleType):
            self._add_module(value)
        elif isinstance(value, _DESCRIPTORS):
            self._add(value.__objclass__, value.__name__)
        elif name := _library_name(value):
            self._add(*name)
            if isinstance(value, type) and (issubclass(value, Model | Rng) or cls is Kind):
                self._add_class(value)  # a script may have set a member, as in `henad.Agent.speed = 2`
        elif isinstance(value, type):
            self._add_class(value)
        elif cls is types.FunctionType:
            self._add_function(value)
        elif cls in (types.MethodType, types.BuiltinMethodType):
            self._add(value.__self__, getattr(value, "__func__", value.__name__))
        elif cls is property:
            self._add(value.fget, value.fset, value.fdel)
        elif isinstance(value, staticmethod | classmethod) and not is_authors(cls) and callable(value.__func__):
            self._add(cls, value.__func__, vars(value).get("owner"))
        elif cls is types.CodeType:
            self._add(code_text(value))
        elif cls is types.UnionType:
            self._add(*value.__args__)
        elif cls is _CACHED and is_interpreted(value):
            self._add(value.__wrapped__)
            self._add_result_hint(value)
        else:
            self._add_instance(value)

    def _add_items(self, items: Iterable[tuple[Any, Any]]) -> None:
        for key, value in list(items):
            self._add(key, value)

    def _add_array(self, array: np.ndarray, cls: type) -> None:
        if array.dtype.hasobject:
            raise Unaccountable(array.dtype)
        content = array.tobytes()
        self._add(cls, repr((array.dtype, array.shape, array.strides, array.flags.writeable)), content)

    def _require_known(self, code: Any) -> None:
        """There is no end to what an installed package reaches."""
        module, package = module_of(code), package_of(code)
        if package in _LIBRARIES and not _is_library(module):
            raise Unaccountable(code)
        if is_authors(code) and package not in ("henad", self._package) and is_from_library(code):
            raise Unaccountable(code)

    def _add_module(self, module: types.ModuleType) -> None:
        """Its variables count as they are named."""
        self._require_known(module)
        self._add(module.__name__)
        if is_authors(module):
            if type(module) is not types.ModuleType or "__getattr__" in vars(module):
                raise Unaccountable(module)
            self._add(*sorted(vars(module)))

    def _add_function(self, function: types.FunctionType) -> None:
        self._require_known(function)
        code, names = function.__code__, function.__globals__
        self._add(function.__module__, function.__name__, function.__qualname__, code.co_filename, code.co_firstlineno)
        self._add(function.__defaults__, function.__kwdefaults__)
        self._add_items(item for item in vars(function).items() if item[0] != "in_runtime")
        for cell in function.__closure__ or ():
            try:
                held = cell.cell_contents
            except ValueError:  # not assigned yet
                held = Unaccountable
            self._add(held)
        if is_ours(names.get("__name__")) and not code.co_filename.startswith("<"):
            self._add(code.co_linetable)  # which tells the lambdas of one line apart
            return
        self._add(code_text(code), code.co_linetable, self._source_hash(code.co_filename, names))
        if is_interpreted(function):  # only what it returns is compiled
            self._add_result_hint(function)
        elif is_authors(function):
            self._pending += ((names, cast(Any, function).__builtins__, path) for path in paths_read(code))

    def _source_hash(self, file: str, names: dict[str, Any]) -> bytes:
        if (file, id(names)) not in self._sources:
            text = "".join(lines_of(file, names))
            self._sources[file, id(names)] = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        return self._sources[file, id(names)]

    def _add_result_hint(self, helper: Any) -> None:
        written = inspect.unwrap(helper)
        if not isinstance(written, types.FunctionType):
            raise Unaccountable(helper)
        self._add_hint(written.__annotations__.get("return"), written.__globals__)

    def _add_hint(self, hint: Any, names: dict[str, Any]) -> None:
        """With what the names in its quoted parts stand for."""
        self._add(hint)
        text = hint.__forward_arg__ if isinstance(hint, typing.ForwardRef) else hint
        if not isinstance(text, str):
            for argument in typing.get_args(hint):
                self._add_hint(argument, names)
            return
        if "(" in text:
            raise Unaccountable(text)
        for first, *others in (each.split(".") for each in _DOTTED_NAME.findall(text)):
            value = functools.reduce(lambda owner, name: getattr(owner, name, None), others, names.get(first))
            self._add_hint(value, names)

    def _add_class(self, cls: type) -> None:
        self._require_known(cls)
        self._add(module_of(cls), cls.__qualname__, cls.__name__)
        if not cls.__flags__ & _HEAP_TYPE:
            return
        if is_authors(cls):
            if _runs_while_compiling(cls):
                raise Unaccountable(cls)
            self._add(bool(type.__subclasses__(cls)))  # an annotation that names it then declares less
        self._add(type(cls), *cls.__bases__)
        self._add_items(item for item in vars(cls).items() if item[0] not in _NOTES)
        for name, hint in own_annotations(cls).items():
            self._add(name)
            if issubclass(cls, tuple):
                self._add_hint(hint, getattr(sys.modules.get(module_of(cls)), "__dict__", {}))
            else:  # a model's fields have their hints already, and a dataclass has its own list
                self._add(type(hint).__name__)

    def _add_instance(self, value: Any) -> None:
        cls = type(value)
        self._add(cls)
        if isinstance(value, Data):  # a table is parsed later, by pyarrow
            self._add(value.fingerprint(), cls is DataFile or installed_version("pyarrow"))
        libraries = [base for base in cls.__mro__[:-1] if not is_authors(base)]
        if isinstance(value, enum.Enum | tuple):
            self._add(*_raw_contents(value))
        elif cls is typing.ForwardRef:
            self._add(value.__forward_arg__, value.__forward_module__)
            return
        elif not all(package_of(base) in _BY_ATTRIBUTES for base in libraries):
            is_pickled = package_of(cls) in _BY_PICKLE or isinstance(value, range | slice | np.dtype)
            if is_authors(cls) or not is_pickled:
                raise Unaccountable(cls)
            self._add(*_pickled_parts(value))
            return
        self._add_items(attributes(value))


def _is_fixed(module: Any) -> bool:
    """A script may set a built-in model's variables, but has no use for those of the parts that they share."""
    return is_ours(module) or str(module).startswith("henad.builtin.parts.")


def _is_library(module: str) -> bool:
    """Python's or numpy's, and not an author's file that has the name of one of those."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return module.partition(".")[0] in _LIBRARIES and (not file or file.startswith(_LIBRARY_FOLDERS))


def _library_name(value: Any) -> tuple[str, str] | None:
    """Of a function or a class that the versions of Python, numpy and this package account for."""
    if type(value) is np.ufunc:
        module, name = "numpy", value.__name__
    elif isinstance(value, type) or (callable(value) and not is_authors(type(value))):
        module, name = module_of(value), getattr(value, "__qualname__", None) or getattr(value, "_name", "")
    else:
        return None
    if not (isinstance(name, str) and (is_ours(module) or _is_library(module))):
        return None
    found = functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module))
    return (module, name) if found is value else None


def _runs_while_compiling(cls: type) -> bool:
    """Whether Python may call the author's code for what looks like a plain read."""
    members = vars(cls)
    if issubclass(cls, type):
        return True
    own = {name for name, each in members.items() if is_authors(getattr(each, "__func__", each)) and _is_code(each)}
    own |= {name for name in ("name", "value") if name in members and issubclass(cls, enum.Enum)}
    if issubclass(cls, enum.Enum | tuple):  # whose instances are taken apart, hashed and compared
        return any(name in ("name", "value") or (name[0] == name[-1] == "_" and name not in _MAKERS) for name in own)
    return bool(own & _HOOKS)


def _is_code(member: Any) -> bool:
    return isinstance(getattr(member, "__func__", member), types.FunctionType)


def _raw_contents(value: Any) -> Iterable[Any]:
    """What the builtin base of a named tuple, or of a member of an enum, holds."""
    base = next(each for each in type(value).__mro__ if not each.__flags__ & _HEAP_TYPE)
    if base in (tuple, type(sys.float_info)):
        return tuple.__iter__(value)
    if base not in (object, int, float, str):
        raise Unaccountable(type(value))
    return () if base is object else (base.__repr__(value),)


def _pickled_parts(value: Any) -> list[Any]:
    try:
        parts = value.__reduce_ex__(2)
    except TypeError:
        raise Unaccountable(type(value)) from None
    if isinstance(parts, str):
        raise Unaccountable(type(value))
    return [list(part) if isinstance(part, Iterator) else part for part in parts[1:]]


def attributes(value: Any) -> Iterator[tuple[str, Any]]:
    """Without those that this package computes from the others when it first needs them."""
    cls = type(value)
    for name, held in getattr(value, "__dict__", {}).items():
        is_derived = isinstance(getattr(cls, name, None), functools.cached_property)
        if is_authors(cls) or not (is_derived or name in getattr(cls, "_follow_from_fingerprint_", ())):
            yield name, held
    for base in cls.__mro__ if hasattr(cls, "__slots__") else ():
        for name, member in vars(base).items():
            if type(member) is types.MemberDescriptorType and base.__flags__ & _HEAP_TYPE:
                yield name, getattr(value, name, Unaccountable)
