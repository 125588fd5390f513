"""The collector, under births, deaths, threads and the reuse of a kernel."""

import heapq
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

import numpy as np
import pytest

import henad


@dataclass
class Letter:
    sender: "Clerk | None"
    words: list[str]


class Desk(henad.Cell):
    tray: deque[Letter]
    dust: list[int]

    @henad.parallel
    def settle(self):
        self.dust.append(sum(len(cell.dust) + len(cell.tray) for cell in self.neighbours) % 7)
        if len(self.dust) > 3 + self.x:
            self.dust = self.dust[2:]


class Wire(henad.Edge):
    carried: list[tuple[int, str]]


class Clerk(henad.Node):
    name: str
    words: Counter[str]
    notes: dict[int, list[int]]
    weights: np.ndarray
    trusted: dict["Clerk", int]

    @henad.parallel
    def read(self):
        for other in self.neighbours:
            self.words.update([f"{word[:3]}{len(other.notes)}" for word in other.words][:3])
            self.notes.setdefault(len(other.words) % 5, []).append(sum(list(range(600))) % (11 + other.degree))
            self.weights[other.degree % 4] += other.weights.sum() % 3
        self.move_to(self.rng.choice(self.cell.neighbours))
        if self.rng.chance(0.05):
            self.die()


def _letters(model):
    letters = [letter for desk in model.cells for letter in desk.tray]
    return sum(len("".join(letter.words)) + (letter.sender.id % 97 if letter.sender else 0) for letter in letters)


class Office(henad.NetworkModel):
    id = "office"
    agents, edge = [Clerk], Wire
    space = henad.Grid(Desk)
    grid_width = grid_height = chunk_size = 4
    hires = henad.Int(12, min=0)
    due: list[tuple[int, int, Clerk]]
    wires: defaultdict[int, set[Wire]]
    hired: int

    stats = {
        "Words": lambda model: sum(len(word) * n for clerk in model.all() for word, n in clerk.words.items()),
        "Notes": lambda model: sum(sum(note) for clerk in model.all() for note in clerk.notes.values()),
        "Weights": lambda model: sum(clerk.weights.sum() for clerk in model.all()),
        "Trust": lambda model: sum(other.id % 89 * n for clerk in model.all() for other, n in clerk.trusted.items()),
        "Dust": lambda model: sum(sum(desk.dust) for desk in model.cells),
        "Letters": _letters,
        "Carried": lambda model: sum(len(wire.carried) for wires in model.wires.values() for wire in wires),
        "Due": lambda model: sum(clerk is None for _, _, clerk in model.due),
    }

    def init(self):
        self.hire()

    @henad.action
    def hire(self):
        for _ in range(self.hires):
            self.hired += 1
            clerk = self.spawn(Clerk, self.rng.choice(self.cells), name=f"no. {self.hired}", weights=np.ones(4))
            clerk.words[clerk.name[::-1]] += 1
            heapq.heappush(self.due, (self.tick + clerk.rng.randrange(20), self.hired, clerk))
            if (other := self.rng.choice(self.all())) != clerk:
                self.wires[self.hired % 3].add(clerk.link(other))

    def step(self):
        self.hire()
        for wire in self.edges:
            wire.carried.append((self.tick, wire.source.name))
            wire.source.trusted[wire.target] = wire.source.trusted.get(wire.target, 0) + 1
            wire.target.cell.tray.append(Letter(wire.source, [word.upper() for word in wire.source.words]))
        for desk in self.cells:
            while len(desk.tray) > 5:
                desk.tray.popleft()
        while self.due[0][0] <= self.tick:
            if clerk := heapq.heappop(self.due)[2]:
                clerk.die()


def course(ticks, **options):
    simulation = henad.Simulation(Office, seed=5, actions=[("hire", 4)], **options)
    samples = list(simulation.samples(ticks // 2))
    simulation.set("hires", 20)
    return samples + list(simulation.samples(ticks // 2)), repr(simulation.view().arrays)


@pytest.mark.slow
def test_containers_everywhere_have_pythons_contents():
    samples, arrays = course(16)
    assert all(samples[-1][1].values())
    assert (samples, arrays) == course(16, jit=False)


def test_threads_do_not_change_them():
    assert course(200, threads=3) == course(200, threads=1)


def test_the_runs_of_a_sweep_equal_the_same_runs_alone(tmp_path):
    factors = [{"param": "hires", "values": [60, 3, 25]}]
    henad.run(
        {"model": Office, "run": {"steps": 30, "replicates": 2}, "block": [{"factors": factors}]}, tmp_path / "out"
    )
    runs = henad.load(tmp_path / "out").runs.to_dict("records")
    assert len(runs) == 6
    for run in runs:
        alone = henad.Simulation(Office, {"hires": run["hires"]}, seed=int(run["seed"]))
        alone.step(30)
        assert alone.sample() == {label: run[f"{label}:final"] for label in Office.stats}


class Scribe(henad.Agent):
    draft: list[str]

    @henad.parallel
    def write(self):
        for turn in range(self.model.turns):
            self.draft = [str(turn), *self.draft[:2]]


class Waste(henad.AgentModel):
    id = "waste"
    agents = [Scribe]
    turns = henad.Int(1, min=0)
    kept: dict[int, set[int]]
    stats = {"Kept": lambda model: len(model.kept)}

    def init(self):
        self.spawn(Scribe)

    def step(self):
        for turn in range(self.turns):
            self.kept[turn % 3] = {turn, self.tick}
        self.all()[0].die()
        self.spawn(Scribe)


@pytest.mark.parametrize(("ticks", "turns"), [(100_000, 1), (1, 1_000_000)])
def test_containers_that_are_dropped_do_not_pile_up(monkeypatch, ticks, turns):
    """The run would fail if it ever held 2 MB. It makes over 50."""
    monkeypatch.setattr("henad.compiler.execution.usable_memory", lambda: 4_000_000)
    simulation = henad.Simulation(Waste, {"turns": turns}, seed=1)
    simulation.step(ticks)
    assert simulation.sample()["Kept"] == min(turns, 3)
