import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.errors import HenadError
from henad.plan.plan import Plan
from henad.plan.spec import Spec
from henad.search import method_of
from henad.search.genes import reflect
from tests.engine.counter import Counter
from tests.support import ROOT, manifest, rows

TRACES = json.loads(Path(__file__).with_name("traces.json").read_text())


def example(name, streams, **pse):
    spec = Spec.from_file(ROOT / f"specs/sir_search_{name}.toml")
    spec.seeds.streams = streams
    for key, value in pse.items():
        setattr(spec.search.pse, key, value)
    return spec


@pytest.mark.parametrize(
    ("streams", "leaders"),
    [
        ("henad-0.3", [(442, 165, 8), (429, 155, 8), (344, 147.5, 8), (409, 130, 12), (347, 127.5, 8)]),
        ("keyed", [(461, 195, 4), (462, 195, 4), (465, 195, 4)]),
    ],
)
def test_the_genetic_example(tmp_path, streams, leaders):
    henad.run(example("genetic", streams), tmp_path)
    columns = ("candidate_id", "pooled_objective", "pooled_replicates")
    assert [
        tuple(float(row[name]) for name in columns) for row in rows(tmp_path / "best.csv")[: len(leaders)]
    ] == leaders


@pytest.mark.parametrize(
    ("streams", "initial", "cells"), [("henad-0.3", 256, 298), ("henad-0.3", 1200, 167), ("keyed", 256, 299)]
)
def test_the_pse_example(tmp_path, streams, initial, cells):
    ended = henad.run(example("pse", streams, initial_samples=initial), tmp_path)
    assert ended.standing.filled_cells == len(rows(tmp_path / "archive.csv")) == cells


@pytest.mark.parametrize("trace", TRACES["small_searches"], ids=lambda trace: trace["what"])
def test_small_searches(tmp_path, trace):
    spec = Spec.from_dict(trace["spec"])
    spec.seeds.streams = "henad-0.3"
    henad.run(spec, tmp_path)

    def candidate(row):
        parents = [int(row[key]) for key in ("first_parent_id", "second_parent_id") if row[key]]
        repeated = int(row["reevaluated_id"]) if row["reevaluated_id"] else None
        values = [float(row[factor.column]) for factor in spec.search.space]
        score = [float(row["x"]), float(row["y"])] if spec.search.pse else float(row["objective"])
        return [
            int(row["candidate_id"]),
            int(row["batch"]),
            row["origin"],
            parents,
            repeated,
            int(row["replicate_offset"]),
            values,
            score,
        ]

    assert [candidate(row) for row in rows(tmp_path / "evaluations.csv")] == trace["candidates"]
    if spec.search.pse:
        archive = [
            [int(row[key]) for key in ("x_index", "y_index", "hits", "candidate_id")]
            for row in rows(tmp_path / "archive.csv")
        ]
        assert archive == trace["archive_xindex_yindex_hits_exemplar"]
        assert list(manifest(tmp_path)["search"]["axis_ranges"].values()) == [
            *trace["axis_ranges"][0],
            *trace["axis_ranges"][1],
        ]
    else:
        ranking = [
            [float(row[key]) for key in ("candidate_id", "pooled_objective", "pooled_replicates")]
            for row in rows(tmp_path / "best.csv")
        ]
        assert ranking == trace["ranking_id_objective_replicates"]


def test_reflect():
    assert [reflect(case["input"]) for case in TRACES["reflect"]] == [case["output"] for case in TRACES["reflect"]]


def method(algorithm, space, budget=200, batch_size=10, replicates=2):
    search = {"algorithm": algorithm, "max_evaluations": budget, "batch_size": batch_size, "space": space}
    if algorithm == "pse":
        search["pse"] = {axis: {"column": "Level:max", "cells": 4} for axis in ("x_axis", "y_axis")}
    else:
        search["objective"] = {"column": "Level:max", "goal": "minimize"}
    plan = Plan(Spec.from_dict({"model": "counter", "search": search}), Counter.schema())
    return method_of(plan.search, replicates)


RATE = [{"param": "rate", "range": {"min": -5, "max": 5}}]


@pytest.mark.parametrize("algorithm", ["random", "hill_climb", "genetic"])
def test_ask_and_tell_find_a_minimum(algorithm):
    search = method(algorithm, RATE)
    while batch := search.ask():
        search.tell([[[(search.config(candidate)["rate"] - 2) ** 2]] * 2 for candidate in batch])
    assert search.config(search.candidates[search.best()])["rate"] == pytest.approx(2, abs=0.1)


@given(
    algorithm=st.sampled_from(["random", "hill_climb", "genetic", "pse"]),
    levels=st.integers(1, 4),
    budget=st.integers(1, 90),
    batch_size=st.integers(1, 9),
    seed=st.integers(0, 99),
)
def test_every_method_spends_its_budget_exactly_in_a_tiny_space(algorithm, levels, budget, batch_size, seed):
    search, draw = (
        method(algorithm, [{"param": "size", "range": {"min": 1, "max": levels}}], budget, batch_size),
        np.random.default_rng(seed),
    )
    while batch := search.ask():
        assert len(batch) <= batch_size
        search.tell(draw.choice([0, 1, 2, np.nan], (len(batch), 2, len(search.search.watched))))
    assert [candidate.id for candidate in search.candidates] == list(range(budget))
    if algorithm != "pse":
        assert search.best() == search.ranking()[0]
    if algorithm in ("hill_climb", "genetic"):
        assert len(search.scores) <= levels


def test_calls_out_of_order():
    search = method("random", RATE)
    with pytest.raises(HenadError, match="last asked for"):
        search.tell(np.zeros((0, 2, 1)))
    search.ask()
    with pytest.raises(HenadError, match="before asking"):
        search.ask()
