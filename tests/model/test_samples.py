"""The draws of several items, and those that have their names from Python's `random` and from numpy."""

import itertools
from collections import Counter, deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from henad.errors import ModelError
from henad.model.draws import mix_seed
from henad.model.rng import Rng
from tests.compiler.support import Compiled, module, outcome


def many(draw, size=4000):
    """As a rule sees them: the first draw of many streams."""
    return [draw(Rng([int(state)])) for state in mix_seed(np.arange(size, dtype=np.uint64))]


def independent(chances, k):
    return {items: np.prod([chances[item] for item in items]) for items in itertools.product(chances, repeat=k)}


@pytest.mark.parametrize(
    ("draw", "weights"),
    [
        (lambda rng: rng.sample("abcde", 3), Counter(itertools.permutations("abcde", 3))),
        (lambda rng: rng.sample(range(4), 4), Counter(itertools.permutations(range(4)))),
        (lambda rng: rng.sample("abc", 2, counts=[3, 0, 1]), Counter(itertools.permutations("aaac", 2))),
        (lambda rng: rng.choices("abc", k=2), independent({"a": 1, "b": 1, "c": 1}, 2)),
        (lambda rng: rng.choices("abcd", [0, 1, 2.5, 0], k=3), independent({"b": 1, "c": 2.5}, 3)),
        (lambda rng: rng.choices("abc", cum_weights=(1, 1, 4)), independent({"a": 1, "c": 3}, 1)),
    ],
)
def test_each_list_is_as_likely_as_it_should_be(draw, weights):
    seen = Counter(map(tuple, many(draw)))
    assert seen.keys() == weights.keys()
    expected = np.array(list(weights.values())) * seen.total() / sum(weights.values())
    assert stats.chisquare([seen[each] for each in weights], expected).pvalue > 0.001


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda rng: rng.gauss(mu=2, sigma=3), stats.norm(2, 3)),
        (lambda rng: rng.negative_binomial(0.16, 0.06), stats.nbinom(0.16, 0.06)),
        (lambda rng: rng.negative_binomial(40, 0.3), stats.nbinom(40, 0.3)),
        (lambda rng: rng.negative_binomial(3, 1), stats.randint(0, 1)),
        (lambda rng: rng.sample(range(2**60), 2)[1] / 2**60, stats.uniform()),
    ],
)
def test_a_draw_follows_its_law(draw, law):
    values = np.sort(many(draw))
    observed = np.searchsorted(values, values, side="right") / len(values)
    assert np.abs(observed - law.cdf(values)).max() < 1.8 / np.sqrt(len(values))


def every_draw(state, size, k):
    rng, weights = Rng(np.full(1, state, np.uint64), 0), [place % 3 for place in range(size)]
    return (
        (rng.sample(range(size), k), rng.sample(np.arange(size), k), rng.sample(deque("abcdef"), k)),
        (rng.sample((1, 2.5, None), 2, counts=(k, 1, 1)), rng.choices(list(range(size)), k=k)),
        (rng.choices(range(size), weights, k=k), rng.choices("ab", cum_weights=np.array([0.5, 2.0]), k=k)),
        (rng.gauss(), rng.negative_binomial(size / 3, 0.2), rng.random()),
    )


def test_compiled_and_python_draws_are_the_same():
    compiled = Compiled(every_draw)

    @settings(derandomize=True, deadline=None)
    @given(st.integers(1, 2**63 - 1), st.integers(0, 40), st.integers(-1, 7))
    def check(state, size, k):
        assert outcome(compiled, state, size, k) == outcome(every_draw, state, size, k)

    check()


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        ("sample([1, 2], 3)", "a sample of 3 from 2 items"),
        ("sample({1, 2}, 1)", "make a list of it"),
        ("choices({1: 0.5}, k=1)", "make a list of it"),
        ("choices([1, 2], 3)", "k=3"),
        ("choices([1, 2], [1])", "2 items, but 1 weights"),
        ("choices([1, 2], [1, -1])", "0 or more"),
        ("choices([1, 2], [0, 0])", "sum above 0"),
        ("choices([1, 2], cum_weights=[2, 1])", "0 or more"),
        ("choices([1], [1], cum_weights=[1])", "not both"),
        ("negative_binomial(2, 0)", "p above 0"),
    ],
)
@pytest.mark.parametrize("prepare", [Compiled, lambda function: function], ids=["compiled", "python"])
def test_an_impossible_draw_says_why(draw, cause, prepare):
    rule = module(f"def rule(): return Rng(np.ones(1, np.uint64), 0).{draw}", {"Rng": Rng, "np": np})["rule"]
    with pytest.raises((ModelError, TypeError, ValueError), match=cause):
        prepare(rule)()
