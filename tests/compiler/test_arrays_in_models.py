"""Arrays as fields, and numpy on what a model holds, compiled against the same rules in Python."""

import cmath

import numpy as np
import pytest

import henad


class Trader(henad.Agent):
    holdings: np.ndarray
    spin: complex
    wealth: float

    @henad.parallel
    def trade(self):
        others = self.near(Trader, 30)
        if others:
            self.holdings += 0.25 * (np.mean([other.holdings for other in others], axis=0) - self.holdings)
        self.holdings[0] += 1
        self.spin *= cmath.exp(0.1j * np.argmax(self.holdings))
        self.wealth = self.holdings @ self.model.prices


class Market(henad.AgentModel):
    id = "market"
    agents = [Trader]
    space = henad.Plane()
    prices: np.ndarray
    history: list[np.ndarray]

    stats = {
        "Wealth": lambda m: np.median([trader.wealth for trader in m.all(Trader)]),
        "Order": lambda m: abs(np.mean([trader.spin for trader in m.all(Trader)])),
        "Spread": lambda m: np.ptp(np.vstack(m.history)),
        "Rich": lambda m: np.count_nonzero(np.array([trader.wealth for trader in m.all(Trader)]) > 9),
    }

    def init(self):
        self.prices = np.ones(3)
        self.history.append(np.zeros(3))
        for number in range(6):
            self.spawn(Trader, 10.0 * number, 5.0, holdings=np.arange(3.0) * number, spin=1)

    def step(self):
        self.history.append(self.prices.copy())
        self.prices[1:] *= 1.125


class Diffusion(henad.GridModel):
    id = "diffusion"
    cell = float
    grid_width, grid_height = 6, 4
    stats = {"Total": lambda cell: cell}

    def init(self, grid):
        grid[:, :] = np.outer(np.arange(4), np.linspace(0, 1, 6))
        grid[0, 0] = np.max(grid) + np.asarray(grid).sum(axis=0)[2]

    def step(self, cell, neighbours):
        return np.median(neighbours) + np.sum(np.array(neighbours) > cell)


@pytest.mark.parametrize("model", [Market, Diffusion])
def test_compiled_rules_give_pythons_results(model):
    compiled, plain = (henad.Simulation(model, jit=jit) for jit in (True, False))
    for simulation in (compiled, plain):
        simulation.step(4)
    assert compiled.sample() == pytest.approx(plain.sample(), rel=1e-12)
    assert all(compiled.sample().values())
