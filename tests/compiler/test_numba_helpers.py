"""Helpers and constants that were written for numba."""

import numba
import numba.typed
import numpy as np
import pytest

import henad
from tests.compiler.support import Compiled, assert_same

RULE, LABELS, SMALL = b"\0\1\1\7", np.array(["well", "ill", "well"]), np.array([1, 2, 9], np.uint8)


@numba.vectorize
def doubled(number):
    return 2 * number


@numba.vectorize(["float64(float64, float64)"])
def larger(one, other):
    return max(one, other)


def typed_containers(n):
    items, squares = numba.typed.List.empty_list(numba.int64), numba.typed.Dict.empty(numba.int64, numba.float64)
    for each in numba.prange(n):
        items.append(numba.int64(each + 0.5))
        squares[each] = numba.float64(each * each)
    return list(items), dict(squares), np.zeros(n, numba.int32).nbytes


def vectorized(n):
    return doubled(n), doubled(np.arange(n)).tolist(), larger(np.arange(2)[:, None], np.arange(n)).tolist()


def roots(n):
    return np.sqrt(SMALL.astype(np.float32)[n]), np.exp(np.float32(n > 0))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (typed_containers, ([0, 1], {0: 0.0, 1: 1.0}, 8)),
        (vectorized, (4, [0, 2], [[0.0, 1.0], [1.0, 1.0]])),
        (roots, (np.float32(3), np.float32(np.e))),
    ],
)
def test_it_gives_what_numba_does(function, expected):
    assert Compiled(function)(2) == expected


def test_bytes_and_arrays_of_text_are_tables():
    def look_up(n):
        numbers = RULE[n], len(RULE), sum(RULE), n in RULE, RULE.count(1), RULE.index(7), RULE == b"\0", RULE
        return numbers, str(LABELS[n]), (LABELS != "ill").tolist(), LABELS[LABELS == "well"].tolist(), "ill" in LABELS

    assert_same(look_up, 0, 1, 2, 5)


@numba.cfunc("float64(float64)")
def halved(number):
    return number / 2


class Atom(henad.Agent):
    pass


class Decay(henad.AgentModel):
    id = "decay"
    agents = [Atom]
    left: float = 8.0
    stats = {"Left": "left"}

    def init(self):
        pass

    def step(self):
        self.left = halved(self.left)


@pytest.mark.parametrize("jit", [True, False])
def test_a_rule_can_call_a_cfunc(jit):
    assert [sample["Left"] for _, sample in henad.Simulation(Decay, jit=jit).samples(2)] == [8, 4, 2]
