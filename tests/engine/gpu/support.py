"""What the GPU tests share."""

import os

import numpy as np
import pytest

from henad.engine.executor import Cancel, Resources, Workload
from henad.engine.gpu.adapters import find_adapter
from henad.engine.opening import open_executor
from henad.errors import HenadError
from henad.model.base import Build
from henad.plan.folds import Fold, Kind
from henad.plan.measure import Reducer
from henad.plan.runs import Outcomes, Runs, RunSource

needs_gpu = pytest.mark.usefixtures("adapter")


@pytest.fixture
def adapter():
    try:
        return find_adapter()
    except HenadError as error:
        if os.environ.get("HENAD_REQUIRE_GPU") == "1":
            raise
        pytest.skip(str(error))


def make_runs(model, configs, action_ticks=None):
    values = np.array([model.schema().values(config) for config in configs])
    ids = np.arange(len(configs))
    seeds = ids.astype(np.uint64) * np.uint64(0xD1342543DE82EF95)
    return Runs(ids, ids, ids, ids, seeds, values, np.array(action_ticks or [[]] * len(ids), np.uint64))


def executor_for(model, runs, protocol, *, cancel=None, must_fit=True, **resources):
    workload = Workload(model, Build(), protocol, len(runs), runs.values, must_fit)
    return open_executor(workload, Resources(**resources), Cancel() if cancel is None else cancel)


def compute(model, configs, protocol, action_ticks=None, **options):
    runs = make_runs(model, configs, action_ticks)
    with executor_for(model, runs, protocol, **options) as executor:
        batches = [batch for batch in executor.run(RunSource.of(runs)) if batch]
    assert Runs.join([runs for runs, _ in batches]).run_ids.tolist() == runs.run_ids.tolist()
    return Outcomes.join([outcomes for _, outcomes in batches])


def every_fold(model):
    columns = range(len(model.schema().stat_columns))
    return tuple(
        Reducer(f"{column}{fold}", column, Kind(fold)) for column in columns for fold in Fold if fold != Fold.FIRST
    )


def assert_same(ours, theirs, rtol=0.0):
    assert ours.notes == theirs.notes
    for name in ("status", "stop_reason", "ticks", "population", "series_rows", "series_ticks"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
    np.testing.assert_allclose(ours.series_values, theirs.series_values, rtol=rtol)
    np.testing.assert_allclose(ours.levels, theirs.levels, rtol=rtol)
    np.testing.assert_allclose(ours.reducers, theirs.reducers, rtol=rtol)
