"""Our own maths functions give the same bits on a GPU as on the CPU, where their errors are measured."""

import itertools

import numpy as np
import pytest

from henad.compiler import ir
from henad.compiler.gpu.linking import for_gpu
from tests.compiler.gpu.support import on_both
from tests.compiler.test_libm import EXTREMES, FUNCTIONS, Draws, arguments, arity

pytestmark = pytest.mark.usefixtures("adapter")
SHADERS, MOST_ROWS = 5, 8000


@pytest.mark.parametrize("shader", range(SHADERS))
def test_each_function_gives_the_cpus_bits(shader):
    names = list(FUNCTIONS)[shader * len(FUNCTIONS) // SHADERS : (shader + 1) * len(FUNCTIONS) // SHADERS]
    rows = {name: [*itertools.product(EXTREMES, repeat=arity(name)), *arguments(name, Draws(2, 100))] for name in names}
    rows = {name: each[:: len(each) // MOST_ROWS + 1] for name, each in rows.items()}
    most = max(map(len, rows.values()))
    given = {name: np.resize(rows[name], (most, arity(name))) for name in names}

    def write(body, words):
        floats, results = iter([ir.emit(body, "bitcast", "f64", word) for word in words]), []
        for name in names:
            taken = list(itertools.islice(floats, arity(name)))
            body.append(ir.Call(for_gpu(FUNCTIONS[name]), [result := ir.Temp("f64")], taken))
            results.append(ir.emit(body, "bitcast", "i64", result))
        return results

    expected, found = on_both(write, np.hstack(list(given.values())))
    differs = (expected != found) & ~(np.isnan(expected.view(float)) & np.isnan(found.view(float)))
    assert not {names[column]: given[names[column]][row].tolist() for row, column in np.argwhere(differs)}
    assert all(len(set(column)) > 100 for column in found.T.tolist())
