"""Log scales and named distributions."""

import hashlib
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import henad
from henad.errors import HenadError
from henad.plan import portable
from henad.plan.hashes import search_hash
from henad.plan.plan import Plan
from henad.plan.spec import Spec
from tests.support import ROOT, SMALL, cli, rows, subcommand


class Knobs(henad.PlainModel):
    id = "knobs"
    free = henad.Float(0.5)
    share = henad.Float(0.5, min=0, max=1)
    single = henad.Float32(0.5)
    count = henad.Int(5, min=1, max=100_000)
    stats = {"Free": lambda self: self.free}

    def init(self):
        pass

    def step(self):
        pass


def plan_of(**tables):
    return Plan(Spec.from_dict({"model": "knobs", **tables}), Knobs.schema())


def values(param="free", design="factorial", samples=None, **levels):
    plan = plan_of(block=[{"design": design, "samples": samples, "factors": [{"param": param, **levels}]}])
    return plan.configs(np.arange(plan.config_count)).column(plan.targets[param])


def search_over(param="free", **levels):
    objective = {"column": "Free:final", "goal": "minimize"}
    space = [{"param": param, **levels}]
    search = {"algorithm": "random", "max_evaluations": 1, "batch_size": 1, "objective": objective, "space": space}
    return plan_of(search=search).search


def log_range(low, high, step=None):
    return {"min": low, "max": high, "step": step, "scale": "log"}


DISTRIBUTIONS = [
    ({"name": "normal", "mean": -3, "sd": 0.5}, stats.norm(-3, 0.5)),
    ({"name": "normal", "mean": 0, "sd": 2, "min": 9}, stats.truncnorm(4.5, np.inf, 0, 2)),
    ({"name": "normal", "mean": 0, "sd": 2, "min": -1, "max": 3}, stats.truncnorm(-0.5, 1.5, 0, 2)),
    ({"name": "lognormal", "meanlog": -1, "sdlog": 2}, stats.lognorm(2, scale=math.exp(-1))),
    ({"name": "gamma", "shape": 0.05, "scale": 3}, stats.gamma(0.05, scale=3)),
    ({"name": "gamma", "shape": 4000, "rate": 8}, stats.gamma(4000, scale=1 / 8)),
    ({"name": "beta", "alpha": 0.5, "beta": 0.5}, stats.beta(0.5, 0.5)),
    ({"name": "beta", "alpha": 2, "beta": 900}, stats.beta(2, 900)),
]


@pytest.mark.parametrize(("distribution", "reference"), DISTRIBUTIONS)
def test_quantiles_are_scipys(distribution, reference):
    shares = np.linspace(0, 1, 5001)
    found = search_over(distribution=distribution).space[0].decode(shares)
    assert np.abs(reference.cdf(found) - shares).max() < 1e-6 and (np.diff(found) >= 0).all()


@pytest.mark.parametrize("name", ["normal", "lognormal", "gamma", "beta"])
def test_each_takes_a_mean_and_an_sd(name):
    drawn = values(design="lhs", samples=10_000, distribution={"name": name, "mean": 0.3, "sd": 0.1})
    assert (drawn.mean(), drawn.std()) == pytest.approx((0.3, 0.1), rel=2e-3)


def test_levels_on_a_log_scale():
    assert values(range=log_range(1e-4, 0.1, 10)).tolist() == [0.0001, 0.001, 0.01, 0.1]
    assert values(range=log_range(0.01, 1.5, 10**0.5))[::2].tolist() == [0.01, 0.1, 1]
    assert values("count", range=log_range(1, 10, 1.3)).tolist() == [1, 2, 3, 4, 5, 6, 8]
    decades = np.floor(np.log10(values(design="lhs", samples=400, range=log_range(1e-3, 10))))
    assert np.unique(decades, return_counts=True)[1].tolist() == [100] * 4
    counts = np.bincount(values("count", "lhs", 2000, range=log_range(1, 3)).astype(int))
    assert counts[1:] == pytest.approx(2000 * np.diff(np.log([1, 2, 3, 4])) / np.log(4), abs=1.5)


def test_whole_numbers_are_rounded_draws():
    drawn = values("count", "lhs", 4000, distribution={"name": "normal", "mean": 3, "sd": 1, "min": 2, "max": 4})
    chances = np.diff(stats.norm(3, 1).cdf([1.5, 2.5, 3.5, 4.5]))
    assert np.bincount(drawn.astype(int))[2:] == pytest.approx(4000 * chances / chances.sum(), abs=1.5)


@settings(max_examples=200)
@given(st.floats(-700, 700))
def test_exp_and_log_are_accurate(x):
    assert portable.exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)
    assert portable.log(math.exp(x)) == pytest.approx(math.log(math.exp(x)), rel=1e-15, abs=0)


@pytest.mark.parametrize("param", ["free", "single", "count"])
def test_a_search_tells_configs_apart_as_their_values_do(param):
    for levels in ({"range": log_range(1, 50)}, {"distribution": {"name": "gamma", "mean": 20, "sd": 3}}):
        factor, shares = search_over(param, **levels).space[0], np.linspace(0, 1, 300)
        assert [factor.key(share) for share in shares.tolist()] == factor.decode(shares).tolist()


def digest_of_draws():
    forms = [{"distribution": distribution} for distribution, _ in DISTRIBUTIONS] + [{"range": log_range(1e-9, 7)}]
    draws = [values(design="random", samples=500, **levels) for levels in forms]
    return hashlib.sha256(np.concatenate(draws).astype("<f8").tobytes()).hexdigest()[:16]


def test_draws_have_the_same_bits_on_any_processor():
    """numpy and the C library are made to pick the code that they would on an older one."""
    older = {"NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4", "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA"}
    script = "from tests.plan.test_priors import digest_of_draws; print(digest_of_draws())"
    there = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=os.environ | older, capture_output=True)
    assert there.stdout.decode().strip() == digest_of_draws() == "60892ffdc18372b3"


def test_the_search_hash_covers_the_scale_and_the_distribution():
    linear, normal = {"min": 1, "max": 2}, {"name": "normal", "mean": 1, "sd": 2}
    forms = [{"range": linear}, {"range": linear | {"scale": "linear"}}, {"range": log_range(1, 2)}]
    forms += [{"distribution": normal | change} for change in ({}, {"name": "gamma"}, {"min": 1}, {"max": 1})]
    hashes = [search_hash(search_over(**levels).settings, 0, 1) for levels in forms]
    assert hashes[0] == hashes[1] and len(set(hashes)) == 6


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({"range": log_range(0, 1)}, "min above 0"),
        ({"range": log_range(0.1, 1, 0.5)}, "must be above 1"),
        ({"range": log_range(1e-300, 1, 1 + 1e-12)}, "limit"),
        ({"distribution": {"name": "beta", "shape": 1, "beta": 2}}, "takes `mean` and `sd`, or `alpha` and `beta`"),
        ({"distribution": {"name": "norm", "mean": 1, "sd": 2}}, "normal"),
        ({"distribution": {"name": "normal", "mean": 0.5, "sd": 0}}, "`sd` .* above 0"),
        ({"distribution": {"name": "normal", "mean": 0.1, "sd": 0.1}}, "16% .* outside 0..=1"),
        ({"distribution": {"name": "normal", "mean": 0.1, "sd": 1e-3, "min": 0.9}}, "no weight"),
        ({"distribution": {"name": "normal", "mean": 0.5, "sd": 0.1, "max": 2}}, "2 is outside"),
        ({"distribution": {"name": "beta", "mean": 0.5, "sd": 0.6}}, "`sd` below"),
    ],
)
def test_mistakes(levels, message):
    with pytest.raises(HenadError, match=message):
        values("share", "lhs", 4, **levels)


def test_flags_give_the_same_runs_in_shards(tmp_path):
    flags = (
        f"{SMALL} --steps 3 --act seed_outbreak@1 --sample lhs:12 --vary infection_rate=0.001:1:log"
        " --vary recovery_rate=beta:alpha=2,beta=8 --vary action.seed_outbreak=gamma:mean=2,sd=1,max=3"
    )
    cli(flags, "--out", tmp_path / "whole")
    for shard in range(2):
        cli(flags, f"--shard {shard}/2 --out", tmp_path / str(shard))
    cli("--merge", tmp_path / "0", tmp_path / "1", "--out", tmp_path / "merged")
    found = rows(tmp_path / "merged/runs.csv")
    assert found == rows(tmp_path / "whole/runs.csv") and sum(float(run["infection_rate"]) < 0.01 for run in found) == 4
    subcommand("verify", tmp_path / "merged")
    subcommand("report", tmp_path / "merged")
    page = (tmp_path / "merged/report.html").read_text()
    assert "infection_rate (0.001 to 1 on a log scale), recovery_rate (beta with alpha 2 and beta 8)" in page
    assert "4 configs" in cli(SMALL, "--vary infection_rate=0.001:1:x10 --dry-run").out
    assert "samples" in cli(SMALL, "--vary infection_rate=beta:alpha=2,beta=8 --dry-run", status=None).err
