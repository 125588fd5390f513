"""Python's builtins, containers and everyday modules, written in the Python that the compiler takes.

A function marked `@replaces(x)` is compiled wherever a program calls `x`. A class marked `@implements(list)` holds
that type's methods. `primitives` has the few operations that these are built on.
"""

import functools
import importlib
import types
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# By the package that a callable comes from, the files that replace its members. Each is read when first needed.
_FILES = {
    "builtins": (
        "builtins",
        "numbers",
        "lists",
        "tuples",
        "dicts",
        "sets",
        "text",
        "hashing",
        "complex_numbers",
        "bytes",
    ),
    "cmath": ("cmath",),
    "collections": ("deques", "dict_subclasses"),
    "bisect": ("bisect",),
    "copy": ("copy",),
    "dataclasses": ("copy",),
    "datetime": ("dates",),
    "functools": ("functools",),
    "typing": ("functools",),
    "itertools": ("itertools",),
    "statistics": ("statistics",),
    "math": ("math",),
    "operator": ("operator",),
    "heapq": ("heapq",),
    "numba": ("numba",),
    "numpy": tuple(f"arrays.{file}" for file in ("linear_algebra", "ordering", "shapes")),  # which import the rest
}
_replacements: dict[Any, Any] = {}
_implementations: dict[type, Any] = {}


def replaces(*originals: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _replacements.update(dict.fromkeys(originals, function))
        vars(function).setdefault("shown_as", getattr(originals[0], "__name__", function.__name__))
        return function

    return register


def implements(*originals: type) -> Callable[[Any], Any]:
    """For a class that holds the data and the methods of one of Python's. `marshal.py` says what it needs."""

    def register(cls: Any) -> Any:
        _implementations.update(dict.fromkeys(originals, cls))
        cls._python_ = originals[0]
        return cls

    return register


def implementation(original: type) -> Any:
    """The library's class for instances of `original`, or None."""
    _load(package_of(original))
    return _implementations.get(original)


def package_of(value: Any) -> str:
    owner = getattr(value, "__self__", None) if isinstance(value, types.BuiltinMethodType) else None
    module = getattr(owner if isinstance(owner, type) else value, "__module__", None) or type(value).__module__
    return str(module).partition(".")[0].lstrip("_")


@functools.cache
def _load(package: str) -> None:
    for file in _FILES.get(package, ()):
        importlib.import_module(f"{__name__}.{file}")


def replacement(original: Any) -> Any:
    """What compiled code calls in place of `original`, or None."""
    _load(package_of(original))
    try:
        return _replacements.get(original)
    except TypeError:  # it cannot be hashed
        return None
