"""An outbreak in a village, with a log of who infected whom."""

import enum
from collections import Counter

import henad


class State(enum.Enum):
    WELL = 0
    ILL = 1
    IMMUNE = 2


class Person(henad.Agent):
    age: int
    group: str
    state: State = State.WELL

    def recover(self):
        self.state = State.IMMUNE


class Outbreak(henad.AgentModel):
    id = "outbreak"
    agents = [Person]
    people = henad.Table("people.csv")
    chance = henad.Float(0.5, min=0, max=1)
    days_ill = henad.Float(3.0, min=1, max=10)
    infections = henad.Log(source=Person, target=Person, place=str, dose=float | None)
    cases: Counter[str]
    stats = {
        "Ill": lambda model: sum(person.state == State.ILL for person in model.all()),
        "Cases": henad.incidence("cases", by={"group": ["child", "adult"]}),
    }

    def init(self):
        for number, row in enumerate(self.people):
            person = self.spawn(Person, age=row.age, group=row.group)
            if number < 2:
                self.infect(None, person)

    def infect(self, source, target):
        target.state = State.ILL
        self.cases[target.group] += 1
        self.after(self.days_ill, target.recover)
        place = "école" if target.group == "child" else "street"
        self.infections.add(source=source, target=target, place=place, dose=None if source is None else self.rng.random())

    def step(self):
        for person in [person for person in self.all() if person.state == State.ILL]:
            other = self.rng.choice(self.all())
            if other.state == State.WELL and self.rng.random() < self.chance:
                self.infect(person, other)
