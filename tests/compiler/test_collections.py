"""`collections`, against Python's own."""

from collections import Counter, OrderedDict, defaultdict, deque, namedtuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henad.compiler.execution import CompiledState
from henad.compiler.library.primitives import in_interpreter
from henad.compiler.program import Program
from henad.compiler.routines import Entry
from henad.compiler.state import SCALARS, Column, StateLayout
from henad.model.authors import is_authors
from tests.compiler.support import Compiled, assert_same, module, outcome

RECENT = deque([1, 2.5, 3], maxlen=4)
LETTERS = Counter("abracadabra")
BY_AGE = defaultdict(list, {1: [2], 3: []})
IN_ORDER = OrderedDict(b=1, a=2)
Pair = namedtuple("Pair", "left right", defaults=[7])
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


@case
def a_deque_matches_a_pattern(n):
    match deque(range(n)):
        case [first, *rest]:
            return first, rest
    return None


@case
def counters(n):
    counts = Counter(value % 3 for value in range(n * 2))
    counts[7] += 1
    counts.update([1, 1])
    counts.update({9: 2.5}, x=1)
    counts.subtract([0, 0, 5])
    del counts["absent"]
    return (
        (counts, counts[8], len(counts), counts.get(8), counts.most_common(n - 1), counts.most_common()),
        (counts.total(), dict(counts), isinstance(counts, Counter), type(counts.copy()).__name__),
        (LETTERS["z"], LETTERS.most_common(2), "".join(LETTERS.elements()), Counter(a=n), Counter(LETTERS)),
    )


@case
def counters_are_multisets(n):
    one, other = Counter({"a": n, "b": -1, "c": 2}), Counter({"c": n - 1, "d": -2, "a": 3})
    results = [one + other, one - other, one & other, one | other, +one, -one, {"e": 1} | one, one | {"e": 1}]
    one += other
    one &= LETTERS
    return [list(each.items()) for each in results], results, one <= LETTERS, one > other, Counter(a=0) == Counter()


def branches():
    return defaultdict(branches)


@case
def default_dicts(n):
    totals, groups, seen, start = defaultdict(int), defaultdict(list), defaultdict(set), defaultdict(lambda: n / 2)
    nested, tree = defaultdict(lambda: defaultdict(float)), branches()
    for value in range(n * 3):
        totals[value % 2] += 0.5 if value > 7 else 1
        groups[value % 3, "x"].append(value)
        seen[value % 2].add(value % 4)
        nested[value % 2][value % 3] += 1
        start[value % 2] *= 2
    tree[1][n][3]
    return (
        (
            totals,
            groups,
            seen,
            dict(start),
            {key: dict(row) for key, row in nested.items()},
            totals.get(9),
            len(totals),
        ),
        (
            groups.copy(),
            {1: 2} | totals,
            BY_AGE[1],
            list(tree[1]),
            totals.default_factory,
            defaultdict(None, {0: 1})[n // 5],
        ),
    )


@case
def ordered_dicts(n):
    cache = OrderedDict.fromkeys(range(4), 0)
    for key in range(n * 3):
        cache[key * 5 % 7] = key
        cache.move_to_end(key * 5 % 7, last=key != 4)
        if len(cache) > 4:
            cache.popitem(last=key == 5)
    return cache, list(reversed(cache.items())), OrderedDict(a=2, b=1) == IN_ORDER, IN_ORDER == {"a": 2, "b": 1}


@case
def named_tuples(n):
    pair = Pair(n)
    return (
        pair,
        pair._asdict(),
        pair._replace(right=0.5),
        Pair._make(range(2 + n // 5)),
        Pair._fields,
        pair + pair,
        pair.index(7),
    )


@pytest.mark.parametrize("function", CASES)
def test_it_gives_pythons_value(function):
    assert_same(function, *range(6))


DECLARED = """
    from collections import Counter, defaultdict, deque

    def rule():
        {body}
"""


@pytest.mark.parametrize(
    ("hint", "body", "expected"),
    [
        (dict[str, int], "c = Counter('aa'); held.it = {}; held.it = c; held.it['b'] += 1; return c", Counter("aab")),
        (dict[str, float], "held.it = {}; held.it = defaultdict(int); held.it['b']; return dict(held.it)", {"b": 0.0}),
        (dict[str, int], "held.it = Counter(); held.it = {}; return isinstance(held.it, Counter)", False),
        (list[dict[int, int]], "held.it = [Counter(), {1: 2}]; return [each[1] for each in held.it]", [0, 2]),
        (tuple[dict[int, int], int], "held.it = Counter([3]), 1; return held.it[0].most_common()", [(3, 1)]),
        (Counter[str], "held.it = Counter(); held.it['a'] += 0.5; return held.it", Counter(a=0.5)),
        (deque[float], "held.it = deque([1, 2], 1); return held.it", deque([2.0], 1)),
        (defaultdict[int, list[float]], "held.it = defaultdict(list); held.it[1] += [2]; return held.it[1]", [2.0]),
        (list[defaultdict[int, int]], "held.it = []; return [each[1] for each in held.it]", []),
    ],
)
def test_a_declared_place_holds_it(hint, body, expected):
    class Holder:
        _is_static_ = True
        it = Column(None, SCALARS)

    names, results = module(DECLARED.format(body=body)), []
    names["held"], rule = Holder(), names["rule"]

    def keep(result):
        results.append(result)

    def entry():
        in_interpreter(keep, None, rule())

    program = Program(StateLayout({"it": Holder.it}), is_authors)
    program.declare_column(Holder.it, hint, "it")
    routine = program.routine(Entry(entry))
    CompiledState(program.layout, None).call(routine)
    assert repr(results) == repr([expected])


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
