import numpy as np

import henad


class Drift(henad.PlainModel):
    """It does next to nothing, so a study's time is the engine's."""

    id = "drift"
    speed = henad.Float(0.0)
    stats = {"Place": henad.scalar("place")}

    def init(self, rng: np.random.Generator) -> None:
        self.place = rng.random()

    def step(self) -> None:
        self.place += self.speed
