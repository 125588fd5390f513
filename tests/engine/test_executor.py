from concurrent.futures import Future

import numpy as np
import pytest

from henad.engine import runner
from henad.engine.batches import BatchScheduler
from henad.engine.executor import Cancel, Resources, Workload
from henad.engine.opening import open_executor
from henad.model.base import Build
from henad.plan.conditions import Test
from henad.plan.folds import Comparison, Fold, Kind
from henad.plan.measure import Protocol, Reducer, Stop
from henad.plan.runs import Outcomes, Runs, RunSource, Status, StopReason
from tests.engine.counter import Counter

both_modes = pytest.mark.parametrize("jit", [True, False])


def compute(configs, protocol, *, ticks=(), jit=True, cancel=None, **resources):
    values = np.array([Counter.schema().values(config) for config in configs])
    ids = np.arange(len(configs))
    runs = Runs(ids, ids, ids, ids, ids.astype(np.uint64), values, np.tile(np.array(ticks, np.uint64), (len(ids), 1)))
    workload = Workload(Counter, Build(jit=jit), protocol, len(runs), values[:1])
    with open_executor(workload, Resources(**resources), cancel or Cancel()) as executor:
        batches = [batch for batch in executor.run(RunSource.of(runs)) if batch]
    assert Runs.join([runs for runs, _ in batches]).run_ids.tolist() == ids.tolist()
    return Outcomes.join([outcomes for _, outcomes in batches])


@both_modes
def test_samples_follow_the_cadence_and_end_on_the_last_tick(jit):
    outcomes = compute([{}], Protocol(warmup=3, steps=10, stats_every=2, series_every=4), jit=jit)
    assert outcomes.series_ticks.tolist() == [3, 7, 11, 13]
    assert outcomes.series_values[-1].tolist() == [13, 39, 52, 65]


def test_each_fold():
    folds = [Reducer(fold.name, 0, Kind(fold)) for fold in Fold if fold not in (Fold.FIRST, Fold.AT)]
    more = [
        Reducer("first", 0, Kind(Fold.FIRST, Comparison(">=", 3))),
        Reducer("never", 0, Kind(Fold.FIRST, Comparison("<", 0))),
        Reducer("window", 0, Kind(Fold.MEAN, start=1, end=2)),
        Reducer("at", 0, Kind(Fold.AT, start=2, end=2)),
    ]
    # The level goes 0, 1, 2, 3, 0, 1.
    outcomes = compute([{}], Protocol(steps=5, reducers=(*folds, *more), actions=(0,)), ticks=[4])
    np.testing.assert_array_equal(outcomes.reducers[0], [1, 0, 3, 7 / 6, 0, 3, 7, 3, np.nan, 1.5, 2])


def test_a_stop_condition_waits_for_its_first_tick_and_skips_later_actions():
    protocol = Protocol(steps=50, series_every=10, stop=Stop((Test(0, Comparison(">", 1)),), 4), actions=(1,))
    outcomes = compute([{}], protocol, ticks=[5])
    assert (outcomes.ticks[0], outcomes.stop_reason[0], outcomes.notes) == (4, StopReason.CONDITION, {})
    assert outcomes.series_ticks.tolist() == [0, 4]


@both_modes
@pytest.mark.parametrize("resources", [{"threads": 1}, {"threads": 4, "concurrent": 1}, {"threads": 3}])
def test_a_failure_ends_one_run_only(jit, resources):
    configs = [{"size": 64, "fail_at": 5}, {"fail_at": -2}, {"nan_at": 2}, {"size": 64}]
    protocol = Protocol(steps=8, series_every=4, reducers=(Reducer("final", 0, Kind(Fold.FINAL)),), actions=(1,))
    outcomes = compute(configs, protocol, ticks=[1], jit=jit, **resources)
    assert outcomes.status.tolist() == [Status.PANICKED, Status.REFUSED, Status.NON_FINITE, Status.OK]
    assert outcomes.ticks.tolist() == [5, 0, 8, 8]
    assert outcomes.series_ticks.tolist() == [0, 4, 5, 0, 4, 8, 0, 4, 8]
    np.testing.assert_array_equal(outcomes.reducers[:, 0], [5, np.nan, 10, 11])
    refusal = "model refused action 'refuse' at tick 1"
    assert outcomes.notes[0].startswith(
        f"{refusal}; while stepping the simulation, the simulation panicked: ValueError: the last cell failed"
    )
    assert outcomes.notes[1] == "while building the model, no such world"
    assert outcomes.notes[2] == f"{refusal}; Level is not finite at tick 2"


def test_a_run_times_out(monkeypatch):
    monkeypatch.setattr(runner, "_OVERTIME_NS", 10**12)  # so that it ends between two ticks, however late
    outcomes = compute([{}], Protocol(steps=2**63, stats_every=2**40, timeout_s=0.01))
    assert outcomes.status[0] == Status.TIMED_OUT
    assert outcomes.notes[0] == f"timed out after 0.01 s at tick {outcomes.ticks[0]}"


def test_many_runs_of_mixed_sizes_come_back_in_order():
    configs = [{"size": 1 + run // 7 % 5, "rate": run} for run in range(3000)]
    outcomes = compute(configs, Protocol(steps=2, reducers=(Reducer("final", 0, Kind(Fold.FINAL)),)), threads=5)
    assert outcomes.reducers[:, 0].tolist() == [run % 10 + 2 * run for run in range(3000)]


def test_lanes_go_far_but_not_without_limit_past_a_slow_run():
    outcome, slow, started = compute([{}], Protocol()), Future(), set()
    outcome.wall_ms[:] = 1000  # so that each batch is one run
    ids = np.arange(6000)

    def submit(runs, first):
        started.add(int(runs.run_ids[0]))
        if runs.run_ids[0] == 0:
            return slow
        (future := Future()).set_result(outcome)
        return future

    batches = BatchScheduler(submit, 2, Cancel(), 10**12).run(RunSource.of(Runs(*[ids] * 7)))
    before = -1
    while before < (before := len(started)):
        assert next(batches) is None
    assert 1000 < len(started) < len(ids)
    slow.set_result(outcome)
    assert [id for batch in batches if batch for id in batch[0].run_ids] == ids.tolist()


def test_uncompiled_rules_get_one_lane():
    workload = Workload(Counter, Build(jit=False), Protocol(), 8, np.array([Counter.schema().values({})]))
    with open_executor(workload, Resources(threads=4), Cancel()) as executor:
        assert executor.layout.cpu_lanes == 1
