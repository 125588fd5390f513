"""The epidemic of examples/town, without tables, events, changes, strata or logs: `published/town.py` on its files."""

import csv

import numpy as np

import henad
from tests.model.published import town
from tests.model.published.town import COMMUNITY, HOME, SCHOOL, SEED, WORK, Person, State


def read_population(data):
    rows = list(csv.DictReader(data.decode().splitlines()[1:]))
    codes = {}

    def code(text):
        return codes.setdefault(text, len(codes)) if text else -1

    dtype = [(name, "i8") for name in ("age", "home", "school", "work")]
    return np.array(
        [(int(r["age"]), code(r["home"]), code(r["school"]), code(r["work"])) for r in rows],
        dtype=dtype,
    )


def read_mobility(data):
    return np.array([float(r["mobility"]) for r in csv.DictReader(data.decode().splitlines()[1:])])


class Covid(town.Covid):
    id = "covid_from_files"
    people = henad.DataFile("../../../examples/town/people.csv", read_population)
    mobility = henad.DataFile("../../../examples/town/mobility.csv", read_mobility)

    def init(self):
        groups = 0
        for row in self.people:
            self.spawn(Person, age=row["age"], home=row["home"], school=row["school"], work=row["work"])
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
