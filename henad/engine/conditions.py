"""Tests a condition on a sample, in the run loop and in Python."""

from henad.compiler.structs import Floats, Struct
from henad.plan.conditions import HOLDS, Condition
from henad.plan.folds import COMPARATORS, passes

UNCHECKED = True


class LinkedTest(Struct):
    column: int
    comparator: int
    threshold: float
    if_passed: int
    if_failed: int


def linked_tests(condition: Condition) -> tuple[LinkedTest, ...]:
    return tuple(
        LinkedTest(
            column=test.column,
            comparator=COMPARATORS.index(test.comparison.comparator),
            threshold=test.comparison.threshold,
            if_passed=test.if_passed,
            if_failed=test.if_failed,
        )
        for test in condition
    )


def holds(tests: tuple[LinkedTest, ...], stats: Floats) -> bool:
    place = 0
    while place >= 0:
        test = tests[place]
        place = test.if_passed if passes(stats[test.column], test.comparator, test.threshold) else test.if_failed
    return place == HOLDS
