"""Conditions on a sample, such as `Hospital > 15 and (Infected > 100 or Deaths > 5)`."""

import ast
import re
from dataclasses import dataclass

from henad.errors import HenadError
from henad.model.schema import Schema
from henad.plan.folds import Comparison
from henad.text import number_text

# In place of the index of the next test.
HOLDS, FAILS = -1, -2
# A stat's label may hold `and` or `or` too, so they only count after a comparison's number.
_JOINT = re.compile(r"([<>=!]\s*[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?[\s)]*)(?<=[\s)])(and|or)(?=[\s(])")
_EXAMPLES = "'Infected <= 0' or 'Infected < 10 and Recovered > 0'"


@dataclass(frozen=True)
class Test:
    """One comparison of a stat column, with the test that follows if it passes, and if it does not."""

    __test__ = False  # for pytest

    column: int
    comparison: Comparison
    if_passed: int = HOLDS
    if_failed: int = FAILS


# It is evaluated from its first test on.
Condition = tuple[Test, ...]


def parse_comparison(text: str) -> tuple[str, Comparison]:
    """Splits at the last run of comparator characters, since a column's name may hold them too."""
    match = re.fullmatch(r"(.*?)([<>=!]+)([^<>=!]*)", text, re.DOTALL)
    if not match or not match[1].strip():
        raise HenadError(f"'{text.strip()}' is not a condition such as {_EXAMPLES}")
    return match[1].strip(), Comparison.parse(match[2], match[3])


def _parsed(text: str) -> tuple[ast.expr, list[tuple[str, Comparison]]]:
    """A tree whose leaves are indices into the comparisons."""
    if loose := re.search(r"[<>=!]\s*[-+.0-9]+\s*(&&?|\|\|?|\bAND\b|\bOR\b).*[<>=!]", text):
        raise HenadError(f"'{text}' joins comparisons with '{loose[1]}'; write `and` or `or`")
    parts = [*_JOINT.split(text), "", ""]
    pieces = [(parts[first] + parts[first + 1]).strip() for first in range(0, len(parts), 3)]
    has_groups = any(piece.endswith(")") for piece in pieces)  # otherwise a parenthesis is part of a label
    comparisons, source = [], ""
    for number, (piece, joint) in enumerate(zip(pieces, parts[2::3], strict=True)):
        bare = piece.lstrip("( \t\n").rstrip(") \t\n") if has_groups else piece
        comparisons.append(parse_comparison(bare))
        opening, _, closing = piece.partition(bare)
        source += f"{'(' * opening.count('(')}{number}{')' * closing.count(')')} {joint} "
    try:
        return ast.parse(source, mode="eval").body, comparisons
    except SyntaxError:
        raise HenadError(f"the parentheses of '{text}' do not match") from None


def _comparison_text(column: str, comparison: Comparison) -> str:
    return f"{column} {comparison.comparator} {number_text(comparison.threshold)}"


def condition_text(text: str) -> str:
    """Its canonical spelling, which has only the parentheses that it needs."""
    tree, comparisons = _parsed(text)

    def written(node: ast.expr, is_within_and: bool) -> str:
        if not isinstance(node, ast.BoolOp):
            return _comparison_text(*comparisons[ast.literal_eval(node)])
        is_and = isinstance(node.op, ast.And)
        joined = (" and " if is_and else " or ").join(written(part, is_and) for part in node.values)
        return f"({joined})" if is_within_and and not is_and else joined

    return written(tree, False)


def condition_of(text: str, schema: Schema) -> Condition:
    tree, comparisons = _parsed(text)
    for label in (*schema.stat_columns, *(stat.label for stat in schema.stats)):
        whole = _comparison_text(label, comparisons[-1][1])
        if _JOINT.search(label) and condition_text(whole) == condition_text(text):  # as in "Age > 65 and ill"
            return (Test(schema.column_index(label), comparisons[-1][1]),)
    tests: dict[int, Test] = {}

    def link(node: ast.expr, if_passed: int, if_failed: int) -> int:
        """Returns the node's first test."""
        if not isinstance(node, ast.BoolOp):
            column, comparison = comparisons[first := int(ast.literal_eval(node))]
            tests[first] = Test(schema.column_index(column), comparison, if_passed, if_failed)
            return first
        for part in reversed(node.values):
            first = link(part, if_passed, if_failed)
            if_passed, if_failed = (first, if_failed) if isinstance(node.op, ast.And) else (if_passed, first)
        return first

    link(tree, HOLDS, FAILS)
    return tuple(tests[number] for number in range(len(tests)))
