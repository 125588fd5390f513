"""The searches whose proposals are recorded, from a spec to a report."""

import dataclasses
import itertools
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import tomli_w

import henad
from henad.explore import session
from henad.explore.events import Progress
from henad.search import METHODS
from henad.store.files import SEARCH_TABLES
from tests.analysis.studies import MODELS, command, interrupt, span, study
from tests.report.drawn import drawn
from tests.support import cli, manifest, rows

FIT = {"column": "Position", "ticks": [2, 4, 8], "values": [1.0, 2.0, 4.0]}
HIGH, NEAR = {"column": "Position:final", "goal": "maximize"}, {"column": "Position:rmse", "goal": "minimize"}
KEYS = {
    "abc": {"abc": {"particles": 20}},
    "cma_es": {"objective": NEAR},
    "nsga2": {"objectives": [NEAR, HIGH], "nsga2": {"population": 12}},
}
SPACE = [span("drift", -2, 2), span("p", 0, 0.55), {"param": "mode", "levels": "all"}]


def tables(algorithm, /, budget=150, **keys):
    search = {"algorithm": algorithm, "max_evaluations": budget, "batch_size": 16, "space": SPACE}
    run = {"steps": 8, "replicates": 1 if algorithm == "abc" else 2}
    return {"model": "walk", "run": run, "measure": {"fit": [FIT]}, "search": search | KEYS[algorithm] | keys}


def search(out, algorithm, flags="", budget=150, status=3, **keys):
    return study(out, status, f"--no-jit {flags}", **tables(algorithm, budget, **keys))


def page_data(directory):
    return json.loads((directory / "report.html").read_text().partition('id="study">')[2].partition("</script>")[0])


def contents(directory):
    return {name: (directory / name).read_bytes() for name in SEARCH_TABLES if (directory / name).exists()}


@pytest.fixture(scope="module", params=KEYS)
def finished(request, tmp_path_factory):
    return request.param, search(tmp_path_factory.mktemp("search") / "out", request.param)


@pytest.fixture
def other_machine(finished, monkeypatch):
    """Where a library's arithmetic gives other proposals."""
    method = METHODS[finished[0]]
    propose = method._propose

    def otherwise(self, count):
        batch = propose(self, count)
        for candidate in batch:
            candidate.genome = tuple(0.999 * gene for gene in candidate.genome)
        return batch

    monkeypatch.setattr(method, "_propose", otherwise)


def test_a_resume_gives_the_same_tables(finished, tmp_path):
    algorithm, whole = finished
    out = interrupt(shutil.copytree(whole, tmp_path / "out"), 70)
    record = (out / "proposals.csv").read_bytes()
    (out / "proposals.csv").write_bytes(record[: record.index(b"\n80,") + 9])
    assert contents(search(out, algorithm, "--resume")) == contents(whole)
    assert manifest(out)["sessions"][-1]["skipped"] == 70


def test_another_machine_follows_the_record(finished, other_machine, tmp_path, capsys):
    algorithm, whole = finished
    assert command("verify", whole, "--models", MODELS) == 0
    out = interrupt(shutil.copytree(whole, tmp_path / "out"), 70)
    assert contents(search(out, algorithm, "--resume")) == contents(whole)
    larger = search(tmp_path / "larger", algorithm, f"--reuse {whole}", 200)
    assert manifest(larger)["extensions"]["reused"][0]["runs"] == manifest(whole)["results"]["ok"]
    assert (larger / "evaluations.csv").read_bytes().startswith((whole / "evaluations.csv").read_bytes())

    (out / "proposals.csv").unlink()
    search(out, algorithm, "--resume", status=1)
    assert "not the one that the search asks for" in capsys.readouterr().err


def test_reuse_gives_the_tables_of_a_fresh_search(finished, tmp_path):
    algorithm, whole = finished
    smaller = search(tmp_path / "smaller", algorithm, budget=70)
    other = search(tmp_path / "other", algorithm, budget=70, batch_size=9)
    assert contents(search(tmp_path / "out", algorithm, f"--reuse {other} --reuse {smaller}")) == contents(whole)


def test_the_report_of_a_finished_and_of_an_unfinished_search(finished, tmp_path):
    algorithm, whole = finished
    out = shutil.copytree(whole, tmp_path / "out")
    assert command("confirm", out, "--models", MODELS, "--reps", 8, "--leaders", 3) == (1 if algorithm == "abc" else 0)
    for _ in range(2):
        assert command("report", out) == 0
        data = page_data(out)
        if algorithm == "abc":
            bins, prior = (data["posterior"]["marginals"][0][name] for name in ("posterior", "prior"))
            widths = np.subtract(bins["to"], bins["from"])
            assert widths @ bins["value"] == pytest.approx(1, abs=0.01) and set(prior["value"]) == {0.25}
            assert data["posterior"]["predictive"]["Position:rmse"]["observed"] == FIT["values"]
        elif algorithm == "nsga2":
            members = sorted(set(data["front"]["members"]["Position:final"]))
            assert members == pytest.approx(sorted({float(row["Position:final"]) for row in rows(whole / "front.csv")}))
        else:
            means = [int(row["candidate_id"]) for row in rows(out / "evaluations.csv") if row["origin"] == "mean"]
            assert means[-1] in henad.load(out).confirmation["candidate_id"].tolist()
        interrupt(out, 140)


def test_scatter_and_map_draw_a_posterior_without_the_runs_that_it_rejected(tmp_path):
    results = henad.load(search(tmp_path / "out", "abc"))
    particles = results.particles.query("generation == generation.max()")["candidate_id"]
    figures = [figure for name, figure in drawn(results).items() if name.startswith(("scatter", "map"))]
    assert (len(figures), len(particles)) == (6, 20)
    for figure in figures:
        assert figure.rows["config_id"].tolist() == sorted(particles) and "A dot is one particle." in figure.caption


@pytest.mark.parametrize(("algorithm", "words"), [("abc", "at most"), ("nsga2", "about")])
def test_the_time_left_is_only_a_bound_if_the_search_can_end_early(tmp_path, monkeypatch, algorithm, words):
    monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    events = []
    henad.run(tables(algorithm) | {"models": [str(MODELS)]}, tmp_path / "out", on_event=events.append, jit=False)
    first = next(event for event in events if isinstance(event, Progress) and event.done)
    assert dataclasses.replace(first, elapsed_s=60).time_left.startswith(words)


def test_a_confirmed_front_has_each_objective_on_new_seeds(tmp_path):
    out = search(tmp_path / "out", "nsga2", status=0, space=SPACE[:1])
    assert command("confirm", out, "--models", MODELS, "--reps", 32, "--leaders", 6) == 0
    confirmed, again = henad.load(out).confirmation, henad.load(out / "confirmation")
    scores = confirmed.pivot(index="candidate_id", columns="objective", values="confirmed_score")
    scores = scores.loc[confirmed["candidate_id"].unique()]
    medians = again.runs.groupby("config_id")["Position:final"].median()
    assert scores["Position:final"].tolist() == pytest.approx(medians.tolist())
    curves = again.runs.groupby("config_id")[["Position@2", "Position@4", "Position@8"]].mean()
    assert scores["Position:rmse"].tolist() == pytest.approx(np.sqrt(((curves - FIT["values"]) ** 2).mean(axis=1)))
    assert not set(again.runs["seed"]) & set(henad.load(out).runs["seed"]) and confirmed["on_front"].any()


def test_a_posterior_of_single_runs_that_ends_at_its_tolerance(tmp_path, capsys):
    out = search(tmp_path / "out", "abc", budget=10_000, abc={"particles": 300, "tolerance": 1.5})
    assert "too small" not in capsys.readouterr().err
    results = henad.load(out)
    runs, posterior, generations = results.runs, results.posterior, results.generations
    assert runs["seed"].is_unique and len(runs) == generations["evaluations"].sum() < 10_000
    assert generations["tolerance"].iloc[-1] == 1.5 and generations["failed"].sum() == (runs["p"] > 0.5).sum() > 0
    assert list(posterior) == ["drift", "p", "mode", "weight"] and posterior["weight"].sum() == pytest.approx(1)
    before = results.particles.query(f"generation == {len(generations) - 2}")["candidate_id"]
    offered = runs.iloc[[*before, *runs.index[-generations["evaluations"].iloc[-1] :]]]
    accepted = offered.query("status == 'ok' and `Position:rmse` <= 1.5").head(300)
    assert posterior["drift"].tolist() == accepted["drift"].tolist()
    assert generations["accepted"].iloc[-1] == (accepted.index > before.max()).sum() < 300
    assert command("verify", out, "--models", MODELS) == command("summarize", out) == 0
    drift, p, *modes = rows(out / "marginals.csv")
    assert float(drift["median"]) == pytest.approx(0.5, abs=0.1) and float(p["q975"]) < 0.5
    assert [float(mode["mean"]) for mode in modes] == pytest.approx([1 / 3] * 3, abs=0.1)
    before = contents(out)
    search(out, "abc", "--resume", 10_000, abc={"particles": 300, "tolerance": 1.5})
    assert contents(out) == before and manifest(out)["sessions"][-1]["ran"] == 0


def test_two_likelihoods_give_the_exact_posterior_of_a_model_without_noise(tmp_path):
    fits = [FIT | {"distance": "normal", "sd": sd, "name": f"sd{sd}"} for sd in (1, 2)]
    keys = tables("abc", 20_000, space=SPACE[:1], batch_size=200, abc={"particles": 500})
    keys |= {"set": {"noise": 0}, "measure": {"fit": fits}}
    results = henad.load(out := study(tmp_path / "out", 0, "--no-jit", **keys))
    drifts, weights = results.posterior["drift"], results.posterior["weight"]
    assert results.manifest.search.posterior.exact and len(results.runs) < 10_000
    assert drifts @ weights == pytest.approx(0.5, abs=0.015)
    assert (drifts - 0.5) ** 2 @ weights == pytest.approx(1 / (84 * 1.25), rel=0.15)
    assert command("verify", out, "--models", MODELS) == command("report", out) == 0
    band = page_data(out)["posterior"]["predictive"]["Position:sd2"]
    assert band["high"][0] - band["low"][0] == pytest.approx(2 * 1.645 * 2, rel=0.06)

    fits[0] = FIT
    (tmp_path / "spec.toml").write_text(tomli_w.dumps(keys))
    flags = ("--dry-run --models", MODELS, "--spec", tmp_path / "spec.toml")
    assert "adds a likelihood to a plain distance" in cli(*flags, status=1).err


@pytest.mark.parametrize(
    ("keys", "words", "particles"),
    [
        ({"abc": {"particles": 20, "tolerance": 0.01}}, "too small: the tolerance fell to", 20),
        ({"space": [span("p", 0.6, 1)]}, "too small: no generation got past the prior", 0),
    ],
)
def test_a_small_budget_is_said(tmp_path, capsys, keys, words, particles):
    out = search(tmp_path / "out", "abc", budget=80, **keys)
    assert words in capsys.readouterr().err and len(rows(out / "posterior.csv")) == particles
    assert command("report", out) == 0 and words in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("algorithm", "keys", "message"),
    [
        ("abc", {"objective": HIGH}, "needs a distance"),
        ("abc", {"objective": NEAR | {"aggregate": "mean_curve"}}, "never a mean curve"),
        ("abc", {"abc": {}}, "cannot take 1000 particles past the prior"),
        ("cma_es", {"algorithm": "abc"}, "Leave out run.replicates"),
        ("cma_es", {"objectives": [NEAR, HIGH]}, "choose 'nsga2'"),
        ("nsga2", {"objectives": [NEAR]}, "two or more"),
        ("nsga2", {"objectives": [NEAR, NEAR]}, "twice"),
        ("nsga2", {"objectives": [NEAR, HIGH | {"column": "Position:last"}]}, "Position:last"),
    ],
)
def test_mistakes(tmp_path, algorithm, keys, message):
    (tmp_path / "spec.toml").write_text(tomli_w.dumps(tables(algorithm, **keys)))
    assert message in cli("--dry-run --models", MODELS, "--spec", tmp_path / "spec.toml", status=1).err


def test_a_first_run_that_had_to_compile_foretells_no_time():
    assert Progress(1, 120_000, 0, 0, elapsed_s=1.1).time_left == ""
    assert Progress(1, 120_000, 0, 0, elapsed_s=60).time_left.startswith("about")
