"""Once a pass: a costly function of another agent's fields, such as `sin(other.angle)`, is kept in that agent's record.

Whoever first needs the value computes it. Threads may both do so, and then store the same. Zero stands for "not yet".
"""

from collections.abc import Set
from typing import Any

from henad.compiler import ir
from henad.compiler.strategies import Decision
from henad.compiler.strategies.lanes.vectoriser import LANE_WISE, is_pure_call

STRATEGY = "once a pass"
REGION = "memos"  # its accesses still lack their stride, which is the size of a record
_ZERO = ir.word(0)


class _NotOfOneRow(Exception):
    pass


class Memos:
    """Rewrites `method`, which has the form of `passes/inlining.py`."""

    def __init__(self, method: ir.Function, records: int, own_columns: Set[int]) -> None:
        self._own_row, self._records, self._own_columns = method.parameters[0], records, own_columns
        operations = [
            each for function in ir.reachable([method]) for each in ir.walk(function.body) if type(each) is ir.Op
        ]
        self._changed = {op.detail.region for op in operations if op.name == "store"}
        self._made_by = {op.results[0]: op for op in operations if op.results}
        self._offsets: dict[Any, int] = {}
        self.decisions: list[Decision] = []
        self._rewrite(method.body, False)
        self.size = 8 * len(self._offsets)

    def _rewrite(self, body: ir.Body, is_in_loop: bool) -> None:
        for index, statement in enumerate(body):
            for inner in ir.bodies(statement):
                self._rewrite(inner, is_in_loop or type(statement) is ir.Loop)
            if type(statement) is ir.Op and is_in_loop and is_pure_call(statement):
                rows: set[ir.Operand] = set()
                try:
                    formula = self._formula(statement.results[0], rows, {})
                except _NotOfOneRow:
                    continue
                if len(rows) == 1 and self._own_row not in rows:
                    body[index] = self._kept(
                        statement, rows.pop(), self._offsets.setdefault(formula, 8 * len(self._offsets))
                    )
                    self.decisions.append(Decision(STRATEGY, statement.place))

    def _formula(self, value: ir.Operand, rows: set[ir.Operand], known: dict[ir.Operand, str]) -> str:
        """The same text for the same function of a row. It adds the rows that are read to `rows`."""
        if type(value) is ir.Literal:
            return repr(value)
        if value not in known:
            op = self._made_by.get(value) if type(value) is ir.Temp else None
            if op is None or not (op.name in LANE_WISE or op.name in ("state", "load") or is_pure_call(op)):
                raise _NotOfOneRow
            operands = list(op.operands)
            if op.name == "load":
                operands = self._of_load(op, rows)
            inner = ", ".join(self._formula(each, rows, known) for each in operands)
            known[value] = f"{op.name} {value.scalar} {op.detail}({inner})"
        return known[value]

    def _of_load(self, load: ir.Op, rows: set[ir.Operand]) -> list[ir.Operand]:
        """Its operands, but for a row. Only the state and its columns stay as they are through a pass."""
        base, index = load.operands
        source = self._made_by.get(base) if type(base) is ir.Temp else None
        if source and load.detail.region not in self._changed:
            if source.name == "state":
                return [base, index]
            if source.name == "load" and source.detail in map(ir.state_word, self._own_columns):
                rows.add(index)
                return [base]
        raise _NotOfOneRow

    def _kept(self, call: ir.Op, row: ir.Operand, offset: int) -> ir.Block:
        scalar, access = call.results[0].scalar, ir.Access(REGION, 0, offset)
        state, base, kept, is_kept, fresh = map(ir.Temp, ("ptr", "ptr", scalar, "bool", scalar))
        block = ir.Block([], call.results)
        block.body = [
            ir.Op("state", (state,), ()),
            ir.Op("load", (base,), (state, _ZERO), ir.state_word(self._records)),
            ir.Op("load", (kept,), (base, row), access),
            ir.Op("fne", (is_kept,), (kept, ir.Literal(scalar, 0.0))),
            ir.If((is_kept,), [ir.Jump(block, (kept,))], []),
            ir.Op(call.name, (fresh,), call.operands, call.detail, call.place),
            ir.Op("store", (), (base, row, fresh), access),
            ir.Jump(block, (fresh,)),
        ]
        return block
