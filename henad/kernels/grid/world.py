"""The routines of a grid model: passes over its cells, and the author's functions that they call."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import uint64

from henad.compiler.library.primitives import (
    blame,
    call_generated,
    call_in_mode,
    checkpoint,
    each_type,
    for_gpu,
    independently,
    is_compiled,
    map_tuple,
    mismatch,
    one_of_all,
    rarely,
    reinterpret,
    stack_buffer,
)
from henad.compiler.marks import expanded, outlined
from henad.compiler.runtime import heap
from henad.kernels.access import READING
from henad.kernels.grid.bound_rules import BoundRule
from henad.kernels.grid.planes import BitPlanes
from henad.kernels.members import items
from henad.kernels.turns import in_any_order
from henad.model import draws
from henad.model.draws import ACTION, INITIAL, ITEM, MODEL, STEP, item_stream, pass_key
from henad.model.rng import Rng

UNCHECKED = True
# Where henad-0.3 streams start in a run without a seed.
UNSEEDED_STREAM = uint64(0xDEADBEEFCAFE1234)
RETURNS_NO_CELL = "a function of the whole grid assigns into it, as in grid[y, x] = value, and returns no cell or array"


class GridRoutines(BitPlanes):
    """The class that `CompiledGrid` makes of it adds the columns, the author's functions and the settings."""

    table_filler: Any = None
    table_entries = 0
    has_table: int

    @expanded
    def place(self, y: int, x: int) -> int:
        return int((y + 1) * (self.width + 2) + x + 1)

    def cell_count(self) -> int:
        return int(self.width * self.height)

    def each_cell(self) -> Iterator[tuple[int, int]]:
        """Its row and column. A GPU may spread the turns of a loop over these among its threads."""
        if for_gpu():
            for cell in range(self.cell_count()):
                yield self.located(one_of_all(cell, "cells", (self.cell_count, None, self.cell_count, None)))
        else:
            for y in range(self.height):
                for x in range(self.width):
                    yield y, x

    def located(self, cell: int) -> tuple[int, int]:
        y = int(uint64(cell) // uint64(self.width))
        return y, cell - y * self.width

    def cell_at(self, y: int, x: int) -> Any:
        return self.format.load(self, self.place(y, x))

    def neighbours(self, y: int, x: int) -> Any:
        return map_tuple(lambda offset: self.format.load(self, self.place(y + offset[0], x + offset[1])), self.offsets)

    def store(self, place: int, cell: Any) -> None:
        for field, part in map_tuple(_paired, self.format.fields, self.format.parts(cell)):
            items(self, field.now)[place] = field.checked(part)

    def init(self, seed: uint64, seeded: int) -> None:
        self.seed, self.tick = seed, 0
        self.lacks_cells = self.setbacks = 0
        self.stream = draws.mix_seed(seed) if seeded else UNSEEDED_STREAM
        if not self.first_rule.per_cell:
            self.clear()
        self.change(self.first_rule, INITIAL, 0)
        self.base, self.stream = self.stream, draws.action_stream(seed)

    def clear(self) -> None:
        for field in self.format.fields:
            for y in range(self.height):
                for x in range(self.width):
                    items(self, field.now)[self.place(y, x)] = field.type(0)

    def step(self, tick: int, stage: int) -> int:
        if stage == 0:
            self.tick, self.key = tick, pass_key(self.seed, ITEM + STEP, tick)
            self.refresh_table()
            self.steps_planes = int(self.circuit is not None and self.can_step_planes())
            if self.circuit is not None and self.steps_planes:
                return self.open_tick()
        elif not self.steps_planes:
            self.show_next()
            self.base = draws.next_base(self.base, tick)
            return 0
        elif self.circuit is not None and self.close_tick():
            return 0
        self.leave_planes()
        return self.cell_count() if for_gpu() else int(self.jobs)

    def leave_planes(self) -> None:
        self.unpack()
        self.has_planes = self.steps_planes = 0

    def refresh_table(self) -> None:
        """After a change in what the strategies have worked out ahead."""
        if self.table_filler is None:
            return
        is_stale = self.table_follows_tick or not self.has_table
        for index in range(self.parameter_count):
            bits = reinterpret(self.values[index], int)
            is_stale, self.tabled_values[index] = is_stale or bits != self.tabled_values[index], bits
        if is_stale:
            self.has_table, self.table_is_sound = 1, call_generated(self.table_filler)
            self.wake_tiles()

    def work(self, first: int, stop: int) -> None:
        if self.circuit is not None and self.steps_planes:
            self.step_tiles(first, stop)
        elif for_gpu():
            for cell in range(first, stop):
                checkpoint()
                call_in_mode(READING, self.map_cell, self.step_rule, cell)
        else:
            rows = self.rows_per_job
            call_in_mode(READING, self.map_rows, self.step_rule, first * rows, min(stop * rows, self.height), True)

    def act(self, tick: int, action: int, firing: int) -> int:
        self.tick = tick
        for number, rule in enumerate(self.actions):
            if number == action:
                return self.change(rule, ACTION, draws.action_number(action, firing))
        return 0

    def sample(self, tick: int) -> int:
        self.tick = tick
        for stat in self.stat_list:
            independently(call_in_mode, READING, stat.measure, self)
        return self.cell_count()

    def paint(self, tick: int) -> None:
        self.unpack()

    def change(self, rule: BoundRule, purpose: int, number: int) -> int:
        """For `init` and actions. Returns whether the rule accepted."""
        self.leave_planes()
        if rule.per_cell:
            if rule.in_lanes is not None:
                self.refresh_table()
            self.key = pass_key(self.seed, ITEM + purpose, number)
            if for_gpu():
                for cell in in_any_order(self.cell_count()):
                    checkpoint()
                    self.map_cell(rule, cell)
            else:
                self.map_rows(rule, 0, self.height, False)
            self.show_next()
            return 1
        blame(rule.function)
        rng = Rng(stack_buffer(uint64, 1), 0)
        rng._state = item_stream(pass_key(self.seed, MODEL + purpose, number), 0) if self.is_keyed else self.stream
        accepted = each_type(_accepted, rule.call(self, self.writable_grid, 0, 0, rng))
        self.stream = uint64(rng._state)
        self.join_edges()
        return int(accepted)

    def map_cell(self, rule: BoundRule, cell: int) -> None:
        """`map_rows` for a GPU, which has a thread for each cell."""
        blame(rule.function)
        (y, x), rng = self.located(cell), Rng(stack_buffer(uint64, 1), 0)
        rng._state = item_stream(self.key, cell)
        fields, width, height = self.format.fields, self.width, self.height
        parts = self.format.parts(rule.call(self, self.grid, y, x, rng))
        numbers = map_tuple(lambda field, part: field.checked(part), fields, parts)
        self.set_next(y, x, numbers)
        if self.wraps and rarely(not (0 < x < width - 1 and 0 < y < height - 1)):  # which spares a pass for the border
            for down in (y - height, y, y + height):
                for across in (x - width, x, x + width):
                    if (down >= -1) & (down <= height) & (across >= -1) & (across <= width):
                        self.set_next(down, across, numbers)

    def set_next(self, y: int, x: int, numbers: Any) -> None:
        for field, number in map_tuple(_paired, self.format.fields, numbers):
            items(self, field.next)[self.place(y, x)] = number

    def map_rows(self, rule: BoundRule, first: int, stop: int, stream_per_row: bool) -> None:
        """Fill these rows of the next grid by a rule that is called for each cell."""
        blame(rule.function)
        fields, width, key, rng = self.format.fields, self.width, self.key, Rng(stack_buffer(uint64, 1), 0)
        for y in range(first, stop):
            checkpoint()
            margin = done = 0
            if rule.in_lanes is not None and rule.in_lanes.maps_row(self, y):
                if not rule.in_lanes.margin:
                    continue
                margin, done = rule.in_lanes.margin, width - 2 * rule.in_lanes.margin
            if not self.is_keyed:
                rng._state = draws.chunk_stream(self.base, self.tick, y) if stream_per_row else self.stream
            ranges = map_tuple(lambda field: (0, 0), fields)
            for turn in range(width - done):
                checkpoint()
                x = turn if turn < margin else turn + done
                if self.is_keyed:
                    rng._state = item_stream(key, y * width + x)
                parts = self.format.parts(rule.call(self, self.grid, y, x, rng))
                ranges = self.store_next(self.place(y, x), parts, ranges)
            for field, extremes in map_tuple(_paired, fields, ranges):
                for extreme in extremes:
                    field.checked(extreme)
            if not self.is_keyed and not stream_per_row:
                self.stream = uint64(rng._state)

    def store_next(self, place: int, parts: Any, ranges: Any) -> Any:
        """Gives each field's lowest and highest int so far. A test for each cell would stop vectorisation."""

        def stored(field: Any, part: Any, extremes: tuple[int, int]) -> tuple[int, int]:
            number = field.number(part) if is_compiled() else field.checked(part)
            items(self, field.next)[place] = number
            return (min(extremes[0], number), max(extremes[1], number)) if field.is_whole else extremes

        return map_tuple(stored, self.format.fields, parts, ranges)

    def show_next(self) -> None:
        for field in self.format.fields:
            if is_compiled():
                heap.swap_columns(field.now.word, field.next.word)
            else:
                self.state.swap(field.now, field.next)
        if not for_gpu():
            self.join_edges()

    @outlined
    def join_edges(self) -> None:
        height, width = self.height, self.width
        for field in self.format.fields if self.wraps else ():
            cells = items(self, field.now)
            for y in range(height):
                cells[self.place(y, -1)], cells[self.place(y, width)] = (
                    cells[self.place(y, width - 1)],
                    cells[self.place(y, 0)],
                )
            for x in range(-1, width + 1):
                cells[self.place(-1, x)], cells[self.place(height, x)] = (
                    cells[self.place(height - 1, x)],
                    cells[self.place(0, x)],
                )


@expanded
def _paired(one: Any, other: Any) -> Any:
    return one, other


def _accepted(result: Any) -> bool:
    """What a function of the whole grid means by its result. It refuses with False."""
    if not (result is None or isinstance(result, bool | np.bool_)):
        mismatch(RETURNS_NO_CELL)
    return result is None or bool(result)
