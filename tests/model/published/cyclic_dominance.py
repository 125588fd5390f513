"""Reichenbach, Mobilia and Frey (2007), Mobility promotes and jeopardizes biodiversity. Nature 448, 1046.

All cells change at once here, as in a cellular automaton.
"""

import enum
import math
from collections import Counter

import numpy as np

import henad

Species = enum.IntEnum("Species", "EMPTY ROCK PAPER SCISSORS", start=0)
BEATEN_BY = {Species.ROCK: Species.PAPER, Species.PAPER: Species.SCISSORS, Species.SCISSORS: Species.ROCK}


def shannon(grid):
    _, counts = np.unique(grid[:, :], return_counts=True)
    return -sum(p * math.log(p) for p in counts / grid.size)


class CyclicDominance(henad.GridModel):
    id = "cyclic_dominance"
    selection = henad.Float(1, min=0)
    reproduction = henad.Float(1, min=0)
    mobility = henad.Float(0.2, min=0)
    stats = {species.name.lower(): henad.count(species) for species in Species} | {
        "Diversity": shannon,
        "Interfaces": lambda grid: np.mean(grid[:, :] != np.roll(grid[:, :], 1, axis=1)),
    }

    def init(self, rng):
        return rng.choice(list(Species))

    def step(self, cell, neighbours, rng):
        around = Counter(neighbours)
        rates = {other: self.mobility * n for other, n in around.items()}
        if cell == Species.EMPTY:
            for other in sorted(around.keys() - {Species.EMPTY}):
                rates[other] += self.reproduction * around[other]
        else:
            rates[Species.EMPTY] = rates.get(Species.EMPTY, 0) + self.selection * around[BEATEN_BY[Species(cell)]]
        rates[cell] = rates.setdefault(cell, 0) + 4
        states, weights = zip(*rates.items())
        return rng.choices(states, weights)[0]
