"""Runs the examples of the manual's pages on the command line and the library."""

import csv
import re
import shlex
import tomllib

import pytest

import henad
from henad.builtin.sir import Sir
from henad.cli.flags import Host, command_for
from henad.model.base import schema_of
from henad.plan.plan import Plan
from tests.support import ROOT, cli, rows, subcommand


def examples(name):
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / name).read_text(), re.DOTALL | re.MULTILINE)


def run_page(name, folder):
    """A spec is saved under the name in its first line, or else as peaks.toml."""
    (folder / "specs").symlink_to(ROOT / "specs")
    printed = ""
    for language, code in examples(name):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            named = re.match(r"# (\w+\.toml)\n", code)
            (folder / (named[1] if named else "peaks.toml")).write_text(code)
        elif language == "sh":
            for program, *arguments in map(shlex.split, code.splitlines()):
                printed += {"henad-cli": cli, "henad": subcommand}[program](shlex.join(arguments)).err
    return printed


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_first_study(tmp_path):
    assert "100 runs skipped, 80 to run" in run_page("first-study.md", tmp_path)
    assert (tmp_path / "peaks/report.html").exists() and (tmp_path / "run-17.gif").exists()


def test_spec_files():
    whole, *parts = (tomllib.loads(code) for _, code in examples("spec-files.md"))
    plans = [Plan(henad.Spec.from_dict(whole | part), schema_of(Sir)) for part in ({}, *parts)]
    assert [plan.run_count for plan in plans] == [200, 120, 2000, 200, 20, 20]
    assert "Infected:mean@100..200" in plans[3].reducer_columns


def test_a_scenario_alters_or_leaves_out_the_studys_change():
    _, change, scenarios, _ = (tomllib.loads(code) for kind, code in examples("scenarios.md") if kind == "toml")
    henad.run({"model": "sir", "set": {"grid_width": 8, "grid_height": 8}} | change | scenarios, "out")
    assert [row["change.lockdown.times"] for row in rows("out/runs.csv")] == ["0.4", "0.2", ""] * 3


def test_the_glossary(tmp_path):
    assert "3 configs x 20 replicates = 60 runs" in run_page("glossary.md", tmp_path)


def test_the_command_line(tmp_path):
    printed = run_page("command-line.md", tmp_path)
    assert "4 runs skipped, 2 to run" in printed and "30 runs skipped, 10 to run" in printed
    assert [row["Infected:max"] for row in rows("merged/runs.csv")] == [
        row["Infected:max"] for row in rows("growing/runs.csv")
    ]


def test_result_files(tmp_path):
    run_page("result-files.md", tmp_path)
    shown = [list(csv.DictReader(code.splitlines())) for kind, code in examples("result-files.md") if not kind]
    for table, excerpt in zip(("runs", "series", "summary"), shown, strict=True):
        for row, part in zip(rows(f"example/{table}.csv"), excerpt, strict=False):
            assert {column: row[column] for column in part} == part


def test_likelihoods(tmp_path):
    assert "0 to run" in run_page("likelihoods.md", tmp_path)
    assert rows("reported/best.csv") == rows("reported-again/best.csv")


def test_scenarios(tmp_path, capsys):
    run_page("scenarios.md", tmp_path)
    assert len(rows("responses/runs.csv")) == 240 and "Closure on alarm" in capsys.readouterr().out


def test_snapshots(tmp_path, capsys):
    run_page("snapshots.md", tmp_path)
    baseline, lockdown, loaded = capsys.readouterr().out.splitlines()
    assert float(baseline) > float(lockdown) and loaded == "60 0.05"


def test_searches(tmp_path):
    run_page("searches.md", tmp_path)
    assert [leader["confirmed_replicates"] for leader in rows("latest-peak/confirmation/leaders.csv")] == ["64"] * 5


def test_precision(tmp_path):
    assert "50 to 500 replicates" in run_page("precision.md", tmp_path)
    assert "reached" in set(henad.load("results/peaks").precision["Infected:max:precision"])
    assert henad.load("one").spec.run.precision == henad.load("results/peaks").spec.run.precision


def test_posteriors(tmp_path):
    assert "too small" not in run_page("posteriors.md", tmp_path)
    for factor, truth in zip(rows("rates/marginals.csv"), (0.05, 0.08), strict=True):
        assert 0.8 * truth < float(factor["q025"]) < truth < float(factor["q975"]) < 1.2 * truth


def test_screening(tmp_path):
    run_page("screening.md", tmp_path)
    effects = {
        row["factor"]: float(row["mu_star"]) for row in rows("screened/morris.csv") if row["output"] == "Infected:max"
    }
    assert max(effects, key=effects.get) == "infection_rate" and min(effects, key=effects.get) == "action.second_wave"


def test_library(tmp_path, capsys):
    run_page("library.md", tmp_path)
    printed = capsys.readouterr().out
    assert "(64, 64)" in printed and "Results(rows=8, ok=8" in printed and "available models:\n  sir " in printed
    assert float(re.search(r"'infection_rate': ([\d.]+)", printed)[1]) == pytest.approx(0.3, abs=0.01)


def test_every_flag_is_documented():
    page = (ROOT / "docs/command-line.md").read_text()
    flags = [option.opts[0] for option in command_for(Host(None, "henad-cli", "", "", []), None).params[1:]]
    assert [flag for flag in flags if flag not in page] == ["-V"]


def test_the_index_lists_every_page():
    linked = set(re.findall(r"\]\(([\w-]+\.md)\)", (ROOT / "docs/README.md").read_text()))
    assert linked | {"README.md"} == {page.name for page in ROOT.glob("docs/*.md")}


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "config/README.md", ROOT / "benchmarks/README.md"):
        for target, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text())
        ):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                assert anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings), (
                    page,
                    anchor,
                )


def test_the_readmes_model(tmp_path):
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    (tmp_path / "fire.py").write_text(blocks[1])
    sweep, report = (line.split(" ", 1)[1] for line in blocks[2].splitlines())
    cli(sweep)
    subcommand(report)
    burnt = [float(config["Burnt:final:mean"]) for config in rows("fire/summary.csv")]
    assert burnt[0] < 20 and burnt[-1] == 10_000
