"""Puts the objects that do not escape on the stack, from where LLVM can take them into registers.

A function that returns such an object gets a variant to which its caller lends the room. An object on the stack has
the usual header, with the stamp `ON_STACK`: the collector looks inside it, and never frees it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import Any

from henad.compiler import ir
from henad.compiler.passes.effects import CallGraph
from henad.compiler.runtime import layout as at
from henad.compiler.strategies import Decision
from henad.compiler.strategies.escape import Escapes, Site
from henad.compiler.types import storage

STRATEGY = "an object on the stack"
_LARGEST = 512  # bytes of an object whose size is known
_USUAL = 128  # the room for one whose size is not. If it needs more, it goes on the heap
_LARGEST_BUFFER, _LARGEST_TO_CLEAR = 1024, 256
_ZERO = ir.word(0)


def keep_on_stack(entry: ir.Function, allocate: ir.Function, room_fields: Set[str]) -> Iterator[Decision]:
    functions = ir.reachable([entry])
    if allocate not in functions:
        return
    graph = CallGraph(functions)
    allocating, recursive = graph.reaching([allocate]), graph.recursive()
    # Their frames stay small, so that recursion goes as deep as it would otherwise.
    in_recursion = set(ir.reachable(list(recursive)))
    escapes = Escapes(allocate, allocating, recursive, room_fields)
    own = {
        function: [site for site in escapes.sites(function) if site.flow.obstacle or not site.flow.results]
        for function in functions
        if not function.has_checkpoints and function not in in_recursion
    }
    variants = _Variants({function: list(filter(_fits, sites)) for function, sites in own.items()})
    for function, sites in own.items():
        if any(map(_fits, sites)):
            function.body = variants.body_of(function, [], [])
        named = (site for site in sites if site.call.place and _object_bytes(site))
        yield from dict.fromkeys(Decision(STRATEGY, site.call.place, _obstacle(site)) for site in named)


def _obstacle(site: Site) -> str:
    return site.flow.obstacle or "it is too large" * (not _fits(site))


def _fits(site: Site) -> bool:
    """An object of no bytes only says that Python may have allocated."""
    return not site.flow.obstacle and 0 < _object_bytes(site) <= _LARGEST


def _object_bytes(site: Site) -> int:
    size = site.origin.call.operands[0]
    return int(size.value) if type(size) is ir.Literal else _USUAL


def _buffer_form(room: ir.Op) -> tuple[int, int, int]:
    """Its items, its bytes and its shape. One with references has to be cleared, so it is shorter."""
    stored = storage(room.detail.item.read().layout)
    count = room.detail.most
    while count * stored.size > (_LARGEST_TO_CLEAR if stored.shape else _LARGEST_BUFFER):
        count //= 2
    return count, count * stored.size, stored.shape


def _room_sizes(site: Site) -> list[int]:
    """The object's own, those of its buffers, and one for each loop that carries it."""
    if site.inner:
        first = _room_sizes(site.inner)
    else:
        first = [_object_bytes(site), *(_buffer_form(room)[1] for room in site.flow.rooms)]
    return first + [_object_bytes(site)] * len(site.loops)


class _Variants:
    """`own` has the sites whose objects end in each function."""

    def __init__(self, own: dict[ir.Function, list[Site]]) -> None:
        self._own = own
        self._bodies: dict[ir.Function, ir.Body] = {}  # as the sites know them
        self._made: dict[tuple[Any, ...], ir.Function] = {}

    def taking_rooms(self, function: ir.Function, sites: Sequence[Site]) -> ir.Function:
        """It takes the rooms of these sites after its other arguments."""
        if (key := (function, *sites)) not in self._made:
            lent = [ir.Temp("ptr") for site in sites for _ in _room_sizes(site)]
            body = self.body_of(function, sites, lent)
            self._made[key] = replace(function, parameters=[*function.parameters, *lent], body=body)
        return self._made[key]

    def body_of(self, function: ir.Function, returned: Sequence[Site], lent: Sequence[ir.Temp]) -> ir.Body:
        start: ir.Body = []
        own = self._own.get(function, [])
        sizes = [size for site in own for size in _room_sizes(site)]
        rooms = iter([*lent, *(ir.emit(start, "scratch", "ptr", detail=at.HEADER_BYTES + size) for size in sizes)])
        placed = {site: [next(rooms) for _ in _room_sizes(site)] for site in (*returned, *own)}
        return start + _Rewriter(self, placed).body(self._bodies.setdefault(function, function.body))


class _Rewriter:
    """Copies a body, with the objects of some sites in these rooms. The copy shares its values with the original."""

    def __init__(self, variants: _Variants, rooms: dict[Site, list[ir.Temp]]) -> None:
        self._variants, self._rooms = variants, rooms
        self._sites_at: dict[Any, list[Site]] = defaultdict(list)
        self._buffers: dict[ir.Op, ir.Temp] = {}
        self._targets: dict[Any, Any] = {}
        for site in rooms:
            for statement in (site.call, *site.loops):
                self._sites_at[statement].append(site)
            if not site.inner:
                self._buffers.update(zip(site.flow.rooms, rooms[site][1:], strict=False))

    def body(self, statements: ir.Body) -> ir.Body:
        body: ir.Body = []
        for statement in statements:
            match statement:
                case ir.Op() if statement in self._buffers:
                    _give_buffer(body, statement, self._buffers[statement])
                case ir.Call():
                    self._call(body, statement)
                case ir.If():
                    then, otherwise = map(self.body, ir.bodies(statement))
                    body.append(replace(statement, then=then, otherwise=otherwise))
                case ir.Block() | ir.Loop():
                    body.append(copy := self._targets.setdefault(statement, replace(statement)))
                    copy.body = self.body(statement.body)
                case ir.Jump():
                    body.append(ir.Jump(self._targets[statement.target], self._carried(body, statement)))
                case _:
                    body.append(statement)
        return body

    def _call(self, body: ir.Body, call: ir.Call) -> None:
        sites, copy = self._sites_at[call], replace(call, on_failure=self.body(call.on_failure))
        if sites and not sites[0].inner:
            return _allocate_in(body, sites[0], self._rooms[sites[0]][0])
        if inner := [site.inner for site in sites if site.inner]:
            lent = (room for site in sites for room in self._rooms[site][: -len(site.loops) or None])
            copy.function, copy.operands = self._variants.taking_rooms(call.function, inner), [*call.operands, *lent]
        return body.append(copy)

    def _carried(self, body: ir.Body, jump: ir.Jump) -> list[ir.Operand]:
        """An object that was made in this turn moves to the loop's own room."""
        operands, loop = list(jump.operands), jump.target
        for site in self._sites_at[loop]:
            assert type(loop) is ir.Loop
            place, rooms = min(site.flow.carriers[loop]), self._rooms[site]
            *made_in, kept_in = rooms[: len(rooms) - len(site.loops) + site.loops.index(loop) + 1]
            for room in made_in:
                is_here = ir.emit(body, "eq", "bool", operands[place], _object_in(body, room))
                move = ir.Op("move", (), (kept_in, room, ir.word(at.HEADER_BYTES + _object_bytes(site))))
                body.append(ir.If((is_here,), [move], []))
                operands[place] = ir.emit(body, "select", "ref", is_here, _object_in(body, kept_in), operands[place])
        return operands


def _object_in(body: ir.Body, room: ir.Temp) -> ir.Temp:
    return ir.emit(body, "offset", "ref", room, ir.word(at.HEADER_BYTES))


def _new_object(body: ir.Body, room: ir.Temp, size: ir.Operand, shape: ir.Operand, cleared: int) -> ir.Temp:
    made = _object_in(body, room)
    for word, value in ((at.NEXT, _ZERO), (at.SIZE, size), (at.SHAPE, shape), (at.STAMP, ir.word(at.ON_STACK))):
        body.append(ir.Op("store", (), (made, _ZERO, value), ir.Access("stamp", 0, 8 * word)))
    body.append(ir.Op("clear", (), (made, ir.word(cleared))))
    return made


def _allocate_in(body: ir.Body, site: Site, room: ir.Temp) -> None:
    call, most = site.call, _object_bytes(site)
    size, shape = call.operands
    # A container can outgrow its buffers. While the allocator's call stays, the loops around it collect that garbage.
    if type(size) is ir.Literal and not site.flow.rooms:
        body.append(ir.Op("address", call.results, (_new_object(body, room, size, shape, most),)))
        return
    either, on_heap = ir.Block([], call.results), replace(call, results=(ir.Temp("i64"),))
    inside: ir.Body = []
    inside.append(ir.Jump(either, (ir.emit(inside, "address", "i64", _new_object(inside, room, size, shape, most)),)))
    fits = ir.emit(body, "ule", "bool", size, ir.word(most))
    either.body = [ir.If((fits,), inside, []), on_heap, ir.Jump(either, on_heap.results)]
    body.append(either)


def _give_buffer(body: ir.Body, op: ir.Op, room: ir.Temp) -> None:
    count, size, shape = _buffer_form(op)
    buffer = _new_object(body, room, ir.word(size), ir.word(shape), size if size <= _LARGEST_TO_CLEAR else 0)
    body.append(ir.Op("store", (), (op.operands[0], _ZERO, buffer), op.detail.field))
    body.append(ir.Op("add", op.results, (ir.word(count), _ZERO)))
