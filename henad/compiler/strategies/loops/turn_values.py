"""Which values in a turn of a loop are equal, and which follow from which. The turn's calls are inlined."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.strategies.loops.row_loops import RowLoop

_WRITES = ("store", "move", "clear", "atomic")


class TurnValues:
    """Two values with one number are equal. A store has the number of the value that it replaces.

    Attributes:
        maker: The statement that gives each value. None for one from outside the turn.
        place: The body that holds each statement, and its position there.
    """

    def __init__(self, loop: RowLoop) -> None:
        statements: list[Any] = list(ir.walk(loop.turn))
        self.ops = [each for each in statements if type(each) is ir.Op]
        self.maker: dict[Any, Any] = defaultdict(lambda: None)
        self.users: dict[Any, list[Any]] = defaultdict(list)
        for statement in statements:
            self.maker.update(dict.fromkeys(getattr(statement, "results", ()), statement))
            for operand in statement.operands:
                self.users[operand].append(statement)
        bodies = [loop.turn, *(body for each in statements for body in ir.bodies(each))]
        self.place = {each: (body, position) for body in bodies for position, each in enumerate(body)}
        in_loop = list(ir.walk([loop.loop]))
        self._varying = {result for each in in_loop for result in getattr(each, "results", ())}
        self._varying.update(each.status for each in in_loop if type(each) is ir.Call)
        self._numbers: dict[Any, Any] = {}
        self._known: dict[Any, int] = {}
        self._stores = Counter[str]()  # by region. "" has those that may be anywhere
        self._repeated_checks: set[ir.If] = set()
        self._number(loop.turn, frozenset())

    def number(self, value: Any) -> Any:
        return repr(value) if type(value) is ir.Literal else self._numbers.get(value, value)

    def _number(self, body: ir.Body, checked: frozenset[Any]) -> None:
        """`checked` has the conditions that would have failed the run before now."""
        for statement in body:
            if type(statement) in (ir.Loop, ir.Call):
                for function in ir.reachable([ir.Function("", body=[statement])]):
                    for each in ir.walk(function.body):
                        self._note_effect(each)
            for inner in ir.bodies(statement):
                self._number(inner, checked)
            if type(statement) is ir.Op:
                self._number_op(statement)
            elif type(statement) is ir.Block:
                self._name(statement.results, self._shape(statement.body, [statement]))
            elif type(statement) is ir.If and type(statement.then[-1]) is ir.Exit and not jumps_out(statement.then):
                if (condition := self.number(statement.operands[0])) in checked:
                    self._repeated_checks.add(statement)
                checked |= {condition}

    def _number_op(self, op: ir.Op) -> None:
        operands = tuple(map(self.number, op.operands))
        if op.name in ("load", "store"):
            self._name(op.results or [op], (operands[:2], op.detail, self._stores[""], self._stores_near(op)))
        elif _is_pure(op):
            self._name(op.results, (op.name, op.results[0].scalar, operands))
        self._note_effect(op)

    def _stores_near(self, access: ir.Op) -> int:
        return self._stores[region] if (region := region_of(access)) else self._stores.total()

    def _note_effect(self, statement: Any) -> None:
        if type(statement) is ir.Op and statement.name.startswith(_WRITES):
            self._stores[region_of(statement)] += 1

    def _name(self, values: Sequence[Any], key: Any) -> None:
        for place, value in enumerate(values):
            self._numbers[value] = self._known.setdefault((key, place), len(self._known))

    def _shape(self, body: ir.Body, around: list[Any]) -> tuple[Any, ...]:
        """Of the branches that decide a block's results."""
        parts: list[Any] = []
        for statement in body:
            operands = tuple(map(self.number, statement.operands))
            if type(statement) is ir.If:
                parts.append((operands, self._shape(statement.then, around)))
            elif type(statement) is ir.Block:
                parts.append(self._shape(statement.body, [*around, statement]))
            elif type(statement) is ir.Jump:
                parts.append((operands, around.index(statement.target) if statement.target in around else None))
            elif type(statement) is not ir.Op:
                parts.append(None if type(statement) is ir.Exit else statement)
        return tuple(parts)

    def dependants(self, loads: Iterable[ir.Op]) -> set[Any]:
        """The statements that use these values or what follows from them, as does a value that a branch picks."""
        found, pending = set(), [user for load in loads for user in self.users[load.results[0]]]
        for statement in pending:  # which grows
            if statement not in found:
                found.add(statement)
                for result in getattr(getattr(statement, "target", statement), "results", ()):
                    pending += self.users[result]
                if type(statement) is ir.If:
                    pending += (jump for jump in jumps_out(statement.then) if jump.operands)
        return found

    def follows_from(self, value: Any, statements: Collection[Any]) -> bool:
        maker = self.maker[value]
        return maker in statements or any(getattr(each, "target", 0) is maker for each in statements)

    def is_invariant(self, value: Any) -> bool:
        """Whether it is the same in every turn."""
        if value not in self._varying:
            return True
        op = self.maker[value]
        if type(op) is not ir.Op or op.name == "context":
            return False
        if op.name == "load":  # a turn that stores in the state by any other name is not shared
            is_in_state = getattr(self.maker[op.operands[0]], "name", "") == "state"
            if self._stores_near(op) or (self._stores[""] and not is_in_state):
                return False
        return (op.name == "load" or _is_pure(op)) and all(map(self.is_invariant, op.operands))

    def only_reads(self, body: Sequence[Any], but: ir.Op | None = None) -> bool:
        """Whether, apart from where it jumps to, it makes no difference if this runs."""
        return all(
            each is but
            or each in self._repeated_checks
            or (type(each) is ir.Op and (each.name == "load" or _is_pure(each)))
            or (type(each) in (ir.If, ir.Block, ir.Jump) and all(self.only_reads(x, but) for x in ir.bodies(each)))
            for each in body
        )


def jumps_out(body: ir.Body) -> list[ir.Jump]:
    inside = dict.fromkeys(ir.walk(body))
    return [each for each in inside if type(each) is ir.Jump and each.target not in inside]


def region_of(op: ir.Op) -> str:
    """Empty for an operation that may touch any memory."""
    region = op.detail.region if type(op.detail) is ir.Access else ""
    return "" if region.startswith(" ") else region


def _is_pure(op: ir.Op) -> bool:
    has_effect = op.name.startswith(("atomic", "exchange", "scratch", "gather", "c_function"))
    return bool(op.results) and not has_effect and op.detail in (None, "nsw")
