"""Rules that fail or grow in the way that a parameter picks, so that one shader serves many tests."""

import math

import henad

NONE, RAISES, FORMATS, INDEXES, OVERFLOWS, SPINS, RECURSES, NEVER_RETURNS, BREEDS, HOARDS, CATCHES = range(11)


def depth(levels):
    return 1 + depth(levels - 1) if levels else 0


class Token:
    def __init__(self, worth):
        self.worth = worth


class Germ(henad.Agent):
    age: int


class InTurn(henad.AgentModel):
    id = "in_turn"
    agents = [Germ]
    trouble = henad.Int(NONE)
    rate = henad.Float(0.5)
    litter = henad.Int(100)
    heirloom = henad.Int(0)
    total: int
    tokens: list[Token]
    visits: dict[Token, int]
    hoard: list[list[int]]
    stats = {"Total": "total", "Germs": henad.count(Germ), "Decay": lambda model: math.exp(-model.rate * model.tick)}

    def init(self):
        self.spawn(Germ)
        self.hoard = [[1] * self.heirloom] if self.heirloom else []
        self.tokens = [Token(worth) for worth in range(20)]
        self.visits = {token: int(f"{token.worth:03}") for token in self.tokens}  # only the host can do that

    def step(self):
        token = self.rng.choice(self.tokens)
        self.visits[token] += 1
        self.total += self.visits[token]
        if self.tick >= 2:
            self.make_trouble(self.trouble)

    def make_trouble(self, trouble):
        if trouble == RAISES:
            raise ValueError("the third tick")
        if trouble == FORMATS:
            raise ValueError(f"the total is {self.total / 7}")
        if trouble == INDEXES:
            self.total += self.tokens[self.total + 20].worth
        if trouble == OVERFLOWS:
            self.total *= 2**62
        if trouble == SPINS:
            while trouble == SPINS:
                self.total ^= 1
            raise ValueError(f"the loop ended at {self.total}")
        if trouble in (RECURSES, NEVER_RETURNS):
            self.total += depth(600 if trouble == RECURSES else -1)
        if trouble == BREEDS:
            for _ in range(self.litter):
                self.spawn(Germ, age=self.tick)
        if trouble == HOARDS:
            self.hoard.append([self.tick] * 400)
            self.total += sum(each[-1] for each in self.hoard)
        if trouble == CATCHES:
            try:
                self.total += len([self.tick] * 5000) + self.tokens[99].worth
            except Exception:
                self.total += 1

    @henad.action
    def double(self):
        self.total *= 2


class Walker(henad.Agent):
    steps: int
    trail: list[int]

    @henad.parallel
    def walk(self):
        trouble = self.model.trouble if self.model.tick >= 2 else NONE
        self.steps += int(10 * math.log(2 + self.id % 7))
        self.trail.append(self.steps)
        if trouble == RAISES and self.id >= 100:
            raise KeyError("the first") if self.id == 100 else ValueError("a later one")
        if trouble == HOARDS:
            self.trail.extend([self.id] * 40)
        while trouble == SPINS and self.id == 150:
            self.steps ^= 1
        if trouble == RECURSES:
            self.steps += depth(self.id * 3)


class SideBySide(henad.AgentModel):
    id = "side_by_side"
    agents = [Walker]
    trouble = henad.Int(NONE)
    stats = {"Steps": lambda model: sum(each.steps + len(each.trail) for each in model.all(Walker))}

    def init(self):
        for _ in range(200):
            self.spawn(Walker)


class Growing(henad.AgentModel):
    """Its runs outgrow their room at many different ticks."""

    id = "growing"
    agents = [Germ]
    births = henad.Int(1)
    alarm = henad.Int(0)
    stats = {
        "Germs": henad.count(Germ),
        "Decay": lambda model: math.exp(-model.births * model.tick / 100),
        "Alarm": lambda model: model.alarm,
    }

    def init(self):
        self.spawn(Germ)

    def step(self):
        for _ in range(self.rng.randrange(self.births**3 + 1)):
            self.spawn(Germ)
