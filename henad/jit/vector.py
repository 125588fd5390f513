"""Short vectors of numbers for compiled code, where LLVM cannot vectorise a loop by itself.

A vector has a number type and a constant count of lanes, both free: LLVM splits it to suit the CPU. Operators work lane
by lane and never widen. A scalar beside a vector is converted to the vector's type, so `floats * 2` stays float32.
Comparisons give masks, which are vectors of booleans. Each float operation rounds once, as the scalar one does.

Indices count items from the start of a C-ordered array of any shape, and are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from henad.jit.vector_type import INT, WORD, Emitter, VectorType, by_number_type, common_type, operation

Vector = Any  # for annotations
CACHE_LINE = 64


@operation
def load(array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` items from `index` on."""
    return VectorType(array.dtype, lanes.literal_value), lambda out, array, index, _: out.builder.load(
        out.address(array, index, out.result_type), align=1
    )


@operation
def store(array: Any, index: Any, vector: Any) -> Any:
    """Write all lanes, from `index` on."""
    if vector.dtype != array.dtype:
        raise TypeError(f"cannot store {vector} in an array of {array.dtype}")

    def emit(out: Emitter, array: Any, index: Any, vector: Any) -> None:
        out.builder.store(vector, out.address(array, index, vector.type), align=1)

    return types.none, emit


@operation
def splat(value: Any, lanes: Any) -> Any:
    """`value` in every lane."""
    return VectorType(value, lanes.literal_value), lambda out, value, _: out.spread(value, out.kinds[0], out.result)


@operation
def lane_numbers(dtype: Any, lanes: Any) -> Any:
    """0, 1, 2, ... in a type such as `numpy.int32`."""
    kind = VectorType(dtype.dtype, lanes.literal_value)
    return kind, lambda out, *_: out.result_type(list(range(kind.lanes)))


@operation
def lane(vector: Any, index: Any) -> Any:
    return vector.dtype, lambda out, vector, index: out.builder.extract_element(vector, index)


@operation
def select(mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Each lane from `chosen` where `mask` holds. If both are scalars, the result has the type of `chosen`."""
    kind = common_type(chosen, otherwise) or VectorType(chosen, mask.lanes)
    return kind, lambda out, mask, first, second: out.builder.select(
        mask, out.spread(first, chosen, kind), out.spread(second, otherwise, kind)
    )


@operation
def slide(earlier: Any, later: Any, count: Any) -> Any:
    """The last `count` lanes of `earlier`, then the first lanes of `later`. `count` is a constant."""
    start = later.lanes - count.literal_value
    picks = ir.VectorType(INT, later.lanes)(list(range(start, start + later.lanes)))
    return later, lambda out, earlier, later, _: out.builder.shuffle_vector(earlier, later, picks)


@operation
def compress(vector: Any, mask: Any) -> Any:
    """The lanes where `mask` holds, moved to the front, then zeros. It is fast only where the CPU has it built in."""
    return vector, lambda out, vector, mask: out.call("experimental.vector.compress", vector, mask, vector.type(None))


@operation
def convert(vector: Any, dtype: Any) -> Any:
    """Each lane in a type such as `numpy.float32`. A float is cut towards zero, and must fit."""
    kind = VectorType(dtype.dtype, vector.lanes)
    wider = getattr(vector.dtype, "bitwidth", 1) < kind.dtype.bitwidth
    if isinstance(kind.dtype, types.Float):
        name = by_number_type(vector, "fpext" if wider else "fptrunc", "sitofp", "uitofp")
    else:
        to_whole = "fptosi" if kind.dtype.signed else "fptoui"
        name = by_number_type(vector, to_whole, "sext" if wider else "trunc", "zext" if wider else "trunc")
    return kind, lambda out, vector, _: getattr(out.builder, name)(vector, out.result_type)


@operation
def high_halves(vector: Any) -> Any:
    """The upper 32 bits of each 64-bit lane, as uint32. Faster than a shift and a `convert`."""
    halves = ir.VectorType(INT, 2 * vector.lanes)
    picks = ir.VectorType(INT, vector.lanes)(list(range(1, halves.count, 2)))
    return VectorType(types.uint32, vector.lanes), lambda out, vector: out.builder.shuffle_vector(
        out.builder.bitcast(vector, halves), halves(None), picks
    )


@operation
def mask_bits(mask: Any) -> Any:
    """A uint64 with bit `i` set where lane `i` holds. It is 0 if none does."""
    return types.uint64, lambda out, bits: out.builder.zext(out.builder.bitcast(bits, ir.IntType(mask.lanes)), WORD)


@operation
def bits_mask(word: Any) -> Any:
    """A mask with a lane for each bit of an integer."""
    return VectorType(types.boolean, word.bitwidth), lambda out, word: out.builder.bitcast(word, out.result_type)


@operation
def popcount(value: Any) -> Any:
    """The number of set bits in an integer, or in each lane."""
    return types.unliteral(value), lambda out, value: out.call("ctpop", value)


@operation
def trailing_zeros(value: Any) -> Any:
    """The place of the lowest set bit in an integer, or in each lane. For 0 it is the type's width."""
    return types.unliteral(value), lambda out, value: out.call("cttz", value, cgutils.false_bit)


@operation
def cpu_has(feature: Any) -> Any:
    """Whether the code is compiled for a CPU with this LLVM feature. The branch not taken costs nothing."""

    def emit(out: Emitter, _: Any) -> Any:
        _triple, _cpu, features = out.context.codegen().magic_tuple()
        return out.result_type(f"+{feature.literal_value}" in features.split(","))

    return types.boolean, emit


@operation
def scratch(length: Any, dtype: Any) -> Any:
    """An array of constant length on the stack, so each thread has its own. It starts unset and ends with the call."""

    def emit(out: Emitter, *_: Any) -> Any:
        item = out.context.get_data_type(dtype.dtype)
        with out.builder.goto_entry_block():
            data = out.builder.alloca(item, length.literal_value)
        data.align = CACHE_LINE
        array, size = out.context.make_array(out.result)(out.context, out.builder), out.context.get_abi_sizeof(item)
        shape, strides = [WORD(length.literal_value)], [WORD(size)]
        out.context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    return types.Array(dtype.dtype, 1, "C"), emit
