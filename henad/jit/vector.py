"""Short vectors of numbers for compiled code, where LLVM cannot vectorise a loop by itself.

A vector has a number type and a constant count of lanes, both free: LLVM splits it to suit the CPU. Operators work lane
by lane and never widen. A scalar beside a vector is converted to the vector's type, so `floats * 2` stays float32.
Comparisons give masks, which are vectors of booleans. Each float operation rounds once, as the scalar one does.

Indices count items from the start of a C-ordered array of any shape, and are not checked. Python cannot call
these functions: `lowering/vector.py` gives them their meaning.
"""

from typing import Any

import numpy as np

Vector = Any  # for annotations
CACHE_LINE = 64


def load(array: np.ndarray, index: Any, lanes: int) -> Vector:
    """The `lanes` items from `index` on."""


def store(array: np.ndarray, index: Any, vector: Vector) -> None:
    """Write all lanes, from `index` on."""


def splat(value: Any, lanes: int) -> Vector:
    """`value` in every lane."""


def lane_numbers(dtype: type, lanes: int) -> Vector:
    """0, 1, 2, ... in a type such as `numpy.int32`."""


def lane(vector: Vector, index: int) -> Any:
    """The number in one lane."""


def select(mask: Vector, chosen: Any, otherwise: Any) -> Vector:
    """Each lane from `chosen` where `mask` holds. If both are scalars, the result has the type of `chosen`."""


def slide(earlier: Vector, later: Vector, count: int) -> Vector:
    """The last `count` lanes of `earlier`, then the first lanes of `later`. `count` is a constant."""


def compress(vector: Vector, mask: Vector) -> Vector:
    """The lanes where `mask` holds, moved to the front, then zeros. It is fast only where the CPU has it built in."""


def convert(vector: Vector, dtype: type) -> Vector:
    """Each lane in a type such as `numpy.float32`. A float is cut towards zero, and must fit."""


def high_halves(vector: Vector) -> Vector:
    """The upper 32 bits of each 64-bit lane, as uint32. Faster than a shift and a `convert`."""


def mask_bits(mask: Vector) -> Any:
    """A uint64 with bit `i` set where lane `i` holds. It is 0 if none does."""


def bits_mask(word: Any) -> Vector:
    """A mask with a lane for each bit of an integer."""


def popcount(value: Any) -> Any:
    """The number of set bits in an integer, or in each lane."""


def trailing_zeros(value: Any) -> Any:
    """The place of the lowest set bit in an integer, or in each lane. For 0 it is the type's width."""


def cpu_has(feature: str) -> Any:
    """Whether the code is compiled for a CPU with this LLVM feature. The branch not taken costs nothing."""


def scratch(length: int, dtype: type) -> Any:
    """An array of constant length on the stack, so each thread has its own. It starts unset and ends with the call."""
