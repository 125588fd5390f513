"""A wrapping grid held as planes of one bit a cell.

A word holds 64 cells of a row, lowest bit first, and bits past the grid's width are 0. A plane is stored column of
words by column of words, so a vector holds consecutive rows at any width. The word before a column and the word after
it repeat its last and first row (`wrap_rows`). Other words between columns may hold anything.

Work is dealt in tiles, each a band of rows in one column.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from henad.jit.helpers import helper, inlined
from henad.jit.state import Record
from henad.jit.vector import CACHE_LINE, Vector, high_halves, lane_numbers, load, mask_bits, slide
from henad.kernels.kernel import View
from henad.model.draws import GOLDEN, U64, scramble, threshold, xorshift64
from henad.model.stats import Color

WIDTH, HEIGHT = 0, 1  # the first parameters of every grid model
WORD_BITS = 64
LANES = 8
ALL_BITS = uint64(2**64 - 1)


def new_grid(values: np.ndarray, tile_rows: int, cells_per_job: int) -> Record:
    """The geometry that a kernel's planes share. `tile_rows` is a multiple of `LANES`."""
    width, height = int(values[WIDTH]), int(values[HEIGHT])
    columns, bands = -(-width // WORD_BITS), -(-height // tile_rows)
    return Record(
        width=width,
        height=height,
        columns=columns,
        pitch=-(-height // LANES) * LANES + LANES,
        bands=bands,
        tile_rows=tile_rows,
        tiles=columns * bands,
        jobs=min(columns * bands, -(-columns * WORD_BITS * height // cells_per_job)),
    )


def new_plane(grid: Record) -> np.ndarray:
    """Zeros, with each column at the start of a cache line."""
    length = LANES + grid.columns * grid.pitch
    words = np.zeros(length + LANES, uint64)
    return words[-words.ctypes.data % CACHE_LINE // words.itemsize :][:length]


def unpack(grid: Record, plane: np.ndarray) -> np.ndarray:
    """The plane as zeros and ones, `[y, x]`."""
    rows = np.ascontiguousarray(plane[LANES:].reshape(grid.columns, grid.pitch)[:, : grid.height].T, "<u8")
    return np.unpackbits(rows.view(np.uint8), axis=1, count=grid.width, bitorder="little")


def view(cells: np.ndarray, palette: tuple[Color, ...]) -> View:
    return View(grid=cells, grid_palette=palette, arrays={"cells": cells.copy()})


@inlined
def word_index(grid: Record, column: int, row: int) -> int:
    return LANES + column * grid.pitch + row


@inlined
def low_bits(count: int) -> U64:
    """A word with its lowest `count` bits set, for a count of 1 or more."""
    return ALL_BITS >> uint64(max(WORD_BITS - count, 0))


class Tile(NamedTuple):
    """Where a tile lies.

    Attributes:
        top: The index of its first word. `west` and `east` are those of the words on either side.
        last_bit: The place of the last cell in each of its words. `west_last_bit` is that in the words to the west.
        first_cell: `y * width + x` of its first cell.
    """

    rows: int
    top: int
    west: int
    east: int
    last_bit: int
    west_last_bit: int
    first_cell: int


@inlined
def around(index: int, count: int) -> tuple[int, int, int]:
    """The index before, itself and the index after, in a ring of `count`."""
    return index - 1 if index > 0 else count - 1, index, index + 1 if index + 1 < count else 0


@inlined
def column_and_band(grid: Record, number: int) -> tuple[int, int]:
    column = int(np.int64(np.uint32(number) // np.uint32(grid.bands)))  # far cheaper than a signed 64-bit division
    return column, number - column * grid.bands


@inlined
def any_around(grid: Record, by_tile: np.ndarray, number: int) -> bool:
    """Whether `by_tile` is other than 0 for this tile or one that touches it."""
    column, band = column_and_band(grid, number)
    found = 0
    for near_column in around(column, grid.columns):
        for near_band in around(band, grid.bands):
            found |= by_tile[uint64(near_column * grid.bands + near_band)]
    return found != 0


@inlined
def tile_at(grid: Record, number: int) -> Tile:
    column, band = column_and_band(grid, number)
    west, _, east = around(column, grid.columns)
    row = band * grid.tile_rows
    return Tile(
        min(grid.tile_rows, grid.height - row),
        word_index(grid, column, row),
        word_index(grid, west, row),
        word_index(grid, east, row),
        min(WORD_BITS, grid.width - column * WORD_BITS) - 1,
        min(WORD_BITS, grid.width - west * WORD_BITS) - 1,
        row * grid.width + column * WORD_BITS,
    )


@inlined
def tiles_of_jobs(grid: Record, first: int, stop: int) -> range:
    return range(first * grid.tiles // grid.jobs, stop * grid.tiles // grid.jobs)


@inlined
def wrap_rows(grid: Record, plane: np.ndarray) -> None:
    """Call this before counting neighbours in a plane that has changed."""
    for column in range(grid.columns):
        top = word_index(grid, column, 0)
        plane[top - 1], plane[top + grid.height] = plane[top + grid.height - 1], plane[top]


@inlined
def add_bits(first: Vector, second: Vector, third: Vector) -> tuple[Vector, Vector]:
    """The ones and the twos of the sum, bit by bit."""
    return first ^ second ^ third, (first & second) | (third & (first ^ second))


@inlined
def row_sums(plane: np.ndarray, tile: Tile, row: int) -> tuple[Vector, Vector]:
    """For `LANES` rows of a tile from `row` on, each cell plus those to its west and east: the ones and the twos."""
    cells = load(plane, tile.top + row, LANES)
    west = (cells << 1) | (load(plane, tile.west + row, LANES) >> tile.west_last_bit)
    east = (cells >> 1) | ((load(plane, tile.east + row, LANES) & 1) << tile.last_bit)
    return add_bits(west, cells, east)


@inlined
def block_sums(earlier: tuple[Vector, Vector], below: tuple[Vector, Vector]) -> tuple[Vector, Vector, Vector, Vector]:
    """The sum of the 3 by 3 block around each cell of `LANES` rows: the ones, twos, fours and eights.

    `below` is the `row_sums` from the second of those rows on, and `earlier` that of the `LANES` rows before these.
    Bits past the grid's width may hold anything.
    """
    ones, carried_twos = add_bits(slide(earlier[0], below[0], 2), slide(earlier[0], below[0], 1), below[0])
    twos, fours = add_bits(slide(earlier[1], below[1], 2), slide(earlier[1], below[1], 1), below[1])
    carried_fours = twos & carried_twos
    return ones, twos ^ carried_twos, fours ^ carried_fours, fours & carried_fours


@inlined
def first_words(key: U64, cell: int, offsets: Vector) -> Vector:
    """The first word that each of the cells `cell + offsets` draws in the pass with this key."""
    return high_halves(xorshift64(scramble(offsets * GOLDEN + (key + uint64(cell) * GOLDEN))))


@helper
def fill(grid: Record, plane: np.ndarray, key: U64, chance: float) -> None:
    """Set each cell with this chance, and clear the others."""
    limit = threshold(np.float32(chance))
    for number in range(grid.tiles):
        tile = tile_at(grid, number)
        for row in range(tile.rows):
            words = first_words(key, tile.first_cell + row * grid.width, lane_numbers(uint64, WORD_BITS))
            plane[tile.top + row] = mask_bits(words < limit) & low_bits(tile.last_bit + 1)
