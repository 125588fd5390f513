"""The Game of Life on one bit a cell, 512 cells at a time."""

from collections.abc import Sequence

import numpy as np
from numpy import uint64

from henad.builtin.tuned import bit_grid
from henad.builtin.tuned.bit_grid import LANES, Tile
from henad.jit.helpers import inlined
from henad.jit.state import Record, swap
from henad.jit.vector import load, popcount, store
from henad.kernels.kernel import Routines, View
from henad.kernels.tuned import TunedKernel
from henad.model.draws import ACTION, INITIAL, ITEM, action_number, pass_key
from henad.model.stats import Color

DENSITY = 2
RANDOMISE = 0
TILE_ROWS = 1024
CELLS_PER_JOB = 2**19


def init(state: Record, seed: uint64, seeded: int) -> None:
    state.seed = seed
    bit_grid.fill(state.grid, state.alive, pass_key(seed, ITEM + INITIAL, 0), state.values[DENSITY])


def step(state: Record, tick: int, stage: int) -> int:
    if stage == 0:
        bit_grid.wrap_rows(state.grid, state.alive)
        return state.grid.jobs
    swap(state, "alive", "next_alive")
    return 0


def work(state: Record, tick: int, stage: int, first: int, stop: int) -> None:
    for number in bit_grid.tiles_of_jobs(state.grid, first, stop):
        step_tile(state.alive, state.next_alive, bit_grid.tile_at(state.grid, number))


@inlined
def step_tile(alive: np.ndarray, next_alive: np.ndarray, tile: Tile) -> None:
    inside = bit_grid.low_bits(tile.last_bit + 1)
    earlier = bit_grid.row_sums(alive, tile, 1 - LANES)
    for row in range(0, tile.rows, LANES):
        below = bit_grid.row_sums(alive, tile, row + 1)
        ones, twos, fours, _ = bit_grid.block_sums(earlier, below)
        # The block includes the cell: a sum of 3 gives life, and a sum of 4 keeps it.
        three, four = ones & twos & ~fours, fours & ~ones & ~twos
        store(next_alive, tile.top + row, (three | (four & load(alive, tile.top + row, LANES))) & inside)
        earlier = below


def act(state: Record, tick: int, action: int, firing: int) -> int:
    key = pass_key(state.seed, ITEM + ACTION, action_number(action, firing))
    bit_grid.fill(state.grid, state.alive, key, state.values[DENSITY] if action == RANDOMISE else 0.0)
    return 1


def sample(state: Record, tick: int) -> int:
    grid, plane, alive = state.grid, state.alive, uint64(0)
    for column in range(grid.columns):
        top = bit_grid.word_index(grid, column, 0)
        for row in range(grid.height):
            alive += popcount(plane[uint64(top + row)])
    state.stats[0] = alive
    return grid.width * grid.height


class LifeKernel(TunedKernel):
    routines = Routines(init, step, work, act, sample)

    def __init__(self, values: np.ndarray, palette: Sequence[Color]) -> None:
        self._palette = tuple(palette)
        grid = bit_grid.new_grid(values, TILE_ROWS, CELLS_PER_JOB)
        self.state = Record(
            values=values.copy(),
            stats=np.zeros(1),
            seed=uint64(0),
            grid=grid,
            alive=bit_grid.new_plane(grid),
            next_alive=bit_grid.new_plane(grid),
        )

    def view(self, tick: int) -> View:
        return bit_grid.view(bit_grid.unpack(self.state.grid, self.state.alive), self._palette)

    def parallel_jobs(self) -> int:
        return self.state.grid.jobs
