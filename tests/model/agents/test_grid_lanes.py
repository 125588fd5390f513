"""Parallel passes on a grid in vector lanes, and loops that skip tiles at rest, give what the rules do as written."""

import os
import random
import subprocess
import sys
import textwrap

import pytest

import henad
from henad.compiler.strategies.loops import quiet_tiles, shared_loops
from henad.kernels.agents import kernel
from tests.model.loops.generated import decisions

SEEDS = range(int(os.environ.get("HENAD_LANE_RULES", "3")))
MODEL = """\
import numpy as np
import henad

class Patch(henad.Cell):
    heat: float
    scent: np.float32
    depth: np.int16
    is_wall: bool
    moss: float
    age: np.uint8

    @henad.parallel
    def spread(self):
        model, x, y, a, n = self.model, self.x, self.y, self.heat, 0
{cell_rule}
        self.heat, self.depth = a / (1 + abs(a)), (self.depth + n) % 300 - 20

class Ant(henad.Agent):
    heat: float
    depth: np.int8
    is_wall: bool

    @henad.parallel
    def walk(self):
        model, x, y, a, n = self.model, self.x, self.y, self.heat, 0
{ant_rule}
        self.heat, self.depth = a / (1 + abs(a)), (self.depth + n) % 100 - 20
        if self.rng.random() < model.mortality:
            self.die()

class Queen(Ant):
    pass

class Rock(henad.Agent):
    pass

class Field(henad.AgentModel):
    id = "field"
    agents = [Ant, Queen, Rock]
    space = henad.Grid(Patch, torus={torus}, neighbourhood={neighbourhood!r})
    ants = henad.Int(300)
    fatal = henad.Int(-99)
    mortality = henad.Float(0.0)
    rate = henad.Float(0.5)
    season: int

    def init(self):
        for cell in self.cells:
            cell.heat, cell.depth, cell.is_wall = cell.rng.random(), cell.rng.randrange(50), cell.rng.chance(0.2)
        for number in range(self.ants):
            self.spawn([Ant, Queen, Ant, Rock][number % 4], self.rng.choice(self.cells))

    def step(self):
        self.season = self.tick // 7
        floor = self.tick // 5 % 2 / 4
        for ant in self.shuffled(Ant)[:2]:
            ant.cell.{marked} += 1
            ant.spawn()
        for cell in self.cells:
{decay}

    @henad.action
    def rain(self):
        for _ in range(3):
            cell = self.rng.choice(self.cells)
            cell.moss, cell.scent, cell.age = -0.0, 3.0, 9
"""
OWN = ["a", "0.5", "model.rate", "self.heat", "self.depth", "x", "y", "n", "self.rng.random()", "model.tick"]
DECAYS = [
    "cell.moss = max(cell.moss * self.rate, floor)",
    "cell.moss = abs(cell.moss) // 2",
    "cell.scent = cell.scent / 2 if cell.scent > 0.1 else np.float32(self.season % 2)",
    "if cell.age > 0:\n    cell.age -= 1\n    cell.moss += cell.scent",
    "if cell.moss > 1.5 and cell.age == self.fatal:\n    raise ValueError('overgrown')",
    "cell.age = min(cell.age + 1, 4)",
]


class RuleWriter:
    def __init__(self, seed, torus):
        self.rng, self.torus = random.Random(seed), torus

    def number(self, terms, depth=2):
        if not depth or self.rng.random() < 0.3:
            return self.rng.choice(terms)
        forms = ["({} + {})", "({} - {})", "({} * {})", "min({}, {})", "({} / (1 + abs({})))", "({} if n % 2 else {})"]
        return self.rng.choice(forms).format(self.number(terms, depth - 1), self.number(terms, depth - 1))

    def under(self, heading, body):
        return f"{heading}:\n{textwrap.indent(body, '    ')}"

    def nearby(self, use):
        if self.rng.random() < 0.3:
            cell = "model.cell_at(x, y)" if self.rng.random() < 0.2 else self.cell
            return self.under(f"for other in {cell}.{self.rng.choice(['neighbours', 'within(1)'])}", use)
        offsets = [(self.rng.randint(-3, 3), self.rng.randint(-2, 2)) for _ in range(self.rng.randint(1, 4))]
        body = f"other = model.cell_at(x + dx, y + dy)\n{use}"
        if not self.torus:
            body = self.under("if 0 <= x + dx < model.width and 0 <= y + dy < model.height", body)
        return self.under(f"for dx, dy in {tuple(offsets)}", body)

    def statement(self, terms, depth):
        choice, number = self.rng.random() if depth else 1, self.number(terms)
        tests = [f"{number} < {self.number(terms, 1)}", "self.is_wall", *["other.is_wall"] * ("other.heat" in terms)]
        if choice < 0.3:
            text = self.under(f"if {self.rng.choice(tests)}", self.statement(terms, depth - 1))
            return text + self.under("else", self.statement(terms, depth - 1)) * (choice < 0.15)
        if choice < 0.6 and "other.heat" not in terms:
            others = ["other.heat", "other.depth", "other.age", "other.moss", "float(other.scent)"] * 2
            return self.nearby(self.statement(terms + others, depth - 1))
        if choice < 0.65:
            return self.under("if self.depth == model.fatal", "raise ValueError('too deep')\n")
        simple = [f"a += {number}", f"self.heat = {number} + 0.0", "n += 1", "n += self.rng.randrange(3)"]
        simple += [f"self.is_wall = {self.rng.choice(tests)}", *["n += other.depth"] * ("other.heat" in terms)]
        return self.rng.choice(simple) + "\n"

    def rule(self, is_ant):
        self.cell = "self.cell" if is_ant else "self"
        text = self.nearby("a += other.heat - other.is_wall\n")
        text += "".join(self.statement(OWN, 2) for _ in range(3))
        if is_ant:
            text += self.nearby(self.under("if other.heat > a / 4", "self.move_to(other)\n"))
        return textwrap.indent(text, " " * 8)

    def text(self):
        decay = "\n".join([DECAYS[0], *self.rng.sample(DECAYS[1:], 3)][:: self.rng.choice([1, -1])])
        marked = self.rng.choice(["moss", "scent", "age"])
        rules = {"cell_rule": self.rule(False), "ant_rule": self.rule(True)}
        rules["neighbourhood"] = self.rng.choice(["moore", "von_neumann", "hex"])
        return MODEL.format(**rules, torus=self.torus, marked=marked, decay=textwrap.indent(decay, " " * 12))


def outcome(model, params, **options):
    simulation, states = henad.Simulation(model, params, seed=1, **options), []
    try:
        for move in (11, "rain", 2, ("rate", 0.25), 12):
            if isinstance(move, int):
                simulation.step(move)
                states.append({name: array.tobytes() for name, array in simulation.view().arrays.items()})
            else:
                simulation.act(move) if move == "rain" else simulation.set(*move)
    except henad.HenadError as error:
        states.append(str(error))
    return states


SETTINGS = [
    {"grid_width": 37, "grid_height": 41},
    {"grid_width": 128, "grid_height": 3, "mortality": 0.1},
    {"grid_width": 1, "grid_height": 70, "ants": 40},
    {"grid_width": 4, "grid_height": 4, "ants": 1},
    {"grid_width": 30, "grid_height": 20, "fatal": 4},
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_rules_give_the_same_bits_and_errors(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(shared_loops, "JOB_COST", 1)
    monkeypatch.setattr(shared_loops, "FEWEST_JOBS", 4)
    monkeypatch.setattr(kernel, "FEWEST_ROWS", 1)
    (path := tmp_path / "field.py").write_text(text := RuleWriter(seed, torus=seed % 2 == 0).text())
    model = henad.load_models(path)["field"]
    for params in SETTINGS:
        expected = outcome(model, params, threads=1, strategies=False)
        assert outcome(model, params, threads=1) == expected, text
        if not isinstance(expected[-1], str):
            assert outcome(model, params, threads=3) == expected, text
    for strategy in ("a lane for each agent", "a lane for each cell", quiet_tiles.STRATEGY):
        assert {each.obstacle for each in decisions(henad.Simulation(model), strategy)} == {""}, (strategy, text)


INDEXED = """\
import numpy as np
import henad

class Patch(henad.Cell):
    heat: float

class Ant(henad.Agent):
    heat: float

    @henad.parallel
    def feel(self):
        if 0 <= (number := {number}) < len(self.model.cells):
            self.heat += self.model.cells[number].heat

class Nest(henad.AgentModel):
    id = "nest"
    agents, space = [Ant], henad.Grid(Patch)
    grid_width = grid_height = 5
    stats = {{"Heat": lambda model: sum(ant.heat for ant in model.all(Ant))}}

    def init(self):
        for number, cell in enumerate(self.cells):
            cell.heat = number
        for _ in range(2_000_000):
            self.spawn(Ant, self.cells[0])
"""


@pytest.mark.parametrize("number", ["self.index", "int(np.int32(np.int64(self.index + 2**32 + 1)))"])
def test_lanes_stay_in_a_column_that_is_far_shorter_than_their_own(number, tmp_path):
    """In a new process, where there is no memory for megabytes after the column."""
    (path := tmp_path / "nest.py").write_text(INDEXED.format(number=number))
    run = f"import henad; s = henad.Simulation(henad.load_models({str(path)!r})['nest'], threads=1); s.step(1)"
    done = subprocess.run([sys.executable, "-c", f"{run}; print(s.sample()['Heat'])"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"{float(sum(range(25)))}\n"), done.stderr
    simulation = henad.Simulation(henad.load_models(path)["nest"])
    assert [each.obstacle for each in decisions(simulation, "a lane for each agent")] == [""]
