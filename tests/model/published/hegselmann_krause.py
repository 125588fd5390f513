"""Hegselmann and Krause (2002), Opinion dynamics and bounded confidence. JASSS 5(3), 2."""

import numpy as np

import henad


class Expert(henad.Agent):
    opinion: float


class BoundedConfidence(henad.AgentModel):
    id = "hegselmann_krause"
    agents = [Expert]
    people = henad.Int(100, min=2, live=False)
    confidence = henad.Float(0.15, min=0, max=1)
    stats = {"Clusters": "clusters", "Spread": lambda model: model.opinions().std(), "Entropy": "entropy"}

    def init(self):
        for opinion in np.linspace(0, 1, self.people):
            self.spawn(Expert, opinion=np.clip(opinion + self.rng.normal(0, 0.05), 0, 1))

    def opinions(self):
        return np.array([expert.opinion for expert in self.all(Expert)])

    def step(self):
        x = self.opinions()
        trust = (np.abs(x[:, None] - x[None, :]) <= self.confidence).astype(float)
        trust /= trust.sum(axis=1, keepdims=True)
        for expert, opinion in zip(self.all(Expert), trust @ x, strict=True):
            expert.opinion = round(float(opinion), 9)

    def clusters(self):
        return 1 + np.count_nonzero(np.diff(np.sort(self.opinions())) > self.confidence)

    def entropy(self):
        counts, _ = np.histogram(self.opinions(), bins=10, range=(0, 1))
        p = counts[counts > 0] / counts.sum()
        return -(p * np.log2(p)).sum()
