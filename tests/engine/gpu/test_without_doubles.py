"""A device that is opened without 64-bit floats, as Apple's and many of Intel's are, rejects any shader with one."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.builtin.game_of_life import GameOfLife
from henad.builtin.gpu import GpuGameOfLife, GpuSir
from henad.builtin.sir import Sir
from henad.engine.gpu import adapters, driver
from henad.engine.gpu.messages import GpuError
from henad.engine.gpu.rules import arithmetic
from henad.errors import ModelError
from henad.kernels.gpu.rule import Form
from tests.compiler.gpu.support import forget_verdicts, plant
from tests.compiler.gpu.test_operations import pairs_of
from tests.engine.gpu.models import doubles, small
from tests.engine.gpu.support import needs_gpu
from tests.model.grid_strategies.generated import course
from tests.model.grid_strategies.on_gpu import course_from
from tests.support import cli, rows

pytestmark = needs_gpu
SIZE = {"grid_width": 37, "grid_height": 9}


@pytest.fixture(scope="module", autouse=True)
def without_doubles():
    with pytest.MonkeyPatch.context() as patch:
        hiding = "from henad.engine.gpu import cards; cards.DOUBLES = 'none'; serve("
        patch.setattr(driver, "_START", driver._START.replace("serve(", hiding))
        patch.setattr(adapters, "_devices", {})
        yield


def test_the_device_lacks_them():
    with pytest.raises(GpuError, match="FLOAT64"):
        adapters.open_device().compile("var<private> x: f64;", ("main",), [], bool)


@pytest.mark.parametrize(("gpu", "cpu"), [(GpuSir, Sir), (GpuGameOfLife, GameOfLife)])
def test_the_built_in_grids_run(gpu, cpu):
    moves = [0, 3, cpu.schema().actions[0].id, 20, "view"]
    assert course(gpu, SIZE, moves, seed=1) == course(cpu, SIZE, moves, seed=1)


@pytest.mark.parametrize(("model", "action"), [(Sir, "seed_outbreak"), (doubles.Ages, "renew")])
def test_a_formula_for_each_cell_runs_and_the_host_takes_an_init_that_needs_them(model, action):
    moves = [0, 3, action, 9, "view"]
    assert course_from(Form.CELLS, model, SIZE, moves, 1) == (course(model, SIZE, moves, seed=1), Form.CELLS)


@pytest.mark.parametrize("flushes", [False, True])
def test_singles_have_the_cpus_bits(flushes, monkeypatch):
    """Planted: a device that gives zero wherever a subnormal number is near."""
    doubtful = {r"let found = opaque_f32\(x ([+*]) y\);": r"let found = flushed(flushed(x) \1 flushed(y));"}
    doubtful["const NAN32"] = """
        fn flushed(x: f32) -> f32 {
            return float32(bitcast<u32>(x) & select(~0u, SIGN32, (bitcast<u32>(x) & EXPONENT32) == 0u));
        }
        const NAN32"""
    plant(monkeypatch, doubtful if flushes else {})
    columns = np.array(pairs_of("f32"), np.uint32).view(np.float32).T
    columns = columns[:, : columns.shape[1] // 64 * 64]
    monkeypatch.setattr(arithmetic, "_ROWS", columns.shape[1])
    monkeypatch.setattr(arithmetic, "_floats", lambda scalar: columns[[0, 1, 1]].astype(f"float{scalar[1:]}"))
    found = arithmetic.arithmetic_of(adapters.open_device())
    conversions = ("int(c * 2**59)",)  # which is undefined for most of these
    assert [each for each in found.differences if not each.startswith(conversions)] == []


def test_a_fault_in_singles_is_found(monkeypatch):
    plant(monkeypatch, {r"quotient \| u64\(u32\(has_rest\)\)": "quotient >> 17u << 17u"})
    assert arithmetic.arithmetic_of(adapters.open_device()).differences[0].startswith("a / b in 32 bits")


@pytest.mark.parametrize(
    ("model", "line", "cause"),
    [
        (doubles.Crowded, "if draw < self.rate * cell:", "this needs a 64-bit float"),
        (doubles.Heat, "cell = float", "this needs a 64-bit float"),
        (doubles.Weighed, '"Weight"', "this needs a 64-bit float"),
        (doubles.Looping, "for _ in range(self.turns):", "no 64-bit floats for the general shader"),
        (doubles.Savers, "saver.wealth *= 1.01", "this needs a 64-bit float"),
    ],
)
def test_any_other_rule_is_refused_at_its_line(model, line, cause):
    number = next(n for n, text in enumerate(inspect.getsource(doubles).splitlines(), 1) if line in text)
    with pytest.raises(ModelError, match=rf"doubles.py:{number}: .*{cause}.*run it on the CPU"):
        henad.Simulation(model, device="gpu")


def test_a_run_that_needs_the_general_shader_fails_alone(tmp_path, monkeypatch):
    forget_verdicts(monkeypatch)
    cli("--models", Path(small.__file__), "sparks --device gpu --vary rate=0.1,1 --steps 3 --out", tmp_path, status=3)
    sound, failed = rows(tmp_path / "runs.csv")
    assert (sound["status"], failed["status"]) == ("ok", "gpu_error")
    assert "no 64-bit floats" in failed["note"]
