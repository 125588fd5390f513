"""Formulas for 64 rows at once. A truth is a word with a bit for each row, so a count is a few operations on words."""

from collections import Counter
from collections.abc import Sequence

from henad.compiler import ir
from henad.compiler.strategies.loops.formulas import Formulas

ROWS = 64
_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
_LOWEST, _HIGHEST = ir.word(-128), ir.word(127)
_ALL = ir.word(-1)
_WORTH_NARROWING = 3  # comparisons


def as_truth(formulas: Formulas, term: ir.Operand) -> ir.Operand | None:
    """Whether the term is 1, if it can only be that or 0."""
    op = formulas.made_by.get(term)
    if term.scalar == "bool" or type(term) is ir.Literal:
        return term if term.scalar == "bool" else {0: ir.FALSE, 1: ir.TRUE}.get(term.value)  # type: ignore[union-attr]
    if op and op.name == "select":
        one, other = (as_truth(formulas, each) for each in op.operands[1:])
        return one and other and formulas.op("select", "bool", op.operands[0], one, other)
    return op.operands[0] if op and op.name == "zext" and op.operands[0].scalar == "bool" else None


def suits_bits(op: ir.Op) -> bool:
    """Of an operation that depends on the row."""
    scalar = op.results[0].scalar
    is_scattered = op.name == "load_if" or (op.name == "load" and op.detail.stride != ir.BYTES[scalar])
    return not is_scattered and scalar not in ("ref", "ptr", "i128")


class Bits:
    """Adds to `body` the operations for the rows from `first` on. It may read up to 63 rows past a column's end."""

    def __init__(self, body: ir.Body, formulas: Formulas, ops: Sequence[ir.Op], first: ir.Operand) -> None:
        self._body, self._formulas, self._first = body, formulas, first
        self._made: dict[tuple[str, ir.Operand], ir.Operand] = {}
        self._comparisons = Counter(number for op in ops if (number := _compared_with_a_byte(op)))

    def word(self, truth: ir.Operand) -> ir.Operand:
        if ("word", truth) not in self._made:
            self._made["word", truth] = self._word(truth)
        return self._made["word", truth]

    def _word(self, truth: ir.Operand) -> ir.Operand:
        if truth not in self._formulas.varying:
            return ir.emit(self._body, "sext", "i64", truth)
        op = self._formulas.made_by[truth]
        if op.name in ("and", "or", "xor"):
            return self._on_words(op.name, *map(self.word, op.operands))
        if op.name != "select":
            lanes = self._lanes(truth)
            return ir.emit(self._body, "bitcast", "i64", ir.emit(self._body, "freeze", lanes.scalar, lanes))
        test, one, other = map(self.word, op.operands)
        if op.operands[2] == ir.FALSE:
            return self._on_words("and", test, one)
        otherwise = self._on_words("and", self._on_words("xor", test, _ALL), other)
        return self._on_words("or", self._on_words("and", test, one), otherwise)

    def _on_words(self, name: str, *words: ir.Operand) -> ir.Operand:
        return ir.emit(self._body, name, "i64", *words)

    def _lanes(self, value: ir.Operand) -> ir.Operand:
        if value in self._formulas.varying and ("lanes", value) not in self._made:
            self._made["lanes", value] = self._new_lanes(value)
        return self._made.get(("lanes", value), value)

    def _new_lanes(self, value: ir.Operand) -> ir.Operand:
        body, type = self._body, ir.vector(value.scalar, ROWS)
        if value is self._formulas.row:
            return ir.emit(body, "add", type, ir.emit(body, "lane_numbers", type), self._first)
        op = self._formulas.made_by[value]
        if op.name == "load":
            return ir.emit(body, "load", type, op.operands[0], self._first, detail=op.detail)
        is_narrowed = self._comparisons[_compared_with_a_byte(op)] >= _WORTH_NARROWING  # type: ignore[index]
        return ir.emit(body, op.name, type, *map(self._byte if is_narrowed else self._lanes, op.operands))

    def _byte(self, number: ir.Operand) -> ir.Operand:
        """One that does not fit becomes the nearest that does. A register then holds eight times as many."""
        if type(number) is ir.Literal:
            return ir.Literal("i8", number.value)
        if ("byte", number) not in self._made:
            body, lanes = self._body, self._lanes(number)
            lanes = ir.emit(body, "smin", lanes.scalar, ir.emit(body, "smax", lanes.scalar, lanes, _LOWEST), _HIGHEST)
            self._made["byte", number] = ir.emit(body, "trunc", ir.vector("i8", ROWS), lanes)
        return self._made["byte", number]


def _compared_with_a_byte(op: ir.Op) -> ir.Operand | None:
    literals = [each for each in op.operands if type(each) is ir.Literal]
    if op.name in _COMPARISONS and len(literals) == 1 and literals[0].scalar == "i64":
        is_inside = _LOWEST.value < literals[0].value < _HIGHEST.value
        return op.operands[op.operands[0] is literals[0]] if is_inside else None
    return None
