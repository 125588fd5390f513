"""Short programs that once differed from Python, crashed, or were wrongly refused."""

# ruff: noqa: B012, F821, F841, RUF059, SIM105
import copy
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np
import pytest

from henad.compiler.ir import is_limit
from henad.errors import ModelError
from tests.compiler.support import Compiled, assert_same, line_of

WORDS, REALS = ("a", "b", "c"), (0.5, 1.5, 2.5)
SAME, LIMITED, REFUSED = [], [], []


def same(function):
    SAME.append(function)


def limited(line):
    """With 1 for `n`, Python gives a value, and compiled code an error at this line."""
    return lambda function: LIMITED.append(pytest.param(function, line, id=function.__name__))


def refused(words):
    return lambda function: REFUSED.append(pytest.param(function, words, id=function.__name__))


@same
def constant_tuples_keep_their_types_apart(n):
    return "".join([WORDS[n]]), math.sin(REALS[n])


@same
def an_empty_tuple_takes_any_index(n):
    return list(zip(range(n), (), strict=False)), ()[n] if n > 2 else 0


@same
def the_library_takes_what_may_be_none(n):
    maybe = {1: 2, 2: 4}.get(n)
    return [1, 2, 3][:maybe], math.sqrt(maybe), abs(maybe), list(range(maybe))


@same
def the_hash_of_the_lowest_int(n):
    return hash(-(2**63) + n)


@same
def two_names_share_one_generator(n):
    one = other = (each for each in range(n))
    return next(one, None), next(one, None), next(other, None), list(other)


@same
def unpacking_takes_one_item_too_many(n):
    numbers = iter(range(n + 2))
    try:
        one, other = numbers
    except ValueError:
        return list(numbers)


@same
def an_exception_keeps_its_arguments(n):
    try:
        raise ValueError(n, [n])
    except ValueError as error:
        try:
            {0.5: 1}[n / 2]
        except KeyError:
            pass
        return str(error)


@same
def an_exception_from_python_is_raised_again(n):
    try:
        try:
            int("a" * n)
        finally:
            try:
                "{} {}".format(n)  # noqa: F524
            except IndexError:
                pass
    except ValueError as error:
        return str(error)


@same
def an_exception_is_forgotten_after_its_handler(n):
    error = None
    try:
        1 // n
    except ZeroDivisionError as error:
        pass
    return error is None


@same
def a_generator_that_failed_is_finished(n):
    numbers, found = ([1, 2, 3].pop(each) for each in (0, n + 1, 1)), []
    for _ in range(4):
        try:
            found.append(next(numbers, None))
        except IndexError:
            found.append("failed")
    return found


@same
def a_generator_cannot_advance_itself(n):
    numbers = (each and next(numbers, 0) for each in range(n))
    return list(numbers)


@same
def reversed_takes_the_length_at_once(n):
    items = [1, 2]
    backwards = reversed(items)
    items.append(n)
    return list(backwards)


class Seed:
    def __init__(self, is_wet):
        if is_wet:
            self.root = 1.5


@same
def an_attribute_comes_later(n):
    return hasattr(Seed(n), "root"), getattr(Seed(n), "root", None)


@same
def only_functions_and_classes_are_callable(n):
    return callable(n), callable([n]), callable(Seed(n)), callable(Seed), callable(lambda: n), {b"a": n}[b"a"]


@same
def a_generator_wraps_itself_in_a_loop(n):
    kept = iter(range(20))
    for divisor in range(2, n + 2):
        kept = (each for each in kept if each % divisor)
    return list(kept)


def sieve(numbers):
    for prime in numbers:
        yield prime
        yield from sieve(each for each in numbers if each % prime)


@same
def a_generator_wraps_itself_in_a_recursion(n):
    return list(sieve(iter(range(2, 10 * n))))


def sizes(depth):
    yield 1
    if depth:
        yield sum(list(sizes(depth - 1))) + 0.5


@same
def a_generator_calls_itself_through_the_library(n):
    return list(sizes(n))


@same
def closures_hold_an_int_or_a_float(n):
    def holding(value):
        return lambda: value

    return (holding(n) if n % 2 else holding(0.5))()


@same
def a_repeated_tuple_shares_its_generator(n):
    return list(zip(*(iter(range(n + 3)),) * 2, strict=False))


@same
def a_mask_is_read_after_what_it_masks(n):
    mask = 5
    return ((mask := n) + 1) & mask


@same
def a_closure_outlives_the_generator_that_made_it(n):
    scale, made = 1, []
    made.extend(lambda: scale for _ in range(2))
    scale = n
    return [each() for each in made]


@same
def a_key_may_be_kept(n):
    scale = 1
    made = dict(key=lambda: scale)  # noqa: C408
    scale = n
    return made["key"]()


class Plant:
    def __init__(self):
        self.__height = 1

    def height(self):
        return self.__doubled()

    def __doubled(self):
        return 2 * self.__height

    def __add__(self, other):
        return "plant"

    def __iadd__(self, other):
        return NotImplemented if other else "in place"


class Weed(Plant):
    def __init__(self):
        super().__init__()
        self.__height = 5

    def __radd__(self, other):
        return "weed"


@same
def a_private_name_belongs_to_its_class(n):
    return Weed().height()


@same
def an_operator_tries_its_methods_in_pythons_order(n):
    plant = Plant()
    plant += n
    return plant, Plant() + Weed(), Weed() + Weed()


class Push:
    def __init__(self, force):
        self.force = force

    def __add__(self, other):
        return Push(self.force + other.force)

    def __radd__(self, other):
        if other == 0:
            return self
        return self + other

    def __getitem__(self, other):
        return self.force * other.force


@same
def an_operator_takes_an_object_that_may_be_none_or_an_empty_sum(n):
    kept, total = Push(n) if n < 10**9 else None, sum(Push(each) for each in range(2 + n % 2))
    return (Push(1) + kept).force, (kept + kept).force, (Push(1) + total).force, Push(2)[kept]


def gap(one, other):
    return one[0] - other[0]


@same
def a_helper_takes_what_is_none_only_in_the_first_turn(n):
    gaps, last = 0, None
    for turn in range(2 + n % 2):
        if turn:
            gaps += gap((n % 5, 0), last)
        last = turn, 0
    return gaps


class Step(NamedTuple):
    length: int

    def __bool__(self):
        return self.length != 0


@same
def a_named_tuple_has_its_own_truth(n):
    return bool(Step(n))


@same
def deleting_a_variable_needs_a_value(n):
    if n:
        value = n
    del value


@same
def an_exception_holds_a_generator(n):
    raise KeyError(each for each in range(n))


@same
def a_long_text_is_made_only_when_it_is_needed(n):
    return "a" * 10**12 if n > 9 else n


def scaled(value, by=2, plus=0.5):
    return value * by + plus


@same
def spread_arguments_fill_defaults(n):
    return scaled(*range(1, n + 1))


@same
def the_keys_share_one_generator(n):
    shared = dict.fromkeys("ab", iter(range(n + 2)))
    return next(shared["a"]), next(shared["b"])


@same
def a_dict_changes_before_its_generator_starts(n):
    counts = {1: 2}
    keys = enumerate(key for key in counts.values())
    counts[n] = 3
    return list(keys)


@same
def a_large_float_finds_its_int(n):
    return {2**63: "a", 2**70: "b"}.get(2.0 ** (63 + n))


@same
def a_step_as_large_as_can_be(n):
    return [1, 2, 3][:: n - 2**63], list(range(5, 0, n - 2**63))


@limited("return range(0, 10, 3)")
def the_step_of_a_sliced_range(n):
    return range(0, 10, 3)[:: 2**62 * n]


@limited("return list(enumerate")
def enumerate_counts_past_64_bits(n):
    return list(enumerate("abc", 2**63 - 1 - n))


@limited("return list(quotients)")
def a_map_goes_on_after_an_error(n):
    quotients = map(lambda divisor: n // divisor, [0, 1])  # noqa: C417
    try:
        next(quotients)
    except ZeroDivisionError:
        return list(quotients)


@same
def the_library_compares_an_int_and_a_float_exactly(n):
    whole = 2**53 + n
    return [whole].count(float(whole)), max(float(whole), whole), sorted([whole, float(whole)])


@same
def the_divisors_of_the_lowest_int(n):
    return math.gcd(6 + n, -(2**63))


@same
def a_copy_lacks_what_its_original_does(n):
    return hasattr(copy.copy(Seed(n)), "root"), getattr(copy.deepcopy(Seed(n)), "root", None)


@limited("return list(map(abs")
def abs_is_checked_wherever_it_is_called(n):
    return list(map(abs, [-(2**63) + (n - 1)]))


@limited("return 2**62 * (n + 1)")
def no_handler_hides_an_overflow(n):
    try:
        return 2**62 * (n + 1)
    except Exception:
        return 0


@limited("n <<= 63")
def no_last_clause_hides_an_overflow(n):
    try:
        n <<= 63
    finally:
        return n


@limited("return value in [0.0, value]")
def nan_is_itself_in_a_list(n):
    value = n * math.nan
    return value in [0.0, value]


@limited("return sorted([3, 2, n * math.nan, 1])")
def nan_has_no_place_in_an_order(n):
    return sorted([3, 2, n * math.nan, 1])


@limited("return list(map(lambda items: next(iter(items)), [[n], []]))")
def stop_iteration_does_not_leave_a_generator(n):
    try:
        return list(map(lambda items: next(iter(items)), [[n], []]))  # noqa: C417
    except StopIteration:
        return None


@refused("cannot be a key")
def a_list_as_a_key(n):
    return {[n]: 1}


@refused("nested ever more deeply")
def a_closure_wraps_itself_in_a_loop(n):
    function = abs
    for _ in range(n):
        function = (lambda inner: lambda value: inner(value) + 1)(function)
    return function(n)


class Doubler:
    def __init__(self, value):
        self.value = value

    def __setattr__(self, name, value):
        object.__setattr__(self, name, 2 * value)


@refused("would not call Doubler.__setattr__")
def a_class_assigns_in_its_own_way(n):
    return Doubler(n).value


@refused("unknown attribute '_length'")
def a_list_has_only_pythons_members(n):
    items = [n]
    items._length = 100


@refused("without their names")
def an_exception_with_keywords(n):
    raise ValueError(code=n)


@refused("nested ever more deeply")
def a_tuple_doubles_in_a_loop(n):
    value = 0
    for _ in range(n):
        value = (value, value)
    return value


def relay(depth, items, value):
    if depth <= 0:
        return value
    value = relay(depth - 1, iter([value, value]), value)
    relay(depth - 1, items, "a")
    last = relay(depth - 1, (value for _ in range(1)), value)
    return relay(depth - 1, (each for _ in [(depth, "a"), value] for each in items), last)


@refused("pass it lists")
def each_level_of_a_recursion_makes_a_new_iterator(n):
    return relay(n, iter([n]), n or None)


@refused("left early")
def a_generator_is_never_closed(n):
    def numbers():
        try:
            yield n
        finally:
            print("closed")

    return next(numbers())


@refused("an `except` for each class")
def the_class_of_an_exception(n):
    try:
        return 1 // n
    except Exception as error:
        return isinstance(error, ZeroDivisionError)


class Shortage(ValueError):
    def __init__(self, amount, *, of="grain"):
        super().__init__(f"{amount} of {of}")
        self.amount = amount

    def doubled(self):
        return 2 * self.amount


class Famine(Shortage):
    def __init__(self):
        self.years = [7]
        super().__init__(0.5, of="all")


def _supply(n):
    if n == 1:
        raise Famine
    raise Shortage(n, of="salt")


@same
def an_exception_has_its_authors_attributes(n):
    try:
        _supply(n)
    except Shortage as error:
        if n == 3:
            raise
        return error.amount, error.doubled(), error.args, str(error), error.years if n else None


@limited("return error.amount")
def an_attribute_of_another_exception(n):
    try:
        return _supply(n) if n > 1 else n // (n - 1)
    except Exception as error:
        return error.amount if n > 1 else error.args


def _placed(kind="none", *place):
    return kind, place


def _three(a, b, c):
    return a - b * c


@same
def lists_are_spread_over_defaults_and_beside_each_other(n):
    items = list(range(n))
    return _placed(*items), _three(*items[:1], 5, *items[1:]) if n == 2 else 0


@same
def a_written_dict_gives_keywords(n):
    total = 0
    for name, other in (("a", "c"), ("c", "a")):
        total += _three(**{name: n + 1, **{"b": 2}}, **{other: 3}) + _three(**dict(a=n, b=1), c=2)  # noqa: C408
    return total


@same
def a_tuple_made_item_by_item_indexes_some_axes(n):
    return np.arange(27).reshape(3, 3, 3)[tuple(each % 3 for each in (n, n + 1))].tolist()


@limited("return np.ones")
def a_tuple_of_unknown_length_indexes_some_axes(n):
    return np.ones((2, 2))[tuple(range(n))]


class Stock(TypedDict):
    grain: int


class Pile(list):
    pass


class Plot:
    @functools.cached_property
    def area(self):
        return 1


@same
def a_typed_dict_is_a_dict(n):
    return Stock(grain=n)


@refused("cannot make a subclass of list; give Pile one as an attribute")
def a_subclass_of_list(n):
    return len(Pile())


@refused("no cache for area; make it a @property")
def a_cached_property(n):
    return Plot().area


@refused("to add it, assign it in __init__")
def an_attribute_from_outside(n):
    Plot().owner = n


@same
def keywords_are_a_dict(n):
    def sees(**given):
        return isinstance(given, dict), dict(given), {**given, "y": 2}, len(given), list(given)

    return sees(x=n)


@refused("write list")
def the_text_of_a_generator(n):
    items = (each for each in range(3))
    return str(items), list(items)


@same
def a_conversion_that_is_passed_on_does_not_wrap(n):
    large = np.array([2**62], np.uint64) * np.uint64(n)
    return list(map(int, large)), functools.partial(int, large[0])(), list(map(np.uint8, [100 * n]))


class Unequal:
    def __eq__(self, other):
        return False

    def __hash__(self):
        return 1


@same
def a_container_finds_an_object_that_does_not_equal_itself(n):
    one, other = Unequal(), Unequal()
    items = [other, one]
    return one in items, one in (other,), items.index(one), items.count(one), items == [other, one], {one: n}[one]


@same
def an_intersection_keeps_the_item_that_python_does(n):
    reals, wholes = {float(each) for each in range(n)}, {1, 2}
    found = reals & wholes, wholes & reals, reals.intersection([1, 2, 3]), reals.intersection(wholes, {True})
    reals &= {1}
    return found, reals, wholes.intersection(*[{1.0}] * n)


@same
def an_intersection_of_keys_keeps_the_item_that_python_does(n):
    reals, wholes = {float(each): 0 for each in range(n)}.keys(), {1: 0, 2: 0}.keys()
    return reals & wholes, wholes & reals, reals & {1, 2}, {1, 2} & reals, reals & [1, 2], [1, 2] & reals


@refused("cannot tell the classes of iterators apart")
def the_class_of_an_iterator(n):
    return type(zip([n], strict=True)) is type(map(abs, [n]))


@refused("cannot tell the classes of iterators apart")
def an_iterator_of_some_class(n):
    return isinstance(map(abs, [n]), map)


@same
def size_of_a_float_of_either_width(n):
    return float(abs(np.float32(-1.5) if n % 2 else -0.1))


@same
def any_iterator(n):
    return isinstance(map(abs, [n]), Iterator), isinstance([n], map)


@limited("return math.copysign")
def the_sign_of_a_nan(n):
    return math.copysign(1, math.inf * (n - 1))


@limited("return np.signbit")
def the_sign_of_a_nan_in_an_array(n):
    return np.signbit(np.array([-math.inf * (n - 1)])).tolist()


@same
def decimals_of_an_int_or_a_float(n):
    return f"{(n if n % 2 else n / 8):.2f}"


@same
def rounding_where_the_scaling_makes_a_tie(n):
    return [round(sign * (10 * k + 5) / 1000, 2) for k in range(100 * n, 100 * n + 100) for sign in (1, -1)]


@same
def a_power_whose_exponent_only_an_optimiser_finds_to_be_two(n):
    found = []
    for step in range(4000):
        for power in range(1, 3):
            found.append(((step + n) / 1000) ** power)
    return found


@pytest.mark.parametrize("function", SAME)
def test_it_gives_pythons_value(function):
    assert_same(function, *range(4))


@pytest.mark.parametrize(("function", "line"), LIMITED)
def test_it_fails_at_its_line(function, line):
    function(1)
    with pytest.raises(Exception) as raised:
        Compiled(function)(1)
    assert is_limit(raised.value.args)
    assert line_of(raised.value).startswith(line)


@pytest.mark.parametrize(("function", "words"), REFUSED)
def test_it_is_refused(function, words):
    with pytest.raises(ModelError, match=rf"test_regressions.py:\d+: .*{words}"):
        Compiled(function)
