"""Influenza in a boarding school in 1978, as the work of the ABC benchmark.

The counts of boys in bed are from "Influenza in a boarding school", British Medical Journal, 4 March 1978, page 587.
"""

import henad

IN_BED = [3, 8, 26, 76, 225, 298, 258, 233, 189, 128, 68, 29, 14, 4]
BOYS, STEPS_A_DAY = 763, 4
PRIORS = {"contacts": (0.5, 5.0), "recovery": (0.1, 1.0)}
PARTICLES, TOLERANCE = 1000, 22.0
SUSCEPTIBLE, ILL, RECOVERED = range(3)


class Boy(henad.Agent):
    state: int = SUSCEPTIBLE


class School(henad.AgentModel):
    id = "school"
    agents = [Boy]
    contacts = henad.Float(2.0, min=0, max=10)
    recovery = henad.Float(0.5, min=0, max=4)
    ill: int
    stats = {"In bed": "ill"}

    def init(self) -> None:
        for number in range(BOYS):
            self.spawn(Boy, state=ILL if number == 0 else SUSCEPTIBLE)
        self.ill = 1

    def step(self) -> None:
        risk = self.contacts * self.ill / BOYS / STEPS_A_DAY
        for boy in self.all(Boy):
            if boy.state == SUSCEPTIBLE and self.rng.chance(risk):
                boy.state = ILL
                self.ill += 1
            elif boy.state == ILL and self.rng.chance(self.recovery / STEPS_A_DAY):
                boy.state = RECOVERED
                self.ill -= 1
