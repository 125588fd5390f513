"""A model written straight on the kernel interface, whose every number is easy to work out."""

import numpy as np

from henad.compiler.state import SCALARS, Column
from henad.errors import Refused
from henad.kernels.compiled import CompiledModel, WorldKernel, world_class
from henad.kernels.kernel import View
from henad.model.base import Model, action
from henad.model.params import Float, Int
from henad.model.stats import vector

SIZE, RATE, FAIL_AT, NAN_AT = range(4)


class Counting:
    def init(self, seed, seeded):
        if self.values[FAIL_AT] == -2:
            raise Refused("no such world")
        self.size = int(self.values[SIZE])
        self.resize("cells", self.size)
        self.fill(seed % np.uint64(10))

    def fill(self, level):
        for cell in range(self.size):
            self.cells[cell] = float(level)

    def step(self, tick, stage):
        self.tick, self.level = tick, self.cells[0]
        return self.size if stage == 0 else 0

    def work(self, first, stop):
        for cell in range(first, stop):
            if self.tick == self.values[FAIL_AT] and cell == self.size - 1:
                raise ValueError("the last cell failed")
            self.cells[cell] += self.values[RATE]

    def act(self, tick, action, firing):
        if action == 0:
            self.fill(100 * firing)
        return int(action == 0)

    def sample(self, tick):
        mean = sum(self.cells[cell] for cell in range(self.size)) / self.size
        self.stats[0] = np.nan if tick == self.values[NAN_AT] else mean
        self.stats[1], self.stats[2] = 3.0 * tick, 4.0 * tick
        return self.size


class CompiledCounter(CompiledModel):
    def make_world(self):
        scalars = {name: Column(type, SCALARS) for name, type in {"size": int, "tick": int, "level": float}.items()}
        return world_class(self.model, self.build, (Counting,), {"cells": Column(float, "cells"), **scalars}, {})


class CounterKernel(WorldKernel):
    def view(self, tick):
        return View(arrays={"cells": np.array(self.world.cells[: self.world.size])})

    def parallel_jobs(self):
        return int(self.values[SIZE])


class Counter(Model):
    id = "counter"
    size_params = ("size",)
    size = Int(1, min=1, live=False)
    rate = Float(1.0)
    fail_at = Int(-1)
    nan_at = Int(-1)
    stats = {"Level": None, "Drift": vector(None)}

    @action
    def reset(self): ...

    @action
    def refuse(self): ...

    @classmethod
    def _rule_kernel_(cls, values, build):
        return CounterKernel(CompiledCounter.of(cls, build), values)
