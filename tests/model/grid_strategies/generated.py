"""Seeded grid models, and a comparison of their runs with and without strategies.

`python -m tests.model.grid_strategies.generated COUNT [FIRST]` tries more of them than the tests do.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import henad
from henad.engine.faults import Fault
from henad.kernels.grid.kernel import CompiledGrid
from henad.model.base import Build

# Around the edges of words, vectors and tiles.
SIDES = [1, 2, 3, 7, 8, 9, 31, 33, 63, 64, 65, 70, 127, 128, 129, 200]
CHANCES = [0.0, 1.0, 0.001, 0.05, 0.3, 0.5, 0.9]
PRELUDE = """\
import math
from typing import NamedTuple

import numpy as np

import henad

RATES = [0.0, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 1.0]
SHORT = np.array([0.1, 0.2, 0.4, 0.6, 0.8, 0.3, 0.2])
BY_STATE = (0.02, 0.5, 0.25, 0.75, 1.0)


class Pair(NamedTuple):
    state: np.uint8
    extra: {extra}
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.kind = self.pick("byte", "byte", "byte", "int", "signed", "bool", "pair", "timer", "float")
        self.states = {"int": [-1, 1], "signed": [-128, 0, 127], "bool": [False, True]}.get(self.kind) or self.pick(
            [0, 1], [0, 1], [0, 1, 2], [0, 1, 2], [0, 1, 2, 3, 4], [0, 200, 255]
        )
        self.is_pair, self.draws = self.kind in ("pair", "timer"), self.random.random() < 0.75
        self.own, self.other = ("cell.state", "n.state") if self.is_pair else ("cell", "n")
        self.reads_far = seed % 4 == 0

    def pick(self, *options):
        return self.random.choice(options)

    def state(self):
        return self.pick(*self.states)

    def far_cells(self):
        width, height = self.pick(("grid.width", "grid.height"), ("self.grid_width", "self.grid_height"))
        down, across = self.pick("(-1, 1)", "range(2)", "(-3,)"), self.pick("(-2, 0, 5)", "(1, -1)")
        offsets = f"for dy in {down} for dx in {across}"
        drawn = [f"[grid[y, (x + rng.randrange(3)) % {width}], grid[rng.randrange({height}), x]]"] * self.draws
        return self.pick(
            f"[grid[(y + dy) % {height}, (x + dx) % {width}] {offsets}]",
            f"(grid[(y + dy + {height}) % {height}, ({width} + x - dx) % {width}] {offsets})",
            f"(grid[y + dy, x + dx] {offsets} if 0 <= x + dx < {width} and 0 <= y + dy < {height})",
            f"(grid[y, max(0, min(x + dx, {width} - 1))] {offsets} if x != dx)",
            f"(grid[y - 1, x - 1], grid[0, 0], grid[y, -1], grid[y, {width} - 1 - x])",
            f"(grid[y, (x + self.k) % {width}], grid[y, x // 2], grid[-y, x])",
            f"[grid[y, x + {self.pick(1, -8)}]]",
            *drawn,
        )

    def count(self):
        other, wanted = self.other, self.pick(self.state(), self.state(), self.own)
        if self.reads_far and self.random.random() < 0.5:
            return f"sum({other} == {wanted} for n in {self.far_cells()})"
        return self.pick(
            f"sum({other} == {wanted} for n in neighbours)",
            f"sum(1 for n in neighbours if {other} != {wanted})",
            f"len([n for n in neighbours if {other} >= {wanted}])",
            f"[{other} for n in neighbours].count({wanted})",
            f"sum({other} == {wanted} for n in neighbours[1:3])",
            *[f"neighbours.count({wanted})"] * (0 if self.is_pair else 3),
        )

    def chance(self):
        return self.pick(
            "self.p",
            "self.q",
            "0.3",
            f"1 - (1 - self.p) ** {self.count()}",
            f"math.exp(-{self.count()} / (self.q + 0.5))",
            f"{self.count()} / 8 * self.p",
            f"{self.pick('RATES', 'RATES', 'SHORT')}[{self.count()}]",
            f"BY_STATE[abs(int({self.own})) % 5]",
            "self.p / self.q",
            "self.p * x / self.grid_width",
            "0.5 + 0.4 * math.sin(self.tick)",
        )

    def draw(self):
        return self.pick(
            f"rng.random() {self.pick('<', '<', '<=', '>', '>=')} {self.chance()}",
            f"{self.chance()} {self.pick('<', '>')} rng.next_float()",
            f"rng.chance({self.chance()})",
            f"rng.randrange({self.pick(2, 3, 4, 'self.k + 1')}) == 0",
            f"any(rng.random() < self.p for n in neighbours if {self.other} == {self.state()})",
            f"rng.uniform(-1, 1) * {self.count()} > 0.5",
        )

    def condition(self, depth=0):
        if depth < 2 and self.random.random() < 0.4:
            return f"({self.condition(depth + 1)} {self.pick('and', 'and', 'or')} {self.condition(depth + 1)})"
        if self.draws and self.random.random() < 0.35:
            return self.draw()
        return self.pick(
            *[f"{self.own} {self.pick('==', '!=', '>')} {self.state()}"] * 3,
            *[f"{self.count()} {self.pick('>', '>=', '==', '<')} {self.pick(0, 1, 2, 3, 'self.k')}"] * 3,
            f"{self.count()} in (2, 3)",
            f"{self.count()} > {self.count()}",
            f"sum({self.other} for n in neighbours) * {self.own} > 1",
            f"max({self.other} for n in neighbours) == {self.state()}",
            f"neighbours[{self.pick(0, 1, -1)}] == cell",
            f"(x + y + self.tick) % {self.pick(2, 3)} == 0",
            f"{self.pick('x', 'y')} < {self.pick(5, 'self.grid_width // 2')}",
            f"({self.count()} - x) {self.pick('//', '%')} (self.k - {self.count()} or 7) == 1",
            f"(x * 70001 + y) % (self.k + 2) == {self.count()}",
            f"12 // ({self.count()} - 7) < -2",
            "self.flag",
            "self.tick > 3",
        )

    def cell(self, state):
        extra = {"pair": self.pick("False", "True"), "timer": self.pick("0", "2", "self.k")}.get(self.kind)
        return f"Pair({state}, {extra})" if extra else str(state)

    def result(self):
        special = {
            "timer": "Pair(cell.state, max(cell.extra - 1, 0))",
            "pair": "Pair(cell.state, not cell.extra)",
            "int": self.pick("-cell", "-cell", "cell * 70001"),
            "float": "(cell + sum(neighbours)) / 9 + self.p ** 2",
            "byte": self.pick(*["cell"] * 4, "(cell + 1) % 3", "cell + 100", "min(cell + 1, 40)"),
        }
        chosen = f"rng.choice({self.pick('neighbours', '(cell, neighbours[0])')})" if self.draws else "neighbours[2]"
        return self.pick(*[self.cell(self.state())] * 5, "cell", *[special.get(self.kind, "cell")] * 2, chosen)

    def text(self):
        types = {"int": "int", "signed": "np.int8", "bool": "bool", "float": self.pick("float", "np.float32")}
        outside = f"Pair({self.state()}, 0)" if self.is_pair else self.state()
        first = self.cell(f"rng.choice({tuple(self.states)})")
        patchy = f"{first} if rng.random() < self.p or x == 0 else {self.cell(self.states[0])}"
        total = self.pick(
            "",
            f"'C': lambda cell: {self.own}",
            f"'C': lambda self, cell: {self.own} * {self.pick('self.k', 'self.p', '2**40')}",
            f"'C': lambda self, cell: 7 // ({self.own} + self.k - 3)",
            f"'C': henad.count(lambda cell: {self.own} - 1)",
            f"'C': henad.histogram(lambda cell: {self.own} / 2, {self.pick('[0, 0.5, 1.2, 2]', 'range(-2, 99)')})",
        )
        init = self.pick(
            f"init(self, rng):\n        return {first}",
            f"init(self, rng, x):\n        return {patchy}",
            f"init(self, rng, grid):\n        grid[grid.height // 2, 0] = {first}",
        )
        branches = "".join(
            f"        if {self.condition()}:\n            return {self.result()}\n"
            for _ in range(self.pick(1, 2, 2, 3))
        )
        return f"""{PRELUDE.format(extra="bool" if self.kind == "pair" else "np.int16")}

class Generated(henad.GridModel):
    id = "generated"
    cell = {"Pair" if self.is_pair else types.get(self.kind)}
    neighbourhood = "{self.pick("moore", "moore", "von_neumann", "hex")}"
    outside = {self.pick(None, None, outside)}
    p = henad.Float(0.3, min=0, max=1)
    q = henad.Float(0.1, min=0, max=1)
    k = henad.Int(2, min=0, max=9)
    flag = henad.Bool(False)
    stats = {{"A": henad.count({int(self.states[0])}), "B": henad.count({int(self.states[-1])}), {total}}}

    def {init}

    def step(self, cell, neighbours, rng, x, y, grid):
{branches}        return {self.pick("cell", "cell", self.result())}

    @henad.action
    def mark(self, grid):
        grid[0, -1] = {self.cell(self.pick(self.state(), self.state(), 1 if self.kind == "bool" else 9))}

    @henad.action
    def sprinkle(self, cell, rng):
        return {self.cell(self.state())} if rng.random() < 0.01 else cell
"""


def course(model, params, moves, **options):
    """All that can be seen of a run, down to its error."""
    seen = []
    try:
        run = henad.Simulation(model, params, **options)
        for move in moves:
            if isinstance(move, int):
                run.step(move)
                seen.append(repr(run.sample()))
            elif move == "view":
                seen.append({name: array.tobytes() for name, array in run.view().arrays.items()})
            elif isinstance(move, str):
                run.act(move)
            else:
                run.set(*move)
    except Fault as fault:
        seen.append(str(fault))
    return seen


def applied(model):
    """The strategies of its step, each with its obstacle."""
    line, program = model.step.__code__.co_firstlineno, CompiledGrid.of(model, Build()).program
    return {each.strategy: each.obstacle for each in program.decisions if each.place.line >= line}


def check(seed, directory):
    """Gives the strategies that applied."""
    path, chosen = directory / f"generated_{seed}.py", random.Random(seed)
    path.write_text(Writer(seed).text())
    model = henad.load_models(path)["generated"]
    for _ in range(8):
        edits = [(name, chosen.choice(CHANCES)) for name in "pq"] + [("k", chosen.randrange(5)), ("flag", True)]
        params = {"grid_width": chosen.choice(SIDES), "grid_height": chosen.choice([*SIDES, 1030]), **dict(edits[:3])}
        edits = [(name, chosen.choice(CHANCES)) for name in "pq"] + [("k", chosen.randrange(5)), ("flag", True)]
        moves = [0, *chosen.choices([1, 1, 2, 3, 9, "view", "mark", "sprinkle", *edits], k=10), 2, "view"]
        ours = course(model, params, moves, seed=seed, threads=chosen.randint(1, 3))
        plain = course(model, params, moves, seed=seed, threads=1, strategies=False)
        assert ours == plain, (str(path), params, moves)
    return [strategy for strategy, obstacle in applied(model).items() if not obstacle]


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int([*sys.argv, 0][2])
    folder = Path(tempfile.mkdtemp())
    print(Counter(tuple(check(seed, folder)) for seed in range(first, first + count)))
