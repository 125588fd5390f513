"""Objects on the stack, short arrays and dicts that are never built, against the code without those strategies."""

import random

import numpy as np
import pytest

from henad.compiler.strategies.stack import STRATEGY
from tests.compiler.support import Compiled, module, outcome

HELPERS = """
from collections import Counter, deque
from dataclasses import dataclass
from statistics import mean

TABLE = {(0,): 1, (0, 1): 2}

@dataclass
class Pair:
    number: int
    name: str

def same(value):
    return value

def either(one, other, n):
    return one if n % 3 else other

def churn(n):
    '''Enough garbage for some collections, which then fills whatever they freed.'''
    kept = [""]
    for turn in range(4000):
        kept[0] = str(turn * 1_000_003 + n)
    return len(kept[0])
"""
# For each kind of value: ways to make one, from `n` and the variables {a} and {b}, and ways to change {a}.
KINDS = {
    "object": (
        ["Pair(n, str(n * 11))", "Pair({a}.number + {b}.number % 7, {b}.name)"],
        ["{a}.number += 1", "{a}.name = str(n) + {b}.name[:3]"],
    ),
    "short array": (
        ["np.array([n, 0.5])", "np.ones(2)", "{a} + {b} / 4", "-{a}", "{a}.copy()", "np.minimum({a}, n)"],
        ["{a} += {b} / 2", "{a}[n % 2] = {b} @ {b} % 5", "{a} -= {a}[::-1] / 3", "{a} *= np.arange(n % 2 + 1)"],
    ),
    "any array": (
        ["np.zeros(3)", "np.arange(n % 40) / 2", "np.array((n, 1.5))", "{a} * 2", "{a}[1:]", "np.array([*{a}][:2])"],
        ["{a} += {b}.sum() % 9", "{a}[:1] = n"],
    ),
    "list": (
        ["[str(n)]", "[str(i) for i in range(n * 9 % 50)]", "({a} + {b})[:40]", "['x', *{a}[:9]]", "sorted({a})"],
        ["{a}.append(str(n * 13))", "{a}.extend({b}[:30])", "{a}.sort(key=len)", "{a}.reverse()"],
    ),
    "numbers": (
        ["[n] * (n * 31 % 300)", "[i * n for i in {a} if i < 99]", "list(tuple({b}))", "[n, len({a})]"],
        ["{a}.insert(1, n)", "del {a}[::2]", "{a} += {b}[:200]"],
    ),
    "dict": (
        ["{{n: str(n)}}", "{{i: str(i * n) for i in range(n % 12)}}", "{a} | {b}", "{a}.copy()"],
        ["{a}[n % 20] = str(-n)", "{a}.pop(n % 5, '')", "{a}.update({b})"],
    ),
    "deque": (["deque([str(n)])", "deque({a}, 50)"], ["{a}.appendleft(str(n))", "{a}.extend(list({b})[:40])"]),
    "counter": (["Counter(str(n**5))", "{a} + {b}"], ["{a}[str(n)] += 1", "{a}.subtract(str(n))"]),
}


def statements(rng, kind, depth, may_call):
    made, changes = KINDS[kind]
    for _ in range(rng.randint(2, 4)):
        a, b, target = rng.choices("xyz", k=3)
        value = rng.choice([*made, "same({a})", "either({a}, {b}, n)", *["helper({a}, {b}, n)"] * 2 * may_call])
        simple = [
            *[f"{target} = {value}"] * 6,
            *changes,
            "seen.append(({a} is {b}, len(seen)))",
            "n += churn(n) % 2",
            "kept[0] = {a}",
            "seen.append(repr(shown({a}))[:20])",
        ]
        if depth and rng.random() < 0.4:
            yield rng.choice(["for n in range(n % 7, n % 7 + 3):", "for _ in range(2):", "if n % 2:"])
            yield from (f"    {line}" for line in statements(rng, kind, depth - 1, may_call))
        else:
            yield rng.choice(simple).format(a=a, b=b)


def generated(seed):
    rng = random.Random(seed)
    kind = list(KINDS)[seed % len(KINDS)]
    first = KINDS[kind][0][0].format()
    helper = [f"z, kept, seen = {first}, [None], []", *statements(rng, kind, 1, False), f"return {rng.choice('xyz')}"]
    copy = "(x.number, x.name)" if kind == "object" else "list(x.items())" if kind in ("dict", "counter") else "list(x)"
    rule = [
        f"x, y, z, kept, seen = {first}, {first}, {first}, [None], []",
        *statements(rng, kind, 2, True),
        *statements(rng, kind, 2, True),
        "churn(n)",
        "return shown(x), shown(y), shown(z), None if kept[0] is None else shown(kept[0]), seen",
    ]
    functions = {"shown(x)": [f"return {copy}"], "helper(x, y, n)": helper, "rule(n)": rule}
    return HELPERS + "".join(f"\ndef {name}:\n    " + "\n    ".join(lines) for name, lines in functions.items())


def decisions(compiled):
    return [each for each in compiled.program.decisions if each.strategy == STRATEGY]


def assert_holds(text, arguments):
    rule = module(text, {"np": np})["rule"]
    fast, plain = Compiled(rule), Compiled(rule, uses_strategies=False)
    for argument in arguments:
        assert outcome(fast, argument) == outcome(plain, argument) == outcome(rule, argument), text
    assert not decisions(plain)
    return fast


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_a_generated_rule_gives_the_same_with_its_objects_on_the_stack(seed):
    assert any(not each.obstacle for each in decisions(assert_holds(generated(seed), range(4))))


def allocated_by(body, arguments=(0, 3, 4)):
    """The bytes that ten turns of a loop take from the heap."""
    lines = "\n        ".join(body.split("; "))
    start = "def rule(n):\n    total, pair, vector = 0, Pair(0, ''), np.zeros(2)\n    for turn in range(10):"
    compiled = assert_holds(f"{HELPERS}\n{start}\n        {lines}\n    return total", arguments)
    before = compiled.state.heap_bytes()
    compiled(arguments[-1])
    return compiled.state.heap_bytes() - before


@pytest.mark.parametrize(
    "body",
    [
        "total += len([i for i in range(n) if i % 2]) + max([turn, *range(n)], key=lambda i: i % 3)",
        "vector = vector + np.array([n, turn]) / 2; vector *= 2; total += np.linalg.norm(vector) + max(*vector)",
        "total += mean([turn, n, 0.5]) + TABLE[tuple(i for i in range(n % 2 + 1))]",
        "total += int((np.arange(n + 1) * 2).sum())",
        "pair = either(pair, Pair(pair.number + turn, 'a'), turn); total += pair.number",
        "total += len({n, turn}) + Counter((n, 1, 1))[1] + tuple(i for i in range(n + 1))[-1]",
    ],
)
def test_what_does_not_escape_takes_nothing_from_the_heap(body):
    assert allocated_by(body) == 0


@pytest.mark.parametrize(
    "body",
    [
        "older = pair; pair = Pair(turn, ''); total += older.number + (older is pair); both = [older, pair]",
        "total += len(list(range(n * 100)))",
    ],
)
def test_what_escapes_or_outgrows_its_room_goes_on_the_heap(body):
    assert allocated_by(body) > 0


def test_two_variables_that_carry_one_site_keep_two_objects():
    text = """
def rule(n):
    older = newer = Pair(1, "")
    for _ in range(n):
        older, newer = newer, Pair(older.number + newer.number, "")
    return older.number, newer.number
"""
    assert any("next turn" in each.obstacle for each in decisions(assert_holds(HELPERS + text, range(6))))


def test_a_loop_collects_the_buffers_of_lists_on_the_stack():
    compiled = Compiled(module("def rule(n): return sum(len(list(range(2000))) for _ in range(n))")["rule"])
    assert compiled(5000) == 10_000_000
    assert compiled.state.heap_bytes() < 1_000_000


KEYS = ["0", "1", "True", "None", "'a'", "'longer than nine'", "'é'", "''", "('a', 1)", "('a', 'b')", "Side.LEFT", "()"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_dict_that_is_only_looked_up_gives_the_same_unbuilt(seed):
    rng = random.Random(seed)
    items = ", ".join(f"{key}: {rng.choice(['n', 'n / 2', 'None', 'str(n)'])}" for key in rng.choices(KEYS, k=6))
    wanted = ", ".join([*rng.sample(KEYS, 4), "n", "n / 1", "np.int64(n)", "('a', n)", "'abc'[:n]"])
    text = f"""
import enum
Side = enum.Enum("Side", "LEFT RIGHT")
def rule(n):
    table = {{{items}}}
    found = [(key in table, table.get(key), table.get(key, 7)) for key in ({wanted})]
    return found, {{{items}}}[n] if n > 1 else 0
"""
    assert any("never built" in each.strategy for each in assert_holds(text, range(3)).program.decisions)


def test_only_a_dict_that_may_change_is_built():
    text = "def rule(n):\n    table = {'a': n, 'b': 2}\n    %s\n    return table[('a', 'b')[n]]"
    assert not decisions(assert_holds(text % "pass", range(2)))
    assert decisions(assert_holds(text % "table['b'] = 5", range(2)))


def test_texts_compare_as_in_python_on_each_side_of_the_short_ones():
    text = r"""
TEXTS = ["", "\0", "a", "a\0", "ab", "b", "\x7f", "\x80", "é", "123456789", "1234567890", "1234567891", "123456788"]
def rule(n):
    made = [text[:n] + text[n:] for text in TEXTS]
    return [(a == b, a < b, a <= b, a == "a", a != "123456789", a == "é") for a in made for b in TEXTS]
"""
    assert_holds(text, [1])
