"""Reads many ranges of files. A shard has one for each run, and threads would queue for the GIL after each."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.library.primitives import c_function
from henad.compiler.marks import exported
from henad.compiler.structs import Ints, Struct
from henad.errors import HenadError
from henad.store.csv_text import Texts

UNCHECKED = True
# Reading this much between two ranges is quicker than another call of the system.
_LONGEST_GAP_READ = 1 << 10


class KnownFile(NamedTuple):
    path: Path
    inode: int | None


class _Reads(Struct):
    starts: Ints
    lengths: Ints
    addresses: Ints


def read_ranges(files: Sequence[KnownFile], owners: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Texts:
    """Each range is in the file whose index `owners` has. Neighbours are read together. One file is open at a time."""
    places = np.zeros(len(starts), np.int64)
    if not len(rows := np.flatnonzero(lengths)):
        return Texts(b"", places, places)
    # As if the files followed each other, far apart.
    spacing = int((starts + lengths).max()) + 2 * _LONGEST_GAP_READ
    firsts = owners[rows].astype(np.int64) * spacing + starts[rows]
    order = np.argsort(firsts, kind="stable")
    rows, firsts = rows[order], firsts[order]
    ends = np.maximum.accumulate(firsts + lengths[rows])
    is_first = np.append(True, firsts[1:] - ends[:-1] > _LONGEST_GAP_READ)
    read_starts = firsts[is_first]
    read_lengths = ends[np.append(is_first[1:], True)] - read_starts
    content, read_places = np.empty(read_lengths.sum(), np.uint8), np.cumsum(read_lengths) - read_lengths
    places[rows] = firsts + (read_places - read_starts)[np.cumsum(is_first) - 1]

    numbers, offsets = np.divmod(read_starts, spacing)
    reads = _Reads(starts=offsets, lengths=read_lengths, addresses=content.ctypes.data + read_places)
    bounds = [*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(numbers)]
    for first, stop in itertools.pairwise(bounds):
        _read_file(files[numbers[first]], reads, first, stop)
    return Texts(content.data, places, places + lengths)


def _read_file(file: KnownFile, reads: _Reads, first: int, stop: int) -> None:
    descriptor = os.open(file.path, os.O_RDONLY)
    try:
        is_same = os.fstat(descriptor).st_ino == file.inode
        while is_same and (first := compiled(_read_from)(reads, descriptor, first, stop)) < stop:
            # Python tells an error from the file's end, and from a read that was only interrupted.
            is_same = len(os.pread(descriptor, reads.lengths[first], reads.starts[first])) == reads.lengths[first]
    finally:
        os.close(descriptor)
    if not is_same:
        raise HenadError(f"'{file.path}' changed while it was being read; try again")


@exported
def _read_from(reads: _Reads, descriptor: int, first: int, stop: int) -> int:
    """Returns the first that was not read to its end, which is then what is left of it."""
    for each in range(first, stop):
        address, length, start = reads.addresses[each], reads.lengths[each], reads.starts[each]
        done = max(0, c_function("pread", int, descriptor, address, length, start))
        if done < length:
            reads.addresses[each], reads.lengths[each], reads.starts[each] = address + done, length - done, start + done
            return each
    return stop
