"""Finds the objects that nothing can reach once their function has returned, or their loop has come round.

An object escapes if a reference to it is stored anywhere, or reaches code that cannot be read here. One that is only
returned may still end in a caller, so it becomes a site of each call.
"""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from henad.compiler import ir

_PASS_IT_ON = frozenset(("offset", "address", "reference", "select"))
_ONLY_USE_IT = frozenset(("eq", "ne", "move", "clear", "prefetch"))
_ONLY_READ = ("frame", " copied ref")  # regions that the collector and the interpreter read, and keep nothing of
_MOST_RETURNED = 8  # sites of one function, since each level of calls can multiply them
KEPT = "it is kept in a field or a container"
_RECURSIVE = "it is handed to a function that calls itself"
_CARRIED = "it is still needed in the next turn of its loop"


@dataclass
class Flow:
    """Where the references to one object go in a function.

    Attributes:
        obstacle: How it escapes, if it does. The rest is then incomplete.
        results: Which of the function's results may refer to it.
        carriers: For each loop, which of its variables may take it into the next turn.
        rooms: The operations that would give it buffers of its own.
    """

    obstacle: str = ""
    results: set[int] = field(default_factory=set)
    carriers: dict[ir.Loop, set[int]] = field(default_factory=dict)
    rooms: list[ir.Op] = field(default_factory=list)


@dataclass(eq=False)
class Site:
    """A call that makes an object: of the allocator, or of a function that returns the object of its site `inner`.

    Attributes:
        loops: Those around the call that carry the object into their next turn, from the innermost.
    """

    call: ir.Call
    inner: "Site | None"
    flow: Flow
    loops: list[ir.Loop]

    @property
    def origin(self) -> "Site":
        return self.inner.origin if self.inner else self


class Escapes:
    """Args:
    room_fields: The regions of the fields whose buffers may lie beside their owner, and so end with it.
    """

    def __init__(
        self, allocate: ir.Function, allocating: Set[ir.Function], recursive: Set[ir.Function], room_fields: Set[str]
    ) -> None:
        self._allocate, self._allocating, self._recursive = allocate, allocating, recursive
        self._room_fields = room_fields
        self._uses: dict[ir.Function, _Uses] = {}
        self._sites: dict[ir.Function, list[Site]] = {}
        self._parameters: dict[tuple[ir.Function, int], Flow] = {}

    def sites(self, function: ir.Function) -> list[Site]:
        if function not in self._allocating or function in self._recursive:
            return []
        if function not in self._sites:
            self._sites[function] = [
                self._site(function, call, inner, loops)
                for call, loops in self._uses_in(function).calls
                for inner in self._made_by(call.function)
            ]
        return self._sites[function]

    def _made_by(self, function: ir.Function) -> Iterable[Site | None]:
        if function is self._allocate:
            return (None,)
        if function.inlining == "cold":
            return ()
        return [site for site in self.sites(function) if site.flow.results and not site.flow.obstacle][:_MOST_RETURNED]

    def _site(self, function: ir.Function, call: ir.Call, inner: Site | None, around: tuple[ir.Loop, ...]) -> Site:
        flow = self._follow(function, [call.results[place] for place in (inner.flow.results if inner else (0,))])
        site = Site(call, inner, flow, [loop for loop in reversed(around) if loop in flow.carriers])
        if not flow.obstacle and not all(_can_move(site, loop) for loop in site.loops):
            flow.obstacle = _CARRIED
        return site

    def _uses_in(self, function: ir.Function) -> "_Uses":
        if function not in self._uses:
            self._uses[function] = _Uses(function.body)
        return self._uses[function]

    def _of_parameter(self, function: ir.Function, place: int) -> Flow:
        if function.symbol or function in self._recursive:
            return Flow(KEPT if function.symbol else _RECURSIVE)
        if (function, place) not in self._parameters:
            self._parameters[function, place] = self._follow(function, [function.parameters[place]])
        return self._parameters[function, place]

    def _follow(self, function: ir.Function, references: list[ir.Temp]) -> Flow:
        flow, seen, uses = Flow(), set(references), self._uses_in(function).of
        for reference in references:  # which grows
            for statement, place in uses.get(reference, ()):
                found = [each for each in self._reached(flow, statement, place) if each not in seen]
                if flow.obstacle:
                    return flow
                seen.update(found)
                references += found
        return flow

    def _reached(self, flow: Flow, statement: ir.Statement, place: int) -> Iterable[ir.Temp]:
        """The values that may refer to the object, if the statement's operand at `place` does."""
        match statement:
            case ir.Op(name="load"):
                return statement.results if statement.detail.region in self._room_fields else ()
            case ir.Op(name="store") if place == 0 or statement.detail.region in _ONLY_READ:
                pass
            case ir.Op(name="room"):
                flow.rooms.append(statement)
            case ir.Op(name=name) if name in _PASS_IT_ON:
                return statement.results
            case ir.Op(name=name):
                flow.obstacle = "" if name in _ONLY_USE_IT else KEPT
            case ir.Call():
                inside = self._of_parameter(statement.function, place)
                flow.obstacle = inside.obstacle
                return [statement.results[each] for each in inside.results]
            case ir.Jump(target=target):
                if type(target) is ir.Loop:
                    flow.carriers.setdefault(target, set()).add(place)
                return (target.results[place],)
            case ir.Loop():
                return (statement.results[place],)
            case ir.Exit():
                flow.results.add(place)
        return ()


def _can_move(site: Site, loop: ir.Loop) -> bool:
    """If one variable alone refers to an object as a turn ends, the object can make way for the next one."""
    places = site.flow.carriers[loop]
    return len(places) == 1 and loop.results[min(places)].scalar == "ref" and not site.origin.flow.rooms


class _Uses:
    """The statements that use each value, and the loops around each call."""

    def __init__(self, body: ir.Body) -> None:
        self.of: dict[ir.Temp, list[tuple[ir.Statement, int]]] = defaultdict(list)
        self.calls: list[tuple[ir.Call, tuple[ir.Loop, ...]]] = []
        self._read(body, ())

    def _read(self, body: ir.Body, loops: tuple[ir.Loop, ...]) -> None:
        for statement in body:
            for place, operand in enumerate(statement.operands):
                if type(operand) is ir.Temp:
                    self.of[operand].append((statement, place))
            if type(statement) is not ir.Op:
                if type(statement) is ir.Call:
                    self.calls.append((statement, loops))
                for inner in ir.bodies(statement):
                    self._read(inner, (*loops, statement) if type(statement) is ir.Loop else loops)
