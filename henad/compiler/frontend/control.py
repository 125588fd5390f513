"""Branches, and the places where they meet again."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch
from henad.compiler.frontend.builder import Builder, Edge, Key, Target, Unreachable
from henad.compiler.frontend.values import (
    NONE_VALUE,
    REFUSED,
    UNBOUND,
    Value,
    integer,
    member,
    tag_literal,
)
from henad.compiler.types import NEVER, Type, UnionType
from henad.compiler.unify import join, join_all


class Merge(Target):
    """A place further on that several paths can reach. It gathers them, and then joins their variables and values.

    Args:
        live: The variables of this frame that are needed afterwards, if that is known.
        ends_loop: Otherwise a single path just goes on from where it is.
    """

    def __init__(self, code: Builder, live: Set[str] | None = None, *, ends_loop: bool = False) -> None:
        self._code, self._frame, self._live, self._ends_loop = code, code.frame, live, ends_loop
        self._outer, self._start = code.body, len(code.body)
        self._edges: list[Edge] = []

    def arrive(self, value: Value | None = None) -> None:
        if self._code.body is not None:
            self._edges.append(self._code.leave(value))

    def close(self) -> Any:
        """Go on from here. Gives the value that the paths brought, or None if none arrived."""
        code, edges = self._code, [edge for edge in self._edges if not edge.is_abandoned]
        code.frame, code.body = self._frame, None
        if not edges:
            return None
        if len(edges) == 1 and not self._ends_loop:
            code.body, code.variables = edges[0].body, edges[0].variables
            return edges[0].value or NONE_VALUE
        variables, differing = self._compare(edges)
        columns = [*differing.values(), [edge.value or NONE_VALUE for edge in edges]]
        block = ir.Block(self._outer[self._start :])
        *merged, value = _meet(code, block, edges, columns)
        self._outer[self._start :] = [block]
        code.body, code.variables = self._outer, variables | dict(zip(differing, merged, strict=True))
        return value

    def result(self) -> Value:
        """`close`, in an expression."""
        value: Value | None = self.close()
        if value is None:
            raise Unreachable
        return value

    def _compare(self, edges: list[Edge]) -> tuple[dict[Key, Value], dict[Key, list[Value]]]:
        """The variables on which the paths agree, and the values of the others."""
        same, differing, first = {}, {}, edges[0].variables
        if all(edge.variables == first for edge in edges):
            return first, {}
        for key in {key: None for edge in edges for key in edge.variables}:
            values: list[Any] = [edge.variables.get(key) for edge in edges]
            is_own = key[0] == self._frame.path
            if values.count(values[0]) == len(values):
                same[key] = values[0]
            elif (is_own and self._live is not None and key[1] not in self._live) or (not is_own and None in values):
                continue
            elif REFUSED in values:
                same[key] = REFUSED
            elif None not in values and len({value.origin or value for value in values}) == 1:
                same[key] = values[0].origin or values[0]
            else:
                differing[key] = [value or UNBOUND for value in values]
        return same, differing


def _meet(code: Builder, block: ir.Block, edges: list[Edge], columns: list[list[Value]]) -> list[Value]:
    """End each edge with a jump that passes its value of each column."""
    types = [join_all(value.type for value in column) for column in columns]
    rows = [_passed(code, edge, [column[number] for column in columns], types) for number, edge in enumerate(edges)]
    parts: list[Any] = []
    varying = []
    for index, options in enumerate(zip(*(operands for _, operands in rows), strict=True)):
        # 0.0 and -0.0 are equal, but not the same.
        is_same = options.count(options[0]) == len(options) and (
            options[0].scalar[0] != "f" or len(set(map(repr, options))) == 1
        )
        parts.append(options[0] if is_same else ir.Temp(options[0].scalar))
        varying += [] if is_same else [index]
    block.results = [parts[index] for index in varying]
    for body, operands in rows:
        body.append(ir.Jump(block, [operands[index] for index in varying]))
    return list(_regrouped(parts, types))


def _passed(
    code: Builder, edge: Edge, values: Sequence[Value], types: Sequence[Type]
) -> tuple[ir.Body, list[ir.Operand]]:
    code.body, code.variables = edge.body, {}
    operands = [part for value, type in zip(values, types, strict=True) for part in code.convert(value, type).parts]
    return code.body, operands


def _regrouped(parts: Sequence[ir.Operand], types: Iterable[Type]) -> Iterator[Value]:
    start = 0
    for type in types:
        yield Value(type, parts[start : start + len(type.layout)])
        start += len(type.layout)


def loop(code: Builder, carried: Sequence[Key], body: Callable[[], None]) -> None:
    """Repeat `body` for as long as it runs off its end. If that widens a variable's type, it is translated again."""
    types: dict[Key, Type] = code.at_site(dict, "loop")
    entering = {key: code.variables.get(key, UNBOUND) for key in carried}
    entering = {key: value for key, value in entering.items() if value is not REFUSED}
    mark, depth, callees = code.mark(), code.open_loops, dict(code.function.callees)
    for key, value in entering.items():
        types[key] = join(types.get(key, NEVER), value.type)
    while True:
        used = [types[key] for key in entering]
        starts = [part for key, value in entering.items() for part in code.convert(value, types[key]).parts]
        statement = ir.Loop([], [ir.Temp(part.scalar) for part in starts], starts)
        code.body.append(statement)
        code.variables = code.variables | dict(zip(entering, _regrouped(statement.results, used), strict=True))
        code.body, code.open_loops, at_head = statement.body, depth + 1, dict(code.variables)
        try:
            run(code, body)
        finally:
            code.open_loops = depth
        if code.body is None:
            return
        values = [code.variables.get(key, UNBOUND) for key in entering]
        values = [at_head[key] if value is REFUSED else value for key, value in zip(entering, values, strict=True)]
        for key, value in zip(entering, values, strict=True):
            types[key] = join(types[key], value.type)
        if all(types[key] is type for key, type in zip(entering, used, strict=True)):
            ends, operands = _passed(code, code.leave(), values, used)
            ends.append(ir.Jump(statement, operands))
            code.body = None
            return
        code.go_back(mark)
        code.function.callees = dict(callees)  # one may have been refused for the None that only the first turn has


def run(code: Builder, translate: Callable[[], Any]) -> Any:
    """Gives None if control never comes out of it."""
    frame = code.frame
    try:
        return translate()
    except Unreachable:
        code.body, code.frame = None, frame
        return None


@contextmanager
def only_if(code: Builder, condition: ir.Operand, *, is_rare: bool = False) -> Iterator[None]:
    """What is translated inside runs only under the condition. It must leave, or else change no variable."""
    outer, variables, frame, statement = code.body, code.variables, code.frame, ir.If((condition,), [], [], is_rare)
    outer.append(statement)
    code.body, code.variables = statement.then, dict(variables)
    try:
        yield
    except Unreachable:
        code.body = None
    assert code.body is None or code.body is statement.then, "it has to end in a merge"
    code.body, code.variables, code.frame = outer, variables, frame


Case = tuple[Callable[[], ir.Operand], Callable[[], Value]]


def first_of(code: Builder, cases: Sequence[Case]) -> Value:
    """The value of the first case whose condition holds. That of the last is taken for granted.

    A case that Python could only fail at is an error at run time, unless all are.
    """
    merge, mismatches = Merge(code), []

    def take(translate: Callable[[], Value]) -> None:
        mark = code.mark()
        try:
            merge.arrive(run(code, translate))
        except Mismatch as mismatch:
            code.go_back(mark)
            mismatches.append(mismatch)
            fail(code, mismatch.error, mismatch.message)

    for condition, translate in cases[:-1]:
        with only_if(code, condition()):
            take(translate)
    take(cases[-1][1])
    if len(mismatches) == len(cases):
        raise next((each for each in mismatches if "None" not in each.message), mismatches[0])
    return merge.result()


def has_tag(code: Builder, value: Value, index: int) -> ir.Operand:
    if value.type.tag == "bool":
        return value.operand if index else negated(code, value.operand)
    return code.op("eq", "bool", value.operand, tag_literal(value.type, index))


def negated(code: Builder, truth: ir.Operand) -> ir.Operand:
    if isinstance(truth, ir.Literal):
        return ir.Literal("bool", not truth.value)
    return code.op("xor", "bool", truth, ir.TRUE)


def split(code: Builder, value: Value, translate: Callable[[Value], Value]) -> Value:
    """Translate something once for each type that the value may have."""
    if not isinstance(value.type, UnionType):
        return translate(value)

    def case(index: int) -> Case:
        return lambda: has_tag(code, value, index), lambda: translate(member(value, index))

    return first_of(code, [case(index) for index in range(len(value.type.members))])


def fail(code: Builder, error: type[BaseException], *arguments: Any, box: Any = None) -> None:
    fail_with(code, code.op("status", "i64", detail=(ir.ErrorSite(error, arguments, box), code.frame.place)))


def fail_with(code: Builder, status: ir.Operand) -> None:
    if code.frame.on_failure:
        code.frame.on_failure.arrive(integer(status))
    else:
        code.exit("fail", status)


def fail_if(code: Builder, condition: ir.Operand, error: type[BaseException], message: str) -> None:
    if condition != ir.FALSE:
        with only_if(code, condition, is_rare=True):
            fail(code, error, message)
