import random

import numpy as np
import pytest

from henad.engine.conditions import holds, linked_tests
from henad.errors import HenadError
from henad.model.schema import Schema, StatSchema
from henad.plan.conditions import condition_of, condition_text

LABELS = ["Sheep and goats", "Ill (mild)", "Age >= 65 or frail", "x"]
SCHEMA = Schema("m", "M", "cpu", (), tuple(StatSchema(label, (0, 0, 0), (label,)) for label in LABELS), ())


def generated(rng, depth):
    """The text, and Python's expression."""
    if not depth or rng.random() < 0.3:
        column, test = rng.choice([0, 1, 3]), rng.choice(["<1", " >= 1e0", "== 2.0", "!=0", "<= -1"])
        return LABELS[column] + test, f"stats[{column}]{test}"
    parts, joint = [generated(rng, depth - 1) for _ in range(rng.randint(2, 3))], rng.choice([" and ", " or "])
    form = rng.choice(["{}", "({})", "( {} )"])
    return tuple(form.format(joint.join(texts)) for texts in zip(*parts, strict=True))


def test_a_condition_means_what_it_does_in_python():
    rng = random.Random(0)
    for _ in range(300):
        text, expression = generated(rng, 3)
        canonical = condition_text(text)
        assert condition_text(canonical) == canonical
        for stats in np.random.default_rng(0).integers(-1, 3, (8, 4)).astype(float):
            for spelling in (text, canonical):
                assert holds(linked_tests(condition_of(spelling, SCHEMA)), stats) == eval(expression), text


def test_a_label_may_look_like_a_condition():
    assert [test.column for test in condition_of("Age >= 65 or frail > 3", SCHEMA)] == [2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x > 1 and", "not a number|not a condition"),
        ("x > 1 and x", "not a condition"),
        ("x > 1 && x < 3", "write `and` or `or`"),
        ("x > 1 AND x < 3", "write `and` or `or`"),
        ("(x > 1 or x < 0)) and x > 2", "parentheses"),
        ("(x > 1 or x < 0 and x > 2", r"\(x"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(HenadError, match=message):
        condition_of(text, SCHEMA)
