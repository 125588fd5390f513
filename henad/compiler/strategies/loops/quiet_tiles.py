"""A loop in which each row's numbers follow from themselves, such as evaporation, skips the tiles that are at rest.

A tile is at rest if the loop last left it as it was. It wakes when other code assigns one of those numbers in it, and
all wake when anything else that the turns read has changed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from henad.compiler import ir
from henad.compiler.passes.copying import copied
from henad.compiler.passes.flow import has_no_effect
from henad.compiler.passes.inlining import Inliner, Sizes
from henad.compiler.state import Column, StateLayout
from henad.compiler.strategies import TILE, Decision, Obstacle
from henad.compiler.strategies.lanes.vectoriser import LANE_WISE, is_pure_call
from henad.compiler.strategies.loops.row_loops import AS_GIVEN, RowLoop, counted_loop, row_loops

STRATEGY = "tiles at rest are skipped"
_MOST_LOOPS, _MOST_STATEMENTS = 8, 600
_ZERO, _ONE = ir.word(0), ir.word(1)
_AWAKE = ir.Literal("i8", -1)
_READS_MORE = "a turn needs more than the cell's own numbers and the model's"


@dataclass(frozen=True)
class Tiles:
    """Attributes:
    awake: An int8 for each tile, with a bit for each loop.
    inputs: Words in the state, for what else the loops read when they last ran.
    """

    layout: StateLayout
    table: str
    awake: Column
    inputs: Column

    def column_of(self, op: ir.Op) -> Column | None:
        column = self.layout.columns.get(op.detail.region.rpartition(" ")[0])
        return column if column and column.dtype is not None else None

    def assigned_in(self, body: ir.Body) -> set[Column | None]:
        return {self.column_of(each) for each in _statements(body) if getattr(each, "name", "") == "store"}


def skip_quiet_tiles(
    tiles: Tiles, steps: Sequence[ir.Function], others: Sequence[ir.Function], passes: Sequence[ir.Function]
) -> list[Decision]:
    """Rewrites the loops that `steps` reach. Only those, `others` and the parallel `passes` may change the state."""
    loops = [each for x in ir.reachable(steps) for each in row_loops(x.body) if each.rows.table == tiles.table]
    assigned = {loop: {x for x in tiles.assigned_in(loop.turn) if x and x.table == tiles.table} for loop in loops}
    decisions, turns, words = list[Decision](), list[_Turn](), 0
    for loop in filter(assigned.get, loops):
        try:
            turn = _Turn(loop, tiles)
            elsewhere: list[Any] = [assigned[each] for each in loops if each is not loop]
            elsewhere += [tiles.assigned_in(each.body) for each in passes]
            if shared := [column for column in turn.fields if any(column in each for each in elsewhere)]:
                raise Obstacle(f"another pass over all cells assigns '{shared[0].field}'")
            if any(each.symbol == "henad.call_interpreter" for each in ir.reachable([*steps, *others, *passes])):
                raise Obstacle("the model calls Python, which could assign any cell")
            if len(turns) == _MOST_LOOPS or words + turn.input_count > tiles.inputs.length:
                raise Obstacle("it reads too many of the model's numbers")
        except Obstacle as obstacle:
            decisions.append(Decision(STRATEGY, obstacle.place or loop.rows.place, obstacle.cause))
            continue
        decisions.append(Decision(STRATEGY, loop.rows.place))
        turn.bit, turn.first_word = 1 << len(turns), words
        turns.append(turn)
        words += turn.input_count
    watched = {column for turn in turns for column in turn.fields}
    for function in ir.reachable([*steps, *others]) if turns else ():
        _wake_at_stores(function.body, tiles, watched)
    for turn in turns:
        turn.replace_loop()
    return decisions


def _statements(body: ir.Body) -> Iterator[Any]:
    return (each for function in ir.reachable([ir.Function("", body=body)]) for each in ir.walk(function.body))


def _wake_at_stores(body: ir.Body, tiles: Tiles, watched: set[Column]) -> None:
    for place, statement in reversed(list(enumerate(body))):
        for inner in ir.bodies(statement):
            _wake_at_stores(inner, tiles, watched)
        if type(statement) is ir.Op and statement.name == "store" and tiles.column_of(statement) in watched:
            tile = ir.emit(waking := ir.Body(), "lshr", "i64", statement.operands[1], ir.word(TILE.bit_length() - 1))
            _set_flags(waking, tiles, tile, _AWAKE)
            body[place + 1 : place + 1] = waking


def _base(body: ir.Body, column: Column) -> ir.Temp:
    return ir.emit(body, "load", "ptr", ir.emit(body, "state", "ptr"), _ZERO, detail=ir.state_word(column.word))


def _flags_access(tiles: Tiles) -> ir.Access:
    return ir.Access(f"{tiles.awake.name} i8", 1)


def _set_flags(body: ir.Body, tiles: Tiles, tile: ir.Operand, flags: ir.Operand) -> None:
    body.append(ir.Op("store", (), (_base(body, tiles.awake), tile, flags), _flags_access(tiles)))


def _bits(body: ir.Body, value: ir.Operand) -> ir.Operand:
    """-0.0 then differs from 0.0, and a NaN equals itself."""
    whole: Any = value.scalar.replace("f", "i")
    return value if whole == value.scalar else ir.emit(body, "bitcast", whole, value)


class _Turn:
    """A loop's turn, as a function without calls. It raises `Obstacle` if it reads or assigns more than it may."""

    bit: int
    first_word: int

    def __init__(self, loop: RowLoop, tiles: Tiles) -> None:
        if len(loop.totals()) > 1:
            raise Obstacle("it also counts or sums")
        self._loop, self._tiles, self._taken = loop, tiles, loop.taken_from_outside()
        turn = ir.Block([], [ir.Temp("i64")])
        turn.body = copied(loop.turn, {loop.loop: turn, loop.loop.results[0]: _ZERO})
        function = ir.Function("turn", [loop.row, *self._taken], (), [turn, ir.Exit("return")], "always")
        if Sizes()[function] > _MOST_STATEMENTS or any(each.scalar in ("ref", "ptr", "i128") for each in self._taken):
            raise Obstacle(_READS_MORE)
        self._function = Inliner(function, lambda callee: True).copy()
        self.fields: dict[Column, ir.Op] = {}
        self._changed: dict[Column, ir.Op] = {}
        self._numbers: dict[ir.Access, ir.Scalar] = {}  # of the model
        for statement in ir.walk(self._function.body):
            if type(statement) is ir.Call or (type(statement) is ir.Op and not self._note(statement)):
                raise Obstacle(_READS_MORE, statement.place)
        self.input_count = len(self._taken) + len(self._numbers)

    def _note(self, op: ir.Op) -> bool:
        """Returns whether the turn may do this."""
        if op.name not in ("load", "store"):
            return has_no_effect(op) or op.name in (*LANE_WISE, "status", "checkpoint") or is_pure_call(op)
        column, index, access = self._tiles.column_of(op), op.operands[1], op.detail
        if column and column.table == self._tiles.table and index is self._function.parameters[0]:
            self.fields[column] = op
            self._changed |= {column: op} if op.name == "store" else {}
            return True
        if op.name == "load" and column and column.is_in_state and (column.is_scalar or type(index) is ir.Literal):
            offset = access.offset + access.stride * getattr(index, "value", 0)
            self._numbers[access._replace(offset=offset)] = op.results[0].scalar
            return True
        return op.name == "load" and access.region.startswith("state ") and op.results[0].scalar == "ptr"

    def replace_loop(self) -> None:
        loop, body = self._loop, ir.Body()
        body.append(ir.Call(loop.rows.extent, [count := ir.Temp("i64")], loop.arguments))
        tile_count = ir.emit(body, "sdiv", "i64", ir.emit(body, "add", "i64", count, ir.word(TILE - 1)), ir.word(TILE))
        waking = ir.Body()
        _for_each(waking, _ZERO, tile_count, lambda turn, tile: _set_flags(turn, self._tiles, tile, _AWAKE))
        body.append(ir.If((self._inputs_differ(body),), waking, []))

        def visit(turn: ir.Body, index: ir.Temp) -> None:
            rows = replace(loop.rows, extent=AS_GIVEN, includes=None, rows_per_turn=TILE)  # threads can share them
            tile = ir.emit(turn, "row", "i64", index, tile_count, detail=rows)
            flags = ir.emit(turn, "load", "i8", _base(turn, self._tiles.awake), tile, detail=_flags_access(self._tiles))
            own = ir.emit(turn, "and", "i8", flags, ir.Literal("i8", self.bit))
            turn.append(ir.If((ir.emit(turn, "ne", "bool", own, ir.Literal("i8", 0)),), awake := ir.Body(), []))
            resting = ir.emit(awake, "xor", "i8", flags, own)
            after = ir.emit(awake, "select", "i8", self._take_turns(awake, tile, count), flags, resting)
            _set_flags(awake, self._tiles, tile, after)

        _for_each(body, _ZERO, tile_count, visit)
        ir.give_place(body, loop.rows.place)
        loop.drop_turns()
        loop.start_with(body, [count])

    def _inputs_differ(self, body: ir.Body) -> ir.Operand:
        """From the last time. It keeps these for the next."""
        state, column = ir.emit(body, "state", "ptr"), self._tiles.inputs
        differ: ir.Operand = ir.FALSE
        numbers = [ir.emit(body, "load", scalar, state, _ZERO, detail=x) for x, scalar in self._numbers.items()]
        for word, value in enumerate([*self._taken, *numbers], column.word + self.first_word):
            now, access = _bits(body, value), ir.Access(column.name, 0, 8 * word)
            before = ir.emit(body, "load", now.scalar, state, _ZERO, detail=access)
            differ = ir.emit(body, "or", "bool", differ, ir.emit(body, "ne", "bool", now, before))
            body.append(ir.Op("store", (), (state, _ZERO, now), access))
        return differ

    def _take_turns(self, body: ir.Body, tile: ir.Temp, count: ir.Temp) -> ir.Temp:
        """Gives whether they have changed anything."""
        first = ir.emit(body, "mul", "i64", tile, ir.word(TILE))
        stop = ir.emit(body, "smin", "i64", ir.emit(body, "add", "i64", first, ir.word(TILE)), count)
        index, changed, after = ir.Temp("i64"), ir.Temp("bool"), ir.Block([])
        loop = counted_loop(after, index, (first, stop), {changed: ir.FALSE})
        turn = loop.body
        row = ir.emit(turn, "part_of", "i64", index, tile)

        def read() -> list[ir.Operand]:
            return [
                _bits(turn, ir.emit(turn, "load", op.operands[2].scalar, _base(turn, column), row, detail=op.detail))
                for column, op in self._changed.items()
            ]

        before = read()
        turn.append(ir.Call(self._function, (), [row, *self._taken]))
        for pair in zip(before, read(), strict=True):
            changed = ir.emit(turn, "or", "bool", changed, ir.emit(turn, "ne", "bool", *pair))
        turn.append(ir.Jump(loop, [ir.emit(turn, "add", "i64", index, _ONE, detail="nsw"), changed]))
        body.append(after)
        return after.results[0]


def _for_each(body: ir.Body, first: ir.Operand, stop: ir.Operand, fill: Callable[[ir.Body, ir.Temp], None]) -> None:
    loop = counted_loop(after := ir.Block([]), index := ir.Temp("i64"), (first, stop), {})
    fill(loop.body, index)
    loop.body.append(ir.Jump(loop, [ir.emit(loop.body, "add", "i64", index, _ONE, detail="nsw")]))
    body.append(after)
