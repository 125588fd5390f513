"""Filters without a branch, against Python."""

import random

import pytest

from henad.compiler.strategies.filters import STRATEGY
from tests.compiler.support import Compiled, module, outcome

TESTS = ["x % 3 == 0", "not x % 5", "x > 2 and x % 2", "x < 0 or x % 7 > 3", "x * x < limit", "100 // x > 3"]
ITEMS = ["x", "(x, half)", "half * 3.0", "x & 6"]
WORDINGS = [
    ["kept = [{item} for x in range(low, high) for half in (x / 2,) if {test}]"],
    ["kept = list({item} for x in range(low, high) for half in (x / 2,) if {test})"],
    ["kept = []", "for x in range(low, high):", "    half = x / 2", "    if {test}:", "        kept.append({item})"],
    [
        *("kept = []", "for x in range(low, high):", "    half = x / 2"),
        *("    if not ({test}):", "        continue", "    kept.append({item})"),
    ],
]
# What is not wanted here would fail, or cannot be stored.
KEEP_THEIR_BRANCH = [
    ["kept = [100 // x for x in range(low, high) if x]"],
    ["kept = [x * 2**62 for x in range(low, high) if 0 <= x < 2]"],
    ["kept = [name for name in [str(x) if x % 2 else None for x in range(low, high)] if name is not None]"],
    ["kept = [0.5]", "for x in (low, high, 2**60 + 1):", "    if x < limit:", "        kept.append(x)"],
    [
        "kept = [] if limit else None",
        "for x in range(low, high):",
        "    if kept is not None:",
        "        kept.append(x)",
    ],
]
CALLS = [(0, 0, 0), (-4, 9, 0), (1, 9, 30), (1, 700, 10**5)]


def is_filtered(lines):
    function = module("def rule(low, high, limit):\n" + "".join(f"    {line}\n" for line in [*lines, "return kept"]))[
        "rule"
    ]
    compiled = Compiled(function)
    assert [outcome(compiled, *call) for call in CALLS] == [outcome(function, *call) for call in CALLS], lines
    return any(each.strategy == STRATEGY for each in compiled.program.decisions)


@pytest.mark.parametrize("wording", WORDINGS)
def test_generated_filters_keep_their_items(wording):
    rng = random.Random(str(wording))
    for test in rng.sample(TESTS, 4):
        item = rng.choice(ITEMS)
        assert is_filtered([line.format(item=item, test=test) for line in wording]), (test, item)


@pytest.mark.parametrize("lines", KEEP_THEIR_BRANCH)
def test_an_item_that_needs_its_test_is_not_made_without_it(lines):
    assert not is_filtered(lines)
