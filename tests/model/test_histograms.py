"""A histogram's total counts every value, whatever the kind of model, and however often it is sampled."""

import math

import pytest

import henad

EDGES = [0, 1, 2]
VALUES = (-0.5, 0.0, 0.5, 1.0, 2.0, math.inf)


class Cells(henad.GridModel):
    id = "cells"
    grid_width, grid_height = len(VALUES), 1
    cell = float
    stats = {"Size": henad.histogram(lambda cell: cell, EDGES)}

    def init(self, x):
        return VALUES[x]

    def step(self, cell):
        return cell


class Thing(henad.Agent):
    size: float = 0.0


class Things(henad.AgentModel):
    id = "things"
    agents = (Thing,)
    stats = {"Size": henad.histogram(lambda model: [thing.size for thing in model.all(Thing)], EDGES)}

    def init(self):
        for size in VALUES:
            self.spawn(Thing).size = size

    def step(self):
        pass


class Counts(henad.PlainModel):
    id = "counts"
    stats = {"Size": henad.histogram(lambda self: [2, 1], EDGES)}

    def init(self):
        pass

    def step(self):
        pass


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize(("model", "total"), [(Cells, len(VALUES)), (Things, len(VALUES)), (Counts, 3)])
def test_the_total_includes_values_outside_the_edges(model, total, jit):
    simulation = henad.Simulation(model, jit=jit)
    for _ in range(2):
        assert list(simulation.sample().values()) == [2, 1, total]
        simulation.step()
