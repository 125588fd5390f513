"""A loop whose turns are independent becomes a parallel pass, which the run's threads make in the middle of a routine.

All this is in a second form of the routine, for runs that have several threads. So no other run compiles it, or pays
for it.
"""

from collections.abc import Callable, Iterator

from henad.compiler import ir
from henad.compiler.passes.copying import copy_of
from henad.compiler.passes.effects import CallGraph
from henad.compiler.state import StateLayout
from henad.compiler.strategies import Decision, Obstacle
from henad.compiler.strategies.loops.atomic_loops import AtomicLoops
from henad.compiler.strategies.loops.forks import fork, turns_routine
from henad.compiler.strategies.loops.row_loops import RowLoop, is_marker, row_loop
from henad.compiler.strategies.loops.shared_loops import SharedLoop, own_scratch, shared_loop
from henad.compiler.types import INT

STRATEGY = "turns shared among threads"


class LoopsOnThreads:
    """The loops of a routine that threads can share. It takes one that has its checkpoints, and leaves it as it is."""

    def __init__(
        self, entry: ir.Function, layout: StateLayout, decisions: list[Decision], *, has_atomics: bool = False
    ) -> None:
        self._layout, self._decisions, self._has_atomics = layout, decisions, has_atomics
        self._columns = {column.word: column for column in layout.columns.values()}
        functions = ir.reachable([entry])
        self._leading = CallGraph(functions).reaching([f for f in functions if any(map(is_marker, ir.walk(f.body)))])
        self._own_functions = {each.name: each for each in functions if not each.place}  # and not the author's
        self._copies: dict[ir.Function, ir.Function] = {}
        self._preparations: dict[str, ir.Function] = {}
        self._atomic = AtomicLoops(self._columns, self._leading.__contains__)
        self.loops: list[SharedLoop] = []
        self._entry = self._copy(entry)

    def work_in_order(self) -> Iterator[ir.Statement]:
        """The statements that one thread repeats, or whose floats it has to add up."""
        shared = {each.loop.loop: each for each in self.loops}
        seen = set[tuple[ir.Function, bool]]()

        def within(body: ir.Body, is_repeated: bool) -> Iterator[ir.Statement]:
            for each in body:
                if type(each) is ir.Loop and each in shared and not shared[each].floats:
                    continue
                yield from [each] * is_repeated
                if type(each) is ir.Call and (each.function, is_repeated) not in seen:
                    seen.add((each.function, is_repeated))
                    yield from within(each.function.body, is_repeated)
                for inner in ir.bodies(each):
                    yield from within(inner, is_repeated or type(each) is ir.Loop)

        return within(self._entry.body, False)

    def _copy(self, function: ir.Function) -> ir.Function:
        if function not in self._copies:
            self._copies[function] = (self._has_atomics and self._atomic.rewritten(function)) or copy_of(function)
            self._look_into(self._copies[function].body, self._copies[function])
        return self._copies[function]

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
        loop.turn[:0] = own_scratch(loop, function)
        try:
            if self._atomic.are_in(loop.turn):  # they commute only within that loop
                raise Obstacle("a loop inside it updates others' fields")
            shared = shared_loop(loop, self._columns, self._layout.for_gpu)
        except Obstacle as first:
            obstacle = self._atomic.later_obstacles.get(loop.rows.place, first)
            self._note(loop.rows.place and (obstacle.place or loop.rows.place), obstacle.cause)
            return False
        self.loops.append(shared)
        for name in shared.preparations:  # which may have loops to share too
            found = self._own_functions[name]
            self._preparations[name] = self._copy(found) if found in self._leading else found
        self._note(loop.rows.place)
        return True

    def _note(self, place: ir.Place | None, obstacle: str = "") -> None:
        """A loop without a place is the library's, as in `list(self.all())`."""
        self._decisions += [Decision(STRATEGY, place, obstacle)] if place else []

    def rewritten(self, load_parallel: Callable[[ir.Function], int]) -> ir.Function:
        """Call it once. `load_parallel` makes a routine of a function, and gives its address."""
        for shared in self.loops:
            taken = shared.loop.taken_from_outside()
            address = load_parallel(turns_routine(shared, taken, self._layout))
            preparations = [self._preparations[name] for name in shared.preparations]
            fork(shared, taken, ir.Data("i64", ir.Constant(address, INT), 0), preparations)
        return self._entry
