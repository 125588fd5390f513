"""Studies whose plain figures would mislead: confounded tables, windows cut short, values outside a histogram."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.plan.conditions import Test
from henad.plan.folds import Comparison, Fold, Kind
from henad.plan.measure import Protocol, Reducer, Stop
from tests.analysis.studies import command, study, sweep
from tests.report.drawn import drawn

FINAL, WINDOW = "Position:final", "Position:mean@2..7"


def table(out, rows, header="drift,noise"):
    text = "\n".join([header, *(",".join(map(str, row)) for row in rows)])
    block = {"design": "table", "table_text": text}
    return henad.load(study(out, model="walk", run={"steps": 4, "replicates": 6}, block=[block]))


def test_a_curve_keeps_the_runs_that_have_stopped(tmp_path):
    (file := tmp_path / "fuse.py").write_text(
        "import henad\n"
        "class Fuse(henad.PlainModel):\n"
        "    id, stats = 'fuse', {'Left': 'left', 'Burnt': henad.incidence('burnt')}\n"
        "    def init(self, rng): self.left, self.burnt = int(rng.integers(1, 12)), 0\n"
        "    def step(self): self.left, self.burnt = self.left - 1, self.burnt + 1\n"
    )
    run = {"steps": 20, "replicates": 9, "stop": {"condition": "Left <= 0"}}
    henad.run({"model": "fuse", "models": [file], "run": run}, tmp_path / "out")
    results = henad.load(tmp_path / "out")
    lengths, figures = results.runs["ticks"].to_numpy(), drawn(results)
    left, burnt = (figures[f"series {stat}"].rows for stat in ("Left", "Burnt"))
    ticks = range(lengths.max() + 1)
    assert left["value"].tolist() == [np.median((lengths - tick).clip(0)) for tick in ticks]
    assert burnt["value"].tolist()[1:] == [np.median(lengths >= tick) for tick in ticks[1:]]
    assert left["runs"].tolist() == [(lengths >= tick).sum() for tick in ticks]
    assert "stays at its last sample" in figures["series Left"].caption
    assert "counts nothing more" in figures["series Burnt"].caption


def test_a_pooled_interval_is_students_over_the_replicates_means(tmp_path):
    results = henad.load(sweep(tmp_path / "out", "luck --vary a=0,1 --vary b=0:3 --reps 7 --steps 0", status=3))
    rows = drawn(results, outputs=["Y:final"])["response Y:final block 0 a"].rows
    means = results.runs.groupby(["a", "rep"])["Y:final"].mean().unstack()
    assert (rows["high"] - rows["value"]).tolist() == pytest.approx(scipy.stats.t.ppf(0.975, 6) * means.sem(axis=1))


@pytest.mark.parametrize(
    "rows", [[(0, 1), (1, 1), (1, 2)], [(0, 1), (1, 1), (1, 2), (0, 1)]], ids=["distinct", "with a repeated row"]
)
def test_a_table_whose_columns_vary_together_is_drawn_as_contrasts(tmp_path, rows):
    results = table(tmp_path / "out", rows)
    figures = drawn(results, outputs=[FINAL])
    assert not [name for name in figures if name.startswith(("response", "heatmap"))]
    figure, values = figures[f"contrasts {FINAL} block 0"], results.runs[FINAL].to_numpy().reshape(len(rows), -1)
    assert figure.rows["value"].tolist() == pytest.approx((values[1:] - values[0]).mean(axis=1))
    assert "columns vary together" in figure.caption


def test_a_long_confounded_table_says_how_many_rows_are_drawn(tmp_path):
    figure = drawn(table(tmp_path / "out", [(row / 8, row / 16) for row in range(40)]), outputs=[FINAL])
    assert "Of its 40 rows, 24 are drawn" in figure[f"contrasts {FINAL} block 0"].caption


def test_a_balanced_fraction_of_a_factorial_keeps_its_response(tmp_path):
    half = [(drift, noise, drift == noise) for drift, noise in itertools.product([0, 1], repeat=2)]
    results = table(tmp_path / "out", [(*row[:2], str(row[2]).lower()) for row in half], "drift,noise,mirrored")
    rows = drawn(results, outputs=[FINAL])[f"response {FINAL} block 0 drift"].rows
    assert rows["value"].tolist() == pytest.approx(results.runs.groupby("drift")[FINAL].mean())


@given(st.integers(0, 6), st.integers(0, 12), st.integers(1, 5), st.integers(0, 20), st.integers(0, 20))
def test_a_window_ends_at_its_last_sample(warmup, steps, every, start, length):
    reducer = Reducer("window", 0, Kind(Fold.MEAN, start=start, end=start + length))
    protocol = Protocol(warmup, steps, every, stop=Stop((Test(0, Comparison("<", 0)),), 0), reducers=(reducer,))
    samples = [tick for tick in (*range(warmup, warmup + steps, every), warmup + steps) if 0 <= tick - start <= length]
    assert protocol.windows == ({"window": samples[-1]} if samples else {})


def test_runs_that_a_stop_condition_cuts_in_a_window_are_counted(tmp_path, capsys):
    design = "--vary drift=0,1,3 --vary noise=1,2 --reps 9 --steps 10 --stats-every 2"
    directory = sweep(tmp_path / "out", f"walk {design} --stop 'Position >= 6' --reduce {WINDOW}")
    results = henad.load(directory)
    cut = (results.runs["ticks"] < 6).groupby(results.runs["config_id"]).sum()
    assert 0 < cut.sum() < (results.runs["stop_reason"] == "condition").sum()
    assert results.summary[f"{WINDOW}:cut"].tolist() == cut.tolist()

    words = f"ended {cut.sum()} of 54 runs before the end of the window"
    for name in ("summarize", "report"):
        capsys.readouterr()
        assert command(name, directory) == 0
        assert words in capsys.readouterr().err
    assert words in (directory / "report.html").read_text()
    quantiles, contrasts = (pd.read_parquet(directory / f"{name}.parquet") for name in ("quantiles", "contrasts"))
    assert quantiles.groupby("output")["cut"].sum().loc[lambda counts: counts > 0].to_dict() == {WINDOW: cut.sum()}
    contrasts = contrasts[contrasts["output"] == WINDOW]
    assert contrasts[["cut", "baseline_cut"]].to_numpy().tolist() == [[own, cut[0]] for own in cut[1:]]

    figures = drawn(results, outputs=[WINDOW, FINAL], configs=list(range(6)))
    assert figures[f"response {WINDOW} block 0 drift"].rows["cut"].tolist() == np.reshape(cut, (3, 2)).sum(1).tolist()
    for name, figure in figures.items():
        assert (f"cut the window short in {cut.sum()} of 54 runs" in figure.caption) == (WINDOW in name), name


def test_the_report_shows_the_values_outside_a_histograms_edges(tmp_path):
    directory = sweep(tmp_path / "out", "sizes --steps 2 --no-jit")
    assert command("report", directory) == 0
    page = (directory / "report.html").read_text()
    assert "Size: 3 of the 12 values in the series (25%) lie outside the edges [0, 4)" in page
    figures = drawn(henad.load(directory))
    assert figures["series Size.outside"].rows["value"].tolist() == [0, 1, 2]
    assert "Wide: " not in page
    assert "series Wide.outside" not in figures
