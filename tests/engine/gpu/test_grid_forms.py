"""A grid model's own shaders give the CPU's results, and leave to a more general one whatever they cannot do."""

from pathlib import Path

import numpy as np
import pytest

import henad
from henad.engine.executor import Resources
from henad.engine.gpu.rules import executor
from henad.engine.gpu.rules.forms import place
from henad.engine.gpu.rules.host import Host
from henad.engine.gpu.rules.opening import open_rule
from henad.kernels.gpu.rule import Form
from henad.model.base import Build
from tests.engine.gpu.models import grids
from tests.engine.gpu.support import needs_gpu
from tests.model.grid_strategies.generated import course
from tests.model.grid_strategies.on_gpu import check, course_from
from tests.support import cli, tables

pytestmark = needs_gpu
FILE = Path(grids.__file__)


@pytest.mark.parametrize(
    ("seed", "ends"),
    [
        (4, ["CELLS to CELLS"]),
        (7, ["PLANES to PLANES", "CELLS to CELLS"]),
        (23, ["PLANES to PLANES", "CELLS to CELLS"]),
    ],
)
def test_a_generated_rule_has_the_plain_rules_course(seed, ends, tmp_path):
    assert check(seed, tmp_path, rounds=1) == ends


def test_tiles_with_margins_keep_to_the_grids_edges():
    params, moves = {"grid_width": 1043, "grid_height": 67, "beta": 0.9}, [40, "vaccinate", ("beta", 0.3), 9, "view"]
    expected = course(grids.Outbreak, params, moves, seed=3)
    assert course_from(Form.PLANES, grids.Outbreak, params, moves, 3) == (expected, Form.PLANES)


def test_fields_of_each_type_and_sums_of_floats_are_exact():
    moves = [0, 2, ("rain", 0.7), 1, "view"]
    expected = course(grids.Pasture, {}, moves, seed=2)
    assert course_from(Form.PLANES, grids.Pasture, {}, moves, 2) == (expected, Form.CELLS)


def test_inexact_maths_has_the_general_shaders_last_bits():
    moves = [0, 30, "view"]
    expected = course(grids.Oscillators, {}, moves, seed=2, device="gpu", strategies=False)
    assert course_from(Form.PLANES, grids.Oscillators, {}, moves, 2) == (expected, Form.CELLS)


def test_each_run_of_a_sweep_goes_on_in_the_form_that_it_needs(tmp_path, monkeypatch):
    spec = tmp_path / "study.toml"
    spec.write_text(f"""
        model = "outbreak"
        models = ["{FILE}"]
        run = {{ steps = 12, replicates = 2, stop = {{ condition = "Immune > 70" }} }}
        measure = {{ series_every = 1 }}
        action = [{{ id = "vaccinate", tick = 2 }}]
        change = [{{ param = "beta", value = 0.6, tick = 3 }}]
        block = [{{ factors = [{{ param = "trouble", values = [0, 1, 2, 3] }}] }}]
    """)
    start, batches = executor.start, []

    def noting(device, host, placement, capacity, starts, *rest):
        batches.append((placement.form, sorted(set(starts.values[:, -1].tolist()))))
        return start(device, host, placement, capacity, starts, *rest)

    monkeypatch.setattr(executor, "start", noting)
    for device in ("cpu", "gpu"):
        henad.run(spec, tmp_path / device, device=device)
    found = tables(tmp_path / "gpu")
    assert found == tables(tmp_path / "cpu")
    assert [run["status"] for run in found["runs.csv"][::2]] == ["ok", "ok", "panicked", "panicked"]
    assert "condition" in {run["stop_reason"] for run in found["runs.csv"]}
    assert sorted(batches) == [(Form.PLANES, [0, 1, 2, 3]), (Form.CELLS, [1]), (Form.CELLS, [2]), (Form.MACHINE, [2])]


def test_a_simulation_leaves_its_own_shader_for_an_action_of_the_whole_grid():
    assert course_from(Form.PLANES, grids.Outbreak, {}, [2, "isolate"], 1) == (None, Form.MACHINE)


def test_the_plan_names_the_shader_and_what_prevents_a_faster_one():
    planned = cli("--models", FILE, "pasture --set grid_width=8 --set grid_height=8 --device gpu --dry-run")
    text = " ".join((planned.out + planned.err).split())
    assert "GPU shader: a formula for each cell not 32 cells in each word of bit planes: a cell holds a float" in text


@pytest.mark.parametrize(
    ("side", "runs", "form"), [(8, 20, Form.PLANES), (8, 20_000, Form.MACHINE), (600, 20_000, Form.PLANES)]
)
def test_many_small_runs_do_not_wait_for_the_host(side, runs, form):
    rule, device = open_rule(grids.Outbreak, Build(device="gpu"), Resources())
    values = np.array(grids.Outbreak.schema().values({"grid_width": side, "grid_height": side}), float)
    assert place(rule, device, Host(rule, None, bool), values, 1, runs, (), False, Form.PLANES).form == form
