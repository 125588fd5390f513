"""Counts of what happened since the last sample."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import henad
from henad.engine.incidence import SampledIntervals, interval_counts
from henad.model.stats import NO_VALUE
from tests.engine.gpu.support import adapter as adapter
from tests.report.drawn import drawn
from tests.support import cli


class Births(henad.AgentModel):
    id = "births"
    rate = henad.Float(3.0, min=0)
    born: int
    by_sex: Counter[str]
    stats = {
        "Born": "born",
        "Births": henad.incidence("born"),
        "Sexes": henad.incidence("by_sex", by={"sex": ["f", "m"]}),
        "Girls": lambda model: model.by_sex["f"],
    }

    def init(self):
        self.bear(2)
        self.after(0.5, self.bear, 0)

    def step(self):
        self.bear(self.rng.randrange(int(2 * self.rate) + 1))

    def bear(self, count):
        for _ in range(count):
            self.born += 1
            self.by_sex["f" if self.rng.chance(0.5) else "m"] += 1


class PlainBirths(henad.PlainModel):
    id = "plain_births"
    rate = henad.Float(3.0, min=0)
    stats = Births.stats

    def init(self):
        self.born, self.by_sex = 2, Counter(f=2)

    def step(self, rng):
        children = rng.choice(["f", "m"], rng.integers(2 * self.rate + 1)).tolist()
        self.born += len(children)
        self.by_sex.update(children)


def study(model, out, *, run=None, **tables):
    spec = {"model": model.id, "run": {"steps": 20, "replicates": 3, **(run or {})}, **tables}
    henad.run(spec, out, models=[model])
    return henad.load(out)


def require_rises(series, warmup):
    for _, run in series.groupby("run_id"):
        for count, total in (("Births", "Born"), ("Sexes.total", "Born"), ("Sexes.f", "Girls")):
            expected = np.diff(run[total].to_numpy(float), prepend=np.nan if warmup else 0)
            np.testing.assert_array_equal(run[count].to_numpy(float, na_value=np.nan), expected)


@settings(max_examples=8, deadline=None, derandomize=True, phases=[Phase.generate])
@given(warmup=st.integers(0, 3), every=st.integers(1, 7))
def test_a_count_is_the_rise_of_its_total(warmup, every, tmp_path_factory):
    out = tmp_path_factory.mktemp("births")
    results = study(Births, out, run={"warmup": warmup}, measure={"stats_every": every})
    require_rises(results.series, warmup)
    totals = results.series.groupby("run_id")["Born"]
    assert results.runs["Births:sum"].tolist() == (totals.last() - totals.first() * bool(warmup)).tolist()


def test_a_plain_model_counts_too(tmp_path):
    require_rises(study(PlainBirths, tmp_path, measure={"stats_every": 3}).series, 0)


CONDITIONS = {
    "run": {"steps": 40, "warmup": 1, "replicates": 6, "stop": {"condition": "Births >= 15"}},
    "measure": {"stats_every": 2},
    "change": [{"param": "rate", "times": 1.5, "when": "Births >= 9"}],
}


def test_conditions_see_the_counts_in_a_study_and_in_a_simulation(tmp_path):
    results = study(Births, tmp_path, **CONDITIONS)
    series = results.series
    assert results.runs["change.rate:fired"].nunique() > 1
    for run in results.runs.to_dict("records"):
        rows = series[series["run_id"] == run["run_id"]].set_index("tick").fillna(0)
        assert run["ticks"] == min([*rows.index[rows["Births"] >= 15], 41])
        assert run["change.rate:fired"] == rows.index[rows["Births"] >= 9][0]
        alone = henad.Simulation(Births, seed=run["seed"], changes=CONDITIONS["change"], warmup=1, stats_every=2)
        alone.run_to(run["ticks"])
        assert alone.sample()["Born"] == rows["Born"].iloc[-1]


def test_a_gpu_gives_the_same_counts_stops_and_changes(adapter, tmp_path):
    for tables in (CONDITIONS, {"measure": {"stats_every": 3}}):
        cpu, gpu = (
            study(Births, tmp_path / f"{device}{len(tables)}", execution={"device": device}, **tables)
            for device in ("cpu", "gpu")
        )
        pd.testing.assert_frame_equal(cpu.series, gpu.series)


def test_a_simulation_counts_from_its_last_sample():
    births, ticks = henad.Simulation(Births, seed=1), (4, 4, 5, 11)
    samples = []
    for tick in ticks:
        births.run_to(max(tick - 1, births.tick))
        assert births.sample(cumulative=True)["Births"] == births.sample(cumulative=True)["Born"]
        births.run_to(tick)
        samples.append(births.sample())
    assert samples[0] == samples[1]
    totals = [0, *(sample["Born"] for sample in samples[1:])]
    assert [sample["Births"] for sample in samples[1:]] == [b - a for a, b in itertools.pairwise(totals)]


def test_an_export_and_the_checks(tmp_path):
    cli(f"--models {__file__} births --steps 10 --stats-every 4 --export-stats {tmp_path}/stats.csv")
    require_rises(pd.read_csv(tmp_path / "stats.csv").assign(run_id=0), 0)
    assert henad.check(PlainBirths)


def test_the_report_has_a_panel_for_each_stratum(tmp_path):
    results = study(Births, tmp_path, measure={"stats_every": 2})
    figures = drawn(results)
    assert {name for name in figures if "Sexes" in name} == {"series Sexes.total", "strata Sexes"}
    strata, series = figures["strata Sexes"], results.series
    assert strata.panels[0]["facet"]["sort"] == ["f", "m"]
    for sex, rows in strata.rows.groupby("stratum"):
        assert rows["value"].tolist() == series.groupby("tick")[f"Sexes.{sex}"].median().tolist()
    assert "what happened in the 2 ticks before it" in strata.caption


@given(st.lists(st.lists(st.none() | st.integers(0, 99), min_size=8, max_size=8), min_size=1), st.booleans())
def test_a_table_of_totals_gives_the_counts_that_its_rows_give_one_by_one(rows, is_from_start):
    schema = Births.schema()
    totals = np.array([[NO_VALUE if cell is None else cell for cell in row] for row in rows], float)
    totals, intervals = totals[:, : len(schema.stat_columns)], SampledIntervals(schema, is_from_start=is_from_start)
    one_by_one = [intervals.counts(tick, row) for tick, row in enumerate(totals)]
    np.testing.assert_array_equal(interval_counts(schema, totals, is_from_start=is_from_start), one_by_one)
