"""An epidemic on a grid."""

from typing import Any

import numpy as np

from henad.model.base import HENAD_0_3, KEYED, action
from henad.model.draws import threshold
from henad.model.grid import GridModel
from henad.model.params import Float32
from henad.model.rng import Rng
from henad.model.stats import count

SUSCEPTIBLE, INFECTED, RECOVERED = range(3)
ONE = np.float32(1)


def escape_chance(infection_rate: np.float32, contacts: int) -> np.float32:
    """`(1 - infection_rate) ** contacts` for up to 8 contacts, with the roundings of Henad's binary powering."""
    once = ONE - infection_rate
    twice = once * once
    four_times = twice * twice
    if contacts == 8:
        return four_times * four_times
    return (once if contacts & 1 else ONE) * (twice if contacts & 2 else ONE) * (four_times if contacts & 4 else ONE)


class Sir(GridModel):
    """Classic SIR compartmental model on a 2D grid with Moore neighborhood"""

    id = "sir"
    name = "SIR Epidemic"
    _stream_schemes_ = (KEYED, HENAD_0_3)
    palette = ((0, 122, 245, 255), (228, 55, 72, 255), (128, 128, 128, 255))

    infection_rate: Any = Float32(0.3, min=0, max=1, step=0.01)
    recovery_rate: Any = Float32(0.05, min=0, max=1, step=0.01)
    initial_infected_pct: Any = Float32(
        0.01, min=0, max=1, step=0.001, label="Initial Infected", live=False, percent=True
    )

    stats = {
        "Susceptible": count(SUSCEPTIBLE, color=palette[SUSCEPTIBLE]),
        "Infected": count(INFECTED, color=palette[INFECTED]),
        "Recovered": count(RECOVERED, color=palette[RECOVERED]),
    }

    def init(self, rng: Rng) -> int:
        return INFECTED if rng.next_bits() < int(threshold(self.initial_infected_pct)) else SUSCEPTIBLE

    def step(self, cell: int, neighbours: tuple[int, ...], rng: Rng) -> int:
        contacts = neighbours.count(INFECTED)
        if cell == INFECTED or (cell == SUSCEPTIBLE and contacts > 0):
            draw = rng.next_float()
            if cell == INFECTED:
                return RECOVERED if draw < self.recovery_rate else INFECTED
            return INFECTED if draw >= escape_chance(self.infection_rate, contacts) else SUSCEPTIBLE
        return cell

    @action
    def seed_outbreak(self, cell: int, rng: Rng) -> int:
        return self.init(rng) if cell == SUSCEPTIBLE else cell
