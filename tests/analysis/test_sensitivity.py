import math
import re

import numpy as np
import pandas as pd
import pytest
from SALib.analyze import sobol

import henad
from henad.analysis import sensitivity
from henad.analysis.sobol_estimates import estimate
from tests.analysis.studies import command, span, study, sweep
from tests.report.drawn import drawn

# The Ishigami function's variance, and its parts, for a = 7 and b = 0.1.
V1, V2, V13 = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * math.pi**8 * 8 / 225
VARIANCE = V1 + V2 + V13


def ishigami(out, samples, *, noise=0, replicates=1, scheme="common", flags="", before=(), **more):
    block = {"design": "sobol", "samples": samples, "factors": [span(x, -math.pi, math.pi) for x in ("x1", "x2", "x3")]}
    measure = {
        "series_every": 0,
        "default_reducers": False,
        "reducers": [{"column": name, "kinds": ["final"]} for name in ("Y", "Constant")],
    }
    tables = {"set": {"noise": noise}, "run": {"steps": 0, "replicates": replicates}, "seeds": {"scheme": scheme}}
    return study(out, flags=flags, model="ishigami", measure=measure, block=[*before, block | more], **tables)


def indices(directory, *others):
    assert command("summarize", directory, *others, "--sobol", "--out", directory) == 0
    return pd.read_parquet(directory / "sobol.parquet")


def test_ishigami_indices_are_the_analytic_ones(tmp_path, capsys):
    before = [{"factors": [{"param": "x1", "values": [1, 2, 3]}]}]
    found = indices(ishigami(tmp_path / "out", 1024, before=before, second_order=True))
    assert found["order"].tolist() == [*["first"] * 3, *["total"] * 3, *["second"] * 3]
    expected = pd.Series([V1, V2, 0, V1 + V13, V2, V13, 0, V13, 0]) / VARIANCE
    assert found["index"].tolist() == pytest.approx(expected.tolist(), abs=0.03)
    assert expected.between(found["ci95_low"], found["ci95_high"]).all()

    convergence = pd.read_parquet(tmp_path / "out" / "sobol_convergence.parquet")
    widths = (convergence["ci95_high"] - convergence["ci95_low"]).groupby(convergence["samples"]).mean()
    assert list(widths.index) == [8, 16, 32, 64, 128, 256, 512, 1024]
    assert widths[1024] < widths[64] / 2
    printed = capsys.readouterr().out
    assert "one replicate cannot show" in printed
    assert "Constant:final: no indices, since it does not vary" in printed


@pytest.mark.parametrize(("scheme", "replicates", "samples"), [("independent", 4, 128), ("common", 100, 8)])
def test_the_share_of_noise_is_the_known_one(tmp_path, scheme, replicates, samples):
    directory = ishigami(tmp_path / "out", samples, noise=3, replicates=replicates, scheme=scheme)
    single, means = indices(directory).loc[0, ["noise_share", "noise_share_of_means"]]
    if scheme == "independent":
        assert (single, means) == pytest.approx((9 / (9 + VARIANCE), 9 / 4 / (9 / 4 + VARIANCE)), abs=0.04)
    else:  # a seed adds the same to every config, which leaves the means' variance alone
        summary = pd.read_parquet(directory / "summary.parquet")
        noise, signal = summary["Y:final:sd"][0] ** 2, summary["Y:final:mean"].var()
        assert (single, means) == pytest.approx((noise / (noise + signal), 0), abs=1e-9)


@pytest.mark.parametrize("batches", [5, 2])
def test_the_indices_are_salibs_and_the_intervals_keep_replicates_whole(tmp_path, monkeypatch, batches):
    monkeypatch.setattr(sensitivity, "_FEWEST_BATCHES", 1)
    monkeypatch.setattr(sensitivity, "_MOST_BATCHES", batches)
    block = {
        "design": "sobol",
        "samples": 16,
        "second_order": True,
        "factors": [span("drift", 0, 1), span("noise", 0, 1)],
    }
    directory = study(tmp_path / "out", model="walk", run={"steps": 3, "replicates": 5}, block=[block])
    found = indices(directory).query("output == 'Position:max'")
    runs = henad.load(directory).runs["Position:max"].to_numpy().reshape(-1, 5)
    theirs = sobol.analyze({"num_vars": 2, "names": ["drift", "noise"]}, runs.mean(axis=1), num_resamples=2, seed=1)
    assert found["index"].tolist() == pytest.approx([*theirs["S1"], *theirs["ST"], theirs["S2"][0, 1]])
    sums = np.array([runs[:, batch::batches].sum(axis=1).reshape(16, -1) for batch in range(batches)])
    ours = estimate(sums, np.bincount(np.arange(5) % batches), 2, common_seeds=True)
    assert [*found["ci95_low"], *found["ci95_high"]] == pytest.approx([*ours.low, *ours.high])


@pytest.mark.parametrize(
    ("samples", "settings", "words"),
    [
        (16, {"replicates": 2}, "16 base samples are too few"),
        (512, {}, "With one seed"),
        (64, {"replicates": 2}, "too wide to rank the factors. Raise `samples`"),
        (
            64,
            {"replicates": 2, "noise": 30, "scheme": "independent"},
            "too wide to rank the factors. Raise `replicates`",
        ),
        (512, {"replicates": 2, "noise": 1}, ""),
    ],
)
def test_intervals_that_cannot_be_read_say_so(tmp_path, capsys, samples, settings, words):
    directory = ishigami(tmp_path / "out", samples, **settings)
    capsys.readouterr()
    (caveat,) = set(indices(directory)["caveat"])
    assert words in caveat
    assert capsys.readouterr().err == (f"warning: Sobol indices of Y:final: {caveat}\n" if words else "")
    assert caveat.replace("`", "") in drawn(henad.load(directory))["sobol Y:final"].caption


def test_shards_give_indices_only_together(tmp_path, capsys):
    shards = [ishigami(tmp_path / f"shard{index}", 16, flags=f"--shard {index}/2") for index in range(2)]
    assert command("summarize", shards[0], "--sobol") == 1
    assert "40 of the design's 80 runs are missing" in capsys.readouterr().err
    assert indices(*shards).equals(indices(ishigami(tmp_path / "whole", 16)))
    assert (shards[0] / "design.csv").read_bytes() == (tmp_path / "whole" / "design.csv").read_bytes()


def test_failed_runs_give_no_indices_and_are_counted(tmp_path, capsys):
    block = {"design": "sobol", "samples": 8, "factors": [span("p", 0, 1), span("drift", 0, 1)]}
    directory = study(tmp_path / "out", status=3, model="walk", run={"steps": 7, "replicates": 2}, block=[block])
    capsys.readouterr()
    for flags, status in ((["--sobol"], 1), ([], 0)):
        assert command("summarize", directory, *flags) == status
        message = capsys.readouterr().err
        assert "no Sobol indices: 16 of 32 configs have failed runs" in message
        assert re.search(r"They lie at p 0\.5\d* to 0\.9\d*\. Narrow", message)
    assert not list(directory.glob("sobol*"))
    assert command("report", directory) == 0
    assert "16 of 32 configs have failed runs" in (directory / "report.html").read_text()


def test_an_output_with_empty_cells_has_no_indices(tmp_path, capsys):
    block = {"design": "sobol", "samples": 8, "factors": [span("drift", -1, 1), span("noise", 0, 1)]}
    measure = {"reducers": [{"column": "Position", "kinds": ["first>2"]}]}
    found = indices(study(tmp_path / "out", model="walk", run={"steps": 7}, measure=measure, block=[block]))
    assert "Position:final" in set(found["output"])
    assert "Position:first>2" not in set(found["output"])
    assert "of 32 runs have no value" in capsys.readouterr().out


def test_a_latin_hypercube_is_refused_from_the_manifest(tmp_path, capsys):
    directory = sweep(tmp_path / "out", "walk --vary drift=0:1 --vary noise=0:1 --sample lhs:32 --steps 1")
    (directory / "runs.csv").write_text("not even read")
    assert command("summarize", directory, "--sobol") == 1
    assert "the manifest records the design lhs" in capsys.readouterr().err
