"""Published rules and the examples have the CPU's whole state on a GPU.

A software driver takes seconds for each shader, so only some are tried unless `HENAD_ALL_GPU_RULES` is set.
"""

import os

import pytest

import henad
from henad.kernels.gpu.rule import gpu_rule
from henad.model.base import Build
from tests.engine.gpu.support import adapter as adapter
from tests.model.published.test_published import FILES, LARGER, SMALL, TICKS, but_for_last_bits, state
from tests.support import ROOT

EXAMPLES = [ROOT / "examples" / f"{name}.py" for name in ("forest_fire", "schelling", "wolves_and_sheep", "opinions")]
EXACT = {"forest_fire", "schelling", "wolves_and_sheep", "textbook", "ising", "gray_scott", "axelrod", "spatial_pd"}
EXACT |= {"sandpile"}
ALWAYS = EXACT | {"flocking"}
REFUSED = {"hegselmann_krause"}  # for np.histogram
# Enough rows that the passes and the independent loops are spread over threads.
WIDE = {"grid_width": 40, "grid_height": 30, "people": 1100, "birds": 1100}


def wanted(file):
    return pytest.param(
        file,
        id=file.stem,
        marks=[]
        if file.stem in ALWAYS
        else pytest.mark.skipif(not os.environ.get("HENAD_ALL_GPU_RULES"), reason="HENAD_ALL_GPU_RULES is not set"),
    )


def assert_agree(model, sizes):
    params = {name: size for name, size in sizes.items() if hasattr(model, name)}
    on_cpu, on_gpu = (henad.Simulation(model, params, seed=1, device=device) for device in ("cpu", "gpu"))
    first = state(on_cpu)
    assert repr(state(on_gpu)) == repr(first)
    is_exact = not gpu_rule(model, Build(device="gpu")).inexact
    for simulation in (on_cpu, on_gpu):
        simulation.step(TICKS if is_exact else 2)
    expected = state(on_cpu)
    assert expected != first
    if is_exact:
        assert repr(state(on_gpu)) == repr(expected)
    else:
        assert state(on_gpu) == {path: but_for_last_bits(value) for path, value in expected.items()}
    return is_exact


@pytest.mark.parametrize("file", [wanted(file) for file in (*EXAMPLES, *FILES) if file.stem not in REFUSED])
def test_a_rule_has_the_cpus_state(file, adapter):
    for model in henad.load_models(file).values():
        assert assert_agree(model, SMALL | LARGER.get(file.stem, {})) or file.stem not in EXACT


@pytest.mark.parametrize("name", ["network_sis", "spatial_pd"])
def test_so_has_a_large_run_on_many_threads(name, adapter):
    models = henad.load_models(*(file for file in FILES if file.stem in ("textbook", "spatial_pd")))
    assert assert_agree(models[name], WIDE)


def test_boids_on_many_threads_are_sorted_as_on_the_cpu(adapter):
    params, model = {"num_agents": 300, "world_width": 150, "world_height": 120}, henad.built_in_models()["boids"]
    on_cpu, on_gpu = (henad.Simulation(model, params, seed=2, device=device) for device in ("cpu", "gpu"))
    for simulation in (on_cpu, on_gpu):
        simulation.step(5)
    assert repr(state(on_gpu)) == repr(state(on_cpu))
