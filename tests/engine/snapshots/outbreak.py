"""A model with something of every kind that a snapshot has to carry."""

import enum
import logging
import os
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

import henad


class State(enum.Enum):
    WELL = 0
    ILL = 1


@dataclass(eq=False)
class Ward:
    name: str
    beds: int


NORTH, SOUTH = Ward("north", 3), Ward("south", 5)
WEIGHTS = np.array([0.5, 1.0, 2.0])


@henad.python
def note_step(tick: int) -> None:
    logging.getLogger("outbreak").warning("%d", tick)
    time.sleep(float(os.getenv("OUTBREAK_STEP_S", "0")))


class Person(henad.Agent):
    state: State
    contacts: list[int]
    ward: Ward

    def recover(self):
        self.state = State.WELL


class Outbreak(henad.AgentModel):
    id = "outbreak"
    agents = [Person]
    people = henad.Int(60, min=2, live=False)
    rate = henad.Float(0.3, min=0, max=1)
    stay = henad.Float(3.5, min=0)
    fail_at = henad.Int(-1)
    is_counted = henad.Bool(False)

    everyone: list[Person]
    admitted: dict[Ward, int]
    recent: deque[Ward]
    seen: set[Ward]
    cases: int
    weights: np.ndarray

    infections = henad.Log(source=Person, target=Person, ward=str)
    stats = {
        "Ill": henad.count(Person, where=lambda person: person.state is State.ILL),
        "New": henad.incidence("cases"),
        "North": lambda self: self.admitted.get(NORTH, 0) + (self.everyone[0].ward is NORTH) + self.weights[1],
        "Found": lambda self: sum(ward.beds for ward in self.recent if ward in self.seen),
        "Contacts": lambda self: sum(sum(person.contacts) for person in self.everyone),
    }

    def init(self):
        self.everyone = [self.spawn(Person, ward=NORTH if n % 3 == 0 else SOUTH) for n in range(self.people)]
        self.everyone[0].state = State.ILL
        self.weights = WEIGHTS

    def step(self):
        if self.is_counted:
            note_step(self.tick)
        if self.tick == self.fail_at:
            raise ValueError("as planned")
        self.recent.append(ward := Ward(f"tent {self.tick}", self.tick % 7))
        self.seen.add(ward)
        if len(self.recent) > 5:
            self.seen.remove(self.recent.popleft())
        for person in self.everyone:
            if person.state is State.ILL and self.rng.random() < self.rate:
                self.infect(person, self.rng.choice(self.everyone))

    def infect(self, source, target):
        if target.state is State.WELL:
            target.state = State.ILL
            source.contacts.append(self.tick)
            self.cases += 1
            self.admitted[target.ward] = self.admitted.get(target.ward, 0) + 1
            self.infections.add(source=source, target=target, ward=target.ward.name)
            target.after(self.stay, target.recover)

    @henad.action
    def seed_cases(self):
        self.infect(self.everyone[0], self.rng.choice(self.everyone))

    @henad.action
    def refuse(self):
        return False
