"""Runs that share their start give what they give alone, and the start is computed once."""

import collections

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henad.engine import common_starts
from henad.engine.branches import courses_of
from henad.plan.plan import Plan
from henad.plan.runs import Outcomes, Status
from henad.plan.spec import Spec
from tests.engine.snapshots.outbreak import Outbreak
from tests.engine.snapshots.support import NEVER, comparable, compute, plan_of, runs_of


@pytest.fixture(autouse=True)
def however_short(monkeypatch):
    monkeypatch.setattr(common_starts, "BRANCHING_MS", 0)


def alone(plan, runs):
    return Outcomes.join([compute(plan, runs[row : row + 1], threads=1) for row in range(len(runs))])


ticks = st.sampled_from([0, 3, 4, 9, 12, 22, 23, NEVER])
courses = st.fixed_dictionaries(
    {
        "action_ticks": st.tuples(ticks, ticks, st.sampled_from([2, 2, 9])),
        "change_ticks": st.tuples(ticks, st.just(NEVER), ticks),
        "change_ends": st.tuples(st.sampled_from([12, 15, NEVER]), st.sampled_from([3, 3, 0]), st.sampled_from([2, 5])),
        "change_values": st.tuples(st.sampled_from([0.5, 0.5, 0]), st.sampled_from([0.9, 0.1, np.inf]), st.just(1.0)),
    }
)


@settings(max_examples=60)
@given(
    base=courses,
    edits=st.lists(st.tuples(st.sampled_from([1, 1, 2]), courses, st.integers(0, 3), st.integers(0, 2)), max_size=7),
    run=st.sampled_from([{}, {"warmup": 3}, {"stop": {"condition": "Ill > 12"}}]),
    stats_every=st.sampled_from([1, 2]),
    fail_at=st.sampled_from([-1, -1, 10]),
    threads=st.sampled_from([1, 3]),
)
@pytest.mark.slow
def test_the_outcomes_are_those_of_each_run_alone(base, edits, run, stats_every, fail_at, threads):
    """Each run differs from the first in one cell, so that they share long starts."""
    columns, seeds = {name: [list(row)] for name, row in base.items()}, [1]
    for seed, other, column, slot in edits:
        seeds.append(seed)
        for number, (name, rows) in enumerate(columns.items()):
            rows.append(list(rows[-1 if slot else 0]))
            if number == column:
                rows[-1][slot] = other[name][slot]
    plan = plan_of(run=run, measure={"stats_every": stats_every}, fail_at=fail_at, rate=0.6)
    runs = runs_of(plan, seeds, **columns)
    np.testing.assert_equal(comparable(compute(plan, runs, threads=threads)), comparable(alone(plan, runs)))


def steps_taken(caplog, plan, runs, **resources):
    caplog.clear()
    outcomes = compute(plan, runs, **resources)
    assert (outcomes.status == Status.OK).all()
    return collections.Counter(int(each.message) for each in caplog.records if each.name == "outbreak")


@pytest.mark.parametrize("threads", [1, 4])
def test_each_tick_of_a_common_start_is_stepped_once(caplog, threads):
    plan, ticks = plan_of(is_counted=True), [(5, NEVER), (NEVER, 5), (5, 12), (15, NEVER), (NEVER, NEVER)]
    runs = runs_of(plan, [1, 2, 3] * 5, action_ticks=[(*pair, 1) for pair in ticks for _ in range(3)])
    per_seed = [1] * 5 + [2] * 7 + [3] * 3 + [4] * 5  # the first two fire the same action from different slots
    assert steps_taken(caplog, plan, runs, threads=threads) == {tick: 3 * n for tick, n in enumerate(per_seed)}


def test_runs_part_where_a_condition_first_holds(caplog):
    plan = plan_of(is_counted=True, rate=0.9)
    runs = runs_of(plan, [1] * 3, change_values=[(0.5, value, 0.5) for value in (0.1, 0.2, 0.3)])
    outcomes = compute(plan, runs[:1])
    fired = int(outcomes.series_ticks[outcomes.series_values[:, 0] > 4][0])
    assert 0 < fired < 15
    assert steps_taken(caplog, plan, runs) == {tick: 1 if tick < fired else 3 for tick in range(20)}


def test_runs_part_where_their_products_may_be_rounded_differently():
    changes = [{"param": "stay", "name": name, "times": 1, "tick": 1} for name in "ab"]
    plan = Plan(Spec.from_dict({"model": "outbreak", "run": {"steps": 20}, "change": changes}), Outbreak.schema())
    assert 3.5 * 0.1 * 0.9 != 3.5 * 0.9 * 0.1
    runs = runs_of(plan, [1, 1], change_ticks=[(3, 5), (5, 3)], change_values=[(0.1, 0.9), (0.9, 0.1)])
    one, other = courses_of(runs, plan.protocol)
    assert one.parts_from(other) == 5


def test_without_the_memory_each_run_goes_alone(caplog):
    plan = plan_of(is_counted=True)
    runs = runs_of(plan, [1] * 3, action_ticks=[(tick, 1, 1) for tick in (10, 11, 12)])
    assert steps_taken(caplog, plan, runs, memory=1000) == dict.fromkeys(range(20), 3)
