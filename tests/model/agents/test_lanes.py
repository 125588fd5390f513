"""Searches in vector lanes, against the same rules compiled as they are written. HENAD_LANE_RULES sets how many."""

import os
import random
import textwrap
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.compiler.backends import native
from henad.engine.faults import Fault
from henad.kernels.agents.kernel import AgentKernel

MODEL = """
import math
from dataclasses import dataclass

import numpy as np

import henad


@dataclass
class Vec:
    x: float
    y: float

    def __add__(self, other):
        return Vec(self.x + other.x, self.y / 2 + other.y)


class Fish(henad.Agent):
    u: float
    v: float
    count: int
    is_shy: bool
    friend: "Fish | None"
    log: list[float]
    course: Vec | None

    def pull(self, other, by):
        if other.is_shy:
            return -by
        try:
            return by / (other.count % 3)
        except ZeroDivisionError:
            return 0

    @henad.parallel
    def swim(self):
        model = self.model
        a, b, n, best, word = 0, self.v, 0, None, "none"
        w = first = self.course or Vec(0.0, 1.0)
{rule}
        n += len(word) + (w is first)
        self.course = Vec(math.sin(w.x), math.sin(w.y)) if n % 4 else None
        self.u, self.v, self.count, self.friend = math.sin(a) + self.u % 1, math.cos(b), (n + self.count) % 97, best
        self.is_shy = self.rng.random() < 0.5
        x, y = self.x + model.stride * self.u, self.y + model.stride * self.v
        self.move_to({move})
        if self.count == 5:
            self.die()


class Shark(Fish):
    def pull(self, other, by):
        return 2 * by + self.u


class Sea(henad.AgentModel):
    id = "sea"
    _stream_schemes_ = ("keyed", "henad-0.3")
    agents = [Fish, Shark]
    space = henad.Plane(torus={torus}, precision={precision}, bin_size="side")
    world_width, world_height = henad.Float(20.0), henad.Float(20.0)
    fish = henad.Int(100)
    sight, side, stride = henad.Float(2.0), henad.Float(0.0), henad.Float(0.3)
    fatal = henad.Int(-1)
    table: list[list[float]]

    def init(self):
        self.table = [[self.rng.random() for _ in range(3)] for _ in range(3)]
        for number in range(self.fish):
            x, y = self.rng.uniform(0, self.width), self.rng.uniform(0, self.height)
            if number % 5 == 0:  # on the edges of bins, and of the plane
                x, y = int(x), (int(y) if number % 2 else np.nextafter(self.height, 0 * self.height))
            self.spawn(Shark if number % 7 == 0 else Fish, x, y, u=self.rng.random(), count=number % 50 + 6)
"""
OWN = ["self.u", "self.v", "self.x", "a", "b", "0.5", "model.stride", "self.count", "math.cos(self.y)", "w.x"]
OTHERS = [
    *("other.u", "other.y", "other.count", "dx", "dy", "self.distance_to(other)", "math.sin(other.v)", "dx**2"),
    *("self.pull(other, dy)", "model.table[self.count % 3][other.count % 3]", "math.exp(-abs(dx))", "abs(dy) ** 0.5"),
    *("(self.offset_to(other.friend)[0] if other.friend else 1)", "self.rng.random()", "math.cos(2 * other.x)"),
]


class RuleWriter:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def number(self, terms, depth=2):
        if not depth or self.rng.random() < 0.3:
            return self.rng.choice(terms)
        forms = [
            "({} + {})",
            "({} - {})",
            "math.tanh({} * {})",
            "min({}, {})",
            "({} / (1 + abs({})))",
            "({} % 3 - {} // 2)",
        ]
        return self.rng.choice(forms).format(self.number(terms, depth - 1), self.number(terms, depth - 1))

    def test(self, terms):
        plain = ["self.is_shy", "n % 3 == 0", "model.stride > 1", "isinstance(self, Shark)"]
        near = ["other.is_shy", "other is self.friend", "other.count > self.count"] * ("dx" in terms)
        compared = f"{self.number(terms, 1)} < {self.number(terms, 1)}"
        return self.rng.choice([compared, compared, f"{compared} or {self.rng.choice(plain)}", *plain, *near])

    def search(self):
        radius = self.rng.choice(
            ["model.sight", "model.sight", "model.sight / 2", "model.sight * (self.count % 4) / 2"]
        )
        return f"self.near({self.rng.choice(['Fish', 'Fish', 'Shark'])}, {radius})"

    def block(self, terms, depth, ways_out):
        return "".join(self.statement(terms, depth, ways_out) for _ in range(self.rng.randint(1, 3)))

    def under(self, heading, body):
        return f"{heading}:\n{textwrap.indent(body, '    ')}"

    def statement(self, terms, depth, ways_out):
        choice, number = self.rng.random() if depth else 1, self.number(terms)
        if choice < 0.25:
            text = self.under(f"if {self.test(terms)}", self.block(terms, depth - 1, ways_out))
            return text + self.under("else", self.block(terms, depth - 1, ways_out)) * (choice < 0.1)
        if choice < 0.4:
            return self.under(f"if {self.test(terms)}", f"{self.rng.choice(ways_out)}\n")
        if choice < 0.45:
            return self.under("for _ in range(self.count % 3)", self.block(terms, depth - 1, ["break", "continue"]))
        if choice < 0.5:
            turns = f"turns{depth}"
            body = f"{turns} -= 1 + n % 2\n" + self.block(terms, depth - 1, ["break", "continue", "return"])
            return f"{turns} = self.count % 4\n" + self.under(f"while {turns} > 0", body)
        if choice < 0.55:
            return self.under("if self.count == model.fatal + n % 3", "raise ValueError(f'fish {self.index}')\n")
        simple = [f"a += {number}", f"b = b / 2 - {number}", "n += 1", f"self.u += {number}", "self.count ^= n & 1"]
        simple += [f"w += Vec(float({number}), 1.0)", "word = 'some'"]
        return self.rng.choice(simple + ["best = other", "w = other.course or w"] * ("dx" in terms)) + "\n"

    def loop(self):
        body = self.block(OWN + OTHERS, 2, ["continue", "continue", "break", "return"])
        return self.under(f"for other in {self.search()}", f"dx, dy = self.offset_to(other)\n{body}")

    def use(self):
        search, loop = self.search(), self.loop()
        return self.rng.choice(
            [
                *[loop] * 4,
                self.under(f"if {self.test(OWN)}", loop),
                f"n += len({search})\n",
                f"a += sum(fish.u for fish in {search} if fish.is_shy)\n",
                f"n += any(fish.count % 9 == 0 for fish in {search})\n",
                f"best = min({search}, key=self.distance_to, default=None)\n",
                self.under(f"if school := {search}", "best = self.rng.choice(school)\n"),
                "self.move_to(self.x / 1.01, self.y)\n",
                self.statement(OWN, 2, ["return"]),
                self.under("if self.count == 7", "self.log.append(b)\n"),
            ]
        )


def sea(tmp_path, rule, torus=True, precision="float"):
    move = "x, y" if torus else "min(abs(x), model.width), min(abs(y), model.height)"
    rule = textwrap.indent(textwrap.dedent(rule), " " * 8)
    (path := tmp_path / "sea.py").write_text(MODEL.format(rule=rule, move=move, torus=torus, precision=precision))
    return henad.load_models(path)["sea"]


class Watched:
    """Runs a model, and keeps the kernel."""

    def __init__(self, monkeypatch):
        create = AgentKernel.__init__

        def watch(kernel, *arguments):
            create(kernel, *arguments)
            self.kernel = kernel

        monkeypatch.setattr(AgentKernel, "__init__", watch)

    def outcome(self, model, params, **options):
        try:
            self.simulation = henad.Simulation(model, params, seed=1, **{"threads": 1} | options)
            self.simulation.step(4)
        except Fault as error:
            return str(error)
        arrays = self.simulation.view().arrays
        return {name: array.tobytes() for name, array in arrays.items() if array.dtype != object} | {
            "course": repr(arrays.get("Fish.course"))
        }

    def has_recorded(self):
        return bool(np.any(self.kernel.world.records))

    def decisions(self, strategy="a lane for each agent"):
        return [each for each in self.kernel._model.program.decisions if each.strategy == strategy]


@pytest.fixture
def runs(monkeypatch):
    monkeypatch.setattr(native, "vector_bytes", lambda: 64)  # so that the decisions are the same on any processor
    return Watched(monkeypatch)


SETTINGS = [
    {},
    {"fish": 900, "sight": 1.0, "side": 1.0},
    {"fish": 600, "world_width": 90, "world_height": 7, "side": 0.7, "stride": 4.0},
    {"fish": 40, "world_width": 5, "world_height": 3, "sight": 2.5},
    {"fish": 300, "sight": 3.0, "side": 3.0, "fatal": 20},
    {"fish": 1},
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("HENAD_LANE_RULES", "3"))))
def test_generated_rules_give_the_same_bits_and_errors(seed, tmp_path, runs):
    writer = RuleWriter(seed)
    rule = writer.loop() + "".join(writer.use() for _ in range(3))
    model, recorded = sea(tmp_path, rule, seed % 4 != 1, "np.float32" if seed % 3 == 2 else "float"), False
    for settings in SETTINGS:
        params = {"fatal": -9} | settings
        expected = runs.outcome(model, params, strategies=False)
        assert runs.outcome(model, params) == expected, rule
        recorded |= runs.has_recorded()
        if not isinstance(expected, str):
            assert runs.outcome(model, params, threads=2) == expected, rule
    assert not runs.decisions()[0].obstacle, rule
    assert recorded


@pytest.mark.slow
@pytest.mark.parametrize("id", ["vicsek", "social_force", "particle_life", "zones", "couzin"])
def test_first_drafts_run_in_lanes(id, runs):
    model = henad.load_models(
        Path(__file__).parents[1] / "published" / ("couzin.py" if id == "couzin" else "swarms.py")
    )[id]
    expected = runs.outcome(model, {}, strategies=False)
    assert runs.outcome(model, {}) == expected
    assert {each.obstacle for each in runs.decisions()} == {""}
    assert runs.has_recorded()
    assert len(runs.decisions("once a pass")) == 2 * (id == "vicsek")


def test_obstacles_are_named_and_leave_earlier_searches_in_lanes(tmp_path, runs):
    rule = """\
        n += len(self.near(Fish, 2))
        for other in self.near(Fish, 2):
            a += self.rng.random()
        for other in self.near(Fish, 2):
            self.log.append(other.u)
        for _ in range(2):
            n += len(self.near(Shark, 3))
    """
    model = sea(tmp_path, rule)
    for streams, expected in {
        "keyed": ["", "", "changes more than the agent's own numbers", "inside another loop"],
        "henad-0.3": ["", "a stream that agents share", "changes more", "inside another loop"],
    }.items():
        plain = runs.outcome(model, {}, strategies=False, streams=streams)
        assert runs.outcome(model, {}, streams=streams) == plain
        found = [each.obstacle for each in sorted(runs.decisions(), key=lambda each: each.place.line)]
        assert [
            words in obstacle and bool(words) == bool(obstacle) for words, obstacle in zip(expected, found, strict=True)
        ] == [True] * 4, found
        assert runs.has_recorded()


def test_an_endless_loop_in_one_lane_does_not_hide_an_earlier_error(tmp_path, runs):
    rule = """\
        for other in self.near(Fish, 9):
            while self.index > 0 and other.u < 2:
                a += 1.0
            b += 1 / self.index
    """
    assert "division by zero" in runs.outcome(sea(tmp_path, rule), {})


def test_four_lanes_take_only_searches_without_a_call_for_each_pair(tmp_path, runs, monkeypatch):
    monkeypatch.setattr(native, "vector_bytes", lambda: 32)
    rule = """\
        a += sum(math.sin(other.u) * self.distance_to(other) for other in self.near(Fish, 2))
        a += sum(math.exp(-self.distance_to(other)) * math.sin(other.u) for other in self.near(Fish, 2))
    """
    model = sea(tmp_path, rule)
    assert runs.outcome(model, {}, strategies=False) == runs.outcome(model, {})
    assert ["would not pay" in each.obstacle for each in runs.decisions()] == [False, True]
    assert len(runs.decisions("once a pass")) == 2


def test_a_pass_whose_lanes_may_not_pay_tries_both_ways_with_one_result(runs):
    model = henad.load_models(Path(__file__).parents[1] / "published" / "swarms.py")["particle_life"]
    plain, timed = (henad.Simulation(model, seed=1, threads=1, strategies=each) for each in (False, True))
    recorded = set()
    for _ in range(12):
        timed.step()
        recorded.add(runs.has_recorded())
    plain.step(12)
    assert recorded == {True, False}
    np.testing.assert_array_equal(timed.view().points, plain.view().points)


def test_an_object_that_changes_is_an_obstacle(tmp_path, runs):
    rule = """\
        w = Vec(0.0, 0.0)
        for other in self.near(Fish, 2):
            w.x += other.u
    """
    model = sea(tmp_path, rule)
    assert runs.outcome(model, {}, strategies=False) == runs.outcome(model, {})
    assert [each.obstacle.startswith("before it, ") for each in runs.decisions()] == [True]
