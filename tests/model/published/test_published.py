"""Published rules, in the Python that came first to hand. Compiled, each has the state that it has in Python."""

import dataclasses
import enum
from collections import deque
from pathlib import Path

import numpy as np
import pytest

import henad

FILES = sorted(file for file in Path(__file__).parent.glob("[a-z]*.py") if not file.name.startswith("test_"))
SMALL = {"grid_width": 10, "grid_height": 10, "people": 40, "traders": 30, "birds": 40, "walkers": 5, "rounds": 5}
# Enough people that some start out ill, and a grid that is not all in the seeded square.
LARGER = {"epidemics": {"people": 300}, "textbook": {"grid_width": 24}, "gray_scott": {"grid_width": 24}}
TICKS = 8


def leaves(value, path=""):
    """Each number or text inside `value`, with the way to it."""
    if isinstance(value, np.ndarray | np.generic):
        yield from leaves(value.tolist(), path)
    elif isinstance(value, dict):
        for place, (key, item) in enumerate(value.items()):
            yield from leaves(item, f"{path}[{place}: {key!r}]")
    elif isinstance(value, list | tuple | deque | set):
        yield f"{path} is a {type(value).__name__} of", len(value)
        yield from leaves(dict(enumerate(sorted(value) if isinstance(value, set) else value)), path)
    elif isinstance(value, int | float | str | enum.Enum | None):
        yield path, value
    else:
        fields = dataclasses.asdict(value) if dataclasses.is_dataclass(value) else dict(sorted(vars(value).items()))
        yield from leaves(fields, f"{path}.{type(value).__name__}")


def state(simulation):
    return dict(leaves({"stats": simulation.sample(), **simulation.view().arrays}))


def but_for_last_bits(value):
    """In which sums of floats may differ."""
    return pytest.approx(value, rel=1e-9, nan_ok=True) if isinstance(value, float) else value


def history(model, sizes, jit):
    params = {name: size for name, size in sizes.items() if hasattr(model, name)}
    simulation = henad.Simulation(model, params, seed=1, jit=jit)
    first = state(simulation)
    simulation.step(TICKS)
    return first, state(simulation)


@pytest.mark.slow
@pytest.mark.parametrize(
    "file", [pytest.param(file, id=file.stem, marks=[pytest.mark.quick] * (file.stem == "textbook")) for file in FILES]
)
def test_compiled_it_has_the_state_that_it_has_in_python(file):
    for model in henad.load_models(file).values():
        compiled, in_python = (history(model, SMALL | LARGER.get(file.stem, {}), jit) for jit in (True, False))
        assert in_python[0] != in_python[1]
        for found, expected in zip(compiled, in_python, strict=True):
            assert found == {path: but_for_last_bits(value) for path, value in expected.items()}
