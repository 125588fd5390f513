"""A loop that only counts or sums what it reads becomes a scan: formulas without branches, in vector lanes.

The scans of one sample share a pass over memory, and whatever formulas they have in common.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.passes.copying import copy_of
from henad.compiler.passes.effects import CallGraph
from henad.compiler.state import Column, StateLayout
from henad.compiler.strategies import Decision, Obstacle
from henad.compiler.strategies.loops.formulas import Formulas, Reader, Values
from henad.compiler.strategies.loops.row_loops import RowLoop, Total, is_marker, row_loop, row_loops
from henad.compiler.strategies.loops.scan_passes import Scan, ScanPass, pass_class

STRATEGY = "scan without branches"
# There are fewer than 2**31 rows, so with these no sum can overflow on the way.
_LARGEST_TERM, _LARGEST_START = 2**31, 2**61
Outside = Callable[[Reader, ir.Temp], ir.Operand]


def make_scans(entry: ir.Function, layout: StateLayout, decisions: list[Decision]) -> None:
    columns = {column.word: column for column in layout.growing}
    for function in ir.reachable([entry]):
        if function.body and getattr(function.body[0], "name", "") == "only_reading":
            del function.body[0]
            _SharedScans(function, columns, decisions).make()
    for function in ir.reachable([entry]):
        for loop in row_loops(function.body):
            if loop.rows.includes:
                _scan_in_place(loop, columns, decisions)


def _scan_in_place(loop: RowLoop, columns: Mapping[int, Column], decisions: list[Decision]) -> None:
    passes = _Passes(columns)
    try:
        scan = passes.add(loop, lambda reader, value: value)
    except Obstacle as obstacle:
        if _adds_up(loop):
            decisions.append(Decision(STRATEGY, obstacle.place or loop.rows.place, obstacle.cause))
        return
    decisions.append(Decision(STRATEGY, loop.rows.place))
    scan.skip_turns(passes.statements(), scan.outcome)


def _adds_up(loop: RowLoop) -> bool:
    """Every loop has its index."""
    return len(loop.loop.results) > 1


class _Passes:
    """Gives each scan to the pass that takes the same rows in the same order."""

    def __init__(self, columns: Mapping[int, Column]) -> None:
        self._columns, self._formulas, self._passes = columns, dict[Any, Formulas](), dict[Any, ScanPass]()

    def add(self, loop: RowLoop, outside: Outside, changing: frozenset[str] = frozenset()) -> Scan:
        """`outside` gives the formula for a value from before the loop. It may load from no region in `changing`."""
        totals, rows = loop.totals(), loop.rows
        is_ordered = any(total.operation == "fadd" for total in totals)
        formulas = Formulas(rows.table, self._columns)
        key: Any = rows.extent
        if is_ordered:
            key = (rows.item, *Values(outside=lambda value: outside(Reader(formulas), value)).of(loop.arguments))
        formulas = self._formulas.setdefault(key, formulas)
        reader = Reader(formulas)
        values = Values({total.variable: total.neutral for total in totals}, lambda value: outside(reader, value))
        scan, arguments = _read(loop, totals, reader, values, is_ordered), values.of(loop.arguments)
        ops = formulas.needed_for(scan.formulas)
        if any(op.name.startswith("load") and op.detail.region in changing for op in ops):
            raise Obstacle("what it reads is worked out just before")
        cls = pass_class(scan, formulas)
        self._passes.setdefault((key, cls), cls(rows, formulas, arguments)).scans.append(scan)
        return scan

    def statements(self) -> ir.Body:
        return [statement for each in self._passes.values() for statement in each.statements()]


def _read(loop: RowLoop, totals: list[Total], reader: Reader, values: Values, is_ordered: bool) -> Scan:
    """With each total at its neutral value, what a turn leaves in it is the turn's term."""
    if is_ordered and not loop.rows.item:
        raise Obstacle("it adds floats in a shuffled order")
    formulas = reader.formulas
    values[loop.row] = formulas.row
    includes: Any = loop.rows.includes
    is_member = ir.TRUE if is_ordered else reader.call(includes, [*values.of(loop.arguments), formulas.row])[0]
    terms = reader.results(loop.turn, loop.loop, values, (is_member,))
    starts = values.of(loop.loop.operands)
    terms = [
        formulas.op("select", each.scalar, is_member, each, total.neutral)
        for each, total in zip(terms, totals, strict=True)
    ]
    for total, start, term in zip(totals, starts, terms, strict=True):
        is_added_once = len(total.terms) == 1 and not total.is_added_in_inner_loop
        if total.operation == "fadd" and not is_added_once:
            raise Obstacle("a turn adds to one float in several places")
        if total.operation == "add" and term.scalar == "i64":
            reader.require_within(start, _LARGEST_START)
            reader.require_within(term, _LARGEST_TERM)
    return Scan(loop, totals, starts, terms, reader.fails, reader.always_fails)


class _Caller:
    """One call on the way from the function that only reads to a loop. It has a copy of the function to itself."""

    def __init__(self, function: ir.Function, arguments: Sequence[ir.Operand], caller: "_Caller | None") -> None:
        self.function, self._caller = function, caller
        self._arguments = dict(zip(function.parameters, arguments, strict=False))
        self._made_by = {
            result: each
            for each in ir.walk(function.body)
            if type(each) in (ir.Op, ir.Call)
            for result in each.results  # type: ignore[union-attr]
        }

    def formula(self, reader: Reader, value: ir.Operand) -> ir.Operand:
        """For a value that can be worked out before any of the calls is made."""
        if type(value) is not ir.Temp:
            return value
        if self._caller and value in self._arguments:
            return self._caller.formula(reader, self._arguments[value])
        body, statement = self.function.body, self._made_by.get(value)
        if statement:
            alone = Reader(reader.formulas)
            found = self._after([statement], alone, value)
            if alone.always_fails == ir.FALSE and not alone.follows_references:
                return found
        if statement in body:  # it is safe only after the checks that come before it
            return self._after(body[: body.index(statement) + 1], reader, value)
        raise Obstacle("it needs a value that is worked out just before")

    def _after(self, statements: ir.Body, reader: Reader, value: ir.Temp) -> ir.Operand:
        values = Values(outside=lambda each: self.formula(reader, each))
        return reader.results([*statements, ir.Exit("return", [value])], None, values)[0]


class _SharedScans:
    """Moves the scans that a function reaches to its start. Their outcomes wait on the stack."""

    def __init__(self, function: ir.Function, columns: Mapping[int, Column], decisions: list[Decision]) -> None:
        self._function, self._decisions, self._passes = function, decisions, _Passes(columns)
        functions = ir.reachable([function])
        graph, ops = CallGraph(functions), {each: list(ir.walk(each.body)) for each in functions}
        self._leading = (
            graph.reaching([each for each in functions if any(map(is_marker, ops[each]))]) - graph.recursive()
        )
        stores = (each for found in ops.values() for each in found if getattr(each, "name", "") == "store")
        self._changing = frozenset(each.detail.region for each in stores)  # type: ignore[union-attr]
        self._found: list[tuple[Scan, ir.Temp]] = []

    def make(self) -> None:
        outcomes, body = ir.Temp("ptr"), self._function.body
        self._look_into(body, _Caller(self._function, (), None), outcomes)
        start, words = self._passes.statements(), 0
        for scan, seen_as in self._found:
            loads: ir.Body = []
            for word, value in enumerate(scan.outcome, words):
                access = ir.Access("outcomes", 0, 8 * word)
                start.append(ir.Op("store", (), (outcomes, ir.word(0), value), access))
                ir.emit(loads, "load", value.scalar, seen_as, ir.word(0), detail=access)
            words += len(loads)
            scan.skip_turns(loads, [load.results[0] for load in loads])  # type: ignore[union-attr]
            self._decisions.append(Decision(STRATEGY, scan.loop.rows.place))
        body[:0] = [ir.Op("scratch", (outcomes,), (), 8 * words), *start] if words else []

    def _look_into(self, body: ir.Body, caller: _Caller, outcomes: ir.Temp) -> None:
        for statement in body:
            if loop := row_loop(body, statement):
                try:
                    self._found.append((self._passes.add(loop, caller.formula, self._changing), outcomes))
                except Obstacle:
                    continue
            elif type(statement) is ir.Call and statement.function in self._leading:
                callee, found, parameter = copy_of(statement.function), len(self._found), ir.Temp("ptr")
                self._look_into(callee.body, _Caller(callee, statement.operands, caller), parameter)
                if len(self._found) > found:
                    callee.parameters = [*callee.parameters, parameter]
                    statement.function, statement.operands = callee, [*statement.operands, outcomes]
            elif type(statement) in (ir.If, ir.Block):
                for inner in ir.bodies(statement):
                    self._look_into(inner, caller, outcomes)
