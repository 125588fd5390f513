"""A loop that appends some of its items to a list does so without a branch, since its test is often a toss-up.

Each item is stored after the list's end, and the test's outcome is added to the length.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from henad.compiler import ir
from henad.compiler.strategies import Decision, place_of

STRATEGY = "a filter without a branch"
# These cannot fail or trap, whatever they are given.
_HARMLESS = {"add", "sub", "mul", "and", "or", "xor", "fadd", "fsub", "fmul", "sext", "zext", "trunc", "select"}


def filter_without_branches(entry: ir.Function, appends: Collection[ir.Function]) -> Iterator[Decision]:
    """`appends` take a list, an item's parts, and whether it is wanted."""
    usable = set(filter(_only_stores, appends))
    for function in ir.reachable([entry]) if usable else ():
        statements = [] if function.has_checkpoints else list(ir.walk(function.body))
        made_here = {each.results[0] for each in statements if type(each) is ir.Op and each.name == "reference"}
        for loop in (each for each in statements if type(each) is ir.Loop):
            bodies = [loop.body, *(body for each in ir.walk(loop.body) for body in ir.bodies(each))]
            if sum(_rewrite(body, usable, made_here) for body in reversed(bodies)) and (place := place_of(loop)):
                yield Decision(STRATEGY, place)


def _only_stores(append: ir.Function) -> bool:
    """An item that is not wanted may be any bits. So it must need no check, no look-up and no tracing."""
    item = set(append.parameters[1:-1])
    for statement in ir.walk(append.body):
        if type(statement) is ir.Op and statement.name in _HARMLESS and not item.isdisjoint(statement.operands):
            item.update(statement.results)
        elif not item.isdisjoint(statement.operands[: 2 if getattr(statement, "name", "") == "store" else None]):
            return False
    return all(part.scalar != "ref" for part in item)


def _rewrite(body: ir.Body, appends: Collection[ir.Function], made_here: Collection[ir.Temp]) -> bool:
    """For a body that ends in an append and a jump, which some tests before it can take early."""
    straight, detour = _straightened(body)
    match straight:
        case [*before, ir.Call(status=None) as call, ir.Jump() as end] if append := _as_append(
            call, appends, made_here
        ):
            tests, steps = _last_tests(before, call, end)
        case _:
            return False
    start = before[: len(before) - len(tests) - len(steps)]
    skips = [jump for jump in _jumps(tests) if jump.target is detour or _same(jump, end)]
    if not skips or any(jump.target is detour for jump in _jumps(start)):
        return False
    outcome = ir.Block(tests, [ir.Temp("bool")])
    for skip in skips:
        skip.target, skip.operands = outcome, [ir.FALSE]
    tests.append(ir.Jump(outcome, [ir.TRUE]))
    body[:] = [*start, outcome, *steps, replace(call, function=append[0], operands=[*append[1], *outcome.results]), end]
    return True


def _straightened(body: ir.Body) -> tuple[ir.Body, ir.Block | None]:
    """With its last call at the end. A test of several parts leaves a block and then jumps on: that is the detour."""
    match body:
        case [*before, ir.If([test], [*_, ir.Call(), ir.Jump()] as calling, []), ir.Jump() as skip]:
            before.append(ir.If([ir.emit(before, "xor", "bool", test, ir.TRUE)], [skip], []))
            return before + calling, None
        case [*before, ir.Block(inner, []) as detour, ir.Jump() as skip]:
            match _straightened(inner):
                case [*_, ir.Jump() as end] as inside, None if _same(skip, end):
                    return before + list(inside), detour
    return list(body), None


def _jumps(body: ir.Body) -> list[ir.Jump]:
    return [each for each in ir.walk(body) if type(each) is ir.Jump]


def _same(one: ir.Jump, other: ir.Jump) -> bool:
    """By their texts, since 0.0 equals -0.0."""
    return one.target is other.target and repr(list(one.operands)) == repr(list(other.operands))


def _last_tests(before: ir.Body, call: ir.Call, end: ir.Jump) -> tuple[ir.Body, ir.Body]:
    """The last statements that make nothing which the append needs, and the harmless steps after them."""
    stop = len(before)
    while stop and getattr(before[stop - 1], "name", "") in _HARMLESS:
        stop -= 1
    start, needed = stop, {operand for each in (*before[stop:], call, end) for operand in each.operands}
    while start and all(needed.isdisjoint(getattr(each, "results", ())) for each in ir.walk([before[start - 1]])):
        start -= 1
    return before[start:stop], before[stop:]


def _as_append(
    call: ir.Call, appends: Collection[ir.Function], made_here: Collection[ir.Temp]
) -> tuple[ir.Function, Sequence[ir.Operand]] | None:
    """The library's own loops append to a list that they may change. An author's does if it has just made it."""
    if call.function in appends:
        return (call.function, call.operands[:-1]) if call.operands[-1] == ir.TRUE else None
    match call.function.body:
        case [*checks, ir.Call(function, _, [*passed, ir.TRUE]), ir.Exit("return")] if (
            function in appends and passed == list(call.function.parameters) and call.operands[0] in made_here
        ):
            is_only_checked = all(type(each) is ir.Op or getattr(each, "is_rare", False) for each in checks)
            return (function, call.operands) if is_only_checked else None
    return None
