"""ABC against posteriors that are known in closed form."""

import dataclasses
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from henad.analysis.posterior import weighted_quantiles
from henad.search.perturbation import Perturbation, effective_size, normal_scores, pooled
from tests.analysis.studies import span
from tests.search.driving import drive, method_for, objective, values_of

PARTICLES = int(os.environ.get("HENAD_ABC_PARTICLES", 200))


def prior(param, name, **keys):
    return {"param": param, "distribution": {"name": name, **keys}}


def abc(space, distance, particles=1000, seed=0, runs_each=100, is_likelihood=False, **tuning):
    budget = {"max_evaluations": runs_each * particles, "batch_size": particles}
    keys = {"objective": objective(), "space": space, "abc": {"particles": particles, **tuning}}
    method = method_for(seed, algorithm="abc", **budget, **keys)
    method.search = dataclasses.replace(method.search, has_likelihood=is_likelihood)
    return drive(method, distance)


def posterior(method):
    last = method.populations[-1]
    return values_of(method, [method.candidates[id] for id in last.ids]), last.weights


def normal_mean(rng):
    observed = rng.normal(truth := rng.normal(1, 2), 0.5)
    exact = stats.norm((1 / 4 + observed * 4) / 4.25, 4.25**-0.5)
    return prior("a", "normal", mean=1, sd=2), truth, lambda mean: abs(rng.normal(mean, 0.5) - observed), exact


def poisson_rate(rng):
    observed = rng.poisson(10 * (truth := rng.gamma(2, 1.5)))
    exact = stats.gamma(2 + observed, scale=1 / (10 + 1 / 1.5))
    return prior("a", "gamma", shape=2, scale=1.5), truth, lambda rate: abs(rng.poisson(10 * rate) - observed), exact


def noise_of_a_likelihood(rng):
    """The SD of 14 observations, on a grid."""
    data, grid = rng.normal(0, truth := rng.uniform(0.2, 5), 14), np.linspace(0.2, 5, 2000)

    def deviance(sd):
        return (data**2).sum() / sd**2 + 2 * len(data) * np.log(sd)

    exact = stats.rv_histogram((np.exp((deviance(grid).min() - deviance(grid[1:])) / 2), grid), density=False)
    return span("a", 0.2, 5), truth, deviance, exact


def noisy_model_with_a_likelihood(rng):
    data = rng.normal(rng.normal(truth := rng.normal(0, 2), 0.5), 1, 14)
    variance = 1 / (1 / 4 + 1 / (0.25 + 1 / 14))
    exact = stats.norm(variance * data.mean() / (0.25 + 1 / 14), variance**0.5)
    factor = prior("a", "normal", mean=0, sd=2)
    return factor, truth, lambda mean: ((rng.normal(mean, 0.5)[:, None] - data) ** 2).sum(axis=1), exact


@pytest.mark.slow
@pytest.mark.parametrize("problem", [normal_mean, poisson_rate, noise_of_a_likelihood, noisy_model_with_a_likelihood])
def test_intervals_cover_truths_from_the_prior(problem):
    rng, covered, widths = np.random.default_rng(1), 0, []
    for seed in range(100):
        factor, truth, distance, exact = problem(rng)
        method = abc([factor], distance, PARTICLES, seed, 30, is_likelihood := "likelihood" in problem.__name__)
        assert method.populations[-1].is_exact == is_likelihood
        (values,), weights = posterior(method)
        low, high = weighted_quantiles(values, weights, [0.05, 0.95])
        covered += low <= truth <= high
        widths.append((high - low) / np.ptp(exact.interval(0.9)))
    print(f"{problem.__name__}: {covered} cover; widths {np.mean(widths):.3f} of the exact, {max(widths):.3f} at most")
    assert 84 <= covered <= 96
    assert 0.95 < np.mean(widths) < 1.1
    assert np.quantile(widths, 1 if PARTICLES >= 2000 else 0.9) < 1.3  # few particles give noisy ends


def test_a_ridge_in_the_tail_of_the_prior():
    rng, space = np.random.default_rng(0), [prior(name, "normal", mean=0, sd=1) for name in "ab"]
    method = abc(space, lambda a, b: abs(rng.normal(a + b, 0.2) - 5), 2000)
    values, weights = posterior(method)
    assert values @ weights == pytest.approx([5 / 2.04] * 2, abs=0.07)
    assert np.cov(values, aweights=weights) == pytest.approx(np.eye(2) - 1 / 2.04, abs=0.07)
    assert method.unsettled() == []


@pytest.mark.slow
def test_two_narrow_peaks_keep_their_shares():
    rng = np.random.default_rng(0)
    method = abc(
        [prior("a", "normal", mean=0.5, sd=1)], lambda a: abs(rng.normal(a * a, 0.02) - 1), 1500, runs_each=250
    )
    (values,), weights = posterior(method)
    assert weights[values > 0].sum() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.04)
    assert np.sqrt(weights @ (abs(values) - 1) ** 2) == pytest.approx(0.01, rel=0.15)


def test_an_exact_match_ends_it_with_options_and_a_log_scale():
    rng, chances = np.random.default_rng(0), np.array([0.2, 0.5, 1.0])
    space = [{"param": "mode", "levels": "all"}, {"param": "a", "range": {"min": 0.01, "max": 1, "scale": "log"}}]
    method = abc(space, lambda mode, a: abs(rng.binomial(20, a * chances[mode.astype(int)]) - 5), 3000)
    assert method.populations[-1].tolerance == 0 and method.evaluations < 300_000
    (modes, values), weights = posterior(method)
    grid = np.geomspace(0.01, 1, 4000)
    exact = stats.binom.pmf(5, 20, chances[:, None] * grid)
    assert np.bincount(modes.astype(int), weights) == pytest.approx(exact.sum(axis=1) / exact.sum(), abs=0.03)
    assert weights @ values == pytest.approx((exact @ grid).sum() / exact.sum(), abs=0.02)


def test_a_small_budget_is_noticed():
    rng = np.random.default_rng(0)
    method = abc([span("a", -50, 50), span("b", 0, 1)], lambda a, b: abs(rng.normal(a)), runs_each=5)
    assert method.unsettled() == ["a"]


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 70), st.integers(20, 400), st.floats(0, 0.9), st.sampled_from([0, 1, 9]))
def test_particles_are_the_first_runs_within_a_falling_tolerance(seed, batch_size, budget, failing, digits):
    rng, told = np.random.default_rng(seed), []

    def distance(a):
        told.extend(np.where(rng.random(len(a)) < failing, np.nan, abs(rng.normal(a)).round(digits)))
        return told[-len(a) :]

    keys = {"objective": objective(), "space": [span("a", -3, 3)], "abc": {"particles": 10}}
    method = drive(method_for(seed, algorithm="abc", max_evaluations=budget, batch_size=batch_size, **keys), distance)
    first, before, earlier = 0, np.nan, []
    for generation in method.populations:
        tried = np.array(told[first : first + generation.evaluations])
        offered = [*earlier, *range(first, first + len(tried))]
        assert generation.ids.tolist() == [id for id in offered if told[id] <= generation.tolerance][:10]
        assert len(generation.ids) == 10 and generation.accepted == (generation.ids >= first).sum()
        assert generation.failed == np.isnan(tried).sum() and not generation.tolerance >= before
        assert generation.weights.sum() == pytest.approx(1) and generation.weights.min() > 0
        first, before, earlier = first + len(tried), generation.tolerance, generation.ids.tolist()
    assert first <= method.evaluations <= budget


def test_a_tolerance_that_the_prior_meets_keeps_its_particles():
    keys = {"objective": objective(), "space": [span("a", 0, 1)], "abc": {"particles": 10, "tolerance": 5}}
    prior, last = drive(method_for(0, algorithm="abc", max_evaluations=99, batch_size=2, **keys), abs).populations
    assert last.ids.tolist() == prior.ids.tolist() and last.weights == pytest.approx(prior.weights)


def test_pooled_samples_add_their_effective_sizes():
    few, uneven = np.full(3, 1e-3), np.array([0.9, 0.05, 0.05])
    assert effective_size(pooled([few, np.zeros(0), uneven])) == pytest.approx(3 + effective_size(uneven))


def test_weights_turn_proposals_into_the_prior():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(40, 2)) @ [[1, 0.8], [0, 0.6]] + 0.5
    perturbation = Perturbation(centres, rng.random(40), np.eye(2))
    scores = normal_scores(perturbation.genes(rng, 100_000))
    weights = perturbation.weights(scores)
    assert weights @ scores == pytest.approx([0, 0], abs=0.03)
    assert np.cov(scores.T, aweights=weights) == pytest.approx(np.eye(2), abs=0.05)
