"""`henad verify`, `henad replay` and `henad confirm`."""

import csv
import json
import shlex
import shutil
import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import henad
from henad.engine.picture import draw
from henad.kernels.kernel import View
from henad.study.score_intervals import median_interval
from tests.support import ROOT, SMALL, TIMING, cli, computed, manifest, rows, subcommand, tables

OWN_MODEL = """
from pathlib import Path

import henad

Path("model-ran").touch()

class Decay(henad.GridModel):
    id = "decay"
    chance = henad.Float(0.2, min=0, max=1)
    stats = {"Left": henad.count(1)}

    def init(self, rng):
        return 1

    def step(self, cell, neighbours, rng):
        return 0 if rng.random() < self.chance else cell
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    flags = "--set initial_infected_pct=0.05 --vary infection_rate=0.1,0.3 --act seed_outbreak@4 --reps 3 --steps 12"
    cli(SMALL, flags, "--series-every 4 --out", folder / "sweep")
    spec = henad.Spec.from_file(ROOT / "specs/sir_search_genetic.toml")
    spec.search.max_evaluations = 70
    henad.run(spec, folder / "search")
    return folder


@settings(max_examples=60)
@given(study=st.sampled_from(["sweep", "search"]), data=st.data())
def test_verify_finds_any_one_altered_cell(studies, tmp_path_factory, study, data):
    copy = shutil.copytree(studies / study, tmp_path_factory.mktemp("altered"), dirs_exist_ok=True)
    path = data.draw(st.sampled_from([name for name, table in tables(copy).items() if table]).map(copy.joinpath))
    table = list(csv.reader(path.read_text().splitlines()))
    row = data.draw(st.integers(1, len(table) - 1))
    column = data.draw(st.sampled_from([place for place, name in enumerate(table[0]) if name not in (*TIMING, "note")]))
    cell = table[row][column]
    first = next((place for place, character in enumerate(cell) if character in "123456789"), None)
    table[row][column] = (
        cell + "1" if first is None else cell[:first] + str(int(cell[first]) % 9 + 1) + cell[first + 1 :]
    )
    path.write_text("".join(",".join(cells) + "\n" for cells in table))
    assert ".csv" in subcommand("verify --all", copy, status=1).err


def test_verify_names_the_cell_and_says_what_it_checked(studies, tmp_path):
    assert "4 runs computed again" in subcommand("verify --sample 4", studies / "sweep").out
    assert "280 runs computed again" in subcommand("verify --all", studies / "search").out
    copy = shutil.copytree(studies / "sweep", tmp_path / "copy")
    sample = rows(copy / "series.csv")[5]
    line = ",".join(sample.values())
    altered = ",".join({**sample, "Recovered": str(int(sample["Recovered"]) + 1)}.values())
    (copy / "series.csv").write_text((copy / "series.csv").read_text().replace(line, altered))
    assert "run 1: 'Recovered' at tick 4 in series.csv is" in subcommand("verify --all", copy, status=1).err
    assert "'Recovered' at tick 4" in subcommand("replay", copy, "1", status=1).err


def test_replay_draws_the_run_and_prints_its_command(studies, tmp_path):
    run = rows(studies / "sweep/runs.csv")[4]
    command = subcommand("replay", studies / "sweep", "4 --size 32").out
    pixels = np.array(Image.open("run-4.png"))
    assert pixels.shape == (32, 32, 3) and (pixels == (228, 55, 72)).all(axis=2).sum() == 4 * int(run["Infected:final"])
    cli(shlex.join(shlex.split(command)[1:]))
    assert rows("run.csv")[-1]["Infected"] == run["Infected:final"]

    subcommand("replay", studies / "sweep", "4 --out film.gif --frames 4")
    assert Image.open("film.gif").n_frames == 4
    assert "has no run 6" in subcommand("replay", studies / "sweep", "6", status=1).err


def test_replay_draws_a_network(tmp_path):
    cli("virus_network --set num_agents=30 --steps 0 --out net")
    subcommand("replay net 0")
    colors = {color for _, color in Image.open("run-0.png").getcolors(10_000)}
    assert {(0, 122, 245), (228, 55, 72)} <= colors and len(colors) > 3  # both states, the background and edges


def test_a_grid_of_real_numbers_is_shaded():
    pixels = np.array(draw(View(grid=np.array([[-1.5, 0.5, 2.5, np.nan]])), 4))[0].tolist()
    assert pixels == [[68, 1, 84], [32, 143, 140], [250, 230, 34], [216, 216, 216]]  # viridis, and grey for no value


def test_a_directorys_model_runs_only_when_it_is_trusted_and_unchanged(tmp_path):
    file, ran = tmp_path / "decay.py", tmp_path / "model-ran"
    file.write_text(OWN_MODEL)
    study = "--models decay.py decay --set grid_width=8 --set grid_height=8 --steps 3 --json"
    cli(study, "--out out")
    ran.unlink()
    assert "--trust-stored-model" in subcommand("verify out", status=1).err
    subcommand("verify --sample 0 out")
    assert not ran.exists()
    subcommand("verify --trust-stored-model out")
    assert "--models decay.py" in subcommand("replay --models decay.py out 0").out

    file.write_text(OWN_MODEL + "# a harmless edit\n")
    assert "digest differs" in subcommand("verify --models decay.py out", status=1).err
    assert "--accept-changed-model" in cli(study, "--reps 2 --resume --out out", status=1).err
    assert "code or data files have changed" in cli(study, "--reuse out --out new").err
    assert "code or data files have changed" in cli("--merge out new --out merged", status=1).err
    assert computed(cli(study, "--reps 2 --resume --accept-changed-model --out out")) == [1]
    assert "mixed" in subcommand("verify --trust-stored-model out").out

    fields = manifest("out")
    fields["extensions"]["model_file"] = "../../decay.py"
    (tmp_path / "out/manifest.json").write_text(json.dumps(fields))
    assert "leads outside" in subcommand("verify --trust-stored-model out", status=1).err


def test_confirm_scores_the_leaders_on_new_seeds(studies, tmp_path):
    search = shutil.copytree(studies / "search", tmp_path / "search")
    subcommand("confirm --leaders 3 --reps 5", search)
    result = subcommand("confirm --leaders 3 --reps 9", search)
    assert "15 runs skipped" in result.err
    runs, leaders = rows(search / "confirmation/runs.csv"), rows(search / "confirmation/leaders.csv")
    assert not {run["seed"] for run in runs} & {run["seed"] for run in rows(search / "runs.csv")}
    assert len(leaders) == 3
    for config, (leader, best) in enumerate(zip(leaders, rows(search / "best.csv"), strict=False)):
        own = runs[9 * config : 9 * config + 9]
        assert {run["infection_rate"] for run in own} == {best["infection_rate"]}
        assert (leader["candidate_id"], leader["search_score"]) == (best["candidate_id"], best["pooled_objective"])
        score = statistics.median(float(run["Infected:argmax"]) for run in own)
        assert float(leader["ci95_low"]) <= float(leader["confirmed_score"]) == score <= float(leader["ci95_high"])
    assert "confirms 3 leaders" in subcommand("confirm --leaders 4 --reps 9", search, status=1).err
    assert "no winner" in subcommand("confirm", studies / "sweep", status=1).err


@pytest.mark.parametrize(("count", "ranks"), [(6, (1, 6)), (9, (2, 8)), (20, (6, 15)), (100, (40, 61))])
def test_the_interval_of_a_median_has_the_textbook_ranks(count, ranks):
    assert median_interval(list(range(count, 0, -1))) == ranks
