"""Watson and Lovelock (1983), Biological homeostasis of the global environment. Tellus B 35, 284."""

import math
from enum import Enum, auto

import numpy as np

import henad


class Cover(Enum):
    BARE = auto()
    WHITE = auto()
    BLACK = auto()

    @property
    def albedo(self):
        return {Cover.BARE: 0.4, Cover.WHITE: 0.75, Cover.BLACK: 0.25}[self]


class Ground(henad.Cell):
    cover: Cover = Cover.BARE
    age: int
    temperature: float

    @henad.parallel
    def warm(self):
        absorbed = (1 - self.cover.albedo) * self.model.luminosity
        heating = 72 * math.log(absorbed) + 80 if absorbed > 0 else 80
        around = np.mean([cell.temperature for cell in self.neighbours])
        self.temperature = (self.temperature + around) / 4 + heating / 2

    def live(self):
        match self.cover:
            case Cover.BARE:
                return
            case Cover.WHITE | Cover.BLACK if self.age >= 25:
                self.cover, self.age = Cover.BARE, 0
            case colour:
                self.age += 1
                bare = [cell for cell in self.neighbours if cell.cover is Cover.BARE]
                if bare and self.rng.random() < 1 - 0.003265 * (22.5 - self.temperature) ** 2:
                    self.rng.choice(bare).cover = colour

    def color(self):
        return list(Cover).index(self.cover)


def share(cover):
    return lambda model: sum(cell.cover == cover for cell in model.cells) / len(model.cells)


class Daisyworld(henad.AgentModel):
    id = "daisyworld"
    space = henad.Grid(Ground)
    luminosity = henad.Float(0.8, min=0)
    stats = {
        **{cover.name.title(): share(cover) for cover in Cover},
        "Temperature": lambda model: np.mean([cell.temperature for cell in model.cells]),
    }

    def init(self):
        for cell in self.cells:
            cell.cover = self.rng.choices(list(Cover), weights=[0.6, 0.2, 0.2])[0]
            cell.age = self.rng.randrange(25)

    def step(self):
        cells = list(self.cells)
        self.rng.shuffle(cells)
        for cell in cells:
            cell.live()
