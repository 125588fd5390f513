"""Prints the seconds that one of Mesa's own examples spends stepping. It takes a function's name, then ticks."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from mesa.examples.advanced.epstein_civil_violence.model import EpsteinCivilViolence
from mesa.examples.advanced.pd_grid.model import PdGrid
from mesa.examples.advanced.sugarscape_g1mt.model import SugarscapeG1mt
from mesa.examples.advanced.wolf_sheep.model import WolfSheep
from mesa.examples.basic.boid_flockers.model import BoidFlockers
from mesa.examples.basic.schelling.model import Schelling
from mesa.experimental.devs import ABMSimulator


def without_data(model: Any) -> Any:
    model.datacollector.collect = lambda model: None
    return model


def schelling(ticks: int) -> Callable[[], object]:
    model = without_data(Schelling(height=100, width=100, seed=1))
    return lambda: [model.step() for _ in range(ticks)]


def wolves_and_sheep(ticks: int) -> Callable[[], object]:
    simulator = ABMSimulator()
    animals = {"initial_sheep": 2500, "initial_wolves": 250, "grass_regrowth_time": 10}
    without_data(WolfSheep(width=100, height=100, seed=1, simulator=simulator, **animals))
    return lambda: simulator.run_for(ticks)


def spatial_pd(ticks: int) -> Callable[[], object]:
    model = without_data(PdGrid(width=100, height=100, activation_order="Simultaneous", seed=1))
    return lambda: [model.step() for _ in range(ticks)]


def flocking(ticks: int) -> Callable[[], object]:
    """Without the headings and angles that the model's own step adds for its charts."""
    model = BoidFlockers(population_size=400, width=150, height=150, vision=15, separation=1, seed=1)
    return lambda: [model.agents.shuffle_do("step") for _ in range(ticks)]


def epstein(ticks: int) -> Callable[[], object]:
    """Without the counts that the model's own step adds for its charts."""
    model = EpsteinCivilViolence(cop_density=0.04, legitimacy=0.82, max_jail_term=30, seed=1)
    for cell in model.grid.all_cells:  # Mesa keeps each neighbourhood, so a long run would not notice this
        cell.get_neighborhood(radius=7)
    return lambda: [model.agents.shuffle_do("step") for _ in range(ticks)]


def hills(*peaks: tuple[int, int]) -> Any:
    x, y = np.mgrid[:50, :50]
    return np.maximum(0, 4 - np.min([np.hypot(x - across, y - down) for across, down in peaks], axis=0) // 5.5)


def sugarscape(ticks: int) -> Callable[[], object]:
    """On our model's hills, so that about as many traders survive."""
    model = without_data(SugarscapeG1mt(seed=1))
    model.datacollector._agent_records = defaultdict(list)  # its step reads these
    model.sugar_distribution, model.spice_distribution = hills((15, 35), (35, 15)), hills((15, 15), (35, 35))
    model.grid.sugar.data, model.grid.spice.data = model.sugar_distribution.copy(), model.spice_distribution.copy()
    for cell, vision in product(model.grid.all_cells, range(1, 6)):  # as above
        cell.get_neighborhood(vision, include_center=True)
        cell.get_neighborhood(radius=vision)
    return lambda: [model.step() for _ in range(ticks)]


if __name__ == "__main__":
    step = globals()[sys.argv[1]](int(sys.argv[2]))
    began = time.perf_counter()
    step()
    print(time.perf_counter() - began)
