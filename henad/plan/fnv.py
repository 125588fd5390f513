"""64-bit FNV-1a, the hash behind every identity in a result directory."""

from typing import Any

import numpy as np

from henad.jit import run_loop

START = 0xCBF29CE484222325
_PRIME = np.uint64(0x100000001B3)


def fnv1a(content: bytes | np.ndarray, start: int = START) -> int:
    """The hash of `content`, or of what came before it too if `start` is the hash of that."""
    array = np.frombuffer(content, np.uint8)
    state = np.array([start], np.uint64)
    run_loop(_absorb, state, array, large=len(array) > 100_000)
    return int(state[0])


def _absorb(state: np.ndarray, content: np.ndarray) -> None:
    hash: Any = state[0]
    for byte in content:
        hash = (hash ^ byte) * _PRIME
    state[0] = hash


def fnv1a_rows(rows: np.ndarray, start: int | np.ndarray) -> np.ndarray:
    """The hash of each row of a matrix of bytes."""
    hashes = np.empty(len(rows), np.uint64)
    hashes[:] = start
    for column in rows.T:
        hashes ^= column
        hashes *= _PRIME
    return hashes
