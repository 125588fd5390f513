"""`henad.jit.vector` in compiled code."""

from typing import Any

from llvmlite import ir
from numba import types

from henad.compiler.backends import native
from henad.jit import vector as declared
from henad.jit.lowering.operations import BIT, INT, WORD, Emitter, constant, operation
from henad.jit.lowering.vector_type import VectorType, by_number_type, common_type


@operation(declared.load)
def _load(array: Any, index: Any, lanes: Any) -> Any:
    return VectorType(array.dtype, constant(lanes)), lambda out, array, index, _: out.builder.load(
        out.address(array, index, out.result_type), align=1
    )


@operation(declared.store)
def _store(array: Any, index: Any, vector: Any) -> Any:
    if vector.dtype != array.dtype:
        raise TypeError(f"cannot store {vector} in an array of {array.dtype}")

    def emit(out: Emitter, array: Any, index: Any, vector: Any) -> None:
        out.builder.store(vector, out.address(array, index, vector.type), align=1)

    return types.none, emit


@operation(declared.splat)
def _splat(value: Any, lanes: Any) -> Any:
    return VectorType(value, constant(lanes)), lambda out, value, _: out.spread(value, out.kinds[0], out.result)


@operation(declared.lane_numbers)
def _lane_numbers(dtype: Any, lanes: Any) -> Any:
    kind = VectorType(dtype.dtype, constant(lanes))
    return kind, lambda out, *_: out.result_type(list(range(kind.lanes)))


@operation(declared.lane)
def _lane(vector: Any, index: Any) -> Any:
    return vector.dtype, lambda out, vector, index: out.builder.extract_element(vector, index)


@operation(declared.select)
def _select(mask: Any, chosen: Any, otherwise: Any) -> Any:
    kind = common_type(chosen, otherwise) or VectorType(chosen, mask.lanes)
    return kind, lambda out, mask, first, second: out.builder.select(
        mask, out.spread(first, chosen, kind), out.spread(second, otherwise, kind)
    )


@operation(declared.slide)
def _slide(earlier: Any, later: Any, count: Any) -> Any:
    start = later.lanes - constant(count)
    picks = ir.VectorType(INT, later.lanes)(list(range(start, start + later.lanes)))
    return later, lambda out, earlier, later, _: out.builder.shuffle_vector(earlier, later, picks)


@operation(declared.compress)
def _compress(vector: Any, mask: Any) -> Any:
    return vector, lambda out, vector, mask: out.call("experimental.vector.compress", vector, mask, vector.type(None))


@operation(declared.convert)
def _convert(vector: Any, dtype: Any) -> Any:
    kind = VectorType(dtype.dtype, vector.lanes)
    wider = getattr(vector.dtype, "bitwidth", 1) < kind.dtype.bitwidth
    if isinstance(kind.dtype, types.Float):
        name = by_number_type(vector, "fpext" if wider else "fptrunc", "sitofp", "uitofp")
    else:
        to_whole = "fptosi" if kind.dtype.signed else "fptoui"
        name = by_number_type(vector, to_whole, "sext" if wider else "trunc", "zext" if wider else "trunc")
    return kind, lambda out, vector, _: getattr(out.builder, name)(vector, out.result_type)


@operation(declared.high_halves)
def _high_halves(vector: Any) -> Any:
    halves = ir.VectorType(INT, 2 * vector.lanes)
    picks = ir.VectorType(INT, vector.lanes)(list(range(1, halves.count, 2)))
    return VectorType(types.uint32, vector.lanes), lambda out, vector: out.builder.shuffle_vector(
        out.builder.bitcast(vector, halves), halves(None), picks
    )


@operation(declared.mask_bits)
def _mask_bits(mask: Any) -> Any:
    return types.uint64, lambda out, bits: out.builder.zext(out.builder.bitcast(bits, ir.IntType(mask.lanes)), WORD)


@operation(declared.bits_mask)
def _bits_mask(word: Any) -> Any:
    return VectorType(types.boolean, word.bitwidth), lambda out, word: out.builder.bitcast(word, out.result_type)


@operation(declared.popcount)
def _popcount(value: Any) -> Any:
    return types.unliteral(value), lambda out, value: out.call("ctpop", value)


@operation(declared.trailing_zeros)
def _trailing_zeros(value: Any) -> Any:
    return types.unliteral(value), lambda out, value: out.call("cttz", value, BIT(0))


@operation(declared.cpu_has)
def _cpu_has(feature: Any) -> Any:
    is_there = native.cpu_has(constant(feature))
    return types.boolean, lambda out, _: out.result_type(is_there)


@operation(declared.scratch)
def _scratch(length: Any, dtype: Any) -> Any:
    items = constant(length)

    def emit(out: Emitter, *_: Any) -> Any:
        with out.builder.goto_entry_block():
            data = out.builder.alloca(out.context.get_data_type(dtype.dtype), items)
        data.align = declared.CACHE_LINE
        return out.array(data, [WORD(items)])

    return types.Array(dtype.dtype, 1, "C"), emit
