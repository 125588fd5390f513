"""Boids, sixteen at a time.

Each step sorts the boids by cell. Neighbours in that order become the lanes of a vector, and every candidate that any
of them could see is offered to all. So each boid adds its terms in the rule's order, and gets the rule's bits.
"""

from typing import Any

import numpy as np
from numpy import float32, int32

from henad.builtin.parts.flocking import (
    CELLS_PER_RANGE,
    TAU,
    cruising_speed,
    flock_view,
    heading,
    limited,
    speed_to_keep,
)
from henad.builtin.parts.spatial_hash import cell_on_axis, hash_shape, reach_on_axis, sort_by_cell, window
from henad.builtin.parts.sums import plus, whole
from henad.jit.helpers import inlined
from henad.jit.state import Growable, Record, resize
from henad.jit.vector import Vector, lane, lane_numbers, load, select, splat
from henad.kernels.kernel import Routines, View
from henad.kernels.tuned import TunedKernel
from henad.model.draws import ACTION, INITIAL, ITEM, action_number, item_stream, next_bits, pass_key, word_to_float

COUNT, WIDTH, HEIGHT, VISUAL_RANGE, PROTECTED_RANGE, SEPARATION, ALIGNMENT, COHESION, MAX_SPEED, MIN_SPEED = range(10)
X, Y, VX, VY = range(4)
LOCATING, COPYING, FLYING, LANDING = range(4)
LANES = 16
BOIDS_PER_JOB = 64
ZERO = float32(0)


def init(state: Record, seed: np.uint64, seeded: int) -> None:
    values, boids = state.values, state.boids
    state.seed = seed
    key = pass_key(seed, ITEM + INITIAL, 0)
    speed = cruising_speed(values[MIN_SPEED], values[MAX_SPEED])
    for boid in range(len(boids)):
        stream, word = next_bits(item_stream(key, boid))
        boids[boid, X] = word_to_float(word) * float32(values[WIDTH])
        stream, word = next_bits(stream)
        boids[boid, Y] = word_to_float(word) * float32(values[HEIGHT])
        stream, word = next_bits(stream)
        boids[boid, VX], boids[boid, VY] = heading(word_to_float(word) * TAU, speed)


def step(state: Record, tick: int, stage: int) -> int:
    values = state.values
    if stage == LOCATING:
        cell_size = float32(values[VISUAL_RANGE]) / CELLS_PER_RANGE
        state.columns, state.rows = hash_shape(values[WIDTH], values[HEIGHT], cell_size)
        if len(state.starts) != state.columns * state.rows + 1:
            resize(state, "starts", state.columns * state.rows + 1)
    elif stage == COPYING:
        sort_by_cell(state.cells, state.starts, state.order)
        places = state.places
        for place, boid in enumerate(state.order):
            places[boid] = place
    return 0 if stage > LANDING else (len(state.boids) + BOIDS_PER_JOB - 1) // BOIDS_PER_JOB


def work(state: Record, tick: int, stage: int, first: int, stop: int) -> None:
    start, end = first * BOIDS_PER_JOB, min(stop * BOIDS_PER_JOB, len(state.boids))
    if stage == LOCATING:
        locate(state, start, end)
    elif stage == COPYING:
        copy_in_order(state, start, end)
    elif stage == FLYING:
        fly_in_groups(state, start, end)
    else:
        land(state, start, end)


@inlined
def locate(state: Record, start: int, end: int) -> None:
    boids, cells, columns, rows = state.boids, state.cells, state.columns, state.rows
    width, height = state.values[WIDTH], state.values[HEIGHT]
    for boid in range(start, end):
        row = cell_on_axis(boids[boid, Y], height, rows)
        cells[boid] = row * columns + cell_on_axis(boids[boid, X], width, columns)


@inlined
def copy_in_order(state: Record, start: int, end: int) -> None:
    boids, cells, before, sorted_cells = state.boids, state.cells, state.before, state.sorted_cells
    for place in range(start, end):
        boid = state.order[place]
        sorted_cells[place] = cells[boid]
        for field in range(4):
            before[field, place] = boids[boid, field]


@inlined
def fly_in_groups(state: Record, place: int, end: int) -> None:
    while place < end:
        row = state.sorted_cells[place] // state.columns
        group_end = min(place + LANES, end, state.starts[(row + 1) * state.columns])
        vx, vy = steered(state, place, look_around(state, place, group_end, row))
        fly(state, place, group_end, vx, vy)
        place = group_end


@inlined
def look_around(state: Record, first: int, stop: int, row: int) -> tuple[Any, ...]:
    """The sums of `add_candidates` for the sorted boids `first` to `stop - 1`, which lie in one row of cells."""
    values, columns, rows = state.values, state.columns, state.rows
    reach = reach_on_axis(values[VISUAL_RANGE], values[WIDTH], columns)
    first_column = state.sorted_cells[first] - row * columns
    left, right = window(first_column, reach, columns)
    span = right - left
    lefts = splat(int32(0), LANES)
    if 2 * reach + 1 <= columns:
        lefts = load(state.sorted_cells, first, LANES) - (row * columns + reach)
        right += state.sorted_cells[stop - 1] - state.sorted_cells[first]
    top, bottom = window(row, reach_on_axis(values[VISUAL_RANGE], values[HEIGHT], rows), rows)
    # Rounding can put a boid from the far edge in column or row 0, so those count as across the seam.
    inland = left > 0 and right <= columns and top > 0 and bottom <= rows
    wraps = not (inland and 2 * (right - left) < columns and 2 * (bottom - top) < rows)

    zero = splat(ZERO, LANES)
    sums = (zero, zero, zero, zero, zero, zero, zero)
    for unwrapped_row in range(top, bottom):
        row_start = (unwrapped_row + (rows if unwrapped_row < 0 else -rows if unwrapped_row >= rows else 0)) * columns
        # A row of the window is up to three runs of boids: beyond the left edge, inside, and beyond the right edge.
        shift = columns if left < 0 else 0
        while -shift < right:
            start = state.starts[row_start + max(left + shift, 0)]
            end = state.starts[row_start + min(right + shift, columns)]
            sums = add_candidates(state, first, start, end, lefts + (row_start + shift), span, wraps, sums)
            shift -= columns
    return sums


@inlined
def add_candidates(
    state: Record, first: int, start: int, end: int, first_cells: Vector, span: int, wraps: bool, sums: tuple[Any, ...]
) -> tuple[Any, ...]:
    """Offer the sorted boids `start` to `end - 1`. A lane takes those in the `span` cells from its `first_cells`."""
    away_x, away_y, velocity_x, velocity_y, centre_x, centre_y, seen = sums
    values, before, cells = state.values, state.before, state.sorted_cells
    visual, protected = float32(values[VISUAL_RANGE]), float32(values[PROTECTED_RANGE])
    x, y = lanes_of(before, X, first), lanes_of(before, Y, first)
    own_places, stop_cells = lane_numbers(int32, LANES) + first, first_cells + span
    for other in range(np.uint64(start), np.uint64(end)):
        dx, dy = before[X, other] - x, before[Y, other] - y
        if wraps:
            dx, dy = shortest(dx, float32(values[WIDTH])), shortest(dy, float32(values[HEIGHT]))
        squared = dx * dx + dy * dy
        offered = (first_cells <= cells[other]) & (stop_cells > cells[other])
        # A boid's offset from itself is zero, so it needs leaving out of the second set of sums only.
        close = offered & (squared < protected * protected) & (squared <= visual * visual)
        visible = offered & (squared < visual * visual) & (own_places != other)
        away_x, away_y = select(close, away_x - dx, away_x), select(close, away_y - dy, away_y)
        velocity_x = select(visible, velocity_x + before[VX, other], velocity_x)
        velocity_y = select(visible, velocity_y + before[VY, other], velocity_y)
        centre_x = select(visible, centre_x + (x + dx), centre_x)
        centre_y = select(visible, centre_y + (y + dy), centre_y)
        seen = select(visible, seen + 1, seen)
    return away_x, away_y, velocity_x, velocity_y, centre_x, centre_y, seen


@inlined
def lanes_of(before: np.ndarray, field: int, first: int) -> Vector:
    return load(before, field * before.shape[1] + first, LANES)


@inlined
def shortest(offset: Vector, length: float32) -> Vector:
    half = length / float32(2)
    return select(offset >= half, offset - length, select(offset < -half, offset + length, offset))


@inlined
def steered(state: Record, first: int, sums: tuple[Any, ...]) -> tuple[Vector, Vector]:
    away_x, away_y, velocity_x, velocity_y, centre_x, centre_y, seen = sums
    x, y = lanes_of(state.before, X, first), lanes_of(state.before, Y, first)
    vx, vy = lanes_of(state.before, VX, first), lanes_of(state.before, VY, first)
    separation, alignment, cohesion = state.values[SEPARATION], state.values[ALIGNMENT], state.values[COHESION]
    share = 1 / seen
    alone_x, alone_y = vx + away_x * separation, vy + away_y * separation
    flocking_x = alone_x + ((velocity_x * share - vx) * alignment + (centre_x * share - x) * cohesion)
    flocking_y = alone_y + ((velocity_y * share - vy) * alignment + (centre_y * share - y) * cohesion)
    return select(seen > 0, flocking_x, alone_x), select(seen > 0, flocking_y, alone_y)


@inlined
def fly(state: Record, first: int, stop: int, steered_x: Vector, steered_y: Vector) -> None:
    values, before, after = state.values, state.before, state.after
    for place in range(first, stop):
        wish_x, wish_y = lane(steered_x, place - first), lane(steered_y, place - first)
        vx, vy = limited(wish_x, wish_y, values[MIN_SPEED], values[MAX_SPEED])
        after[place, X] = wrapped(before[X, place] + vx, values[WIDTH])
        after[place, Y] = wrapped(before[Y, place] + vy, values[HEIGHT])
        after[place, VX], after[place, VY] = vx, vy


@inlined
def land(state: Record, start: int, end: int) -> None:
    """A pass of its own, since threads that wrote to scattered boids as they flew would fight over cache lines."""
    boids, after, places = state.boids, state.after, state.places
    for boid in range(start, end):
        for field in range(4):
            boids[boid, field] = after[places[boid], field]


@inlined
def wrapped(position: float32, length: float) -> float32:
    if 0 <= position < length:
        return position
    position = np.fmod(position, float32(length))
    if position < 0:
        position += float32(length)
    return float32(0) if position == length else position


def randomise_headings(state: Record, tick: int, action: int, firing: int) -> int:
    boids = state.boids
    key = pass_key(state.seed, ITEM + ACTION, action_number(action, firing))
    cruising = cruising_speed(state.values[MIN_SPEED], state.values[MAX_SPEED])
    for boid in range(len(boids)):
        angle = word_to_float(next_bits(item_stream(key, boid))[1]) * TAU
        boids[boid, VX], boids[boid, VY] = heading(angle, speed_to_keep(boids[boid, VX], boids[boid, VY], cruising))
    return 1


def sample(state: Record, tick: int) -> int:
    boids, count = state.boids, len(state.boids)
    speed, x, y = (0.0, ZERO), (0.0, 0.0), (0.0, 0.0)
    for boid in range(count):
        vx, vy = boids[boid, VX], boids[boid, VY]
        speed = plus(speed, boid, np.sqrt(vx * vx + vy * vy))
        x, y = plus(x, boid, np.float64(vx)), plus(y, boid, np.float64(vy))
    share = 1 / count
    state.stats[0], state.stats[1], state.stats[2] = whole(speed) * share, whole(x) * share, whole(y) * share
    return count


class BoidsKernel(TunedKernel):
    routines = Routines(init, step, work, randomise_headings, sample)

    def __init__(self, values: np.ndarray) -> None:
        count = int(values[COUNT])
        self.state = Record(
            values=values.copy(),
            stats=np.zeros(4),
            seed=np.uint64(0),
            boids=np.zeros((count, 4), float32),
            cells=np.zeros(count, int32),
            places=np.zeros(count, int32),
            columns=0,
            rows=0,
            starts=Growable(int32),
            # In cell order. A vector may be read from the last boid on.
            order=np.zeros(count, int32),
            sorted_cells=np.zeros(count + LANES, int32),
            before=np.zeros((4, count + LANES), float32),
            after=np.zeros((count, 4), float32),
        )

    def parallel_jobs(self) -> int:
        return -(-len(self.state.boids) // BOIDS_PER_JOB)

    def view(self, tick: int) -> View:
        x, y, vx, vy = self.state.boids.T
        return flock_view(x, y, vx, vy, (self.state.values.item(WIDTH), self.state.values.item(HEIGHT)))
