"""Events: their order, what makes them lapse, and a queue that has a formula."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from examples.queue_mm1 import Shop
from henad.errors import ModelError
from henad.kernels import plain_events
from tests.engine.gpu.support import adapter as adapter
from tests.support import cli, rows

SCHEDULED, CANCELLED, DIED, RAN, STEPPED = range(5)
NOBODY = -1


def test_the_queue_matches_its_formula():
    for arrival_rate in (0.5, 0.8):
        shop = henad.Simulation(Shop, {"arrival_rate": arrival_rate}, seed=1)
        samples = [sample for _, sample in shop.samples(2_000_000, every=100)]
        customers = np.array([sample["Customers"] for sample in samples])
        assert samples[-1]["Stay"] == pytest.approx(1 / (1 - arrival_rate), rel=0.03)
        assert customers.mean() == pytest.approx(arrival_rate / (1 - arrival_rate), rel=0.04)
        assert (customers == 0).mean() == pytest.approx(1 - arrival_rate, abs=0.01)


class Worker(henad.Agent):
    name: int
    latest: henad.Event | None
    latest_job: int

    def work(self, job, other):
        self.model.note(RAN, job, NOBODY if other is None else other.name)
        self.model.stir(self)


class Foreman(Worker):
    def work(self, job, other):
        self.model.stir_later = True
        super().work(job, other)


class Workshop(henad.AgentModel):
    """Schedules, cancels, kills and spawns at random, and notes all of it."""

    id = "workshop"
    agents = [Worker, Foreman]
    notes: list
    jobs: int
    names: int
    stir_later: bool

    def note(self, what, first, second=0, third=0, fourth=0, due=0.0):
        assert self.tick == math.floor(self.time)
        self.notes.append((self.time, what, first, second, third, fourth, due))

    def hire(self):
        self.names += 1
        return self.spawn(Worker if self.rng.chance(0.5) else Foreman, name=self.names)

    def plan(self, owner):
        worker, other = self.rng.choice(self.all()), self.rng.choice(self.all())
        delay = self.rng.randrange(12) / 4 if self.rng.chance(0.7) else 6 * self.rng.random()
        self.jobs += 1
        owner.latest, owner.latest_job = owner.after(delay, worker.work, self.jobs, other), self.jobs
        self.note(SCHEDULED, self.jobs, owner.name, worker.name, other.name, owner.latest.time)

    def stir(self, worker):
        someone = self.rng.choice(self.all())
        if someone.latest is not None and self.rng.chance(0.2):
            self.note(CANCELLED, someone.latest_job, int(someone.latest.pending))
            someone.latest.cancel()
        if self.rng.chance(0.1):
            self.note(DIED, someone.name)
            someone.die()
            self.hire()
        for _ in range(self.rng.randrange(4) if self.jobs < 600 else 0):
            self.plan(worker)

    def init(self):
        for worker in [self.hire() for _ in range(30)] * 3:
            self.plan(worker)

    def step(self):
        self.note(STEPPED, 0)
        if self.stir_later:
            self.stir(self.all()[0])


def workshop_notes(seed, **options):
    workshop = henad.Simulation(Workshop, seed=seed, **options)
    workshop.step(12)
    return workshop.view().arrays["notes"].item()


@settings(max_examples=5)
@given(st.integers(0, 2**32))
def test_events_run_in_order_unless_cancelled_or_lapsed(seed):
    notes, waiting, dead = workshop_notes(seed), {}, set()
    assert notes == workshop_notes(seed, jit=False)
    for time, what, first, second, third, fourth, due in notes:
        pending = sorted((at, job) for job, (at, owners, _) in waiting.items() if not owners & dead)
        if what == SCHEDULED:
            waiting[first] = due, {second, third}, fourth
        elif what == CANCELLED:
            assert second == (first in [job for _, job in pending])
            waiting.pop(first, None)
        elif what == DIED:
            dead.add(first)
        elif what == RAN:
            other = waiting.pop(first)[2]
            assert ((time, first), second) == (pending[0], NOBODY if other in dead else other)
        else:
            assert not pending or pending[0][0] > time
    assert all(at >= 12 or owners & dead for at, owners, _ in waiting.values())
    assert sum(note[1] == RAN for note in notes) > 64


def test_a_gpu_runs_the_same_events(adapter):
    assert workshop_notes(1, device="gpu") == workshop_notes(1)


@dataclass
class Parcel:
    holders: list


class Tie(henad.Edge):
    def ring(self, bell):
        self.model.rung.append(bell)


class Spot(henad.Cell):
    def ring(self, bell):
        self.model.rung.append(bell)


class Peer(henad.Node):
    draws: float

    @henad.parallel
    def wait(self):
        self.draws += self.rng.random()

    def draw(self):
        self.draws -= 3 * self.rng.random()


class Bells(henad.NetworkModel):
    id = "bells"
    agents, edge, space = [Peer], Tie, henad.Grid(Spot)
    grid_width = grid_height = 3
    directed = True
    rung: list[int]
    stats = {"Draws": lambda model: sum(peer.draws for peer in model.all())}

    def init(self):
        first, second, third = [self.spawn(Peer, self.cell_at(0, 0)) for _ in range(3)]
        kept, cut, cut_earlier = first.link(second), second.link(first), first.link(third)
        self.after(0.5, third.die)
        self.after(1.1, cut.remove)
        for bell, edge in enumerate([kept, cut, cut_earlier]):
            self.after(1.2, edge.ring, bell)
        self.cell_at(1, 1).after(1.3, self.cell_at(2, 2).ring, 3)
        self.after(2, self.open, Parcel([first, third]), cut)
        third.after(2, lambda: self.rung.append(third.index))
        self.after(2.5, lambda: self.rung.append(6))
        self.after(math.inf, self.rung.clear)
        self.after(1.5, self.add_peer)
        for delay in (0, 0.5):
            first.after(delay, first.draw)

    def add_peer(self):
        self.spawn(Peer, self.cell_at(0, 0))

    def open(self, parcel, edge):
        self.rung += [4] * (parcel.holders[1] is None) + [5] * (edge is None)


def test_cells_edges_functions_and_containers():
    compiled, in_python = (henad.Simulation(Bells, seed=1, jit=jit) for jit in (True, False))
    for bells in (compiled, in_python):
        bells.step(4)
        assert bells.view().arrays["rung"].tolist() == [0, 3, 4, 5, 6]
    assert compiled.sample() == in_python.sample()


class Clock:
    id = "clock"
    stats = {"Rung": "rung"}
    delay = henad.Float(1.0)

    def init(self):
        self.rung = 0
        self.after(0.25, self.ring, 1)
        self.after(0.5, self.ring, 100).cancel()

    def ring(self, times):
        self.rung += times
        self.after(math.nan if self.delay == 7 else self.delay, self.ring, times)


class CompiledClock(Clock, henad.AgentModel):
    rung: int


class PlainClock(Clock, henad.PlainModel):
    pass


@pytest.mark.parametrize("model", [CompiledClock, PlainClock])
def test_a_model_needs_neither_step_nor_agents_and_bad_delays_fail(model, monkeypatch):
    monkeypatch.setattr(plain_events, "LONGEST_CHAIN", 1000)
    samples = henad.Simulation(model, {"delay": 0.375}).samples(3)
    assert [sample["Rung"] for _, sample in samples] == [0, 2, 5, 8]
    for delay, message in ((-1, "zero or more"), (7, "not NaN"), (0, "time stands still")):
        with pytest.raises(henad.HenadError, match=message):
            henad.Simulation(model, {"delay": delay}).step()


def test_a_run_leaves_no_events_to_the_next(tmp_path):
    cli("--models examples/queue_mm1.py mm1 --reps 3 --steps 50 --threads 1 --out", tmp_path / "mm1")
    for run in rows(tmp_path / "mm1/runs.csv"):
        shop = henad.Simulation(Shop, seed=int(run["seed"]))
        shop.step(50)
        assert float(run["Stay:final"]) == shop.sample()["Stay"]


MISTAKE = """import henad
class Ant(henad.Agent):
    alarm: henad.Event | None
    def rest(self):
        pass
    {mark}
    def walk(self):
        {line}
class Nest(henad.AgentModel):
    id, agents = "nest", [Ant]
    def init(self):
        ant = self.spawn(Ant)
        ant.alarm = self.after(1, ant.walk)
"""


@pytest.mark.parametrize(
    ("mark", "line", "message"),
    [
        ("@henad.parallel", "self.after(1, self.rest)", "'after' cannot be used here: a parallel method"),
        ("@henad.parallel", "self.alarm.cancel()", "cannot be cancelled here"),
        ("", "self.after(1, self.rest())", "takes the method itself"),
        ("", "self.after(self.rest, 1)", "takes a delay first"),
        ("", "self.after(1, self.rest, 2)", r"cannot call rest\(\) with these arguments"),
        ("", "self.after(1, print, self.rng)", "an event cannot keep one"),
    ],
)
def test_a_mistake_is_refused_with_its_line(mark, line, message, tmp_path):
    (tmp_path / "nest.py").write_text(MISTAKE.format(mark=mark, line=line))
    with pytest.raises(ModelError, match=f"nest.py:8: .*{message}"):
        henad.Simulation(henad.load_models(tmp_path / "nest.py")["nest"])


@pytest.mark.parametrize("base", [henad.AgentModel, henad.PlainModel])
def test_a_model_keeps_its_own_time_and_after(base):
    class Own(base):
        id, agents, stats = "own", [Worker], {"Sum": lambda model: model.time + model.after}
        time: float
        after = henad.Int(2)

        def init(self):
            self.time = 10.0

        def step(self):
            self.time += 0.5

    simulation = henad.Simulation(Own)
    simulation.step(3)
    assert simulation.sample() == {"Sum": 13.5}
