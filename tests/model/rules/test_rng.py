import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from henad.kernels.rules import rng_type  # noqa: F401
from henad.model.draws import mix_seed
from henad.model.rng import new_stream, state_of, stream_at

STATE = 1311768467463790320


def every_draw(states, mean, chance, count):
    rng, deck = stream_at(states, 1), np.arange(5)
    rng.shuffle(deck)
    whole = (rng.next_bits(), rng.next_index(count % 2**32), rng.randrange(count), rng.randrange(-3, count))
    more = (rng.randint(-2, 2), rng.choice((4, 5, 6)), rng.weighted((1.0, 0.0, chance)), deck[0], deck[3])
    counts = (rng.poisson(mean), rng.binomial(count, chance), rng.geometric(chance / 2 + 0.5), rng.chance(chance))
    real = (rng.random(), rng.next_float(), rng.next_float(mean), rng.uniform(-1, mean), rng.normal(sd=mean))
    skewed = (rng.lognormal(), rng.exponential(mean), rng.gamma(mean + 0.1), rng.beta(2, chance + 0.1))
    return whole, more, counts, real, skewed, state_of(rng)


compiled_draws = numba.njit(every_draw)


@given(st.integers(1, 2**64 - 1), st.floats(0, 1e6), st.floats(0, 1), st.integers(1, 2**40))
def test_compiled_and_python_draws_are_the_same(state, mean, chance, count):
    states = np.array([0, state], np.uint64)
    assert compiled_draws(states.copy(), mean, chance, count) == every_draw(states, mean, chance, count)


def test_henads_draws():
    def first(draw, count=6):
        rng = new_stream(STATE)
        return [draw(rng) for _ in range(count)]

    assert first(lambda rng: rng.next_bits()) == [4269804901, 216515735, 1105180314, 1827843969, 1042526087, 2398673947]
    assert first(lambda rng: rng.next_float(1000), 3) == np.float32([994.1414, 50.41146, 257.3198]).tolist()
    assert first(lambda rng: rng.next_index(10), 8) == [9, 0, 2, 4, 2, 5, 1, 6]
    assert first(lambda rng: rng.next_index(3221225472), 8)[-3:] == [1799005460, 2000711458, 395279040]


def sample_of(draw, size=3000):
    """As a rule sees them: the first draw of many streams."""
    return np.array([draw(new_stream(state)) for state in mix_seed(np.arange(size, dtype=np.uint64))])


def test_random_has_53_bits():
    bits = (sample_of(lambda rng: rng.random()) * 2**53).astype(np.int64)
    assert all(0.45 < np.mean(bits >> bit & 1) < 0.55 for bit in range(53))


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda rng: rng.uniform(-1, 3), stats.uniform(-1, 4)),
        (lambda rng: rng.normal(2, 3), stats.norm(2, 3)),
        (lambda rng: rng.lognormal(0, 0.5), stats.lognorm(0.5)),
        (lambda rng: rng.exponential(4), stats.expon(scale=4)),
        (lambda rng: rng.gamma(0.4, 2), stats.gamma(0.4, scale=2)),
        (lambda rng: rng.gamma(7), stats.gamma(7)),
        (lambda rng: rng.beta(2, 5), stats.beta(2, 5)),
        (lambda rng: rng.randint(-2, 3), stats.randint(-2, 4)),
        (lambda rng: rng.randrange(3 * 2**60) / 2**60, stats.uniform(0, 3)),
        (lambda rng: rng.geometric(0.2), stats.geom(0.2)),
        (lambda rng: rng.poisson(2.5), stats.poisson(2.5)),
        (lambda rng: rng.poisson(400), stats.poisson(400)),
        (lambda rng: rng.binomial(20, 0.85), stats.binom(20, 0.85)),
        (lambda rng: rng.binomial(5000, 0.3), stats.binom(5000, 0.3)),
        (lambda rng: rng.weighted([1, 0, 3]), stats.rv_discrete(values=([0, 2], [0.25, 0.75]))),
    ],
)
def test_a_draw_follows_its_law(draw, law):
    values = np.sort(sample_of(draw))
    observed = np.searchsorted(values, values, side="right") / len(values)
    assert np.abs(observed - law.cdf(values)).max() < 1.8 / math.sqrt(len(values))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.randrange(0),
        lambda rng: rng.choice(()),
        lambda rng: rng.weighted((0, 0)),
        lambda rng: rng.poisson(math.nan),
        lambda rng: rng.binomial(3, 1.5),
        lambda rng: rng.normal(0, -1),
    ],
)
def test_an_impossible_draw_raises(draw):
    with pytest.raises((ValueError, IndexError)):
        draw(new_stream(STATE))
