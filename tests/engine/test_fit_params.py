"""Runs that differ only in a fit's own parameters are computed once."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.engine import fit_params
from henad.engine.executor import Cancel
from henad.plan.records import Records
from henad.plan.runs import Outcomes, Runs, RunSource
from henad.plan.series import Piece, Series
from tests.store.test_remeasure import assert_same


def outcomes_of(runs):
    """They tell which seed, value and action tick each run had."""
    marks = 100 * runs.seeds.astype(int) + 10 * runs.values[:, 0].astype(int) + runs.action_ticks[:, 0].astype(int)
    ticks = np.repeat(marks, lengths := marks % 3)
    series, notes = Series([Piece(ticks, ticks[:, None] / 2)]), {row: str(mark) for row, mark in enumerate(marks)}
    return Outcomes(*[marks] * 6, *[marks[:, None]] * 2, lengths, series, Records.empty(len(runs), 0), notes)


@given(
    st.lists(st.tuples(*[st.integers(0, 1)] * 3, st.floats(0, 1)), min_size=1, max_size=40),
    st.integers(1, 6),
    st.sampled_from([1, 3, 7, 1000]),
    st.none() | st.integers(0, 5),
)
def test_each_run_gets_its_own_outcome_in_order(rows, batch_size, reach, cancelled):
    seeds, ticks, *values = np.array(rows).T
    ids, computed = np.arange(len(rows)), []
    runs = Runs(ids, ids, ids % 2, ids, seeds.astype("u8"), np.column_stack(values), ticks.astype("u8")[:, None])

    def run(source):
        for number, first in enumerate(range(0, source.count, batch_size)):
            batch = source.take(first, min(first + batch_size, source.count))
            assert batch.values.shape[1] == 1
            computed.extend(batch.run_ids.tolist())
            yield None if number == cancelled else (batch, outcomes_of(batch))

    inner, schema = SimpleNamespace(run=run, layout=None, gpu_use=None), SimpleNamespace(params=[0], stat_columns=[])
    protocol = SimpleNamespace(series_rows=fit_params._MOST_HELD_CELLS // reach, level_columns=[], tables=())
    executor = fit_params.FitParamsExecutor(inner, schema, protocol, Cancel())
    batches = list(filter(None, executor.run(RunSource.of(runs))))
    kinds = [(id // reach, *row[:3]) for id, row in enumerate(rows)]
    assert computed == [id for id, kind in enumerate(kinds) if kind not in kinds[:id]]
    lost = [kinds[id] for place, id in enumerate(computed) if place // batch_size == cancelled]
    given_ids = [id for batch, _ in batches for id in batch.run_ids.tolist()]
    assert given_ids == [id for id, kind in enumerate(kinds) if kind not in lost]
    for batch, outcomes in batches:
        expected = outcomes_of(batch)
        np.testing.assert_equal(vars(batch), vars(runs[batch.run_ids]))
        np.testing.assert_equal(vars(outcomes.series.whole()), vars(expected.series.whole()))
        np.testing.assert_equal(*(vars(replace(each, series=0, records=0)) for each in (outcomes, expected)))


class Counted(henad.PlainModel):
    id = "counted"
    rate = henad.Float(1.0)
    stats = {"Total": "total"}

    def init(self):
        self.total = 0.0

    def step(self, rng):
        if self.rate == 3 and self.tick == 2:
            raise ValueError("too fast")
        self.total += self.rate * rng.random()


@pytest.mark.parametrize("order", [1, -1])
def test_a_sweep_over_a_reporting_rate_has_the_tables_of_separate_runs(tmp_path, monkeypatch, order):
    factors = [{"param": "rate", "values": [1, 2, 3]}, {"param": "fit.share", "values": [0.1, 0.2, 0.5, 1]}]
    fit = {"column": "Total", "ticks": [2, 4], "values": [1, 2], "scale": "fit.share"}
    spec = {"model": Counted, "run": {"steps": 9, "replicates": 2, "stop": {"condition": "Total > 3"}}}
    spec |= {"measure": {"fit": [fit]}, "block": [{"factors": factors[::order]}], "execution": {"concurrent": 1}}
    henad.run(spec, tmp_path / "shared")
    monkeypatch.setattr(fit_params, "_MOST_HELD_CELLS", 1)
    henad.run(spec, tmp_path / "separate")
    assert_same(tmp_path / "shared", tmp_path / "separate")
    timings = henad.load(tmp_path / "shared").runs.groupby(["rate", "rep"])["wall_ms"]
    assert timings.size().eq(4).all() and timings.nunique().eq(1).all()
