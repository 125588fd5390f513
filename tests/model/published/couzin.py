"""Couzin et al. (2005), Effective leadership and decision-making in animal groups on the move. Nature 433, 513."""

from __future__ import annotations

import math
from dataclasses import dataclass

import henad


@dataclass(frozen=True, slots=True)
class Vec:
    x: float = 0
    y: float = 0

    def __add__(self, other: Vec) -> Vec:
        return Vec(self.x + other.x, self.y + other.y)

    def __mul__(self, factor: float) -> Vec:
        return Vec(self.x * factor, self.y * factor)

    __rmul__ = __mul__

    def __neg__(self) -> Vec:
        return -1 * self

    def __abs__(self) -> float:
        return math.sqrt(self.x * self.x + self.y * self.y)

    def __iter__(self):
        yield self.x
        yield self.y

    def unit(self) -> Vec:
        try:
            return self * (1 / abs(self))
        except ZeroDivisionError:
            return self

    @staticmethod
    def towards(angle: float) -> Vec:
        return Vec(math.cos(angle), math.sin(angle))


ZERO, EAST = Vec(), Vec(1, 0)


class Fish(henad.Agent):
    heading: Vec = EAST

    def wish(self) -> Vec:
        if crowd := self.near(Fish, 1):
            return -sum((Vec(*self.offset_to(other)).unit() for other in crowd), ZERO)
        wish = self.heading
        for other in self.near(Fish, self.model.sight):
            wish += Vec(*self.offset_to(other)).unit() + other.heading
        return wish

    @henad.parallel
    def swim(self) -> None:
        self.heading = self.wish().unit()
        self.move_by(*(0.2 * self.heading))


class Informed(Fish):
    def wish(self) -> Vec:
        return super().wish().unit() + self.model.conviction * EAST


class School(henad.AgentModel):
    id = "couzin"
    agents = [Fish, Informed]
    space = henad.Plane()
    world_width = world_height = 20
    people = henad.Int(100, min=1, live=False)
    sight = henad.Float(6, min=0)
    conviction = henad.Float(0.5, min=0)
    stats = {"Heading": henad.vector("heading")}

    def init(self) -> None:
        for i in range(self.people):
            kind = Informed if i % 10 == 0 else Fish
            place = [self.rng.uniform(5, 15) for _ in "xy"]
            self.spawn(kind, *place, heading=Vec.towards(self.rng.uniform(-math.pi, math.pi)))

    def heading(self):
        return tuple(sum((fish.heading for fish in self.all(Fish)), start=ZERO) * (1 / self.people))
