"""Models whose stats have no value at some ticks."""

import math

import henad


def level(model):
    """The tick, from `born` up to `dead`."""
    if model.tick == model.nan_at:
        return math.nan
    return model.tick if model.born <= model.tick < model.dead else None


def pair(model):
    return None if model.tick >= model.dead else (3 if model.tick >= model.born else None, 4)


class Fly(henad.Agent):
    pass


class Compiled(henad.AgentModel):
    id = "compiled"
    agents = [Fly]
    born = henad.Int(1)
    dead = henad.Int(4)
    nan_at = henad.Int(-1)
    stats = {
        "Level": level,
        "Pair": henad.vector(pair),
        "Sizes": henad.histogram(lambda model: [0.5, 0.5, 1.5] if model.tick < model.dead else None, [0, 1, 2]),
    }

    def init(self):
        self.spawn(Fly)

    def step(self):
        pass


class Plain(henad.PlainModel):
    id = "plain"
    born = henad.Int(1)
    dead = henad.Int(4)
    nan_at = henad.Int(-1)
    stats = {
        "Level": level,
        "Pair": henad.vector(pair),
        "Sizes": henad.histogram(lambda model: [2, 1] if model.tick < model.dead else None, [0, 1, 2]),
    }

    def init(self):
        pass

    def step(self):
        pass


class Mayfly(henad.PlainModel):
    """Each run lacks a value at tick 2 by chance, and always at tick 3."""

    id = "mayfly"
    rate = henad.Float(1.0)
    blows_up = henad.Bool(False)
    gives = henad.Choice(["NaN", "None"])
    stats = {
        "Level": lambda self: None if self.tick in (self.gap, 3) else self.rate * self.tick,
        "Luck": "luck",
        "Wild": lambda self: self.wild if self.blows_up and self.tick == self.gap else self.rate * self.tick,
        "Nothing": lambda self: None,
    }

    def init(self, rng):
        self.luck, self.wild = rng.random(), math.nan if self.gives == "NaN" else None
        self.gap = 2 if self.luck < 0.5 else -1

    def step(self):
        pass
