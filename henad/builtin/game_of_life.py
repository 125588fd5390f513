"""Conway's Game of Life."""

from typing import Any

from henad.model.base import HENAD_0_3, KEYED, action
from henad.model.draws import threshold
from henad.model.grid import GridModel
from henad.model.params import Float32
from henad.model.rng import Rng
from henad.model.stats import count

DEAD, ALIVE = range(2)


class GameOfLife(GridModel):
    """Conway's Game of Life on a toroidal grid"""

    id = "game_of_life"
    name = "Game of Life"
    _stream_schemes_ = (KEYED, HENAD_0_3)
    palette = ((21, 21, 21, 255), (0, 230, 118, 255))

    density: Any = Float32(0.3, min=0, max=1, step=0.01, label="Initial Density", live=False)

    stats = {"Alive": count(ALIVE, color=palette[ALIVE])}

    def init(self, rng: Rng) -> int:
        return ALIVE if rng.next_bits() < int(threshold(self.density)) else DEAD

    def step(self, cell: int, neighbours: tuple[int, ...]) -> int:
        alive = neighbours.count(ALIVE)
        return ALIVE if alive == 3 or (alive == 2 and cell == ALIVE) else DEAD

    @action
    def randomise(self, rng: Rng) -> int:
        return self.init(rng)

    @action
    def clear(self) -> int:
        return DEAD
