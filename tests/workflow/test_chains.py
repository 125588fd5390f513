"""Studies that read the results of other studies, or of a user's rules."""

import pytest

import henad
from henad.errors import HenadError
from henad.study.workflow.sources import sources_of
from tests.workflow.cluster import jobs_of, running_cluster, submit, use_cluster
from tests.workflow.project import ROOT, WALK_MODEL, rows, search, sir

SMALL = 'model = "sir"\nset = { grid_width = 8, grid_height = 8 }\n'
CALIBRATION = f"""{SMALL}
run = {{ steps = 4 }}
measure.fit = [{{ column = "Infected", file = "cases.csv" }}]
[search]
algorithm = "abc"
max_evaluations = 120
batch_size = 20
abc = {{ particles = 10 }}
objective = {{ column = "Infected:rmse", goal = "minimize" }}
space = [{{ param = "infection_rate", range = {{ min = 0.1, max = 0.9 }} }}]
"""
POLICIES = """model = "sir"
run = { steps = 4 }
draws = { from = "../results/calibration", count = 4 }
[[scenario]]
name = "Nothing"
[[scenario]]
name = "Closure"
change = [{ param = "infection_rate", times = 0.5, tick = 2 }]
"""
SNAKEFILE = f"""
include: {str(ROOT / "Snakefile")!r}

rule last:
    input: results_of("policies")
    output: "last.csv"
    shell: "cp {{input[0]:q}} {{output}}"

rule tidy:
    input: "raw.txt"
    output: "specs/cases.csv"
    shell: "grep -v '#' {{input}} > {{output}}"
"""
FIT = 'measure.fit = [{ column = "Infected", file = "cases.csv", weight = 2 }]'
RAW = "tick,Infected\n2,4\n4,9\n"
STUDIES = [{"spec": "specs/policies.toml"}, {"spec": "specs/calibration.toml"}]


def write(project, **specs):
    (project.folder / "specs").mkdir(exist_ok=True)
    for name, text in specs.items():
        (project.folder / "specs" / f"{name}.toml").write_text(text)
    project.configure(studies=[{"spec": f"specs/{name}.toml"} for name in specs])


@pytest.fixture
def chain(project):
    """From raw data, by a rule, to a posterior, to scenarios, to another rule."""
    write(project, policies=POLICIES, calibration=CALIBRATION)
    (project.folder / "raw.txt").write_text(RAW)
    project.snakefile = project.folder / "Snakefile"
    project.snakefile.write_text(SNAKEFILE)
    return project


def assert_drawn_from_the_posterior(project):
    posterior = {row["infection_rate"] for row in rows(project.folder / "results/calibration/posterior.csv")}
    drawn = [row["infection_rate"] for row in rows(project.folder / "last.csv")]
    assert len(drawn) == 8
    assert set(drawn) <= posterior
    return drawn


@pytest.mark.workflow
def test_a_chain_runs_from_nothing_and_an_edit_reruns_only_what_depends_on_it(chain):
    def run():
        return chain.run("last.csv", spec=None, shards=1)

    dry = chain.run("all", "--dry-run", spec=None)
    assert "calibration: waits for specs/cases.csv" in dry.text
    assert not (chain.folder / "work").exists()
    assert "\n  This study rests on a calibration that warns: " in run().text
    assert {row["grid_width"] for row in rows(chain.folder / "last.csv")} == {"8"}
    first = assert_drawn_from_the_posterior(chain)
    assert run().jobs == []

    (chain.folder / "raw.txt").write_text(f"# the same counts\n{RAW}")
    assert run().jobs == ["sources", "tidy"]

    (chain.folder / "raw.txt").write_text(RAW.replace("9", "30"))
    assert {"search", "shard", "last"} <= set(run().jobs)
    assert assert_drawn_from_the_posterior(chain) != first


@pytest.mark.workflow
def test_a_module_with_a_prefix_takes_a_design_from_a_rule_and_names_a_mistake_in_it(project):
    write(project, runs=f'{SMALL}run.steps = 2\n[[block]]\ndesign = "table"\nfrom = "../design.csv"\n')
    project.snakefile = project.folder / "Snakefile"
    project.snakefile.write_text(f"""
module sims:
    snakefile: {str(ROOT / "workflow/Snakefile")!r}
    config: {{"studies": [{{"spec": "specs/runs.toml"}}]}}
    prefix: "sims"

use rule * from sims as sims_*

rule design:
    input: "levels.txt"
    output: "{{name,design}}.csv"
    shell: "(echo infection_rate; cat {{input}}) > {{output}}"
""")
    (project.folder / "levels.txt").write_text("0.25\n7\n")
    assert "7 is outside" in project.run("sims_all", spec=None, shards=None, status=1).text.split("sources failed")[-1]
    (project.folder / "levels.txt").write_text("0.25\n0.5\n")
    project.run("sims_all", spec=None, shards=None)
    assert [row["infection_rate"] for row in rows(project.folder / "sims/results/runs/runs.csv")] == ["0.25", "0.5"]


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        ({"calibration": POLICIES}, "cannot wait for its own results: calibration feeds calibration"),
        ({"calibration": sir(), "policies": f"set.grid_wide = 8\n{POLICIES}"}, "'grid_wide'"),
        ({"policies": POLICIES}, "there is no 'specs/../results/calibration'"),
    ],
)
@pytest.mark.workflow
def test_a_chain_that_cannot_work_is_refused_before_any_job(project, specs, message):
    write(project, **specs)
    assert message in project.run(spec=None, status=1).last_line
    assert not (project.folder / "work").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Closure"', '"Nothing"', "two scenarios are named"),
        ('"Closure"', '"-20% contacts"', "for a formula"),
        ("run =", 'report.baseline = "Nothin"\nrun =', "report: baseline: .*'Nothin'"),
        ("run =", 'report.outputs = ["Infected:peak"]\nrun =', "report: .*'Infected:peak'"),
        ("run =", 'report.titles = { infection = "Rate" }\nrun =', "report: titles: .*'infection'"),
        ("run =", "report.configs = [2]\nrun =", "ids end at 1"),
        ("run =", f'{FIT}\nreport.outputs = ["Infected:mae"]\nrun =', "report: .*'Infected:mae'"),
        ("run =", 'block = [{ factors = [{ param = "recover", values = [0] }] }]\nrun =', "block 0: .*'recover'"),
        ("steps = 4", 'precision = { column = "Infected:max", ci95 = 1, max_replicates = 99 }', "takes the place of"),
    ],
)
def test_a_slip_in_a_chained_spec_is_found_without_its_tables(tmp_path, old, new, message):
    (tmp_path / "policies.toml").write_text(POLICIES.replace(old, new))
    with pytest.raises(HenadError, match=message):
        sources_of(tmp_path / "policies.toml", {})


@pytest.mark.slow
def test_a_scenario_may_leave_out_a_change_that_its_source_will_bring(project):
    holidays = '[[change]]\nname = "holidays"\nparam = "infection_rate"\ntimes = 0.5\ntick = 1\n'
    policies = POLICIES + '[[scenario]]\nname = "Term"\nwithout = ["holidays"]\n'
    write(project, policies=policies.replace("holidays", "holiday"), calibration=CALIBRATION + holidays)
    (project.folder / "specs/cases.csv").write_text(RAW)
    assert "unknown action or change 'holiday'" in project.run(spec=None, status=1).last_line
    assert not (project.folder / "work").exists()

    (project.folder / "specs/policies.toml").write_text(policies)
    project.run(spec=None)
    found = {
        row["scenario"]: row["change.holidays.times"] for row in rows(project.folder / "results/policies/runs.csv")
    }
    assert found == {"Nothing": "0.5", "Closure": "0.5", "Term": ""}


def test_a_report_may_name_what_only_the_tables_will_bring(tmp_path):
    report = 'report = { outputs = ["Infected:rmse", "fit:total"], configs = [99], baseline = "Closure" }'
    block = 'block = [{ design = "table", from = "design.csv" }]'
    (tmp_path / "policies.toml").write_text(f"{FIT}\n{report}\n{block}\n{POLICIES}")
    assert len(sources_of(tmp_path / "policies.toml", {}).paths) == 3


def test_a_design_is_a_searchs_leaders_or_a_sweeps_configs(project):
    def design(**keys):
        block = {"design": "table", "from": source, **keys}
        out = project.control / f"design-{len(list(project.control.iterdir()))}"
        henad.run({"model": "sir", "run": {"steps": 0}, "block": [block]}, out, threads=1)
        return [(row["infection_rate"], row["grid_width"]) for row in rows(out / "runs.csv")]

    project.spec.write_text(search())
    source = project.fresh()
    assert design(count=3) == [(row["infection_rate"], "16") for row in rows(source / "best.csv")[:3]]
    project.spec.write_text(sir())
    source = project.fresh()
    assert design(columns=["infection_rate", "grid_width"]) == [(rate, "16") for rate in ("0.1", "0.2", "0.3")]
    with pytest.raises(HenadError, match="has only 3 configs"):
        design(count=4)
    with pytest.raises(HenadError, match="infection_rate"):
        design(columns=["infection"])


WALK_CALIBRATION = """
model = "walk"
models = ["../walk.py"]
run = { steps = 8 }
measure.fit = [{ column = "Position", file = "cases.csv" }]
[search]
algorithm = "abc"
max_evaluations = 50
batch_size = 20
abc = { particles = 10 }
space = [{ param = "p", range = { min = 0, max = 0.85 } }]  # the third draw from it is above 0.5, and is held
"""
WALK_POLICIES = """
model = "walk"
models = ["../walk.py"]
run = { steps = 8 }
draws = { from = "../results/calibration", count = 4 }
scenario = [{ name = "As fitted" }, { name = "Hurried", set = { p = 0.9 } }]
"""


@pytest.mark.slurm
def test_one_command_on_slurm_goes_from_data_to_scenarios_and_a_kill_repeats_no_finished_run(chain):
    def is_held_with_all_stored():
        tables = chain.folder.glob("work/calibration/**/runs.csv")
        return chain.held() and sum(len(rows(table)) for table in tables) == journal.read_text().count("\n")

    chain.add_walk()
    # Quicker runs are handed to the writer several at a time.
    (chain.folder / "walk.py").write_text(WALK_MODEL.replace("self.steps += 1", "self.steps += 1; time.sleep(0.01)"))
    write(chain, policies=WALK_POLICIES, calibration=WALK_CALIBRATION)
    (chain.folder / "raw.txt").write_text("tick,Position\n4,1\n8,2\n")
    (journal := chain.control / "journal").touch()
    (chain.control / "hold").touch()
    settings = {"spec": None, "shards": 1, "threads": 1}
    with running_cluster(min_job_age=7200) as cluster:
        use_cluster(cluster, chain, studies=STUDIES)
        running = submit(chain, "all", **settings)
        running.wait_for(is_held_with_all_stored, "the calibration is under way")
        running.kill()
        cluster.ask("scancel", "--full", "--signal=KILL", jobs_of(cluster, chain, "search")[0]["JobId"])
        cluster.cancel_all()
        before = chain.journal()
        (chain.control / "hold").unlink()
        chain.run("--unlock", **settings)
        submit(chain, "all", **settings).end()
        assert [len(jobs_of(cluster, chain, rule)) for rule in ("tidy", "search", "shard")] == [1, 2, 1]

    calibration, policies = (chain.folder / "results" / name for name in ("calibration", "policies"))
    runs, after = rows(policies / "runs.csv"), chain.journal()
    assert before and not set(before) & set(after)
    assert len(before + after) == len(rows(calibration / "runs.csv")) + len(runs)
    assert {run["p"] for run in runs} - {row["p"] for row in rows(calibration / "posterior.csv")} == {"0.9"}
    assert "Hurried" in (policies / "report.html").read_text()
