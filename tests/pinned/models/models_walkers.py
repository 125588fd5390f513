import numpy as np

import henad


class Walkers(henad.PlainModel):
    """Random walkers on a line."""

    id = "walkers"
    walkers = henad.Int(1000, min=1, live=False)
    drift = henad.Float(0.0)

    stats = {"Mean": lambda self: self.places.mean(), "Spread": lambda self: self.places.std()}

    def init(self):
        self.places = np.zeros(self.walkers)

    def step(self, rng):
        self.places += rng.normal(self.drift, 1, self.walkers)
