"""The values in objects that pickle refuses or keeps only in part. Locks, loggers and open files hold none."""

import ast
import collections
import contextlib
import copyreg
import enum
import itertools
import struct
import sys
import types
import weakref
from collections.abc import MappingView
from pathlib import PurePath
from typing import Any

from henad.loading.references import code_text
from henad.model.authors import module_of

# An unseeded generator has 128 random bits.
_SEED_LIMIT = 1 << 96


def held_by_unpicklable(value: Any) -> tuple[Any, ...]:
    if reduce := copyreg.dispatch_table.get(type(value)):  # a regular expression or a ufunc
        parts = reduce(value)
        return (parts,) if isinstance(parts, str) else tuple(parts[1])
    match value:
        case memoryview():
            return value.format, value.shape, value.tobytes()
        case struct.Struct():
            return (value.format,)
        case MappingView():
            return (list(value),)  # type: ignore[call-overload]
        case weakref.ref():
            return (value(),)
        case itertools.count():  # as pickle had it until Python 3.14
            return (ast.literal_eval(f"{repr(value).removeprefix('count(')[:-1]},"),)
        case types.CodeType():
            return (code_text(value),)
    if hasattr(type(value), "__array__") and (numpy := sys.modules.get("numpy")):
        return (numpy.asarray(value),)
    return ()


def attributes(value: Any) -> dict[str, Any]:
    """Those in its `__dict__` and in its slots."""
    found = dict(getattr(value, "__dict__", {}))
    for name, member in (pair for cls in type(value).__mro__ for pair in vars(cls).items()):
        if isinstance(member, types.MemberDescriptorType) and not name.startswith("__"):
            with contextlib.suppress(AttributeError):
                found[name] = member.__get__(value)
    return found


def held_by_member(member: enum.Enum) -> tuple[Any, ...]:
    """An enum member's attributes, unless its `__init__` has only given names to the items of its value."""
    own = {name: value for name, value in vars(member).items() if not (name[0] == name[-1] == "_")}
    items = member.value if isinstance(member.value, tuple) else (member.value,)
    return () if list(map(id, own.values())) == list(map(id, items)) else tuple(own.items())


def held_by_array(array: Any) -> tuple[Any, ...]:
    """Besides its numbers."""
    if module_of(type(array)).startswith("numpy.ma"):
        return (sys.modules["numpy"].ma.getmaskarray(array),)
    return () if module_of(type(array)).startswith("numpy") else (attributes(array),)


def default_factory(mapping: Any) -> Any:
    factory = mapping.default_factory if isinstance(mapping, collections.defaultdict) else None
    return None if isinstance(factory, type) and module_of(factory) == "builtins" else factory


def held_by_path_or_seed(value: Any, *, keeps_state: bool) -> tuple[Any, ...]:
    """A generator's state counts only if it `keeps_state`. Otherwise each run seeds it."""
    if isinstance(value, PurePath):
        return (value.as_posix(),)
    bits = getattr(value, "bit_generator", None)
    if keeps_state:
        return (bits.state if bits else value.get_state() if hasattr(value, "get_state") else value.getstate(),)
    sequence = getattr(bits or value, "seed_seq", value)
    if (entropy := getattr(sequence, "entropy", None)) is None:
        return ()
    is_unseeded = bits and isinstance(entropy, int) and entropy >= _SEED_LIMIT
    return () if is_unseeded else (entropy, sequence.spawn_key)
