"""Each mistake is on a line that ends with its name. The message must give that line."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.errors import ModelError

LINES = Path(__file__).read_text().splitlines()


def place(name):
    return f"test_mistakes.py:{next(number for number, line in enumerate(LINES, 1) if line.endswith(f'# {name}'))}"


class Ant(henad.Agent):
    load: int
    small: np.uint8
    single: np.float32
    flag: bool
    mate: "Ant | None"
    speed = 3


class Bee(henad.Agent):
    sting: int


class Base(henad.AgentModel):
    id = "base"
    agents = [Ant, Bee]
    space = henad.Grid(torus=False)
    grid_width = grid_height = 2
    rate = henad.Float(0.5)
    total: int
    history: list[int]
    older: list[int]

    def init(self):
        self.spawn(Ant, self.cells[0])
        self.spawn(Bee, self.cells[1])


FAILURES = {
    "narrow": "OverflowError: the value does not fit 'small'",
    "single": "OverflowError: the value does not fit 'single'",
    "flag": "OverflowError: the value does not fit 'flag'",
    "nobody": "AttributeError",
    "index": "IndexError",
    "list": "IndexError",
    "edge": "IndexError: there is no cell there",
    "dead": "ValueError: this agent is dead",
    "full": "ValueError: no cell is empty",
    "swarm": "OverflowError: there are more agents than the model's max_agents",
    "unassigned": "UnboundLocalError",
    "lacking": "AttributeError",
    "kind": "TypeError: 'mate' holds Ant or None",
    "alias": "ValueError: 'older' and 'history' would be one list",
    "raise": "ValueError: my own",
}


class Failing(Base):
    max_agents = 1000
    mistake = henad.Choice(list(FAILURES))

    def step(self):
        ant, bee = self.all(Ant)[0], self.all()[1]
        if self.tick < 2:
            return
        if self.mistake == "narrow":
            ant.small -= 1  # narrow
        elif self.mistake == "single":
            ant.single = 1e39 * self.rate  # single
        elif self.mistake == "flag":
            ant.flag = self.tick  # flag
        elif self.mistake == "nobody":
            ant.mate.load += 1  # nobody
        elif self.mistake == "index":
            ant.move_to(self.cells[4])  # index
        elif self.mistake == "list":
            self.history[0] = 1  # list
        elif self.mistake == "alias":
            self.older = self.history  # alias
        elif self.mistake == "edge":
            ant.move_to(self.cell_at(-1, 0))  # edge
        elif self.mistake == "dead":
            ant.die()
            ant.move_to(ant.cell)  # dead
        elif self.mistake == "lacking":
            self.total = bee.load  # lacking
        elif self.mistake == "kind":
            ant.mate = bee  # kind
        elif self.mistake == "raise":
            raise ValueError("my own")  # raise
        while self.mistake == "full":
            self.spawn(Bee, self.empty_cell(self.rng))  # full
        while self.mistake == "swarm":
            ant.spawn()  # swarm
        for other in self.all(Ant):
            if other.load > 5:
                strongest = other
        strongest.load = 0  # unassigned


@pytest.mark.parametrize("jit", [True, False])
@pytest.mark.parametrize("mistake", FAILURES)
def test_a_run_fails_with_the_authors_line(mistake, jit):
    simulation = henad.Simulation(Failing, {"mistake": mistake}, jit=jit)
    with pytest.raises(henad.HenadError, match=f"panicked: {FAILURES[mistake]}.*{place(mistake)}"):
        simulation.step(5)
    assert simulation.tick == 2


def fraction(self):
    self.all(Ant)[0].load = self.rate  # fraction


def keyword(self):
    self.spawn(Ant, self.cells[0], load=1.5)  # keyword


def parameter(self):
    self.rate = 0.1  # parameter


def typo(self):
    self.all(Ant)[0].laod = 1  # typo


def constant(self):
    self.all(Ant)[0].speed = 1  # constant


def position(self):
    self.all(Ant)[0].move_to((1, 1))  # position


def placeless(self):
    self.spawn(Ant)  # placeless


def neighbour(self):
    for other in self.model.all(Ant):
        other.load = 1  # neighbour


def shared(self):
    self.model.total += 1  # shared


def identity(self):
    self.load = sum(other is not self for other in self.model.all())  # identity


def birth(self):
    self.spawn()  # birth


def kinds(self):
    self.total = len(self.agents)  # kinds


def drawing(self):
    return self.rng.random()  # drawing


def with_step(method):
    return type("Mistaken", (Base,), {"step": method})


def with_pass(method):
    worker = type("Worker", (Ant,), {"work": henad.parallel(method)})
    return type("Mistaken", (Base,), {"agents": [worker], "init": lambda self: self.spawn(worker, self.cells[0])})


def with_stat(method):
    return type("Mistaken", (Base,), {"step": lambda self: None, "stats": {"Stat": method}})


REFUSALS = [
    (with_step, fraction, "'load' holds whole numbers, not a float"),
    (with_step, keyword, "'load' holds whole numbers, not a float"),
    (with_step, parameter, "'rate' is a parameter"),
    (with_step, typo, "did you mean 'load'"),
    (with_step, constant, "'speed' cannot be assigned; only a field can"),
    (with_step, position, "expected a cell, not tuple"),
    (with_step, placeless, "expected spawn(Kind, cell, field=value, ...)"),
    (with_step, kinds, "the agents are self.all()"),
    (with_pass, neighbour, "a parallel method can change only its own agent"),
    (with_pass, shared, "'total' cannot be assigned here"),
    (with_pass, birth, "'spawn' cannot be used here"),
    (with_stat, drawing, "'rng' cannot be used here: a stat"),
]


@pytest.mark.parametrize("jit", [True, False])
@pytest.mark.parametrize(("build", "method", "message"), REFUSALS)
def test_a_rule_is_refused_with_the_authors_line(build, method, message, jit):
    with pytest.raises(ModelError if jit else henad.HenadError, match=re.escape(message)) as raised:
        list(henad.Simulation(build(method), jit=jit).samples(1))
    assert place(method.__name__) in str(raised.value)
    assert len(str(raised.value).splitlines()) <= 3


@pytest.mark.parametrize("jit", [True, False])
def test_a_parallel_method_cannot_compare_itself_by_identity(jit):
    with pytest.raises(ModelError, match=f"{place('identity')}: .* with == and not with `is`"):
        henad.Simulation(with_pass(identity), jit=jit)


def test_a_stat_of_the_wrong_shape_is_named():
    with pytest.raises(henad.HenadError, match="stat 'Stat' must give a number, not tuple"):
        henad.Simulation(with_stat(lambda model: (1, 2)), jit=False).sample()


def kind(name, *methods):
    return type(name, (henad.Agent,), {method: henad.parallel(lambda self: None) for method in methods})


def agent(annotations, **body):
    return {"agents": [type("Odd", (henad.Agent,), {"__annotations__": annotations, **body})]}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"agents": [Ant, Ant]}, "listed once"),
        ({"stats": {"Ants": "totl"}}, "did you mean 'total'"),
        ({"stats": {"Ants": henad.count(1)}}, "henad.count takes one of the model's kinds"),
        ({"schedule": ["stpe"]}, "is 'step' meant to be it"),
        ({"schedule": [fraction]}, "nor marked with @henad.parallel"),
        (agent({"age": int}, age=0.5), "does not fit its type"),
        (agent({"prey": Bee | None}), "refers to Bee, which the model lacks"),
        (agent({"prey": "Be | None"}), "cannot read the type of Odd.prey"),
        (agent({}, __init__=lambda self: None), "cannot have __init__"),
        (agent({}, rate=henad.Float(1)), "belongs in the model's class"),
        (agent({"x": float}), "already has 'x'"),
        (agent({}, alive=True), "already has 'alive'"),
        ({"width": 50}, "set that with grid_width"),
        ({"agents": [kind("A", "eat", "run"), kind("B", "run", "eat")]}, "in different orders, so it needs a schedule"),
        ({"agents": [type("B", (kind("A", "eat"),), {"eat": lambda self: None})]}, "B.eat overrides a parallel method"),
        ({"schedule": [kind("A", "eat").eat]}, "belongs to none of the model's agents"),
        ({"init": lambda self, rng: None}, "must take only `self`"),
        ({"palette": ["red"]}, "palette must be a list of colours"),
    ],
)
def test_a_bad_declaration_is_named(body, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        henad.Simulation(type("Odd", (Base,), {"step": lambda self: None, **body}), jit=False)


def test_the_space_adds_its_parameters_in_front():
    model = with_step(lambda self: None)
    assert [(param.id, param.default) for param in model.schema().params] == [
        ("grid_width", 2),
        ("grid_height", 2),
        ("rate", 0.5),
    ]
    assert model.size_params == ("grid_width", "grid_height")


def test_declaring_loads_no_numba():
    code = "import sys; from examples.opinions import Opinions; Opinions.schema(); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[3], text=True) == "False\n"


MANY = """\
import random, henad
class Sheep(henad.Agent):
    energy: int
    def graze(self):
        self.energy -= 0.5
    def rest(self):
        return self.neer()
    @henad.parallel
    def look(self):
        self.model.count = 1
class Farm(henad.AgentModel):
    id = "farm"
    agents = [Sheep]
    count: int
    stats = {
        "A": lambda model: model.nope,
        "B": lambda model: "text",
        "C": lambda model: model.rng.random(),
    }
    def init(self):
        self.spawn(Sheep, enrgy=3)
    def step(self):
        for sheep in self.all():
            sheep.rest()
            sheep.graze()
        random.random()
    @henad.action
    def shear(self):
        self.wool = 1
"""


def refusal_of(text, folder):
    (folder / "farm.py").write_text(text)
    with pytest.raises(ModelError) as raised:
        henad.Simulation(henad.load_models(folder / "farm.py")["farm"])
    return str(raised.value)


def test_one_attempt_reports_the_mistakes_of_every_method_and_stat(tmp_path):
    message = refusal_of(MANY, tmp_path)
    assert list(map(int, re.findall(r"^farm.py:(\d+)", message, re.MULTILINE))) == [5, 7, 10, 16, 17, 18, 21, 26, 29]
    assert not re.search(r"\b_\w+_\b", message)


def test_one_attempt_reports_the_mistakes_of_every_declaration(tmp_path):
    text = MANY.replace("energy: int", 'energy: int = 0.5\n    foe: "Wolff"').replace("shear(self", "shear(self, rng")
    message = refusal_of(text.replace("lambda model: model.nope", '"cont"'), tmp_path)
    for part in ("Sheep.energy, 0.5", "'Wolff'", "did you mean 'count'", "shear must take only"):
        assert part in message


def test_a_none_is_reported_though_an_assignment_depends_on_it(tmp_path):
    text = """\
import henad
def size(flock):
    return flock.size
class Sheep(henad.Agent):
    pass
class Farm(henad.AgentModel):
    id = "farm"
    agents = [Sheep]
    total: int
    def init(self):
        self.total = size(None)
    def step(self):
        pass
"""
    assert refusal_of(text, tmp_path).startswith("farm.py:3: this is None")
