"""A device that is opened without 64-bit floats, as Apple's and many of Intel's are, rejects any shader with one."""

from pathlib import Path

import numpy as np
import pytest

from henad.builtin.game_of_life import GameOfLife
from henad.builtin.gpu import GpuGameOfLife, GpuSir
from henad.builtin.sir import Sir
from henad.compiler import ir
from henad.engine.gpu import adapters
from henad.engine.gpu.messages import GpuError
from henad.engine.gpu.rules import arithmetic
from henad.kernels.gpu.rule import Form
from tests.compiler.gpu import test_operations
from tests.compiler.gpu.support import FLUSHING_WITHOUT_DOUBLES, hide_doubles, on_both, plant
from tests.engine.gpu.models import doubles, small
from tests.engine.gpu.support import needs_gpu
from tests.model.grid_strategies.generated import course
from tests.model.grid_strategies.on_gpu import course_from
from tests.support import ROOT, cli, tables

pytestmark = needs_gpu
SIZE = {"grid_width": 37, "grid_height": 9}
ROWS = 2000


@pytest.fixture(scope="module", autouse=True)
def without_doubles():
    with pytest.MonkeyPatch.context() as patch:
        hide_doubles(patch)
        yield


def test_the_device_lacks_them():
    with pytest.raises(GpuError, match="FLOAT64"):
        adapters.open_device().compile("var<private> x: f64;", ("main",), [], bool)


@pytest.mark.parametrize(("scalar", "planted"), [("f64", {}), ("f32", FLUSHING_WITHOUT_DOUBLES)], ids=["f64", "f32"])
def test_floats_have_the_cpus_bits(scalar, planted, monkeypatch):
    test_operations.test_floats(scalar, planted, monkeypatch)


@pytest.mark.parametrize("scalar", ["i32", "i64", "i128"])
def test_so_have_integers_as_floats(scalar):
    test_operations.assert_agree(scalar, lambda code: test_operations.conversions(code, code.x))


def hard_pairs(generator):
    """Their results are exact, ties, or next to one. Digits that are all ones or all zeros strain an estimate."""
    lengths = generator.integers(1, 54, (2, ROWS))
    few, short = generator.integers(0, 2**53, (2, ROWS)) >> lengths, generator.integers(1, 2**27, (2, ROWS)) * 1.0
    edgy = np.where(generator.random((2, ROWS)) < 0.5, 2**52 + few, 2**53 - 1 - few) * 1.0
    usual = generator.uniform(1, 4, (2, ROWS))
    pairs = np.hstack([edgy, usual, short, *([each[0] * each[1], each[0]] for each in (short, usual)), short**2])
    pairs = (pairs.view(np.int64) + generator.integers(-1, 2, pairs.shape)).view(np.float64)
    scales = generator.choice([0, 0, 0, 1, 30, 53, -560, -1070, 485], pairs.shape)
    return np.ldexp(pairs, scales).T.copy()


@pytest.mark.parametrize("error", [-5, 5])
def test_hard_cases_are_rounded_rightly_even_from_a_poor_estimate(error, monkeypatch):
    """Planted: a device whose quotients and roots of singles are off by so many units of the last place."""
    plant(monkeypatch, {r"const CAUTION = [\d.]+f": f"const CAUTION = {1 - 2**-20 + error * 2**-23}f"})

    def write(body, words):
        x, y = (ir.emit(body, "bitcast", "f64", each) for each in words)
        results = [ir.emit(body, name, "f64", x, y) for name in ("fadd", "fsub", "fmul", "fdiv")]
        return [ir.emit(body, "bitcast", "i64", each) for each in (*results, ir.emit(body, "sqrt", "f64", x))]

    expected, found = on_both(write, hard_pairs(np.random.default_rng(error + 5)))
    np.testing.assert_array_equal(found.view(np.float64), expected.view(np.float64))


def test_a_fault_in_their_place_is_found(monkeypatch):
    plant(monkeypatch, {r"found.x \+ bit_if\(found.y >= b.digits\)": "found.x"})
    assert arithmetic.arithmetic_of(adapters.open_device()).differences[0].startswith("a / b in 64 bits")


@pytest.mark.parametrize(("gpu", "cpu"), [(GpuSir, Sir), (GpuGameOfLife, GameOfLife)])
def test_the_built_in_grids_run(gpu, cpu):
    moves = [0, 3, cpu.schema().actions[0].id, 20, "view"]
    assert course(gpu, SIZE, moves, seed=1) == course(cpu, SIZE, moves, seed=1)


@pytest.mark.parametrize(
    ("model", "moves"), [(doubles.Ages, [0, 3, "renew", 9, "view"]), (doubles.Heat, [0, 9, "view"])]
)
def test_a_formula_for_each_cell_runs(model, moves):
    assert course_from(Form.CELLS, model, SIZE, moves, 1) == (course(model, SIZE, moves, seed=1), Form.CELLS)


@pytest.mark.parametrize(
    ("file", "study"),
    [
        (ROOT / "examples/schelling.py", "schelling --reps 2"),
        (ROOT / "examples/wolves_and_sheep.py", "wolves_and_sheep --reps 2"),
        (Path(small.__file__), "sparks --vary rate=0.1,1"),  # of which one run fails, in the general shader
    ],
    ids=["schelling", "wolves", "sparks"],
)
def test_a_study_has_the_cpus_tables(file, study, tmp_path):
    for device in ("cpu", "gpu"):
        cli("--models", file, study, "--steps 10 --device", device, "--out", tmp_path / device, status=None)
    assert tables(tmp_path / "gpu") == tables(tmp_path / "cpu")
    assert tables(tmp_path / "gpu")["runs.csv"][0]["status"] == "ok"


def test_the_plan_says_so():
    assert "worked out in integers: the same numbers" in cli("sir --device gpu --set grid_width=64 --dry-run").out
