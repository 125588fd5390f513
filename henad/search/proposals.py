"""A record of what a method proposed.

Library arithmetic differs in its last bits between machines and versions, and a search would soon take another path. So
a method that uses any takes its genomes from a record, for as long as it has been told what the record's writer was.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from henad.search.genes import Genome


@dataclass(frozen=True)
class Recorded:
    """By candidate id: `genes[id, factor]`, and the method's history when it proposed them."""

    histories: np.ndarray
    genes: np.ndarray

    def genomes(self, first: int, count: int, history: int) -> list[Genome]:
        """Those of a batch, as far as they were proposed after the same history."""
        rows = slice(first, first + count)
        known = int(np.logical_and.accumulate(self.histories[rows] == history).sum())
        return list(map(tuple, self.genes[rows][:known].tolist()))


def extended(history: int, values: np.ndarray) -> int:
    """A history is a checksum of the search's settings and of all that it has been told, as the tables store that."""
    return zlib.crc32(np.where(np.isfinite(values), values + 0.0, np.inf).astype("<f8").tobytes(), history)
