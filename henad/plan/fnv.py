"""64-bit FNV-1a, the hash behind every identity in a result directory."""

from typing import Any

import numpy as np

from henad.compiler.exports import run_loop
from henad.compiler.marks import exported
from henad.compiler.structs import Bytes, Struct, Words

START = 0xCBF29CE484222325
_PRIME = np.uint64(0x100000001B3)


class _Hashing(Struct):
    hash: Words
    content: Bytes


def fnv1a(content: bytes | np.ndarray, start: int = START) -> int:
    """The hash of `content`, or of what came before it too if `start` is the hash of that."""
    hashing = _Hashing(hash=np.array([start], np.uint64), content=np.frombuffer(content, np.uint8))
    run_loop(_absorb, hashing, large=len(hashing.content) > 100_000)
    return int(hashing.hash[0])


@exported
def _absorb(hashing: _Hashing) -> None:
    hash: Any = hashing.hash[0]
    for byte in hashing.content:
        hash = (hash ^ byte) * _PRIME
    hashing.hash[0] = hash


def fnv1a_rows(rows: np.ndarray, start: int | np.ndarray) -> np.ndarray:
    """The hash of each row of a matrix of bytes."""
    hashes = np.empty(len(rows), np.uint64)
    hashes[:] = start
    for column in rows.T:
        hashes ^= column
        hashes *= _PRIME
    return hashes
