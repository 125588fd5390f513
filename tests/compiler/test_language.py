"""Each function gives the same compiled as in Python, for each of the arguments 0 to 5."""

import heapq
import math
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np
import pytest

from tests.compiler.support import Compiled, assert_same, outcome

DAYS = list(range(40))
ROWS = [[1, 2], [3, 4]]
RATES = {"a": 0.5, "b": 2, ("c", 1): None}
MASK = 2**64 - 1
CASES = []


def case(function):
    CASES.append(function)
    return function


class Mood(Enum):
    CALM = "calm"
    CROSS = "cross"


class Level(IntEnum):
    LOW = 1
    HIGH = 5


class Point(NamedTuple):
    x: float
    y: float = 2

    def norm(self):
        return math.hypot(self.x, self.y)


@dataclass(order=True)
class Order:
    price: float
    tags: list = field(default_factory=list)


@dataclass
class Tree:
    value: int
    left: "Tree | None" = None
    right: "Tree | None" = None

    def insert(self, value):
        side = self.left if value < self.value else self.right
        if side is not None:
            side.insert(value)
        elif value < self.value:
            self.left = Tree(value)
        else:
            self.right = Tree(value)

    def walk(self):
        if self.left:
            yield from self.left.walk()
        yield self.value
        if self.right:
            yield from self.right.walk()


class Account:
    rate = 2

    def __init__(self, balance):
        self.balance = balance

    def grow(self):
        self.balance *= self.rate
        self.grown = True


class Saver(Account):
    def grow(self):
        super().grow()
        self.balance += 0.5


@case
def arithmetic(n):
    return n + 1, n * 2.5, -n // 2, -n % 3, n / 4, 2**n, 2 ** (n - 3), n << 3, ~n, 7.5 % (n - 6), -7.5 // (n + 1)


@case
def division_by_zero(n):
    return 10 // (n - 1), 1.5 / (n - 2), 3 % (n - 3)


@case
def a_number_stays_whole_until_a_float_joins_it(n):
    total = 0
    for step in range(n):
        total += step if step < 3 else 0.5
    return total, max(0, n - 2.5), sum(0.5 for _ in range(n)), isinstance(total, int), str(total)


@case
def hashes(n):
    z = (n + 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    h = n + 2166136261
    h *= 0x100000001B3
    h &= 0xFFFFFFFF
    return z, z >> 11, z / 2**64, h, (n + 2**60) * (2**61 + 5) % 1000003, pow(n, 2**40, 2**61 - 1)


@case
def a_mask_inside_a_remainder(n):
    return (2**62 * (n + 5) + ((n + 2**62 + 2**62) & 0xFFFFFFFF)) % (2**61 - 1)


@case
def exact_comparisons(n):
    return 2**53 + n > 2.0**53, 2**53 + n == float(2**53 + n), (2**60 + n) / 3, 1 < n <= 3


@case
def lists(n):
    items = [value * value for value in range(n)]
    alias = items
    alias.append(-1)
    items.insert(1, 2.5)
    items += [7, 8]
    del items[0]
    items[1:2] = [0, 0]
    return items, items[::-2], sorted(items, reverse=True), items.pop(0), 7 in items, items.index(8), [0] * n, items[n]


@case
def constants_are_lists(n):
    return DAYS[:n] + DAYS[3:6], ROWS[0] + ROWS[1], bool(DAYS[:1]), RATES["a"], RATES.get(("c", n), 3), ROWS[n]


@case
def a_list_of_tuples_takes_a_float(n):
    best = [(0, 0)] * 3
    best[0] = (n / 2, 1)
    return best


@case
def a_loop_sees_what_is_appended(n):
    queue = [1]
    for value in queue:
        if value < n:
            queue.append(value + 1)
    return queue


@case
def dicts(n):
    counts, groups = {}, {}
    for value in range(n * 7):
        counts[value % 11] = counts.get(value % 11, 0) + 1
        groups.setdefault(value % 3, []).append(value)
    counts.pop(2, None)
    return counts, groups, max(counts, key=counts.get, default=None), {v: k for k, v in counts.items()}, counts[9]


@case
def sets(n):
    seen = {value % 5 for value in range(n * 2)}
    seen.discard(1)
    return (
        sorted(seen | {9}),
        sorted(seen & {2, 3}),
        seen <= {0, 2},
        len({(1, n), (1.0, 2)}),
        frozenset(seen) in {frozenset()},
    )


@case
def text(n):
    word = "ab" * n + str(n)
    return word, word[::-1], word[-1], f"{n:03d} {n / 3:.2f} {word!r} {n}", word.upper(), "-".join(word), word < "ac"


@case
def generators_are_lazy(n):
    taken, out = [False] * 6, []
    for index in (each for each in range(n + 1) if not taken[each]):
        taken[n - index] = True
        out.append(index)
    return out


def countdown(n):
    while n:
        yield n
        n -= 1


@case
def generators_keep_their_place(n):
    numbers = countdown(n)
    first = next(numbers, None)
    for _ in numbers:
        break
    return first, list(numbers), list(zip(countdown(n), countdown(4), "abc", strict=False)), next(countdown(n))


@case
def closures(n):
    total = 0

    def add(value, times=2):
        nonlocal total
        total += value * times

    late = [lambda: index for index in range(n)]  # noqa: B023
    add(n)
    add(0.5, times=n)
    return total, [each() for each in late], [last := value for value in range(n)], n and last


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def quicksort(items):
    if len(items) < 2:
        return items
    return (
        quicksort([x for x in items[1:] if x < items[0]])
        + items[:1]
        + quicksort([x for x in items[1:] if x >= items[0]])
    )


@case
def recursion(n):
    tree = Tree(3)
    for value in range(n):
        tree.insert(value * 5 % 7)
    return fibonacci(n * 4), quicksort([n, 3, 1, 4, 1, 5]), list(tree.walk()), tree


@case
def objects(n):
    accounts = [Account(n), Saver(1)]
    for account in accounts[: n + 1]:
        account.grow()
    orders = [Order(2), Order(n / 2)]
    orders[0].tags.append("x")
    return (
        [each.balance for each in accounts],
        min(orders),
        Point(n).norm(),
        Point(1, n)._replace(x=5),
        accounts[1].grown,
    )


@case
def enums(n):
    mood = Mood.CALM if n % 2 else Mood.CROSS
    return (
        mood,
        mood.value,
        mood.name,
        mood is Mood.CALM,
        Level.HIGH + n,
        [each.name for each in Mood],
        {mood: 1},
        Level(n),
    )


@case
def exceptions(n):
    log = []
    for divisor in range(n):
        try:
            log.append([1, 2, 3][divisor] // divisor)
            if divisor == 2:
                raise KeyError(divisor)
        except ZeroDivisionError:
            continue
        except LookupError as error:
            log.append(str(error))
        else:
            log.append("fine")
        finally:
            log.append(None)
    assert n != 5, f"n is {n}"
    return log


@case
def patterns(n):
    found = []
    for value in (n, (n, 1), Point(n, 2.5), None, [n, 2, 3], "a"):
        match value:
            case 0 | 1:
                found.append("small")
            case int(number) if number > 3:
                found.append(number)
            case Point(x=x):
                found.append(x)
            case (first, *rest):
                found.append(first + len(rest))
            case None:
                pass
            case _:
                found.append("other")
    return found


def total(*values, scale=1):
    return sum(values) * scale


@case
def stars(n):
    first, *middle, last = range(n + 1)
    path = ()
    for step in range(n):
        path += (step,)
    return first, middle, last, total(1, *(2, 3), scale=n), total(*middle), divmod(*[7, n]), path, [*path, n]


@case
def unassigned(n):
    if n > 2:
        value = n
    while n < 2:
        n += 1
    else:
        n = -n
    return value, n


@case
def heaps(n):
    heap = []
    for value in range(n * 3):
        heapq.heappush(heap, (value * 7 % 5, value, Account(value)))
    return [heapq.heappop(heap)[1] for _ in range(n)], [each[1] for each in heap]


@case
def maths(n):
    return (
        math.sqrt(n - 1),
        math.log(n),
        math.floor(-n / 2),
        round(n / 2),
        round(n * 0.535, 2),
        int(1e300 * n * 0),
        math.comb(40, n),
    )


@case
def numpy_numbers(n):
    cells = np.zeros((2, n + 1), np.int32)
    cells[1, n] = 7
    return np.float32(n) / 3, np.uint8(200) + np.uint8(n), np.uint64(n) << np.uint64(63), cells[1, -1], cells[1][0]


@case
def garbage(n):
    kept = {}
    for step in range(n * 20_000):
        kept[step % 100] = [str(step), [step] * (step % 7)]
    return kept


@pytest.mark.parametrize("function", CASES)
def test_it_gives_pythons_value(function):
    assert_same(function, *range(6))


def test_only_a_count_goes_without_its_overflow_check():
    def count(start, turns):
        hits, total = 0, start
        for turn in range(turns):
            hits += turn % 3 == 0
            if turn % 2:
                hits -= 1
                total += 1
        doubled = 1
        for _ in range(turns):
            doubled = 2 * doubled + 1 if doubled < 2**62 else doubled + 1
        return hits, total, doubled

    compiled = Compiled(count)
    assert compiled(5, 40) == count(5, 40)
    assert outcome(compiled, 2**63 - 3, 40) is outcome(compiled, 0, 63) is OverflowError
    (text, _), *_ = map(compiled.program.lowered, compiled.program._translated)
    assert text.count("call {i64, i1} @llvm.sadd.with.overflow") == 3
