"""Cuts a method down to what its searches need, and has it record their outcomes. The result is still scalar.

What the method would store in its own row or on the stack becomes a `Variable`, with the operations `get` and `set`.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.passes.inlining import Inliner, Sizes
from henad.compiler.strategies.lanes import memos, objects
from henad.compiler.strategies.lanes.divergence import targets_outside
from henad.compiler.strategies.lanes.vectoriser import BY_LANE, can_run_in_lanes

_LARGEST_INLINED = 1500  # statements
_SPARE_ROWS = 2
_ZERO = ir.word(0)
_MAKES_OBJECT = "it makes a list, an array or an object that changes"
_CHANGES_MORE = "it changes more than the agent's own numbers, such as a container or a stream that agents share"
_NO_FORM = "it uses what has no form in lanes"
OBSTACLES = {
    "allocate": _MAKES_OBJECT,
    "private_copy": _CHANGES_MORE,
    "call_interpreter": "it calls Python",
    "context": _CHANGES_MORE,
    "store": _CHANGES_MORE,
    "stack": "it collects items, as for an index into a sequence or for another agent's search",
}


class Variable(NamedTuple):
    """`home` is the word of a column, or the original's room on the stack. `past_row` adds to a column's index."""

    home: Any
    past_row: int
    access: ir.Access
    scalar: ir.Scalar


@dataclass(eq=False)
class Search:
    """From its mark to the end of that body. It can end by a jump to any of `exits`.

    Attributes:
        outer_stack: The room on the stack that is also used outside it.
        recorded: The numbers of the exits that lanes can take.
        by_lane: The values that cost a load or a call for each lane, if they differ between lanes.
        forms: For each exit, the places in its outcome of the objects that it may have made.
    """

    number: int
    place: ir.Place | None
    exits: list[ir.Block]
    outer_stack: set[ir.Operand]
    obstacle: str = ""
    changed: dict[Variable, None] = field(default_factory=dict)
    recorded: set[int] = field(default_factory=set)
    by_lane: dict[ir.Operand, ir.Place | None] = field(default_factory=dict)
    forms: dict[int, dict[int, objects.Form]] = field(default_factory=dict)

    def outcome(self, exit: int) -> list[ir.Scalar]:
        """The variables that it changes, and then the values that the exit takes."""
        return [each.scalar for each in self.changed] + [each.scalar for each in self.exits[exit].results]

    def parts(self, exit: int) -> list[list[ir.Scalar]]:
        """How each value of the outcome is recorded."""
        forms = self.forms.get(exit, {})
        return [forms[place].scalars() if place in forms else [each] for place, each in enumerate(self.outcome(exit))]

    def forget(self) -> None:
        for found in (self.changed, self.recorded, self.by_lane, self.forms):
            found.clear()


class Recorder(Inliner):
    """Where it meets what lanes cannot do, the search in hand gets an obstacle, and the copy is of no use."""

    def __init__(
        self, function: ir.Function, searches: dict[ir.Op, Search], own_columns: frozenset[int], has_objects: bool
    ) -> None:
        sizes = Sizes()
        super().__init__(function, lambda callee: sizes[callee] <= _LARGEST_INLINED)
        self._searches, self._own_columns, self._has_objects = searches, own_columns, has_objects
        self._objects_at: dict[ir.Operand, ir.Temp] = {}  # by address
        self._search: Search | None = None
        self._end: Any = None
        self._is_rare = False
        self._state = self.op_at_start("state", "ptr")
        self._homes: dict[ir.Operand, Any] = {}
        self._indices: dict[ir.Operand, int] = {self.parameters[0]: 0}
        self._bases: dict[int, ir.Temp] = {}
        self._variables: dict[Variable, None] = {}
        self._stack_words: dict[tuple[ir.Temp, int], ir.Scalar] = {}
        self._last_obstacle = ""
        self.is_usable = True

    def recording(self) -> ir.Function:
        """The operation `record` has the search and its exit as its detail.

        Raises:
            objects.NeedsMemory: Only if it `has_objects`.
        """
        function, body = self.frame.function, self.body

        def fill(end: ir.Block) -> None:
            self._end = end
            self.copy_body(function.body)
            self.jump(end)

        self.block(fill)
        self.exit("return")
        pruned: ir.Body = [end := ir.Block(body), ir.Exit("return")]
        _prune(body, end, {})
        objects.take_apart(pruned)
        if self._reaches_variables_otherwise(body):
            self.is_usable, self._last_obstacle = False, OBSTACLES["stack"]
            for search in self._searches.values():
                search.recorded.clear()
        for search in self._searches.values():
            search.obstacle = search.obstacle or ("" if search.recorded else self._last_obstacle)
        return ir.Function(function.name, self.parameters, (), self.prologue + pruned, place=function.place)

    def _reaches_variables_otherwise(self, body: ir.Body) -> bool:
        statements = list(ir.walk(body))
        operations = [each for each in statements if type(each) is ir.Op]
        changed = {op.detail.access.region for op in operations if op.name == "set" and type(op.detail.home) is int}
        return any(op.name == "load" and op.detail.region in changed for op in operations) or any(
            map(self._is_on_stack, (operand for each in statements for operand in each.operands))
        )

    def _is_on_stack(self, operand: ir.Operand) -> bool:
        return type(operand) is ir.Temp and type(self._homes.get(operand)) is ir.Temp

    def _obstacle(self, what: str, otherwise: str) -> str:
        place = self.frame.place
        return OBSTACLES.get(what, otherwise) + (f" (line {place.line})" if place else "")

    def _give_up(self, what: str, otherwise: str) -> None:
        """All lanes stop at what is rare. Outside a search, only those that come here do."""
        obstacle = self._obstacle(what, otherwise)
        if self._is_rare:
            self.exit("return")
        elif self._search:
            self._search.obstacle, self.is_usable = self._search.obstacle or obstacle, False
            self.exit("return")
        else:
            self._last_obstacle = f"before it, {obstacle}"
            self.jump(self._end)

    def copy_body(self, body: ir.Body) -> None:
        if self.body is not None and _must_fail(body):
            self.exit("return")
        super().copy_body(body)

    def copy_statement(self, statement: ir.Statement, body: ir.Body, index: int) -> None:
        if type(statement) is ir.Op and statement.name == "in_lanes":
            self.frame.values[statement.results[0]] = ir.TRUE
            self.frame.place = statement.detail
            if search := self._searches.get(statement):
                self._copy_search(search, body[index + 1 :])
            return
        if type(statement) is ir.Op and statement.name == "checkpoint":
            self.frame.place = statement.detail or self.frame.place
        super().copy_statement(statement, body, index)
        if type(statement) is ir.If and self.body is not None and _must_fail(body[index + 1 :]):
            self.exit("return")

    def _copy_search(self, search: Search, body: ir.Body) -> None:
        if search.obstacle:
            self._last_obstacle = "an earlier search cannot run in lanes"
            self.jump(self._end)
            return
        targets = self.frame.targets

        def copy_with_exits(count: int, caught: ir.Block | None = None) -> None:
            if caught:
                targets[search.exits[count]] = caught
            if not count:
                self._search = search
                self.copy_body(body)
                self._search = None
                return
            exit = search.exits[count - 1]
            original = targets[exit]
            values = self.block(functools.partial(copy_with_exits, count - 1))
            targets[exit] = original
            if self.body is not None and any(each.scalar in ("ptr", "i128") for each in values):
                search.obstacle, self.is_usable = _NO_FORM, False
                self.exit("return")
            elif self.body is not None:
                values = [self.visible(each) for each in values]
                changed = [self.op("get", each.scalar, detail=each) for each in search.changed]
                self.body.append(ir.Op("record", (), [*changed, *values], (search, count - 1)))
                search.recorded.add(count - 1)
                self.jump(original, values)

        copy_with_exits(len(search.exits))

    def copy_If(self, statement: ir.If, operands: list[ir.Operand]) -> None:
        was_rare, self._is_rare = self._is_rare, self._is_rare or (statement.is_rare and not statement.otherwise)
        super().copy_If(statement, operands)
        self._is_rare = was_rare

    def copy_Exit(self, exit: ir.Exit, operands: list[ir.Operand]) -> None:
        if exit.how == "return":
            self.jump(self.frame.on_return or self._end, operands)
        else:
            self.exit("return")

    def copy_Call(self, call: ir.Call, operands: list[ir.Operand]) -> None:
        if call.function.inlining == "cold":
            self.exit("return")
        else:
            outer, self.frame.place = self.frame.place, call.place or self.frame.place
            super().copy_Call(call, operands)
            self.frame.place = outer

    def keep_call(self, call: ir.Call, operands: list[ir.Operand]) -> None:
        if (
            self._has_objects
            and call.function.symbol == "henad.allocate"
            and all(type(x) is ir.Literal for x in operands)
        ):
            allocation = objects.Allocation(call.function, tuple(operands), self._search.number if self._search else -1)
            made = self.op("new", "ref", detail=allocation)
            address = self.frame.values[call.results[0]] = self.fresh("i64")
            self._objects_at[address] = made
            return
        is_recursive = self.frame.is_inside(call.function)
        self._give_up(call.function.name, "it is recursive" if is_recursive else "it calls too long a function")

    def copy_Op(self, op: ir.Op, operands: list[ir.Operand]) -> None:
        results, values = op.results, self.frame.values
        if op.name == "status":
            self.exit("return")
        elif op.name == "state":
            values[results[0]] = self._state
        elif op.name in ("reference", "eq") and operands[0] in self._objects_at:  # as `memory.allocate` goes on
            values[results[0]] = self._objects_at[operands[0]] if op.name == "reference" else ir.FALSE
        elif op.name == "store" and operands[0] in self._objects_at.values() and not self._is_on_stack(operands[2]):
            super().copy_Op(op, operands)
        elif op.name == "scratch":
            super().copy_Op(op, operands)
            self._homes[values[results[0]]] = values[results[0]] if self.frame.caller else results[0]
        elif op.name == "load" and operands[0] is self._state and op.detail.offset // 8 in self._own_columns:
            values[results[0]] = self._base(op.detail.offset // 8)
        elif op.name == "add" and (index := self._index_of_sum(operands)) is not None:
            values[results[0]] = self.op_at_start("add", "i64", self.parameters[0], ir.word(index))
            self._indices[values[results[0]]] = index
        elif op.name in ("load", "store") and (variable := self._variable(op, operands)):
            self._use(variable, op, operands)
        elif any(map(self._is_on_stack, operands)):
            self._give_up("stack", "")
        elif can_run_in_lanes(op) or (op.name == "store" and op.detail.region == memos.REGION):
            super().copy_Op(op, operands)
            if self._search and op.name in BY_LANE:
                self._search.by_lane[values[results[0]]] = self.frame.place
        else:
            self._give_up(op.name, _NO_FORM)

    def _base(self, word: int) -> ir.Temp:
        if word not in self._bases:
            self._bases[word] = self.op_at_start("load", "ptr", self._state, _ZERO, detail=ir.state_word(word))
            self._homes[self._bases[word]] = word
        return self._bases[word]

    def _index_of_sum(self, operands: Sequence[ir.Operand]) -> int | None:
        for one, other in (operands, operands[::-1]):
            if one is self.parameters[0] and type(other) is ir.Literal and 0 <= other.value <= _SPARE_ROWS:
                return int(other.value)
        return None

    def _variable(self, op: ir.Op, operands: Sequence[ir.Operand]) -> Variable | None:
        (base, index, *stored), access = operands, op.detail
        home, scalar = self._homes.get(base) if type(base) is ir.Temp else None, (stored or op.results)[0].scalar
        if type(home) is ir.Temp and type(index) is ir.Literal:
            offset = access.offset + access.stride * index.value
            if self._stack_words.setdefault((home, offset // 8), scalar) == scalar:
                return Variable(home, 0, ir.Access("", 0, offset), scalar)
        if type(home) is int and type(index) is ir.Temp and index in self._indices:
            return Variable(home, self._indices[index], access, scalar)
        return None

    def _use(self, variable: Variable, op: ir.Op, operands: Sequence[ir.Operand]) -> None:
        if variable not in self._variables:
            self._variables[variable] = None
            first: ir.Operand = ir.Literal(variable.scalar, 0)
            if type(variable.home) is int:
                first = self.op_at_start("load", variable.scalar, *operands[:2], detail=variable.access)
            self.prologue.append(ir.Op("set", (), (first,), variable))
        if op.results:
            self.frame.values[op.results[0]] = self.op("get", variable.scalar, detail=variable)
        elif self._is_on_stack(operands[2]):
            self._give_up("stack", "")
        elif self._search and variable.scalar in ("ref", "ptr"):
            self._give_up("store", "")
        else:
            self.body.append(ir.Op("set", (), operands[2:], variable))
            if self._search and (type(variable.home) is int or variable.home in self._search.outer_stack):
                self._search.changed[variable] = None


def _must_fail(body: ir.Body) -> bool:
    """Then the making of its message is no obstacle."""
    if not body or type(body[-1]) is not ir.Exit or body[-1].how == "return":
        return False
    statements = list(ir.walk(body))
    is_kept = (getattr(each, "how", "") == "return" or getattr(each, "name", "") == "in_lanes" for each in statements)
    return not targets_outside(body) and not any(is_kept)


def _prune(body: ir.Body, end: ir.Block, leads_on: dict[Any, bool]) -> bool:
    """Ends each path after its last record. Returns whether there is one in this body or after it."""
    is_needed, cut = False, len(body)
    for index in range(len(body) - 1, -1, -1):
        match statement := body[index]:
            case ir.Op(name="record"):
                is_needed = True
            case ir.Jump(target=target):
                is_needed = leads_on[target]
            case ir.Block():
                leads_on[statement] = is_needed
                is_needed = _prune(statement.body, end, leads_on)
            case ir.Loop():
                leads_on[statement] = any(leads_on[each] for each in targets_outside([statement]))
                is_needed = _prune(statement.body, end, leads_on)
            case ir.If():
                is_needed |= _prune(statement.then, end, leads_on)
        cut = cut if is_needed else index
    if cut < len(body):
        is_stop = type(body[-1]) is ir.Exit and all(type(each) is ir.Op for each in body[cut:-1])
        body[cut:] = [body[-1] if is_stop else ir.Jump(end)]
    return is_needed
