"""A GPU shares a loop that sums floats, and still adds them in the CPU's order."""

import numpy as np

import henad
from henad.engine.gpu.rules.orders import follow_orders
from henad.kernels.gpu.rule import gpu_rule
from henad.model.base import Build


class Patch(henad.Cell):
    rain: float


class Saver(henad.Agent):
    wealth: float


class Spender(Saver):
    pass


def debt(model):
    owed, count = np.float32(0.5), 0
    for spender in model.all(Spender):
        if spender.wealth < 0:
            owed -= np.float32(spender.wealth)
            count += 1
    return owed * count


class Economy(henad.AgentModel):
    id = "economy"
    agents = [Saver, Spender]
    space = henad.Grid(Patch)
    grid_width, grid_height = 37, 29
    paid: float
    stats = {
        "Wealth": lambda model: sum(agent.wealth for agent in model.all(Saver)),
        "Rain": lambda model: sum(cell.rain / 3 for cell in model.cells),
        "Debt": debt,
        "Paid": "paid",
    }

    def init(self):
        for cell in self.cells:
            cell.rain = cell.rng.random()
            self.spawn(Saver, cell, wealth=cell.rain)

    def step(self):
        paid = lost = 0.0
        for agent in self.all(Saver):
            income = (agent.rng.random() - 0.5) * 10 ** agent.rng.randrange(9)
            agent.wealth += income
            paid += income
            lost -= income / 7
        self.paid = paid + lost
        for agent in self.shuffled(Saver):
            if agent.rng.random() < 0.2:
                agent.die()
            elif agent.rng.random() < 0.6:
                self.spawn(Spender, agent.cell)


def test_the_sums_have_the_cpus_bits_through_births_and_deaths(adapter):
    rule = gpu_rule(Economy, Build(device="gpu"))
    shader = rule.shader(follow_orders, inits=False, acts=True, has_threads=True, has_atomics=True)
    assert shader.float_sums == {"agents": 2, "cells": 1}
    assert sum(bool(each.obstacle) for each in shader.decisions) == 1  # that of births and deaths
    on_cpu, on_gpu = (list(henad.Simulation(Economy, seed=3, device=each).samples(6)) for each in ("cpu", "gpu"))
    assert on_gpu == on_cpu
