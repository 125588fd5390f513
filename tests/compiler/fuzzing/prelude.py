"""The names that every generated program can use. This is an author's code, so it is compiled with them."""

# ruff: noqa: F401
import bisect
import collections
import copy
import dataclasses
import functools
import heapq
import itertools
import math
import operator
import statistics
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np

INF, NAN, MASK = math.inf, math.nan, 2**64 - 1
EDGES = (0, -1, 2**31, 2**53 - 1, 2**53 + 1, -(2**53) - 1, 2**62, 2**63 - 1, -(2**63), 3037000500)
REALS = (0.0, -0.0, INF, -INF, NAN, 0.1, -2.5, 1e308, 5e-324, 2.0**53, 2.0**63, -(2.0**63), 0.5, 1.5)
WORDS = ("", "a", "ab", "b a", "é€", "12", " Ab ", "abab")
DAYS = [3, 1, 4, 1, 5, 9, 2, 6]
ROWS = [[1, 2], [], [3, 4, 5]]
RATES = {"a": 0.5, "ab": 2, "": -1.5}
PRIMES = frozenset({2, 3, 5, 7})
LONG = tuple(range(40))


class Mood(Enum):
    CALM = "calm"
    CROSS = "cross"
    GLAD = "glad"


class Level(IntEnum):
    NONE = 0
    LOW = 1
    HIGH = 5


class Point(NamedTuple):
    x: int
    y: float = 2.0

    def moved(self, step):
        return Point(self.x + step, self.y)


@dataclass(frozen=True, order=True)
class Key:
    rank: int
    name: str = "k"


@dataclass(order=True)
class Order:
    price: int
    sizes: list = field(default_factory=list)

    @property
    def total(self):
        return self.price * len(self.sizes)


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

    def __iter__(self):
        if self.left:
            yield from self.left
        yield self.value
        yield from self.right or ()


class Account:
    rate = 2

    def __init__(self, balance):
        self.balance = balance

    def grow(self, by=1):
        self.balance += by * self.rate
        self.grown = True
        return self.balance

    def __add__(self, other):
        return Account(self.balance + other.balance)

    def __bool__(self):
        return self.balance > 0


class Saver(Account):
    rate = 3

    def grow(self, by=1):
        return super().grow(by) - 1


class Countdown:
    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def __next__(self):
        if self.left <= 0:
            raise StopIteration
        self.left -= 1
        return self.left


class Spent(ValueError):
    pass


def rough(value):
    """Without the last bits, which `pow` and its like are free to change."""
    return float(f"{value:.7g}")


def total(*values, scale=1):
    return sum(values) * scale


def first(items, default):
    for item in items:
        return item
    return default


def twice(function, value):
    return function(function(value))


def adder(step):
    def add(value):
        nonlocal step
        step += 1
        return value + step

    return add


def repeated(value, times):
    while times > 0:
        yield value
        times -= 1
