"""Updates of another's field that give the same result in any order. A GPU does them with atomic operations.

They are `cell.visits += n` for an int, `cell.best = max(cell.best, x)` or the same by an `if`, and `cell.seen = True`.
All of a turn's updates of one field must be of one kind, and it must not read that field otherwise.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.strategies.loops.row_loops import RowLoop

SUM, MOST, LEAST, SET = UPDATES = "atomic_sum", "atomic_most", "atomic_least", "atomic_set"
_SUMS = {"add": "add", "checked_add": "add", "sub": "sub", "checked_sub": "sub"}
_IS_GREATER = {f"{f}{name}": name[0] == "g" for f in ("", "f") for name in ("lt", "le", "gt", "ge")}
_ORDERED = ("i32", "i64", "f32", "f64")


class _Update(NamedTuple):
    """`users` are all the statements that may see the old value, or what follows from it.

    The branches that are `settled` always go one way. An atomic sum looks for overflow itself.
    """

    kind: Any
    value: ir.Operand
    users: Sequence[Any] = ()
    settled: Sequence[tuple[ir.If, ir.Operand]] = ()
    subtracts: bool = False


def make_atomic(loop: RowLoop, region: str) -> bool:
    """Rewrites the accesses of one field in a loop whose calls are inlined. Returns whether it could."""
    turn = _Turn(loop)
    accesses = [op for op in turn.ops if op.name in ("load", "store") and op.detail.region == region]
    updates = {op: turn.update(op) for op in accesses if op.name == "store"}
    found = {op: update for op, update in updates.items() if update}
    if not found or len(found) < len(updates) or len({update.kind for update in found.values()}) > 1:
        return False
    loads = [op for op in accesses if op.name == "load"]
    seeing = turn.dependants(loads)
    if not seeing <= {each for op, update in found.items() for each in (op, *update.users)}:
        return False
    operands = (each for op, update in found.items() for each in (*op.operands[:2], update.value))
    if any(turn.follows_from(each, {*loads, *seeing}) for each in operands):
        return False
    for load in loads:
        (old,) = load.results
        load.name, load.operands, load.detail = "same_as", [ir.Literal(old.scalar, 0)], None
    for store, update in found.items():
        store.name = update.kind if type(update.kind) is str else SET
        if not update.subtracts:  # or else it stores 0 less the term
            store.operands = [*store.operands[:2], update.value]
        for branch, condition in update.settled:
            branch.operands = [condition]
    return True


class _Turn:
    """Two values with one number are equal. A load's number changes with each store to its region."""

    def __init__(self, loop: RowLoop) -> None:
        statements: list[Any] = list(ir.walk(loop.turn))
        self.ops = [each for each in statements if type(each) is ir.Op]
        self._maker = {result: each for each in statements for result in getattr(each, "results", ())}
        self._users: dict[Any, list[Any]] = defaultdict(list)
        for statement in statements:
            for operand in statement.operands:
                self._users[operand].append(statement)
        self._bodies = [loop.turn, *(body for each in statements for body in ir.bodies(each))]
        self._numbers: dict[Any, Any] = {}
        self._known: dict[Any, int] = {}
        self._stores = Counter[str]()  # by region. "" has those that may be anywhere
        self._number(loop.turn)

    def _number(self, body: ir.Body) -> None:
        for statement in body:
            if type(statement) in (ir.Loop, ir.Call):
                for function in ir.reachable([ir.Function("", body=[statement])]):
                    for each in ir.walk(function.body):
                        self._note_effect(each)
            for inner in ir.bodies(statement):
                self._number(inner)
            if type(statement) is ir.Op:
                self._number_op(statement)
            elif type(statement) is ir.Block:
                self._name(statement.results, self._shape(statement.body, [statement]))

    def _number_op(self, op: ir.Op) -> None:
        operands = tuple(map(self._of, op.operands))
        if op.name in ("load", "store"):
            stores = self._stores[op.detail.region] if _has_region(op) else self._stores.total()
            self._name(op.results or [op], (operands[:2], op.detail, self._stores[""], stores))
        elif _is_pure(op):
            self._name(op.results, (op.name, op.results[0].scalar, operands))
        self._note_effect(op)

    def _note_effect(self, statement: Any) -> None:
        if type(statement) is ir.Op and statement.name in ("store", "move", "clear", *UPDATES):
            self._stores[statement.detail.region if _has_region(statement) else ""] += 1

    def _name(self, values: Sequence[Any], key: Any) -> None:
        for place, value in enumerate(values):
            self._numbers[value] = self._known.setdefault((key, place), len(self._known))

    def _of(self, operand: Any) -> Any:
        return repr(operand) if type(operand) is ir.Literal else self._numbers.get(operand, operand)

    def _shape(self, body: ir.Body, around: list[Any]) -> tuple[Any, ...]:
        """Of the branches that decide a block's results."""
        parts: list[Any] = []
        for statement in body:
            operands = tuple(map(self._of, statement.operands))
            if type(statement) is ir.If:
                parts.append((operands, self._shape(statement.then, around)))
            elif type(statement) is ir.Block:
                parts.append(self._shape(statement.body, [*around, statement]))
            elif type(statement) is ir.Jump:
                parts.append((operands, around.index(statement.target) if statement.target in around else None))
            elif type(statement) is not ir.Op:
                parts.append(None if type(statement) is ir.Exit else statement)
        return tuple(parts)

    def dependants(self, loads: Sequence[ir.Op]) -> set[Any]:
        found, values = set(), [load.results[0] for load in loads]
        for value in values:  # which grows
            for user in self._users[value]:
                if user not in found:
                    found.add(user)
                    values += getattr(getattr(user, "target", user), "results", ())
        return found

    def follows_from(self, value: Any, statements: set[Any]) -> bool:
        maker = self._maker.get(value)
        return maker in statements or any(getattr(each, "target", 0) is maker for each in statements)

    def update(self, store: ir.Op) -> _Update | None:
        def is_old(operand: Any) -> bool:
            return self._of(operand) == self._numbers[store]

        value = store.operands[2]
        found = self._sum(value, is_old) or self._choice(value, is_old) or self._guarded(store, is_old)
        is_constant = type(value) is ir.Literal and value.scalar not in ("ref", "ptr")
        return found or (_Update((SET, repr(value)), value) if is_constant else None)

    def _sum(self, value: Any, is_old: Callable[[Any], bool]) -> _Update | None:
        op: Any = self._maker.get(value)
        if getattr(op, "name", "") not in _SUMS or value.scalar != "i64":
            return None
        (left, right), subtracts = op.operands, _SUMS[op.name] == "sub"
        if is_old(left) == is_old(right) or (subtracts and is_old(right)):
            return None
        tests = [each for flag in op.results[1:] for each in self._users[flag] if type(each) is ir.If]
        return _Update(SUM, right if is_old(left) else left, [op, *tests], [(x, ir.FALSE) for x in tests], subtracts)

    def _comparison(self, condition: Any, holds: bool) -> tuple[Any, Any, list[ir.Op]] | None:
        """The greater operand and the lesser one if the condition is `holds`, and the operations that tell."""
        op = self._maker.get(condition)
        if type(op) is ir.Op and op.name == "xor" and op.operands[1] == ir.TRUE:
            inner = self._comparison(op.operands[0], not holds)
            return inner and (*inner[:2], [op, *inner[2]])
        if type(op) is not ir.Op or op.name not in _IS_GREATER or op.operands[0].scalar not in _ORDERED:
            return None
        left, right = op.operands
        return (left, right, [op]) if _IS_GREATER[op.name] == holds else (right, left, [op])

    def _choice(self, value: Any, is_old: Callable[[Any], bool]) -> _Update | None:
        maker: Any = self._maker.get(value)
        if getattr(maker, "name", "") == "select":
            (condition, *options), users = maker.operands, [maker]
        elif type(maker) is ir.Block and len(maker.results) == 1 and (fork := _fork(maker.body)):
            branch, sides = fork
            is_plain = all(map(_only_reads, maker.body[:-2]))
            if not is_plain or any(len(side) > 1 or side[0].target is not maker for side in sides):
                return None
            condition, options = branch.operands[0], [side[-1].operands[0] for side in sides]
            users = [branch, *(side[-1] for side in sides)]
        else:
            return None
        compared, new = self._comparison(condition, True), [each for each in options if not is_old(each)]
        if not compared or len(new) != 1 or {*map(self._of, options)} != {*map(self._of, compared[:2])}:
            return None
        is_inside = type(maker) is ir.Block and self._maker.get(new[0]) in maker.body
        kind = MOST if self._of(options[0]) == self._of(compared[0]) else LEAST
        return None if is_inside else _Update(kind, new[0], [*users, *compared[2]])

    def _guarded(self, store: ir.Op, is_old: Callable[[Any], bool]) -> _Update | None:
        for branch, sides, holds in self._guards(store):
            skipped, taken, value = sides[holds], sides[not holds], store.operands[2]
            compared = self._comparison(branch.operands[0], holds)
            is_alone = len(skipped) == 1 and all(each is store or _only_reads(each) for each in taken[:-1])
            is_joined = skipped[-1].target is taken[-1].target and not (skipped[-1].operands or taken[-1].operands)
            if compared and is_alone and is_joined and not is_old(value):
                for kind, (new, old) in ((MOST, compared[:2]), (LEAST, compared[1::-1])):
                    if is_old(old) and self._of(new) == self._of(value):
                        return _Update(kind, value, [branch, *compared[2]], [(branch, ir.Literal("bool", holds))])
        return None

    def _guards(self, store: ir.Op) -> Iterator[tuple[ir.If, tuple[Any, Any], bool]]:
        """With whether its condition holds where the store is made."""
        for branch, sides in filter(None, map(_fork, self._bodies)):
            yield from ((branch, sides, holds) for holds in (True, False) if store in sides[not holds])


def _fork(body: ir.Body) -> tuple[ir.If, tuple[Any, Any]] | None:
    """A body's last `If`, with what runs if it holds and what runs if not. Both end in a jump."""
    place = next((place for place in reversed(range(len(body))) if type(body[place]) is ir.If), None)
    if place is None:
        return None
    branch: Any = body[place]
    sides = branch.then, body[place + 1 :]
    return (branch, sides) if all(side and type(side[-1]) is ir.Jump for side in sides) else None


def _has_region(op: ir.Op) -> bool:
    return type(op.detail) is ir.Access and bool(op.detail.region[:1].strip())


def _is_pure(op: ir.Op) -> bool:
    has_effect = op.name.startswith(("atomic", "exchange", "scratch", "gather", "c_function"))
    return bool(op.results) and not has_effect and op.detail in (None, "nsw")


def _only_reads(statement: Any) -> bool:
    return type(statement) is ir.Op and (statement.name == "load" or _is_pure(statement))
