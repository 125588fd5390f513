"""Updates of another's field that give the same result in any order. A GPU does them with atomic operations.

They are `cell.visits += n` for an int, `cell.best = max(cell.best, x)` or the same by an `if`, and `cell.seen = True`,
`cell.seen |= x` or `cell.seen_at = self.tick`. All of a turn's updates of one field must be of one kind, and it must
not read that field otherwise.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.strategies.loops.row_loops import RowLoop
from henad.compiler.strategies.loops.turn_values import TurnValues, jumps_out

SUM, MOST, LEAST, SET = UPDATES = "atomic_sum", "atomic_most", "atomic_least", "atomic_set"
_SUMS = {"add": "add", "checked_add": "add", "sub": "sub", "checked_sub": "sub"}
_IS_GREATER = {f"{f}{name}": name[0] == "g" for f in ("", "f") for name in ("lt", "le", "gt", "ge")}
_ORDERED = ("i32", "i64", "f32", "f64")


class _Update(NamedTuple):
    """Once the old value reads as 0 and the `settled` conditions are constants, the store's value is the operand.

    Attributes:
        kind: The operation, and for `SET` the number of its value.
        terms: What the new value is made from. None may follow from an old one.
        users: All the statements that may see the old value, or what follows from it.
        flag: The bool that is stored only if the new value is that. The old one then reads as its opposite.
    """

    kind: tuple[Any, ...]
    terms: Sequence[ir.Operand] = ()
    users: Sequence[Any] = ()
    settled: Sequence[tuple[Any, bool]] = ()
    flag: bool | None = None


def make_atomic(loop: RowLoop, region: str) -> bool:
    """Rewrites the accesses of one field in a loop whose calls are inlined. Returns whether it could."""
    turn = TurnValues(loop)
    accesses = [op for op in turn.ops if op.name in ("load", "store") and op.detail.region == region]
    updates = {op: _Store(turn, op).update() for op in accesses if op.name == "store"}
    found = {op: update for op, update in updates.items() if update}
    if not found or len(found) < len(updates) or len({update.kind for update in found.values()}) > 1:
        return False
    loads = [op for op in accesses if op.name == "load"]
    seeing = turn.dependants(loads)
    if not seeing <= {each for op, update in found.items() for each in (op, *update.users)}:
        return False
    operands = (each for op, update in found.items() for each in (*op.operands[:2], *update.terms))
    if any(turn.follows_from(each, {*loads, *seeing}) for each in operands):
        return False
    old = int(any(update.flag is False for update in found.values()))
    for load in loads:
        load.name, load.operands, load.detail = "same_as", [ir.Literal(load.results[0].scalar, old)], None
    for store, update in found.items():
        store.name = update.kind[0]
        for statement, condition in update.settled:
            statement.operands = [ir.Literal("bool", condition), *statement.operands[1:]]
        if update.flag is not None:
            _store_only_flag(store, update.flag, turn.place[store][0], loop)
    return True


def _store_only_flag(store: ir.Op, flag: bool, body: ir.Body, loop: RowLoop) -> None:
    after = ir.Block([])
    is_other = ir.emit(after.body, "xor", "bool", store.operands[2], ir.Literal("bool", flag))
    after.body += ir.If((is_other,), [ir.Jump(after)], []), store, ir.Jump(after)
    for each in (body, loop.loop.body) if body is loop.turn else (body,):  # the turn is a copy of the body's end
        each[each.index(store)] = after


class _Store:
    def __init__(self, turn: TurnValues, store: ir.Op) -> None:
        self._turn, self._store, self._value = turn, store, store.operands[2]

    def update(self) -> _Update | None:
        return self._sum() or self._choice() or self._guarded() or self._constant() or self._flag()

    def _is_old(self, value: Any) -> bool:
        return bool(self._turn.number(value) == self._turn.number(self._store))

    def _sum(self) -> _Update | None:
        """An atomic sum looks for overflow itself, so the store has to follow wherever the addition is made."""
        turn, op = self._turn, self._turn.maker[self._value]
        if getattr(op, "name", "") not in _SUMS or self._value.scalar != "i64":
            return None
        left, right = op.operands
        if self._is_old(left) == self._is_old(right) or (_SUMS[op.name] == "sub" and self._is_old(right)):
            return None
        (body, first), (other_body, last) = turn.place[op], turn.place[self._store]
        if body is not other_body or jumps_out(body[first:last]):
            return None
        tests = [each for flag in op.results[1:] for each in turn.users[flag] if type(each) is ir.If]
        return _Update((SUM,), [right if self._is_old(left) else left], [op, *tests], [(x, False) for x in tests])

    def _test(self, condition: Any) -> tuple[Any, bool, list[ir.Op]]:
        """The value that a condition is, whether it is the opposite, and the operations between them."""
        op = self._turn.maker[condition]
        if getattr(op, "name", "") != "xor" or op.operands[1] != ir.TRUE:
            return condition, False, []
        value, is_opposite, users = self._test(op.operands[0])
        return value, not is_opposite, [op, *users]

    def _extreme(self, statement: Any, holds: bool, new: Any) -> _Update | None:
        """If the statement's condition `holds` just where `new` is beyond the old value, or perhaps equal to it."""
        value, is_opposite, users = self._test(statement.operands[0])
        op, number = self._turn.maker[value], self._turn.number
        if getattr(op, "name", "") not in _IS_GREATER or op.operands[0].scalar not in _ORDERED:
            return None
        greater, lesser = op.operands if _IS_GREATER[op.name] == (holds != is_opposite) else op.operands[::-1]
        for kind, first, second in ((MOST, greater, lesser), (LEAST, lesser, greater)):
            if number(first) == number(new) and self._is_old(second):
                return _Update((kind,), [new], [statement, op, *users], [(statement, holds)])
        return None

    def _choice(self) -> _Update | None:
        turn, maker = self._turn, self._turn.maker[self._value]
        if getattr(maker, "name", "") == "select":
            chooser, options, jumps = maker, maker.operands[1:], []
        elif type(maker) is ir.Block and len(maker.results) == 1 and turn.only_reads(maker.body):
            jumps = jumps_out(maker.body)
            if [jump.target for jump in jumps] != [maker, maker] or jumps[1] is not maker.body[-1]:
                return None
            chooser = next((x for x in maker.body if type(x) is ir.If and x.then[-1] is jumps[0]), None)
            options = [jump.operands[0] for jump in jumps]
        else:
            return None
        holds = self._is_old(options[1])
        found = chooser and self._is_old(options[holds]) and self._extreme(chooser, holds, options[not holds])
        return found._replace(users=[*found.users, *jumps]) if found else None

    def _guarded(self) -> _Update | None:
        return next(filter(None, (self._extreme(*guard, self._value) for guard in self._guards())), None)

    def _constant(self) -> _Update | None:
        """It may be under a test of whether the field has that value already."""
        turn, value = self._turn, self._value
        if value.scalar in ("ref", "ptr") or not turn.is_invariant(value):
            return None
        for branch, holds in self._guards() if value.scalar in ("bool", "i64") else ():
            tested, is_opposite, users = self._test(branch.operands[0])
            op, is_true = turn.maker[tested], holds != is_opposite
            if getattr(op, "name", "") == ("ne" if is_true else "eq"):
                is_needless = {*map(turn.number, op.operands)} == {turn.number(value), turn.number(self._store)}
            else:
                is_needless = self._is_old(tested) and value == ir.Literal("bool", not is_true)
            if is_needless:
                return _Update(_setting(turn, value), (), [branch, op, *users], [(branch, holds)])
        return _Update(_setting(turn, value))

    def _guards(self) -> Iterator[tuple[ir.If, bool]]:
        """The branches that decide nothing but whether the store is made, with whether they hold where it is."""
        for branch, (body, position) in self._turn.place.items():
            if type(branch) is ir.If and self._store in ir.walk(sides := [*branch.then, *body[position + 1 :]]):
                ends = {self._end_of(jump) for jump in jumps_out(sides)}
                if len(ends) == 1 and None not in ends and self._turn.only_reads(sides, but=self._store):
                    yield branch, self._store in ir.walk(branch.then)

    def _end_of(self, jump: ir.Jump) -> Any:
        """The block that it leaves in the end. None if it passes values."""
        if jump.operands or jump.target not in self._turn.place:
            return None
        body, position = self._turn.place[jump.target]
        following: Any = body[position + 1] if type(jump.target) is ir.Block else None
        return (type(following) is ir.Jump and self._end_of(following)) or jump.target

    def _flag(self) -> _Update | None:
        for flag in (True, False) if self._value.scalar == "bool" else ():
            terms, users = list[Any](), list[Any]()
            if self._given(self._value, flag, terms, users) is flag:
                return _Update(_setting(self._turn, ir.Literal("bool", flag)), terms, users, flag=flag)
        return None

    def _given(self, value: Any, old: bool, terms: list[Any], users: list[Any]) -> bool | None:
        """A bool, if the old value settles it. It notes the statements and the other values that it comes from."""
        maker = self._turn.maker[value]
        if self._is_old(value) or type(value) is ir.Literal:
            return bool(value.value) if type(value) is ir.Literal else old
        if getattr(maker, "name", "") in ("or", "and", "xor"):
            users.append(maker)
            left, right = (self._given(each, old, terms, users) for each in maker.operands)
            if maker.name == "xor":
                return None if left is None or right is None else left != right
            decisive = maker.name == "or"
            return decisive if decisive in (left, right) else left if left is right else None
        if type(maker) is ir.Block and len(maker.results) == 1 and self._turn.only_reads(maker.body):
            branches = [each for each in maker.body if type(each) is ir.If and jumps_out(each.then)]
            jumps: list[Any] = [*(each.then[-1] for each in branches), maker.body[-1]]
            if jumps == jumps_out(maker.body) and all(jump.target is maker for jump in jumps):
                users += (*branches, *jumps)
                taken = [*(self._given(each.operands[0], old, terms, users) for each in branches), True]
                results = [self._given(jump.operands[0], old, terms, users) for jump in jumps]
                possible = {results[each] for each in range(taken.index(True) + 1) if taken[each] is not False}
                return possible.pop() if len(possible) == 1 else None
        terms.append(value)
        return None


def _setting(turn: TurnValues, value: ir.Operand) -> tuple[Any, ...]:
    return SET, turn.number(value)
