"""Holds lines of numeric code, compiled, against Python's own results."""

import re
import warnings

import numpy as np

from tests.compiler.support import Compiled, module

HEADING = """
import cmath, dataclasses, enum, math
import numpy as np

TABLE = np.array([[1.5, 2], [3, 4]], np.float32).T
WAVES = np.array([1j, 2])
PAIR = np.dtype([("x", "i4"), ("y", "f8")])
PEOPLE = np.rec.array(
    [(30, 70.5, "al", (1, 2)), (8, 20.0, "bo", (3, 4))],
    [("age", "i4"), ("weight", "f8"), ("name", "U4"), ("home", "i8", 2)]
)

class Level(enum.IntEnum):
    LOW, HIGH = 1, 5

@dataclasses.dataclass
class Convertible:
    size: int
    def __array__(self, dtype=None, copy=None):
        return np.full(2, self.size)

V, M, C = np.array([2.5, 0.5, 3.5]), np.arange(6).reshape(2, 3), np.arange(24).reshape(2, 3, 4)
"""


def function_of(line):
    """The line's last statement is its result. It can use `n`, and arrays of one, two and three axes: `v`, `m`, `c`."""
    *statements, result = line.split("; ")
    samples = [f"{name} = {name.upper()}.copy()" for name in "vmc" if re.search(rf"\b{name}\b", line)]
    body = "; ".join([*samples, *statements, f"return {result}"])
    return module(f"{HEADING}\ndef case(n):\n    {body}\n")["case"]


def assert_equal(found, wanted, digits=13):
    """Types and shapes are the same. A float can differ in its last bits, as numpy's own do between machines."""
    assert type(found) is type(wanted) or (isinstance(wanted, np.recarray) and type(found) is np.ndarray), (
        found,
        wanted,
    )
    if isinstance(wanted, tuple | list):
        assert len(found) == len(wanted), (found, wanted)
        for pair in zip(found, wanted, strict=True):
            assert_equal(*pair, digits)
    elif isinstance(wanted, float | complex | np.inexact | np.ndarray) and np.asarray(wanted).dtype.kind in "fc":
        tolerance = 1e-6 if np.asarray(wanted).dtype in (np.float32, np.complex64) else 10.0**-digits
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=0, strict=True)
    elif isinstance(wanted, np.ndarray):
        np.testing.assert_array_equal(found, wanted, strict=True)
    else:
        assert found == wanted


def result_of(function, *arguments):
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return function(*arguments)
    except Exception as error:
        return type(error)


def assert_lines_agree(table, numbers=range(4)):
    for line in table.strip().splitlines():
        function = function_of(line)
        compiled = Compiled(function)
        for n in numbers:
            try:
                assert_equal(result_of(compiled, n), result_of(function, n))
            except AssertionError as error:
                error.add_note(f"with n = {n} in: {line}")
                raise
