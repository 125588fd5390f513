"""Arthur (1994), Inductive reasoning and bounded rationality. American Economic Review 84, 406."""

from collections import deque
from statistics import mean

import henad


class Predictor:
    """Forecasts next week's attendance, and keeps the score of its errors."""

    def __init__(self, weeks):
        self.weeks = weeks
        self.error = 0

    def predict(self, history):
        return history[-self.weeks]

    def score(self, history, actual):
        self.error = 0.9 * self.error + abs(self.predict(history) - actual)


class Average(Predictor):
    def predict(self, history):
        return mean(list(history)[-self.weeks :])


class Mirror(Predictor):
    def __init__(self, weeks, crowd):
        super().__init__(weeks)
        self.crowd = crowd

    def predict(self, history):
        return self.crowd - super().predict(history)


class Patron(henad.Agent):
    predictors: list[Predictor]
    going: bool

    def decide(self):
        best = min(self.predictors, key=lambda predictor: predictor.error)
        self.going = best.predict(self.model.history) < self.model.comfort


class ElFarol(henad.AgentModel):
    id = "el_farol"
    agents = [Patron]
    people = henad.Int(100, min=1, live=False)
    comfort = henad.Int(60)
    history: deque[int]
    stats = {"Attendance": lambda model: model.history[-1]}

    def init(self):
        self.history = deque((self.rng.randint(0, self.people) for _ in range(8)), maxlen=8)
        for _ in range(self.people):
            weeks = [self.rng.randint(1, 8) for _ in range(3)]
            self.spawn(Patron, predictors=[Predictor(weeks[0]), Average(weeks[1]), Mirror(weeks[2], self.people)])

    def step(self):
        for patron in self.all(Patron):
            patron.decide()
        attendance = sum(patron.going for patron in self.all(Patron))
        for patron in self.all(Patron):
            for predictor in patron.predictors:
                predictor.score(self.history, attendance)
        self.history.append(attendance)
