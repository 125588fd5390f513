"""Tells an author's code and declarations from Python's, a library's and this package's."""

import enum
import inspect
import sys
import types
from typing import Any

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba", "llvmlite"}


# What a class holds besides its author's declarations.
_BOOKKEEPING = {
    "_schema_",
    "_agent_tables_",
    "_snapshot_",
    "_digest_",
    "_reach_",
    "_abc_impl",
    "_is_protocol",
    "_numba_type_",
}


def module_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return name if isinstance(name, str) else ""


def is_authors(value: Any) -> bool:
    """Whether a function, class or module is a model's own code, rather than this package's or a library's."""
    module = module_of(value)
    package = module.partition(".")[0]
    return module.startswith("henad.builtin.") if package == "henad" else package not in _LIBRARIES


def is_declared(cls: type, name: str) -> bool:
    """Whether a member of a class is its author's, rather than Python's or this package's."""
    mark = "_" if issubclass(cls, enum.Enum) else "__"
    return not ((name.startswith(mark) and name.endswith(mark)) or name in _BOOKKEEPING)


def own_annotations(cls: type) -> dict[str, Any]:
    if sys.version_info >= (3, 14):  # they are evaluated now, and may name something that is never defined
        import annotationlib

        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    annotations = vars(cls).get("__annotations__")
    return dict(annotations) if isinstance(annotations, dict) else {}  # a type of functions has a descriptor there


def plain_function(value: Any) -> Any:
    """The function behind a static method or a function that the author gave to numba. Else `value`."""
    if isinstance(value, staticmethod):
        value = value.__func__
    if not module_of(type(value)).startswith("numba."):
        return value
    if type(value).__name__ == "StencilFunc":  # which holds all of numba's compiler
        return value.kernel_ir.func_id.func
    is_cfunc = hasattr(type(value), "ctypes")
    return inspect.getattr_static(value, "__wrapped__" if is_cfunc else "py_func", value)


def authors_members(cls: type) -> dict[str, Any]:
    """What the author's classes in the ancestry of `cls` define."""
    bodies = [vars(base) for base in reversed(cls.__mro__) if is_authors(base)]
    return {name: value for body in bodies for name, value in body.items() if not name.startswith("__")}
