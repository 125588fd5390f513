"""Python's everyday modules, against its own. Each case is run for the arguments 0 to 5."""

import bisect
import copy
import dataclasses
import enum
import functools
import heapq
import itertools as it
import operator
import typing
from collections import Counter, defaultdict, deque

import pytest

from tests.compiler.support import assert_same

BY_SIZE = operator.attrgetter("size")
TEMPLATE = {"rows": [[0, 1], [2]], "name": "a"}
CASES = []


def case(function):
    CASES.append(function)
    return function


@dataclasses.dataclass
class Herd:
    size: int
    ages: list = dataclasses.field(default_factory=list)
    rival: "Herd | None" = None

    def grown(self, by, times=1):
        return self.size + by * times


@dataclasses.dataclass(frozen=True)
class Site:
    x: int
    y: float = 0.5


@dataclasses.dataclass
class Route:
    start: Site
    stops: list


@functools.total_ordering
class Bid:
    def __init__(self, price):
        self.price = price

    def __eq__(self, other):
        return self.price == other.price

    def __lt__(self, other):
        return self.price < other.price


class Trait(enum.Flag):
    FAST = 1
    SHY = 2
    TALL = 4


class Wall(enum.IntFlag):
    NORTH = 1
    EAST = 2


class Crop(enum.StrEnum):
    OAT = "oat"
    RYE = "rye"


class Heading(enum.Enum):
    UP = (0, 1)
    LEFT = (-1, 0)

    def __init__(self, dx, dy):
        self.dx, self.dy = dx, dy

    @classmethod
    def _missing_(cls, value):
        return cls.UP if value == (0, 0) else None


@case
def bisections(n):
    marks, pairs = [1, 2, 2, 2, 4.5], [(1, "a"), (3, "b")]
    bisect.insort(marks, n)
    bisect.insort_left(pairs, (n, "c"), key=operator.itemgetter(0))
    return (
        (marks, pairs, bisect.bisect((1, 3, 5), n), bisect.bisect_left(marks, 2, hi=n), bisect.bisect(range(99), n)),
        (bisect.bisect_right(marks, -2, key=operator.neg), bisect.bisect(marks, 2, 4 - n)),
    )


@case
def endless_iterators(n):
    numbers, turns = it.count(n, 0.5), it.cycle("abc"[:n])
    return (
        (next(numbers), list(it.islice(numbers, 2)), list(it.islice(numbers, 1, n, 2)), next(numbers)),
        (list(zip(range(5), turns, it.repeat(n), strict=False)), list(it.repeat("x", n - 2))),
        list(it.takewhile(lambda value: value < n, it.count())),
    )


@case
def filtering_iterators(n):
    values = [3, 0, 4, 1, 5][:n]
    return (
        (list(it.accumulate(values)), list(it.accumulate(values, max, initial=0.5)), list(it.pairwise(values))),
        (list(it.chain(values, "ab", (x for x in values))), list(it.chain.from_iterable([values, [9]]))),
        (list(it.chain(*[values] * n)), list(it.compress("abcd", values)), list(it.dropwhile(bool, values))),
        (
            list(it.filterfalse(None, values)),
            list(it.starmap(pow, enumerate(values))),
            list(it.islice(values, 2, None)),
        ),
        (list(it.zip_longest(values, "abc", {1}, fillvalue=-1)), list(it.zip_longest(*[values, [7]][:n]))),
    )


@case
def grouping_iterators(n):
    values = [1, 1, 2, 4, 3, 3, 6][: n + n]
    one, other = it.tee(value * 2 for value in values)
    return (
        [(key, list(group)) for key, group in it.groupby(values, lambda value: value % 2)],
        [key for key, _ in it.groupby(values)],
        [list(group) for _, group in list(it.groupby(values))],
        (next(other, None), list(zip(one, other, strict=False)), list(one)),
    )


@case
def combinatorics_of_a_known_size(n):
    return (
        (list(it.product((-1, 0, 1), repeat=2)), list(it.product(range(n), "ab", [0.5])), list(it.product((), "a"))),
        (list(it.combinations(range(n), 2)), list(it.combinations_with_replacement("abc"[:n], 3))),
        (list(it.permutations(range(n), 2)), list(it.permutations((n, "a", 0.5))), list(it.combinations("ab", 0))),
    )


@case
def combinatorics_of_any_size(n):
    return (
        (list(it.product((0, 1), repeat=n)), list(it.product(*[range(size) for size in range(3, 3 - n, -1)]))),
        (list(it.combinations("abcd", n)), list(it.combinations_with_replacement(range(n - 1), n))),
        (list(it.permutations(range(n))), list(it.permutations("abcd", n)), list(it.combinations("a", 4 - n))),
    )


def scaled(value, by=1, offset=0):
    return value * by + offset


@case
def function_tools(n):
    doubled, ticket = functools.partial(scaled, by=2, offset=n), functools.partial(next, it.count())
    return (
        (doubled(3), doubled(3, by=0.5), list(map(functools.partial(max, 2), range(n))), ticket(), ticket()),
        sorted(range(n), key=functools.cmp_to_key(lambda one, other: one % 3 - other % 3)),
        (
            Bid(n) >= Bid(2),
            Bid(n) > Bid(2),
            Bid(n) <= Bid(2),
            max(Bid(n), Bid(3)).price,
            typing.cast(typing.Literal[1], n),
        ),
        (
            functools.reduce(lambda total, x: total + x / 2, range(n), 0),
            functools.reduce(operator.mul, range(1, n + 1)),
        ),
    )


@case
def reductions_in_place(n):
    rows, seen = [[1], [n]], {1}
    functools.reduce(operator.ior, [{n}, {2}], seen)
    return functools.reduce(operator.iadd, rows), rows, sorted(seen), operator.countOf(range(3), n)


@case
def getters(n):
    herds = [Herd(3, rival=Herd(n)), Herd(n, rival=Herd(1))]
    return (
        (min(herds, key=BY_SIZE), sorted(herds, key=operator.attrgetter("rival.size", "size"))),
        (operator.itemgetter(1, 0)((n, "a")), list(map(operator.methodcaller("grown", n, times=2), herds))),
        operator.itemgetter(n)("abcde"),
    )


@case
def shallow_copies(n):
    herd = Herd(n, [1])
    twin, older = copy.copy(herd), dataclasses.replace(herd, size=0.5)
    twin.size += 1
    twin.ages.append(2)
    route = Route(Site(n), [Site(1), (Site(2), 3)])
    return (
        (herd, twin, older, copy.copy(herd.ages) is herd.ages, copy.copy(n), copy.copy(deque([n], 2))),
        (dataclasses.replace(route.start, y=n), dataclasses.astuple(route), dataclasses.asdict(route)),
    )


@case
def deep_copies(n):
    row, herd, table = [n], Herd(n), copy.deepcopy(TEMPLATE)
    herd.rival = Herd(2, row, herd)
    rows, twin, rest = copy.deepcopy(([row, row], herd, (deque([row], 3), Counter("aa"), defaultdict(list), {Site(n)})))
    rows[0].append(1)
    table["rows"][1].append(n)
    return row, rows, twin.rival.ages, twin.rival.rival is twin, twin is herd, rest, rest[2][1], table, TEMPLATE


@case
def flags(n):
    traits, walls = Trait(n), Wall(n % 4) | Wall.EAST
    traits ^= Trait.SHY
    return (
        (traits, ~traits, traits & Trait.FAST, bool(traits), Trait.TALL in traits, list(traits), len(traits)),
        (traits.name, traits.value, {traits: 1}, traits == Trait.SHY, walls, ~walls, n & walls, walls + 1, Wall(n)),
        Trait(n + 3),
    )


@case
def enums(n):
    crop, heading = Crop[["OAT", "RYE"][n % 2]], list(Heading)[n % 2]
    return (
        (crop, crop.upper(), crop + "s", crop < "pea", len(crop), "-".join(Crop), crop == "oat", crop in {"rye": 1}),
        (heading.dx, heading.value, Heading["UP"], list(reversed(Heading)), list(Heading.__members__), f"{crop}"),
        Heading((0, n // 3)),
        Crop[str(n) if n == 5 else "OAT"],
    )


@case
def merged_heaps(n):
    return list(heapq.merge(range(n), [0.0, 2.0], ())), list(heapq.merge([3, 1], [n], key=abs, reverse=True))


@pytest.mark.parametrize("function", CASES)
def test_it_gives_pythons_value(function):
    assert_same(function, *range(6))
