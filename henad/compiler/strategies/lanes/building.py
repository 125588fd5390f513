"""Gives the functions of a `LookAhead` their bodies."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from henad.compiler import ir
from henad.compiler.passes.effects import CallGraph
from henad.compiler.passes.inlining import Inliner, Sizes
from henad.compiler.runtime import layout as at
from henad.compiler.strategies import Decision
from henad.compiler.strategies.lanes import LookAhead, memos
from henad.compiler.strategies.lanes.divergence import Divergence, targets_outside
from henad.compiler.strategies.lanes.masks import MaskedBuilder
from henad.compiler.strategies.lanes.objects import Form, NeedsMemory
from henad.compiler.strategies.lanes.recording import Recorder, Search, Variable
from henad.compiler.strategies.lanes.sharing import Sharer
from henad.compiler.strategies.lanes.vectoriser import vectorised

STRATEGY = "a lane for each agent"
_LARGEST_FORMULA = 100  # statements of a function
_LANES_FOR_CALLS = 8
_ZERO = ir.word(0)
_NARROW = ("bool", "i8", "i16")  # these are recorded as i32, the narrowest that a processor scatters


def build(plan: LookAhead, own_columns: frozenset[int]) -> list[Decision]:
    """`own_columns` has the words of those with an item for each row, and two to spare."""
    method = _flattened(plan.method)
    kept = memos.Memos(method, plan.records.word, own_columns)
    searches = dict(_searches(method.body, method, itertools.count(1)))
    method.place = plan.replay.place = next((search.place for search in searches.values()), None)
    recording = _recording(method, searches, own_columns, plan.lanes)
    recorded = [search for search in searches.values() if search.recorded]
    layout = _Layout(plan, kept.size, recorded)
    plan.record_size.body = [ir.Exit("return", (ir.word(layout.size // 8),))]
    plan.may_be_slower.body = [ir.Exit("return", (ir.word(int(any(_costly_steps(recording, searches)))),))]
    plan.record.body = [*(_record_group(plan, layout, recording) if recorded else ()), ir.Exit("return")]
    replay = _Replayer(method, searches, layout).copy()
    plan.replay.parameters, plan.replay.body = replay.parameters, replay.body
    reached = (search for search in searches.values() if search.recorded or search.obstacle)
    return list(dict.fromkeys([*(Decision(STRATEGY, each.place, each.obstacle) for each in reached), *kept.decisions]))


def _flattened(method: ir.Function) -> ir.Function:
    """Brings the searches into the method itself, and with them the formulas that could be kept."""
    functions, sizes = ir.reachable([method]), Sizes()
    marked = [function for function in functions if any(map(_is_mark, ir.walk(function.body)))]
    searching = CallGraph(functions).reaching(marked)

    def is_inlined(callee: ir.Function) -> bool:
        is_short = callee.inlining in ("always", "auto") and sizes[callee] <= _LARGEST_FORMULA
        return callee in searching or (is_short and bool(marked))

    return Inliner(method, is_inlined).copy()


def _recording(method: ir.Function, searches: dict[ir.Op, Search], columns: frozenset[int], lanes: int) -> ir.Function:
    has_objects = True
    while True:  # each time, another search has an obstacle
        recorder, obstacles = Recorder(method, searches, columns, has_objects), [x.obstacle for x in searches.values()]
        try:
            recording = recorder.recording()
        except NeedsMemory:
            has_objects = False
            for search, obstacle in zip(searches.values(), obstacles, strict=True):
                search.obstacle = obstacle
        else:
            if recorder.is_usable and not (lanes < _LANES_FOR_CALLS and _leave_out_costly(recording, searches, lanes)):
                return recording
        for search in searches.values():
            search.forget()


def _costly_steps(recording: ir.Function, searches: dict[ir.Op, Search]) -> Iterator[tuple[Search, ir.Place | None]]:
    """The calls and loads that lanes make one by one, for each pair of agents."""
    costly = Divergence(recording).varying & Divergence(recording, over_time=True).varying
    operations = (each for each in ir.walk(recording.body) if type(each) is ir.Op)
    costly &= {result for op in operations for result in op.results}  # and not the fields of objects made here
    return ((each, place) for each in searches.values() for value, place in each.by_lane.items() if value in costly)


def _leave_out_costly(recording: ir.Function, searches: dict[ir.Op, Search], lanes: int) -> bool:
    """Returns whether there was one."""
    for search, place in _costly_steps(recording, searches):
        search.obstacle = (
            f"a math function or a look-up for each pair{f' (line {place.line})' if place else ''} "
            f"would not pay in the {lanes} lanes of this processor"
        )
        return True
    return False


def _is_mark(statement: ir.Statement) -> bool:
    return type(statement) is ir.Op and statement.name == "in_lanes"


def _searches(
    body: ir.Body, method: ir.Function, numbers: Iterator[int], is_repeated: bool = False
) -> Iterator[tuple[ir.Op, Search]]:
    """One that is inside another is part of that."""
    for index, statement in enumerate(body):
        if type(statement) is ir.Op and _is_mark(statement):
            inside = set(ir.walk(body[index:]))
            outside = (each for each in ir.walk(method.body) if each not in inside)
            used = {operand for each in outside for operand in each.operands if type(operand) is ir.Temp}
            obstacle = "it is inside another loop" * is_repeated
            yield statement, Search(next(numbers), statement.detail, targets_outside(body[index:]), set(used), obstacle)
            return
        for inner in ir.bodies(statement):
            yield from _searches(inner, method, numbers, is_repeated or type(statement) is ir.Loop)


class _Layout:
    """Of a record. After the memos, each search has the number of its exit, from 1, and then that exit's outcome."""

    def __init__(self, plan: LookAhead, memo_bytes: int, searches: Sequence[Search]) -> None:
        self._word, self.size = plan.records.word, memo_bytes
        self._offsets: dict[tuple[Search, int], list[tuple[ir.Scalar, int]]] = {}
        for search in searches:
            start = self.size
            for exit in sorted(search.recorded):
                end, fields = start, self._offsets.setdefault((search, exit), [])
                for scalar in ("i32", *itertools.chain(*search.parts(exit))):
                    stored: Any = "i32" if scalar in _NARROW else scalar
                    end += -end % ir.BYTES[stored]
                    fields.append((stored, end))
                    end += ir.BYTES[stored]
                self.size = max(self.size, end + -end % 8)

    def fields(self, search: Search, exit: int) -> list[tuple[ir.Scalar, ir.Access]]:
        return [(scalar, ir.Access("records", self.size, offset)) for scalar, offset in self._offsets[search, exit]]

    def completed(self, op: ir.Op) -> ir.Op:
        is_memo = isinstance(op.detail, ir.Access) and op.detail.region == memos.REGION
        return replace(op, detail=op.detail._replace(stride=self.size)) if is_memo else op

    def base(self, code: Any) -> ir.Temp:
        return _column(code, self._word)


def _column(code: Any, word: int) -> ir.Temp:
    base: ir.Temp = code.op("load", "ptr", code.op("state", "ptr"), _ZERO, detail=ir.state_word(word))
    return base


def _record_group(plan: LookAhead, layout: _Layout, recording: ir.Function) -> ir.Body:
    code, (first, stop) = MaskedBuilder(plan.lanes), plan.record.parameters
    count = code.op("trunc", "i32", code.op("sub", "i64", stop, first))
    mask = code.op("lt", code.wide("bool"), code.op("lane_numbers", code.wide("i32")), count)
    rows = code.op("load", code.wide("i32"), _column(code, plan.rows.word), first, detail=ir.Access("", 4))
    rows = code.op("sext", code.wide("i64"), rows)
    in_lanes = vectorised(_RecordWriter(recording, layout).copy(), plan.lanes)
    return [*code.body, ir.Call(in_lanes, (), (mask, rows))]


class _RecordWriter(Sharer):
    def __init__(self, function: ir.Function, layout: _Layout) -> None:
        super().__init__(function)
        self._layout = layout

    def copy_Op(self, op: ir.Op, operands: list[ir.Operand]) -> None:
        if op.name != "record":
            super().copy_Op(self._layout.completed(op), operands)
            return
        base, values = self._layout.base(self), [ir.Literal("i32", op.detail[1] + 1), *operands]
        for value, (scalar, access) in zip(values, self._layout.fields(*op.detail), strict=True):
            stored = value if value.scalar == scalar else self.op("zext", scalar, value)
            self.body.append(ir.Op("store", (), (base, self.parameters[0], stored), access))


class _Replayer(Inliner):
    def __init__(self, function: ir.Function, searches: dict[ir.Op, Search], layout: _Layout) -> None:
        super().__init__(function, lambda callee: False)
        self._searches, self._layout = searches, layout

    def copy_Op(self, op: ir.Op, operands: list[ir.Operand]) -> None:
        if not _is_mark(op):
            super().copy_Op(self._layout.completed(op), operands)
            return
        self.frame.values[op.results[0]] = ir.FALSE
        search = self._searches.get(op)
        for exit in sorted(search.recorded) if search else ():
            self._replay(self._searches[op], exit)

    def _replay(self, search: Search, exit: int) -> None:
        base, target = self._layout.base(self), search.exits[exit]
        fields, forms = iter(self._layout.fields(search, exit)), search.forms.get(exit, {})

        def read(field: tuple[ir.Scalar, ir.Access], scalar: ir.Scalar) -> ir.Temp:
            stored = self.op("load", field[0], base, self.parameters[0], detail=field[1])
            return stored if stored.scalar == scalar else self.op("trunc", scalar, stored)

        with self.only_if(self.op("eq", "bool", read(next(fields), "i32"), ir.Literal("i32", exit + 1))):
            outcome = [[read(next(fields), scalar) for scalar in scalars] for scalars in search.parts(exit)]
            values = [
                self._object(forms[place], *parts) if place in forms else parts[0]
                for place, parts in enumerate(outcome)
            ]
            for variable, value in zip(search.changed, values, strict=False):
                self.body.append(ir.Op("store", (), (*self._address(variable), value), variable.access))
            self.jump(self.frame.targets[target], values[len(search.changed) :])

    def _object(self, form: Form, maker: ir.Temp, older: ir.Temp, *values: ir.Temp) -> ir.Operand:
        def fill(done: ir.Block) -> None:
            with self.only_if(self.op("eq", "bool", maker, ir.Literal("i32", 0))):
                self.jump(done, [older])
            self.body.append(
                ir.Call(form.allocation.allocate, (address := self.fresh("i64"),), form.allocation.operands)
            )
            made = self.op("reference", "ref", address)
            with self.only_if(self.op("eq", "bool", address, _ZERO), is_rare=True):
                self.exit("fail", [self.op("status", "i64", detail=(at.OUT_OF_MEMORY, self.frame.function.place))])
            for value, (_, access) in zip(values, form.fields.values(), strict=True):
                self.body.append(ir.Op("store", (), (made, _ZERO, value), access))
            self.jump(done, [made])

        return self.block(fill)[0]

    def _address(self, variable: Variable) -> tuple[ir.Operand, ir.Operand]:
        if type(variable.home) is not int:
            return self.value(variable.home), _ZERO
        return _column(self, variable.home), self.op("add", "i64", self.parameters[0], ir.word(variable.past_row))
