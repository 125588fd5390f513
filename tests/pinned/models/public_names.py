import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

import henad
from henad import Refused

SIR = henad.built_in_models()["sir"]
PUBLIC = [getattr(henad, name) for name in (
    "Agent AgentModel Bool Cell Choice DataFile Edge Float Float32 GpuGridModel Grid GridModel HenadError Int ModelSet "
    "NetworkModel Node PlainModel Plane Refused Simulation Spec UInt32 action built_in_models check count histogram "
    "load load_models parallel run scalar vector"
).split()]


class Mood(IntEnum):
    CALM = 0
    CROSS = 1


class Point(NamedTuple):
    x: float
    y: float


class Everything(henad.PlainModel):
    id = "everything"
    on = henad.Bool(True)
    wind = henad.Choice(["Calm", "West"])
    rate = henad.Float32(0.25, min=0, max=1)
    size = henad.UInt32(3, live=False)
    stats = {
        "Names": henad.scalar(lambda self: len(PUBLIC) + Mood.CROSS, color=(1, 2, 3, 255)),
        "Place": henad.vector("place"),
        "Spread": henad.histogram(lambda self: [1, 2], [0, 1, 2]),
    }

    def init(self, rng):
        if self.size > 10:
            raise Refused("too large")
        self.place = Point(rng.random(), math.pi)

    def step(self, rng):
        self.place = Point(self.place.x + rng.random(), float(np.sqrt(self.place.y)))

    @henad.action("Go home")
    def home(self):
        self.place = Point(0.0, 0.0)


class MildSir(SIR):
    id = "mild_sir"
    grid_width = grid_height = 24
    infection_rate = 0.1
