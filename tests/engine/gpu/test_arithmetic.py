"""The test that a device has to pass before it runs a rule."""

import dataclasses
import re
import uuid
from unittest import mock

import pytest

import henad
from henad.engine.gpu.adapters import open_device
from henad.engine.gpu.rules import arithmetic, spot_check, verdicts
from henad.errors import HenadError
from tests.compiler.gpu.support import FLUSHING, plant
from tests.engine.gpu.support import needs_gpu

pytestmark = needs_gpu
# Each operation's name, with what a careless driver would make of it.
PLANTED = {
    "a * b + c in 32 bits": {
        r"fadd_f32\(\(fmul_f32\((bitcast.*?\)\)), (.*?\)\))\)\), (.*?\)\))\)": r"f32(f64(\1) * f64(\2) + f64(\3))"
    },
    "a + b - a in 64 bits": {r"fsub_f64\(\(fadd_f64\((bitcast[^;]*?\)\)), (bitcast[^;]*?\)\))\)\), \1\)": r"\2"},
    "a / 3 in 64 bits": {r"opaque_f64\(x\) / opaque_f64\(y\)": "select(x / y, x * (1.0lf / 3.0lf), y == 3.0lf)"},
    "a / b in 32 bits": {r"fptrunc\(fdiv_f64\(fpext\(x\), fpext\(y\)\)\)": "x * opaque_f32(1.0 / y)"},
    "sqrt(a) in 64 bits": {r"opaque_f64\(sqrt\(x\)\)": "f64(sqrt(f32(x)))"},
    "n as a float in 32 bits": {r"f32\((signed\(.*?\]\)\))\)": r"f32(opaque_f64(f64(\1)))"},
    "a >= b in 64 bits": {r"opaque_bool\(x >= y\)": "!opaque_bool(x < y)"},
    "a - a in 64 bits": {r"fsub_f64\((bitcast<f64>\([^;(]*\([^;(]*\)\)), twin_f64\(\1\)\)": "0.0lf"},
    "int32(n) < 128": {r"vec2\(x, x >> 31u\)": "vec2(x, 0i)"},
    "a * b in 64 bits": {
        r"bitcast<f64>\(bits \|": "bitcast<f64>(select(bits, bits & SIGN64, (bits << 1u) >> 53u == 0lu) |"
    },
}


def test_this_device_gives_the_cpus_numbers_and_is_tested_once():
    found = arithmetic.arithmetic_of(open_device())
    assert found.differences == []
    assert arithmetic.arithmetic_of(open_device()) is found


@pytest.mark.parametrize("operation", PLANTED)
def test_a_planted_fault_is_named(operation, monkeypatch):
    plant(monkeypatch, PLANTED[operation])
    differences = arithmetic.arithmetic_of(open_device()).differences
    assert operation in [each.partition(" gives ")[0] for each in differences]


def test_a_device_that_flushes_subnormal_singles_is_worked_round(monkeypatch):
    plant(monkeypatch, FLUSHING)
    assert arithmetic.arithmetic_of(open_device()) == (True, [])


def test_a_device_whose_floats_differ_runs_only_rules_without_any(monkeypatch):
    sir, size = henad.built_in_models()["sir"], {"grid_width": 8, "grid_height": 8}
    with monkeypatch.context() as planting:
        plant(planting, PLANTED["a - a in 64 bits"])
        tested = {True: arithmetic.arithmetic_of(open_device())}
    monkeypatch.setattr(arithmetic, "_tested", {open_device().driver: tested})
    assert henad.Simulation(sir, size, device="gpu").sample() == henad.Simulation(sir, size).sample()
    message = "does not give the CPU's numbers; update its driver, or run on the CPU\n"
    message += "  a - a in 64 bits gives 0.0 for a = inf, and not nan"
    with pytest.raises(HenadError, match=re.escape(message) + "$"):
        henad.Simulation(sir, size, device="gpu", strategies=False)


def test_a_pass_is_remembered_for_that_driver_and_shader_only(monkeypatch):
    device, tests = open_device(), []
    for module, name in ((arithmetic, "_measure"), (spot_check, "Lane")):
        monkeypatch.setattr(module, name, mock.Mock(wraps=getattr(module, name)))
        tests.append(getattr(module, name))
    monkeypatch.setattr(spot_check, "_CPU_S", None)
    monkeypatch.setattr(spot_check, "_GPU_S", 1e6)
    monkeypatch.setattr(device, "adapter", dataclasses.replace(device.adapter, driver=str(uuid.uuid4())))

    def tests_of_a_new_process(id, **more):
        monkeypatch.setattr(arithmetic, "_tested", {})
        monkeypatch.setattr(spot_check, "_checked", {})
        henad.Simulation(henad.built_in_models()[id], {"grid_width": 8, "grid_height": 8}, **more)
        return [each.call_count for each in tests]

    assert [tests_of_a_new_process(id) for id in ("gpu_sir", "gpu_sir", "gpu_game_of_life")] == [[1, 1], [1, 1], [1, 2]]
    device.adapter = dataclasses.replace(device.adapter, driver=str(uuid.uuid4()))
    assert tests_of_a_new_process("gpu_sir") == [2, 3]
    assert tests_of_a_new_process("gpu_sir", actions=[("seed_outbreak", 3)]) == [2, 4]


def test_a_failure_is_not_remembered(monkeypatch):
    plant(monkeypatch, PLANTED["int32(n) < 128"])
    monkeypatch.setattr(verdicts, "keep", kept := mock.Mock())
    assert arithmetic.arithmetic_of(open_device(), has_floats=False).differences
    kept.assert_not_called()
