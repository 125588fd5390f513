"""Python's text for a value that is only data."""

import base64
import io
import math
import sys
import zlib
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

_MOST_LISTED = 100
MOST_ARRAY_BYTES = 100_000_000


class Unspellable(Exception):
    """The value is more than data."""


class Speller:
    """`name_of` gives the name that stands for a part of a value, if one does.

    Attributes:
        imports: The lines that the text needs.
    """

    def __init__(self, name_of: Callable[[Any], str | None]) -> None:
        self._name_of = name_of
        self._containers: set[int] = set()
        self.imports: set[str] = set()

    def text(self, value: Any) -> str:
        kind, numpy = type(value), sys.modules.get("numpy")
        if kind is float and not math.isfinite(value):
            return f'float("{"-" * (math.copysign(1, value) < 0)}{abs(value)}")'
        if kind in (bool, int, float, str, bytes, range, type(None)):
            return repr(value)
        if kind is complex:
            return f"complex({self.text(value.real)}, {self.text(value.imag)})"
        if kind in (list, dict):
            if id(value) in self._containers:  # as in `[row] * 3`, where a change to one is a change to all
                raise Unspellable
            self._containers.add(id(value))
        if kind is dict:
            return "{" + ", ".join(f"{self._part(key)}: {self._part(item)}" for key, item in value.items()) + "}"
        if kind in (list, tuple, set, frozenset):
            items = ", ".join(map(self._part, value))
            if kind is tuple:
                return f"({items}{',' * (len(value) == 1)})"
            return f"[{items}]" if kind is list else f"{kind.__name__}([{items}])"
        if isinstance(value, PurePath) and kind.__module__.startswith("pathlib"):
            return f"{self._module('pathlib')}.{kind.__name__}({str(value)!r})"
        if numpy and isinstance(value, numpy.generic):
            return f"{self._array(numpy.asarray(value))}[()]"
        if numpy and kind is numpy.ndarray:
            return self._array(value)
        raise Unspellable

    def _part(self, value: Any) -> str:
        return self._name_of(value) or self.text(value)

    def _module(self, name: str) -> str:
        """Under a name that the notebook does not use."""
        self.imports.add(f"import {name} as _{name}")
        return f"_{name}"

    def _array(self, array: Any) -> str:
        if array.dtype.hasobject or array.nbytes > MOST_ARRAY_BYTES:
            raise Unspellable
        numpy = self._module("numpy")
        is_plain = array.dtype.kind in "biuf" and array.itemsize <= 8 and array.dtype.isnative
        if is_plain and 0 < array.size <= _MOST_LISTED and array.flags.c_contiguous:
            return f'{numpy}.array({Speller(lambda part: None).text(array.tolist())}, "{array.dtype}")'
        saved = io.BytesIO()
        sys.modules["numpy"].save(saved, array)
        packed = base64.b64encode(zlib.compress(saved.getvalue(), 1)).decode()
        content = f'{self._module("zlib")}.decompress({self._module("base64")}.b64decode("{packed}"))'
        return f"{numpy}.load({self._module('io')}.BytesIO({content}))"
