import ctypes

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import henad
from henad.jit import compiled


def churn(length):
    """Lists that outgrow their first block, shrink, and hold other lists; and a set that does likewise."""
    rows, seen = [[0] * length], {0}
    for number in range(length):
        rows.append([number * each for each in range(number % 70)])
        seen.add(number * 7)
    while len(rows) > length // 5 + 1:
        rows[0].extend(rows.pop())
    for number in range(0, length, 2):
        seen.discard(number * 7)
    total = len(seen)
    for row in rows:
        total += sum(row) + len(row)
    return total + sum(list(seen))


compiled_churn = compiled(churn)


@settings(deadline=None)
@given(st.integers(0, 300))
@example(55)  # fills the first block exactly
def test_lists_and_sets_hold_what_pythons_do(length):
    assert compiled_churn(length) == churn(length)


def fill(items, length):
    if length:
        items.append(length)
        return fill(items, length - 1)
    print("filled")
    return len(items)


class Recursive(henad.GridModel):
    id = "recursive"
    grid_width = grid_height = 1
    stats = {"Items": lambda grid: fill([0], 99)}

    def init(self):
        return 0

    def step(self, cell):
        return cell


def test_a_list_can_grow_in_a_function_that_has_machine_code_of_its_own():
    assert henad.Simulation(Recursive).sample() == {"Items": 100}


def test_their_memory_is_freed():
    class Usage(ctypes.Structure):
        _fields_ = [("before", ctypes.c_size_t * 7), ("allocated", ctypes.c_size_t), ("after", ctypes.c_size_t * 2)]

    usage = getattr(ctypes.CDLL(None), "mallinfo2", None) or pytest.skip("needs glibc")
    usage.restype = Usage
    compiled_churn(300)
    before = usage().allocated
    for _ in range(500):
        compiled_churn(300)
    assert usage().allocated - before < 500 * 400  # less than one block a call
