"""`--device gpu` for a compiled rule, through the commands."""

import functools
import os
import subprocess
from pathlib import Path

import pytest
import yaml

import henad
from henad.engine.gpu.messages import GpuError
from henad.engine.gpu.rules import orders
from henad.engine.gpu.rules.batch import RuleBatch
from tests.cli.test_command_line import imports_of
from tests.engine.gpu.support import needs_gpu
from tests.support import HENAD_CLI, cli, computed, manifest, rows, snapshot, subcommand, tables, words
from tests.timing import patiently

pytestmark = needs_gpu

FILE = Path(__file__).parent / "models" / "small.py"
MODELS = ("--models", FILE)
SPARKS = (
    *MODELS,
    "sparks --vary rate=0.02,0.3,0.6,1 --reps 3 --steps 9 --act douse@2 --series-every 2 --stop 'Lit >= 60'",
)
FADING = (*MODELS, "fading --reps 4 --steps 3")


def line_of(text):
    return next(number for number, line in enumerate(FILE.read_text().splitlines(), 1) if text in line)


def spec_file(folder, model, more=""):
    path = folder / "study.toml"
    path.write_text(f'model = "{model}"\nmodels = ["{FILE}"]\nrun = {{ steps = 4, replicates = 2 }}\n{more}')
    return path


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The directory of a study on a device, which no test changes."""

    @functools.cache
    def compute(study, device):
        out = tmp_path_factory.mktemp(device) / "out"
        cli(*study, "--device", device, "--out", out, status=3 if study is SPARKS else 0)
        return out

    return compute


@pytest.mark.parametrize("concurrent", ["auto", "1", "5"])
def test_a_sweep_has_the_cpus_tables_and_keys(stored, tmp_path, concurrent):
    cli(*SPARKS, "--device gpu --concurrent", concurrent, "--out", tmp_path, status=3)
    assert tables(tmp_path) == tables(stored(SPARKS, "cpu"))
    runs = rows(tmp_path / "runs.csv")
    ends = {(run["status"], run["stop_reason"]) for run in runs}
    assert ends == {("ok", "steps"), ("ok", "condition"), ("panicked", "fault")}
    assert ["douse" in run["note"] for run in runs[:9]] == [False] * 6 + [True] * 3
    assert f"small.py:{line_of('too hot')}" in runs[-1]["note"]


def test_the_manifest_records_the_device_where_henad_can_read_past_it(stored, adapter):
    on_cpu, on_gpu = (manifest(stored(SPARKS, device)) for device in ("cpu", "gpu"))
    assert (on_gpu["execution"]["backend"], on_gpu["runtime"]["adapter"]) == ("gpu", adapter.name)
    assert [each["sessions"][0]["device"] for each in (on_cpu, on_gpu)] == ["cpu", "gpu"]
    assert ["wgpu" in each["sessions"][0]["environment"]["packages"] for each in (on_cpu, on_gpu)] == [False, True]
    assert (on_gpu["spec"], on_gpu["plan"]) == (on_cpu["spec"], on_cpu["plan"])


def test_one_study_mixes_devices(stored, tmp_path):
    whole, shards = tables(stored(SPARKS, "cpu")), [tmp_path / name for name in "012"]
    cli(*SPARKS, "--device gpu --shard 0/3 --out", shards[0], status=3)
    cli(*SPARKS, "--shard 1/3 --out", shards[1], status=3)
    assert "wgpu" not in imports_of("--merge", stored(SPARKS, "gpu"), "--out", tmp_path / "alone")
    assert tables(tmp_path / "alone") == whole
    cli("--merge", *shards[:2], "--out", tmp_path / "all", status=3)
    resumed = cli(*SPARKS, "--device gpu --json --resume --out", tmp_path / "all", status=3)
    assert computed(resumed) == [2, 5, 8, 11]
    assert tables(tmp_path / "all") == whole
    assert [each["device"] for each in manifest(tmp_path / "all")["sessions"]] == ["gpu", "cpu", "gpu"]

    reused = cli(*SPARKS, "--json --reuse", stored(SPARKS, "gpu"), "--out", tmp_path / "reused", status=3)
    assert computed(reused) == [9, 10, 11]  # which failed
    for device in ("cpu", "gpu"):
        assert "12 runs computed again" in subcommand("verify --device", device, tmp_path / "all", *MODELS).out


def test_a_search_takes_the_cpus_course(tmp_path):
    search = """
        action = [{ id = "douse", tick = 1 }]
        execution = { device = "gpu" }
        [search]
        algorithm = "genetic"
        max_evaluations = 12
        batch_size = 4
        genetic = { population = 4 }
        objective = { column = "Lit:mean", goal = "maximize" }
        space = [{ param = "rate", range = { min = 0.0, max = 0.9 } }]
    """
    spec = spec_file(tmp_path, "sparks", search)
    henad.run(spec, tmp_path / "gpu")
    henad.run(spec, tmp_path / "cpu", device="cpu")
    assert [manifest(tmp_path / device)["execution"]["backend"] for device in ("cpu", "gpu")] == ["cpu", "gpu"]
    assert tables(tmp_path / "gpu") == tables(tmp_path / "cpu")
    assert len(rows(tmp_path / "gpu" / "evaluations.csv")) == 12


def test_the_plan_says_what_runs_where(tmp_path, adapter):
    planned = cli(*SPARKS, "--device gpu --dry-run --out", tmp_path / "out")
    for line in (
        f"GPU:          {adapter.name}",
        "on the GPU:   init, steps, actions, stats, stop condition",
        "GPU threads:  many for each run, which share its parallel work",
        "numbers:      the CPU's, exactly",
    ):
        assert f"  {line}\n" in planned.out + planned.err
    assert not (tmp_path / "out").exists()
    (plan,) = cli(*FADING, "--device gpu --dry-run --json").lines("explore_plan")
    assert (plan["backend"], plan["gpu"]["init"], plan["gpu"]["exact"]) == ("gpu", "gpu", False)
    assert [(each["function"], each["line"]) for each in plan["gpu"]["maths"]] == [("exp", line_of("math.exp"))]
    (plan,) = cli(*FADING, "--dry-run --json").lines("explore_plan")
    assert (plan["backend"], "gpu" in plan) == ("cpu", False)


def test_exports_are_the_cpus_and_a_benchmark_names_its_device(tmp_path, adapter):
    for device in ("cpu", "gpu"):
        (tmp_path / device).mkdir()
        files = ("--export", tmp_path / device / "state", "--export-stats", tmp_path / device / "stats")
        cli(*MODELS, "sparks --seed 3 --steps 5 --act douse@2 --device", device, *files)
    assert snapshot(tmp_path / "gpu") == snapshot(tmp_path / "cpu")
    timed = cli(*MODELS, "sparks --steps 5 --reps 2 --device gpu --json")
    (info,) = timed.lines("info")
    assert (info["variant"], info["adapter"], info["gpu"]["exact"]) == ("gpu", adapter.name, True)
    assert [rep["population"] for rep in timed.lines("rep")] == [64, 64]


def test_runs_with_a_gpus_maths_are_never_pooled_with_the_cpus(stored, tmp_path):
    on = {device: stored(FADING, device) for device in ("cpu", "gpu")}
    keys = {device: {run["run_key"] for run in rows(out / "runs.csv")} for device, out in on.items()}
    assert not keys["cpu"] & keys["gpu"]
    assert [manifest(out)["extensions"].get("gpu_maths") for out in on.values()] == [None, ["exp"]]
    for theirs, ours in (("cpu", "gpu"), ("gpu", "cpu")):
        before, advice = snapshot(on[theirs]), f"--device {theirs} would match"
        assert advice in cli(*FADING, "--device", ours, "--resume --out", on[theirs], status=1).err
        assert advice in subcommand("verify --device", ours, on[theirs], *MODELS, status=1).err
        assert snapshot(on[theirs]) == before
        reused = cli(*FADING, "--device", ours, "--json --reuse", on[theirs], "--out", tmp_path / ours)
        assert (computed(reused), advice in reused.err) == ([0, 1, 2, 3], True)

    shards = [tmp_path / "shards" / name for name in "01"]
    cli(*FADING, "--shard 0/2 --out", shards[0])
    cli(*FADING, "--shard 1/2 --device gpu --out", shards[1])
    assert "a GPU's exp" in cli("--merge", *shards, "--out", tmp_path / "merged", status=1).err
    with pytest.raises(henad.HenadError, match="not shards of one sweep"):
        henad.load(tmp_path / "shards")


def test_the_source_alone_decides_the_tag(stored, tmp_path):
    source = stored(FADING, "gpu")
    again = cli(*FADING, "--device gpu --plain-rule --concurrent 1 --json --reuse", source, "--out", tmp_path)
    assert computed(again) == []
    assert tables(tmp_path) == tables(source)


def test_replay_and_verify_take_the_gpu_only_for_tagged_runs(stored, tmp_path):
    tagged = stored(FADING, "gpu")
    assert "4 runs computed again" in subcommand("verify", tagged, *MODELS).out
    assert "no-such-card" in subcommand("verify --gpu-adapter no-such-card", tagged, *MODELS, status=1).err
    subcommand("verify --gpu-adapter no-such-card", stored(SPARKS, "gpu"), *MODELS)
    replayed = subcommand("replay", tagged, "1 --out", tmp_path / "run.png", *MODELS)
    assert "matches its row" in replayed.err
    assert "--device gpu" in replayed.out
    subcommand("report", tagged, "--out", tmp_path / "report.html")
    assert "We used a GPU, whose exp can differ" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("asking --device gpu", f"small.py:{line_of('return asked')}"),
        ("sparks --device gpu --no-jit", "only compiled code"),
        ("sir --device gpu --streams henad-0.3", "only under keyed streams"),
        ("sparks --device gpu --gpu-adapter no-such-card", "no-such-card"),
        ("gpu_sir --device cpu", "its CPU twin is 'sir'"),
    ],
)
@pytest.mark.parametrize("mode", ["--out", "--export-stats"])
def test_a_refusal_comes_before_anything_is_written(tmp_path, arguments, message, mode):
    assert message in cli(*MODELS, arguments, mode, tmp_path / "out", status=1).err
    assert list(tmp_path.iterdir()) == []


def test_a_sweep_is_refused_if_no_first_config_builds_or_the_largest_does_not_fit(tmp_path, adapter, monkeypatch):
    sweep = (*MODELS, "sparks --device gpu --steps 1 --out", tmp_path / "out")
    assert "first 1 config could not be built" in cli(*sweep, "--set rate=0", status=1).err
    monkeypatch.setitem(adapter.limits, "max_storage_buffer_binding_size", 2**16)
    large = "--vary grid_width=8,1024 --set grid_height=1024"
    assert "cannot hold every config" in cli(*sweep, large, status=1).err
    assert list(tmp_path.iterdir()) == []
    cli(*sweep, "--vary rate=0,0.5", status=3)
    assert [run["status"] for run in rows(tmp_path / "out" / "runs.csv")] == ["refused", "ok"]


def test_an_error_of_the_device_fails_only_the_run_that_causes_it(stored, tmp_path, monkeypatch):
    expected, follow = stored(SPARKS, "cpu"), RuleBatch.follow
    culprit = rows(expected / "runs.csv")[1]

    def rejecting(batch, given, *rest):
        starts = zip(batch.starts.seeds, batch.starts.values[:, -1].tolist(), strict=True)
        if (int(culprit["seed"]), 0.02) in starts and (orders.SAMPLE, 9) in given:
            raise GpuError("no such thing")
        return follow(batch, given, *rest)

    monkeypatch.setattr(RuleBatch, "follow", rejecting)
    cli(*SPARKS, "--device gpu --out", tmp_path, status=3)
    assert rows(tmp_path / "runs.csv")[1]["status"] == "gpu_error"
    for table in ("runs.csv", "series.csv"):
        ours, theirs = ([row for row in rows(out / table) if row["run_id"] != "1"] for out in (tmp_path, expected))
        assert ours == theirs


@patiently(0.5, 0.5, 0.5)  # a longer limit would hide the fault
def test_the_drivers_compile_is_not_charged_to_a_runs_timeout(tmp_path, seconds):
    """In a new process, and without Mesa's cache. The first config's size needs another shader than the second's."""
    study = f"fading --device gpu --vary grid_width=4,64 --steps 1 --timeout {seconds}"
    arguments = words(*MODELS, study, "--out", tmp_path)
    subprocess.run([*HENAD_CLI, *arguments], env=os.environ | {"MESA_SHADER_CACHE_DISABLE": "true"})
    assert [run["status"] for run in rows(tmp_path / "runs.csv")] == ["ok", "ok"]


def test_check_compares_the_devices_and_profile_says_why_it_cannot():
    def verdict(id, status=0):
        checked = subcommand("check -v --device gpu --ticks 4", *MODELS, id, status=status)
        return checked.out.partition("SameOnGpu")[0].split()[-1], checked.out.partition("SameOnGpu")[2]

    assert verdict("sparks")[0] == "passed"
    outcome, reason = verdict("fading")
    assert (outcome, "the last bit of exp" in reason) == ("skipped", True)
    outcome, reason = verdict("asking", status=1)
    assert (outcome, "a GPU cannot call asked()" in reason) == ("failed", True)
    assert "profile the rule on the CPU" in subcommand("profile sparks --device gpu", *MODELS, status=1).err


def test_estimate_times_both_devices(tmp_path):
    text = subcommand("estimate --seconds 600", spec_file(tmp_path, "fading", 'execution = { device = "gpu" }')).out
    assert all(part in text for part in ("each on the GPU", "# best:  the ", "on 4 CPUs", "the GPU's exp"))
    (entry,) = yaml.safe_load(text)
    assert (entry["device"], entry["threads"]) == ("gpu", 2)

    text = subcommand("estimate --seconds 600", spec_file(tmp_path, "asking")).out
    assert "# GPU:   not timed: " in text
    assert "device" not in yaml.safe_load(text)[0]
