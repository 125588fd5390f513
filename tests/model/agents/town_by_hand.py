"""The epidemic of examples/town, without tables, events, changes, strata or logs: a reference for that example."""

import csv
from enum import IntEnum

import numpy as np

import henad


def read_population(data):
    rows = list(csv.DictReader(data.decode().splitlines()[1:]))
    codes = {}

    def code(text):
        return codes.setdefault(text, len(codes)) if text else -1

    dtype = [(name, "i8") for name in ("age", "male", "home", "school", "work")]
    return np.array(
        [(int(r["age"]), r["sex"] == "M", code(r["home"]), code(r["school"]), code(r["work"])) for r in rows],
        dtype=dtype,
    )


def read_mobility(data):
    return np.array([float(r["mobility"]) for r in csv.DictReader(data.decode().splitlines()[1:])])


class State(IntEnum):
    S = 0
    E = 1
    I = 2  # noqa: E741
    H = 3
    R = 4
    D = 5


HOME, SCHOOL, WORK, COMMUNITY, SEED = range(5)
BANDS = [0, 20, 40, 60, 80, 200]
P_HOSPITAL = [0.002, 0.02, 0.05, 0.15, 0.28]
P_DIE = [0.01, 0.02, 0.08, 0.25, 0.45]


class Person(henad.Agent):
    age: int
    male: bool
    home: int
    school: int
    work: int
    state: State
    next_at: int = -1
    vaccinated: bool
    infected_at: int = -1
    infector: "Person | None"
    layer: int = -1
    offspring: int

    @property
    def band(self):
        return min(self.age // 20, 4)

    def color(self):
        return self.state

    def enter(self, state, mean_days):
        self.model.counts[self.state] -= 1
        self.model.counts[state] += 1
        self.state = state
        self.next_at = -1
        if mean_days > 0:
            self.next_at = self.model.tick + max(1, round(self.rng.gamma(4.0, mean_days / 4.0)))

    def infect(self, layer):
        self.infected_at, self.layer = self.model.tick, layer
        self.model.infections += 1
        self.enter(State.E, self.model.latent_days)

    def progress(self):
        m = self.model
        if self.state == State.E:
            self.enter(State.I, m.infectious_days)
        elif self.state == State.I:
            if self.rng.chance(min(1.0, P_HOSPITAL[self.band] * m.severity * (0.2 if self.vaccinated else 1.0))):
                m.admissions += 1
                self.enter(State.H, 9.0)
            else:
                self.enter(State.R, 0.0)
        elif self.state == State.H:
            self.enter(State.D if self.rng.chance(P_DIE[self.band]) else State.R, 0.0)

    def expose(self, other, layer):
        if other.state == State.S and not (other.vaccinated and self.rng.chance(self.model.efficacy)):
            other.infector = self
            self.offspring += 1
            other.infect(layer)

    def mix(self, group, rate, layer):
        m = self.model
        if group >= 0:
            first, size = m.starts[group], m.starts[group + 1] - m.starts[group]
            for _ in range(self.rng.poisson(rate * (size - 1 if layer == HOME else 1))):
                self.expose(m.roster[first + self.rng.randrange(size)], layer)


class Covid(henad.AgentModel):
    """SEIHRD in a synthetic town."""

    id = "covid"
    agents = [Person]
    people = henad.DataFile("../../../examples/town/people.csv", read_population)
    mobility = henad.DataFile("../../../examples/town/mobility.csv", read_mobility)

    beta = henad.Float(0.025, min=0, max=1, label="Transmission per contact")
    latent_days = henad.Float(3.5, min=0.5)
    infectious_days = henad.Float(6, min=0.5)
    severity = henad.Float(1, min=0)
    seeds = henad.Int(20, min=1, live=False)
    efficacy = henad.Float(0.7, min=0, max=1)
    npi_start = henad.Int(30)
    npi_end = henad.Int(60)
    npi_factor = henad.Float(1, min=0)
    vaccine_start = henad.Int(30)
    vaccine_rate = henad.Float(0, min=0, max=1)
    lock_above = henad.Int(1_000_000, min=0)
    lock_days = henad.Int(14, min=1)

    counts: list[int]
    starts: list[int]
    roster: list[Person]
    queue: list[Person]
    infections: int
    admissions: int
    doses: int
    locked_until: int
    days_closed: int

    stats = {
        "Infectious": lambda m: m.counts[State.I],
        "Hospital": lambda m: m.counts[State.H],
        "Deaths": lambda m: m.counts[State.D],
        "Infections": "infections",
        "Admissions": "admissions",
        "DaysClosed": "days_closed",
        "Doses": "doses",
        "DeathsByAge": henad.histogram(lambda m: [p.age for p in m.all(Person) if p.state == State.D], BANDS),
    }

    def init(self):
        groups = 0
        for row in self.people:
            self.spawn(
                Person, age=row["age"], male=row["male"] == 1, home=row["home"], school=row["school"], work=row["work"]
            )
            groups = max(groups, row["home"] + 1, row["school"] + 1, row["work"] + 1)
        everyone = list(self.all(Person))
        self.starts = [0] * (groups + 1)
        for p in everyone:
            for g in (p.home, p.school, p.work):
                if g >= 0:
                    self.starts[g + 1] += 1
        for g in range(groups):
            self.starts[g + 1] += self.starts[g]
        fill = self.starts[:]
        self.roster = [everyone[0]] * self.starts[groups]
        for p in everyone:
            for g in (p.home, p.school, p.work):
                if g >= 0:
                    self.roster[fill[g]] = p
                    fill[g] += 1
        self.queue = sorted(everyone, key=lambda p: -p.age)
        self.counts = [len(everyone), 0, 0, 0, 0, 0]
        for p in self.shuffled(Person)[: self.seeds]:
            p.infect(SEED)

    def step(self):
        beta = self.beta * (self.npi_factor if self.npi_start <= self.tick < self.npi_end else 1.0)
        if self.tick >= self.locked_until and self.counts[State.H] > self.lock_above:
            self.locked_until = self.tick + self.lock_days
        locked = self.tick < self.locked_until
        self.days_closed += locked
        if self.tick >= self.vaccine_start:
            for _ in range(min(round(self.vaccine_rate * len(self.queue)), len(self.queue) - self.doses)):
                self.queue[self.doses].vaccinated = True
                self.doses += 1
        outside = beta * self.mobility[min(self.tick, len(self.mobility) - 1)]
        for p in self.all(Person):
            if p.next_at == self.tick:
                p.progress()
            if p.state == State.I:
                p.mix(p.home, beta * 3, HOME)
                p.mix(p.school, 0.0 if locked else outside * 10, SCHOOL)
                p.mix(p.work, outside * (2 if locked else 8), WORK)
                for _ in range(p.rng.poisson(outside * (2 if locked else 6))):
                    p.expose(p.rng.choice(self.queue), COMMUNITY)
