"""The examples of docs/analysis.md."""

import re
import shlex
import tomllib

import henad
from tests.analysis.studies import SPECS, command, study

BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", (SPECS.parent / "docs/analysis.md").read_text(), re.DOTALL | re.MULTILINE)


def test_the_commands_and_the_code_run_on_the_example_sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    henad.run(SPECS / "sir_sweep.toml", "results/sir_sweep")
    for language, code in BLOCKS:
        if language == "python":
            exec(code, {})
        elif language == "sh":
            assert command(*shlex.split(code)[1:]) == 0
    assert (tmp_path / "tables/contrasts.csv").exists()
    assert (tmp_path / "results/sir_sweep/figures/contrasts-infected-max.pdf").exists()


def test_the_tables_make_a_calibration_and_a_sensitivity_analysis(tmp_path):
    fits, search, sobol = (tomllib.loads(code) for language, code in BLOCKS if language == "toml")
    (tmp_path / "observed.csv").write_text(next(code for _, code in BLOCKS if code.startswith("tick,")))
    small = {"model": "sir", "set": {"grid_width": 8, "grid_height": 8}, "run": {"steps": 2}}
    results = henad.load(study(tmp_path / "out", **small, **fits, **sobol))
    assert len(results.runs) == 512 * (2 + 2)
    assert results.outputs[-2:] == ["Infected:rmse", "Susceptible:cases"]
    calibrated = henad.load(study(tmp_path / "calibrated", **small, **fits, **search))
    assert len(calibrated.evaluations) == 300 and calibrated.best["pooled_objective"].is_monotonic_increasing
