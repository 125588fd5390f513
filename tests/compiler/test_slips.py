"""A slip with the library gets its line, and its cause in the author's terms."""

import pytest

from henad.errors import ModelError
from tests.compiler.support import Compiled, line_of, module

PROGRAM = """
import bisect, copy, dataclasses, enum, functools, heapq, itertools, operator, statistics
from collections import Counter, defaultdict, deque, namedtuple

@dataclasses.dataclass
class Herd:
    size: int

Mood, Pair = enum.Enum("Mood", "CALM CROSS"), namedtuple("Pair", "a b")
NUMBERS, RATES = itertools.count(), defaultdict(float)

def rule(n):
    items, ages = [n, 2], {{n: 1, 5: 2}}
    {}
"""


def rule_with(line):
    return module(PROGRAM.format(line))["rule"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("items.add(1)", "unknown attribute 'add', expected one of append, extend"),
        ("items.sort(abs)", "takes no arguments other than key= and reverse="),
        ("ages.get(1, default=2)", "leave out 'default='"),
        ("ages.keys()[0]", "make a list of it first"),
        ("ages[items] = 1", "make a tuple of it"),
        ("{Herd(n)}", "@dataclass(frozen=True)"),
        ("for key, age in ages: pass", "loop over its .items()"),
        ("for key in ages.keys: pass", "add () to call it"),
        ("sum(n)", "needs several items, such as a list or a range, not int"),
        ("functools.reduce(items, max)", "not the function max"),
        ("sorted([Herd(1), Herd(n)])", "compare one of their attributes"),
        ("', '.join(items)", "convert it with str()"),
        ("id(items)", "changes from run to run"),
        ("heapq.heappush(deque(), n)", "a heap has to be a list, not deque"),
        ("deque(items)[:1]", "a deque cannot be sliced"),
        ("deque(items).pop(0)", "pop() takes no arguments"),
        ("defaultdict(0)", "needs a function such as int"),
        ("Counter(items).mostcommon()", "did you mean 'most_common'"),
        ("Pair(1, n).a = 2", "_replace(a=...)"),
        ("next(NUMBERS)", "keep a count or a list in a field"),
        ("statistics.mean(['a'])", "have to be numbers, not str"),
        ("statistics.stddev(items)", "did you mean 'stdev'"),
        ("operator.attrgetter('sise')(Herd(n))", "did you mean 'size'"),
        ("dataclasses.replace(Herd(n), sise=2)", "did you mean 'size'"),
        ("copy.copy(iter(items))", "an iterator cannot be copied"),
        ("int(Mood.CALM)", "write .value"),
    ],
)
def test_it_is_refused(line, cause):
    with pytest.raises(ModelError) as raised:
        Compiled(rule_with(line))
    assert cause in str(raised.value)
    assert line in str(raised.value)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("RATES[n]", "write .get(key, default)"),
        ("for key in ages: del ages[key]", "dictionary changed size during iteration"),
        ("for key in ages: ages[-key] = ages.pop(key)", "loop over list(...) of them"),
        ("max(n, 2, default=0)", "a default only with one argument"),
        ("sorted([{n}, {2}])", "sets cannot be sorted"),
        ("statistics.stdev(items[:n])", "stdev requires at least two data points"),
    ],
)
def test_it_fails_when_it_runs(line, cause):
    compiled = Compiled(rule_with(line))
    with pytest.raises((TypeError, ValueError, RuntimeError)) as raised:
        compiled(1)
    assert cause in str(raised.value)
    assert line_of(raised.value) == line
