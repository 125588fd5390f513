"""Sums for stats go block by block: each block from zero in its own precision, then the blocks' totals in float64."""

from typing import Any

import numpy as np

SUM_BLOCK = 8192

# The total of the finished blocks, and that of the current one. The whole is the sum of the two.
Sum = tuple[float, Any]


def plus(running: Sum, index: int, term: Any) -> Sum:
    """Add the term with this index, the next in order."""
    finished, current = running
    return (finished + np.float64(current), term) if index % SUM_BLOCK == 0 else (finished, current + term)


def whole(running: Sum) -> float:
    return float(running[0] + np.float64(running[1]))
