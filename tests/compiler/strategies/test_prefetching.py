"""Loops that fetch later turns' fields ahead, against the same loops as written."""

import random

from henad.compiler.strategies.prefetching import STRATEGY
from tests.compiler.strategies.network_rules import assert_same_runs, decisions_of, loaded, source_of

LISTS = ["self.model.shuffled()", "list(self.model.all())", "[each for each in self.model.all() if each.level]"]
TURNS = [
    "one.total += one.load * one.rng.random()",
    "one.tally += one.state + one.level",
    "one.load = one.friend.load if one.friend else one.total",
    "one.state += people.pop().tally % 2 if one.tally % 5 == 0 else 0",  # the list shrinks under the loop
]


def test_generated_loops_keep_their_results(tmp_path):
    rng = random.Random(1)
    body = []
    for people in LISTS:
        body += [f"people = list({people})", f"for one in {rng.choice(['people', people])}:"]
        body += [f"    {turn}" for turn in (TURNS[0], *rng.sample(TURNS[1:], 2))]
    source = source_of([body], rng, are_parallel=False) + "        self.all()[0].turn_0()\n"
    model = loaded(source, tmp_path)
    assert_same_runs(model, rng)
    lines = {each.place.line for each in decisions_of(model) if each.strategy == STRATEGY}
    assert lines >= {number for number, line in enumerate(source.splitlines(), 1) if "for one in" in line}
