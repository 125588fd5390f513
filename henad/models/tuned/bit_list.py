"""Turns words into a list of their set bits, without a branch for each bit."""

import numpy as np
from numpy import uint8, uint16, uint64

from henad.jit import inlined
from henad.jit.vector import (
    bits_mask,
    compress,
    convert,
    cpu_has,
    lane_numbers,
    load,
    popcount,
    store,
    trailing_zeros,
)
from henad.model.draws import U64

# Row `byte` starts with the places of that byte's set bits.
_PLACES = np.argsort(np.unpackbits(~np.arange(256, dtype=uint8)[:, None], axis=1, bitorder="little"), stable=True)
_PLACES = _PLACES.astype(uint16)


@inlined
def append_bits(places: np.ndarray, length: int, word: U64, base: int) -> int:
    """Append `base + place` for each set bit and return the new length. It may write 64 items, whatever the word."""
    if cpu_has("avx512vbmi2"):
        store(places, length, convert(compress(lane_numbers(uint8, 64), bits_mask(word)), uint16) + base)
        return length + np.int64(popcount(word))
    for shift in range(0, 64, 8):
        byte = (word >> uint64(shift)) & uint64(255)
        store(places, length, load(_PLACES, byte * uint64(8), 8) + base + shift)
        length += np.int64(popcount(byte))
    return length


@inlined
def list_bits(places: np.ndarray, words: np.ndarray, first: int, chosen: U64) -> int:
    """List `64 * i + place` for the set bits of `words[first + i]`, for each bit `i` of `chosen`. Returns how many."""
    length = 0
    while chosen:
        index = np.int64(trailing_zeros(chosen))
        length = append_bits(places, length, words[uint64(first + index)], 64 * index)
        chosen &= chosen - uint64(1)
    return length
