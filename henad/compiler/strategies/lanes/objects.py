"""Small objects that never change once they are made, such as vectors, are never built in lanes.

A reference that may be to one becomes several values: its maker, the reference, and the fields. The maker is 0 for an
object that was there before the pass. Otherwise only the fields count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from henad.compiler import ir

_NOBODY, _NULL = ir.Literal("i32", 0), ir.Literal("ref", 0)


class NeedsMemory(Exception):
    """An object is changed, or is used other than by its fields."""


class Allocation(NamedTuple):
    """The detail of the operation `new`. `maker` is the number of its search, or -1 outside any."""

    allocate: ir.Function
    operands: tuple[ir.Operand, ...]
    maker: int


@dataclass(eq=False)
class Form:
    """Of the objects that can meet in one variable."""

    allocation: Allocation
    fields: dict[int, tuple[ir.Scalar, ir.Access]] = field(default_factory=dict)  # by offset

    def scalars(self) -> list[ir.Scalar]:
        return ["i32", "ref", *(scalar for scalar, _ in self.fields.values())]


def take_apart(body: ir.Body) -> None:
    """Rewrites a recording. The search of each `record` learns which of its values are taken apart."""
    if forms := _forms(list(ir.walk(body))):
        _Rewriter(forms).rewrite(body)


def _passings(statements: Sequence[ir.Statement]) -> Iterator[tuple[ir.Operand, ir.Temp]]:
    for statement in statements:
        if isinstance(statement, ir.Jump | ir.Loop):
            target = statement.target if isinstance(statement, ir.Jump) else statement
            yield from zip(statement.operands, target.results, strict=False)


def _forms(statements: Sequence[ir.Statement]) -> dict[ir.Operand, Form]:
    operations = [each for each in statements if type(each) is ir.Op]
    forms: dict[ir.Operand, Form] = {op.results[0]: Form(op.detail) for op in operations if op.name == "new"}
    passings, is_settled = [pair for pair in _passings(statements) if pair[0].scalar == "ref"], False
    while not is_settled:
        is_settled = True
        for operand, result in passings:
            if (form := forms.get(operand)) and forms.get(result) is not form:
                other, is_settled = forms.setdefault(result, form), False
                if other.allocation.operands != form.allocation.operands:
                    raise NeedsMemory
                forms |= {value: form for value in forms if forms[value] is other}
    for op in operations:
        if op.name in ("load", "store") and (form := forms.get(op.operands[0])):
            scalar = (op.results or op.operands[2:])[0].scalar
            access = op.detail._replace(stride=0, offset=(offset := _offset(op)))
            if offset < 0 or form.fields.setdefault(offset, (scalar, access)) != (scalar, access):
                raise NeedsMemory
    return forms


def _offset(op: ir.Op) -> int:
    if type(index := op.operands[1]) is not ir.Literal:
        raise NeedsMemory
    return int(op.detail.offset + op.detail.stride * index.value)


class _Rewriter:
    def __init__(self, forms: dict[ir.Operand, Form]) -> None:
        self._forms = forms
        self._parts: dict[ir.Operand, list[Any]] = {}
        self._results: dict[ir.Block | ir.Loop, Sequence[ir.Temp]] = {}  # as they were
        self._unfinished: dict[ir.Operand, ir.Body] = {}  # each with the body that can still fill it in

    def rewrite(self, body: ir.Body) -> None:
        statements, body[:] = list(body), []
        for statement in statements:
            if isinstance(statement, ir.Op):
                self._operation(statement, body)
                continue
            if isinstance(statement, ir.Block | ir.Loop):
                results = self._results[statement] = statement.results
                for result in filter(self._forms.__contains__, results):
                    self._parts[result] = list(map(ir.Temp, self._forms[result].scalars()))
                statement.results = self._spread(results, results)
            if isinstance(statement, ir.Jump | ir.Loop):
                target = statement.target if isinstance(statement, ir.Jump) else statement
                statement.operands = self._spread(statement.operands, self._results[target])
            for inner in ir.bodies(statement):
                self.rewrite(inner)
            body.append(statement)

    def _spread(self, operands: Sequence[ir.Operand], like: Sequence[ir.Operand]) -> list[Any]:
        spread: list[Any] = []
        for operand, result in zip(operands, like, strict=False):
            self._unfinished.pop(operand, None)
            form = self._forms.get(result)
            spread += self._parts.get(operand) or ([_NOBODY, operand, *_zeros(form)] if form else [operand])
        return spread

    def _operation(self, op: ir.Op, body: ir.Body) -> None:
        forms = [self._forms.get(each) for each in op.operands]
        if op.name == "new":
            made = op.results[0]
            self._parts[made] = [ir.Literal("i32", op.detail.maker), _NULL, *_zeros(self._forms[made])]
            self._unfinished[made] = body
        elif not any(forms):
            body.append(op)
        elif op.name == "record":
            self._record(op, forms, body)
        elif op.name in ("load", "store") and forms[0] and not any(forms[1:]):
            parts, place = self._parts[op.operands[0]], 2 + list(forms[0].fields).index(_offset(op))
            if op.name == "load":
                body.append(_field_load(op, parts[0], parts[1], parts[place]))
            elif self._unfinished.get(op.operands[0]) is body:
                parts[place] = op.operands[2]
            else:
                raise NeedsMemory
        else:
            raise NeedsMemory

    def _record(self, op: ir.Op, forms: list[Form | None], body: ir.Body) -> None:
        """The replay makes an object anew. That is the same only if this search made it, and hands it on once."""
        search, exit = op.detail
        search.forms[exit] = {place: form for place, form in enumerate(forms) if form}
        if len(set(search.forms[exit].values())) < len(search.forms[exit]):
            raise NeedsMemory
        body.append(done := ir.Block([]))
        for place in search.forms[exit]:
            maker = self._parts[op.operands[place]][0]
            tests = [ir.emit(done.body, "ne", "bool", maker, ir.Literal("i32", each)) for each in (0, search.number)]
            done.body.append(ir.If((ir.emit(done.body, "and", "bool", *tests),), [ir.Jump(done)], []))
        done.body += [ir.Op("record", (), self._spread(op.operands, op.operands), op.detail), ir.Jump(done)]


def _zeros(form: Form) -> list[ir.Operand]:
    return [ir.Literal(scalar, 0) for scalar, _ in form.fields.values()]


def _field_load(load: ir.Op, maker: ir.Operand, reference: ir.Operand, value: ir.Operand) -> ir.Block:
    block = ir.Block([], load.results)
    if type(maker) is not ir.Literal:
        older: ir.Body = []
        loaded = ir.emit(older, "load", value.scalar, reference, load.operands[1], detail=load.detail)
        is_older = ir.emit(block.body, "eq", "bool", maker, _NOBODY)
        block.body.append(ir.If((is_older,), [*older, ir.Jump(block, (loaded,))], []))
    block.body.append(ir.Jump(block, (value,)))
    return block
