"""Small models whose right answers are known."""

import math
import random

import henad

MARKUP = """</script><img src=x onerror="window.injected=1">'"""


class Walk(henad.PlainModel):
    """A random walk with drift. It fails at tick 5 if `p` is above a half."""

    id = "walk"
    drift = henad.Float(0.0, min=-10, max=10)
    noise = henad.Float(1.0, min=0, max=10)
    p = henad.Float(0.0, min=0, max=1)
    mode = henad.Choice(["None", "NA", "1"])
    mirrored = henad.Bool(False)
    stats = {"Position": henad.scalar("position")}

    def init(self):
        self.position = 0.0

    def step(self, rng):
        if self.p > 0.5 and self.tick == 5:
            raise ValueError(f"p is {self.p}")
        self.position += self.drift + self.noise * rng.normal() * (-1 if self.mirrored else 1)


class Ishigami(henad.PlainModel):
    id = "ishigami"
    x1 = henad.Float(0.0)
    x2 = henad.Float(0.0)
    x3 = henad.Float(0.0)
    noise = henad.Float(0.0)
    stats = {"Y": henad.scalar("y"), "Constant": henad.scalar(lambda model: 0.1)}

    def init(self, rng):
        self.y = math.sin(self.x1) * (1 + 0.1 * self.x3**4) + 7 * math.sin(self.x2) ** 2 + self.noise * rng.normal()

    def step(self):
        pass


class Awkward(henad.PlainModel):
    """Every text that a model can choose holds markup, quotes or a formula."""

    id = "awkward"
    name = f"Name {MARKUP}"
    level = henad.Float(0.0, label=f"@y Level {MARKUP} \\")
    option = henad.Choice(["=1+1", f"$(touch pwned) {MARKUP}", "constructor"])
    stats = {f"=SUM(A1) {MARKUP}": henad.scalar("value")}

    def init(self, rng):
        self.value = self.level + rng.random()

    def step(self):
        if self.level == 2:
            raise ValueError(f"=cmd {MARKUP}")


class Luck(henad.PlainModel):
    """Its mean is `a`. Each level of `study` draws other noise from a seed, so one sweep holds many studies."""

    id = "luck"
    study = henad.Int(0)
    a = henad.Int(0)
    b = henad.Int(0)
    stats = {"Y": "y", "Sometimes": "sometimes"}

    def init(self, seed):
        shared, own = (random.Random(f"{seed} {self.study} {key}") for key in ("", (self.a, self.b)))
        self.y = self.a + shared.gauss(0, 0.5) + own.gauss(0, 1 + self.b)
        self.sometimes = self.y + 10 * self.a if own.random() < 0.7 else math.nan

    def step(self):
        pass


class Sizes(henad.GridModel):
    """Its cells hold 0, 1, 2 and 3, plus the tick."""

    id = "sizes"
    grid_width, grid_height = 4, 1
    cell = float
    stats = {
        "Size": henad.histogram(lambda cell: cell, [0, 2, 4]),
        "Wide": henad.histogram(lambda cell: cell, [0, 100]),
    }

    def init(self, x):
        return x

    def step(self, cell):
        return cell + 1
