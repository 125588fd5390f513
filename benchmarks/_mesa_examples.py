"""Prints the seconds that one of Mesa's own examples spends stepping. It takes a function's name, then ticks."""

import sys
import time
from collections.abc import Callable
from typing import Any

from mesa.examples.advanced.pd_grid.model import PdGrid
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


if __name__ == "__main__":
    step = globals()[sys.argv[1]](int(sys.argv[2]))
    began = time.perf_counter()
    step()
    print(time.perf_counter() - began)
