"""`statistics` and `math.fsum` give Python's types, and its values to the last bit."""

import math
import statistics

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from henad.compiler.marks import interpreted
from tests.compiler.support import Compiled, assert_same, outcome

DATA = []


@interpreted
def data() -> list[int | float]:
    return DATA


def centres(which):
    values = data()
    if which == 0:
        return statistics.mean(values), statistics.fmean(each for each in values), math.fsum(values)
    if which == 1:
        return statistics.median(values), statistics.median_low(values), statistics.median_high(values)
    if which == 2:
        return statistics.quantiles(values), statistics.quantiles(values, n=7, method="inclusive")
    return statistics.multimode(values), statistics.mode(values)


def spreads(which):
    values = data()
    if which == 0:
        return statistics.pvariance(values), statistics.pstdev(values)
    if which == 1:
        return statistics.variance(values), statistics.stdev(values)
    return statistics.variance(values, 1) if which == 2 else statistics.pstdev(values, mu=0.1)


@pytest.mark.parametrize("function", [centres, spreads])
def test_it_gives_pythons_value(function):
    compiled, whole, real = Compiled(function), st.integers(-9, 9), st.integers(-(10**6), 10**6).map(lambda n: n / 977)
    samples = (whole, st.integers(-(2**28), 2**28), real, whole | real, real.map(lambda value: value + 1e9))

    @settings(derandomize=True, deadline=None, max_examples=200)
    @given(st.one_of(st.lists(each, max_size=12) for each in samples))
    @example([1e100, 1.0, -1e100, 1e-90, -1.0])
    @example([1e-160, 3e-160])
    @example([0.1] * 7)
    def check(values):
        DATA[:] = values
        assert [outcome(compiled, which) for which in range(4)] == [outcome(function, which) for which in range(4)]

    check()


def other_data(n):
    shares = [np.float64(value) / 3 for value in range(n)]
    return (
        (statistics.mean(shares), statistics.mean(value > 1 for value in range(n)), statistics.mean([n, math.inf])),
        (statistics.mean([np.int64(n), np.int64(2)]), statistics.mode("abb"[:n]), statistics.mean({n: 1, 9: 2})),
        (statistics.harmonic_mean([2, n]), statistics.median((n, 1, 0.5))),
    )


def sums_of_products(n):
    times, values = range(n), [time * time / 7 for time in range(n)]
    return (
        statistics.covariance(times, values),
        statistics.correlation(times, values),
        *statistics.linear_regression(times, values),
        statistics.fmean(values, times),
        statistics.geometric_mean(values[1:]),
    )


def test_sums_of_products_agree_but_for_their_last_bits():
    """Those differ between versions of Python too."""
    compiled = Compiled(sums_of_products)
    for n in (3, 10, 1000):
        assert compiled(n) == pytest.approx(sums_of_products(n), rel=1e-13)
    assert outcome(compiled, 1) is statistics.StatisticsError


def test_it_takes_any_iterable_of_numbers():
    assert_same(other_data, *range(5))
