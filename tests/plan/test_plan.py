import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from henad.builtin import built_in_models
from henad.errors import HenadError
from henad.plan import sampling, seeds
from henad.plan.fnv import fnv1a
from henad.plan.hashes import schema_hash, search_hash
from henad.plan.plan import Plan
from henad.plan.spec import Spec
from tests.engine.counter import Counter
from tests.support import ROOT

DRAWS = json.loads(Path(__file__).with_name("draws.json").read_text())
OUTBREAK = [{"id": "seed_outbreak", "tick": 5}]


def plan_of(model="sir", **tables):
    return Plan(Spec.from_dict({"model": model, **tables}), built_in_models()[model].schema())


def column(plan, name):
    return plan.configs(np.arange(plan.config_count)).column(plan.targets[name]).tolist()


def test_fnv():
    assert [fnv1a(text) for text in (b"", b"a", b"foobar")] == [
        0xCBF29CE484222325,
        0xAF63DC4C8601EC8C,
        0x85944171F73967E8,
    ]
    long = bytes(range(256)) * 500  # compiled as a whole, but not in halves
    assert fnv1a(long) == fnv1a(long[64000:], fnv1a(long[:64000]))


def test_schema_hashes_are_henads():
    assert {id: f"{schema_hash(model.schema()):016x}" for id, model in built_in_models().items()} == {
        "sir": "6ff1dc3971fd0a96",
        "boids": "ae99f3e0d37c8d3d",
        "game_of_life": "aba7303a467b06bf",
        "ants": "f6eb31e76efdf4cf",
        "virus_network": "77993c7b4047b8bd",
        "team_assembly": "d1724ce65dada5d6",
        "gpu_game_of_life": "461ad8e0d063a398",
        "gpu_sir": "99f14d30367e3743",
        "gpu_boids": "f7328729019009c0",
        "gpu_ants": "b58e8a5a5b6a829e",
    }


def test_a_sweeps_hashes_are_henads_only_under_its_streams():
    tables = {
        "set": {"grid_width": 16, "grid_height": 16},
        "run": {"steps": 20, "replicates": 2},
        "measure": {"stats_every": 5},
        "action": OUTBREAK,
        "block": [{"factors": [{"param": "infection_rate", "values": [0.2, 0.4]}]}],
    }
    plan = plan_of(**tables, seeds={"root": 7, "streams": "henad-0.3"})
    assert (plan.fingerprint, plan.plan_hash) == (0x4A00256F66E9B49D, 0x0DADFC6AB1A4AD68)
    keys = [0x88DAF9687D21C672, 0x50B1C3DF6A727B09, 0xE4D9E0C71B00F2F2, 0x9B5FD5DF945A5889]
    assert plan.run_keys(plan.runs(np.arange(4))).tolist() == keys
    assert plan_of(**tables, seeds={"root": 7}).fingerprint != plan.fingerprint


def test_search_hash():
    search = Spec.from_file(ROOT / "specs/sir_search_pse.toml").search
    del search.space[1:]
    assert search_hash(search, 0x1234, 2) == 0x1512884CC79F9D8E


def test_seeds():
    for scheme, cases in (("common", DRAWS["run_seed"]), ("independent", DRAWS["independent_run_seed"])):
        for case in cases:
            found = seeds.run_seeds(
                int(case["root"]), scheme, np.array([case.get("config_id", 9)]), np.array([case["rep"]])
            )
            assert found.tolist() == [int(case["output"])]
    for case in DRAWS["design_seed"]:
        assert seeds.design_seed(int(case["root"]), case["block"]) == int(case["output"])
    for case in DRAWS["search_seed"]:
        assert seeds.search_seed(int(case["root"])) == int(case["output"])


@pytest.mark.parametrize("case", DRAWS["stepped_range"])
def test_stepped_ranges(case):
    span = {key: case[key] for key in ("min", "max", "step")}
    plan = plan_of(block=[{"factors": [{"param": "infection_rate", "range": span}]}])
    assert column(plan, "infection_rate") == np.float32(case["levels"]).tolist()


def test_a_range_of_doubles_has_the_values_that_a_list_would():
    spec = Spec.from_dict(
        {
            "model": "counter",
            "block": [{"factors": [{"param": "rate", "range": {"min": -0.3, "max": 0.35, "step": 0.1}}]}],
        }
    )
    assert column(Plan(spec, Counter.schema()), "rate") == [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("case", DRAWS["designs"])
def test_sampled_designs(case, compiled, monkeypatch):
    monkeypatch.setattr(sampling, "_LARGE", 0 if compiled else 10**9)
    block = {key: case[key] for key in ("design", "samples", "design_seed", "factors")}
    plan = plan_of(case["model"], action=OUTBREAK if case["model"] == "sir" else [], block=[block])
    for name, expected in zip(case["columns"], zip(*case["configs"], strict=True), strict=True):
        assert column(plan, name) == [
            plan.targets[name].parse(str(value).replace("True", "true").replace("False", "false")) for value in expected
        ]


@given(st.integers(1, 60), st.integers(1, 40), st.integers(0, 2**63 - 1))
def test_a_latin_hypercube_is_even(samples, levels, seed):
    factors = [
        {"param": "infection_rate", "range": {"min": 0, "max": 1}},
        {"param": "grid_width", "range": {"min": 1, "max": levels}},
    ]
    plan = plan_of(block=[{"design": "lhs", "samples": samples, "design_seed": seed, "factors": factors}])
    assert np.allclose(
        np.sort(column(plan, "infection_rate")), (np.arange(samples) + 0.5) / samples, atol=0.501 / samples
    )
    counts = np.bincount(np.array(column(plan, "grid_width"), int), minlength=levels + 1)[1:]
    assert set(counts) <= {samples // levels, -(-samples // levels)}


def test_blocks_follow_each_other_and_a_factorial_changes_its_first_factor_slowest():
    first = {"factors": [{"param": "grid_width", "values": [1, 2]}, {"action": "seed_outbreak", "values": [7, 8, 9]}]}
    second = {"design": "zip", "factors": [{"param": "grid_width", "range": {"min": 5, "max": 6}}]}
    plan = plan_of(action=OUTBREAK, block=[first, second, {}], run={"steps": 8})
    assert column(plan, "grid_width") == [1, 1, 1, 2, 2, 2, 5, 6, 1024]
    assert column(plan, "action.seed_outbreak") == [7, 8, 9, 7, 8, 9, 5, 5, 5]
    assert plan.identities(np.arange(9))[1].tolist() == [0] * 6 + [1, 1, 2]
    assert "last tick 8 in 2 configs (latest tick 9)" in plan.warnings()[0]


RATE = {"param": "infection_rate"}


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"block": [{"factors": [{**RATE, "values": []}]}]}, "factor 'infection_rate': its list of values is empty"),
        ({"block": [{"factors": [{"param": "infection", "values": [1]}]}]}, "did you mean 'infection_rate'"),
        ({"block": [{"factors": [{**RATE, "values": [1.5]}]}]}, "1.5 is outside 0..=1"),
        ({"block": [{"factors": [{**RATE, "range": {"min": 0, "max": 1}}]}]}, "needs a step"),
        ({"block": [{"factors": [{**RATE, "levels": "all"}]}]}, "for a bool or a choice"),
        ({"block": [{"factors": [{**RATE, "values": [1]}] * 2}]}, "varied twice"),
        ({"block": [{"factors": [{**RATE, "values": [1]}]}], "set": {"infection_rate": 1}}, "both fixed and varied"),
        ({"block": [{"factors": [{"action": "x", "values": [1]}]}]}, "unknown action name 'x'"),
        ({"block": [{"design": "lhs", "samples": 3}]}, "at least one factor"),
        ({"block": [{"samples": 3}]}, "does not take `samples`"),
        ({"block": [{"design": "sobol", "samples": 6, "factors": [{**RATE, "values": [1]}]}]}, "power of two"),
        ({"action": OUTBREAK * 2}, "two actions are named"),
        ({"measure": {"stats_every": 2, "series_every": 3}}, "multiple of stats_every"),
        ({"run": {"stop": {"condition": "Sick <= 0"}}}, "expected one of Susceptible, Infected, Recovered"),
        ({"run": {"stepz": 3}}, "run: unknown key 'stepz'.*did you mean 'steps'"),
        ({"action": [{"id": "seed_outbreak", "tick": 2**64}]}, "action.tick: the number does not fit 64 bits"),
        ({"run": {"steps": 3.0}}, "run.steps: expected int, got float"),
        ({"seeds": {"scheme": "comon"}}, "seeds.scheme: unknown value 'comon'.*did you mean 'common'"),
        ({"block": [{"factors": [{"parm": "x"}]}]}, r"block\[0\].factors\[0\]: unknown key 'parm'"),
    ],
)
def test_bad_specs(tables, cause):
    with pytest.raises(HenadError, match=cause):
        plan_of(**tables)
