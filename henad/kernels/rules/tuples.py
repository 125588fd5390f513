"""What numba lacks for tuples: `count`, named tuples with declared field types and `_replace`."""

import enum
import functools
import operator
import typing
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.core.utils import pysignature
from numba.extending import overload_method

from henad.jit.linked import INLINED
from henad.kernels.rules.objects import Emit, primitive, refusal
from henad.kernels.rules.pipeline import callee


@functools.cache
def field_dtypes(cls: type) -> dict[str, np.dtype] | None:
    """The fields of a `NamedTuple` class, if each is declared as a number or a bool."""
    if not (issubclass(cls, tuple) and hasattr(cls, "_fields")):
        return None
    hints = typing.get_type_hints(cls)
    kinds = [hints.get(name) for name in cls._fields]
    if not all(isinstance(kind, type) and issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        return None
    return {name: np.dtype(int if issubclass(hints[name], enum.IntEnum) else hints[name]) for name in cls._fields}


def wide_type(dtype: np.dtype) -> type:
    """What a rule sees of a value that is stored as `dtype`."""
    return {"b": bool, "f": float}.get(dtype.kind, int)


def widened(value: Any) -> Any:
    cls: type = type(value)
    dtypes = field_dtypes(cls) or {}
    return cls(*(wide_type(dtype)(item) for dtype, item in zip(dtypes.values(), value, strict=True)))


@callee
def _whole(value: Any) -> int:
    if int(value) != value:
        raise ValueError("a field declared as a whole number was given a fraction")
    return int(value)


@callee
def _truth(value: Any) -> bool:
    if bool(value) != value:
        raise ValueError("a field declared as a bool was given a number other than 0 and 1")
    return bool(value)


@functools.cache
def constructor(cls: Any) -> Any:
    """Makes the named tuple with its declared types, so that `Plot(1, 0)` and `Plot(1, 0.5)` have one type."""
    if (dtypes := field_dtypes(cls)) is None:
        return None
    casts = {int: "_whole", float: "float", bool: "_truth"}
    fields = ", ".join(f"{casts[wide_type(dtype)]}({name})" for name, dtype in dtypes.items())
    names = {"_whole": _whole, "_truth": _truth, "_cls": cls, "__name__": __name__}
    function = eval(f"lambda {', '.join(dtypes)}: _cls({fields})", names)
    function.__defaults__ = cls.__new__.__defaults__
    function.__qualname__ = "_".join([cls.__name__, *(f"{name}_{dtype.kind}" for name, dtype in dtypes.items())])
    return callee(function)


@infer_getattr
class _Replace(AttributeTemplate):
    key = types.BaseNamedTuple

    def resolve__replace(self, kind: Any) -> Any:
        class Template(AbstractTemplate):
            key = "namedtuple._replace"

            def generic(self, arguments: Any, keywords: Any) -> Any:
                if arguments or not set(keywords) <= set(kind.fields) or not constructor(kind.instance_class):
                    raise refusal(f"_replace takes fields by name, out of {', '.join(kind.fields)}")
                given = [types.unliteral(keywords.get(name, types.Omitted(None))) for name in kind.fields]
                stub = eval(f"lambda {', '.join(f'{name}=None' for name in kind.fields)}: None")
                return kind(*given).replace(recvr=kind, pysig=pysignature(stub))

        return types.BoundFunction(Template, kind)


@lower_builtin("namedtuple._replace", types.BaseNamedTuple, types.VarArg(types.Any))
def _replace(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, kinds, fields = signature.args[0], list(signature.args[1:]), list(values[1:])
    for index, given in enumerate(kinds):
        if isinstance(given, types.Omitted):
            kinds[index], fields[index] = kind[index], builder.extract_value(values[0], index)
    make = types.Dispatcher(constructor(kind.instance_class))
    return context.get_function(make, make.get_call_type(context.typing_context, kinds, {}))(builder, fields)


def _count(items: Any, value: Any) -> int:
    return int(items.count(value))


@primitive(_count)
def _emit_count(items: Any, value: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        equal = context.typing_context.resolve_value_type(operator.eq)
        signature = equal.get_call_type(context.typing_context, (items.dtype, value), {})
        wanted = context.cast(builder, values[1], value, signature.args[1])
        # Counting a mask's bits keeps a loop over cells in narrow vector lanes. LLVM would widen a sum to 64 bits.
        found = (mask := ir.IntType(-(-len(items) // 8) * 8))(0)
        for index in range(len(items)):
            item = context.cast(builder, builder.extract_value(values[0], index), items.dtype, signature.args[0])
            matches = context.get_function(equal, signature)(builder, (item, wanted))
            found = builder.or_(found, builder.select(matches, mask(1 << index), mask(0)))
        resize = builder.zext if mask.width <= 64 else builder.trunc
        return resize(builder.ctpop(found), ir.IntType(64))

    return types.int64, emit


@overload_method(types.UniTuple, "count", strict=False, jit_options=INLINED)
def _tuple_count(items: Any, value: Any) -> Any:
    return lambda items, value: _count(items, value)
