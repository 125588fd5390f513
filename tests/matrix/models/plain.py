from switches import count_lit

import henad


class Lamps(henad.PlainModel):
    """It has a module beside it and a data file, which have to travel with it."""

    id = "lamps"
    rate = henad.Float(0.5, min=0, max=1)
    lamps = henad.DataFile("lamps.csv")
    stats = {"Lit": "lit"}

    def init(self):
        self.lit = 0

    def step(self, rng):
        self.lit = count_lit(int(self.lamps[0, 0]), self.rate, rng)
