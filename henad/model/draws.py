"""Seeds, streams and the draws made from them.

A stream is one `uint64` state. The mixing functions also take numpy arrays. Every constant is a `uint64`, because
numpy makes the result a float when one operand is signed.
"""

from typing import Any

import numpy as np
from numpy import uint64

from henad.compiler.marks import rare

UNCHECKED = True
U64 = Any  # a uint64 or an array of them

GOLDEN = uint64(0x9E3779B97F4A7C15)
MIX_ADD = uint64(0x73475CB40A568E8D)
MIX_A = uint64(0xBF58476D1CE4E5B9)
MIX_B = uint64(0x94D049BB133111EB)
LOW_32 = uint64(0xFFFFFFFF)

# Who draws from a keyed stream, and in which pass. A purpose is the sum of one of each.
ITEM, MODEL, CELL = 0, 3, 6
INITIAL, STEP, ACTION = 1, 2, 3

# For henad-0.3 streams.
ACTION_SALT = uint64(0x00AC71045EED0001)


def scramble(seed: U64) -> U64:
    """`mix_seed` without its guard against zero, which one seed in 2**64 needs."""
    mixed = seed + MIX_ADD
    mixed = (mixed ^ (mixed >> uint64(30))) * MIX_A
    mixed = (mixed ^ (mixed >> uint64(27))) * MIX_B
    return mixed ^ (mixed >> uint64(31))


def mix_seed(seed: U64) -> U64:
    mixed = scramble(seed)
    return mixed + MIX_ADD * uint64(mixed == uint64(0))


def xorshift64(state: U64) -> U64:
    state = state ^ (state << uint64(13))
    state = state ^ (state >> uint64(7))
    return state ^ (state << uint64(17))


def pass_key(seed: U64, purpose: int, number: int) -> U64:
    """The key of one pass under keyed streams. `number` is 0, the tick being left, or an `action_number`."""
    return mix_seed(mix_seed(mix_seed(uint64(seed)) + uint64(purpose) * GOLDEN) + uint64(number) * GOLDEN)


def action_number(action: int, firing: int) -> int:
    return (action << 32) + firing


def item_stream(key: U64, item: Any) -> U64:
    """The stream of one cell, agent or node in the pass with this key."""
    return scramble(key + uint64(item) * GOLDEN)


def chunk_stream(base: U64, tick: int, chunk: int) -> U64:
    """The stream of one row or chunk for one tick, under henad-0.3 streams."""
    return xorshift64((base ^ (uint64(tick) * GOLDEN) ^ (uint64(chunk) * MIX_A)) | uint64(1))


def next_base(base: U64, tick: int) -> U64:
    """The `base` of `chunk_stream` after the step that leaves `tick`."""
    return xorshift64(base ^ uint64(tick))


def action_stream(seed: U64) -> U64:
    """The one stream of all actions, under henad-0.3 streams."""
    return mix_seed(uint64(seed) ^ ACTION_SALT)


def next_bits(state: U64) -> tuple[U64, U64]:
    """The stream's next state, and a 32-bit word."""
    state = xorshift64(state)
    return state, state >> uint64(32)


def next_index(state: U64, count: Any) -> tuple[U64, Any]:
    """The stream's next state, and an unbiased index below `count`, which is below 2**32."""
    state, word = next_bits(state)
    product = word * uint64(count)
    if _is_biased(product, uint64(count)):
        state, product = redrawn(state, uint64(count))
    return state, np.int64(product >> uint64(32))


def _is_biased(product: U64, bound: U64) -> Any:
    return product & LOW_32 < bound and product & LOW_32 < uint64(1 << 32) % bound


@rare
def redrawn(state: U64, bound: U64) -> tuple[U64, U64]:
    while True:
        state, word = next_bits(state)
        if not _is_biased(word * bound, bound):
            return state, word * bound


@rare
def next_wide_index(state: U64, count: int) -> tuple[U64, int]:
    """`next_index` for a larger count."""
    while True:
        state, high = next_bits(state)
        state, low = next_bits(state)
        wide = int(np.int64(high >> uint64(1) << uint64(32) | low))
        if wide - wide % count <= 2**63 - 1 - count + 1:
            return state, wide % count


def threshold(chance: Any) -> U64:
    """A word is below this with the given chance."""
    return uint64(min(np.float64(chance) * 2.0**32, 2.0**32 - 1))
