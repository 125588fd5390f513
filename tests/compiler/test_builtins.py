"""The builtins and the methods of Python's own types. Each case is run for the arguments 0 to 5."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henad.compiler.marks import interpreted
from tests.compiler.support import Compiled, assert_same, outcome

CASES = []


def case(function):
    CASES.append(function)
    return function


@case
def zips(n):
    pairs = [(value, str(value)) for value in range(n + 1)]
    numbers, texts = zip(*pairs, strict=True)
    return (
        (numbers, texts, list(zip(*[[1, 2, 3], [4, 5]][:n], strict=False)), list(zip(strict=True))),
        (list(zip(*[iter(range(n))] * 2, strict=False)), list(map(max, *[numbers, numbers[::-1]]))),
        (list(zip("ab", (), strict=False)), list(zip(range(3), {1, 2, 3}, range((2, 3, 3, 3, 3, 4)[n]), strict=True))),
    )


@case
def stars_among_other_arguments(n):
    values, groups = list(range(n)), [{1, 2, n}, {2, n, 4}]
    return max(-1, *values, 2), min(*values, *values, 9, 8), sorted(set.intersection(*groups)), math.gcd(12, *values)


@case
def iterators(n):
    values = [1, 2, 3, 4, 5]
    backwards = reversed(values)
    values.append(6)
    return list(backwards), list(reversed({1: 2, n: 3})), list(reversed(range(n))), list(iter(values.pop, n + 1))


@case
def ranges(n):
    span = range(n, 10**15, 3)
    return (
        (
            10**14 in span,
            6.0 in span[:9],
            np.int64(7) in span[:9],
            0.5 in span[:9],
            span.count(9),
            span[2:4],
            {span: 1}[span],
        ),
        (range(n, n) == range(0), range(1, n, 5) == range(1, 2), span.index(n + 300 + n // 5)),
    )


@case
def sorting(n):
    values = [3, 1, n, 3, 1, 3]
    hidden = values.copy()
    hidden.sort(key=hidden.count)
    return hidden, sorted(values, key=values.count), [0] * np.int64(n)


@case
def a_list_cannot_grow_while_it_is_sorted(n):
    values = [2, 1]
    values.sort(key=lambda value: values.append(0) or 0 if value == n else value)
    return values


@case
def views_of_a_dict(n):
    ages = {value: value % 2 for value in range(n)}
    keys = ages.keys()
    ages[9] = 1
    return (
        (sorted(keys ^ {1, 7}), sorted({1, 7} - keys), keys <= {0, 9}, {9} < keys, keys == {9}, keys.isdisjoint([2])),
        (sorted(ages.items() & {(1, 1)}), 0 in ages.values(), (2, 0) in ages.items(), list(reversed(ages.values()))),
        (ages.setdefault(2, 0.5), ages | {0: 5}, dict(ages, a=1), ages.popitem(), keys),
    )


@case
def a_dict_cannot_change_its_keys_in_a_loop(n):
    ages = {1: 1, 2: 2}
    for key in ages:
        ages[key] += 1
        if key == n:
            del ages[key]
        elif n == 3:
            ages[key + 10] = ages.pop(key)
    return ages


@case
def whole_numbers_as_text(n):
    number = (-(2**63), -255, -1, 0, 10, 2**63 - 1)[n]
    return str(number), bin(number), hex(number), oct(number), format(number), format(n, "04b"), repr(str(n)), str(None)


@case
def classes(n):
    value = n if n % 2 else n > 2
    return issubclass(type(value), bool), issubclass(bool, (str, int)), callable(len), callable(value)


@pytest.mark.parametrize("function", CASES)
def test_it_gives_pythons_value(function):
    assert_same(function, *range(6))


INPUTS = []


@interpreted
def text_input(place) -> str:
    return INPUTS[place]


def text_methods(start, stop):
    text, part = text_input(0), text_input(1)
    return (
        (text.find(part, start, stop), text.rfind(part, start), text.count(part, start, stop), part in text),
        (text.startswith(part, start), text.endswith((part, "b"), start, stop), text.zfill(stop)),
        (text.strip(), text.lstrip(part), text.rstrip(), text.removeprefix(part), text.removesuffix(part)),
        (text.split(), text.split(None, stop), text.replace(part, "-"), text.replace(part, "", stop)),
        (text.lower(), text.upper(), text.isdigit(), text.isalpha(), text.isalnum(), text.isspace()),
        (
            text.islower(),
            text.isupper(),
            part and (text.split(part, stop), text.partition(part), text.rpartition(part)),
        ),
    )


def parsed(base):
    return int(text_input(0), base)


def test_text_methods_give_pythons_values():
    compiled, texts = (
        Compiled(text_methods),
        st.text("aab  Z1-\n\x1f@", max_size=9) | st.text("a ß²\u2003É", max_size=4),
    )

    @settings(derandomize=True, deadline=None, max_examples=400)
    @given(texts, st.text("ab ", max_size=2), st.integers(-5, 10), st.integers(-5, 10))
    def check(text, part, start, stop):
        INPUTS[:] = text, part
        assert outcome(compiled, start, stop) == repr(text_methods(start, stop))

    check()


def test_int_reads_text_as_python_does():
    compiled = Compiled(parsed)

    @settings(derandomize=True, deadline=None, max_examples=300)
    @given(st.text("0011279aFz-+_ x٣", max_size=6) | st.integers(-(2**63), 2**63 - 1).map(str), st.integers(-1, 37))
    def check(text, base):
        INPUTS[:] = [text]
        base = 10 if len(text) > 6 else base
        assert outcome(compiled, base) == outcome(parsed, base)

    check()


def test_floats_with_fixed_decimals_read_as_in_python():
    def texts(seed):
        values = [0.0, -0.0, 0.5, 1.5, 2.5, -0.125, 0.375, 5e-324, 1e-7, 2.0**32 - 0.5, 1e300, math.inf, math.nan]
        values += [math.sin(seed + place) * 10.0 ** (place % 20 - 10) for place in range(200)]
        return [f"{value:.0f} {value:.2f} {value:.9f}" for value in values]

    assert_same(texts, 0, 1000)


def test_changes_of_case_read_as_in_python():
    def texts():
        given = ["", "a", "they're bill's 2nd-RATE_x", "@[`{ Zz", "ßa ǆ"]
        return [(each.title(), each.capitalize(), each.swapcase(), each.casefold()) for each in given]

    assert_same(texts)


def test_many_whole_keys_sort_as_in_python():
    def orders(count, least, spread):
        keys = [least + place * 7919 % 101 * spread for place in range(count)]
        mixed = [key % 99 if place % 50 else 0.5 for place, key in enumerate(keys)]
        ends = [2**63 - 1, *keys, -(2**63)]
        return (
            [sorted(range(count), key=lambda place: keys[place], reverse=turned) for turned in (False, True)],
            (sorted(keys), sorted(ends), sorted(mixed), sorted(keys, key=lambda key: key % 2 == 0)),
        )

    compiled = Compiled(orders)

    @settings(derandomize=True, deadline=None, max_examples=100)
    @given(st.integers(0, 400), st.sampled_from([-(2**63), -50, 0, 2**63 - 1001]), st.integers(0, 10))
    def check(count, least, spread):
        assert outcome(compiled, count, least, spread) == outcome(orders, count, least, spread)

    check()
