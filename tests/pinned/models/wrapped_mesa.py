"""Run with: henad-cli --models wrapped_mesa.py wealth --vary people=50,100,200 --reps 10 --steps 100 --out wealth"""

from mesa.examples.basic.boltzmann_wealth_model.model import BoltzmannWealth

import henad


class Wealth(henad.PlainModel):
    """Mesa's Boltzmann wealth model, unchanged."""

    id = "wealth"
    people = henad.Int(100, min=1, live=False)
    side = henad.Int(10, min=2, live=False)

    stats = {
        "Gini": lambda self: self.mesa.compute_gini(),
        "Broke": lambda self: sum(agent.wealth == 0 for agent in self.mesa.agents),
    }

    def init(self, seed):
        self.mesa = BoltzmannWealth(self.people, self.side, self.side, seed=seed)
        self.population = self.people

    def step(self):
        self.mesa.step()
