"""CMA-ES and NSGA-II on standard functions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from henad.search.pareto import on_front, spread_over
from tests.analysis.studies import span
from tests.search.driving import drive, method_for, objective, values_of


def rosenbrock(*values):
    x = np.array(values)
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(axis=0)


@pytest.mark.parametrize(("adapt_rates", "budget", "excess"), [(False, 4000, 0.2), (True, 12_000, 0.02)])
def test_cma_es_reaches_the_optimum_of_a_noisy_rosenbrock(adapt_rates, budget, excess):
    """To about the noise, whose SD is 0.1, and to far below it with `adapt_rates`."""
    keys = {"objective": objective(), "space": [span(name, -2, 2) for name in "abcd"]}
    method = method_for(
        algorithm="cma_es", max_evaluations=budget, batch_size=32, cma_es={"adapt_rates": adapt_rates}, **keys
    )
    rng = np.random.default_rng(0)
    drive(method, lambda *x: rosenbrock(*x) + rng.normal(0, 0.1, len(x[0])))
    assert rosenbrock(*values_of(method, [each for each in method.candidates if each.origin == "mean"][-1:])) < excess


def test_cma_es_goes_on_past_failures_and_convergence_to_an_edge():
    space = [span("a", 0, 1), {"param": "count", "range": {"min": 0, "max": 20}}]
    keys = {"objective": objective(goal="maximize"), "space": space}
    method = method_for(algorithm="cma_es", max_evaluations=2500, batch_size=4, **keys)
    drive(method, lambda a, count: np.where(a < 0.8, np.nan, a - abs(count - 7)))
    assert method.config(method.candidates[method.best()]) == {"a": pytest.approx(1, abs=1e-6), "count": 7}
    sizes = np.diff([each.id for each in method.candidates if each.origin != "sample"])
    assert sizes[0] == 7 and 13 in sizes


def test_nsga2_reaches_the_front_of_zdt1():
    def zdt1(first, *rest):
        g = 1 + 9 * np.mean(rest, axis=0)
        return [first, -g * (1 - np.sqrt(first / g))]

    keys = {"objectives": [objective(), objective("Z", "maximize")], "space": [span(name, 0, 1) for name in "abcdef"]}
    method = drive(method_for(algorithm="nsga2", max_evaluations=4000, batch_size=50, **keys), zdt1)
    first, second = np.array([method.scores[each.id] for each in method.ordered_front()]).T
    assert np.median(-second - (1 - np.sqrt(first))) < 0.003
    assert np.diff([0, *first, 1]).max() < 0.02
    assert sorted(method.front) == np.flatnonzero(on_front(np.array(method.scores) * [1, -1])).tolist()


def test_nsga2_keeps_failures_and_repeats_off_the_front():
    keys = {"objectives": [objective(), objective("Z")], "space": [{"param": "count", "range": {"min": 0, "max": 9}}]}
    method = method_for(algorithm="nsga2", max_evaluations=100, batch_size=7, nsga2={"population": 10}, **keys)
    drive(method, lambda count: [np.where(count < 2, np.nan, count), abs(count - 5)])
    assert values_of(method, method.ordered_front()).tolist() == [[2, 3, 4, 5]]


@given(arrays(float, st.tuples(st.integers(1, 12), st.integers(2, 3)), elements=st.sampled_from([0, 1, 2, 3, np.inf])))
def test_a_front_is_what_nothing_dominates(costs):
    scored = [row for row in costs if np.isfinite(row).all()]
    beaten = [any((other <= row).all() and (other < row).any() for other in scored) for row in costs]
    assert on_front(costs).tolist() == (np.isfinite(costs).all(axis=1) & ~np.array(beaten)).tolist()
    if len(front := costs[on_front(costs)]):
        taken = spread_over(front, 3)
        assert len(set(taken)) == min(3, len(front)) and (front[taken].min(axis=0) == front.min(axis=0)).all()
