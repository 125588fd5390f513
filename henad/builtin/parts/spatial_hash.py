"""Points sorted into the cells of a torus.

The cells decide the order in which a point meets its neighbours, and so the last bits of its sums. That is why their
size is worked out in float32, exactly like this.
"""

import math

import numpy as np
from numpy import float32

from henad.builtin.parts import Real

MOST_CELLS = 1 << 22


def hash_shape(width: Real, height: Real, cell_size: Real) -> tuple[int, int]:
    """The columns and rows of cells that are at least `cell_size` wide."""
    columns = max(1, int(float32(width) / float32(cell_size)))
    rows = max(1, int(float32(height) / float32(cell_size)))
    if columns * rows > MOST_CELLS:
        excess = math.sqrt(columns * rows / MOST_CELLS)
        return max(1, int(columns / excess)), max(1, int(rows / excess))
    return columns, rows


def cell_on_axis(position: Real, length: Real, cells: int) -> int:
    """The column or row of a position from 0 to `length`."""
    cell = int(float32(position) * (float32(1) / (float32(length) / float32(cells))))
    return cell if cell < cells else cell - cells


def reach_on_axis(radius: Real, length: Real, cells: int) -> int:
    return math.ceil(float32(radius) / (float32(length) / float32(cells)))


def window(cell: int, reach: int, cells: int) -> tuple[int, int]:
    """The start and stop of the columns or rows to search from `cell`. They may lie beyond an edge, and then wrap."""
    return (0, cells) if 2 * reach + 1 > cells else (cell - reach, cell + reach + 1)


def sort_by_cell(cells: np.ndarray, starts: np.ndarray, order: np.ndarray) -> None:
    """Afterwards `order[starts[c] : starts[c + 1]]` holds the points whose item in `cells` is `c`, ascending."""
    for cell in range(len(starts)):
        starts[cell] = 0
    for cell in cells:
        starts[cell] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for point in range(len(cells) - 1, -1, -1):
        starts[cells[point]] -= 1
        order[starts[cells[point]]] = point
