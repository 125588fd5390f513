"""Loops over neighbours that use kept counts, against the same loops as written."""

import os
import random

import pytest

from henad.compiler.strategies.neighbours.rewriting import COUNTED, GUARDED
from tests.compiler.strategies.network_rules import assert_same_runs, decisions_of, loaded, source_of

TESTS = [
    "other.ill",
    "not other.ill",
    "other.state == 1",
    "other.state == self.model.wanted",
    "other.load > self.model.limit",
    "other.load * other.level < limit",
    "other.is_risky()",
    "other.state in (0, 2)",
    "(other.state == 2 or other.ill)",
    "other.state % 2 == 1 and other.degree > 2",
    "other.ill and self.model.tick % 2 == 0",
]
# These do the same for each neighbour that passes.
BLIND_LOOPS = [
    ["for other in {among}:", "    if {test} and self.rng.random() < 0.1:", "        self.ill = not self.ill"],
    ["for other in {among}:", "    if {test} and self.rng.random() < 0.3:", "        self.tally += 1", "        break"],
    ["for other in {among}:", "    if not ({test}):", "        continue", "    self.total += self.rng.random()"],
    ["self.tally += sum({test} for other in {among})"],
    ["self.tally += sum(1 for other in {among} if {test})"],
    ["self.tally += any({test} for other in {among})"],
    ["if any({test} and self.rng.random() < 0.2 for other in {among}):", "    self.state = (self.state + 1) % 3"],
    ["count = 0", "for other in {among}:", "    if {test}:", "        count += 1", "self.tally += count"],
    ["if self.friend:", "    self.tally += sum({test} for other in self.friend.neighbours)"],
    ["for other in {among}:", "    if {test}:", "        self.tally += self.friend.state if self.friend else 1"],
]
SEEING_LOOPS = [
    ["for other in {among}:", "    if {test}:", "        self.total += other.load"],
    ["for other in {among}:", "    if {test} and self.rng.random() < other.load:", "        self.friend = other"],
    ["for other in {among}:", "    if {test}:", "        self.tally += 2 if other.load < 0.5 else 3"],
    ["for other in {among}:", "    if {test}:", "        self.total = 0.0 if other.load < 0.5 else -0.0"],
    [
        "last = self.index",
        "for other in {among}:",
        "    if {test}:",
        "        last = other.index",
        "self.tally += last",
    ],
    [
        "for other in {among}:",
        "    if {test}:",
        "        self.tally += 1",
        "    elif other.level == 2:",
        "        break",
    ],
]
OTHER_LOOPS = [
    ["self.total += sum(other.load for other in {among} if {test})"],
    ["for other in {among}:", "    if self.rng.random() < 0.3 and {test}:", "        self.tally += 1"],
    ["for place, other in enumerate({among}):", "    if {test}:", "        self.tally += place"],
    ["self.tally += sum(other.state == self.state for other in {among})"],
    ["for other in {among}:", "    if other.friend and other.friend.ill:", "        self.tally += 1"],
    ["passing = (other.load for other in {among} if {test})", "self.total += next(passing, 0) + next(passing, 0)"],
    ["for other in {among}:", "    self.tally += sum({test} for other in other.neighbours if other.level == 0)"],
    ["for other in {among}:", "    if other.state * 2**62 > 0 and self.model.tick > 12:", "        self.tally += 1"],
]


def body_of(loop, rng):
    among = rng.choice(["self.neighbours", "self.predecessors", "self.successors"])
    return [line.format(among=among, test=rng.choice(TESTS)) for line in loop]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HENAD_RULES", "2"))))
def test_generated_rules_keep_their_results(seed, tmp_path):
    rng = random.Random(seed)
    loops = [
        [*rng.sample(BLIND_LOOPS, 2), rng.choice(SEEING_LOOPS)],
        [rng.choice(BLIND_LOOPS), rng.choice(OTHER_LOOPS)],
    ]
    bodies = [["limit = self.model.limit", *(line for loop in each for line in body_of(loop, rng))] for each in loops]
    model, streams = loaded(source_of(bodies, rng), tmp_path), "henad-0.3" if seed % 4 == 1 else "keyed"
    assert_same_runs(model, rng, streams)
    assert {COUNTED, GUARDED} <= {each.strategy for each in decisions_of(model, streams) if not each.obstacle}


@pytest.mark.parametrize(("loops", "strategy"), [(BLIND_LOOPS, COUNTED), (SEEING_LOOPS, GUARDED)])
def test_each_wording_has_its_strategy(loops, strategy, tmp_path):
    rng = random.Random(1)
    bodies = [
        ["limit = self.model.limit", *(line.format(among="self.predecessors", test=test) for line in loop)]
        for loop, test in [*((loop, "other.ill") for loop in loops), *((loops[0], test) for test in TESTS)]
    ]
    found = [each for each in decisions_of(loaded(source_of(bodies, rng), tmp_path)) if "neighbour" in each.strategy]
    assert [(each.strategy, each.obstacle) for each in found] == [(strategy, "")] * len(bodies)
