"""Short vectors of numbers for compiled code, where LLVM cannot vectorise a loop by itself.

A vector has a number type and a constant count of lanes, both free: LLVM splits it to suit the CPU. Operators work lane
by lane and never widen. A scalar beside a vector is converted to the vector's type, so `floats * 2` stays float32.
Comparisons give masks, which are vectors of booleans. Each float operation rounds once, as the scalar one does.

Indices count items from the start of a C-ordered array of any shape, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

Vector = Any  # for annotations
CACHE_LINE = 64

_INT, _WORD = ir.IntType(32), ir.IntType(64)


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = types.unliteral(dtype), lanes
        super().__init__(f"{self.dtype}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


class _Emitter:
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
        first = self.builder.insert_element(empty, self.context.cast(self.builder, value, given, kind.dtype), _INT(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_INT, kind.lanes)(None))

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


def _operation(typer: Callable[..., Any]) -> Any:
    """Make an intrinsic of a function from argument types to the result's type and an `emit(emitter, *values)`."""

    def define(typing_context: Any, *kinds: Any) -> Any:
        result, emit = typer(*kinds)
        return result(*kinds), lambda context, builder, signature, values: emit(
            _Emitter(context, builder, signature), *values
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


def _common(*kinds: Any) -> Any:
    """The one vector type among `kinds`, if the others are scalars."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    return vectors.pop() if len(vectors) == 1 and isinstance(next(iter(vectors)), VectorType) else None


def _by_number_type(kind: VectorType, floats: Any, signed: Any, unsigned: Any) -> Any:
    return floats if isinstance(kind.dtype, types.Float) else signed if kind.dtype in types.signed_domain else unsigned


@_operation
def load(array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` items from `index` on."""
    return VectorType(array.dtype, lanes.literal_value), lambda out, array, index, _: out.builder.load(
        out.address(array, index, out.result_type), align=1
    )


@_operation
def store(array: Any, index: Any, vector: Any) -> Any:
    """Write all lanes, from `index` on."""
    if vector.dtype != array.dtype:
        raise TypeError(f"cannot store {vector} in an array of {array.dtype}")

    def emit(out: _Emitter, array: Any, index: Any, vector: Any) -> None:
        out.builder.store(vector, out.address(array, index, vector.type), align=1)

    return types.none, emit


@_operation
def splat(value: Any, lanes: Any) -> Any:
    """`value` in every lane."""
    return VectorType(value, lanes.literal_value), lambda out, value, _: out.spread(value, out.kinds[0], out.result)


@_operation
def lane_numbers(dtype: Any, lanes: Any) -> Any:
    """0, 1, 2, ... in a type such as `numpy.int32`."""
    kind = VectorType(dtype.dtype, lanes.literal_value)
    return kind, lambda out, *_: out.result_type(list(range(kind.lanes)))


@_operation
def lane(vector: Any, index: Any) -> Any:
    return vector.dtype, lambda out, vector, index: out.builder.extract_element(vector, index)


@_operation
def select(mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Each lane from `chosen` where `mask` holds. If both are scalars, the result has the type of `chosen`."""
    kind = _common(chosen, otherwise) or VectorType(chosen, mask.lanes)
    return kind, lambda out, mask, first, second: out.builder.select(
        mask, out.spread(first, chosen, kind), out.spread(second, otherwise, kind)
    )


@_operation
def slide(earlier: Any, later: Any, count: Any) -> Any:
    """The last `count` lanes of `earlier`, then the first lanes of `later`. `count` is a constant."""
    start = later.lanes - count.literal_value
    picks = ir.VectorType(_INT, later.lanes)(list(range(start, start + later.lanes)))
    return later, lambda out, earlier, later, _: out.builder.shuffle_vector(earlier, later, picks)


@_operation
def compress(vector: Any, mask: Any) -> Any:
    """The lanes where `mask` holds, moved to the front, then zeros. It is fast only where the CPU has it built in."""
    return vector, lambda out, vector, mask: out.call("experimental.vector.compress", vector, mask, vector.type(None))


@_operation
def convert(vector: Any, dtype: Any) -> Any:
    """Each lane in a type such as `numpy.float32`. A float is cut towards zero, and must fit."""
    kind = VectorType(dtype.dtype, vector.lanes)
    wider = getattr(vector.dtype, "bitwidth", 1) < kind.dtype.bitwidth
    if isinstance(kind.dtype, types.Float):
        name = _by_number_type(vector, "fpext" if wider else "fptrunc", "sitofp", "uitofp")
    else:
        to_whole = "fptosi" if kind.dtype.signed else "fptoui"
        name = _by_number_type(vector, to_whole, "sext" if wider else "trunc", "zext" if wider else "trunc")
    return kind, lambda out, vector, _: getattr(out.builder, name)(vector, out.result_type)


@_operation
def reinterpret(vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    kind = VectorType(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)
    return kind, lambda out, vector, _: out.builder.bitcast(vector, out.result_type)


@_operation
def high_halves(vector: Any) -> Any:
    """The upper 32 bits of each 64-bit lane, as uint32. One shuffle, where a shift and a `convert` take several steps."""
    halves = ir.VectorType(_INT, 2 * vector.lanes)
    picks = ir.VectorType(_INT, vector.lanes)(list(range(1, halves.count, 2)))
    return VectorType(types.uint32, vector.lanes), lambda out, vector: out.builder.shuffle_vector(
        out.builder.bitcast(vector, halves), halves(None), picks
    )


@_operation
def mask_bits(mask: Any) -> Any:
    """A uint64 with bit `i` set where lane `i` holds. It is 0 if none does."""
    return types.uint64, lambda out, bits: out.builder.zext(out.builder.bitcast(bits, ir.IntType(mask.lanes)), _WORD)


@_operation
def bits_mask(word: Any) -> Any:
    """A mask with a lane for each bit of an integer."""
    return VectorType(types.boolean, word.bitwidth), lambda out, word: out.builder.bitcast(word, out.result_type)


@_operation
def total(vector: Any) -> Any:
    """The sum of a vector of integers, in their type."""
    return vector.dtype, lambda out, vector: out.call("vector.reduce.add", vector, returns=out.result_type)


@_operation
def popcount(value: Any) -> Any:
    """The number of set bits in an integer, or in each lane."""
    return types.unliteral(value), lambda out, value: out.call("ctpop", value)


@_operation
def trailing_zeros(value: Any) -> Any:
    """The place of the lowest set bit in an integer, or in each lane. For 0 it is the type's width."""
    return types.unliteral(value), lambda out, value: out.call("cttz", value, cgutils.false_bit)


@_operation
def sqrt(vector: Any) -> Any:
    return vector, lambda out, vector: out.call("sqrt", vector)


@_operation
def cpu_has(feature: Any) -> Any:
    """Whether the code is compiled for a CPU with this LLVM feature. The branch not taken costs nothing."""

    def emit(out: _Emitter, _: Any) -> Any:
        _triple, _cpu, features = out.context.codegen().magic_tuple()
        return out.result_type(f"+{feature.literal_value}" in features.split(","))

    return types.boolean, emit


@_operation
def scratch(length: Any, dtype: Any) -> Any:
    """An array of constant length on the stack, so each thread has its own. It starts unset and ends with the call."""

    def emit(out: _Emitter, *_: Any) -> Any:
        item = out.context.get_data_type(dtype.dtype)
        with out.builder.goto_entry_block():
            data = out.builder.alloca(item, length.literal_value)
        data.align = CACHE_LINE
        array, size = out.context.make_array(out.result)(out.context, out.builder), out.context.get_abi_sizeof(item)
        shape, strides = [_WORD(length.literal_value)], [_WORD(size)]
        out.context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    return types.Array(dtype.dtype, 1, "C"), emit


def _overload(functions: tuple[Any, ...], operands: int, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Give operators a meaning for vectors. Unlike `numba.extending.overload`, this compiles no function per use."""

    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, keywords: Any) -> Any:
            if len(kinds) == operands and (kind := _common(*kinds)):
                return (VectorType(types.boolean, kind.lanes) if compares else kind)(*kinds)
            return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        out, kind = _Emitter(context, builder, signature), _common(*signature.args)
        return emit(out, kind, *(out.spread(*pair, kind) for pair in zip(values, signature.args, strict=True)))

    scalars = (types.Number, types.Boolean)
    mixed = [pair for scalar in scalars for pair in ((VectorType, scalar), (scalar, VectorType))]
    for function in functions:
        infer_global(function)(Typing)
        for pattern in [(VectorType,) * operands, *(mixed if operands == 2 else [])]:
            lower_builtin(function, *pattern)(lower)


def _arithmetic(name: str, *instructions: str | None) -> None:
    def emit(out: _Emitter, kind: VectorType, left: Any, right: Any) -> Any:
        instruction = _by_number_type(kind, *instructions)
        if instruction is None:
            raise TypeError(f"{kind} has no operator '{name}'")
        return getattr(out.builder, instruction)(left, right)

    _overload((getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")), 2, emit)


def _comparison(function: Any, symbol: str) -> None:
    def emit(out: _Emitter, kind: VectorType, left: Any, right: Any) -> Any:
        floats = out.builder.fcmp_unordered if symbol == "!=" else out.builder.fcmp_ordered  # NaN differs from all
        return _by_number_type(kind, floats, out.builder.icmp_signed, out.builder.icmp_unsigned)(symbol, left, right)

    _overload((function,), 2, emit, compares=True)


def _negate(out: _Emitter, kind: VectorType, vector: Any) -> Any:
    return (
        out.builder.fneg(vector) if isinstance(kind.dtype, types.Float) else out.builder.sub(vector.type(None), vector)
    )


def _absolute(out: _Emitter, kind: VectorType, vector: Any) -> Any:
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
