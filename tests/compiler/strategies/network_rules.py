"""Generated network models, and a comparison of their runs with and without strategies."""

import random

import numpy as np

import henad
from henad.kernels.agents.classes import CompiledAgents
from henad.model.base import Build

MODEL = """
import henad
import numpy as np


class Person(henad.Node):
    ill: bool
    state: int
    load: float
    level: np.int16
    tally: int
    total: float
    friend: "Person | None"

    def is_risky(self):
        return self.ill and self.level != 1

    def change(self, rng):
        self.ill, self.state, self.load = rng.random() < 0.3, rng.randrange(3), rng.random()
        self.level = rng.randrange(-2, 3)
{methods}

class Doctor(Person):
    pass


class Generated(henad.NetworkModel):
    id = "generated"
    _stream_schemes_ = ("keyed", "henad-0.3")
    agents = {kinds}
    directed = {directed}
    schedule = ["step", {schedule}]
    people = henad.Int(100, live=False)
    churn = henad.Float(0.01)
    edits = henad.Int(3)
    limit = henad.Float(0.5)
    wanted: int

    def init(self):
        for number in range(self.people):
            self.spawn(Person if number % 7 else {last_kind}).change(self.rng)
        self.link_at_random(3)
        hub = self.all()[0]
        for other in self.all():
            other.friend = self.rng.choice(self.all())
            if other != hub and self.rng.random() < 0.6:
                other.link(hub)

    def step(self):
        self.wanted = self.tick // 3 % 3
        for _ in range(int(self.churn * self.people)):
            self.rng.choice(self.all()).change(self.rng)
        if self.tick == 5:
            self.rng.choice(self.all()).state = 1000  # too large for a narrow snapshot
        if self.edits > self.people:
            for edge in self.edges:
                edge.remove()
        for _ in range(self.edits):
            one, other = self.rng.choice(self.all()), self.rng.choice(self.all())
            edit = self.rng.randrange(12)
            if edit == 0:
                one.spawn(ill=True).link(one)
            elif edit == 1:
                {death}
            elif edit < 5 and self.edges:
                self.rng.choice(self.edges).remove()
            elif one != other:
                one.link(other)
"""


def source_of(bodies: list[list[str]], rng: random.Random, *, are_parallel: bool = True) -> str:
    """With a method for each of the bodies."""
    heading = "\n    @henad.parallel" * are_parallel + "\n    def turn_{}(self):\n"
    methods = (heading.format(n) + "".join(f"        {line}\n" for line in body) for n, body in enumerate(bodies))
    kinds = rng.choice([["Person"], ["Person", "Doctor"]])
    return MODEL.format(
        methods="".join(methods),
        kinds=f"[{', '.join(kinds)}]",
        last_kind=kinds[-1],
        directed=rng.choice(["False", "True", "henad.Bool(False)"]),
        schedule=", ".join(f"Person.turn_{number}" for number in range(len(bodies) * are_parallel)),
        death=rng.choice(["one.die()", "pass"]),
    )


def loaded(source: str, folder) -> type:
    (folder / "generated.py").write_text(source)
    return henad.load_models(folder / "generated.py")["generated"]


def decisions_of(model: type, streams: str = "keyed") -> list:
    return CompiledAgents.of(model, Build(streams)).program.decisions


def outcome(simulation: henad.Simulation, ticks: int) -> dict:
    try:
        simulation.step(ticks)
    except henad.HenadError as error:
        return {"error": str(error)}
    return simulation.view().arrays


def assert_same_runs(model: type, rng: random.Random, streams: str = "keyed") -> None:
    for people, threads in ((rng.randint(9, 200), 1), (rng.randint(4200, 5000), 1), (rng.randint(4200, 5000), 3)):
        options = {"params": {"people": people}, "seed": rng.randrange(2**32), "streams": streams}
        fast = henad.Simulation(model, **options, threads=threads)
        plain = henad.Simulation(model, **options, threads=1, strategies=False)
        for _ in range(6):
            edits = {"churn": rng.choice([0, 0.01, 0.5]), "edits": rng.choice([0, 3, 30, 2 * people])}
            edits |= {"limit": rng.random()}
            if isinstance(model.directed, henad.Bool):
                edits["directed"] = rng.random() < 0.5
            for simulation in (fast, plain):
                for name, value in edits.items():
                    simulation.set(name, value)
            expected = outcome(plain, 3)
            np.testing.assert_equal(outcome(fast, 3), expected)
            if "error" in expected:
                break
