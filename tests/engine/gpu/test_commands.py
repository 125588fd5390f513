"""GPU models through the two commands."""

import re

import pytest

from henad.engine.gpu.adapters import open_device
from henad.engine.gpu.batch import Batch
from tests.engine.gpu.support import needs_gpu
from tests.support import ROOT, cli, computed, manifest, rows, subcommand, tables

pytestmark = needs_gpu
SIZE = "--set grid_width=20 --set grid_height=20"
SWEEP = f"{SIZE} --vary infection_rate=0.1,0.4 --reps 3 --steps 40 --act seed_outbreak@9 --stop 'Susceptible<5'"
SEARCH = """
model = "{model}"
set = {{ grid_height = 20 }}
run = {{ steps = 10, replicates = 2 }}
[search]
algorithm = "hill_climb"
max_evaluations = 12
batch_size = 4
space = [
  {{ param = "infection_rate", range = {{ min = 0.05, max = 0.9 }} }},
  {{ param = "grid_width", values = [8, 20] }},
]
objective = {{ column = "Infected:max", goal = "maximize" }}
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def less_keys(directory):
    """A run's key covers its model's id."""
    return {name: [{**row, "run_key": ""} for row in table] for name, table in tables(directory).items()}


def test_a_sweep_writes_the_twins_tables_and_can_be_reused_and_replayed(adapter):
    cli(f"sir {SWEEP} --out cpu")
    cli(f"gpu_sir {SWEEP} --out gpu")
    assert less_keys("gpu") == less_keys("cpu")
    assert manifest("gpu")["runtime"]["adapter"] == adapter.name
    more = cli(f"gpu_sir {SWEEP.replace('0.1,0.4', '0.1,0.4,0.5')} --out more --reuse gpu --json")
    assert computed(more) == [6, 7, 8]
    subcommand("replay gpu 4")
    subcommand("verify more --all")


def test_a_search_takes_the_twins_course(tmp_path):
    for model in ("sir", "gpu_sir"):
        (tmp_path / "search.toml").write_text(SEARCH.format(model=model))
        cli(f"--spec search.toml --out {model}")
    assert less_keys("gpu_sir") == less_keys("sir")


def test_the_exports_are_the_twins(tmp_path):
    for model in ("sir", "gpu_sir"):
        cli(f"{model} {SIZE} --seed 4 --steps 9 --act seed_outbreak@9 --export {model}.txt --export-stats {model}.csv")
    for suffix in ("txt", "csv"):
        assert (tmp_path / f"gpu_sir.{suffix}").read_text() == (tmp_path / f"sir.{suffix}").read_text()


def test_a_benchmark_names_the_adapter(adapter):
    result = cli(f"gpu_sir {SIZE} --steps 5 --reps 2 --json")
    assert [(line["variant"], line["adapter"]) for line in result.lines("info")] == [("gpu", adapter.name)]
    assert [(line["population"], line["heap_bytes"]) for line in result.lines("rep")] == [(400, None)] * 2


def test_a_resume_completes_a_sweep_whose_device_was_lost(monkeypatch):
    cli(f"gpu_sir {SWEEP} --out whole")
    built, build = [], Batch.__init__

    def lose_the_device_at_the_third_batch(batch, *arguments):
        build(batch, *arguments)
        built.append(True)
        if len(built) == 4:  # one more was built to try the shader
            open_device().driver.process.kill()

    monkeypatch.setattr(Batch, "__init__", lose_the_device_at_the_third_batch)
    lost = cli(f"gpu_sir {SWEEP} --out cut --concurrent 2 --json", status=1)
    assert lost.lines("explore_end")[0]["end"] == "device_lost"
    assert manifest("cut")["status"] == "incomplete" and len(rows("cut/runs.csv")) == 4
    assert computed(cli(f"gpu_sir {SWEEP} --out cut --resume --json")) == [4, 5]
    assert tables("cut") == tables("whole")


def test_an_edited_shader_is_another_model_and_a_broken_one_starts_no_study(tmp_path):
    text = (ROOT / "examples" / "gpu_forest_fire.py").read_text()
    sweep = f"gpu_forest_fire {SIZE} --steps 3 --vary spread=0.2,0.6"
    (tmp_path / "fire.py").write_text(text)
    cli(f"--models fire.py {sweep} --out good")
    (tmp_path / "fire.py").write_text(text.replace("return ASH;", "return ASHES;"))
    assert "--accept-changed-model" in cli(f"--models fire.py {sweep} --out good --resume", status=1).err
    line = text[: text.index("return ASH;")].count("\n") + 1
    search = SEARCH.format(model="gpu_forest_fire").replace("infection_rate", "spread").replace("Infected", "Trees")
    (tmp_path / "search.toml").write_text(search)
    for study in (f"{sweep} --dry-run", f"{sweep} --out bad", "--spec search.toml --out bad"):
        error = cli(f"--models fire.py {study}", status=1).err
        assert "does not compile" in error and error.endswith(f"(fire.py:{line})\n")
    assert not (tmp_path / "bad").exists()


def test_the_manuals_model_passes_the_checks_and_its_commands_work(tmp_path):
    for language, text in re.findall(
        r"^```(\w+)\n(.*?)^```", (ROOT / "docs/gpu.md").read_text(), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            (tmp_path / "fire.py").write_text(text)
        if language != "sh":
            continue
        for program, arguments in (line.partition("#")[0].split(" ", 1) for line in text.splitlines()):
            is_large = "gpu_sir" in arguments
            {"henad-cli": cli, "henad": subcommand}[program](arguments, "--dry-run" * is_large)
    burnt = [float(config["Burnt:final:mean"]) for config in rows("fire/summary.csv")]
    assert burnt[0] < 10 and burnt[-1] > 0.8 * 64 * 64
