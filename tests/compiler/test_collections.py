"""`collections`, against Python's own."""

from collections import deque

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.compiler.support import Compiled, assert_same, outcome

RECENT = deque([1, 2.5, 3], maxlen=4)
CASES = []


def case(function):
    CASES.append(function)
    return function


@case
def deques(n):
    queue = deque(range(n), maxlen=4)
    queue += "a"
    queue.extendleft(queue)
    both = queue + RECENT
    both *= 2
    return queue, both, list(reversed(RECENT)), deque().maxlen, queue.copy() == queue, 2.5 in RECENT, RECENT[n - 3]


@case
def a_deque_cannot_change_in_a_loop(n):
    queue = deque([1, 2, 3])
    for item in queue:
        queue[0] = item
        if item == n:
            queue.rotate()
    return queue


@pytest.mark.parametrize("function", CASES)
def test_it_gives_pythons_value(function):
    assert_same(function, *range(6))


def deque_history(seed, maxlen):
    queue, log = deque(maxlen=maxlen if maxlen >= 0 else None), []
    for step in range(200):
        seed = (seed * 1103515245 + 12345) % 2**31
        action, place = (seed >> 16) % 14, (seed >> 8) % 25 - 12
        try:
            if action < 3:
                queue.append([step])
            elif action < 6:
                queue.appendleft([step])
            elif action < 8:
                log.append(queue.pop() if action == 6 else queue.popleft())
            elif action == 8:
                queue.rotate(place)
            elif action == 9:
                queue.insert(place, [step])
            elif action == 10:
                del queue[place]
            elif action == 11:
                queue.remove([step + place])
            elif action == 12:
                queue[place] = [queue.index(queue[place])]
            else:
                queue.reverse() if place else queue.clear()
        except (IndexError, ValueError):
            log.append([])
    return queue, log


def test_a_deque_follows_any_history():
    compiled = Compiled(deque_history)

    @settings(derandomize=True, deadline=None, max_examples=60)
    @given(st.integers(0, 2**31), st.just(-1) | st.integers(0, 17))
    def check(seed, maxlen):
        assert outcome(compiled, seed, maxlen) == repr(deque_history(seed, maxlen))

    check()
