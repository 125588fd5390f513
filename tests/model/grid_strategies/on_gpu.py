"""The seeded grid models of `generated.py`, in each of a GPU's fast forms against the plain rule on the CPU.

`python -m tests.model.grid_strategies.on_gpu COUNT [FIRST]` tries more of them than the tests do.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import henad
from henad.compiler.strategies import Obstacle
from henad.engine.gpu.rules import forms, stepper
from henad.kernels.gpu.rule import Form, gpu_rule
from henad.model.base import Build
from tests.model.grid_strategies.generated import CHANCES, Writer, course

# One tile, with rows that end inside a word or not. Then tiles with margins on all sides.
SIZES = [(1, 1), (2, 7), (31, 3), (32, 9), (33, 2), (64, 31), (70, 65), (3, 2300), (1056, 70), (1043, 67)]


class NeedsMachine(Exception):
    """Its shader takes seconds to compile, and has tests of its own."""


def course_from(form, model, params, moves, seed):
    """In that form or a later fast one. Gives what could be seen, or None, and the last form."""
    taken = []

    def place(*arguments):
        taken.append(forms.place(*arguments[:-1], max(form, arguments[-1])))
        return taken[-1]

    with (
        mock.patch.object(forms, "Placement", side_effect=NeedsMachine),
        mock.patch.object(stepper, "place", place),
        mock.patch.object(stepper, "compile_and_check", lambda *given: given[3]),
    ):
        try:
            return course(model, params, moves, seed=seed, device="gpu"), taken[-1].form
        except NeedsMachine:
            return None, Form.MACHINE


def check(seed, directory, rounds=2):
    """Gives the form in which each run ended."""
    path, chosen, ends = directory / f"generated_{seed}.py", random.Random(seed), []
    path.write_text(Writer(seed).text())
    model = henad.load_models(path)["generated"]
    rule = gpu_rule(model, Build(device="gpu"))
    fast = [form for form in (Form.PLANES, Form.CELLS) if not isinstance(rule.grid_code(form), Obstacle)]

    def edits():
        return [(name, chosen.choice(CHANCES)) for name in "pq"] + [("k", chosen.randrange(5)), ("flag", True)]

    for width, height in chosen.sample(SIZES, rounds) if fast else ():
        params = {"grid_width": width, "grid_height": height, **dict(edits()[:3])}
        moves = [0, *chosen.choices([1, 1, 2, 3, 19, "view", "sprinkle", *edits()], k=8), 2, "view"]
        plain = course(model, params, moves, seed=seed, threads=1, strategies=False)
        for form in fast:
            ours, last = course_from(form, model, params, moves, seed)
            assert ours in (plain, None), (str(path), form, params, moves)
            ends.append(f"{form.name} to {last.name}" + " on failing" * isinstance(plain[-1], str))
    return ends or ["no fast form"]


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int([*sys.argv, 0][2])
    folder = Path(tempfile.mkdtemp())
    print(Counter(end for seed in range(first, first + count) for end in check(seed, folder)))
