"""Whole turns of nodes in vector lanes, against the same turns as written."""

import os
import random

import pytest

from henad.compiler.strategies.lanes.turns import STRATEGY
from tests.compiler.strategies.network_rules import assert_same_runs, decisions_of, loaded, source_of

CONDITIONS = [
    "self.ill",
    "self.state == self.model.wanted",
    "self.load > self.model.limit",
    "self.model.tick % 2",
    "self.index % 97 == 3",
    "self.degree > 3",
    "self.rng.random() < 0.4",
    "self.rng.next_float() < 0.01",
    "any(other.ill for other in self.predecessors)",
    "self.friend and self.friend.state == 1",
]
STATEMENTS = [
    ["self.tally += 1"],
    ["self.ill = not self.ill"],
    ["self.state = self.rng.randrange(3)"],
    ["self.level = (self.level + self.tally) % 5 - 2"],
    ["self.total += self.rng.normal(0, 1)"],
    ["self.load = min(1.0, abs(self.load - self.rng.random()) ** 0.5)"],
    ["self.tally += self.state // (self.level or 7)"],
    ["self.tally += sum(other.state == 2 for other in self.neighbours)"],
    ["for other in self.successors:", "    if other.ill and self.rng.random() < 0.2:", "        self.ill = True"],
    ["while self.rng.random() < 0.5:", "    self.tally += 1"],
    ["for turn in range(self.state % 4):", "    if turn == self.level:", "        break", "    self.total += turn"],
    ["if self.index + 40 < len(self.model.all()):", "    self.total += self.model.all()[self.index + 40].load"],
    ["self.friend = self.friend.friend if self.friend else self"],
    ["if self.rng.random() < 0.002:", "    self.die()"],
    ["if self.load < 0.3:", "    return"],
    ["if self.model.tick == 16 and self.index % 50 == 41:", "    raise ValueError(f'node {self.index}')"],
]


def body_of(rng):
    lines = []
    for statement in rng.sample(STATEMENTS, 3):
        lines += [f"if {rng.choice(CONDITIONS)}:", *(f"    {line}" for line in statement)]
        if rng.random() < 0.4:
            lines += ["else:", *(f"    {line}" for line in rng.choice(STATEMENTS))]
    return lines


def obstacles_of(model):
    return [each.obstacle for each in decisions_of(model) if each.strategy == STRATEGY]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HENAD_RULES", "3"))))
def test_generated_rules_keep_their_results(seed, tmp_path):
    rng = random.Random(seed)
    source = source_of([body_of(rng) for _ in range(1 + seed % 2)], rng)
    if seed % 3 == 0:  # nothing but the passes draws from the nodes' streams
        source = source.replace("one.spawn(", "self.spawn(Person, ")
    if seed % 9 == 6:
        source = source.replace("Person.turn_0", "Person.turn_0, Person.turn_0")
    model = loaded(source, tmp_path)
    assert_same_runs(model, rng, "henad-0.3" if seed % 5 == 2 else "keyed")
    assert not any(obstacles_of(model)) or "all()[self.index" in source  # which may loop over the kinds


def test_a_group_whose_loop_runs_long_takes_its_turns_one_by_one(tmp_path):
    body = ["left = 70_000 if self.index % 1000 == 5 else 2", "while left:", "    left -= 1", "    self.tally += left"]
    rng = random.Random(0)
    model = loaded(source_of([["self.total += self.rng.random()", *body]], rng), tmp_path)
    assert_same_runs(model, rng)
    assert obstacles_of(model) == [""]


def test_an_obstacle_is_named(tmp_path):
    bodies = [
        ["self.total += sum(other.load for other in self.neighbours)"],
        ["self.tally += len(str(self.load))"],
    ]
    reads_others, makes_text = obstacles_of(loaded(source_of(bodies, random.Random(0)), tmp_path))
    assert "a loop reads other agents" in reads_others
    assert "(line " in makes_text
