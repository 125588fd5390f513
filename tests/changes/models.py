"""Models whose stats show the parameters that each step and each action saw."""

import henad


class Dials:
    rate = henad.Float(1.0, min=-50, max=50)
    count = henad.Int(7, min=0, max=1000)
    single = henad.Float32(0.1)
    mode = henad.Choice(["calm", "wild @ night"])
    size = henad.Int(1, min=1, live=False)
    fails_above = henad.Float(100.0)


class Walker(henad.Agent):
    pass


class Compiled(Dials, henad.AgentModel):
    id = "compiled"
    agents = (Walker,)
    total: float = 0.0
    seen: float = 0.0
    stats = {
        "Total": lambda self: self.total,
        "Rate": lambda self: self.rate,
        "Count": lambda self: self.count,
        "Single": lambda self: self.single,
        "Wild": lambda self: self.mode != "calm",
        "Seen": lambda self: self.seen,
    }

    def init(self):
        self.seen = self.rate

    def step(self):
        if self.rate > self.fails_above:
            raise ValueError(f"the rate is {self.rate}")
        self.total += self.rate
        for _ in range(self.count * (self.count > 500)):  # more than a GPU's first room
            self.spawn(Walker)

    @henad.action
    def look(self):
        self.seen = self.rate


class Plain(Dials, henad.PlainModel):
    id = "plain"
    stats = Compiled.stats
    look = Compiled.look

    def init(self):
        self.total, self.seen = 0.0, self.rate

    def step(self):
        self.total += self.rate
