"""A loop whose turns are independent becomes a parallel pass, which the run's threads make in the middle of a routine.

The turns become a routine of their own, over a range of rows as they lie. The loop's variables wait on the stack, and
each thread adds up in its own context. All this is in a second form of the routine, for runs that have several
threads. So no other run compiles it, or pays for it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from henad.compiler import ir
from henad.compiler.frontend.functions import runtime_function
from henad.compiler.passes.copying import copied, copy_of
from henad.compiler.passes.effects import CallGraph
from henad.compiler.passes.inlining import Inliner
from henad.compiler.runtime import calls
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column, StateLayout
from henad.compiler.strategies import Decision, Obstacle
from henad.compiler.strategies.loops.independence import AssignsOthers, Turn
from henad.compiler.strategies.loops.ordered_sums import OrderedSums, ordered_sums
from henad.compiler.strategies.loops.row_loops import RowLoop, Total, counted_loop, is_marker, row_loop, row_loops
from henad.compiler.strategies.loops.updates import make_atomic
from henad.compiler.types import INT

STRATEGY = "turns shared among threads"
# A job takes some microseconds. Threads take the rows out of each other's caches, so a short loop is left to one.
JOB_COST, FEWEST_JOBS = 50_000, 16
# No sum of the threads' totals can overflow while they and the start are within these.
_LARGEST_TOTAL, _LARGEST_START = 2**48, 2**62
_LARGEST_TERM = 2**31  # on a GPU, where each turn is a job
_ZERO, _ONE = ir.word(0), ir.word(1)
_KINDS_OF_TOTAL = {("add", "i64"), ("or", "bool"), ("and", "bool")}


@dataclass
class _SharedLoop:
    """Its `totals` have the first words in a context, then come the turn's counters, and last a flag of the `risky`.

    Attributes:
        risky: The totals that could overflow in one order and not in another.
    """

    loop: RowLoop
    totals: list[Total]
    risky: list[Total]
    counters: list[int]
    turns_per_job: int
    is_for_gpu: bool
    floats: OrderedSums | None = None

    @property
    def words(self) -> int:
        return len(self.totals) + len(self.counters) + 1


class LoopsOnThreads:
    """The loops of a routine that threads can share. It takes one that has its checkpoints, and leaves it as it is."""

    def __init__(
        self, entry: ir.Function, layout: StateLayout, decisions: list[Decision], *, has_atomics: bool = False
    ) -> None:
        self._layout, self._decisions, self._has_atomics = layout, decisions, has_atomics
        self._columns = {column.word: column for column in layout.columns.values()}
        functions = ir.reachable([entry])
        self._leading = CallGraph(functions).reaching([f for f in functions if any(map(is_marker, ir.walk(f.body)))])
        self._copies: dict[ir.Function, ir.Function] = {}
        self._later_obstacles: dict[ir.Place | None, Obstacle] = {}  # that are left after atomic updates
        self._updating: set[ir.Op] = set()  # the markers of the loops that have those
        self.loops: list[_SharedLoop] = []
        self._entry = self._copy(entry)

    def most_jobs(self, rows: Mapping[str, int]) -> int:
        """With these rows in each table. 0 if no loop would be shared."""
        sets = ((each.loop.rows, each.turns_per_job) for each in self.loops)
        jobs = max((rows[found.table] // found.rows_per_turn // turns for found, turns in sets), default=0)
        return jobs if jobs >= FEWEST_JOBS else 0

    def _copy(self, function: ir.Function) -> ir.Function:
        if function not in self._copies:
            self._copies[function] = (self._has_atomics and self._with_atomics(function)) or copy_of(function)
            self._look_into(self._copies[function].body, self._copies[function])
        return self._copies[function]

    def _with_atomics(self, function: ir.Function) -> ir.Function | None:
        """A copy in which atomic updates let more loops be shared, if there is one."""
        if not any(isinstance(self._obstacle(loop), AssignsOthers) for loop in row_loops(function.body)):
            return None
        hopeless = set[int]()
        while True:
            copy = Inliner(function, lambda callee: callee not in self._leading and callee.inlining != "cold").copy()
            if not (in_vain := self._make_atomic(copy, hopeless)):
                return None if self._updating.isdisjoint(ir.walk(copy.body)) else copy
            hopeless |= in_vain

    def _make_atomic(self, function: ir.Function, hopeless: set[int]) -> set[int]:
        """Returns the numbers of the loops that it has changed in vain, which spoil the function."""
        in_vain, in_shared_loops = set(), set[ir.Statement]()
        for number, loop in enumerate(row_loops(function.body)):
            if number in hopeless or loop.marker in in_shared_loops:
                continue
            loop.turn[:0] = _own_scratch(loop, function)
            first = obstacle = self._obstacle(loop)
            while isinstance(obstacle, AssignsOthers) and make_atomic(loop, obstacle.region):
                obstacle = self._obstacle(loop)
            if not obstacle:
                in_shared_loops.update(ir.walk(loop.turn))
                self._updating.update([loop.marker] if first else [])
            elif obstacle is not first:
                self._later_obstacles[loop.rows.place] = obstacle
                in_vain.add(number)
        return in_vain

    def _obstacle(self, loop: RowLoop) -> Obstacle | None:
        try:
            _checked(loop, self._columns, self._layout.for_gpu)
        except Obstacle as obstacle:
            return obstacle
        return None

    def _look_into(self, body: ir.Body, function: ir.Function) -> None:
        for statement in body:
            if (loop := row_loop(body, statement)) and self._share(loop, function):
                continue
            if type(statement) is ir.Call and statement.function in self._leading:
                if statement.status:  # it would go on from a failure, with later turns done
                    self._note(statement.place, "its loops are inside a `try`")
                else:
                    statement.function = self._copy(statement.function)
            for inner in ir.bodies(statement):
                self._look_into(inner, function)

    def _share(self, loop: RowLoop, function: ir.Function) -> bool:
        loop.turn[:0] = _own_scratch(loop, function)
        try:
            if not self._updating.isdisjoint(ir.walk(loop.turn)):  # they commute only within that loop
                raise Obstacle("a loop inside it updates others' fields")
            self.loops.append(_checked(loop, self._columns, self._layout.for_gpu))
        except Obstacle as first:
            obstacle = self._later_obstacles.get(loop.rows.place, first)
            self._note(loop.rows.place and (obstacle.place or loop.rows.place), obstacle.cause)
            return False
        self._note(loop.rows.place)
        return True

    def _note(self, place: ir.Place | None, obstacle: str = "") -> None:
        """A loop without a place is the library's, as in `list(self.all())`."""
        self._decisions += [Decision(STRATEGY, place, obstacle)] if place else []

    def rewritten(self, load_parallel: Callable[[ir.Function], int]) -> ir.Function:
        """Call it once. `load_parallel` makes a routine of a function, and gives its address."""
        for shared in self.loops:
            taken = shared.loop.taken_from_outside()
            address = load_parallel(_turns(shared, taken, self._layout))
            _fork(shared, taken, ir.Data("i64", ir.Constant(address, INT), 0))
        return self._entry


def _own_scratch(loop: RowLoop, function: ir.Function) -> ir.Body:
    """Room on the stack that is taken before the loop, but only for its turns. Each thread takes its own."""
    inside = set(ir.walk(loop.turn))
    outside = [each for each in ir.walk(function.body) if each not in inside]
    used = {operand for each in outside for operand in each.operands}
    return [each for each in outside if type(each) is ir.Op and each.name == "scratch" and each.results[0] not in used]


def _checked(loop: RowLoop, columns: Mapping[int, Column], is_for_gpu: bool) -> _SharedLoop:
    if loop.rows.is_independent:
        return _SharedLoop(loop, loop.totals(), [], [], 1, is_for_gpu)
    turn, totals, statements = Turn(loop, columns), loop.totals(), list(ir.walk(loop.turn))
    floats = [total for total in totals if total.operation == "fadd"]
    if floats and not is_for_gpu:
        raise Obstacle("it sums floats, whose order changes the result")
    if any((total.operation, total.variable.scalar) not in _KINDS_OF_TOTAL for total in totals if total not in floats):
        raise Obstacle("a variable passes from one turn to the next, and is neither an int's sum nor a flag")
    steps = {each.results[0] for each in statements if getattr(each, "name", "") == "zext"}  # type: ignore[union-attr]
    risky = [total for total in totals if total.is_checked and not all(_is_step(x, steps) for x in total.terms)]
    if risky and turn.changes_state:
        raise Obstacle("it both assigns fields and sums numbers that could overflow; give the sum a loop of its own")
    shared = _SharedLoop(loop, totals, risky, turn.counters, 1 if is_for_gpu else -(-JOB_COST // turn.cost), is_for_gpu)
    shared.floats = ordered_sums(loop, floats, turn.changes_state) if floats else None
    if shared.words > at.MOST_TOTALS:
        raise Obstacle(f"it has more than {at.MOST_TOTALS} sums")
    return shared


def _is_step(term: ir.Operand, steps: set[ir.Temp]) -> bool:
    return abs(term.value) < 2**16 if type(term) is ir.Literal else term in steps


def _waiting(number: int) -> ir.Access:
    return ir.Access("variables of a shared loop", 0, 16 * number)


def _total(number: int) -> ir.Access:
    return ir.Access(f"total {number}", 0, 8 * (at.TOTALS + number))


def _call(body: ir.Body, function: ir.Function, *operands: ir.Operand) -> Any:
    body.append(ir.Call(function, results := [ir.Temp(each) for each in function.results], operands))
    return results[0] if results else None


def _is_beyond(body: ir.Body, value: ir.Operand, bound: int) -> ir.Temp:
    return ir.emit(body, "ugt", "bool", ir.emit(body, "add", "i64", value, ir.word(bound)), ir.word(2 * bound))


def _turns(shared: _SharedLoop, taken: Sequence[ir.Temp], layout: StateLayout) -> ir.Function:
    """A function like a kernel's `work`, whose second argument is the address of the values `taken`."""
    loop, rows, body = shared.loop, shared.loop.rows, ir.Body()
    _, address, *jobs = parameters = [ir.Temp("i64") for _ in range(4)]
    waiting, context = ir.emit(body, "reference", "ptr", address), ir.emit(body, "context", "ptr")
    copies: dict[Any, Any] = {
        each: ir.emit(body, "load", each.scalar, waiting, _ZERO, detail=_waiting(number))
        for number, each in enumerate(taken)
    }
    arguments = [copies.get(each, each) for each in loop.arguments]
    floats, size = shared.floats, ir.word(shared.turns_per_job)
    extent = floats.job_count(body, arguments) if floats else _call(body, rows.extent, *arguments)
    first, stop = (ir.emit(body, "smin", "i64", ir.emit(body, "mul", "i64", job, size), extent) for job in jobs)
    _call(
        body, runtime_function(calls.own_rows), *map(ir.word, layout.span(rows.table)), first, first if floats else stop
    )

    row, after, variables = ir.Temp("i64"), ir.Block([]), {ir.Temp(x.variable.scalar): x.neutral for x in shared.totals}
    turns, turn = (
        counted_loop(after, row, (first, stop), variables),
        ir.Block([], [ir.Temp(x.scalar) for x in variables]),
    )
    starts = [
        x.neutral if x.operation == "fadd" else so_far for x, so_far in zip(shared.totals, variables, strict=True)
    ]
    own = floats.row_of(turn.body, row, arguments, ir.Jump(turn, starts)) if floats else row
    if rows.includes and not floats:
        is_left_out = ir.emit(turn.body, "xor", "bool", _call(turn.body, rows.includes, *arguments, row), ir.TRUE)
        turn.body.append(ir.If((is_left_out,), [ir.Jump(turn, starts)], []))
    copies.update(zip((loop.row, loop.loop, *loop.loop.results), (own, turn, *starts), strict=True))
    turn.body += copied(loop.turn, copies)
    _count_in_context(turn.body, shared)
    turns.body.append(turn)
    for total, value in zip(shared.totals, turn.results, strict=True):
        if floats and total in floats.totals:
            turns.body.append(ir.Op("store", (), (floats.room(turns.body, _ZERO), row, value), floats.term(total)))
        if total in shared.risky:
            give_up: ir.Body = [ir.Op("store", (), (context, _ZERO, _ONE), _total(shared.words - 1)), ir.Exit("return")]
            largest = _LARGEST_TERM if shared.is_for_gpu else _LARGEST_TOTAL
            turns.body.append(ir.If((_is_beyond(turns.body, value, largest),), give_up, [], True))
    turns.body.append(ir.Jump(turns, [ir.emit(turns.body, "add", "i64", row, _ONE, detail="nsw"), *turn.results]))
    body.append(after)

    for number, (total, value) in enumerate(zip(shared.totals, after.results, strict=True)):
        if total.operation == "fadd":
            continue
        if value.scalar == "bool":
            value = ir.emit(body, "zext", "i64", ir.emit(body, "ne", "bool", value, total.neutral))
        so_far = ir.emit(body, "load", "i64", context, _ZERO, detail=_total(number))
        body.append(ir.Op("store", (), (context, _ZERO, ir.emit(body, "add", "i64", so_far, value)), _total(number)))
    body.append(ir.Exit("return"))
    return ir.Function("turns", parameters, (), body, has_checkpoints=True, place=rows.place)


def _count_in_context(turn: ir.Body, shared: _SharedLoop) -> None:
    """Each thread counts from 0 in a word of its own, in place of the model's field."""
    totals = {8 * word: _total(number) for number, word in enumerate(shared.counters, len(shared.totals))}

    def touches_counter(statement: Any, states: set[ir.Temp]) -> bool:
        is_access = getattr(statement, "name", "") in ("load", "store") and statement.operands[0] in states
        return is_access and statement.detail.offset in totals

    def rewrite(body: list[Any]) -> None:
        for statement in list(body):
            if touches_counter(statement, states):
                context = ir.emit(before := ir.Body(), "context", "ptr")
                body[body.index(statement) : 0] = before
                statement.operands, statement.detail = (
                    [context, *statement.operands[1:]],
                    totals[statement.detail.offset],
                )
            elif type(statement) is ir.Call and statement.function in copies:
                statement.function = copies[statement.function]
            for inner in ir.bodies(statement):
                rewrite(inner)

    if totals:
        functions = ir.reachable([ir.Function("turn", body=turn)])
        copies = {function: copy_of(function) for function in functions[1:] if not function.symbol}
        bodies = [turn, *(function.body for function in copies.values())]
        states = {x.results[0] for body in bodies for x in ir.walk(body) if type(x) is ir.Op and x.name == "state"}
        for body in bodies:
            rewrite(body)


def _fork(shared: _SharedLoop, taken: Sequence[ir.Temp], routine: ir.Operand) -> None:
    """The loop's variables keep their starts where it is short, or a sum may overflow."""
    loop, starts = shared.loop, list(shared.loop.loop.operands)
    ahead = ir.Block([], [ir.Temp(start.scalar) for start in starts])
    body, size = ahead.body, shared.turns_per_job

    def give_up_if(condition: ir.Operand) -> None:
        body.append(ir.If((condition,), [ir.Jump(ahead, starts)], []))

    state, context = ir.emit(body, "state", "ptr"), ir.emit(body, "context", "ptr")
    if floats := shared.floats:
        room = floats.room(body, jobs := floats.job_count(body, loop.arguments))
    else:
        rounded_up = ir.emit(body, "add", "i64", _call(body, loop.rows.extent, *loop.arguments), ir.word(size - 1))
        jobs = ir.emit(body, "sdiv", "i64", rounded_up, ir.word(size))
    if not shared.is_for_gpu:  # there, the loop's second copy would only slow the compile
        give_up_if(ir.emit(body, "lt", "bool", jobs, ir.word(FEWEST_JOBS)))
    fields = [ir.Access("", 0, 8 * word) for word in shared.counters]
    before = [*starts, *(ir.emit(body, "load", "i64", state, _ZERO, detail=each) for each in fields)]
    for start in before:
        if start.scalar == "i64" and not (type(start) is ir.Literal and abs(start.value) <= _LARGEST_START):
            give_up_if(_is_beyond(body, start, _LARGEST_START))

    waiting = ir.emit(body, "scratch", "ptr", detail=16 * len(taken))
    body += (ir.Op("store", (), (waiting, _ZERO, each), _waiting(number)) for number, each in enumerate(taken))
    arguments = routine, ir.emit(body, "address", "i64", waiting), jobs, ir.word(shared.words)
    failure = ir.Body()
    failure.append(ir.Exit("fail", [ir.emit(failure, "status", "i64", detail=(at.INTERRUPTED, loop.rows.place))]))
    has_failed = ir.emit(body, "ne", "bool", _call(body, runtime_function(calls.fork), *arguments), _ZERO)
    body.append(ir.If((has_failed,), failure, [], True))

    *sums, gave_up = (ir.emit(body, "load", "i64", context, _ZERO, detail=_total(each)) for each in range(shared.words))
    if shared.risky:
        give_up_if(ir.emit(body, "ne", "bool", gave_up, _ZERO))
    operations = [*(total.operation for total in shared.totals), *["add"] * len(fields)]
    float_starts = [start for start in starts if start.scalar[0] == "f"]
    float_sums = iter(floats.added(body, room, jobs, float_starts) if floats else ())
    parts = zip(operations, before, sums, strict=True)
    finals = [next(float_sums) if each[0] == "fadd" else _added(body, *each) for each in parts]
    body += (ir.Op("store", (), (state, _ZERO, x), each) for x, each in zip(finals[len(starts) :], fields, strict=True))
    body.append(ir.Jump(ahead, finals[: len(starts)]))
    loop.start_with([ahead], ahead.results)
    if sum(getattr(each, "target", None) is ahead for each in ir.walk(body)) == 1:  # it never gives up
        loop.drop_turns()


def _added(body: ir.Body, operation: str, start: ir.Operand, found: ir.Temp) -> ir.Temp:
    """For a flag, `found` is how many parts have changed it."""
    if operation != "add":
        found = ir.emit(body, "ne" if operation == "or" else "eq", "bool", found, _ZERO)
    return ir.emit(body, operation, start.scalar, start, found)
