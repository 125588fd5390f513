import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from henad.model.draws import mix_seed
from henad.model.rng import Rng
from tests.compiler.support import Compiled

STATE = 1311768467463790320


def new_stream(state):
    return Rng([int(state)])


def every_draw(state, reals, count):
    mean, chance = (reals >> 30) / 1000, (reals & 2**30 - 1) / (2**30 - 1)
    states, deck = np.zeros(2, np.uint64), np.arange(5)
    states[1] = state
    rng = Rng(states, 1)
    rng.shuffle(deck)
    whole = (rng.next_bits(), rng.next_index(count % 2**32), rng.randrange(count), rng.randrange(-3, count))
    more = (rng.randint(-2, 2), rng.choice((4, 5, 6)), rng.weighted((1.0, 0.0, chance)), deck[0], deck[3])
    counts = (rng.poisson(mean), rng.binomial(count, chance), rng.geometric(chance / 2 + 0.5), rng.chance(chance))
    real = (rng.random(), rng.next_float(), rng.next_float(mean), rng.uniform(-1, mean), rng.normal(sd=mean))
    skewed = (rng.lognormal(), rng.exponential(mean), rng.gamma(mean + 0.1), rng.beta(2, chance + 0.1))
    return whole, more, counts, real, skewed, states[1]


def test_compiled_and_python_draws_are_the_same():
    compiled = Compiled(every_draw)

    @given(st.integers(1, 2**63 - 1), st.integers(0, 10**9), st.integers(0, 2**30 - 1), st.integers(1, 2**40))
    def agree(state, mean, chance, count):
        assert compiled(state, mean << 30 | chance, count) == every_draw(state, mean << 30 | chance, count)

    agree()


def test_henads_draws():
    def first(draw, count=6):
        rng = new_stream(STATE)
        return [draw(rng) for _ in range(count)]

    assert first(lambda rng: rng.next_bits()) == [4269804901, 216515735, 1105180314, 1827843969, 1042526087, 2398673947]
    assert first(lambda rng: rng.next_float(1000), 3) == np.float32([994.1414, 50.41146, 257.3198]).tolist()
    assert first(lambda rng: rng.next_index(10), 8) == [9, 0, 2, 4, 2, 5, 1, 6]
    assert first(lambda rng: rng.next_index(3221225472), 8)[-3:] == [1799005460, 2000711458, 395279040]


@pytest.mark.parametrize("shape", [1, 1.01, 3, 40, 1e9, 1e16])
def test_a_gamma_keeps_the_draws_that_it_has_without_its_squeeze(shape):
    def plainly(rng, centre=shape - 1 / 3):
        while True:
            deviate = rng.normal()
            root = 1.0 + deviate / math.sqrt(9.0 * centre)
            cube = root * root * root
            if cube > 0 and -rng.exponential() < deviate * deviate / 2 + centre * (1.0 - cube + math.log(cube)):
                return centre * cube

    ours, plain = new_stream(STATE), new_stream(STATE)
    assert [ours.gamma(shape) for _ in range(5000)] == [plainly(plain) for _ in range(5000)]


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
