"""A long loop over a list of rows fetches the fields of a later turn while it works on this one.

Shuffles, births and deaths scatter such a list over the columns, and the processor cannot foresee where.
"""

from collections.abc import Iterator
from typing import NamedTuple

from henad.compiler import ir
from henad.compiler.strategies import Decision, place_of

STRATEGY = "fields of later turns fetched ahead"
TURNS_AHEAD = 6
LONG_LIST = 4096  # the fields of fewer rows stay in the cache
_LEAST_BYTES, _MOST_COLUMNS = 12, 10


class _Field(NamedTuple):
    """Row `r` has it at index `r + shift` of the column whose address `column` loads from the state."""

    column: ir.Access
    stride: int
    shift: int


class _Reads(NamedTuple):
    """What some code does with a row: the fields that it reads, and the shift of each result that is that row."""

    fields: dict[_Field, None]
    results: dict[int, int]


def prefetch_later_turns(entry: ir.Function) -> Iterator[Decision]:
    reader = _Reader()
    for function in ir.reachable([entry]):
        loops = [each for each in ir.walk(function.body) if type(each) is ir.Loop and not function.has_checkpoints]
        for loop in loops:
            if (found := _item_of(loop)) and (place := place_of(loop)):
                load, length = found
                fields = list(reader.reads(loop.body, load.results[0]).fields)[:_MOST_COLUMNS]
                if sum(field.stride for field in fields) >= _LEAST_BYTES:
                    loop.body[loop.body.index(load) + 1 : 0] = _prefetches(load, length, fields)
                    yield Decision(STRATEGY, place)


def _item_of(loop: ir.Loop) -> tuple[ir.Op, ir.Operand] | None:
    """The load of a buffer's item that only `index < length` guards, and that length. So all below it can be read."""
    place = next(place for place, statement in enumerate(loop.body) if type(statement) is not ir.Op)
    match loop.body[max(0, place - 2) : place + 1]:
        case [
            ir.Op("lt", [is_inside], [index, length]),
            ir.Op("xor", [is_past], [negated, ir.TRUE]),
            ir.If([test], [ir.Jump()], []),
        ] if negated is is_inside and test is is_past and index in loop.results:
            for load in loop.body[place + 1 :]:
                if type(load) is not ir.Op or load.name != "load":
                    break
                if load.operands[1] is index and load.detail.region in ("item i32", "item i64"):
                    return load, length
    return None


class _Reader:
    """Follows a row through sums with constants, and through calls. It only guides hints, so it may be wrong."""

    def __init__(self) -> None:
        self._of_parameter: dict[tuple[ir.Function, int], _Reads] = {}

    def reads(self, body: ir.Body, row: ir.Temp) -> _Reads:
        found, shifts, columns = _Reads({}, {}), dict[ir.Operand, int]({row: 0}), dict[ir.Operand, ir.Access]()
        for statement in ir.walk(body):
            rows = [(place, shifts[each]) for place, each in enumerate(statement.operands) if each in shifts]
            match statement:
                case ir.Op("load", [address], _, ir.Access(region) as access) if region.startswith("state "):
                    columns[address] = access
                case _ if not rows:
                    pass
                case ir.Op("load", _, [address, _], access) if address in columns:
                    found.fields[_Field(columns[address], access.stride, rows[0][1])] = None
                case ir.Op("sext" | "row", [result]):
                    shifts[result] = rows[0][1]
                case ir.Op("add", [result], [ir.Literal(_, more), _] | [_, ir.Literal(_, more)]):
                    shifts[result] = rows[0][1] + more
                case ir.Jump(ir.Block(_, results)):
                    shifts.update({results[place]: shift for place, shift in rows})
                case ir.Exit("return"):
                    found.results.update(rows)
                case ir.Call(function, results) if function.inlining in ("always", "auto") and not function.symbol:
                    for place, shift in rows:
                        inner = self._reads_of(function, place)
                        found.fields.update({each._replace(shift=each.shift + shift): None for each in inner.fields})
                        shifts.update({results[number]: more + shift for number, more in inner.results.items()})
        return found

    def _reads_of(self, function: ir.Function, parameter: int) -> _Reads:
        if (function, parameter) not in self._of_parameter:
            self._of_parameter[function, parameter] = _Reads({}, {})  # while it calls itself
            self._of_parameter[function, parameter] = self.reads(function.body, function.parameters[parameter])
        return self._of_parameter[function, parameter]


def _prefetches(load: ir.Op, length: ir.Operand, fields: list[_Field]) -> ir.Body:
    before: ir.Body = []
    fetches: ir.Body = []
    later = ir.emit(before, "add", "i64", load.operands[1], ir.word(TURNS_AHEAD))
    is_long, is_inside = (
        ir.emit(before, "gt", "bool", length, ir.word(LONG_LIST)),
        ir.emit(before, "lt", "bool", later, length),
    )
    row = ir.emit(fetches, "load", load.results[0].scalar, load.operands[0], later, detail=load.detail)
    row = row if row.scalar == "i64" else ir.emit(fetches, "sext", "i64", row)
    for column, stride, shift in fields:
        start = ir.emit(fetches, "load", "ptr", ir.emit(fetches, "state", "ptr"), ir.word(0), detail=column)
        offset = ir.emit(fetches, "mul", "i64", ir.emit(fetches, "add", "i64", row, ir.word(shift)), ir.word(stride))
        fetches.append(ir.Op("prefetch", (), (ir.emit(fetches, "offset", "ptr", start, offset),)))
    before.append(ir.If((ir.emit(before, "and", "bool", is_long, is_inside),), fetches, []))
    return before
