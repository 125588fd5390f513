"""A model written straight on the kernel interface, whose every number is easy to work out."""

import numpy as np

from henad.errors import Refused
from henad.jit.state import Record
from henad.kernels.kernel import Routines, View
from henad.kernels.tuned import TunedKernel
from henad.model.base import Model, action
from henad.model.params import Float, Int
from henad.model.stats import vector

SIZE, RATE, FAIL_AT, NAN_AT = range(4)


def init(state, seed, seeded):
    if state.values[FAIL_AT] == -2:
        raise Refused("no such world")
    state.cells[:] = np.uint64(seed) % np.uint64(10)


def step(state, tick, stage):
    return len(state.cells) if stage == 0 else 0


def work(state, tick, stage, first, stop):
    for cell in range(first, stop):
        if tick == state.values[FAIL_AT] and cell == len(state.cells) - 1:
            raise ValueError("the last cell failed")
        state.cells[cell] += state.values[RATE]


def act(state, tick, action, firing):
    if action == 0:
        state.cells[:] = 100 * firing
    return action == 0


def sample(state, tick):
    state.stats[0] = np.nan if tick == state.values[NAN_AT] else state.cells.sum() / len(state.cells)
    state.stats[1], state.stats[2] = 3 * tick, 4 * tick
    return len(state.cells)


class CounterKernel(TunedKernel):
    routines = Routines(init, step, work, act, sample)

    def __init__(self, values, compiled):
        self.state = Record(values=values.copy(), stats=np.zeros(4), cells=np.zeros(int(values[SIZE])))
        self.compiled = compiled

    def take_error(self):
        """Compiled by numba, a routine says only that it has failed."""
        return Refused("no such world") if self.values[FAIL_AT] == -2 else ValueError("the last cell failed")

    def view(self, tick):
        return View(arrays={"cells": self.state.cells.copy()})

    def parallel_jobs(self):
        return len(self.state.cells)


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
        return CounterKernel(values, build.jit)
