"""What a study takes from the one that `from` names, besides its table."""

import datetime
import json
import shutil

import pytest

import henad
from tests.analysis.studies import MODELS, command, search, span, study
from tests.explore.test_recorded_searches import tables
from tests.support import manifest, rows

DRIFT = [span("drift", -2, 2)]
RUN = {"model": "walk", "run": {"steps": 1}}


def design(source, **keys):
    return {"design": "table", "from": str(source), **keys}


def configs(out, *columns):
    return [tuple(row[column] for column in columns) for row in rows(out / "runs.csv")]


def sweep(out, **fixed):
    return study(out, set=fixed, block=[{"factors": [{"param": "drift", "values": [1]}]}], **RUN)


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    """On too small a budget."""
    spec = tables("abc", 60, space=DRIFT) | {"set": {"noise": 0.5, "mode": "NA"}}
    change = [{"name": "calm", "param": "noise", "times": 0.5, "tick": 4}]
    return study(tmp_path_factory.mktemp("calibration") / "out", change=change, **spec)


def test_a_design_runs_the_model_that_its_study_ran(tmp_path):
    source = sweep(tmp_path / "source", noise=0, mode="NA", mirrored=True)
    out = study(tmp_path / "out", block=[design(source)], set={"mirrored": False}, **RUN)
    assert configs(out, "noise", "mode", "mirrored", "Position:final") == [("0", "NA", "false", "1")]
    assert manifest(out)["spec"]["set"] == {"noise": 0, "mode": "NA", "mirrored": False}
    assert manifest(out)["spec"]["block"] == [{"design": "table", "factors": [], "table_text": "drift\n1\n"}]


def test_each_design_keeps_its_own_values_where_they_do_not_suit_every_block(tmp_path):
    one, other = sweep(tmp_path / "one", noise=2, p=0.25, mode="NA"), sweep(tmp_path / "other", p=0.25, mode="NA")
    own = {"design": "table", "table_text": "P\n0.5\n"}
    out = study(tmp_path / "out", block=[design(one), design(other), own], **RUN)
    assert configs(out, "noise", "p", "mode") == [("2", "0.25", "NA"), ("1", "0.25", "NA"), ("1", "0.5", "NA")]


def test_another_model_takes_the_values_that_it_has_parameters_for(tmp_path):
    source = sweep(tmp_path / "source", noise=3, mode="NA")
    out = study(tmp_path / "out", model="ishigami", run={"steps": 0}, block=[design(source, columns=["noise"])])
    assert configs(out, "noise") == [("3",)]


@pytest.mark.parametrize("name", ["", "posterior.csv"])
def test_scenarios_run_the_model_as_it_was_fitted_and_repeat_its_warnings(calibration, tmp_path, name, capsys):
    scenarios = [{"name": "As fitted"}, {"name": "Still", "set": {"noise": 0}}]
    draws = {"from": str(calibration / name), "count": 1}
    out = study(tmp_path / "out", draws=draws, scenario=scenarios, set={"mode": "1"}, **RUN)
    assert configs(out, "noise", "mode") == [("0.5", "1"), ("0", "1")]
    said = capsys.readouterr().err
    assert command("report", out) == 0
    for text in (said, (out / "report.html").read_text()):
        assert "This study rests on a calibration that warns: The budget was too small" in text
        assert "The posterior was fitted with mode = NA, but here it is 1." in text
        assert "fitted with change.calm" not in text
    assert configs(out, "change.calm.times", "change.calm.tick") == [("0.5", "4")] * 2


def test_a_sound_calibration_leaves_no_warning(calibration, tmp_path):
    source = shutil.copytree(calibration, tmp_path / "source")
    settled = manifest(source)
    settled["search"]["posterior"] |= {"generations": 9, "tolerance": 1, "effective_size": 500, "unsettled": []}
    (source / "manifest.json").write_text(json.dumps(settled))
    out = study(tmp_path / "out", draws={"from": str(source)}, model="walk", run={"steps": 5})
    assert henad.load(out).plan.warnings() == []


EPIDEMIC = {"model": "sir", "set": {"grid_width": 12, "grid_height": 12}, "run": {"steps": 12, "replicates": 2}}
RATES = [{"factors": [{"param": "infection_rate", "values": [0.2, 0.4]}]}]
WAVE = {"id": "seed_outbreak", "tick": 3}
LOCKDOWN = {"param": "infection_rate", "times": 0.25, "when": "Infected>5", "duration": 4}


def epidemic(out, **tables):
    henad.run(EPIDEMIC | tables, out)
    return out


@pytest.fixture(scope="module")
def locked_down(tmp_path_factory):
    return epidemic(tmp_path_factory.mktemp("source") / "out", block=RATES, action=[WAVE], change=[LOCKDOWN])


@pytest.mark.parametrize("repeated", [{}, {"action": [WAVE], "change": [LOCKDOWN]}])
def test_a_design_gives_its_studys_own_runs_with_its_actions_and_changes(locked_down, tmp_path, repeated):
    out = epidemic(tmp_path / "out", block=[design(locked_down)], **repeated)
    assert configs(out, "run_key", "Infected:mean") == configs(locked_down, "run_key", "Infected:mean")
    plain = epidemic(tmp_path / "plain", block=RATES)
    assert configs(out, "Infected:mean") != configs(plain, "Infected:mean")


def test_a_scenario_alters_adds_to_or_leaves_out_what_it_inherits(locked_down, tmp_path):
    scenarios = [
        {"name": "Stricter", "set": {"change.infection_rate.times": 0.1}},
        {"name": "Twice", "change": [{"param": "infection_rate", "times": 0.5, "tick": 9}]},
        {"name": "None", "without": ["infection_rate", "seed_outbreak"]},
    ]
    out = epidemic(tmp_path / "out", block=[design(locked_down, count=1)], scenario=scenarios)
    found = configs(out, "change.infection_rate.times", "change.infection_rate_2.times", "action.seed_outbreak")
    assert found[::2] == [("0.1", "", "3"), ("0.25", "0.5", "3"), ("", "", "")]

    again = epidemic(tmp_path / "again", block=[design(out)])
    assert [change.label for change in henad.load(again).spec.change] == ["infection_rate"]


def test_only_a_change_with_the_inherited_ones_name_replaces_it(locked_down, tmp_path):
    def amounts(out, **keys):
        change = {"param": "infection_rate", "times": 0.5, "tick": 9} | keys
        epidemic(tmp_path / out, block=[design(locked_down)], change=[change])
        return [change.times for change in henad.load(tmp_path / out).spec.change]

    assert amounts("both", name="later") == [0.25, 0.5] and amounts("own", name="infection_rate") == [0.5]
    with pytest.raises(henad.HenadError, match=r"has a different 'change.infection_rate'. Give this spec's a `name`"):
        amounts("unclear")
    with pytest.raises(henad.HenadError, match="infection_rat'"):
        amounts("misspelt", name="infection_rate", param="infection_rat")


def test_designs_from_studies_with_different_actions_are_refused(locked_down, tmp_path):
    for name, actions, message in (("none", [], "only some of"), ("later", [WAVE | {"tick": 5}], "differ in")):
        other = epidemic(tmp_path / name, block=RATES, action=actions, change=[LOCKDOWN])
        blocks = [design(locked_down), design(other)]
        with pytest.raises(henad.HenadError, match=f"{message} .*'action.seed_outbreak'"):
            epidemic(tmp_path / "out", block=blocks)
    settled = epidemic(tmp_path / "out", block=blocks, action=[WAVE | {"name": "seed_outbreak", "tick": 7}])
    assert set(configs(settled, "action.seed_outbreak")) == {("7",)}


def test_another_model_leaves_out_a_change_that_it_has_no_parameter_for(tmp_path):
    source = study(tmp_path / "source", change=[{"param": "drift", "value": 1, "tick": 0}], **RUN)
    block, scenarios = design(source, columns=["noise"]), [{"name": "All"}, {"name": "Less", "without": ["drift"]}]
    out = study(tmp_path / "out", model="ishigami", run={"steps": 1}, block=[block], scenario=scenarios)
    results = henad.load(out)
    assert results.spec.change == [] and len(results.runs) == 2
    assert results.plan.warnings() == ["The design comes from a study with change.drift, which this model cannot take."]


def test_other_dates_than_the_sources_are_warned_of(tmp_path):
    def dated(day, length):
        return {"model": "walk", "run": {"steps": 1, "start_date": datetime.date(2031, 5, day), "tick_length": length}}

    source = study(tmp_path / "source", block=[{"factors": [{"param": "drift", "values": [1]}]}], **dated(1, "1 day"))
    same, later = (study(tmp_path / f"{day}", block=[design(source)], **dated(day, "24 hours")) for day in (1, 3))
    assert henad.load(same).plan.warnings() == []
    [warning] = henad.load(later).plan.warnings()
    assert warning.endswith("ticks of 1 day from 2031-05-01, but this study has ticks of 1 day from 2031-05-03.")


def dated_run(day, length="1 day"):
    return EPIDEMIC["run"] | {"start_date": datetime.date(2031, 5, day), "tick_length": length}


def test_what_would_fall_on_other_dates_is_refused_until_the_spec_settles_it(tmp_path):
    source = epidemic(tmp_path / "source", run=dated_run(1), block=RATES, action=[WAVE], change=[LOCKDOWN])
    heir = {"run": dated_run(3), "block": [design(source)]}
    with pytest.raises(henad.HenadError, match=r"from 2031-05-03, so its 'action.seed_outbreak' would fall on other"):
        epidemic(tmp_path / "refused", **heir)
    assert not (tmp_path / "refused").exists()

    own = [WAVE | {"name": "seed_outbreak", "tick": datetime.date(2031, 5, 4)}]
    out = epidemic(tmp_path / "own", action=own, **heir)
    assert set(configs(out, "action.seed_outbreak", "change.infection_rate.duration")) == {("1", "4")}
    out = epidemic(tmp_path / "without", scenario=[{"name": "Calm", "without": ["seed_outbreak"]}], **heir)
    assert set(configs(out, "action.seed_outbreak")) == {("",)}
    with pytest.raises(henad.HenadError, match=r"ticks of 6 hours .* 'change.infection_rate' would fall"):
        epidemic(tmp_path / "shorter", action=own, **heir | {"run": dated_run(1, "6 hours")})


def test_a_column_of_ticks_is_not_taken_to_other_dates(tmp_path):
    factors = [*RATES[0]["factors"], {"action": "seed_outbreak", "values": [3, 5]}]
    source = epidemic(tmp_path / "source", run=dated_run(1), block=[{"factors": factors}], action=[WAVE])
    heir = {"run": dated_run(3), "action": [WAVE | {"name": "seed_outbreak", "tick": 1}]}
    with pytest.raises(henad.HenadError, match=r"column 'action.seed_outbreak' would stand for other dates"):
        epidemic(tmp_path / "out", block=[design(source)], **heir)
    out = epidemic(tmp_path / "out", block=[design(source, columns=["infection_rate"])], **heir)
    assert set(configs(out, "action.seed_outbreak")) == {("1",)}


@pytest.mark.parametrize("goal", ["minimize", "maximize"])
def test_leaders_come_in_the_order_of_their_confirmed_scores(tmp_path, goal):
    objective = {"column": "Position:final", "goal": goal}
    source = search(tmp_path / "source", "random", space=DRIFT, objective=objective)
    assert command("confirm", source, "--models", MODELS, "--leaders", 6, "--reps", 4) == 0
    leaders = source / "confirmation/leaders.csv"
    scores = henad.load(source).confirmation.assign(confirmed_score=[2, 5, None, 1, 4, 3])
    scores.to_csv(leaders, index=False)
    drifts = [row["drift"] for row in rows(source / "best.csv")]
    order = [3, 0, 5, 4, 1][:: 1 if goal == "minimize" else -1]
    out = study(tmp_path / "out", block=[design(source, count=7)], **RUN)
    assert configs(out, "drift") == [(drifts[rank],) for rank in (*order, 2, 6)]


def test_the_members_that_fell_off_a_front_come_last(tmp_path):
    source = study(tmp_path / "source", **tables("nsga2", 48, space=DRIFT))
    assert command("confirm", source, "--models", MODELS, "--leaders", 2, "--reps", 4) == 0
    front, confirmed = rows(source / "front.csv"), henad.load(source).confirmation
    stays = (confirmed["candidate_id"] == int(front[-1]["candidate_id"])).map({True: "true", False: "false"})
    confirmed.assign(on_front=stays).to_csv(source / "confirmation/leaders.csv", index=False)
    expected = [front[-1], *front[1:-1], front[0]]
    out = study(tmp_path / "out", block=[design(source)], **RUN)
    assert configs(out, "drift") == list(dict.fromkeys((row["drift"],) for row in expected))
