"""Removes the overflow checks of counts: integers that start small, and change by at most one at a time.

Such a number would need centuries to outgrow 64 bits. Without its check, `if ...: count += 1` needs no branch.
"""

from collections import defaultdict
from itertools import pairwise

from henad.compiler import ir

_LARGEST_START = 2**32


def uncheck_counts(function: ir.Function) -> None:
    statements = list(ir.walk(function.body))
    if steps := _steps_by_one(statements):
        counts = _counts(statements, steps)
        for body in (function.body, *(inner for statement in statements for inner in ir.bodies(statement))):
            checks = {check: step for step, check in pairwise(body) if step in steps and step.results[0] in counts}
            for check, step in checks.items():
                if isinstance(check, ir.If) and isinstance(check.then[-1], ir.Exit):  # no `try` is waiting for it
                    step.name, step.results = step.name.removeprefix("checked_"), step.results[:1]
                    body.remove(check)


def _steps_by_one(statements: list[ir.Statement]) -> dict[ir.Op, ir.Operand]:
    """The checked sums and differences with an operand from -1 to 1, and their other operands."""
    ops = [each for each in statements if type(each) is ir.Op]
    units: set[ir.Operand] = {op.results[0] for op in ops if op.name == "zext" and op.operands[0].scalar == "bool"}
    units |= {ir.word(-1), ir.word(0), ir.word(1)}
    return {
        op: op.operands[0] if op.operands[1] in units else op.operands[1]
        for op in ops
        if op.name in ("checked_add", "checked_sub") and not units.isdisjoint(op.operands)
    }


def _counts(statements: list[ir.Statement], steps: dict[ir.Op, ir.Operand]) -> set[ir.Temp]:
    """Each value that steps and jumps pass on is taken for a count, until something else is found to reach it."""
    reached: dict[ir.Operand, list[ir.Temp]] = defaultdict(list)
    for step, before in steps.items():
        reached[before].append(step.results[0])
    for statement in statements:
        if isinstance(statement, ir.Jump | ir.Loop):
            target = statement.target if isinstance(statement, ir.Jump) else statement
            for operand, result in zip(statement.operands, target.results, strict=True):
                if result.scalar == "i64":
                    reached[operand].append(result)
    counts = {result for results in reached.values() for result in results}
    others = [each for each in reached if each not in counts and not _is_small(each)]
    for other in others:  # which grows
        others += counts.intersection(reached.get(other, ()))
        counts.difference_update(reached.get(other, ()))
    return counts


def _is_small(operand: ir.Operand) -> bool:
    return isinstance(operand, ir.Literal) and abs(operand.value) <= _LARGEST_START
