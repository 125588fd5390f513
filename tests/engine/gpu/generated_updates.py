"""Models whose loops update cells, other agents and the model. In some of the loops the order matters."""

import random
import re
import textwrap
from typing import NamedTuple

MODEL = """
import numpy as np

import henad

class Patch(henad.Cell):
{fields}

class Walker(henad.Agent):
    k: int
    v: float
    ill: bool
    friend: "Walker"
{fields}

class Scatter(henad.AgentModel):
    id = "scatter"
    agents = [Walker]
    space = henad.Grid(Patch)
    grid_width = grid_height = 20
{fields}

    def init(self):
        for _ in range(1030):
            self.spawn(Walker, self.rng.choice(self.cells))
        for w in self.all(Walker):
            w.friend = self.rng.choice(self.all(Walker))
        for each in self.all(Walker):
{starts}
        for each in self.cells:
{starts}

    def step(self):
        for w in self.all(Walker):
            w.k, w.v, w.ill = w.rng.randrange(-9, 30), w.rng.random() * self.tick - 0.4, w.rng.random() < 0.2
{loops}

{methods}
"""
STARTS = {"int": "each.rng.randrange(-5, 5)", "float": "each.rng.random() - 0.5", "bool": "each.rng.random() < 0.5"}
STARTS["np.float32"] = f"np.float32({STARTS['float']})"
TERMS = {
    "int": ["w.k", "w.k - 3", "w.friend.k", "2", "self.tick"],
    "float": ["w.v", "w.v / 4", "w.friend.v", "0.25"],
    "np.float32": ["np.float32(w.v)", "np.float32(0.25)"],
    "bool": ["w.ill", "(w.k > 20)", "(w.ill or w.k < 0)", "w.friend.ill"],
}
# F is the field, G the same field of another, and X a term.
EXTREMES = [
    *("F = max(F, X)", "F = min(X, F)", "F = X if X > F else F", "F = F if F <= X else X", "if X > F: F = X"),
    *("if F >= X: F = X", "if w.ill and X < F: F = X", "if X > F and w.k > 3: F = X", "if not X > F: return\nF = X"),
    *("F = X", "if X != F: F = X", "F = max(G, X)", "if X > G: F = X", "if X > F or w.ill: F = X"),
]
SUMS = ["F += X", "F -= X", "F = X + F", "if w.ill: F += X\nelse: F -= 1", "F = X - F", "F = G + 1", "if F < 9: F += 1"]
FLAGS = [
    *("F |= X", "F &= X", "F = F or X", "F = X and F", "F = X or w.k == 5 or F", "if X: F = True", "F ^= X"),
    *("if X and not F: F = True", "if F and X: F = False", "F = F or G", "F = not F or X", "F = X if F else w.ill"),
    *("F = True if F else X", "F = (F or X) and w.k > 0"),
]
UPDATES = {"int": EXTREMES + 2 * SUMS, "float": EXTREMES, "np.float32": EXTREMES, "bool": FLAGS}
TARGETS = ["w.cell", "w.cell", "w.friend", "w.friend.cell", "self", "each"]
AROUND = ["w.cell.neighbours", "w.cell.agents(Walker)", "(w, w.friend)"]


class Update(NamedTuple):
    """A method that updates a field of its own."""

    field: str
    type: str
    text: str


def updates(seed, count):
    rng = random.Random(seed)
    return [_update(rng, f"field{number}", rng.choice(["int", "bool", *TERMS])) for number in range(count)]


def model_text(loops):
    """Each loop is a list of updates."""
    every = [update for loop in loops for update in loop]
    calls = (_lines((f"self.update_{each.field}(w)" for each in loop), 1) for loop in loops)
    return MODEL.format(
        fields=_lines((f"{each.field}: {each.type}" for each in every), 1),
        starts=_lines((f"each.{each.field} = {STARTS[each.type]}" for each in every), 3),
        loops=_lines((f"for w in self.all(Walker):\n{each}" for each in calls), 2),
        methods=_lines((each.text for each in every), 1),
    )


def _update(rng, field, kind):
    target, spellings = rng.choice(TARGETS), rng.choices(UPDATES[kind], k=rng.choice([1, 1, 1, 2]))
    meanings = {"F": f"{target}.{field}", "G": f"w.friend.cell.{field}", "X": rng.choice(TERMS[kind])}
    text = re.sub(r"\b[FGX]\b", lambda found: meanings[found[0]], "\n".join(spellings))
    if target == "each":
        text = f"for each in {rng.choice(AROUND)}:\n{_lines([text.replace('return', 'continue')], 1)}"
    return Update(field, kind, f"def update_{field}(self, w):\n{_lines([text], 1)}")


def _lines(texts, depth):
    return textwrap.indent("\n".join(texts), "    " * depth)
