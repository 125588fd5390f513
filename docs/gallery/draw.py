"""Draws the gallery's pictures by running the examples: python docs/gallery/draw.py

It needs the tools of `make setup`, and a GPU adapter. A software one will do.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import henad
from henad.engine.picture import draw

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"


def start(file: str, params: dict[str, Any] | None = None, seed: int = 1) -> henad.Simulation:
    (model,) = henad.load_models(EXAMPLES / file).values()
    return henad.Simulation(model, params, seed=seed)


def square(side: int) -> dict[str, int]:
    return {"grid_width": side, "grid_height": side}


def show_state(axes: Axes, simulation: henad.Simulation, size: int = 300) -> None:
    axes.imshow(draw(simulation.view(), size), interpolation="antialiased")
    axes.set_title(f"Tick {simulation.tick}")
    axes.set_axis_off()


def show_stats(axes: Axes, simulation: henad.Simulation, ticks: int, *columns: str) -> None:
    samples = dict(simulation.samples(ticks))
    for column in columns:
        axes.plot(list(samples), [stats[column] for stats in samples.values()], label=column, linewidth=1.2)
    axes.set(xlabel="Tick", ylim=(0, 1.25 * axes.get_ylim()[1]))
    axes.legend(frameon=False, ncols=len(columns), loc="upper center", columnspacing=1)


def forest_fire(left: Axes, right: Axes) -> None:
    def crosses(density: float, seed: int) -> bool:
        simulation = henad.Simulation(model, {"density": density}, seed=seed)
        simulation.step(1000)
        return bool((np.asarray(simulation.view().grid)[:, -1] == 3).any())  # ash on the eastern edge

    (fire := start("forest_fire.py", {"density": 0.62})).step(90)
    show_state(left, fire)
    model, densities = henad.load_models(EXAMPLES / "forest_fire.py")["forest_fire"], np.linspace(0.54, 0.65, 12)
    right.plot(densities, [np.mean([crosses(density, seed) for seed in range(200)]) for density in densities], "o-")
    right.axvline(0.5927, color="grey", linestyle="--")
    right.set(xlabel="Density", ylabel="Share of fires that cross")


def schelling(left: Axes, right: Axes) -> None:
    town = start("schelling.py", square(40))
    show_state(left, town, 400)
    town.step(50)
    show_state(right, town, 400)


def wolves_and_sheep(left: Axes, right: Axes) -> None:
    pasture = start("wolves_and_sheep.py", square(50) | {"initial_sheep": 400, "wolf_gain": 10, "regrowth_time": 15})
    show_stats(right, pasture, 600, "Sheep", "Wolves")
    show_state(left, pasture, 400)


def opinions(left: Axes, right: Axes) -> None:
    for axes, rewiring in ((left, 0.01), (right, 0.2)):
        (people := start("opinions.py", {"people": 200, "rewiring": rewiring})).step(20_000)
        view = people.view()
        graph = nx.Graph(np.asarray(view.edges)[:, :2].tolist())
        colors = [f"C{np.asarray(view.point_colors)[node]}" for node in graph]
        nx.draw(graph, nx.spring_layout(graph, seed=1), axes, node_size=14, node_color=colors, edge_color="0.75")
        axes.set_title(f"rewiring = {rewiring}")


def queue_mm1(left: Axes, right: Axes) -> None:
    shop = start("queue_mm1.py")
    show_stats(left, shop, 300, "Customers")
    lengths = np.array([stats["Customers"] for _, stats in shop.samples(500_000, every=10)], int)
    compare(right, lengths, 0.2 * 0.8 ** np.arange(16), "Customers in the shop", "Share of the time")


def wrapped_mesa(left: Axes, right: Axes) -> None:
    show_stats(left, start("wrapped_mesa.py", {"people": 500}), 100, "Gini")
    economy = henad.load_models(EXAMPLES / "wrapped_mesa.py")["wealth"]()
    economy.people, economy.side = 2000, 10
    economy.init(seed=1)
    for _ in range(100):
        economy.step()
    wealth = np.array([agent.wealth for agent in economy.mesa.agents])
    compare(right, wealth, 0.5 ** np.arange(1, 10), "Wealth", "Share of people")


def compare(axes: Axes, values: np.ndarray, theory: np.ndarray, xlabel: str, ylabel: str) -> None:
    axes.bar(range(len(theory)), np.bincount(values, minlength=len(theory))[: len(theory)] / len(values), label="Model")
    axes.plot(theory, "o", color="C1", markersize=4, label="Theory")
    axes.set(xlabel=xlabel, ylabel=ylabel, xticks=range(0, len(theory), 2))
    axes.legend(frameon=False)


def gpu_forest_fire(left: Axes, right: Axes) -> None:
    forest = start("gpu_forest_fire.py", square(200) | {"spread": 0.6})
    show_stats(right, forest, 600, "Trees", "Burning")
    forest.step(60)
    show_state(left, forest, 400)


def invasion(left: Axes, right: Axes) -> None:
    island = start("invasion.py")
    for axes, tick in ((left, 40), (right, 200)):
        island.run_to(tick)
        show_state(axes, island)


def town(left: Axes, right: Axes) -> None:
    show_stats(left, start("town/town.py"), 120, "People.S", "People.R")
    show_stats(right, start("town/town.py"), 120, "People.I", "People.H")


def save(picture: Callable[[Axes, Axes], None]) -> None:
    figure, path = Figure(figsize=(6.8, 3), layout="constrained"), HERE / f"{picture.__name__}.png"
    picture(*figure.subplots(1, 2))
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


if __name__ == "__main__":
    for each in (
        forest_fire,
        schelling,
        wolves_and_sheep,
        opinions,
        queue_mm1,
        wrapped_mesa,
        gpu_forest_fire,
        invasion,
        town,
    ):
        save(each)
