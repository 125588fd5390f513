"""Influenza in a boarding school. A boy passes it on between falling ill and being sent to bed."""

from enum import Enum

import henad

State = Enum("State", "SUSCEPTIBLE INCUBATING INFECTIOUS IN_BED IMMUNE")
SUSCEPTIBLE, INCUBATING, INFECTIOUS, IN_BED, IMMUNE = State
BOYS, TICKS_A_DAY = 763, 4


class Boy(henad.Agent):
    state: State

    def enter(self, state, mean_days):
        self.state = state
        days = self.rng.gamma(3, mean_days / 3)
        self.after(max(1, round(days * TICKS_A_DAY)), self.progress)

    def progress(self):
        school = self.model
        if self.state is INCUBATING:
            self.enter(INFECTIOUS, school.infectious_days)
            school.infectious += 1
        elif self.state is INFECTIOUS:
            self.enter(IN_BED, school.days_in_bed)
            school.infectious -= 1
            school.cases += 1
        else:
            self.state = IMMUNE


class School(henad.AgentModel):
    id = "school"
    agents = [Boy]

    contacts = henad.Float(8, min=0, max=50)  # a day, close enough to infect
    immune_share = henad.Float(0.3, min=0, max=1, live=False)  # never fall ill or infect others
    days_in_bed = henad.Float(3, min=0.25)
    incubation_days = henad.Float(1, min=0.25)
    infectious_days = henad.Float(1, min=0.25)
    first_cases = henad.Int(3, min=1, max=BOYS, live=False)
    vaccine_protects = henad.Float(0, min=0, max=1, live=False)  # the share of boys

    boys: list[Boy]
    infectious: int
    cases: int

    stats = {"In bed": henad.count(Boy, where=lambda boy: boy.state is IN_BED), "Cases": "cases"}

    def init(self):
        for _ in range(BOYS):
            is_immune = self.rng.chance(1 - (1 - self.immune_share) * (1 - self.vaccine_protects))
            self.boys.append(self.spawn(Boy, state=IMMUNE if is_immune else SUSCEPTIBLE))
        for boy in self.boys[: self.first_cases]:
            boy.enter(INFECTIOUS, self.infectious_days)
        self.infectious = self.first_cases

    def step(self):
        for _ in range(self.rng.poisson(self.contacts * self.infectious / TICKS_A_DAY)):
            met = self.rng.choice(self.boys)
            if met.state is SUSCEPTIBLE:
                met.enter(INCUBATING, self.incubation_days)
