"""A translation as bytes, for another process that has the same objects as this one.

Those objects, such as an author's classes and arrays, are stored as their places in a list. What the front end has made
is copied, if it is of a kind that means the same as a copy.
"""

import functools
import io
import pickle
import pkgutil
import sys
import types
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.backends.side_table import SideTable
from henad.compiler.routines import JobSize, Lowered, Translation
from henad.compiler.types import NUMBERS, NumberType, Slot, Type

PLAIN = {type(None), type(...), bool, int, float, complex, str, bytes}
_COPIED = (
    *(Translation, Lowered, JobSize, SideTable, Type, ir.Constant, ir.ErrorSite, ir.Place, ir.Limit, ir.Literal),
    *(np.ndarray, np.generic, np.dtype, range, slice, types.MethodType, types.SimpleNamespace),
)
# Importing these would slow a start, or break the order of the packages.
_COPIED_BY_NAME = {"InterpreterCall", "Leaf", "Member", "Marker", "Kinds"}
_ONLY_NAMED_IN_TYPES = {"Definition", "Generator"}


class NotStorable(Exception):
    pass


def encoded(values: Iterable[Any], objects: Sequence[Any]) -> bytes:
    """Raises `NotStorable`."""
    encoder = _Encoder(file := io.BytesIO(), objects)
    try:
        for value in values:
            encoder.dump(value)
    except (pickle.PicklingError, AttributeError, TypeError, RecursionError) as error:
        raise NotStorable(str(error)) from None
    return zlib.compress(file.getvalue(), 1)


def decoder(stored: bytes, objects: Sequence[Any]) -> Callable[[], Any]:
    """It gives one value at each call, and `objects` may grow between. Trust the bytes as much as machine code."""

    class Decoder(pickle.Unpickler):
        def persistent_load(self, place: int | str) -> Any:
            return objects[place] if isinstance(place, int) else pkgutil.resolve_name(place)

    return Decoder(io.BytesIO(zlib.decompress(stored))).load


def _number_type(python: type) -> NumberType:
    return NUMBERS[python]


def is_ours(module: Any) -> bool:
    """Whether this package's source says all about the module of this name."""
    return isinstance(module, str) and module.startswith("henad.") and not module.startswith("henad.builtin.")


class _Encoder(pickle.Pickler):
    def __init__(self, file: io.BytesIO, objects: Sequence[Any]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        numbered = list(enumerate(objects))
        # Translation fills the slots, so another process's are empty.
        self._places = {id(each): place for place, each in reversed(numbered) if type(each) not in (Slot, *PLAIN)}

    @functools.cached_property
    def _names(self) -> dict[int, str]:
        """Of this package's constants, and of Python's classes that pickle cannot find. A definition comes first."""
        modules = [(name, module) for name, module in list(sys.modules.items()) if is_ours(name)]
        named = [(name, key, value) for name, module in modules for key, value in vars(module).items() if key.isupper()]
        named += (("types", key, value) for key, value in vars(types).items() if isinstance(value, type))
        return {id(value): f"{module}:{key}" for module, key, value in reversed(named) if type(value) not in PLAIN}

    def persistent_id(self, value: Any) -> Any:
        if (place := self._places.get(id(value))) is not None:
            return place
        return self._names.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        """For all but Python's plain values and containers."""
        cls, module = type(value), str(getattr(value, "__module__", None) or type(value).__module__)
        if cls is Slot:
            return Slot, (), {"type": value.read()}
        if cls is NumberType and value in NUMBERS.values():
            return _number_type, (value.python,)
        if cls.__name__ in _ONLY_NAMED_IN_TYPES and is_ours(cls.__module__):
            return types.SimpleNamespace, (), {"_name_": value._name_}
        if isinstance(value, _COPIED) or (cls.__name__ in _COPIED_BY_NAME and is_ours(cls.__module__)):
            return NotImplemented
        is_library = is_ours(module) or module.partition(".")[0] in (*sys.stdlib_module_names, "numpy")
        if is_library and (isinstance(value, type | np.ufunc) or hasattr(value, "__qualname__")):
            return NotImplemented  # pickle stores its name, and checks that the name leads to it
        raise NotStorable(f"a {cls.__name__} is not among the program's objects")
