"""Turns code that only reads and compares into formulas: operations without a branch, a call or a failure."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.state import Column
from henad.compiler.strategies import Obstacle

# The conditions that all hold where a statement runs.
Guard = tuple[ir.Operand, ...]

_MOST_STATEMENTS, _MOST_UNROLLED = 600, 16
_ON_INTEGERS: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "ne", "lt", "le", "gt", "ge")},
    **{"and": operator.and_, "or": operator.or_, "ashr": lambda value, places: value >> (places & 63)},
}
_DIVISIONS = {"sdiv", "udiv", "srem", "urem"}
_HARMLESS = {
    *_ON_INTEGERS,
    *"""shl lshr ult ule ugt uge smin smax ctpop ctlz select state trunc zext sext bitcast fptrunc fpext fptosi sitofp
    uitofp fadd fsub fmul fdiv fneg fabs sqrt floor ceil roundeven copysign feq fne flt fle fgt fge""".split(),  # noqa: SIM905
}
_TOO_LONG = "a turn does more than read fields, compare and add"


class Formulas:
    """Operations on one row. Each is made once, however often it is asked for, and constants are folded.

    Attributes:
        varying: The values that depend on the row.
    """

    def __init__(self, table: str, columns: Mapping[int, Column]) -> None:
        self.table, self.row, self._columns = table, ir.Temp("i64"), columns
        self.varying: set[ir.Operand] = {self.row}
        self.made_by: dict[ir.Operand, ir.Op] = {}
        self._made: dict[Any, ir.Operand] = {}

    def op(self, name: str, scalar: ir.Scalar, *operands: ir.Operand, detail: Any = None) -> ir.Operand:
        key = (name, scalar, detail, *(repr(each) if type(each) is ir.Literal else each for each in operands))
        if key not in self._made:
            result = self._made[key] = _folded(name, scalar, operands) or ir.Temp(scalar)
            if type(result) is ir.Temp and result not in operands:
                self.made_by[result] = ir.Op(name, (result,), operands, detail)
                if not self.varying.isdisjoint(operands):
                    self.varying.add(result)
        return self._made[key]

    def negated(self, truth: ir.Operand) -> ir.Operand:
        op = self.made_by.get(truth)
        is_negation = op and op.name == "xor" and op.operands[1] == ir.TRUE
        return op.operands[0] if op and is_negation else self.op("xor", "bool", truth, ir.TRUE)

    # A condition can be undefined where an earlier one is false. `select` ignores it there, as `and` would not.

    def all_of(self, conditions: Sequence[ir.Operand]) -> ir.Operand:
        holds: ir.Operand = ir.TRUE
        for condition in conditions:
            holds = self.op("select", "bool", holds, condition, ir.FALSE)
        return holds

    def either(self, one: ir.Operand, other: ir.Operand) -> ir.Operand:
        return self.op("select", "bool", one, ir.TRUE, other)

    def bound(self, value: ir.Operand) -> int:
        """No integer that it can be is further from 0."""
        op = self.made_by.get(value)
        if type(value) is ir.Literal:
            return abs(int(value.value))
        if op and op.name == "select":
            return max(map(self.bound, op.operands[1:]))
        if op and op.name in ("add", "sub"):
            return min(sum(map(self.bound, op.operands)), 2**63)
        scalar = op.operands[0].scalar if op and op.name in ("zext", "sext") else value.scalar
        return 1 if scalar == "bool" else 2 ** min(8 * ir.BYTES[scalar] - (bool(op) and op.name == "sext"), 63)  # type: ignore[union-attr]

    def can_always_load(self, base: ir.Operand, index: ir.Operand, access: ir.Access) -> bool:
        """Whether it is a word of the state, or this row of a column."""
        op = self.made_by.get(base)
        if op and op.name == "state":
            return type(index) is ir.Literal
        is_word = op and op.name == "load" and getattr(self.made_by.get(op.operands[0]), "name", "") == "state"
        column = self._columns.get(op.detail.offset // 8) if op and is_word else None
        return bool(column and (column.is_scalar or (index is self.row and column.table == self.table)))

    def needed_for(self, values: Sequence[ir.Operand]) -> list[ir.Op]:
        """The operations that give these, in order."""
        needed = set(values)
        for result, op in reversed(self.made_by.items()):
            if result in needed:
                needed.update(op.operands)
        return [op for result, op in self.made_by.items() if result in needed]


def _folded(name: str, scalar: ir.Scalar, operands: Sequence[ir.Operand]) -> ir.Operand | None:
    known = [each.value if type(each) is ir.Literal and each.scalar[0] in "bi" else None for each in operands]
    if name == "select":
        if known[0] is not None or repr(operands[1]) == repr(operands[2]):
            return operands[1 if known[0] else 2]
        return operands[0] if scalar == "bool" and known[1:] == [True, False] else None
    if name == "add" and 0 in known:
        return operands[1 - known.index(0)]
    if None in known or not operands:
        return None
    if name in _ON_INTEGERS:
        values = (_wrapped(value, operands[0].scalar) for value in known)
        return ir.Literal(scalar, _wrapped(_ON_INTEGERS[name](*values), scalar))
    return ir.Literal(scalar, int(known[0])) if name == "zext" and operands[0].scalar == "bool" else None  # type: ignore[arg-type]


def _wrapped(value: Any, scalar: ir.Scalar) -> Any:
    half = 1 << (8 * ir.BYTES[scalar] - 1)
    return bool(value & 1) if scalar == "bool" else (int(value) + half) % (2 * half) - half


class _Arrival(NamedTuple):
    target: Any  # a block, a loop, or the call that returns
    guard: Guard
    values: Sequence[ir.Operand]


class Values(dict[ir.Operand, ir.Operand]):
    """The formula for each value in one call of a function. `outside` gives it for those that were there before."""

    def __init__(self, known: Any = (), outside: Callable[[ir.Temp], ir.Operand] | None = None) -> None:
        super().__init__(known)
        self._outside = outside

    def __missing__(self, value: ir.Operand) -> ir.Operand:
        return self.setdefault(value, self._outside(value)) if self._outside and type(value) is ir.Temp else value

    def of(self, values: Sequence[ir.Operand]) -> list[ir.Operand]:
        return [self[value] for value in values]


class Reader:
    """Follows all the paths through some statements at once. It raises `Obstacle` for what no formula can do.

    Attributes:
        fails: Whether the code would fail for this row, or call a function for rare cases. The other formulas then
            mean nothing.
        always_fails: The same, for a reason that does not depend on the row.
        follows_references: Whether it has loaded from an address that only the code's own checks make safe.
    """

    def __init__(self, formulas: Formulas) -> None:
        self.fails: ir.Operand = ir.FALSE
        self.always_fails: ir.Operand = ir.FALSE
        self.follows_references = False
        self.formulas, self._arrivals, self._statements = formulas, list[_Arrival](), 0

    def results(self, body: ir.Body, target: Any, values: Values, guard: Guard = ()) -> Sequence[ir.Operand]:
        """What the statements pass to `target`, where they all end."""
        earlier = len(self._arrivals)
        arrived = self._joined(body, target, values, guard)
        if arrived is None or len(self._arrivals) > earlier:
            raise Obstacle(_TOO_LONG)
        return arrived.values

    def call(self, function: ir.Function, arguments: Sequence[ir.Operand]) -> Sequence[ir.Operand]:
        if function.symbol:
            raise Obstacle(_TOO_LONG)
        return self.results(function.body, None, Values(zip(function.parameters, arguments, strict=True)))

    def fail_if(self, guard: Guard) -> None:
        formulas = self.formulas
        if guard and guard[-1] in formulas.varying:
            self.fails = formulas.either(self.fails, formulas.all_of(guard))
        else:
            self.always_fails = formulas.either(self.always_fails, formulas.all_of(self._steady(guard)))

    def _steady(self, guard: Guard) -> Guard:
        return tuple(each for each in guard if each not in self.formulas.varying)

    def _joined(self, body: ir.Body, target: Any, values: Values, guard: Guard) -> _Arrival | None:
        formulas, earlier = self.formulas, len(self._arrivals)
        self._body(body, values, guard)
        own = [each for each in self._arrivals[earlier:] if each.target is target]
        self._arrivals[earlier:] = [each for each in self._arrivals[earlier:] if each.target is not target]
        if not own:
            return None
        results = own[-1].values
        for each in own[-2::-1]:
            holds = formulas.all_of(each.guard[len(guard) :])
            pairs = zip(each.values, results, strict=True)
            results = [formulas.op("select", one.scalar, holds, one, other) for one, other in pairs]
        return _Arrival(target, self._after(guard, [each.guard for each in own], earlier), results)

    def _after(self, guard: Guard, ways: Sequence[Guard], earlier: int) -> Guard:
        """Where paths meet. Those that have failed need not be left out."""
        if len(self._arrivals) == earlier:
            return guard
        if len(ways) == 1:
            return ways[0]
        holds: ir.Operand = ir.FALSE
        for way in ways:
            holds = self.formulas.either(holds, self.formulas.all_of(way[len(guard) :]))
        return (*guard, holds)

    def _body(self, body: ir.Body, values: Values, guard: Guard | None) -> Guard | None:
        """Gives the guard at its end, or None if control cannot get there."""
        for statement in body:
            self._statements += 1
            if guard is None:
                break
            if self._statements > _MOST_STATEMENTS:
                raise Obstacle(_TOO_LONG)
            guard = self._statement(statement, values.of(statement.operands), values, guard)
        return guard

    def _statement(
        self, statement: ir.Statement, operands: list[ir.Operand], values: Values, guard: Guard
    ) -> Guard | None:
        arrived = None
        match statement:
            case ir.Op(name="status") | ir.Exit(how="fail") | ir.Call(function=ir.Function(inlining="cold")):
                self.fail_if(guard)
            case ir.Op(name="checkpoint"):
                return guard
            case ir.Op():
                arrived = _Arrival(None, guard, self._op(statement, operands, guard))
            case ir.If():
                return self._branch(statement, operands[0], values, guard)
            case ir.Jump() | ir.Exit(how="return"):
                self._arrivals.append(_Arrival(getattr(statement, "target", None), guard, operands))
            case ir.Call(function=function):
                if function.symbol:
                    raise Obstacle("a turn makes a list or another object", statement.place)
                arguments = Values(zip(function.parameters, operands, strict=True))
                arrived = self._joined(function.body, None, arguments, guard)
            case ir.Block():
                arrived = self._joined(statement.body, statement, values, guard)
            case ir.Loop():
                self._unroll(statement, operands, values, guard)
        if arrived is None:
            return None
        values.update(zip(statement.results, arrived.values, strict=True))  # type: ignore[union-attr]
        return arrived.guard

    def _branch(self, statement: ir.If, test: ir.Operand, values: Values, guard: Guard) -> Guard | None:
        if type(test) is ir.Literal:
            return self._body(statement.then if test.value else statement.otherwise, values, guard)
        earlier, sides = (
            len(self._arrivals),
            ((statement.then, test), (statement.otherwise, self.formulas.negated(test))),
        )
        ways = [way for body, holds in sides if (way := self._body(body, values, (*guard, holds))) is not None]
        return self._after(guard, ways, earlier) if ways else None

    def _unroll(self, loop: ir.Loop, operands: Sequence[ir.Operand], values: Values, guard: Guard) -> None:
        for _ in range(_MOST_UNROLLED):
            values.update(zip(loop.results, operands, strict=True))
            again = self._joined(loop.body, loop, values, guard)
            if again is None:
                return
            if again.guard != guard:
                break
            operands = again.values
        raise Obstacle("a turn has a loop of its own, or compares texts")

    def _op(self, op: ir.Op, operands: list[ir.Operand], guard: Guard) -> Sequence[ir.Operand]:
        name, formulas = op.name, self.formulas
        if name == "rarely":
            return operands
        if not op.results:
            raise Obstacle("a turn assigns a field or an item")
        if name == "load" and not op.detail.is_volatile:
            return [self._load(op, operands[0], operands[1], guard)]
        if name in ("checked_add", "checked_sub", "checked_mul") and op.results[0].scalar == "i64":
            return [self._checked(name[-3:], operands[0], operands[1], guard), ir.FALSE]
        is_safe = name in _DIVISIONS and type(operands[1]) is ir.Literal and operands[1].value > 0
        if name not in _HARMLESS and not is_safe:
            raise Obstacle(_TOO_LONG)
        return [formulas.op(name, op.results[0].scalar, *operands)]

    def _load(self, op: ir.Op, base: ir.Operand, index: ir.Operand, guard: Guard) -> ir.Operand:
        formulas, scalar = self.formulas, op.results[0].scalar
        if formulas.can_always_load(base, index, op.detail):
            return formulas.op("load", scalar, base, index, detail=op.detail)
        self.follows_references, is_sound = True, formulas.negated(self.always_fails)
        if base in formulas.varying or index in formulas.varying:
            is_safe = formulas.all_of([is_sound, formulas.negated(self.fails), *guard])
        else:
            is_safe = formulas.all_of([is_sound, *self._steady(guard)])
        return formulas.op("load_if", scalar, base, index, is_safe, detail=op.detail)

    def _checked(self, name: str, one: ir.Operand, other: ir.Operand, guard: Guard) -> ir.Operand:
        """It is taken to fail as soon as the operands are large enough that it could."""
        bounds = self.formulas.bound(one), self.formulas.bound(other)
        is_trivial = 0 in bounds[name == "sub" :]
        if (bounds[0] * bounds[1] if name == "mul" else sum(bounds)) >= 2**61 and not is_trivial:
            for value in (one, other):
                self.require_within(value, 2**30 if name == "mul" else 2**60, guard)
        return self.formulas.op(name, "i64", one, other)

    def require_within(self, value: ir.Operand, bound: int, guard: Guard = ()) -> None:
        formulas = self.formulas
        if formulas.bound(value) > bound:
            shifted = formulas.op("add", "i64", value, ir.word(bound))
            self.fail_if((*guard, formulas.op("ugt", "bool", shifted, ir.word(2 * bound))))


def statements_for(op: ir.Op) -> ir.Body:
    """`load_if` is the one formula that the IR lacks."""
    if op.name != "load_if":
        return [op]
    (*address, is_safe), scalar = op.operands, op.results[0].scalar
    block, loading = ir.Block([], op.results), ir.Body()
    loading.append(ir.Jump(block, [ir.emit(loading, "load", scalar, *address, detail=op.detail)]))
    block.body = [ir.If((is_safe,), loading, []), ir.Jump(block, [ir.Literal(scalar, 0)])]
    return [block]
