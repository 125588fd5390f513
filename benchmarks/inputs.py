"""A population from CSV to tick 0, with a `dict` of its households, against pyarrow's read of the file.

Our time leaves out what a town of a thousand takes too, which is imports and the compiler's front end. The files are
written once, untimed, into a temporary folder, which takes about 400 MB.
"""

import functools
import sys
import tempfile
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.timers import PYTHON, Timer, TimingFailed, run, time_and_memory

SCRIPT = Path(__file__).with_name("_population.py")
FEW, MANY, MOST = 1000, 1_000_000, 10_000_000


@functools.cache
def folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="henad-benchmark-")


@functools.cache
def population(people: int) -> str:
    path = f"{folder().name}/{people}.csv"
    run(PYTHON, f"'{SCRIPT}' make '{path}' {people}")
    return path


def seconds(side: str, people: int) -> float:
    return float(run(PYTHON, f"'{SCRIPT}' {side} '{population(people)}'")[1].split()[-1])


def loading(side: str, people: int, label: str) -> Timer:
    return Timer(label, lambda: seconds(side, people) - seconds(side, FEW))


def with_linear_memory() -> float:
    few, many, most = (
        time_and_memory([sys.executable, SCRIPT, "households", population(n)])[1] for n in (FEW, MANY, MOST)
    )
    sizes = f"{(many - few) / MANY:.0f} bytes a person for a million, and {(most - few) / MOST:.0f} for ten million"
    print(sizes, file=sys.stderr)
    if most - few > 12 * (many - few):
        raise TimingFailed(sizes)
    return loading("households", MOST, "").seconds()


PYARROW = loading("pyarrow", MANY, "pyarrow's `read_csv`")
CASES = [
    Case("table-million", "A million people from CSV to tick 0", loading("people", MANY, "henad"), PYARROW, 3, True),
    Case(
        "table-households",
        "The same, with a `dict` of their households",
        loading("households", MANY, "henad"),
        PYARROW,
        at_most=True,
    ),
    Case(
        "table-ten-million",
        "Ten million people and their households, in linear memory",
        Timer("henad", with_linear_memory),
        loading("households", MANY, "a million"),
        target=15,
        at_most=True,
        rounds=1,
        warm_up=False,
    ),
]
