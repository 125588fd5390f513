"""A parameter as a rule sees it: a 64-bit number, a float32 where one was asked for, a bool or an option."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_cast
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, models, overload, register_model

from henad.errors import unknown
from henad.model.params import Bool, Choice, Float32, Number, Param
from henad.model.rules.objects import refusal

_WORD = ir.IntType(64)


class OptionType(types.Type):
    """A `Choice` parameter's value. It compares like its name, and is only an index."""

    def __init__(self, options: tuple[str, ...]) -> None:
        self.options = options
        super().__init__(f"option{options}")

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == types.unicode_type else None

    def index(self, name: str) -> int:
        if name not in self.options:
            raise refusal(str(unknown("option", name, self.options)))
        return self.options.index(name)


def python_value(param: Param, value: float) -> Any:
    """What a rule that runs in Python sees."""
    if isinstance(param, Float32):
        return np.float32(value)
    return float(value) if isinstance(param, Number) and not param.whole else param.typed(value)


def value_type(param: Param) -> Any:
    """The type that a compiled rule sees."""
    if isinstance(param, Choice):
        return OptionType(param.options)
    if isinstance(param, Number) and not param.whole:
        return types.float32 if isinstance(param, Float32) else types.float64
    return types.boolean if isinstance(param, Bool) else types.int64


def emit_value(context: Any, builder: Any, kind: Any, double: Any) -> Any:
    """Turn an item of a kernel's `values` into a `value_type`."""
    return context.cast(builder, double, types.float64, types.int64 if isinstance(kind, OptionType) else kind)


@register_model(OptionType)
class _OptionModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: OptionType) -> None:
        super().__init__(manager, kind, _WORD)


@lower_cast(OptionType, types.unicode_type)
def _option_name(context: Any, builder: Any, kind: OptionType, text: Any, index: Any) -> Any:
    name = context.get_constant_generic(builder, text, kind.options[0])
    for other, option in enumerate(kind.options):
        is_other = builder.icmp_signed("==", index, _WORD(other))
        name = builder.select(is_other, context.get_constant_generic(builder, text, option), name)
    return name


@intrinsic
def _index(typing_context: Any, option: Any) -> Any:
    return types.int64(option), lambda context, builder, signature, values: values[0]


@intrinsic
def _name(typing_context: Any, option: Any) -> Any:
    return types.unicode_type(types.unicode_type), lambda context, builder, signature, values: values[0]


@overload(operator.eq, prefer_literal=True, strict=False, jit_options={"forceinline": True})
def _equal(left: Any, right: Any) -> Any:
    if not isinstance(left, OptionType):
        return (lambda left, right: right == left) if isinstance(right, OptionType) else None
    if isinstance(right, types.StringLiteral):
        index = left.index(right.literal_value)
        return lambda left, right: _index(left) == index
    if isinstance(right, OptionType | types.UnicodeType):
        return lambda left, right: _name(left) == _name(right)
    raise refusal(f'a Choice is compared with the name of an option, such as "{left.options[0]}"')


@overload(operator.ne, prefer_literal=True, strict=False, jit_options={"forceinline": True})
def _unequal(left: Any, right: Any) -> Any:
    if isinstance(left, OptionType) or isinstance(right, OptionType):
        return lambda left, right: not left == right  # noqa: SIM201
    return None
