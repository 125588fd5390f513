"""Cells, and agents on them."""

from collections.abc import Iterator
from typing import Any

from numpy import int8, int32, uint32

from henad.compiler.library.primitives import RUN, for_gpu, map_tuple, rarely
from henad.compiler.marks import expanded, outlined, static
from henad.compiler.strategies import TILE
from henad.errors import Refused
from henad.kernels.agents.queries import Found, Whole, query
from henad.kernels.agents.world.mixins import MOVES, NONE, Mixin, column, scalar, serves
from henad.kernels.turns import has_threads, in_any_order

UNCHECKED = True

_NEGATIVE_RADIUS = "a radius must be 0 or more"
_BY_KIND = ("agents", "has")
_SEARCHES = (*_BY_KIND, "near", "empty", "empty_cell")


class Bins(Mixin):
    """A doubly linked list of the agents in each bin. On a grid, the bins are the cells."""

    bin = column(int32, "agents")
    next = column(int32, "agents")
    previous = column(int32, "agents")
    first = column(int32, "bins")
    sharers = scalar()  # the agents that are not first in their bins

    @serves(*_SEARCHES)
    def empty_bins(self, count: int) -> None:
        self.resize("bins", count + RUN)  # a run of them is read whole
        self.sharers = 0
        for bin in range(count):
            self.first[bin] = NONE

    @serves(*_SEARCHES)
    def enter_bin(self, row: int) -> None:
        bin = self.bin[row]
        head = self.first[bin]
        self.next[row], self.previous[row], self.first[bin] = head, NONE, row
        self.count_sharers(head != NONE)
        if head != NONE:
            self.previous[head] = row

    @serves(*_SEARCHES)
    def leave_bin(self, row: int) -> None:
        before, after = self.previous[row], self.next[row]
        self.count_sharers(-((before != NONE) | (after != NONE)))
        if before == NONE:
            self.first[self.bin[row]] = after
        else:
            self.next[before] = after
        if after != NONE:
            self.previous[after] = before

    @expanded
    def count_sharers(self, change: int) -> None:
        if not for_gpu():  # whose searches do not ask, and whose threads would race
            self.sharers += change


class Cells(Mixin):
    columns = scalar()
    rows = scalar()
    cell_count = scalar()
    # Multiplying by the one and shifting by the other divides a cell's number by `columns`.
    reciprocal = scalar(uint32)
    reciprocal_bits = scalar()
    # For `strategies/loops/quiet_tiles.py`.
    awake = column(int8, "tiles")
    tile_inputs = column(int, "tile inputs", 32)

    @outlined
    def reset_cells(self, columns: int, rows: int) -> None:
        if columns < 1 or rows < 1 or columns > (2**31 - 1) // rows:
            raise Refused("a grid needs at least one cell, and fewer than 2**31")
        self.columns, self.rows, self.cell_count = columns, rows, columns * rows
        self.reciprocal_bits = 31 + (columns - 1).bit_length()
        self.reciprocal = ((1 << self.reciprocal_bits) + columns - 1) // columns
        self.resize("cells", self.cell_count)
        self.resize("tiles", self.cell_count // TILE + 1)
        self.reset_cell_streams()
        for cell in range(self.cell_count):
            self.cells.row(self, cell)._reset_()

    def count_cells(self) -> int:
        return int(self.cell_count)

    def nth_cell(self, index: int) -> int:
        return index

    def is_cell(self, cell: int) -> bool:
        return True

    @query(length="count_cells", item="nth_cell", is_fixed=True, whole=Whole("cells", "count_cells", "is_cell"))
    @outlined
    def all_cells(self, found: Found) -> None:
        found.reserve(self.cell_count)
        for cell in range(self.cell_count):
            found.add(cell, True)

    def cell_at(self, x: int, y: int) -> int:
        if not (0 <= x < self.columns and 0 <= y < self.rows):
            if not self.torus:
                raise IndexError("there is no cell there, since the grid does not wrap")
            x, y = x % self.columns, y % self.rows
        return int(y * self.columns + x)

    def wrapped(self, place: int, side: int) -> int:
        """`place` is at most one side away."""
        place += side * (place < 0)
        return place - side * (place >= side)

    def offsets(self, place: int, side: int, back: int, on: int) -> tuple[int, int]:
        """The range of steps along one axis, within these limits, that reaches each place once by its shortest way."""
        most_back, most_on = ((side - 1) >> 1, side >> 1) if self.torus else (place, side - 1 - place)
        return -min(back, most_back), min(on, most_on) + 1

    @static
    def is_adjacent(self, dx: int, dy: int) -> bool:
        return self.steps(dx, dy) == 1

    def steps(self, dx: int, dy: int) -> int:
        if self.neighbourhood == "hex":  # in axial coordinates
            return max(abs(dx), abs(dy), abs(dx + dy))
        return abs(dx) + abs(dy) if self.neighbourhood == "von_neumann" else max(abs(dx), abs(dy))

    def reach_in_row(self, dy: int, radius: int) -> tuple[int, int]:
        """The steps to the left and to the right that are within `radius`, from `dy` rows down."""
        if self.neighbourhood == "hex":
            return radius + min(dy, 0), radius - max(dy, 0)
        return (radius - abs(dy), radius - abs(dy)) if self.neighbourhood == "von_neumann" else (radius, radius)

    def steps_on_torus(self, dx: int, dy: int) -> int:
        """Among hexagons, the long way round one axis can be the shortest."""
        return min(
            self.steps(dx, dy),
            self.steps(dx - self.columns * (1 if dx > 0 else -1), dy),
            self.steps(dx, dy - self.rows * (1 if dy > 0 else -1)),
        )

    def locate(self, cell: int) -> tuple[int, int]:
        """Its column and row."""
        y = (cell & 0x7FFFFFFF) * self.reciprocal >> (self.reciprocal_bits & 63)  # the masks tell LLVM their sizes
        return int(cell - y * self.columns), int(y)

    def is_inland(self, x: int, y: int) -> bool:
        return bool(0 < x < self.columns - 1 and 0 < y < self.rows - 1)

    def runs(self, cell: int, radius: int) -> Iterator[tuple[int, int]]:
        """The cells within `radius`, row by row, as the first and the number of up to `RUN` that follow each other."""
        if radius < 0:
            raise ValueError(_NEGATIVE_RADIUS)
        columns, rows, (x, y) = self.columns, self.rows, self.locate(cell)
        top, bottom = self.offsets(y, rows, radius, radius)
        if radius < RUN // 2 and radius <= x < columns - radius and self.neighbourhood != "hex":  # one run for each row
            for dy in range(top, bottom):
                reach = self.reach_in_row(dy, radius)[0]
                yield self.wrapped(y + dy, rows) * columns + x - reach, 2 * reach + 1
            return
        for dy in range(top, bottom):
            start = self.wrapped(y + dy, rows) * columns
            if self.neighbourhood == "hex" and self.torus and radius >= min(columns, rows) >> 1:
                for dx in range(*self.offsets(x, columns, radius, radius)):
                    yield start + self.wrapped(x + dx, columns), int(self.steps_on_torus(dx, dy) <= radius)
                continue
            left, right = self.offsets(x, columns, *self.reach_in_row(dy, radius))
            while left < right:
                first = self.wrapped(x + left, columns) if self.torus else x + left
                count = min(min(right - left, columns - first), RUN)
                yield start + first, count
                left += count

    def each_in_block(self, cell: int, radius: int, with_centre: bool) -> Iterator[int]:
        """The cells of `runs`, one at a time."""
        if radius < 0:
            raise ValueError(_NEGATIVE_RADIUS)
        columns, rows, (x, y) = self.columns, self.rows, self.locate(cell)
        may_go_round = self.neighbourhood == "hex" and self.torus
        for dy in range(*self.offsets(y, rows, radius, radius)):
            start = (self.wrapped(y + dy, rows) if self.torus else y + dy) * columns
            reach = (radius, radius) if may_go_round else self.reach_in_row(dy, radius)
            for dx in range(*self.offsets(x, columns, *reach)):
                if (with_centre or dx or dy) and (not may_go_round or self.steps_on_torus(dx, dy) <= radius):
                    yield start + (self.wrapped(x + dx, columns) if self.torus else x + dx)

    @query(walk="each_in_block", is_fixed=True)
    def block(self, found: Found, cell: int, radius: int, with_centre: bool) -> None:
        if radius != 1 or rarely(not self.is_inland(*self.locate(cell))):  # so lanes leave out the border
            self.add_any_block(found, cell, radius, with_centre)
            return
        found.reserve(9)
        for dy in (-1, 0, 1):  # by far the most common case, and it unrolls
            for dx in (-1, 0, 1):
                if self.is_adjacent(dx, dy) or dx == dy == 0:
                    found.add(cell + dy * self.columns + dx, self.is_adjacent(dx, dy) or with_centre)

    @outlined
    def add_any_block(self, found: Found, cell: int, radius: int, with_centre: bool) -> None:
        for first, count in self.runs(cell, radius):
            if with_centre or not first <= cell < first + count:
                found.add_run(first, count)
            else:
                found.add_run(first, cell - first)
                found.add_run(cell + 1, first + count - cell - 1)


class GridSpace(Mixin):
    goal = column(int32, "agents")  # the cell, which in a parallel pass is not yet the bin
    tenants = column(int32, "tenancies")  # by cell, then by kind
    # Whether vector lanes have left its turn to the method itself.
    agent_is_left_over = column(bool, "agents")
    cell_is_left_over = column(bool, "cells")

    def reset_space(self) -> None:
        self.reset_cells(*map_tuple(self.cells_along, self.given_size()))
        self.empty_bins(self.cell_count)
        self.reset_tenants()

    @serves(*_BY_KIND)
    def reset_tenants(self) -> None:
        self.resize("tenancies", 0)
        self.resize("tenancies", self.cell_count * self.kind_count)

    @serves(*_BY_KIND)
    def count_tenant(self, row: int, change: int) -> None:
        self.tenants[self.bin[row] * self.kind_count + self.kind[row]] += change

    def cells_along(self, side: float) -> int:
        return int(side) if 0 <= side < 2**31 else 0

    def place(self, row: int, cell: int) -> int:
        self.bin[row] = self.goal[row] = cell
        self.enter_bin(row)
        self.count_tenant(row, 1)
        return row

    def leave_space(self, row: int) -> None:
        self.leave_bin(row)
        self.count_tenant(row, -1)

    def move(self, row: int, cell: int) -> None:
        self.check_alive(row)
        self.leave_space(row)
        self.place(row, cell)

    @serves(*MOVES)
    def settle_moves(self) -> None:
        self.relist_movers()
        for row in in_any_order(self.top) if not (for_gpu() and self.keeps_lists()) else ():
            self.bin[row] = self.goal[row]

    @serves(*_SEARCHES)
    def keeps_lists(self) -> bool:
        return True

    @serves(*_SEARCHES)
    def relist_movers(self) -> None:
        if has_threads():
            self.relist_movers_on_threads()
            return
        for row in range(self.top):
            if self.is_mover(row):
                self.move(row, self.goal[row])

    def is_mover(self, row: int) -> bool:
        return bool(self.goal[row] != self.bin[row])

    def count_occupants(self, cell: int, kinds: int) -> int:
        total = 0
        for kind in self.kind_numbers:
            total += self.tenants[cell * self.kind_count + kind] * ((kinds >> kind) & 1)
        return total

    def add_occupants(self, found: Found, first: int, kinds: int, skipped: int) -> None:
        """Of the cell where the row `first` is the latest arrival."""
        row = first
        while row != NONE:
            found.reserve(1)
            found.add(row, self.is_kind(row, kinds) & (row != skipped))
            row = self.next[row]

    def each_occupant(self, cell: int, kinds: int) -> Iterator[int]:
        row = self.first[cell]
        while row != NONE:
            if self.is_kind(row, kinds):
                yield row
            row = self.next[row]

    def each_around(self, cell: int, radius: int, kinds: int, skipped: int) -> Iterator[int]:
        for other in self.each_in_block(cell, radius, True):
            for row in self.each_occupant(other, kinds):
                if row != skipped:
                    yield row

    @query(length="count_occupants", walk="each_occupant")
    def occupants(self, found: Found, cell: int, kinds: int) -> None:
        self.add_occupants(found, self.first[cell], kinds, NONE)

    @query(walk="each_around")
    def around(self, found: Found, cell: int, radius: int, kinds: int, skipped: int) -> None:
        if radius == 0:
            self.add_occupants(found, self.first[cell], kinds, skipped)
        elif radius == 1 and not self.sharers and self.first[cell] == skipped and self.is_inland(*self.locate(cell)):
            found.reserve(8)
            for dy in (-1, 0, 1):
                for dx in (-1, 0, 1):
                    if self.is_adjacent(dx, dy):
                        row = self.first[cell + dy * self.columns + dx]
                        found.add(row, (row >= 0) & self.is_kind(row * (row >= 0), kinds))
        elif kinds == self.all_kinds and not self.sharers:
            self.add_latest_arrivals(found, cell, radius, skipped)
        else:
            self.add_around(found, cell, radius, kinds, skipped)

    @outlined
    def add_latest_arrivals(self, found: Found, cell: int, radius: int, skipped: int) -> None:
        """One of each cell. Whether a cell is empty is often a toss-up, so there is no branch on that."""
        for first, count in self.runs(cell, radius):
            found.add_from(self.first, first, count, NONE, skipped)

    @query()
    def latest_arrivals(self, found: Found, cell: int, radius: int) -> None:
        self.add_latest_arrivals(found, cell, radius, NONE)

    @outlined
    def add_around(self, found: Found, cell: int, radius: int, kinds: int, skipped: int) -> None:
        for first in self.latest_arrivals(cell, radius):
            self.add_occupants(found, first, kinds, skipped)

    def empty_cell(self, rng: Any) -> int:
        """By rejection, so that the draws stay aligned between two runs whose grids differ a little."""
        while True:
            for _ in range(self.cell_count):
                cell: int = rng.next_index(self.cell_count)
                if self.first[cell] == NONE:
                    return cell
            self.check_room()

    @outlined
    def check_room(self) -> None:
        for cell in range(self.cell_count):
            if self.first[cell] == NONE:
                return
        raise ValueError("no cell is empty")
