"""SIR on two bits a cell.

Nearly all the time goes into the draws. So a tile first lists the cells that draw, and then draws for the list with
every lane in use. Only a cell that may change, which each does at most twice in a run, is handled alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32, uint8, uint16, uint32, uint64

from henad.builtin.tuned import bit_grid
from henad.builtin.tuned.bit_grid import LANES, WORD_BITS, Tile
from henad.builtin.tuned.bit_list import CAPACITY, BitList, append_bits, list_bits
from henad.jit.helpers import helper, inlined
from henad.jit.state import Record, swap
from henad.jit.vector import Vector, convert, load, mask_bits, popcount, scratch, store
from henad.kernels.kernel import Routines, View
from henad.kernels.tuned import TunedKernel
from henad.model.draws import ACTION, INITIAL, ITEM, STEP, U64, action_number, pass_key
from henad.model.stats import Color

INFECTION_RATE, RECOVERY_RATE, INITIAL_INFECTED = 2, 3, 4
TILE_ROWS = 64  # as many words as a `BitList` takes
CELLS_PER_JOB = 2**14
COUNT_WORDS = 4 * TILE_ROWS
DRAW_LANES = 32  # several registers' worth, to hide the latency of the multiplications
EVEN_BITS, EVEN_PAIRS = uint64(0x5555555555555555), uint64(0x3333333333333333)


def init(state: Record, seed: uint64, seeded: int) -> None:
    state.seed = seed
    for number in range(state.grid.tiles):
        tile = bit_grid.tile_at(state.grid, number)
        for word in range(tile.top, tile.top + tile.rows):
            state.susceptible[word], state.infected[word] = bit_grid.low_bits(tile.last_bit + 1), 0
        state.tile_susceptible[number], state.tile_infected[number] = tile.rows * (tile.last_bit + 1), 0
    seed_outbreak(state, pass_key(seed, ITEM + INITIAL, 0))


def act(state: Record, tick: int, action: int, firing: int) -> int:
    seed_outbreak(state, pass_key(state.seed, ITEM + ACTION, action_number(action, firing)))
    return 1


@helper
def seed_outbreak(state: Record, key: U64) -> None:
    susceptible, infected, drawn = state.susceptible, state.infected, state.next_infected
    bit_grid.fill(state.grid, drawn, key, state.values[INITIAL_INFECTED])
    for number in range(state.grid.tiles):
        tile, count = bit_grid.tile_at(state.grid, number), uint64(0)
        for word in range(tile.top, tile.top + tile.rows):
            caught = susceptible[word] & drawn[word]
            susceptible[word] ^= caught
            infected[word] |= caught
            count += popcount(caught)
        state.tile_susceptible[number] -= np.int64(count)
        state.tile_infected[number] += np.int64(count)
        state.next_tile_infected[number] = 1  # `drawn` is left there, for the next step to overwrite


def step(state: Record, tick: int, stage: int) -> int:
    if stage == 1:
        swap(state, "infected", "next_infected")
        swap(state, "tile_infected", "next_tile_infected")
        return 0
    for count in state.tile_infected:
        if count:
            state.key = pass_key(state.seed, ITEM + STEP, tick)
            set_limits(state)
            bit_grid.wrap_rows(state.grid, state.infected)
            return state.grid.jobs
    return 0  # the epidemic is over


@inlined
def word_limit(chance: float32) -> int:
    """The rule's float32 draw is below `chance` just when the draw's word is below this."""
    scaled = chance * float32(2**24)
    return (int(scaled) + int(int(scaled) < scaled)) << 8  # rounds up: `math.ceil` would cost a call


@inlined
def set_limits(state: Record) -> None:
    state.recovery_limit = word_limit(float32(state.values[RECOVERY_RATE]))
    # The chance to escape 0 to 8 infected neighbours, rounded as in binary powering.
    one = float32(1) - float32(state.values[INFECTION_RATE])
    two = one * one
    four = two * two
    escapes = (float32(1), one, two, one * two, four, one * four, two * four, one * two * four, four * four)
    for neighbours in range(len(escapes)):
        state.escape_limits[neighbours] = word_limit(escapes[neighbours])


class Draws(NamedTuple):
    """One thread's lists for the tile at hand.

    Attributes:
        cells: The cells that draw, by row and bit.
        words: What each of them draws.
        hits: Those that may change, by their index in the other two, 64 to a word.
    """

    cells: BitList
    words: np.ndarray
    hits: BitList


def work(state: Record, tick: int, stage: int, first: int, stop: int) -> None:
    draws = Draws(
        BitList(scratch(CAPACITY, uint8), scratch(CAPACITY, uint8)),
        scratch(CAPACITY, uint32),
        BitList(scratch(CAPACITY, uint8), scratch(CAPACITY, uint8)),
    )
    for number in bit_grid.tiles_of_jobs(state.grid, first, stop):
        if not (state.next_tile_infected[number] or bit_grid.any_around(state.grid, state.tile_infected, number)):
            continue  # nothing can happen here, and both planes are already empty
        tile = bit_grid.tile_at(state.grid, number)
        recovered = recover(state, tile, draws)
        caught = infect(state, tile, draws) if state.tile_susceptible[number] else 0
        state.tile_susceptible[number] -= caught
        state.next_tile_infected[number] = state.tile_infected[number] + caught - recovered


@inlined
def recover(state: Record, tile: Tile, draws: Draws) -> int:
    """Carry the tile's infected cells to the next tick, less those that recover. Returns how many do."""
    infected, next_infected = state.infected, state.next_infected
    occupied = uint64(0)
    for row in range(0, tile.rows, LANES):
        cells = load(infected, tile.top + row, LANES)
        store(next_infected, tile.top + row, cells)
        occupied |= mask_bits(cells != 0) << uint64(row)

    length = list_bits(draws.cells, infected, tile.top, occupied & bit_grid.low_bits(tile.rows))
    hits = draw(state, tile, draws, length, state.recovery_limit, True)
    for hit in range(hits):
        row, bit, _ = hit_at(draws, hit)
        next_infected[uint64(tile.top) + row] ^= uint64(1) << bit
    return hits


@inlined
def infect(state: Record, tile: Tile, draws: Draws) -> int:
    """Infect the tile's susceptible cells that their neighbours reach. Returns how many."""
    susceptible, infected, next_infected = state.susceptible, state.infected, state.next_infected
    exposed, contacts = scratch(TILE_ROWS, uint64), scratch(COUNT_WORDS, uint64)
    occupied = uint64(0)
    earlier = bit_grid.row_sums(infected, tile, 1 - LANES)
    for row in range(0, tile.rows, LANES):
        below = bit_grid.row_sums(infected, tile, row + 1)
        ones, twos, fours, eights = bit_grid.block_sums(earlier, below)
        store_counts(contacts, row, ones, twos, fours, eights)
        cells = load(susceptible, tile.top + row, LANES) & (ones | twos | fours | eights)
        store(exposed, row, cells)
        occupied |= mask_bits(cells != 0) << uint64(row)
        earlier = below

    # A draw that escapes eight contacts escapes any number, so only the others need their count.
    limits, caught = state.escape_limits, 0
    for hit in range(draw(state, tile, draws, list_bits(draws.cells, exposed, 0, occupied), limits[8], False)):
        row, bit, word = hit_at(draws, hit)
        falls_ill = word >= limits[count_at(contacts, row, bit)]
        next_infected[uint64(tile.top) + row] |= uint64(falls_ill) << bit
        caught += falls_ill
    for index in range(tile.top, tile.top + tile.rows, LANES):
        store(susceptible, index, load(susceptible, index, LANES) & ~load(next_infected, index, LANES))
    return caught


@inlined
def draw(state: Record, tile: Tile, draws: Draws, length: int, limit: int, below: bool) -> int:
    """Draw for the first `length` cells. A hit is a word below `limit`, or else one that is not. Returns how many."""
    key, hits = state.key, 0
    width = uint16(state.grid.width)  # it is at most 10,000, and a narrow type saves a multiplication
    for first in range(0, length, DRAW_LANES):
        rows = convert(load(draws.cells.words, first, DRAW_LANES), uint64)
        bits = convert(load(draws.cells.places, first, DRAW_LANES), uint64)
        store(draws.words, first, bit_grid.first_words(key, tile.first_cell, rows * width + bits))
    for first in range(0, length, WORD_BITS):
        less = mask_bits(load(draws.words, first, WORD_BITS) < limit) if limit < 2**32 else bit_grid.ALL_BITS
        passed = (less if below else ~less) & bit_grid.low_bits(length - first)
        hits = append_bits(draws.hits, hits, passed, first // WORD_BITS)
    return hits


@inlined
def hit_at(draws: Draws, hit: int) -> tuple[U64, U64, int]:
    """The cell's row and bit, and the word that it drew."""
    index = draws.hits.words[hit] * uint64(WORD_BITS) + draws.hits.places[hit]
    return uint64(draws.cells.words[index]), uint64(draws.cells.places[index]), draws.words[index]


@inlined
def interleave(low: Vector, high: Vector, bits: int, even: U64) -> tuple[Vector, Vector]:
    """Pair up the groups of `bits` bits in two words: the pairs of the `even` groups, and those of the others."""
    return (low & even) | ((high << bits) & ~even), ((low >> bits) & even) | (high & ~even)


@inlined
def store_counts(counts: np.ndarray, row: int, ones: Vector, twos: Vector, fours: Vector, eights: Vector) -> None:
    """Put each cell's four bits side by side, so that `count_at` needs one load."""
    low, high = interleave(ones, twos, 1, EVEN_BITS), interleave(fours, eights, 1, EVEN_BITS)
    for odd in range(2):
        first, second = interleave(low[odd], high[odd], 2, EVEN_PAIRS)
        store(counts, odd * TILE_ROWS + row, first)
        store(counts, (odd + 2) * TILE_ROWS + row, second)


@inlined
def count_at(counts: np.ndarray, row: U64, bit: U64) -> U64:
    part = bit & uint64(3)
    return (counts[part * uint64(TILE_ROWS) + row] >> (bit - part)) & uint64(15)


def sample(state: Record, tick: int) -> int:
    cells, susceptible, infected = state.grid.width * state.grid.height, 0, 0
    for number in range(state.grid.tiles):
        susceptible += state.tile_susceptible[number]
        infected += state.tile_infected[number]
    state.stats[0], state.stats[1], state.stats[2] = susceptible, infected, cells - susceptible - infected
    return cells


class SirKernel(TunedKernel):
    routines = Routines(init, step, work, act, sample)

    def __init__(self, values: np.ndarray, palette: Sequence[Color]) -> None:
        self._palette = tuple(palette)
        grid = bit_grid.new_grid(values, TILE_ROWS, CELLS_PER_JOB)
        self.state = Record(
            values=values.copy(),
            stats=np.zeros(3),
            seed=uint64(0),
            key=uint64(0),
            recovery_limit=0,
            escape_limits=np.zeros(9, np.int64),
            grid=grid,
            susceptible=bit_grid.new_plane(grid),
            infected=bit_grid.new_plane(grid),
            next_infected=bit_grid.new_plane(grid),
            tile_susceptible=np.zeros(grid.tiles, np.int32),
            tile_infected=np.zeros(grid.tiles, np.int32),
            next_tile_infected=np.zeros(grid.tiles, np.int32),
        )

    def view(self, tick: int) -> View:
        grid = self.state.grid
        cells = 2 - 2 * bit_grid.unpack(grid, self.state.susceptible) - bit_grid.unpack(grid, self.state.infected)
        return bit_grid.view(cells, self._palette)

    def parallel_jobs(self) -> int:
        return self.state.grid.jobs
