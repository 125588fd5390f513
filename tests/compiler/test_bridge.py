"""Calls of numpy that the library lacks, which numba compiles or Python makes."""
# ruff: noqa: E501

import subprocess
import sys

import pytest

from henad.compiler import execution
from henad.errors import ModelError
from tests.compiler.numeric import assert_equal, assert_lines_agree, function_of
from tests.compiler.support import Compiled, line_of

LEAVES = """
np.nancumsum(m.T * n), np.logaddexp(n, 0.5), cmath.acos(complex(n, 1)), np.divmod(n, 2), np.nanmax([n, 1.5]), np.log(v * 1j)
"""

PYTHONS = """
np.fill_diagonal(m, n); np.add.at(v, [0, 0], n); m.put(1, 9); (m, v)
left, right = np.split(v, [1]); right[0] = n; np.rot90(m)[0, 0] = 77; (v, m, left)
np.finfo(np.float32).eps * n, np.iinfo(m.dtype).max, np.result_type(v, m), np.issubdtype(m.dtype, np.integer)
np.histogram(v * n, 2), np.maximum.accumulate(v), np.sum(m, initial=n), m[0, 1].dtype
"""


def test_a_leaf_agrees_with_numpy_and_needs_no_interpreter(monkeypatch):
    calls, call_interpreter = [], execution._call_interpreter
    monkeypatch.setattr(execution, "_call_interpreter", lambda *given: calls.append(1) or call_interpreter(*given))
    function = function_of(LEAVES.strip())
    compiled = Compiled(function)
    for n in range(3):
        assert_equal(compiled(n), function(n))
    assert len(calls) == 3  # each hands its result to this test


def test_what_numba_cannot_do_agrees_with_numpy():
    assert_lines_agree(PYTHONS)


def test_an_error_in_a_leaf_is_numpys_own_at_the_authors_line():
    with pytest.raises(ValueError, match="zero-size array to reduction operation fmax") as raised:
        Compiled(function_of("np.nanmax(v[:n])"))(0)
    assert "np.nanmax" in line_of(raised.value)


def test_a_constant_is_not_changed():
    with pytest.raises(TypeError, match="it is a constant"):
        Compiled(function_of("np.add.at(TABLE, 0, n)"))(1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("np.linalg.inv(v)", r"inv\(\) does not work on values of these types \(1-dimensional array given"),
        ("np.apply_along_axis(lambda row: n, 0, m)", "cannot be given this function"),
        ("np.save('kept', v)", "cannot call numpy.save"),
        ("np.poly1d(v)", "gives a poly1d"),
    ],
)
def test_a_call_that_cannot_be_made_is_explained(line, message):
    with pytest.raises(ModelError, match=message):
        Compiled(function_of(line))


def test_numba_is_not_imported_without_a_leaf():
    script = """
import sys
from tests.compiler.numeric import Compiled, function_of
print(Compiled(function_of("np.linalg.norm(np.roll(v, n) * np.finfo(float).eps) > 0"))(1), "numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True False\n"
