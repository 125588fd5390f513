import functools
import inspect
import re
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.errors import ModelError

GRASS, BURNING, BARE = range(3)


class Plot(NamedTuple):
    state: np.uint8
    fuel: float = 0.0
    wet: bool = False


class Heath(henad.GridModel):
    """Uses most of what a grid model can."""

    id = "heath"
    cell = Plot
    neighbourhood = "von_neumann"
    outside = Plot(BARE)
    grid_width, grid_height = 7, 5
    growth = henad.Float(0.1)
    sparks = henad.Int(2)
    rain = henad.Bool(False)
    wind = henad.Choice(["Calm", "West"])
    FULL = 2.0

    def lit_share(self, grid):
        return grid.count(BURNING) / grid.size

    stats = {
        "Bare": henad.count(BARE),
        "Rich": henad.count(lambda cell: cell.fuel > 1),
        "Fuel": lambda cell: cell.fuel,
        "Lit": lit_share,
        "Moment": henad.vector(lambda cell, x, y: (x * (cell.state == BURNING), y * cell.fuel)),
        "Load": henad.histogram(lambda cell: cell.fuel, [0, 0.5, 1, 2]),
        "Corners": henad.histogram(lambda grid: (grid[0, 0].fuel, grid[-1, -1].fuel), [0, 1, 2]),
    }

    @property
    def ignition(self):
        return 0.2 if self.rain else 0.9

    def grown(self, cell, by=1):
        return cell._replace(fuel=min(self.FULL, cell.fuel + by * self.growth))

    def init(self, grid, rng):
        grid[:, 1:] = Plot(GRASS, 1)
        for _ in range(self.sparks):
            grid[rng.randrange(grid.height), rng.randrange(grid.width)] = Plot(BURNING, rng.random())

    def step(self, cell, neighbours, rng):
        if cell.state == BURNING:
            return Plot(BARE, wet=self.tick % 2 == 0)
        lit = neighbours[1].state == BURNING if self.wind == "West" else any(n.state == BURNING for n in neighbours)
        if lit and cell.state == GRASS and rng.chance(self.ignition):
            return cell._replace(state=BURNING)
        return self.grown(cell, by=2)

    @henad.action
    def sow(self, cell, rng):
        return Plot(GRASS) if cell.state == BARE and rng.chance(0.5) else cell

    @henad.action
    def strike(self, grid, rng):
        if self.rain:
            return False
        grid[0, rng.randrange(grid.width)] = Plot(BURNING)

    @henad.action
    def idle(self, cell, rng):
        return cell if rng.random() < 2 else Plot(BARE)


def course(model, params, ticks=6, **options):
    simulation = henad.Simulation(model, params, **options)
    samples = list(simulation.samples(ticks))
    return samples, {name: array.tolist() for name, array in simulation.view().arrays.items()}


@given(
    st.integers(1, 6), st.integers(1, 6), st.booleans(), st.sampled_from(["Calm", "West"]), st.integers(0, 2**64 - 1)
)
def test_python_gives_the_compiled_numbers(width, height, rain, wind, seed):
    params = {"grid_width": width, "grid_height": height, "rain": rain, "wind": wind}
    options = {"seed": seed, "actions": [("sow", 3), ("strike", 3), ("sow", 4)]}
    assert course(Heath, params, **options) == course(Heath, params, jit=False, **options)


def test_stats_are_those_of_the_cells():
    simulation = henad.Simulation(Heath, {"grid_width": 30, "growth": 0.15}, seed=3)
    simulation.step(3)
    arrays, stats = simulation.view().arrays, simulation.sample()
    state, fuel = arrays["state"], arrays["fuel"]
    y, x = np.indices(state.shape)
    moment = ((x * (state == BURNING)).sum(), (y * fuel).sum())
    load = np.histogram(fuel[fuel < 2], [0, 0.5, 1, 2])[0]
    expected = [(state == BARE).sum(), (fuel > 1).sum(), fuel.sum(), (state == BURNING).mean(), *moment]
    corners = (fuel[0, 0], fuel[-1, -1])
    assert list(stats.values()) == pytest.approx(
        [*expected, np.hypot(*moment), *load, fuel.size, *corners, sum(corners)]
    )
    assert min(expected) > 0
    assert simulation.sample() == stats


def test_threads_and_an_idle_action_change_nothing():
    params = {"grid_width": 300, "grid_height": 200, "sparks": 300}
    assert henad.Simulation(Heath, params).parallel_jobs == 8
    assert course(Heath, params, seed=1, threads=1) == course(Heath, params, seed=1, threads=4, actions=[("idle", 2)])


def test_live_edits_reach_the_rule_and_an_action_can_refuse():
    simulation = henad.Simulation(Heath, {"sparks": 0})
    assert simulation.act("strike")
    simulation.set("rain", True)
    assert not simulation.act("strike")
    simulation.set("growth", 5)
    simulation.step()
    assert simulation.view().arrays["fuel"][-1].tolist() == [2.0] * 7


class Spread(henad.GridModel):
    id = "spread"
    cell = int
    grid_width, grid_height = 4, 3
    stats = {"Total": lambda cell: cell}

    def init(self, x, y):
        return 10 * y + x

    def step(self, neighbours):
        return sum((index + 1) * value for index, value in enumerate(neighbours))


def test_moore_neighbours_come_in_row_order_and_wrap():
    simulation = henad.Simulation(Spread)
    start = simulation.view().arrays["cells"]
    simulation.step()
    offsets = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
    expected = sum((n + 1) * np.roll(start, (-down, -right), (0, 1)) for n, (down, right) in enumerate(offsets))
    assert start[2, 3] == 23
    assert simulation.view().arrays["cells"].tolist() == expected.tolist()


LIMITS = np.zeros(3)


class Faulty(henad.GridModel):
    id = "faulty"
    fault = henad.Choice(["index", "divide", "big", "fraction", "nothing", "raise", "init", "stat", "action", "refuse"])
    homophily = henad.Float(0.4)
    stats = {"Ones": lambda self, cell, y: 1 // (y != 900 or self.fault != "stat")}  # stat

    def init(self, y):
        if self.fault == "refuse":
            raise henad.Refused("not today")
        return 1 // (y != 900 or self.fault != "init")  # init

    def step(self, cell, x, y):  # big fraction nothing
        if self.tick != 2 or (x, y) < (700, 900) or y < 900:
            return cell + (self.homophily > 2 / 5)
        if self.fault == "index":
            return LIMITS[x]  # index
        if self.fault == "divide":
            return 1 / (cell - 1)  # divide
        if self.fault == "raise":
            raise ValueError("on purpose")  # raise
        if self.fault != "nothing":
            return 300 if self.fault == "big" else 0.5

    @henad.action
    def poke(self, grid):
        if self.fault == "action":
            grid[3, 1] = -1  # action


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("index", "IndexError"),
        ("divide", "ZeroDivisionError"),
        ("big", "300 does not fit a cell"),
        ("fraction", "0.5 does not fit a cell"),
        ("nothing", "does every path return a value"),
        ("raise", "ValueError: on purpose"),
        ("init", "while building the model.*ZeroDivisionError"),
        ("stat", "ZeroDivisionError"),
        ("action", "-1 does not fit a cell"),
    ],
)
def test_a_failure_names_its_line(fault, message, threads):
    lines, first = inspect.getsourcelines(Faulty)
    line = first + next(number for number, text in enumerate(lines) if fault in text.partition("#")[2].split())
    with pytest.raises(henad.HenadError, match=rf"{message}.*\(test_grid.py:{line}\)$"):
        list(henad.Simulation(Faulty, {"fault": fault}, actions=[("poke", 1)], threads=threads).samples(3))


def test_a_float_parameter_is_the_double_of_its_text_and_init_can_refuse():
    simulation = henad.Simulation(Faulty, {"grid_width": 2, "grid_height": 1})
    simulation.step()
    assert simulation.view().grid.tolist() == [[1, 1]]
    with pytest.raises(henad.HenadError, match=r"^while building the model, not today$"):
        henad.Simulation(Faulty, {"fault": "refuse"})


MODEL = """import math
import henad
TABLE = [1, 2]
class Broken(henad.GridModel):
    id = "broken"
    grid_width = grid_height = 2
    spread = henad.Float(0.5)
    wind = henad.Choice(["Calm", "West"])
    stats = {{"Ones": henad.count(1)}}
    def step(self, cell):
        return cell
    def init(self, rng, x):
        {}
        return 0
"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x = self.spred", "unknown attribute 'spred'.*did you mean 'spread'"),
        ("x = rng.gaus()", "unknown attribute 'gaus'.*did you mean 'gauss'"),
        ("x = self.wind == 'west'", "unknown option 'west'.*did you mean 'West'"),
        ("x = self.wind == 1", "a Choice is compared with the name of an option"),
        ("x = self.wind in ('Calm', 'East')", "unknown option 'East'"),
        ("self.spread = 1", "'spread' is a parameter"),
        ("x = x + 'a'", r"\+ does not work between int and str"),
        ("x = TABLE[0.5]", "an index needs a whole number"),
        ("x = rng.uniform(1)", "needs the argument 'high'"),
        ("x = open('file')", "cannot call open; call it in a helper marked @henad.python"),
    ],
)
def test_a_rule_that_cannot_compile_gets_a_short_message(tmp_path, line, message):
    (tmp_path / "broken.py").write_text(MODEL.format(line))
    with pytest.raises(ModelError, match=rf"^broken.py:13: .*{message}") as raised:
        henad.Simulation(henad.load_models(tmp_path / "broken.py")["broken"])
    _, shown, carets = str(raised.value).splitlines()
    assert (shown, set(carets)) == (f"    {line}", {" ", "^"})


def test_one_attempt_reports_every_mistake(tmp_path):
    lines = "x = self.spred\n        y = rng.uniform(1)\n        z = x + y"  # the third only follows from the others
    text = MODEL.format(lines).replace("return cell", "return cel")
    (tmp_path / "broken.py").write_text(text)
    with pytest.raises(ModelError) as raised:
        henad.Simulation(henad.load_models(tmp_path / "broken.py")["broken"])
    assert re.findall(r"^broken.py:(\d+)", str(raised.value), re.MULTILINE) == ["11", "13", "14"]


@pytest.mark.parametrize("jit", [True, False])
def test_a_function_of_the_whole_grid_cannot_return_a_cell(jit):
    class Misread(Spread):
        def init(self, grid):
            return 5

    with pytest.raises(henad.HenadError, match="a function of the whole grid assigns into it"):
        henad.Simulation(Misread, jit=jit)


def test_a_data_file_can_give_a_list_of_text():
    class Listed(Spread):
        lines = henad.DataFile(__file__, lambda data: data.decode().splitlines())
        stats = {"Imports": lambda self, grid: sum(line.startswith("import ") for line in self.lines)}

    assert henad.Simulation(Listed).sample() == henad.Simulation(Listed, jit=False).sample() != {"Imports": 0}


def above(cell, level):
    return cell > level


def test_a_stat_can_be_a_partial_function():
    class Levels(henad.GridModel):
        id = "levels"
        grid_width, grid_height = 4, 1
        stats = {f"Above {level}": henad.count(functools.partial(above, level=level)) for level in (0, 2)}

        def init(self, x):
            return x

        def step(self, cell):
            return cell

    assert henad.Simulation(Levels).sample() == {"Above 0": 3, "Above 2": 1}
