import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.engine.counter import Counter
from tests.support import HENAD_CLI, ROOT, SMALL, cli, manifest, rows, words


@pytest.mark.parametrize(
    "line",
    [
        *("", "--json", "sir --nonsense", "sir --step 3", "sir extra", "sir --reps 0", "sir --steps 1 --steps 1"),
        *("sir --steps 1e3", "sir --seed -1", "sir --set x", "sir --act x", "sir --act x@-1", "sir --streams other"),
        *("sir --vary infection_rate=1", "sir --shard 0/1", "sir --dry-run --resume", "sir --out o --retry-failed"),
        *("sir --out o --zip", "sir --out o --vary x=1 --design-seed 1", "sir --out o --vary x=1 --design d"),
        *(
            "sir --out o --vary x=1 --zip --sample lhs:2",
            "sir --out o --vary x=1 --sample lhs:0",
            "sir --out o --vary x=a:b",
        ),
        *("sir --out o --shard 2/2", "sir --out o --stop Infected", "sir --out o --reduce Infected:median"),
        *("sir --out o --timeout -1", "sir --out o --concurrent 0", "sir --out o --export e", "sir --out o --params"),
        *("--spec s", "--spec s --out o --steps 1000", "--spec s --out o --streams keyed", "--list --dry-run"),
        *("--merge a", "--merge a --out o --resume", "sir --merge a --out o", "sir --out o --deal 2"),
    ],
)
def test_usage_errors(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Error: " in cli(line, status=2).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sirr", "does not include model 'sirr'"),
        ("sir --set infection_rate=1.5 --set infection_rate=0.5", "1.5 is outside 0..=1"),
        ("sir --act outbreak@1", "unknown action 'outbreak', expected one of seed_outbreak"),
        ("sir --out o --stats-every 0", "at least 1"),
        ("sir --out o --vary infection_rate=0:0:0", "step must be above 0"),
        ("sir --out o --design missing.csv", "cannot read 'missing.csv'"),
        ("sir --out o --reuse missing", "'missing' is not a result directory"),
        ("sir --export missing/state.txt --steps 99999999999", "missing/state.txt"),
        ("gpu_sir --streams henad-0.3", "CPU twin 'sir'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(line, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in cli(line, status=1).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "flags",
    [
        "--vary infection_rate=0:1:1e-12",
        "--vary infection_rate=0:1:1e-7 --vary recovery_rate=0:1:1e-7",
        "--act seed_outbreak@1 --vary action.seed_outbreak=0:1e15",
        "--vary infection_rate=0:1 --sample lhs:99999999999",
        "--vary infection_rate=0:1 --sample random:16777216 --reps 2",
        "--design /dev/zero",
    ],
)
def test_input_past_a_limit_is_refused_without_being_expanded(flags):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    result = subprocess.run(
        [*HENAD_CLI, *words("sir --dry-run", flags)], preexec_fn=cap, capture_output=True, text=True
    )
    assert result.returncode == 1 and "the limit of" in result.stderr


def imports_of(*parts):
    script = "import sys, henad.cli; henad.cli.run(); print(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", script, *words(*parts)], capture_output=True, text=True).stderr.split()
    )


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        (ROOT / "examples/forest_fire.py", "forest_fire --set grid_width=8 --set grid_height=8"),
        (ROOT / "examples/wolves_and_sheep.py", "wolves_and_sheep"),
        (ROOT / "examples/opinions.py", "opinions"),
        (ROOT / "examples/opinions.py", "opinions --no-jit"),
    ],
)
def test_a_users_model_never_imports_numba(tmp_path, model, flags):
    assert "numba" not in imports_of("--models", model, flags, "--steps 1 --out", tmp_path / "out")
    assert [row["status"] for row in rows(tmp_path / "out/runs.csv")] == ["ok"]


def test_a_large_design_of_a_plain_model_needs_neither_numba_nor_the_front_end(tmp_path):
    members = ["id = 'm'", "p = henad.Float(0.0)", "stats = {'P': 'p'}", "def init(self): ...", "def step(self): ..."]
    (tmp_path / "m.py").write_text("\n    ".join(["import henad\nclass M(henad.PlainModel):", *members]))
    study = ("--models", tmp_path / "m.py", "m --vary p=0:1 --sample lhs:30000 --shard 0/15000 --steps 1 --out")
    assert "numba" not in imports_of(*study, tmp_path / "cold")
    assert "henad.compiler.frontend" not in imports_of(*study, tmp_path / "warm")
    assert len(rows(tmp_path / "warm/runs.csv")) == 2


def test_a_command_imports_only_what_it_needs(tmp_path):
    assert {"click", "numpy"} & imports_of("--help") == {"click"}
    assert {"numba", "pandas", "wgpu"} & imports_of(SMALL, "--steps 1 --out", tmp_path / "a") == set()
    assert {"numba", "pandas", "wgpu", "pyarrow"} & imports_of("--merge", tmp_path / "a", "--out", tmp_path / "b") == {
        "pyarrow"
    }


def test_list_and_params():
    assert cli("--list").out.startswith("available models:\n  sir                SIR Epidemic\n  boids ")
    lines = cli("virus_network --params").out.splitlines()
    assert lines[6].endswith('default=0.025 min=0 max=1 apply=live format=percent label="Virus Spread Chance"')
    assert (
        lines[11] == '  index=10 id=network kind=choice default=0 options=Random|Geometric apply=reload label="Network"'
    )
    (described,) = cli("sir --params --json").lines()
    assert (described["schema_hash"], described["params"][2]["default"]) == ("6ff1dc3971fd0a96", 0.3)


def test_benchmark():
    result = cli(SMALL, f"--steps 5 --reps 2 --seed {2**64 - 1} --act seed_outbreak@9 --global-warmup 3 --info --json")
    _, info, first, second, summary = result.lines()
    assert [line["kind"] for line in result.lines()] == ["runtime", "info", "rep", "rep", "summary"]
    assert (info["variant"], first["seed"], second["seed"], second["population"]) == ("cpu", 2**64 - 1, 0, 256)
    assert summary["mean_s"] == pytest.approx((first["elapsed_s"] + second["elapsed_s"]) / 2)
    assert summary["updates_per_sec"] == pytest.approx(5 * 256 / summary["mean_s"])
    assert summary["actions"] == [{"id": "seed_outbreak", "tick": 9}] and "never fires" in result.err
    assert cli(SMALL, "--steps 5").out.endswith("  > grid size:                     256\n")


def test_both_exports_rebuild_a_sweeps_run(tmp_path):
    cli(SMALL, "--act seed_outbreak@0 --act seed_outbreak@4 --steps 7 --stats-every 3 --out", tmp_path)
    (run,) = rows(tmp_path / "runs.csv")
    assert (run["action.seed_outbreak"], run["action.seed_outbreak_2"]) == ("0", "4")
    single = (
        f"{SMALL} --act seed_outbreak@0 --act seed_outbreak@4 --warmup 2 --steps 5 --stats-every 3 --seed {run['seed']}"
    )
    cli(single, "--export-stats", tmp_path / "stats.csv", "--export", tmp_path / "state.txt")
    assert [{"run_id": "0", **sample} for sample in rows(tmp_path / "stats.csv")] == rows(tmp_path / "series.csv")
    marker, cells = (tmp_path / "state.txt").read_text().split("\n", 1)
    assert (marker, cells.count("1")) == ("# grid 16x16", int(run["Infected:final"]))


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (tmp_path / "stats.csv").write_text("old")
    result = cli("counter --set fail_at=3 --export-stats", tmp_path / "stats.csv", models=[Counter], status=1)
    assert "the last cell failed" in result.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_plan_and_the_order_of_json_lines(tmp_path):
    study = f"{SMALL} --vary infection_rate=0:1 --sample lhs:3 --reps 2 --steps 9"
    study += " --act seed_outbreak@10 --shard 1/4 --threads 1"
    assert cli(study, "--dry-run").out.splitlines()[:4] == [
        "sweep of SIR Epidemic (sir): 3 configs x 2 replicates = 6 runs",
        "  block 0:      lhs, 3 configs, design seed 11629814477949246596",
        "  shard:        1/4, 2 runs",
        "  layout:       1 run at a time, on 1 thread",
    ]
    kinds = [line["kind"].removeprefix("explore_") for line in cli(study, "--json --out", tmp_path).lines()]
    assert [kind for kind in kinds if kind != "progress"] == ["plan", "warning", "run", "run", "end"]
    assert cli(SMALL, "--reps 20000 --dry-run --json").lines()[1]["warning"] == "series_rows"


def test_a_host_offers_its_own_models(tmp_path):
    host = {"models": [Counter], "name": "count-cli", "version": "2.1", "about": "Counts things."}
    assert cli("-V", **host).out == "count-cli 2.1\n"
    assert "Usage: count-cli" in cli("--help", **host).out and "Counts things." in cli("-h", **host).out
    assert cli("--list", **host).out == "available models:\n  counter            Counter\n"
    cli("sir", status=1, **host)
    cli("counter --steps 1 --out", tmp_path, **host)
    assert manifest(tmp_path)["sessions"][0]["host"]["name"] == "count-cli"


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="needs /dev/shm")
def test_an_export_to_shared_memory_replaces_the_old_file():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for _ in range(2):
            cli(SMALL, "--steps 1 --export-stats", Path(folder, "stats.csv"))
        assert [sample["tick"] for sample in rows(Path(folder, "stats.csv"))] == ["0", "1"]
