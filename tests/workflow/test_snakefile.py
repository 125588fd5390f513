"""The workflow's config, its rules' resources, and Snakemake's conventions."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from henad.study.workflow.studies import Studies
from tests.engine.gpu.support import adapter as adapter
from tests.engine.gpu.support import needs_gpu
from tests.workflow.cluster import PROFILE
from tests.workflow.project import SOBOL, rows, search, sir

pytestmark = pytest.mark.workflow


def jobs_in(dry_run):
    """Each job's rule, and the text that describes it."""
    return [(match[1], match[0]) for match in re.finditer(r"rule (\w+):\n.*?(?=\n\[|\nJob stats)", dry_run.text, re.S)]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"studies": [{"spec": "a.toml", "shard": 3}]}, "studies[0]: unknown key 'shard'"),
        ({"studies": [{"spec": "a.toml"}, {"spec": "old/a.toml"}]}, "would share results/a"),
        ({"studies": [{"name": "a"}]}, "studies[0]: 'spec' is a required property"),
        ({"spec": "a.toml", "slurm": {"max_runtime": "2h"}}, "slurm.max_runtime: '2h' is not allowed. The most"),
        ({"spec": "a.toml"}, "unknown key 'replicate'"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(project, config, message):
    (project.folder / "a.toml").write_text(sir().replace("replicates", "replicate"))
    project.configure(**config)
    ran = project.run(spec=None, shards=None, status=1)
    assert message in ran.text
    assert "Traceback" not in ran.text
    assert {path.name for path in project.folder.iterdir()} <= {"a.toml", "config", ".snakemake"}


@pytest.mark.quick
def test_a_dry_run_writes_nothing_and_loads_no_heavy_library(project):
    project.spec.write_text(SOBOL)
    project.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    ran = project.run("--dry-run")
    assert "24 runs in 2 shards" in ran.text
    imported = set(re.findall(r"^import time:.*\| +(\w+)$", ran.text, re.M))
    assert "numpy" in imported
    assert not imported & {"numba", "wgpu", "SALib", "jsonschema"}
    assert {path.name for path in project.folder.iterdir()} == {project.spec.name, ".snakemake"}


def test_only_jobs_that_step_a_gpu_model_ask_for_a_gpu(project):
    specs = {"gpu_named": sir(), "sweep": sir(model="gpu_sir"), "search": search(model="gpu_sir")}
    for name, text in specs.items():
        (project.folder / f"{name}.toml").write_text(text)
    slurm = {"account": 1234, "partition": "batch", "gpu_partition": "cards"}
    project.configure(studies=[{"spec": f"{name}.toml"} for name in specs], slurm=slurm)
    jobs = jobs_in(project.run("-np", "--profile", PROFILE, cores=None, spec=None, shards=None))
    on_gpu = {"gpu_shard", "gpu_search", "gpu_confirm"}
    assert {rule for rule, _ in jobs} >= {*on_gpu, "shard", "seed", "merge", "render"}
    for rule, text in jobs:
        assert [word in text for word in ("gpu=1", "=cards", "--require-gpu")] == [rule in on_gpu] * 3, text
        assert (
            ("slurm_account=1234" in text)
            == ("slurm_partition" in text)
            == (rule not in ("freeze", "claim", "show", "default"))
        )
        assert "gpu_turns=1" not in text


def test_a_rule_gets_a_gpu_from_its_spec_or_its_entry_without_being_compiled(project):
    def rules(**config):
        ran = project.run("--dry-run", **config)
        assert not re.search(r"^import time:.*\| +(numba|wgpu|llvmlite)$", ran.text, re.M)
        return {rule for rule, _ in jobs_in(ran)} & {"shard", "gpu_shard"}

    project.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    project.add_rule("fading")
    assert rules(device="gpu") == {"gpu_shard"}
    project.spec.write_text(project.spec.read_text() + 'execution = { device = "gpu" }')
    assert rules() == {"gpu_shard"}
    assert rules(device="cpu") == {"shard"}


@needs_gpu
@pytest.mark.parametrize(("id", "computed"), [("sparks", 0), ("fading", 3)])
def test_a_move_to_the_gpu_keeps_the_runs_of_an_exact_rule_only(project, id, computed):
    project.add_rule(id)
    project.run(shards=1)
    keys = {run["run_key"] for run in rows(project.results / "runs.csv")}
    assert "gpu_shard" in project.run(shards=1, device="gpu", allow_software_gpu="true").jobs
    assert project.computed() == computed
    assert len({run["run_key"] for run in rows(project.results / "runs.csv")} - keys) == computed


def test_a_rule_that_no_gpu_can_run_is_refused_before_a_job_waits_for_one(project):
    project.add_rule("asking")
    ran = project.run(device="gpu", status=1)
    assert "a GPU cannot call asked()" in ran.text.partition("freeze failed")[2]


def test_a_name_that_slurm_jobs_would_mangle_is_refused_only_there(project):
    project.spec.write_text(sir())
    assert (
        "Give the study another `name`"
        in project.run("-n", "--profile", PROFILE, cores=None, name="a,b", status=1).text
    )
    assert "a,b: 15 runs" in project.run("-n", name="a,b").text


def test_local_gpu_shards_take_turns_and_fail_in_one_message_without_a_card(project):
    project.spec.write_text(sir(model="gpu_sir"))
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    ran = project.run("--keep-going", status=1, threads=1)
    assert re.findall(r"(localrule|Error in rule) gpu_shard:", ran.text)[:4] == ["localrule", "Error in rule"] * 2
    message = ran.text.partition(f"{project.NAME}: shard 0, shard 1 failed")[2]
    assert "grants no card" in message or "no GPU adapter" in message
    assert (project.folder / ran.last_line.partition("Log: ")[2]).is_file()


def count_lines_of(project, input):
    """Makes the project's Snakefile one with the workflow as a module, and a rule that has this `input`."""
    project.snakefile = project.folder / "Snakefile"
    project.snakefile.write_text(
        """
from henad.study.workflow import SNAKEFILE

module sims:
    snakefile: SNAKEFILE
    config: {"spec": config["spec"], "name": "a"}
    prefix: "sims"

use rule * from sims as sims_*

rule count:
    default_target: True
    input: INPUT
    output: "count.txt"
    shell: "wc -l < {input[0]} > {output}"
""".replace("INPUT", input)
    )


def test_as_a_module_with_a_prefix_it_feeds_another_rule(project):
    project.spec.write_text(sir())
    count_lines_of(project, 'sims.results_of("a")')
    project.run()
    assert int((project.folder / "count.txt").read_text()) == 16
    assert (project.folder / "sims" / "results" / "a" / "report.html").exists()
    assert not project.results.parent.exists()
    assert project.run("sims_all").jobs == []


def test_a_rule_that_names_one_table_follows_the_spec_without_snakemakes_records(project):
    count_lines_of(project, '"sims/results/a/runs.csv"')
    for replicates in (1, 2, 1):
        project.spec.write_text(sir(replicates))
        project.run()
        assert int((project.folder / "count.txt").read_text()) == 1 + 3 * replicates
        shutil.rmtree(project.folder / ".snakemake")
    assert project.run().jobs == []


def test_snakemakes_own_report_holds_ours(finished):
    finished.run("--report", "report.zip")
    with zipfile.ZipFile(finished.folder / "report.zip") as archive:
        pages = [archive.read(name) for name in archive.namelist() if name.endswith("/report.html")]
    assert (finished.results / "report.html").read_bytes() in pages


def test_a_new_study_runs_as_it_is(project):
    subprocess.run([sys.executable, "-m", "henad", "init", project.folder], check=True)
    project.snakefile = project.folder / "Snakefile"
    with project.snakefile.open("a") as snakefile:
        snakefile.write('rule mine:\n  output: "results/{id}/summary.csv"\n  shell: "touch {output}"\n')
        snakefile.write("ruleorder: show > mine\n")
    ran = project.run("default", "results/mine/summary.csv", spec=None, shards=None)
    assert "120 runs, 120 ok" in ran.last_line
    assert "mine" in ran.jobs
    reached = {
        (row["interest"], row["boredom"]): float(row["Unaware:final:mean"])
        for row in rows(project.folder / "results" / "rumour" / "summary.csv")
    }
    assert reached["1", "0.2"] < reached["0.2", "0.8"]


def test_the_job_that_may_compute_earlier_runs_again_asks_for_what_a_shard_does(project):
    project.spec.write_text(sir(model="gpu_sir"))
    studies = Studies({"spec": str(project.spec), "shards": 2}, project.folder)
    studies.choose()
    (project.work / f"{studies.current(project.NAME).version}-r1").mkdir(parents=True)
    jobs = dict(jobs_in(project.run("-np", "--profile", PROFILE, cores=None)))
    assert "seed" not in jobs and all(word in jobs["gpu_check_and_seed"] for word in ("gpu=1", "--require-gpu"))
