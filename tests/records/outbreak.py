"""Models with logs, for the tests."""

import enum

import henad


class State(enum.IntEnum):
    WELL = 0
    ILL = 1


class Person(henad.Agent):
    age: int = 0
    load: float = 0.0
    state: State = State.WELL
    job: str = "none"
    infector: "Person | None" = None

    @henad.parallel
    def cough(self):
        if self.state == State.ILL and self.rng.random() < self.model.coughing:
            self.load += 0.5
            self.model.coughs.add(who=self, load=self.load, place="home" if self.age < 18 else f"work {self.age % 3}")


class Outbreak(henad.AgentModel):
    id = "outbreak"
    agents = [Person]
    people = henad.Int(40, min=1, max=10**6, live=False)
    chance = henad.Float(0.5, min=0, max=1)
    coughing = henad.Float(0.3, min=0, max=1)
    fails_at = henad.Int(-1, min=-1, max=1000)
    infections = henad.Log(source=Person, target=Person, layer=str, dose=float | None, severe=bool)
    coughs = henad.Log(who=Person, load=float, place=str)
    cases: int = 0
    stats = {"Cases": "cases"}

    def init(self):
        for number in range(self.people):
            person = self.spawn(Person, age=number % 60, job="nurse" if number % 4 else "pupil")
            if number % 10 == 0:
                self.infect(None, person, "seed")

    def infect(self, source, target, layer):
        target.state, target.infector = State.ILL, source
        self.cases += 1
        dose = None if source is None else source.load
        self.infections.add(source=source, target=target, layer=layer, dose=dose, severe=target.age > 30)

    def step(self):
        if self.tick == self.fails_at:
            raise ValueError("as asked")
        for person in self.all():
            other = self.rng.choice(self.all())
            if person.state == State.ILL and other.state == State.WELL and self.rng.random() < self.chance:
                self.infect(person, other, "école" if other.age < 18 else "street")


class Till(henad.PlainModel):
    id = "till"
    customers = henad.Int(3, min=0, max=10**6)
    sales = henad.Log(item=str | None, price=float, count=int)
    stats = {"Sold": "sold"}

    def init(self):
        self.sold = 0

    def step(self, rng):
        for number in range(self.customers):
            self.sales.add(item=("tea", None, "=1+1")[number % 3], price=rng.random(), count=self.sold)
            self.sold += 1
