"""The routines of a grid kernel. `routines.py` copies them for each model, and gives the names in capitals a value."""

from typing import Any

import numpy as np
from numpy import uint64

from henad.errors import ShapeError
from henad.jit.record import Record, swap
from henad.kernels.grid.cells import as_grid
from henad.kernels.grid.model_type import as_model
from henad.model import draws
from henad.model.draws import ACTION, INITIAL, ITEM, MODEL, STEP, item_stream, pass_key
from henad.model.rng import new_stream, state_of

# Where henad-0.3 streams start in a run without a seed.
UNSEEDED_STREAM = uint64(0xDEADBEEFCAFE1234)

KEYED: Any = None  # the stream scheme
WRAPS: Any = None  # whether opposite edges are joined
MODEL_TYPE: Any = None
READABLE: Any = None  # the two types of grid
WRITABLE: Any = None
ROWS: Any = None  # `range`, or only the row that failed when a failure is traced
RULE: Any = None  # the author's function, behind arguments that are the same for all
INIT_GRID: Any = None  # `map_grid` or `edit_grid`, for the author's `init`
FIRE_ACTION: Any = None  # likewise, for the action with a given index
MAP_ROWS: Any = None
JOIN_EDGES: Any = None
TAKE_STATS: Any = None
COLUMN: Any = None  # a stat's first column
EDGES: Any = None  # a histogram's
PER_CELL: Any = None


def init(state: Record, seed: uint64, seeded: int) -> None:
    state.seed, state.doing = seed, -1
    for y in range(len(state.unfinished)):
        state.unfinished[y] = False
    state.stream = draws.mix_seed(uint64(seed)) if seeded else UNSEEDED_STREAM
    INIT_GRID(state, 0, INITIAL, 0)
    state.base, state.stream = state.stream, draws.action_stream(seed)


def step(state: Record, tick: int, stage: int) -> int:
    if stage == 0:
        state.key = pass_key(state.seed, ITEM + STEP, tick)
        return state.jobs
    swap(state, "cells", "next_cells")
    JOIN_EDGES(state.cells)
    state.base = draws.next_base(state.base, tick)
    return 0


def work(state: Record, tick: int, stage: int, first: int, stop: int) -> None:
    rows = state.rows_per_job
    MAP_ROWS(state, tick, first * rows, min(stop * rows, len(state.unfinished)), True)


def act(state: Record, tick: int, action: int, firing: int) -> int:
    state.doing = number = draws.action_number(action, firing)
    return FIRE_ACTION(action, state, tick, ACTION, number)


def sample(state: Record, tick: int) -> int:
    grid = as_grid(READABLE, state.cells)
    TAKE_STATS(state, as_model(MODEL_TYPE, state, tick), grid)
    return grid.size


def map_rows(state: Record, tick: int, first: int, stop: int, stream_per_row: bool) -> None:
    """Fill these rows of `next_cells` by a rule that is called for each cell."""
    model, key = as_model(MODEL_TYPE, state, tick), state.key
    grid, next_grid = as_grid(READABLE, state.cells), as_grid(WRITABLE, state.next_cells)
    for y in ROWS(first, stop):
        state.unfinished[y] = fits = True
        if KEYED:
            for x in range(grid.width):
                fits &= RULE(model, grid, y, x, new_stream(item_stream(key, y * grid.width + x)), next_grid)
        else:
            rng = new_stream(draws.chunk_stream(state.base, tick, y) if stream_per_row else state.stream)
            for x in range(grid.width):
                fits &= RULE(model, grid, y, x, rng, next_grid)
            if not stream_per_row:
                state.stream = state_of(rng)
        if not fits:
            raise ValueError("a value does not fit its cell")
        state.unfinished[y] = False


def map_grid(state: Record, tick: int, purpose: int, number: int) -> int:
    state.key = pass_key(state.seed, ITEM + purpose, number)
    MAP_ROWS(state, tick, 0, len(state.unfinished), False)
    swap(state, "cells", "next_cells")
    JOIN_EDGES(state.cells)
    return 1


def edit_grid(state: Record, tick: int, purpose: int, number: int) -> int:
    """Call a rule that takes the whole grid. It refuses by returning False."""
    cells = state.cells
    if purpose == INITIAL:
        for y in range(1, len(cells) - 1):
            for x in range(1, cells.shape[1] - 1):
                cells[y, x] = state.blank[0]
    rng = new_stream(item_stream(pass_key(state.seed, MODEL + purpose, number), 0) if KEYED else state.stream)
    accepted = RULE(as_model(MODEL_TYPE, state, tick), as_grid(WRITABLE, cells), 0, 0, rng)
    state.stream = state_of(rng)
    JOIN_EDGES(cells)
    return int(accepted)


def join_edges(cells: np.ndarray) -> None:
    if WRAPS:
        height, width = cells.shape[0] - 2, cells.shape[1] - 2
        for y in range(1, height + 1):
            cells[y, 0], cells[y, width + 1] = cells[y, width], cells[y, 1]
        for x in range(width + 2):
            cells[0, x], cells[height + 1, x] = cells[height, x], cells[1, x]


def take_scalar(state: Record, model: Any, grid: Any) -> None:
    total = 0
    for y in ROWS(0, grid.height) if PER_CELL else range(1):
        state.unfinished[y] = PER_CELL
        for x in range(grid.width if PER_CELL else 1):
            total += RULE(model, grid, y, x)
        state.unfinished[y] = False
    state.stats[COLUMN] = total


def take_vector(state: Record, model: Any, grid: Any) -> None:
    total_x = total_y = 0.0
    for y in ROWS(0, grid.height) if PER_CELL else range(1):
        state.unfinished[y] = PER_CELL
        for x in range(grid.width if PER_CELL else 1):
            part_x, part_y = RULE(model, grid, y, x)
            total_x, total_y = total_x + part_x, total_y + part_y
        state.unfinished[y] = False
    state.stats[COLUMN], state.stats[COLUMN + 1] = total_x, total_y


def take_histogram(state: Record, model: Any, grid: Any) -> None:
    """Count each cell's value in its bucket."""
    stats = state.stats
    for bucket in range(len(EDGES)):
        stats[COLUMN + bucket] = 0
    for y in ROWS(0, grid.height):
        state.unfinished[y] = True
        for x in range(grid.width):
            value = RULE(model, grid, y, x)
            if EDGES[0] <= value < EDGES[-1]:
                bucket = 0
                while value >= EDGES[bucket + 1]:
                    bucket += 1
                stats[COLUMN + bucket] += 1
            else:
                stats[COLUMN + len(EDGES) - 1] += 1
        state.unfinished[y] = False


def take_counts(state: Record, model: Any, grid: Any) -> None:
    """A histogram whose counts the author's function gives."""
    counts = RULE(model, grid, 0, 0)
    if len(counts) != len(EDGES) - 1:
        raise ShapeError("a histogram's function must give one count for each bucket")
    for bucket in range(len(counts)):
        state.stats[COLUMN + bucket] = counts[bucket]
    state.stats[COLUMN + len(counts)] = 0
