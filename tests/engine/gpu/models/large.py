"""Parallel passes whose moves, deaths and stats have an order, which a GPU's threads have to keep."""

import enum

import numpy as np

import henad


def fingerprint(numbers):
    total = 0
    for number in numbers:
        total = (31 * total + number) % 1_000_003
    return total


class Rambler(henad.Agent):
    name: int
    seen: int

    @henad.parallel
    def ramble(self):
        self.seen = fingerprint(other.name for other in self.near(Rambler, 1)) + self.cell.has(Hermit)
        chance = self.rng.random()
        if chance < self.model.gathering:
            self.move_to(self.model.cell_at(self.model.tick % 2, 0))
        elif chance < self.model.restlessness:
            self.move_to(self.rng.choice(self.cell.neighbours))
        if self.rng.random() < self.model.mortality:
            self.die()


class Hermit(Rambler):
    pass


class Ramblers(henad.AgentModel):
    id = "ramblers"
    agents = [Rambler, Hermit]
    space = henad.Grid()
    grid_width = grid_height = 24
    gathering = henad.Float(0, min=0, max=1)
    restlessness = henad.Float(0.5, min=0, max=1)
    mortality = henad.Float(0.05, min=0, max=1)
    stats = {
        "Seen": lambda model: sum(each.seen for each in model.all(Rambler)),
        "Roster": lambda model: fingerprint(each.name for each in model.all(Rambler)),
        "Cells": lambda model: fingerprint(x.name for cell in model.cells for x in cell.agents(Rambler)),
        "Hermits": lambda model: fingerprint(len(cell.agents(Hermit)) for cell in model.cells),
    }

    def init(self):
        for name in range(1100):
            self.spawn(Hermit if name % 3 else Rambler, self.rng.choice(self.cells), name=name)

    def step(self):
        for name in range(20):
            self.spawn(Rambler, self.rng.choice(self.cells), name=name)


class Grazer(henad.Agent):
    name: int
    seen: int

    def looks(self):
        return fingerprint(other.name for other in self.near(Grazer, 1.5))

    @henad.parallel
    def graze(self):
        self.seen = self.looks() + sum(other.seen + int(other.x) for other in self.near(Grazer, 1)) % 7
        if self.rng.random() < self.model.restlessness:
            self.move_by(self.rng.uniform(-1, 1), self.rng.uniform(-1, 1))
        if self.rng.random() < self.model.mortality:
            self.die()


class Grazers(henad.AgentModel):
    id = "grazers"
    agents = [Grazer]
    space = henad.Plane()
    world_width = world_height = 20
    gathering = henad.Float(0, min=0, max=1)
    restlessness = henad.Float(0.5, min=0, max=1)
    mortality = henad.Float(0.05, min=0, max=1)
    stats = {"Seen": lambda model: fingerprint(each.seen + each.looks() for each in model.all(Grazer))}

    def init(self):
        for name in range(400):
            self.spawn(Grazer, self.rng.uniform(0, 20), self.rng.uniform(0, 20), name=name)

    def step(self):
        for name in range(20):
            born = self.spawn(Grazer, self.rng.uniform(0, 4), self.rng.uniform(0, 4), name=name)
            if self.rng.random() < self.gathering:
                for _ in range(20):
                    born.move_by(0.5, 0.25)
                    born.seen += born.looks()


class Mood(enum.Enum):
    GLUM = "glum"
    GLAD = "glad"


class Saver(henad.Agent):
    mood: Mood = Mood.GLUM
    debts: tuple[()] = ()
    wealth: float = 1.0
    number: int  # only an error's message reads it

    @henad.parallel
    def earn(self):
        self.wealth *= self.rng.uniform(0.5, self.model.luck)
        self.mood = Mood.GLAD if self.wealth > 1 else Mood.GLUM
        if self.wealth < 0.2:
            self.die()


def richest(model):
    if model.tick == model.fails_at:
        raise ValueError(f"no census at tick {model.tick}, says number {model.all(Saver)[-1].number}")
    while model.tick == model.hangs_at:
        pass
    return max(each.wealth for each in model.all(Saver))


class Savers(henad.AgentModel):
    id = "savers"
    agents = [Saver]
    people = henad.Int(9000, min=1, live=False)
    luck = henad.Float(1.5, min=1)
    fails_at = henad.Int(-1, min=-1)
    hangs_at = henad.Int(-1, min=-1)
    stats = {
        "Richest": richest,
        "Mean": lambda model: np.mean([each.wealth - len(each.debts) for each in model.all(Saver)]),
        "Luck": "luck",
        "Moods": henad.count(Saver, by="mood"),
        "Wealth": henad.histogram(lambda model: [each.wealth for each in model.all(Saver)], [0.5, 1, 2]),
    }

    def init(self):
        for number in range(self.people):
            self.spawn(Saver, number=number)

    @henad.action
    def immigrate(self):
        for _ in range(2 * self.people):
            self.spawn(Saver, wealth=2.0)


class Counted(Savers):
    id = "counted"
    stats = {"Rich": lambda model: sum(each.wealth > 1 for each in model.all(Saver))}


class Inexact(Savers):
    id = "inexact"
    stats = {"Most": lambda model: max(np.exp(each.wealth) for each in model.all(Saver))}


def vacancies(model):
    left = 2 * model.people
    for _ in model.all(Saver):
        left -= 1
    return left


def rich(model):
    count = 0
    for each in model.all(Saver):
        with_this = count + 1
        if each.wealth > 1:
            count = with_this
    return count


class Tallied(Savers):
    id = "tallied"
    stats = {"Vacancies": vacancies, "Rich": rich, "All": lambda model: sum(1 for _ in model.all(Saver))}


class Mayfly(henad.Agent):
    meals: list[float]

    @henad.parallel
    def feed(self):
        self.meals.append(self.rng.random())
        if len(self.meals) == 2:
            self.die()


class Mayflies(henad.AgentModel):
    id = "mayflies"
    agents = [Mayfly]
    stats = {"Eaten": lambda model: sum(each.meals[0] for each in model.all(Mayfly) if each.meals)}

    def init(self):
        for _ in range(200):
            self.spawn(Mayfly)
