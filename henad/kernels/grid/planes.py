"""Steps a grid that is held as planes of one bit for each cell, by a `Circuit`.

A word holds 64 cells of a row, lowest bit first, and bits past the grid's width are 0. A plane is stored column by
column of words, so that a vector holds consecutive rows at any width. The words before and after a column have what
lies beyond its ends, and one more column has what lies outside a grid that does not wrap. A tile is a band of rows in
one column.

The planes are a cache of the cells. A cell in a state that the circuit lacks, or one that gives up, makes that tick go
by the plain rule.
"""

from typing import Any

import numpy as np

from henad.compiler.library.primitives import (
    address_of,
    call_generated,
    checkpoint,
    machine,
    map_tuple,
    peek,
    select,
    stack_buffer,
)
from henad.compiler.marks import expanded, outlined
from henad.compiler.state import SCALARS, Column
from henad.kernels.compiled import Open
from henad.kernels.grid.bit_lists import WORD_BITS, low_bits, popcount
from henad.kernels.grid.plane_codes import GAVE_UP, IS_ACTIVE, LANES, PlaneCodes
from henad.kernels.grid.tile_tests import Tile, make_tests
from henad.kernels.members import items

UNCHECKED = True
_MOST_SETBACKS = 4  # in a run, after which it keeps to the plain rule
_CACHE_LINE = 64


def plane_columns() -> dict[str, Column]:
    sizes = "columns", "bands", "pitch", "plane_words", "first_word", "tiles", "tiles_per_job", "tile_jobs"
    progress = "side", "has_planes", "lacks_cells", "steps_planes", "gave_up", "setbacks"
    scalars = {name: Column(int, SCALARS) for name in (*sizes, *progress)}
    # Each has two sides, for this tick and the next. A tile is active if it has just changed or made a test.
    return scalars | {"planes": Column(int, "planes"), "is_active": Column(np.uint8, "tiles")}


def allocate_planes(world: Any, circuit: PlaneCodes) -> None:
    world.columns, world.bands = -(-world.width // WORD_BITS), -(-world.height // circuit.tile_rows)
    world.pitch, world.tiles = -(-world.height // LANES) * LANES + LANES, world.columns * world.bands
    world.plane_words = LANES + (world.columns + 1) * world.pitch
    world.tiles_per_job = -(-circuit.cells_per_job // (WORD_BITS * min(world.height, circuit.tile_rows)))
    world.tile_jobs = -(-world.tiles // world.tiles_per_job)
    world.state.resize("planes", 2 * circuit.planes * world.plane_words + LANES)
    world.state.resize("tiles", 2 * world.tiles)
    words = world.state.array(type(world).planes)
    world.first_word = -words.ctypes.data % _CACHE_LINE // words.itemsize
    planes = words[world.first_word :][: len(words) - LANES].reshape(2, circuit.planes, -1)
    for plane in range(circuit.planes):
        planes[:, plane, -world.pitch - 1 :] = -(world.outside_code >> plane & 1)


class BitPlanes(Open):
    circuit: Any = None
    outside_code = 0
    side: int
    has_planes: int
    lacks_cells: int

    @expanded
    def word(self, side: int, plane: int, column: int, row: int) -> int:
        planes_before = side * self.circuit.planes + plane
        return int(self.first_word + planes_before * self.plane_words + LANES + column * self.pitch + row)

    def cells_across(self, column: int) -> int:
        return min(WORD_BITS, int(self.width) - column * WORD_BITS)

    @expanded
    def address(self, side: int, plane: int, column: int, row: int) -> int:
        return int(peek(machine("state"), self.planes.word) + 8 * self.word(side, plane, column, row))

    # Between cells and planes

    def pack(self) -> bool:
        """Returns whether every cell is in one of the circuit's states."""
        strangers, rows = 0, self.circuit.tile_rows
        for top in range(0, self.height, rows):
            for column in range(self.columns):
                strangers |= call_generated(
                    self.circuit.packer,
                    self.place(top, column * WORD_BITS),
                    self.width + 2,
                    min(rows, self.height - top),
                    low_bits(self.cells_across(column)),
                    self.address(self.side, 0, column, top),
                    8 * self.plane_words,
                )
        self.wake_tiles()
        return not strangers

    def unpack(self) -> None:
        if self.circuit is not None and self.lacks_cells:
            self.write_cells()
            self.join_edges()
            self.lacks_cells = 0

    @outlined
    def write_cells(self) -> None:
        for y in range(self.height):
            for column in range(self.columns):
                start, words = self.place(y, column * WORD_BITS), self.words_at(self.word(self.side, 0, column, y))
                for x in range(self.cells_across(column)):
                    cell = self.circuit.states[0]
                    for code, state in self.circuit.coded_states[1:]:
                        cell = select(self.with_code(words, code) >> x & 1, state, cell)
                    self.store_state(start + x, cell)

    @expanded
    def store_state(self, place: int, state: Any) -> None:
        for field, value in map_tuple(lambda *both: both, self.format.fields, state):
            items(self, field.now)[place] = value

    def words_at(self, word: int) -> Any:
        return map_tuple(lambda plane: self.planes[word + plane * self.plane_words], self.circuit.plane_numbers)

    @expanded
    def with_code(self, words: Any, code: int) -> int:
        """The cells in these words that have this code. That includes bits past the width, for 0."""
        cells = -1
        for plane in self.circuit.plane_numbers:
            cells &= words[plane] ^ (code >> plane & 1) - 1
        return cells

    def count_in_planes(self, state: Any) -> int:
        total = 0
        for code, fields in self.circuit.coded_states:
            if fields[0] == state:
                total += self.count_code(code)
        return total

    @outlined
    def count_code(self, code: int) -> int:
        total = 0
        for column in range(self.columns):
            top, inside = self.word(self.side, 0, column, 0), low_bits(self.cells_across(column))
            for word in range(top, top + self.height):
                total += popcount(self.with_code(self.words_at(word), code) & inside)
        return total

    # A tick

    def wake_tiles(self) -> None:
        for tile in range(2 * self.tiles):
            self.is_active[tile] = 1

    def can_step_planes(self) -> bool:
        if not self.table_is_sound or self.setbacks >= _MOST_SETBACKS:
            return False
        if not self.has_planes:
            self.has_planes = int(self.pack())
            self.setbacks += 1 - self.has_planes
        return bool(self.has_planes)

    def open_tick(self) -> int:
        """Returns the number of jobs."""
        any_active = 0
        for tile in range(self.side * self.tiles, (self.side + 1) * self.tiles):
            any_active |= self.is_active[tile]
        if not any_active:
            return 0
        for plane in range(self.circuit.planes):
            outside = -(self.outside_code >> plane & 1)
            for column in range(self.columns):
                top = self.word(self.side, plane, column, 0)
                end = top + self.height
                self.planes[top - 1], self.planes[end] = (
                    (self.planes[end - 1], self.planes[top]) if self.wraps else (outside, outside)
                )
        self.gave_up = 0
        return int(self.tile_jobs)

    def close_tick(self) -> bool:
        """Returns whether the tick is done."""
        if self.gave_up:
            self.setbacks += 1
        else:
            self.side, self.lacks_cells = 1 - self.side, 1
        return not self.gave_up

    def step_tiles(self, first: int, stop: int) -> None:
        circuit, tiles, bands = self.circuit, self.tiles, self.bands
        scratch = address_of(stack_buffer(int, circuit.scratch_words + LANES)) + _CACHE_LINE - 1 & -_CACHE_LINE
        column, band = divmod(first * self.tiles_per_job, bands) if first else (0, 0)
        for number in range(first * self.tiles_per_job, min(stop * self.tiles_per_job, tiles)):
            checkpoint()
            flags = self.step_tile(column, band, scratch) if self.is_near_activity(column, band) else 0
            self.is_active[(1 - self.side) * tiles + number] = flags & IS_ACTIVE
            if flags & GAVE_UP:
                self.gave_up = 1
            band += 1
            if band == bands:
                column, band = column + 1, 0

    def is_near_activity(self, column: int, band: int) -> bool:
        """If not, nothing can happen in the tile, and both sides of the planes already agree."""
        start, found = self.side * self.tiles, 0
        if self.is_active[start + column * self.bands + band]:
            return True
        for near_column in _around(column, self.columns):
            for near_band in _around(band, self.bands):
                found |= self.is_active[start + near_column * self.bands + near_band]
        return found != 0

    def step_tile(self, column: int, band: int, scratch: int) -> int:
        side, top = self.side, band * self.circuit.tile_rows
        tile = Tile(top, column * WORD_BITS, min(self.circuit.tile_rows, self.height - top))
        west, _, east = _around(column, self.columns)
        if not self.wraps:
            west, east = column - 1 if column else self.columns, column + 1
        flags = 0
        for stage in self.circuit.stages:
            flags |= call_generated(
                stage.run,
                self.address(side, 0, column, top),
                self.address(side, 0, west, top),
                self.address(side, 0, east, top),
                self.address(1 - side, 0, column, top),
                8 * self.plane_words,
                tile.rows,
                self.cells_across(column) - 1,
                WORD_BITS - 1 if west == self.columns else self.cells_across(west) - 1,
                scratch,
            )
            has_tested = False
            for group in stage.tests:
                has_tested |= make_tests(self, group, tile, scratch)
            if not has_tested:
                break
        return flags


def _around(index: int, count: int) -> tuple[int, int, int]:
    """The index before, itself and the index after, in a ring of `count`."""
    return index - 1 if index > 0 else count - 1, index, index + 1 if index + 1 < count else 0
