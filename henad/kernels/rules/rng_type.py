"""`Rng` in compiled code. Three draws are emitted directly, and the others are compiled from `Rng`'s methods."""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from henad.errors import unknown
from henad.kernels.rules.objects import Emit, ObjectType, primitive
from henad.kernels.rules.pipeline import callee
from henad.model.rng import STAR, Rng, new_stream, state_of, stream_at

_WORD = ir.IntType(64)


class RngType(ObjectType):
    """A pointer to a stream's state. A subclass with another layout overrides `state_pointer`."""

    # If set, the name of the memory that holds the states. LLVM then knows that a draw writes to no other region.
    region = ""

    def state_pointer(self, context: Any, builder: Any, value: Any) -> Any:
        return value

    def method(self, name: str) -> Any:
        return _compiled_method(name)

    def missing(self, name: str) -> str:
        return str(unknown("draw", name, (draw for draw in _METHODS if draw[0] != "_")))


RNG = RngType("rng")
_METHODS = [name for name, value in vars(Rng).items() if callable(value) and name not in ("__init__", "_advance")]
_INLINED = ("next_float", "chance", "uniform", "randrange", "randint", "_below", "choice")


@functools.cache
def _compiled_method(name: str) -> Any:
    if name not in _METHODS:
        return None
    if name in ("next_bits", "next_index", "random"):
        return getattr(Rng, name)
    return callee(getattr(Rng, name), inline=name in _INLINED)


@register_model(RngType)
class _RngModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: RngType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


def _emit_advance(context: Any, builder: Any, kind: RngType, rng: Any) -> Any:
    pointer = kind.state_pointer(context, builder, rng)
    state = loaded = builder.load(pointer)
    for shift, bits in ((builder.shl, 13), (builder.lshr, 7), (builder.shl, 17)):
        state = builder.xor(state, shift(state, _WORD(bits)))
    stored = builder.store(state, pointer)
    if kind.region:
        metadata = builder.module.add_metadata
        region = metadata([kind.region, metadata(["henad"]), _WORD(0)])
        for access in (loaded, stored):
            access.set_metadata("tbaa", metadata([region, region, _WORD(0)]))
    return state


@primitive(Rng.next_bits)
def _next_bits(rng: RngType) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        return builder.lshr(_emit_advance(context, builder, rng, values[0]), _WORD(32))

    return types.int64, emit


@primitive(Rng.random)
def _random(rng: RngType) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        bits = builder.lshr(builder.mul(_emit_advance(context, builder, rng, values[0]), _WORD(STAR)), _WORD(11))
        return builder.fmul(builder.sitofp(bits, ir.DoubleType()), ir.DoubleType()(2.0**-53))

    return types.float64, emit


@primitive(Rng.next_index)
def _next_index(rng: RngType, count: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        bound = context.cast(builder, values[1], count, types.uint64)
        draw, doubt, done = (builder.append_basic_block(name) for name in ("draw", "doubt", "done"))
        builder.branch(draw)
        builder.position_at_end(draw)
        product = builder.mul(builder.lshr(_emit_advance(context, builder, rng, values[0]), _WORD(32)), bound)
        low = builder.and_(product, _WORD(2**32 - 1))
        builder.cbranch(builder.icmp_unsigned(">=", low, bound), done, doubt).set_weights([99, 1])
        builder.position_at_end(doubt)
        builder.cbranch(builder.icmp_unsigned(">=", low, builder.urem(_WORD(2**32), bound)), done, draw)
        builder.position_at_end(done)
        return builder.lshr(product, _WORD(32))

    return types.int64, emit


@primitive(new_stream)
def _new_stream(state: Any) -> tuple[Any, Emit]:
    return RNG, lambda context, builder, values: cgutils.alloca_once_value(builder, values[0])


@primitive(stream_at)
def _stream_at(states: Any, index: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        return builder.gep(context.make_array(states)(context, builder, values[0]).data, [values[1]])

    return RNG, emit


@primitive(state_of)
def _state_of(rng: RngType) -> tuple[Any, Emit]:
    return types.uint64, lambda context, builder, values: builder.load(rng.state_pointer(context, builder, values[0]))
