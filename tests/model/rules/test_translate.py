import enum
import importlib
import math
import random
import re
import sys
import types
from random import gauss
from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from henad.errors import ModelError
from henad.jit.helpers import register_helpers
from henad.kernels.rules.translate import Translator, cache_key

WEIGHTS = [1, 0.5, 2]
RATES = {0: 0.25, 2: 1}
MATRIX = [[1, 2], [3, 4]]
GENERATOR = np.random.default_rng(0)


class State(enum.IntEnum):
    OFF = 0
    ON = 1


class Plot(NamedTuple):
    state: int
    fuel: float = 1.0


def compile_rule(function):
    register_helpers()
    rule = Translator(cache_key(function)).function(function)
    return numba.njit(lambda items, pivot: rule(items, pivot))


def double(value):
    return 2 * value


def scaled(value, *, by, plus=1):
    return value * by + plus


def last(values):
    return list(values)[-1]


def reductions(items, pivot):
    return (
        sum(double(item) for item in items if item > pivot),
        sum((one * other for one in items for other in items if other != one), 0.5),
        any(item == pivot for item in items),
        all(any(other > item for other in items) for item in items if item < pivot),
        any(items),
        max(items, key=lambda item: -abs(item - pivot)),
        min((item for item in items if item > pivot), default=99),
        last(item % 3 for item in items),
        items.count(pivot),
        next((item for item in items if item > pivot), 99),
        np.array([index * item for index, item in enumerate(items)]).sum() + np.mean(items),
    )


def constants(items, pivot):
    plot = Plot(pivot, 0) if pivot > 0 else Plot(State.ON)
    return (
        WEIGHTS[pivot % 3] * MATRIX[pivot % 2][1],
        RATES.get(pivot, -1.0) + RATES[2] + (pivot in RATES) + scaled(pivot, by=len(RATES)),
        sum(key for key in RATES) + sum(key * rate for key, rate in RATES.items()) + max(RATES.values()),
        State.ON if pivot else pivot + 5,
        plot._replace(fuel=plot.fuel + items[0]),
    )


def arithmetic(items, pivot):
    base = items[0] / 7 + 5
    whole = (items[0] // 3, items[0] % -3, items[1] ** abs(pivot), round(items[0] / 2), (pivot > 0) + (pivot > 1))
    return whole, (base**7, base**pivot, 2**-pivot, base**2, base**0.3, items[0] / 3 % -0.5, math.exp(base))


def sorting(items, pivot):
    ranked = [item + 1 for item in items] + [pivot]
    ranked.sort(key=lambda item: abs(item - pivot), reverse=pivot > 0)
    return ranked, sorted(items, key=abs)


@pytest.mark.parametrize("function", [reductions, constants, arithmetic, sorting])
def test_compiled_code_means_what_the_python_does(function):
    rule = compile_rule(function)

    @given(st.tuples(*[st.integers(-4, 4)] * 4), st.integers(-4, 4))
    def agree(items, pivot):
        assert rule(items, pivot) == function(items, pivot)

    agree()


def test_helpers_keep_pythons_errors():
    def inner(items, pivot):
        return items[pivot] // pivot

    rule = compile_rule(lambda items, pivot: inner(items, pivot))
    with pytest.raises(IndexError):
        rule(np.arange(3), 3)
    with pytest.raises(ZeroDivisionError):
        rule(np.arange(3), 0)
    with pytest.raises(ValueError, match="write the base as a float"):
        compile_rule(lambda items, pivot: items**pivot)(2, -1)


def graded(items, pivot):
    if pivot > 0:
        grade = 1
    elif pivot < 0:
        grade = 2
    items **= pivot + 1
    return grade + items + pow(2, items)


def test_a_variable_that_is_not_assigned_and_a_negative_power_are_not_taken_for_zero():
    rule = compile_rule(graded)
    assert (rule(2, 1), rule(2, -1)) == (graded(2, 1), graded(2, -1))
    with pytest.raises(UnboundLocalError):
        rule(2, 0)
    for arguments in ((2, -2), (-1, 2)):
        with pytest.raises(ValueError, match="write the base as a float"):
            rule(*arguments)


def spread(items, pivot):
    if pivot > 0:
        mean = pivot / 2
    if pivot > 1:
        scale = 3
    scaled = lambda item: item * scale  # noqa: E731
    squares = [(item - mean) ** 2 for item in range(items)]
    return len(squares) + (scaled(2) if pivot > 1 else 0)


def summed(items, pivot):
    if pivot > 0:
        mean = pivot / 2
    return sum(sum(item - mean for _ in range(2)) for item in range(items))


@pytest.mark.parametrize("function", [spread, summed])
def test_a_captured_variable_needs_a_value_only_where_it_is_read(function):
    rule = compile_rule(function)
    for arguments in ((0, 0), (3, 1), (3, 2)):
        assert rule(*arguments) == function(*arguments)
    with pytest.raises(UnboundLocalError):
        rule(3, 0)


def tallied(items, pivot):
    totals = [0] * 3
    totals[0] += pivot
    return totals[0]


def extended(items, pivot):
    flags = [False]
    flags += [items]
    return len(flags)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (tallied, "this list holds whole numbers.*write them as 0.0"),
        (extended, "this list holds bools"),
        (lambda items, pivot: len(range(pivot)), "needs a whole number, but is given a float"),
    ],
)
def test_a_number_is_never_cut_to_fit(function, message):
    translator = Translator("key")
    with pytest.raises(numba.TypingError) as raised:
        translator.function(function).compile((numba.int64, numba.float64))
    assert re.match(rf"test_translate.py:\d+: .*{message}", str(translator.explain(raised.value)))


def test_an_unseeded_generator_is_refused_as_a_default_or_a_constant():
    with pytest.raises(ModelError, match="random ignores the run's seed"):
        Translator("key").function(lambda draw=random.random: draw())
    with pytest.raises(ModelError, match=r"numpy\.random ignores the run's seed"):
        Translator("key").constant(np.random)


def noisy():
    return np.random.normal()


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda: random.random(), "random.random"),
        (lambda: gauss(0, 1), "gauss"),
        (lambda: GENERATOR.random(), "GENERATOR.random"),
        (lambda: sum(np.random.rand() for _ in range(2)), "np.random.rand"),
    ],
)
def test_an_unseeded_generator_is_refused_with_its_line(function, name):
    line = function.__code__.co_firstlineno
    with pytest.raises(ModelError, match=rf"test_translate.py:{line}: {name} ignores the run's seed"):
        Translator("key").function(function)


def test_so_is_one_in_a_helper():
    with pytest.raises(ModelError, match=rf"test_translate.py:{noisy.__code__.co_firstlineno + 1}: np.random.normal"):
        Translator("key").function(lambda: noisy())


def test_a_reduction_may_name_a_method_called_all():
    rule = Translator("key").function(lambda model: sum(1 for one in model.all() for other in model.all()))
    assert [name for name in rule.py_func.__globals__ if name.startswith("_lifted")] == ["_lifted_sum_0"]


def test_a_name_that_is_not_defined_is_refused():
    with pytest.raises(ModelError, match=r"test_translate.py:\d+: name 'absent' is not defined"):
        Translator("key").function(lambda: absent)  # noqa: F821


def test_the_key_follows_constants_and_helpers_and_nothing_else(monkeypatch):
    this = sys.modules[__name__]
    keys = [cache_key(constants), cache_key(reductions)]
    monkeypatch.setattr(this, "GENERATOR", None)
    assert [cache_key(constants), cache_key(reductions)] == keys
    monkeypatch.setitem(RATES, 2, 1.5)
    monkeypatch.setattr(this, "double", lambda value: 3 * value)
    assert not {cache_key(constants), cache_key(reductions)} & set(keys)


def test_the_key_follows_a_module_held_as_a_value_and_a_name_in_underscores():
    def keys(rate):
        settings = types.ModuleType("settings")
        settings.RATE = rate
        return {cache_key(type("Model", (), members)) for members in ({"settings": settings}, {"_rate_": rate})}

    assert keys(1) == keys(1)
    assert not keys(1) & keys(2)


def test_a_file_edited_after_its_import_is_not_mistaken_for_the_code_in_memory(tmp_path, monkeypatch):
    file = tmp_path / "edited_rule.py"
    file.write_text("def rule(items):\n    return sum(item + 1 for item in items)\n")
    monkeypatch.syspath_prepend(tmp_path)
    rule = importlib.import_module("edited_rule").rule
    file.write_text("def rule(items):\n    return sum(item + 2 for item in items)\n")
    with pytest.raises(ModelError, match="has changed since it was imported"):
        Translator("key").function(rule)
