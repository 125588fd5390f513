"""What the tests of the Study tab share."""

from tests.support import rows, wait_until

# While the file that GATE names exists, the runs with `size` 3 wait.
GATED = """\
import os
import time

import henad


class Gated(henad.PlainModel):
    id = "gated"
    size = henad.Int(1, min=0, max=100)
    stats = {"Total": "total"}

    def init(self, seed):
        self.total = 0.0

    def step(self, rng):
        while self.size == 3 and os.access(os.environ.get("GATE", ""), os.F_OK):
            time.sleep(0.01)
        self.total += self.size * rng.random()
"""
GATED_SWEEP = """\
model = "gated"
models = ["gated.py"]
run = { steps = 4, replicates = 2 }
block = [{ factors = [{ param = "size", values = [1, 2, 3, 4] }] }]
"""


def wait_for_a_run(directory):
    wait_until(lambda: (directory / "runs.csv").exists() and rows(directory / "runs.csv"))


def find(tree, label, *groups):
    """The control or button of this name, within the groups of those names."""
    for name in (*groups, label):
        named = (each for each in tree.walk() if name == each.attributes.get("aria-label") or each.children == [name])
        found = [each for each in named if each.action or (name != label and "aria-label" in each.attributes)]
        if not found:
            return None
        tree = found[0]
    return tree


def text_of(tree):
    return " ".join(child for each in tree.walk() for child in each.children if isinstance(child, str))


def places(value, keys=()):
    yield keys, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*keys, key))


def at(tables, keys):
    for key in keys:
        tables = tables[key]
    return tables
