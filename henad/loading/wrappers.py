"""Tells an author's functions from what Python and libraries wrap around them, or write for them."""

import inspect
import sys
import types
from pathlib import Path
from typing import Any

from henad.model.authors import module_of
from henad.model.source_files import is_installed


def package_of(value: Any) -> str:
    return module_of(value).partition(".")[0]


def is_from_library(value: Any) -> bool:
    """Whether a function, class or module is Python's own or an installed package's."""
    file = getattr(sys.modules.get(module_of(value)), "__file__", None)
    return package_of(value) in sys.stdlib_module_names or (isinstance(file, str) and is_installed(Path(file)))


def behind_pythons_wrapper(value: Any) -> Any:
    """What `contextmanager` or `singledispatch` was given, since their own code changes with the version."""
    while isinstance(value, types.FunctionType) and isinstance(getattr(value, "__wrapped__", 0), types.FunctionType):
        is_pythons = value.__globals__.get("__name__", "").partition(".")[0] in sys.stdlib_module_names
        if not is_pythons or package_of(value) in sys.stdlib_module_names:
            break
        value = dict(value.registry) if hasattr(value, "registry") else vars(value)["__wrapped__"]
    return value


def is_from_dataclass(method: Any) -> bool:
    """Each version of Python writes these methods differently."""
    return bool(getattr(inspect.unwrap(method), "__code__", method.__code__).co_qualname.startswith("__create_fn__"))


def functions_of(cls: type) -> list[types.FunctionType]:
    """Its methods and properties, and those that it inherits."""
    members = (member for base in cls.__mro__ for member in vars(base).values())
    found = (getattr(member, "fget", None) or getattr(member, "__func__", member) for member in members)
    return [function for function in found if isinstance(function, types.FunctionType)]
