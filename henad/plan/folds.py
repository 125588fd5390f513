"""The kinds of reducer: how each is written, and its arithmetic, which the engine compiles into its run loop.

A kind without arguments needs a name in `Fold` and a branch in `fold_sample`.
"""

import enum
import math
import re
from dataclasses import dataclass
from typing import Any

from henad.errors import HenadError, unknown
from henad.text import U64_MAX, number_text, parse_double, parse_whole

UNCHECKED = True
COMPARATORS = ("<", "<=", ">", ">=", "==", "!=")
_LESS, _AT_MOST, _GREATER, _AT_LEAST, _EQUAL, _UNEQUAL = range(len(COMPARATORS))


class Fold(enum.IntEnum):
    FINAL = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    MEAN = enum.auto()
    ARGMIN = enum.auto()
    ARGMAX = enum.auto()
    FIRST = enum.auto()
    SUM = enum.auto()
    AT = enum.auto()


@dataclass(frozen=True)
class Comparison:
    comparator: str
    threshold: float

    @staticmethod
    def parse(comparator: str, threshold: str) -> "Comparison":
        if comparator not in COMPARATORS:
            raise unknown("comparator", comparator, COMPARATORS)
        value = parse_double(threshold.strip())
        if not math.isfinite(value):
            raise HenadError(f"the threshold {threshold.strip()} is not finite")
        return Comparison(comparator, value)


@dataclass(frozen=True)
class Kind:
    """Folds the finite samples from tick `start` to tick `end`."""

    fold: Fold
    test: Comparison | None = None
    start: int = 0
    end: int = U64_MAX

    @property
    def is_window(self) -> bool:
        return (self.start, self.end) != (0, U64_MAX)


def parse_kind(text: str) -> tuple[str, Kind]:
    """With its canonical text."""
    plain = {fold.name.lower(): fold for fold in Fold if fold not in (Fold.FIRST, Fold.AT)}
    if text in plain:
        return text, Kind(plain[text])
    if match := re.fullmatch(r"first\s*([<>=!]+)(.*)", text, re.DOTALL):
        test = Comparison.parse(match[1], match[2])
        return f"first{test.comparator}{number_text(test.threshold)}", Kind(Fold.FIRST, test)
    if match := re.fullmatch(r"(mean|sum)@(.*?)\.\.(.*)", text, re.DOTALL):
        start, end = parse_whole(match[2].strip()), parse_whole(match[3].strip())
        if start > end:
            raise HenadError(f"the window of '{text}' ends before it starts")
        return f"{match[1]}@{start}..{end}", Kind(plain[match[1]], start=start, end=end)
    if text.startswith("at@"):
        tick = parse_whole(text.removeprefix("at@").strip())
        return f"at@{tick}", Kind(Fold.AT, start=tick, end=tick)
    raise unknown("reducer kind", text, [*plain, "first<=THRESHOLD", "mean@START..END", "sum@START..END", "at@TICK"])


def passes(value: float, comparator: int, threshold: float) -> bool:
    if value < threshold:
        return comparator in (_LESS, _AT_MOST, _UNEQUAL)
    if value > threshold:
        return comparator in (_GREATER, _AT_LEAST, _UNEQUAL)
    return value == threshold and comparator in (_AT_MOST, _AT_LEAST, _EQUAL)


def fold_sample(rule: Any, folded: float, extra: float, seen: int, tick: int, value: float) -> tuple[float, float]:
    """The two numbers that a reducer holds after one more sample. They mean nothing while `seen` is 0."""
    fold = rule.fold
    if fold in (Fold.FINAL, Fold.AT):
        return value, extra
    if fold in (Fold.MEAN, Fold.SUM):
        return (folded if seen else 0.0) + value, extra
    if fold == Fold.FIRST:
        if seen and not math.isnan(folded):
            return folded, extra
        return float(tick) if passes(value, rule.comparator, rule.threshold) else math.nan, extra
    if not seen or (value < extra if fold in (Fold.MIN, Fold.ARGMIN) else value > extra):
        return value if fold in (Fold.MIN, Fold.MAX) else float(tick), value
    return folded, extra


def fold_result(rule: Any, folded: float, extra: float, seen: int) -> float:
    return folded / seen if rule.fold == Fold.MEAN else folded


def is_tick(output: str) -> bool:
    return is_first(output) or output.rpartition(":")[2] in ("argmin", "argmax")


def is_first(output: str) -> bool:
    """Whether an empty cell of this output is a run that never got there."""
    return output.rpartition(":")[2].startswith(("first<", "first>", "first=", "first!")) or (
        output.startswith("change.") and output.endswith(":fired")
    )
