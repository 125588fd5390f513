import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from henad.analysis import grouping
from henad.analysis.statistics import QUANTILES, Moments, contrasts, quantiles, quantiles_by_group

cells = st.one_of(st.just(np.nan), st.integers(-1000, 1000).map(lambda value: value / 8))
configs = st.lists(
    st.lists(st.tuples(cells, st.sampled_from(["ok", "non_finite", "panicked"])), min_size=1, max_size=6),
    min_size=1,
    max_size=4,
)


def frame(values, statuses="ok"):
    """`values[config, replicate]` as runs."""
    config_ids, reps = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame({"config_id": config_ids, "rep": reps, "status": statuses, "y": values.ravel()})


def runs_of(drawn):
    rows = [(id, rep, status, value) for id, runs in enumerate(drawn) for rep, (value, status) in enumerate(runs)]
    return pd.DataFrame(rows, columns=["config_id", "rep", "status", "y"])


@given(configs)
def test_quantiles_cover_the_values_of_unfailed_runs(drawn):
    for runs, row in zip(drawn, quantiles(runs_of(drawn), ["y"]).to_dict("records"), strict=True):
        sound = [value for value, status in runs if status != "panicked"]
        values = [value for value in sound if not np.isnan(value)]
        assert (row["runs"], row["n"]) == (len(sound), len(values))
        expected = np.quantile(values or [np.nan], list(QUANTILES.values()))
        assert [row[name] for name in QUANTILES] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("paired", "test"),
    [(True, scipy.stats.ttest_rel), (False, lambda *two: scipy.stats.ttest_ind(*two, equal_var=False))],
)
def test_contrasts_agree_with_scipy(paired, test):
    values = np.random.default_rng(3).normal(size=(3, 7)) * [[1], [2], [5]]
    runs = frame(values).sample(frac=1, random_state=1)
    found = contrasts(runs, runs[runs["config_id"] == 1], ["y"], paired=paired).set_index("config_id")
    assert list(found.index) == [0, 2]
    for id in found.index:
        assert tuple(found.loc[id, ["ci95_low", "ci95_high"]]) == pytest.approx(
            tuple(test(values[id], values[1]).confidence_interval())
        )


def test_a_pair_needs_both_of_its_runs():
    runs = frame(np.array([[1, 2, np.nan, 4, 5], [11, 14, 99, 99, np.nan]]), [*["ok"] * 8, "timed_out", "ok"])
    (row,) = contrasts(runs, runs[runs["config_id"] == 0], ["y"], paired=True).to_dict("records")
    assert (row["n"], row["difference"]) == (2, 11)


@given(st.permutations(range(24)), st.integers(1, 24), st.integers(1, 100))
def test_groups_hold_whole_configs_in_order_whatever_the_order_of_the_rows(order, chunk, group_cells):
    runs = frame(np.arange(24.0).reshape(8, 3)).assign(run_id=range(24))
    chunks = (runs.iloc[order[first : first + chunk]] for first in range(0, 24, chunk))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grouping, "_CELLS_IN_A_GROUP", group_cells)
        with grouping.RunsByConfig(chunks, 3, runs[:0]) as groups:
            assert pd.concat(groups, ignore_index=True).equals(runs)
            assert all(len(group) % 3 == 0 and group.size <= max(group_cells, 15) for group in groups)
            assert groups.of_config(5)["y"].tolist() == [15, 16, 17]


@given(st.lists(st.tuples(st.integers(0, 4), st.floats(-1e300, 1e300) | st.just(np.nan), cells), min_size=1))
def test_statistics_by_group_are_those_of_pandas(rows):
    table, shares = pd.DataFrame(rows, columns=["group", "x", "y"]), list(QUANTILES.values())
    values = table[["x", "y"]]
    grouped = values.groupby(table["group"])
    found = quantiles_by_group(values.to_numpy(), grouped.ngroup().to_numpy(), shares)
    np.testing.assert_allclose(found, [grouped.quantile(share) for share in shares], rtol=1e-12)
    moments = Moments.of(values, table["group"])
    assert (
        moments.n.equals(grouped.count()) and moments.mean.equals(grouped.mean()) and moments.sd.equals(grouped.std())
    )
