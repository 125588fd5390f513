"""Finds the loops that a GPU can share once their updates of others' fields are atomic, and rewrites only those."""

from collections.abc import Callable, Mapping

from henad.compiler import ir
from henad.compiler.passes.inlining import Inliner
from henad.compiler.state import Column
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.loops.independence import AssignsOthers
from henad.compiler.strategies.loops.row_loops import RowLoop, row_loops
from henad.compiler.strategies.loops.shared_loops import own_scratch, shared_loop
from henad.compiler.strategies.loops.updates import make_atomic


class AtomicLoops:
    """It keeps the calls of functions that have loops of their own, which `has_loops` tells.

    Attributes:
        later_obstacles: By a loop's place, what is left in its way after atomic updates.
    """

    def __init__(self, columns: Mapping[int, Column], has_loops: Callable[[ir.Function], bool]) -> None:
        self._columns, self._has_loops = columns, has_loops
        self._markers: set[ir.Op] = set()  # of the loops that have atomic updates
        self.later_obstacles: dict[ir.Place | None, Obstacle] = {}

    def are_in(self, body: ir.Body) -> bool:
        return not self._markers.isdisjoint(ir.walk(body))

    def rewritten(self, function: ir.Function) -> ir.Function | None:
        """A copy in which atomic updates let more loops be shared, if there is one."""
        if not any(isinstance(self._obstacle(loop), AssignsOthers) for loop in row_loops(function.body)):
            return None
        hopeless = set[int]()
        while True:
            copy = Inliner(function, lambda callee: not self._has_loops(callee) and callee.inlining != "cold").copy()
            if not (in_vain := self._make_atomic(copy, hopeless)):
                return copy if self.are_in(copy.body) else None
            hopeless |= in_vain

    def _make_atomic(self, function: ir.Function, hopeless: set[int]) -> set[int]:
        """Returns the numbers of the loops that it has changed in vain, which spoil the function."""
        in_vain, in_shared_loops = set(), set[ir.Statement]()
        for number, loop in enumerate(row_loops(function.body)):
            if number in hopeless or loop.marker in in_shared_loops:
                continue
            loop.turn[:0] = own_scratch(loop, function)
            first = obstacle = self._obstacle(loop)
            while isinstance(obstacle, AssignsOthers) and make_atomic(loop, obstacle.region):
                obstacle = self._obstacle(loop)
            if not obstacle:
                in_shared_loops.update(ir.walk(loop.turn))
                self._markers.update([loop.marker] if first else [])
            elif obstacle is not first:
                self.later_obstacles[loop.rows.place] = obstacle
                in_vain.add(number)
        return in_vain

    def _obstacle(self, loop: RowLoop) -> Obstacle | None:
        try:
            shared_loop(loop, self._columns, is_for_gpu=True)
        except Obstacle as obstacle:
            return obstacle
        return None
