"""An epidemic in a synthetic town."""

from collections import Counter, defaultdict
from enum import Enum

import henad

State = Enum("State", "S E I H R D")
S, E, I, H, R, D = State
BANDS = {0: "0-19", 1: "20-39", 2: "40-59", 3: "60-79", 4: "80+"}
P_HOSPITAL = [0.002, 0.02, 0.05, 0.15, 0.28]
P_DIE = [0.01, 0.02, 0.08, 0.25, 0.45]


class Person(henad.Agent):
    age: int
    band: int
    home: list["Person"]
    school: list["Person"]
    work: list["Person"]
    state: State
    vaccinated: bool

    def enter(self, state, days=0):
        self.state = state
        self.model.entered[state] += 1
        self.model.history.add(person=self, state=state)
        if days:
            self.after(max(1, round(self.rng.gamma(4, days / 4))), self.progress)

    def infect(self, source, layer):
        if self.state is S and not (self.vaccinated and self.rng.chance(self.model.efficacy)):
            self.model.infections.add(source=source, target=self, layer=layer)
            self.enter(E, self.model.latent_days)

    def progress(self):
        risk = P_HOSPITAL[self.band] * self.model.severity * (0.2 if self.vaccinated else 1)
        if self.state is E:
            self.enter(I, self.model.infectious_days)
        elif self.state is I and self.rng.chance(risk):
            self.enter(H, 9)
        else:
            self.enter(D if self.state is H and self.rng.chance(P_DIE[self.band]) else R)

    def meet(self, group, rate, layer):
        for _ in range(self.rng.poisson(rate) if group else 0):
            self.rng.choice(group).infect(self, layer)


class Town(henad.AgentModel):
    id = "town"
    agents = [Person]
    people = henad.Table("people.csv")
    days = henad.Table("mobility.csv")
    infections = henad.Log(source=Person, target=Person, layer=str)
    history = henad.Log(person=Person, state=State)

    beta = henad.Float(0.025, min=0, max=1)
    latent_days = henad.Float(3.5, min=0.5)
    infectious_days = henad.Float(6, min=0.5)
    severity = henad.Float(1, min=0)
    seeds = henad.Int(20, min=1, live=False)
    efficacy = henad.Float(0.7, min=0, max=1)
    vaccine_rate = henad.Float(0, min=0, max=1)
    closed = henad.Bool(False)

    queue: list[Person]
    entered: Counter[State]

    stats = {
        "People": henad.count(Person, by="state"),
        "New": henad.incidence("entered", by={"state": State}),
        "Deaths": henad.count(Person, by={"band": BANDS}, where=lambda p: p.state is D),
    }

    def init(self):
        groups = defaultdict(list)
        for row in self.people:
            p = self.spawn(Person, age=row.age, home=groups[row.home], school=groups[row.school], work=groups[row.work])
            p.band = min(p.age // 20, 4)
            for name in (row.home, row.school, row.work):
                if name:
                    groups[name].append(p)
        self.queue = sorted(self.all(Person), key=lambda p: p.age)
        for p in self.shuffled(Person)[: self.seeds]:
            p.infect(None, "seed")

    def step(self):
        for _ in range(min(round(self.vaccine_rate * len(self.people)), len(self.queue))):
            self.queue.pop().vaccinated = True
        rate = self.beta * self.days.mobility[min(self.tick, len(self.days) - 1)]
        for p in self.all(Person):
            if p.state is I:
                p.meet(p.home, self.beta * 3 * (len(p.home) - 1), "home")
                p.meet(p.school, 0 if self.closed else rate * 10, "school")
                p.meet(p.work, rate * (2 if self.closed else 8), "work")
                p.meet(self.all(Person), rate * (2 if self.closed else 6), "community")
