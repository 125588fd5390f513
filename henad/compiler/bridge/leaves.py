"""Has numba compile one call, for one combination of types. numba is imported only when such a leaf is loaded.

A leaf reads its arguments from memory and writes its result there, laid out as all compiled values are. It gives 1,
or 0 if Python has to make the call.
"""

import functools
import sys
import types
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.compiler import cache
from henad.compiler.bridge.callees import Member, path_of
from henad.compiler.library.primitives import c_function, machine
from henad.compiler.types import COMPLEX, WIDE, EnumType, NumberType, RecordType, Type, storage

_TEMPLATE = """
import cmath, math, numpy
from numba import carray, cfunc, njit, types

word, pointer, pointers = types.int64, types.voidptr, types.CPointer(types.voidptr)
allocate = types.ExternalFunction("henad.allocate", pointer(word, word, word, word))

@njit
def call(state, context, given, given_pointers, found, found_pointers):
    {body}
    return 1

@cfunc(word(word, word, pointer, pointers, pointer, pointers), cache=CACHE)
def leaf(state, context, given, given_pointers, found, found_pointers):
    try:
        return call(state, context, given, given_pointers, found, found_pointers)
    except Exception:
        return 0
"""
_REFUSED = b"numba cannot compile this"
# numba's results for these are not numpy's.
_LEFT_TO_PYTHON = (
    "histogram",
    "partition",
    "argpartition",
    "roots",
    "eig",
    "eigvals",
    "eigh",
    "svd",
    "qr",
    "view",
)


class NoLeaf(Exception):
    """Only Python can make this call."""


@dataclass(frozen=True)
class Leaf:
    source: str

    @property
    def address(self) -> int:
        """It is 0 if numba cannot compile the call. The runtime has to be loaded."""
        return int(getattr(_compiled(self.source), "address", 0))


def run(address: int, given: int, found: int) -> bool:
    """This is only ever compiled. numba needs each address twice, to find both numbers and pointers there."""
    state, context = machine("state"), machine("context")
    return bool(address and c_function("", int, address, state, context, given, given, found, found))


def literal(value: Any) -> str | None:
    """The text of an option that numba has to see."""
    if value is None or type(value) in (bool, str):
        return repr(value)
    return f"numpy.{np.dtype(value).type.__name__}" if isinstance(value, type | np.dtype) else None


def leaf_for(callee: Any, arguments: Sequence[Type | str], keywords: Sequence[str], result: Type) -> Leaf:
    """Each argument is a type, or a literal. Those with `keywords` come last."""
    if callee.__name__ in _LEFT_TO_PYTHON or not (isinstance(callee, Member) or path_of(callee)):
        raise NoLeaf
    offsets = iter(storage(tuple(scalar for each in arguments for scalar in getattr(each, "layout", ()))).offsets)
    texts = [each if isinstance(each, str) else _read(each, offsets) for each in arguments]
    names = [""] * (len(texts) - len(keywords)) + [f"{name}=" for name in keywords]
    given = [name + text for name, text in zip(names, texts, strict=True)]
    if isinstance(callee, Member):
        call = f"{given[0]}.{callee.name}" + f"({', '.join(given[1:])})" * callee.is_method
    else:
        call = f"{path_of(callee)}({', '.join(given)})"
    lines = [f"result = {call}", *_write(result, "result", iter(storage(result.layout).offsets))]
    return Leaf(_TEMPLATE.format(body="\n    ".join(lines)))


def _cell(memory: str, cls: Any, offsets: Iterator[int]) -> str:
    dtype = np.dtype(cls)
    place = next(offsets) // dtype.itemsize
    return f"carray({memory}, {place + 1}, numpy.{dtype.type.__name__})[{place}]"


def _read(type: Type, offsets: Iterator[int]) -> str:
    """An array is packed."""
    if isinstance(type, NumberType) and type is not WIDE:
        return _cell("given", type.python, offsets)
    if isinstance(type, EnumType) and type.is_int:
        return _cell("given", int, offsets)
    if not isinstance(type, RecordType):
        raise NoLeaf
    if type.array_form and type.array_form[0]:
        axes, cls = type.array_form
        data = f"given_pointers[{next(offsets) // 8}]"
        start, *numbers = (_cell("given", int, offsets) for _ in range(1 + 2 * axes))
        items = f"carray({data}, {start} + {' * '.join(numbers[:axes])}, numpy.{cls.__name__})"
        return f"{items}[{start}:].reshape(({', '.join(numbers[:axes])},))"
    if type.is_tuple or issubclass(type.python, COMPLEX):
        return f"{'' if type.is_tuple else 'complex'}({''.join(_read(item, offsets) + ', ' for item in type.items)})"
    raise NoLeaf


def _write(type: Type, name: str, offsets: Iterator[int]) -> Iterator[str]:
    if isinstance(type, NumberType) and type is not WIDE:
        if type.kind == "f":  # where numba gives NaN or an infinity, Python may raise
            yield f"if not math.isfinite({name}): return 0"
        yield f"{_cell('found', type.python, offsets)} = {name}"
    elif not isinstance(type, RecordType):
        raise NoLeaf
    elif type.array_form and type.array_form[0]:
        yield from _write_array(name, offsets, *type.array_form)
    elif type.is_tuple or issubclass(type.python, COMPLEX):
        items = [f"{name}_{number}" for number in range(len(type.items))]
        yield f"({''.join(item + ', ' for item in items)}) = " + (
            name if type.is_tuple else f"{name}.real, {name}.imag"
        )
        for item, each in zip(items, type.items, strict=True):
            yield from _write(each, item, offsets)
    else:
        raise NoLeaf


def _write_array(name: str, offsets: Iterator[int], axes: int, cls: Any) -> Iterator[str]:
    at, sides = next(offsets), [f"{name}_side{axis}" for axis in range(axes)]
    yield f"{', '.join(sides)}, = {name}.shape"
    yield f"found_pointers[{at // 8}] = allocate(state, context, {name}.size * {np.dtype(cls).itemsize}, 0)"
    yield f"if not {_cell('found', int, iter([at]))}: return 0"
    yield f"carray(found_pointers[{at // 8}], {name}.shape, numpy.{cls.__name__})[:] = {name}"
    for number in ("0", *sides, *(" * ".join(["1", *sides[axis + 1 :]]) for axis in range(axes))):
        yield f"{_cell('found', int, offsets)} = {number}"


@functools.cache
def _compiled(source: str) -> Any:
    """numba keeps its code beside the function's file, for which one in our cache stands. That also notes a refusal."""
    from importlib import metadata  # which is slow to import

    path = cache.path_for(repr((source, np.__version__, metadata.version("numba"))))
    noted = cache.read(path)
    if noted == _REFUSED:
        return None
    if noted is None:
        cache.announce()
        cache.write(path, source.encode())
    from numba import NumbaError

    module = sys.modules[f"henad_leaf_{path.name}"] = types.ModuleType(f"henad_leaf_{path.name}")
    for uses_cache in (cache.is_folder_trusted(), False):  # numba's cache may be damaged, or have no folder
        vars(module)["CACHE"] = uses_cache
        try:
            with warnings.catch_warnings(action="ignore"):
                exec(compile(source, path, "exec"), vars(module))
            return module.leaf
        except NumbaError:
            break
        except Exception:
            continue
    cache.write(path, _REFUSED)
    return None
