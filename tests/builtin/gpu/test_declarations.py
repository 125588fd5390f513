import subprocess
import sys

import pytest

import henad


@pytest.mark.parametrize("id", ["game_of_life", "sir", "boids", "ants"])
def test_a_declaration_is_the_twins_with_no_live_parameter_and_larger_grids(id):
    ours, expected = (henad.built_in_models()[name].schema().describe() for name in (f"gpu_{id}", id))
    expected.update(model=f"gpu_{id}", name=f"{expected['name']} (GPU)", backend="gpu")
    for param in expected["params"]:
        param.update(apply="reload", **({"max": 16384} if param["id"].startswith("grid_") else {}))
    assert ours == expected


def test_the_old_streams_are_refused_with_the_twins_name():
    with pytest.raises(henad.HenadError, match="its CPU twin 'sir' does"):
        henad.Simulation(henad.built_in_models()["gpu_sir"], streams="henad-0.3")


def test_a_subclass_is_refused_since_its_methods_would_be_ignored():
    with pytest.raises(henad.HenadError, match="Mine cannot extend a built-in GPU model"):
        type("Mine", (henad.built_in_models()["gpu_sir"],), {"id": "mine"})


def test_declaring_loads_neither_wgpu_nor_numba():
    code = """
import sys, henad
[henad.built_in_models()[id].schema() for id in henad.built_in_models() if id.startswith("gpu_")]
print({"wgpu", "numba", "henad.engine.gpu"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
