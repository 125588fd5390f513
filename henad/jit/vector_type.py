"""The numba type behind `henad.jit.vector`, and its operators."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

INT, WORD = ir.IntType(32), ir.IntType(64)


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = types.unliteral(dtype), lanes
        super().__init__(f"{self.dtype}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


class Emitter:
    """Emits the instructions of one operation. `kinds` holds the numba types of its arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.result = signature.args, signature.return_type
        self.result_type = context.get_value_type(self.result)

    def spread(self, value: Any, given: Any, kind: VectorType) -> Any:
        """`value` as a vector of type `kind`."""
        if given == kind:
            return value
        empty = self.context.get_value_type(kind)(None)
        first = self.builder.insert_element(empty, self.context.cast(self.builder, value, given, kind.dtype), INT(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(INT, kind.lanes)(None))

    def address(self, array: Any, index: Any, vector_type: Any) -> Any:
        """The address of an item. The array and the index are the operation's first two arguments."""
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, array).data
        index = self.context.cast(self.builder, index, self.kinds[1], types.int64)
        return self.builder.bitcast(self.builder.gep(data, [index]), vector_type.as_pointer())

    def call(self, name: str, *values: Any, returns: Any = None) -> Any:
        """Call an LLVM intrinsic that is overloaded on the type of its first argument."""
        first = values[0].type
        suffix = f"v{first.count}{first.element.intrinsic_name}" if isinstance(first, ir.VectorType) else first
        kind = ir.FunctionType(returns or first, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.{suffix}")
        return self.builder.call(function, values)


def operation(typer: Callable[..., Any]) -> Any:
    """Make an intrinsic of a function from argument types to the result's type and an `emit(emitter, *values)`."""

    def define(typing_context: Any, *kinds: Any) -> Any:
        result, emit = typer(*kinds)
        return result(*kinds), lambda context, builder, signature, values: emit(
            Emitter(context, builder, signature), *values
        )

    # numba reads the number of arguments from the signature.
    by_count: list[Any] = [
        lambda context, first: define(context, first),
        lambda context, first, second: define(context, first, second),
        lambda context, first, second, third: define(context, first, second, third),
    ]
    definition = by_count[typer.__code__.co_argcount - 1]
    definition.__name__, definition.__qualname__, definition.__doc__ = typer.__name__, typer.__name__, typer.__doc__
    return intrinsic(prefer_literal=True)(definition)


def common_type(*kinds: Any) -> Any:
    """The one vector type among `kinds`, if the others are scalars."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    return vectors.pop() if len(vectors) == 1 and isinstance(next(iter(vectors)), VectorType) else None


def by_number_type(kind: VectorType, floats: Any, signed: Any, unsigned: Any) -> Any:
    return floats if isinstance(kind.dtype, types.Float) else signed if kind.dtype in types.signed_domain else unsigned


def _overload(functions: tuple[Any, ...], operands: int, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Give operators a meaning for vectors. Unlike `numba.extending.overload`, this compiles no function per use."""

    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, keywords: Any) -> Any:
            if len(kinds) == operands and (kind := common_type(*kinds)):
                return (VectorType(types.boolean, kind.lanes) if compares else kind)(*kinds)
            return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        out, kind = Emitter(context, builder, signature), common_type(*signature.args)
        return emit(out, kind, *(out.spread(*pair, kind) for pair in zip(values, signature.args, strict=True)))

    scalars = (types.Number, types.Boolean)
    mixed = [pair for scalar in scalars for pair in ((VectorType, scalar), (scalar, VectorType))]
    for function in functions:
        infer_global(function)(Typing)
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
    return out.call("abs", vector, cgutils.false_bit) if kind.dtype.signed else vector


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
