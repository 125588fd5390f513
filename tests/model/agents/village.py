"""A model that uses every ability of agents on a grid at once."""

import numpy as np

import henad


class Plot(henad.Cell):
    water: float = 1.0
    owner: "Person | None"
    visits: np.uint16

    @henad.parallel
    def seep(self):
        total = 0.0
        for cell in self.neighbours:  # from Python 3.12 on, `sum` rounds floats differently
            total += cell.water
        self.water = total / len(self.neighbours) + self.rng.random() / 10

    def color(self):
        return self.owner is not None


class Person(henad.Agent):
    wealth: int = 5
    friend: "Person | None"
    home: Plot | None
    crowd: np.int32
    appetite = 1

    @henad.parallel
    def wander(self):
        self.crowd = sum(other.wealth for other in self.near(Person, 2))
        self.wealth += self.crowd % 2
        self.move_to(self.rng.choice(self.cell.within(1)))
        if self.rng.random() < 0.01:
            self.die()

    @property
    def mood(self):
        return self.wealth - self.appetite

    @mood.setter
    def mood(self, value):
        self.wealth = value + self.appetite

    def act(self):
        self.cell.visits += 1
        self.mood -= 1
        if not self.friend and self.near(Person):
            self.friend = max(self.near(Person), key=lambda other: other.wealth)
        if self.wealth < 0:
            self.model.graves.append(self.id)
            self.die()
        elif self.wealth > 9:
            self.wealth = 4
            child = self.spawn(wealth=4, friend=self)
            child.home = self.cell


class Farmer(Person):
    skill: float

    def act(self):
        rng = self.rng
        if self.cell.owner is None or self.cell.owner is self:
            self.cell.owner = self
            self.wealth += int(self.cell.water * self.skill)
        super().act()
        if self.alive and rng.random() < 0.02:
            self.spawn(Thief)


class Thief(Person):
    appetite = 2

    def act(self):
        for other in self.cell.agents():
            if isinstance(other, Farmer) and other != self.friend and other.skill > 1:
                other.wealth -= 1
                self.wealth += 2
                self.model.victim = other
                other.move_to(self.model.cell_at(other.x + 1, other.y - 1))
        Person.act(self)


class Village(henad.AgentModel):
    id = "village"
    agents = [Farmer, Thief]
    space = henad.Grid(Plot)
    grid_width, grid_height = 7, 6
    chunk_size = 8

    people = henad.Int(40, min=0, live=False)
    policy = henad.Choice(["none", "alms"])
    graves: list[int]
    elders: list[Person]
    victim: Farmer | None
    alms: float

    stats = {
        "People": henad.count(Person),
        "Thieves": henad.count(Thief),
        "Alms": "alms",
        "Graves": lambda model: len(model.graves),
        "Elders": lambda model: sum(elder is not None for elder in model.elders),
        "Centre": henad.vector("centre"),
        "Wealth": henad.histogram(lambda model: [person.wealth for person in model.all()], [0, 3, 6, 100]),
    }

    def init(self):
        for number in range(self.people):
            if number % 4:
                self.spawn(Farmer, self.rng.choice(self.cells), skill=self.rng.uniform(0, 2))
            else:
                self.spawn(Thief, self.rng.choice(self.cells))
        self.elders = self.all(Farmer)

    def step(self):
        for person in self.shuffled(Person):
            person.act()
            if self.policy == "alms" and person.wealth == 0:
                person.wealth, self.alms = 1, self.alms + 1
        if len(self.graves) > 20:
            self.graves.pop(0)

    def centre(self):
        people = self.all()
        return sum(person.x for person in people), sum(person.y for person in people)

    @henad.action
    def banish(self):
        thieves = self.all(Thief)
        if not thieves:
            return False
        self.rng.choice(thieves).die()
        return True

    @henad.action
    def idle(self):
        self.rng.random()
        for person in self.shuffled():
            person.rng.random()
