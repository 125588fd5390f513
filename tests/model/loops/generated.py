"""Models whose stats and steps are random loops over all agents or cells.

The parameter `hazard` puts in values at which a few turns fail, or a sum grows too large to be taken in any order.
"""

import os
import random

import numpy as np

import henad

SEEDS = range(1, 1 + int(os.environ.get("HENAD_LOOP_CASES", 2)))
HAZARDS = range(5)
MODEL = """
import enum
import math

import numpy as np

import henad

LIMITS = [0, 20, 40, 200]


class State(enum.IntEnum):
    S = 0
    I = 1
    R = 2


class Patch(henad.Cell):
    age: int
    small: np.int8
    state: State
    flag: bool
    weight: float
    wealth: int
    name: str = "a"

    @property
    def band(self):
        return min(self.age // 20, 2)


class Ant(henad.Agent):
    age: int
    small: np.int8
    state: State
    flag: bool
    weight: float
    wealth: int
    name: str = "a"
    mate: "Ant | None"
    past: list[int]

    @property
    def band(self):
        return min(self.age // 20, 2)

    def note(self, amount):
        self.model.tally += 2
        self.wealth += len(self.past) + amount


class Queen(Ant):
    pass


class Colony(henad.AgentModel):
    id = "colony"
    agents = {kinds}
    space = henad.Grid(cell=Patch)
    ants = henad.Int(100, min=0, live=False)
    hazard = henad.Int(0, live=False)
    limit = henad.Int(30)
    tally: int
    trace: float
    notes: list[int]
    stats = {{
        "tally": "tally",
        "trace": "trace",
        "lists": lambda m: sum(m.notes) + sum(sum(p.past) % 99 + len(set(p.name)) for p in m.all()),
{stats}
    }}

    def aged(self, kind, low, high):
        return sum(low <= p.age < high for p in self.all(kind))

    def fill(self, p):
        rng = self.rng
        p.age, p.small, p.state = rng.randrange(90), rng.randrange(-128, 128), rng.choice(list(State))
        p.flag, p.weight, p.wealth = rng.chance(0.5), rng.normal(0, 1e3), rng.randrange(-1000, 1000)
        if rng.chance(0.05):
            p.age = [p.age, 256 + p.age, -3, 70, 70][self.hazard]
            p.wealth = [p.wealth, 2**40, 0, 2**62, -(2**62) if rng.chance(0.5) else 2**62][self.hazard]

    def init(self):
        for patch in self.cells:
            self.fill(patch)
        for _ in range(self.ants):
            self.fill(self.spawn({newborn}, self.rng.choice(self.cells)))
        for ant in self.all():
            ant.mate = self.rng.choice(self.all()) if self.rng.chance(0.8) else None

    def step(self):
{loops}
        for ant in self.shuffled():
            if ant.rng.chance(0.1):
                {death}
            elif ant.rng.chance(0.1):
                self.fill(ant.spawn())
"""
CONDITIONS = [
    *("p.flag", "not p.flag", "p.state == State.I", "p.state in (State.S, State.R)", "20 <= p.age < 40", "p.age > 5"),
    *("p.age != 126", "p.age >= -127", "p.age < m.limit", "p.small < 0", "p.weight > 0.5", "p.band == 1"),
    *("p.age % 7 == 0", "LIMITS[1] <= p.age < LIMITS[2]", "p.wealth * 2 > p.age", "LIMITS[p.band] > 10", "m.tick > 1"),
]
ON_AGENTS = ["p.mate is not None and p.mate.flag", "p.cell.flag", "p.index % 2 == 0", "isinstance(p, Queen)"]
WHOLE = ["1", "-1", "p.age", "p.small", "p.wealth", "p.flag", "p.band", "p.wealth - p.age", "-p.wealth"]
REAL = ["p.weight", "p.weight * p.age", "1 / (p.age + 3)", "abs(p.weight)"]
OBSTACLES = [
    *("OTHER.age += 1", "p.small = OTHER.small // 2 + 1", "p.age = m.rng.randrange(90)", "m.notes.append(p.age)"),
    *(
        "m.tally += 1; p.age = m.tally % 90",
        "m.trace += p.weight",
        "weight += p.weight",
        "p.age = count % 90; count += 1",
    ),
    *("if p.age == 7: break", "m.tally = p.age", "p.age = 3; count += p.wealth"),
]


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.has_queens, self.is_mortal = seed % 2, seed // 2 % 2

    def pick(self, *options):
        return self.rng.choice(options)

    def rows(self):
        return self.pick("m.cells", "m.all()", "m.all(Ant)", *["m.all(Queen)"] * self.has_queens)

    def condition(self, rows, depth=2):
        if depth and self.rng.random() < 0.5:
            return f"({self.condition(rows, depth - 1)} {self.pick('and', 'or')} {self.condition(rows, depth - 1)})"
        return f"({self.pick(*CONDITIONS, *ON_AGENTS * (rows != 'm.cells'))})"

    def stat(self):
        rows = self.rows()
        test, whole, real = self.condition(rows), self.pick(*WHOLE), self.pick(*REAL)
        return self.pick(
            f"sum(1 for p in {rows} if {test})",
            f"len([p for p in {rows} if {test}])",
            f"sum({test} for p in {rows}) / (1 + len({rows}))",
            f"sum([{whole} for p in {rows} if {test}])",
            f"sum({whole} if {test} else {self.pick(*WHOLE)} for p in {rows}) % 1000",
            f"sum({real} for p in {rows} if {test})",
            f"sum(({real} for p in {rows}), start=m.trace)",
            f"m.aged(Ant, LIMITS[{(band := self.rng.randrange(3))}], LIMITS[{band + 1}])",
            f"sum(m.aged(Ant, low, low + 9) for low in range(m.tick)) if m.tick % 2 else sum({test} for p in {rows})",
        )

    def reading_loop(self):
        rows = self.pick(self.rows(), "m.shuffled()")
        lines = [
            f"if {self.condition(rows)}: count {self.pick('+=', '-=')} {self.pick(*WHOLE)}",
            f"count += {self.condition(rows)}",
            f"if {self.condition(rows)}: found = True",
            f"found |= {self.condition(rows)}",
            f"if not {self.condition(rows)}: continue",
            f"if {self.condition(rows)}: weight {self.pick('+=', '-=')} {self.pick(*REAL)}",
        ]
        return self.loop(rows, self.rng.sample(lines, 3))

    def changing_loop(self, number):
        """Its turns are independent, unless it has an obstacle. Gives that too."""
        rows = self.pick(self.rows(), "m.shuffled()")
        on_agents = rows != "m.cells"
        own = [
            f"if {self.condition(rows)}: p.wealth += {self.pick(*WHOLE)}",
            f"p.weight = {self.pick(*REAL)} / 100 + p.rng.random()",
            "p.name = 'abc'[p.rng.randrange(3)] * 2 + p.name[:1]",
            "p.wealth -= sum(sorted([p.age, p.small, len(p.name)])[1:])",
            f"if {self.condition(rows)}: m.tally += 1",
            f"count += {self.condition(rows)}",
            f"if {self.condition(rows)}: found = True",
            "p.wealth += sum(q.age for q in p.near())" if on_agents else "p.wealth += max(q.age for q in p.neighbours)",
            *["p.past = [p.wealth, *p.past[:3]]", "p.note(1)"] * on_agents,
        ]
        lines, obstacle = self.rng.sample(own, 4), self.pick(*OBSTACLES) if number % 2 else ""
        if obstacle:
            lines.insert(
                self.rng.randrange(5), obstacle.replace("OTHER", "(p.mate or p)" if on_agents else "p.neighbours[0]")
            )
        return self.loop(rows, lines), obstacle

    def loop(self, rows, lines):
        return [
            "m, count, found, weight = self, self.tally % 5, False, 0.0",
            f"for p in {rows}:",
            *(f"    {line}" for line in lines),
            "self.tally, self.trace = (self.tally + count % 1000 + found), self.trace / 2 + weight",
        ]

    def text(self, stats, loops):
        return MODEL.format(
            kinds="[Ant, Queen]" if self.has_queens else "[Ant]",
            newborn="Queen if self.rng.chance(0.3) else Ant" if self.has_queens else "Ant",
            death="ant.die()" if self.is_mortal else "pass",
            stats="\n".join(f'        "s{number}": lambda m: {stat},' for number, stat in enumerate(stats)),
            loops="\n".join(f"        {line}" for loop in loops for line in loop),
        )


def load(text, folder):
    (file := folder / "colony.py").write_text(text)
    return henad.load_models(file)["colony"]


def outcome(model, params, ticks=3, **how):
    """The stats at each tick to the last bit, and then all fields or the failure."""
    simulation, seen = henad.Simulation(model, params, seed=params["ants"], **how), []
    try:
        seen += (repr(stats) for _, stats in simulation.samples(ticks))
    except henad.HenadError as error:
        return [*seen, str(error)]
    return [*seen, {name: np.asarray(array).tolist() for name, array in simulation.view().arrays.items()}]


def decisions(simulation, strategy):
    return [each for each in simulation._stepper.kernel.program.decisions if each.strategy == strategy]
