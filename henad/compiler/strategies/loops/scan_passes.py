"""One loop over the rows, which works out any number of scans.

Whole numbers can be added in any order, so those passes take the rows as they lie, and the formulas leave out any that
is not in the set. Floats keep the order of the author's loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from henad.compiler import ir
from henad.compiler.strategies.loops import bits
from henad.compiler.strategies.loops.formulas import Formulas, statements_for
from henad.compiler.strategies.loops.row_loops import AS_GIVEN, RowLoop, Total, counted_loop

_ZERO, _ONE = ir.word(0), ir.word(1)


@dataclass
class Scan:
    """The formulas for one loop.

    Attributes:
        terms: What a row adds to each total.
        outcome: Once its pass is written, the final values, and last whether the loop has to run after all.
    """

    loop: RowLoop
    totals: list[Total]
    starts: list[ir.Operand]
    terms: list[ir.Operand]
    fails: ir.Operand
    always_fails: ir.Operand
    outcome: Sequence[ir.Operand] = ()

    @property
    def formulas(self) -> list[ir.Operand]:
        return [*self.starts, *self.terms, self.fails, self.always_fails]

    def skip_turns(self, statements: ir.Body, outcome: Sequence[ir.Operand]) -> None:
        """`statements` give the `outcome` where the loop is."""
        *values, must_run = outcome
        if self.fails == self.always_fails == ir.FALSE:
            self.loop.drop_turns()
        else:
            self.loop.unmark()
            pairs = zip(self.loop.loop.operands, values, strict=True)
            values = [ir.emit(statements, "select", start.scalar, must_run, start, end) for start, end in pairs]
        self.loop.start_with(statements, values)


class _Sum(NamedTuple):
    operation: str
    start: ir.Operand
    term: ir.Operand


class ScanPass:
    """It leaves the vectors to LLVM."""

    rows_per_turn = 1

    def __init__(self, rows: ir.RowSet, formulas: Formulas, arguments: Sequence[ir.Operand]) -> None:
        self.rows, self.formulas, self.arguments, self.scans = rows, formulas, arguments, list[Scan]()

    def statements(self) -> ir.Body:
        formulas, wanted = self.formulas, [self._sums_for(scan) for scan in self.scans]
        sums = {repr(each): each for group in wanted for each in group}  # 0.0 and -0.0 are equal, but not the same
        given = [*self.arguments, *(each.term for each in sums.values()), *(x for y in self.scans for x in y.formulas)]
        ops = formulas.needed_for(given)
        body = [each for op in ops if op.results[0] not in formulas.varying for each in statements_for(op)]
        index, after, variables = (
            ir.Temp("i64"),
            ir.Block([]),
            {ir.Temp(x.start.scalar): x.start for x in sums.values()},
        )
        body.append(ir.Call(self.counter(), [count := ir.Temp("i64")], self.arguments))
        loop = counted_loop(after, index, (_ZERO, turns := self.turns(body, count)), variables)
        self.begin_turn(loop.body, index, turns)
        terms = self.terms(loop.body, [op for op in ops if op.results[0] in formulas.varying], [*sums.values()], count)
        values = [
            ir.emit(loop.body, each.operation, variable.scalar, variable, term)
            for each, variable, term in zip(sums.values(), variables, terms, strict=True)
        ]
        loop.body.append(ir.Jump(loop, [ir.emit(loop.body, "add", "i64", index, _ONE, detail="nsw"), *values]))
        body.append(after)
        found = dict(zip(sums, after.results, strict=True))
        for scan, group in zip(self.scans, wanted, strict=True):
            pairs = zip(group, [*scan.starts, scan.always_fails], strict=True)
            scan.outcome = [_final(body, each.operation, start, found[repr(each)]) for each, start in pairs]
        if len(places := {scan.loop.rows.place for scan in self.scans}) == 1:  # a shared pass is no one line's
            ir.give_place(body, *places)
        return body

    def _sums_for(self, scan: Scan) -> list[_Sum]:
        sums = [
            _Sum(total.operation, start if total.operation == "fadd" else total.neutral, term)
            for total, start, term in zip(scan.totals, scan.starts, scan.terms, strict=True)
        ]
        return [*sums, _Sum("or", ir.FALSE, scan.fails)]

    def counter(self) -> ir.Function:
        return self.rows.extent

    def turns(self, body: ir.Body, count: ir.Temp) -> ir.Temp:
        return count

    def begin_turn(self, body: ir.Body, index: ir.Temp, turns: ir.Temp) -> None:
        """It is a loop over a whole set itself, which threads can share."""
        rows = replace(self.rows, extent=AS_GIVEN, includes=None, rows_per_turn=self.rows_per_turn)
        body.append(ir.Op("row", (self.formulas.row,), (index, turns), rows))

    def terms(self, body: ir.Body, ops: list[ir.Op], sums: list[_Sum], count: ir.Temp) -> list[ir.Operand]:
        body += (each for op in ops for each in statements_for(op))
        return [each.term for each in sums]


def _final(body: ir.Body, operation: str, start: ir.Operand, found: ir.Temp) -> ir.Temp:
    return found if operation == "fadd" else ir.emit(body, operation, start.scalar, start, found)


class _PassInOrder(ScanPass):
    def counter(self) -> ir.Function:
        return self.rows.length

    def begin_turn(self, body: ir.Body, index: ir.Temp, turns: ir.Temp) -> None:
        assert self.rows.item
        body.append(ir.Call(self.rows.item, (self.formulas.row,), [*self.arguments, index]))


class _PassOverBits(ScanPass):
    """For counts."""

    rows_per_turn = bits.ROWS

    def turns(self, body: ir.Body, count: ir.Temp) -> ir.Temp:
        return ir.emit(
            body, "sdiv", "i64", ir.emit(body, "add", "i64", count, ir.word(bits.ROWS - 1)), ir.word(bits.ROWS)
        )

    def _sums_for(self, scan: Scan) -> list[_Sum]:
        return [each._replace(term=bits.as_truth(self.formulas, each.term)) for each in super()._sums_for(scan)]  # type: ignore[arg-type]

    def terms(self, body: ir.Body, ops: list[ir.Op], sums: list[_Sum], count: ir.Temp) -> list[ir.Operand]:
        first = ir.emit(body, "mul", "i64", self.formulas.row, ir.word(bits.ROWS))
        beyond = ir.emit(body, "sub", "i64", ir.emit(body, "add", "i64", first, ir.word(bits.ROWS)), count)
        in_use = ir.emit(body, "lshr", "i64", ir.word(-1), ir.emit(body, "smax", "i64", beyond, _ZERO))
        lanes, terms = bits.Bits(body, self.formulas, ops, first), list[ir.Operand]()
        for each in sums:
            word = ir.emit(body, "and", "i64", lanes.word(each.term), in_use)
            is_count = each.operation == "add"
            terms.append(ir.emit(body, "ctpop", "i64", word) if is_count else ir.emit(body, "ne", "bool", word, _ZERO))
        return terms


def pass_class(scan: Scan, formulas: Formulas) -> type[ScanPass]:
    kinds = {(total.operation, total.variable.scalar) for total in scan.totals}
    if any(operation == "fadd" for operation, _ in kinds):
        return _PassInOrder
    are_counts = kinds <= {("add", "i64"), ("or", "bool")} and all(bits.as_truth(formulas, x) for x in scan.terms)
    ops = (op for op in formulas.needed_for(scan.formulas) if op.results[0] in formulas.varying)
    return _PassOverBits if are_counts and all(map(bits.suits_bits, ops)) else ScanPass
