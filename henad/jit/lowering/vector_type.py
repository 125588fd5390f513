"""The numba type behind `henad.jit.vector`, and its operators."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from henad.jit.lowering.operations import BIT, Emitter


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = types.unliteral(dtype), lanes
        super().__init__(f"{self.dtype}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


def common_type(*kinds: Any) -> Any:
    """The one vector type among `kinds`, if the others are scalars."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    return vectors.pop() if len(vectors) == 1 and isinstance(next(iter(vectors)), VectorType) else None


def by_number_type(kind: VectorType, floats: Any, signed: Any, unsigned: Any) -> Any:
    return floats if isinstance(kind.dtype, types.Float) else signed if kind.dtype in types.signed_domain else unsigned


def _overload(functions: tuple[Any, ...], operands: int, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Give operators a meaning for vectors. Unlike `numba.extending.overload`, this compiles no function per use."""

    def result_type(*kinds: Any) -> Any:
        kind = common_type(*kinds)
        return VectorType(types.boolean, kind.lanes) if kind and compares else kind

    typer = (lambda left, right: result_type(left, right)) if operands == 2 else (lambda vector: result_type(vector))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        out, kind = Emitter(context, builder, signature), common_type(*signature.args)
        return emit(out, kind, *(out.spread(*pair, kind) for pair in zip(values, signature.args, strict=True)))

    scalars = (types.Number, types.Boolean)
    mixed = [pair for scalar in scalars for pair in ((VectorType, scalar), (scalar, VectorType))]
    for function in functions:
        type_callable(function)(lambda context: typer)
        for pattern in [(VectorType,) * operands, *(mixed if operands == 2 else [])]:
            lower_builtin(function, *pattern)(lower)


def _arithmetic(name: str, *instructions: str | None) -> None:
    def emit(out: Emitter, kind: VectorType, left: Any, right: Any) -> Any:
        instruction = by_number_type(kind, *instructions)
        if instruction is None:
            raise TypeError(f"{kind} has no operator '{name}'")
        return getattr(out.builder, instruction)(left, right)

    _overload((getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")), 2, emit)


def _comparison(function: Any, symbol: str) -> None:
    def emit(out: Emitter, kind: VectorType, left: Any, right: Any) -> Any:
        floats = out.builder.fcmp_unordered if symbol == "!=" else out.builder.fcmp_ordered  # NaN differs from all
        return by_number_type(kind, floats, out.builder.icmp_signed, out.builder.icmp_unsigned)(symbol, left, right)

    _overload((function,), 2, emit, compares=True)


def _negate(out: Emitter, kind: VectorType, vector: Any) -> Any:
    return (
        out.builder.fneg(vector) if isinstance(kind.dtype, types.Float) else out.builder.sub(vector.type(None), vector)
    )


def _absolute(out: Emitter, kind: VectorType, vector: Any) -> Any:
    if isinstance(kind.dtype, types.Float):
        return out.call("fabs", vector)
    return out.call("abs", vector, BIT(0)) if kind.dtype.signed else vector


# The instructions for floats, signed and unsigned integers. A shift count must be below the type's width.
_arithmetic("add", "fadd", "add", "add")
_arithmetic("sub", "fsub", "sub", "sub")
_arithmetic("mul", "fmul", "mul", "mul")
_arithmetic("truediv", "fdiv", None, None)
_arithmetic("and", None, "and_", "and_")
_arithmetic("or", None, "or_", "or_")
_arithmetic("xor", None, "xor", "xor")
_arithmetic("lshift", None, "shl", "shl")
_arithmetic("rshift", None, "ashr", "lshr")
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.gt, ">")
_comparison(operator.ge, ">=")
_comparison(operator.eq, "==")
_comparison(operator.ne, "!=")
_overload((operator.neg,), 1, _negate)
_overload((abs,), 1, _absolute)
_overload((operator.invert,), 1, lambda out, kind, vector: out.builder.not_(vector))
