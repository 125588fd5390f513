"""Lists the set bits of up to 64 words, without a branch for each bit."""

from typing import NamedTuple

import numpy as np
from numpy import uint8, uint64

from henad.jit.helpers import inlined
from henad.jit.vector import bits_mask, compress, cpu_has, lane_numbers, load, popcount, splat, store, trailing_zeros
from henad.model.draws import U64

CAPACITY = 64 * 64
# Row `byte` starts with the places of that byte's set bits.
_PLACES = np.argsort(np.unpackbits(~np.arange(256, dtype=uint8)[:, None], axis=1, bitorder="little"), stable=True)
_PLACES = _PLACES.astype(uint8)


class BitList(NamedTuple):
    """For each set bit, the number of its word and its place in that word. Both arrays hold `CAPACITY` bytes."""

    words: np.ndarray
    places: np.ndarray


@inlined
def append_bits(bits: BitList, length: int, word: U64, number: int) -> int:
    """Append the set bits of one word and return the new length. It overwrites up to 64 items, whatever the word."""
    store(bits.words, length, splat(uint8(number), 64))
    if cpu_has("avx512vbmi2"):
        store(bits.places, length, compress(lane_numbers(uint8, 64), bits_mask(word)))
        return length + int(np.int64(popcount(word)))
    for shift in range(0, 64, 8):
        byte = (word >> uint64(shift)) & uint64(255)
        store(bits.places, length, load(_PLACES, byte * uint64(8), 8) + shift)
        length += int(np.int64(popcount(byte)))
    return length


@inlined
def list_bits(bits: BitList, words: np.ndarray, first: int, chosen: U64) -> int:
    """List the set bits of `words[first + number]`, for each bit `number` of `chosen`. Returns how many."""
    length = 0
    while chosen:
        number = int(np.int64(trailing_zeros(chosen)))
        length = append_bits(bits, length, words[uint64(first + number)], number)
        chosen &= chosen - uint64(1)
    return length
