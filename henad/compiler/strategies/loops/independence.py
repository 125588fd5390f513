"""Whether the turns of a loop could run in any order, or all at once, with the same result.

They can if each assigns only its own row, and objects that it has made itself, and reads nothing that another
assigns. It may also count in one of the model's fields.

Each value stands for a set of origins. These only grow, so the turn is read again until they have all settled.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from henad.compiler import ir
from henad.compiler.state import Column
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.loops.row_loops import RowLoop
from henad.compiler.strategies.loops.turn_values import region_of
from henad.compiler.strategies.loops.updates import UPDATES

# An origin is one of these, one of the three classes below, or the statement that has made an object.
Origins = frozenset[Any]
_STATE, _CONTEXT, _ANYTHING, _STEP = "state", "context", "anything", "a small step"
_NOTHING, _UNKNOWN = frozenset[Any](), frozenset([_ANYTHING])
_TRUE, _FALSE = frozenset(["in a shared loop"]), frozenset(["not in one"])
_LARGEST_STEP = 2**16
_PASSES_ON = ("address", "reference", "offset", "row")
_TURNS_OF_INNER_LOOP, _COST_OF_C = 4, 50
_HIGHEST_COST = 2000  # above it, most is in paths that are seldom taken
_HARMLESS_CALLS = {"henad.collect", "henad.must_stop"}
_CHANGES_THE_WORLD = "it adds, removes or moves something, which has to happen in order"


@dataclass(frozen=True)
class _OwnRow:
    plus: int


@dataclass(frozen=True)
class _Items:
    """The address of a column's."""

    column: Column


@dataclass(frozen=True)
class _Count:
    """One of the state's numbers, or that plus small steps."""

    word: int


class AssignsOthers(Obstacle):
    """Of a field whose accesses have this `region`."""

    def __init__(self, cause: str, place: ir.Place | None, region: str) -> None:
        super().__init__(cause, place)
        self.region = region


class Turn:
    """What one turn of a loop does. Making it raises `Obstacle` if the turns depend on each other.

    Attributes:
        cost: Roughly, in operations.
        counters: The words of the state in which it counts.
        changes_state: Whether it assigns a field.
        preparations: The names of the functions that have to be called before the loop, by `in_shared_loop`.
        updated: The columns that it changes by the atomic operations of `updates.py`.
    """

    def __init__(self, loop: RowLoop, columns: Mapping[int, Column]) -> None:
        self._columns, self._loop = columns, loop
        self._known: dict[Any, Origins] = defaultdict(frozenset)  # of values where paths meet, and inside objects
        self._writes: dict[Column, tuple[Origins, str, ir.Place | None]] = {}
        self._reads: dict[tuple[Column | str, Origins], ir.Place | None] = {}
        self._read_numbers: dict[int, ir.Place | None] = {}
        self._counted: dict[int, ir.Place | None] = {}
        self.updated: set[Column] = set()
        self.preparations: set[str] = set()
        self._updated_regions, self._plain_regions = set[str](), set[str]()
        self._has_grown = True
        while self._has_grown:
            self._has_grown, self._costs = False, dict[Any, int]()
            cost = self._body(loop.turn, {loop.row: frozenset([_OwnRow(0)])}, None, loop.rows.place)
        self.cost = min(cost, _HIGHEST_COST)
        self._check_reads()
        self.counters, self.changes_state = list(self._counted), bool(self._writes or self._counted or self.updated)

    def _check_reads(self) -> None:
        regions = {region: column for column, (_, region, _) in self._writes.items()}
        for (source, index), place in self._reads.items():
            column: Any = regions.get(source, source)  # type: ignore[arg-type]
            if column in self._writes and index != self._writes[column][0]:
                raise Obstacle(f"it reads {_name(column, 'what')} of others, which their own turns assign", place)
        for column in self.updated:
            word_is_used = column.word in self._counted or column.word in self._read_numbers
            if word_is_used or self._plain_regions & self._updated_regions or column in self._columns_used():
                raise Obstacle(f"it both updates {_name(column, 'a field')} of others and uses it in another way")
        for word in self._counted.keys() & self._read_numbers.keys():
            name = _name(self._columns[word], "a number")
            raise Obstacle(f"it reads {name} of the model, which other turns change", self._read_numbers[word])

    def _columns_used(self) -> set[Any]:
        return {*self._writes, *(source for source, _ in self._reads)}

    def _learn(self, key: Any, origins: Origins) -> None:
        if not origins <= self._known[key]:
            self._known[key] |= origins
            self._has_grown = True

    def _body(self, body: ir.Body, values: dict[Any, Origins], call: Any, place: ir.Place | None) -> int:
        """`call` is the function with the origins of its arguments. Returns the cost."""
        cost = 0
        for statement in body:
            operands = [
                values.get(each, _UNKNOWN) if type(each) is ir.Temp else _of(each) for each in statement.operands
            ]
            here, results = getattr(statement, "place", None) or place, getattr(statement, "results", ())
            if type(statement) is ir.Op:
                values.update(dict.fromkeys(results, _UNKNOWN))
                values.update(zip(results, [self._op(statement, operands, here)], strict=False))
                is_wide = any(ir.lanes_of(each.scalar) > 1 for each in results)
                cost += _COST_OF_C if statement.name == "c_function" else 1 + 7 * is_wide
            elif type(statement) is ir.Call:
                cost += self._call(statement, operands, values, here)
                self._body(statement.on_failure, values, call, here)
            elif type(statement) is ir.If and operands[0] in (_TRUE, _FALSE):
                taken = statement.then if operands[0] == _TRUE else statement.otherwise
                cost += self._body(taken, values, call, here)
                if taken and type(taken[-1]) in (ir.Jump, ir.Exit):
                    break
            elif type(statement) is ir.If:
                self._use(operands, here)
                inner = sum(self._body(each, values, call, here) for each in ir.bodies(statement))
                cost += 1 + inner * (not statement.is_rare)
            elif type(statement) in (ir.Block, ir.Loop):
                self._pass(operands, call, statement)
                values.update(self._passed(results, call, statement))
                cost += self._body(statement.body, values, call, here) * (  # type: ignore[union-attr]
                    _TURNS_OF_INNER_LOOP if type(statement) is ir.Loop else 1
                )
                values.update(self._passed(results, call, statement))
            elif getattr(statement, "target", None) is self._loop.loop:
                self._use(operands, here)
            elif getattr(statement, "how", "return") == "return":
                self._pass(operands, call, getattr(statement, "target", None))
        return cost

    def _pass(self, operands: Sequence[Origins], call: Any, target: Any) -> None:
        for number, origins in enumerate(operands):
            self._learn((call, target, number), origins)

    def _passed(self, results: Sequence[ir.Temp], call: Any, target: Any) -> Iterable[tuple[ir.Temp, Origins]]:
        return ((result, self._known[call, target, number]) for number, result in enumerate(results))

    def _call(self, statement: ir.Call, operands: list[Origins], values: dict[Any, Origins], place: Any) -> int:
        function = statement.function
        if function.symbol:
            if function.symbol not in (*_HARMLESS_CALLS, "henad.allocate"):
                is_python = function.symbol == "henad.call_interpreter"
                raise Obstacle("it calls Python" if is_python else _CHANGES_THE_WORLD, place)
            self._use(operands, place)
            values.update(dict.fromkeys(statement.results, frozenset([statement])))
            return _COST_OF_C
        if function.is_recursive:  # each level could have new origins
            self._use(operands, place)
            operands = [frozenset(_ANYTHING if type(x) is _OwnRow else x for x in each) for each in operands]
        call = (function, *operands)
        if call not in self._costs:
            self._costs[call] = _COST_OF_C
            self._costs[call] = self._body(
                function.body, dict(zip(function.parameters, operands, strict=True)), call, place
            )
        values.update(self._passed(statement.results, call, None))
        return 0 if function.inlining == "cold" else self._costs[call]

    def _use(self, operands: Iterable[Origins], place: ir.Place | None) -> None:
        for origins in operands:
            for origin in origins:
                if type(origin) is _Count:
                    self._read_numbers.setdefault(origin.word, place)

    def _op(self, op: ir.Op, operands: list[Origins], place: ir.Place | None) -> Origins:
        name = op.name.removeprefix("checked_")
        if name in ("add", "sub", "mul") and (found := _sum(name, op, operands)) is not None:
            return found
        if name in ("load", "store", "gather"):
            self._plain_regions.add(region_of(op))
        if name == "store":
            return self._store(op, *operands, place=place)
        self._use(operands, place)
        if name in UPDATES:
            return self._update(op, operands[0], place)
        if name in ("load", "gather"):
            is_own = op.results[0].scalar == ir.element_of(op.results[0].scalar)
            return self._load(op, operands[0], operands[1] if is_own else _UNKNOWN, place)
        if name == "offset":  # whatever index follows, it is no longer the row's
            self._reads.update({(each.column, _UNKNOWN): place for each in operands[0] if type(each) is _Items})
        if name in ("move", "clear"):
            held = self._load(op, operands[1], _UNKNOWN, place) if name == "move" else _NOTHING
            return self._store(op, operands[0], _UNKNOWN, held, place=place)
        if name == "c_function" and not (op.detail and op.results and op.results[0].scalar[0] == "f"):
            raise Obstacle("it calls a function of numpy's that is compiled apart", place)
        if name.startswith(("atomic", "exchange")) or not (op.results or name in ("prefetch", "checkpoint")):
            raise Obstacle(_CHANGES_THE_WORLD, place)
        if name in ("state", "context", "scratch"):
            return frozenset([op if name == "scratch" else name])
        if name == "in_shared_loop":
            self.preparations.add(op.detail)
            return _TRUE
        if name == "xor" and operands[0] in (_TRUE, _FALSE) and op.operands[1] == ir.TRUE:
            return _FALSE if operands[0] == _TRUE else _TRUE
        if name == "part_of":
            return operands[1]
        if name == "zext" and op.operands[0].scalar == "bool":
            return frozenset([_STEP])
        return operands[0] if name in _PASSES_ON else operands[1] | operands[2] if name == "select" else _UNKNOWN

    def _load(self, op: ir.Op, bases: Origins, index: Origins, place: ir.Place | None) -> Origins:
        found, region = _NOTHING, region_of(op)
        for base in bases:
            if isinstance(base, ir.Op | ir.Call):
                found |= self._known[base, region] | self._known[base, ""] if region else self._known[base]
            elif base == _STATE and op.name == "load":
                word = op.detail.offset // 8
                column = self._columns.get(word)
                found |= {_ANYTHING if not column else _Count(word) if column.is_in_state else _Items(column)}
            else:
                found |= _UNKNOWN
                if index and (base == _ANYTHING or type(base) is _Items):
                    self._reads.setdefault((base.column, index) if type(base) is _Items else (region, _UNKNOWN), place)
        is_address = op.name == "move" or op.results[0].scalar in ("ref", "ptr")
        return found if is_address or bases == {_STATE} else _UNKNOWN

    def _store(self, op: ir.Op, bases: Origins, index: Origins, value: Origins, *, place: ir.Place | None) -> Origins:
        for base in bases:
            if base == _STATE:
                self._count(op, value, place)
                continue
            self._use([index, value], place)
            if isinstance(base, ir.Op | ir.Call):
                if op.name != "store" or op.operands[2].scalar in ("ref", "ptr"):
                    self._learn((base, region_of(op)), value)
                    self._learn(base, value)
            elif type(base) is _Items:
                self._assign(base.column, op, index, place)
            elif base != _CONTEXT:
                raise Obstacle("it changes a list or another object that was there before", place)
        return _NOTHING

    def _update(self, op: ir.Op, bases: Origins, place: ir.Place | None) -> Origins:
        self._updated_regions.add(op.detail.region)
        for base in bases:
            if base != _STATE and type(base) is not _Items:
                raise Obstacle(_CHANGES_THE_WORLD, place)
            self.updated.add(base.column if type(base) is _Items else self._columns[op.detail.offset // 8])
        return _NOTHING

    def _assign(self, column: Column, op: ir.Op, index: Origins, place: ir.Place | None) -> None:
        if not index:
            return
        is_own = len(index) == 1 and type(next(iter(index))) is _OwnRow
        if not is_own or self._writes.setdefault(column, (index, op.detail.region, place))[0] != index:
            if not column.field:
                draws = "it draws from a stream that is not its own"
                raise Obstacle(draws if column.name.endswith(("states", "started_in")) else _CHANGES_THE_WORLD, place)
            owner = "the model" if column.is_scalar else "another"
            raise AssignsOthers(f"it assigns '{column.field}' of {owner}", place, region_of(op))

    def _count(self, op: ir.Op, value: Origins, place: ir.Place | None) -> None:
        word = op.detail.offset // 8 if op.name == "store" else 0
        column = self._columns.get(word)
        if not column or not column.field:
            raise Obstacle(_CHANGES_THE_WORLD, place)
        if not value <= {_Count(word)} or op.operands[2].scalar != "i64":
            cause = f"it assigns '{column.field}' of the model, and does more than count in it"
            raise AssignsOthers(cause, place, region_of(op))
        self._counted.setdefault(word, place)


def _of(constant: Any) -> Origins:
    if type(constant) is not ir.Literal:
        return _UNKNOWN
    if constant.scalar in ("ref", "ptr"):
        return _NOTHING
    return frozenset([_STEP]) if constant.scalar == "i64" and abs(constant.value) <= _LARGEST_STEP else _UNKNOWN


def _sum(name: str, op: ir.Op, operands: list[Origins]) -> Origins | None:
    """Of the row and a constant, or of a count and a step."""
    if not all(operands):
        return _NOTHING
    for side in (0,) if name == "sub" else (0, 1):
        (origin, *others), other = operands[side], op.operands[1 - side]
        if type(origin) is _Count and not others and operands[1 - side] == {_STEP} and name != "mul":
            return operands[side]
        if type(origin) is _OwnRow and not others and type(other) is ir.Literal:
            if name == "mul":
                return operands[side] if other.value == 1 else None
            return frozenset([_OwnRow(origin.plus + (other.value if name == "add" else -other.value))])
    return None


def _name(column: Column, otherwise: str) -> str:
    return f"'{column.field}'" if column.field else otherwise
