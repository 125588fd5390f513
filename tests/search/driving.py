"""Drives a method with a function in place of a model."""

import numpy as np

import henad
from henad.plan.plan import Plan
from henad.search import method_of


class Blank(henad.PlainModel):
    id = "blank"
    a, b, c, d, e, f = (henad.Float(0.0) for _ in range(6))
    count = henad.Int(0, min=0, max=1000)
    mode = henad.Choice(["low", "middle", "high"])
    stats = {"Y": "y", "Z": "y"}

    def init(self):
        self.y = 0.0

    def step(self):
        pass


def objective(stat="Y", goal="minimize"):
    return {"column": f"{stat}:final", "goal": goal}


def method_for(seed=0, **search):
    plan = Plan(henad.Spec.from_dict({"model": "blank", "seeds": {"root": seed}, "search": search}), Blank.schema())
    return method_of(plan.search, 1)


def values_of(method, candidates):
    """`[factor, candidate]`."""
    genes = np.array([candidate.genome for candidate in candidates]).T
    return np.array([factor.decode(own) for factor, own in zip(method.search.space, genes, strict=True)])


def drive(method, function):
    while batch := method.ask():
        method.tell(np.reshape(function(*values_of(method, batch)), (-1, len(batch))).T[:, None, :])
    return method
