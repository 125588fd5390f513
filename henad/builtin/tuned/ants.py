"""Ants, sixteen at a time.

Both trails of a cell lie side by side, in a grid with a border. A wall holds `WALL` in place of a trail, so an ant
needs to read nothing else. A move is a number from 0 to 8, `(dx + 1) * 3 + dy + 1`.
"""

import numpy as np
from numpy import float32, int32, uint8, uint64

from henad.builtin.parts.ant_world import (
    OBSTACLE,
    colony_view,
    corner_falloff,
    evaporated,
    food_site,
    nest_site,
    terrain,
)
from henad.builtin.parts.sums import SUM_BLOCK
from henad.jit.helpers import helper, inlined
from henad.jit.state import Record, atomic_add
from henad.jit.vector import Vector, convert, lane_numbers, load, mask_bits, popcount, scratch, select, splat, store
from henad.kernels.kernel import Routines, View
from henad.kernels.tuned import TunedKernel
from henad.model.draws import GOLDEN, ITEM, STEP, pass_key, scramble, xorshift64

COUNT, WIDTH, HEIGHT, FALLOFF, REWARD, MOMENTUM, RANDOM_ACTION, EVAPORATION = range(8)
# An ant lays the trail whose number is its `carrying`, and follows the other.
TO_HOME, TO_FOOD = range(2)
MOVING, EVAPORATING = range(2)
WALL = float32(-2)
STAY, NO_MOVE = 4, 9
LANES = 16
ANTS_PER_JOB = 256
SCENTS = 9 * ANTS_PER_JOB
CELLS_PER_JOB = 1 << 14


def init(state: Record, seed: np.uint64, seeded: int) -> None:
    state.seed = seed
    state.deliveries[0] = 0
    reset(state)


def reset_colony(state: Record, tick: int, action: int, firing: int) -> int:
    reset(state)
    return 1


@helper
def reset(state: Record) -> None:
    left, top, right, bottom = explored(state)
    for y in range(top, bottom):
        row = row_of(state, y, left, right)
        for item in range(len(row)):
            row[item] = min(row[item], float32(0))
    state.age = 0
    for ant in range(len(state.cell)):
        state.cell[ant], state.carrying[ant] = state.nest, 0
        state.reward[ant], state.last_move[ant] = state.values[REWARD], NO_MOVE


@inlined
def explored(state: Record) -> tuple[int, int, int, int]:
    """The bounds of the cells that can hold a trail: an ant walks at most one cell a tick from the nest."""
    width, height, age = state.width, state.height, state.age
    x, y = nest_site(width, height)
    return max(x - age, 0), max(y - age, 0), min(x + age + 1, width), min(y + age + 1, height)


@inlined
def row_of(state: Record, y: int, left: int, right: int) -> np.ndarray:
    start = (y + 1) * (state.width + 2) + 1
    return state.trails[2 * (start + left) : 2 * (start + right)]


def step(state: Record, tick: int, stage: int) -> int:
    if stage == MOVING:
        return len(state.cell) // ANTS_PER_JOB
    if stage > EVAPORATING:
        return 0
    trails, laid_at, laid = state.trails, state.laid_at, state.laid
    for ant in range(state.count):
        trails[laid_at[ant]] = max(trails[laid_at[ant]], laid[ant])
    state.age += 1
    left, top, right, bottom = explored(state)
    state.bands = 1 + (right - left) * (bottom - top) // CELLS_PER_JOB
    return state.bands


def work(state: Record, tick: int, stage: int, first: int, stop: int) -> None:
    if stage == EVAPORATING:
        evaporate(state, first, stop)
        return
    key = pass_key(state.seed, ITEM + STEP, tick)
    scents = scratch(SCENTS, float32)
    deliveries = 0
    for job_start in range(first * ANTS_PER_JOB, stop * ANTS_PER_JOB, ANTS_PER_JOB):
        count = min(ANTS_PER_JOB, state.count - job_start)
        sniff(state, job_start, (count + LANES - 1) // LANES * LANES, scents)
        for offset in range(0, count, LANES):
            ant = job_start + offset
            streams = scramble((lane_numbers(uint64, LANES) + ant) * GOLDEN + key)
            deliveries += arrive(state, ant, chosen_moves(state, ant, scents, offset, streams))
    atomic_add(state.deliveries, 0, deliveries)


@inlined
def evaporate(state: Record, first_band: int, stop_band: int) -> None:
    left, top, right, bottom = explored(state)
    rows, evaporation = bottom - top, float32(state.values[EVAPORATION])
    for y in range(top + rows * first_band // state.bands, top + rows * stop_band // state.bands):
        row = row_of(state, y, left, right)
        for item in range(len(row)):
            row[item] = WALL if row[item] == WALL else evaporated(row[item], evaporation)


@inlined
def sniff(state: Record, first: int, count: int, scents: np.ndarray) -> None:
    """Work out what each ant lays, and copy the trail that it follows to `scents`, which has a row for each move."""
    trails, cells, carrying, reward = state.trails, state.cell, state.carrying, state.reward
    laid_at, laid = state.laid_at, state.laid
    down = 2 * (state.width + 2)
    falloff, corner_share = float32(state.values[FALLOFF]), corner_falloff(state.values[FALLOFF])
    for offset in range(count):
        ant = uint64(first + offset)  # unsigned indices spare numba's test for negative ones
        own = 2 * cells[ant] + carrying[ant]
        side = corner = float32(0)
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                item = own + 2 * dx + down * dy
                scents[uint64(((dx + 1) * 3 + dy + 1) * ANTS_PER_JOB + offset)] = trails[uint64(item ^ 1)]
                if dx and dy:
                    corner = max(corner, trails[uint64(item)])
                else:
                    side = max(side, trails[uint64(item)])
        laid_at[ant], laid[ant] = own, max(side * falloff, corner * corner_share) + reward[ant]


@inlined
def chosen_moves(state: Record, first: int, scents: np.ndarray, offset: int, streams: Vector) -> Vector:
    best, rivals = splat(float32(-1), LANES), splat(float32(2), LANES)
    moves, open_moves = splat(int32(STAY), LANES), splat(int32(1 << STAY), LANES)
    for move in range(9):
        if move != STAY:
            scent = load(scents, move * ANTS_PER_JOB + offset, LANES)
            better, tied, is_open = scent > best, scent == best, scent != WALL
            streams = select(tied, xorshift64(streams), streams)
            moves = select(better | (tied & (fractions(streams) < 1 / rivals)), move, moves)
            best = select(better, scent, best)
            rivals = select(better, 3, select(is_open, rivals + 1, rivals))
            open_moves = select(is_open, open_moves | (1 << move), open_moves)

    last_moves = convert(load(state.last_move, first, LANES), int32)
    lost = (best == 0) & (last_moves != NO_MOVE)
    streams = xorshift64(streams)
    chance = fractions(streams)
    streams = xorshift64(streams)
    random_moves = thirds(streams) * 3 + thirds(xorshift64(streams))
    keeps_on = lost & (chance < state.values[MOMENTUM])
    strays = ~lost & (chance < state.values[RANDOM_ACTION]) & (random_moves != STAY)
    wished = select(keeps_on, last_moves, select(strays, random_moves, moves))
    return select((open_moves >> wished) & 1 != 0, wished, moves)


@inlined
def fractions(streams: Vector) -> Vector:
    """`word_to_float` of each stream's latest word."""
    return convert(convert(streams >> 40, int32), float32) * 2.0**-24


@inlined
def thirds(streams: Vector) -> Vector:
    """Each stream's latest word modulo 3."""
    words = streams >> 32
    return convert(words - ((words * 0xAAAAAAAB) >> 33) * 3, int32)


@inlined
def arrive(state: Record, first: int, moves: Vector) -> int:
    """Returns the number of deliveries."""
    column = (moves * 11) >> 5  # moves // 3
    cells = load(state.cell, first, LANES) + (column - 1) + (moves - column * 3 - 1) * (state.width + 2)
    carrying = load(state.carrying, first, LANES) != 0
    arrived = cells == select(carrying, int32(state.nest), state.food)
    store(state.cell, first, cells)
    store(state.last_move, first, convert(moves, uint8))
    store(state.carrying, first, convert(carrying ^ arrived, uint8))
    store(state.reward, first, select(arrived, float32(state.values[REWARD]), 0))
    real = lane_numbers(int32, LANES) + first < state.count
    return int(np.int64(popcount(mask_bits(carrying & arrived & real))))


def sample(state: Record, tick: int) -> int:
    carrying = 0
    for ant in range(state.count):
        carrying += state.carrying[ant]
    left, top, right, bottom = explored(state)
    to_home = to_food = block_home = block_food = 0.0
    block = 0
    for y in range(top, bottom):
        x = left
        while x < right:
            cell = y * state.width + x
            if cell // SUM_BLOCK != block:
                to_home, to_food = to_home + block_home, to_food + block_food
                block, block_home, block_food = cell // SUM_BLOCK, 0.0, 0.0
            run = row_of(state, y, x, min(right, x + SUM_BLOCK - cell % SUM_BLOCK))
            for item in range(len(run) // 2):
                block_home += np.float64(max(run[2 * item + TO_HOME], float32(0)))
                block_food += np.float64(max(run[2 * item + TO_FOOD], float32(0)))
            x += len(run) // 2
    state.stats[0], state.stats[1] = carrying, state.deliveries[0]
    state.stats[2] = (to_food + block_food) + (to_home + block_home)
    return state.count


class AntsKernel(TunedKernel):
    routines = Routines(init, step, work, reset_colony, sample)

    def __init__(self, values: np.ndarray) -> None:
        count, width, height = int(values[COUNT]), int(values[WIDTH]), int(values[HEIGHT])
        trails = np.full((height + 2, width + 2, 2), WALL)
        np.copyto(trails[1:-1, 1:-1], 0, where=(terrain(width, height) != OBSTACLE)[..., None])
        food, nest = ((y + 1) * (width + 2) + x + 1 for x, y in (food_site(width, height), nest_site(width, height)))
        # Spare ants fill the last vector. They walk, but lay nothing and are not counted.
        padded = -(-count // ANTS_PER_JOB) * ANTS_PER_JOB
        self.state = Record(
            values=values.copy(),
            stats=np.zeros(3),
            seed=uint64(0),
            count=count,
            width=width,
            height=height,
            nest=nest,
            food=-1 if food == nest else food,
            age=0,
            bands=0,
            deliveries=np.zeros(1, np.int64),
            trails=trails.ravel(),
            cell=np.zeros(padded, int32),
            carrying=np.zeros(padded, uint8),
            reward=np.zeros(padded, float32),
            last_move=np.zeros(padded, uint8),
            laid_at=np.zeros(padded, np.uint32),
            laid=np.zeros(padded, float32),
        )

    def parallel_jobs(self) -> int:
        return max(len(self.state.cell) // ANTS_PER_JOB, self.state.width * self.state.height // CELLS_PER_JOB)

    def view(self, tick: int) -> View:
        state = self.state
        y, x = np.divmod(state.cell[: state.count], state.width + 2)
        trails = np.maximum(state.trails.reshape(state.height + 2, -1, 2)[1:-1, 1:-1], 0)
        return colony_view(x - 1, y - 1, state.carrying[: state.count], trails[..., TO_FOOD], trails[..., TO_HOME])
