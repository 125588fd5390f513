"""Reads many ranges of a file. A shard has one for each run, and threads would queue for the GIL after each."""

import os

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.library.primitives import c_function
from henad.compiler.marks import exported
from henad.compiler.structs import Ints, Struct

UNCHECKED = True


class _Ranges(Struct):
    starts: Ints
    lengths: Ints
    addresses: Ints


def read_ranges(descriptor: int, starts: np.ndarray, lengths: np.ndarray) -> memoryview | None:
    """One after another. None if the file ends before one does."""
    content, places = np.empty(lengths.sum(), np.uint8), np.cumsum(lengths) - lengths
    ranges, done = _Ranges(starts=starts.copy(), lengths=lengths.copy(), addresses=content.ctypes.data + places), 0
    while (done := compiled(_read_from)(ranges, descriptor, done)) < len(starts):
        if len(os.pread(descriptor, ranges.lengths[done], ranges.starts[done])) < ranges.lengths[done]:  # or raises
            return None
    return content.data


@exported
def _read_from(ranges: _Ranges, descriptor: int, first: int) -> int:
    """Returns the first range that was not read to its end, which is then what is left of it."""
    for each in range(first, len(ranges.starts)):
        address, length, start = ranges.addresses[each], ranges.lengths[each], ranges.starts[each]
        read = max(0, c_function("pread", int, descriptor, address, length, start))
        if read < length:
            ranges.addresses[each], ranges.lengths[each], ranges.starts[each] = (
                address + read,
                length - read,
                start + read,
            )
            return each
    return len(ranges.starts)
