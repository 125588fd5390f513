"""Lists the set bits of up to 64 words, without a branch for each bit."""

import functools
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.backends import native
from henad.compiler.library.primitives import call_generated, operation, poke
from henad.compiler.marks import static

UNCHECKED = True
WORD_BITS = 64
# A list has this many bytes for its words' numbers, and as many for the bits' places, with room to overrun.
CAPACITY = WORD_BITS * WORD_BITS + WORD_BITS
LIST_WORDS = 2 * CAPACITY // 8
# The list of all bits.
ALL_BITS: Any = np.stack(np.divmod(np.arange(CAPACITY), WORD_BITS)).astype(np.uint8).ravel()
_EACH_BYTE = 0x0101010101010101
# Item `byte` starts with the places of that byte's set bits.
_BYTE_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_PLACES: Any = np.argsort(1 - _BYTE_BITS, kind="stable").astype(np.uint8).view(np.int64).ravel()


def popcount(word: Any) -> int:
    return int(operation("ctpop", np.int64(word)))


def low_bits(count: int) -> Any:
    """A word with its lowest `count` bits set, for a count of 1 or more."""
    return operation("lshr", -1, max(WORD_BITS - count, 0))


@static
def _compressor() -> ir.Function | None:
    return _generated_compressor() if native.cpu_has("avx512vbmi2") else None


@functools.cache
def _generated_compressor() -> ir.Function:
    from henad.compiler.strategies.dataflow import Graph
    from henad.compiler.strategies.vector_loops import generate

    graph = Graph()
    end, word, number = parameters = list(map(graph.input, ("end", "word", "number")))
    numbers = graph.op("spread", "i8", graph.op("trunc", "i8", number), detail=WORD_BITS)
    is_set = graph.op("as_lanes", "bool", word, detail=WORD_BITS)
    places = graph.op("compress", "i8", graph.op("lane_numbers", "i8", detail=WORD_BITS), is_set)
    return generate(graph, "list bits", parameters, [(end, numbers), (graph("add", end, CAPACITY), places)])


def append_bits(listed: int, length: int, word: int, number: int) -> int:
    """To the list at this address. Returns the new length."""
    if _compressor() is not None:
        call_generated(_compressor(), listed + length, word, number)
        return length + popcount(word)
    places = _PLACES._data
    for shift in range(0, WORD_BITS, 8):
        byte = word >> shift & 255
        poke(listed + length, 0, number * _EACH_BYTE)
        poke(listed + length + CAPACITY, 0, places[byte] + shift * _EACH_BYTE)
        length += popcount(byte)
    return length


def list_bits(listed: int, words: Any, chosen: int) -> int:
    """Of `words[number]`, for each bit `number` of `chosen`. Returns how many."""
    length = 0
    while chosen:
        number = operation("cttz", chosen)
        length = append_bits(listed, length, words[number], number)
        chosen &= chosen - 1
    return length
