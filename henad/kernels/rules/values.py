"""A parameter as a rule sees it: a 64-bit number, a float32 where one was asked for, a bool or an option."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_builtin, lower_cast
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import models, register_model

from henad.errors import unknown
from henad.kernels.rules.objects import refusal
from henad.model.params import Bool, Choice, Float32, Number, Param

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


class _Comparison(AbstractTemplate):
    prefer_literal = True

    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.boolean(*arguments) if any(isinstance(kind, OptionType) for kind in arguments) else None


def _register_comparison(comparison: Any, symbol: str) -> None:
    infer_global(comparison)(type("Comparison", (_Comparison,), {}))

    # Refused here rather than while typing, where numba would try again with a string that it cannot see into.
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = 1 if isinstance(signature.args[0], OptionType) else -1
        (option, other), (index, _) = signature.args[::order], values[::order]
        if isinstance(other, types.StringLiteral):
            return builder.icmp_signed(symbol, index, _WORD(option.index(other.literal_value)))
        if not isinstance(other, OptionType | types.UnicodeType):
            raise refusal(f'a Choice is compared with the name of an option, such as "{option.options[0]}"')
        text = types.unicode_type
        names = [context.cast(builder, value, kind, text) for value, kind in zip(values, signature.args, strict=True)]
        function = context.typing_context.resolve_value_type(comparison)
        on_names = function.get_call_type(context.typing_context, (text, text), {})
        return context.get_function(function, on_names)(builder, names)

    for kinds in ((OptionType, types.Any), (types.Any, OptionType), (OptionType, OptionType)):
        lower_builtin(comparison, *kinds)(lower)


_register_comparison(operator.eq, "==")
_register_comparison(operator.ne, "!=")
