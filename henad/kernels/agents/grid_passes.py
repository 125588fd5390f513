"""Parallel passes on a grid, which run in vector lanes where the method allows."""

from typing import TYPE_CHECKING, Any

from henad.compiler import ir
from henad.compiler.library.primitives import checkpoint
from henad.compiler.strategies import Decision, Obstacle
from henad.compiler.strategies.row_graph import Tables
from henad.compiler.strategies.row_lanes import LANES, turns_in_lanes
from henad.kernels.agents.answers import answer, draws_alone
from henad.kernels.agents.passes import AgentPass, CellPass, ParallelPass
from henad.model.places import member_place

if TYPE_CHECKING:
    from henad.compiler.program import Program

UNCHECKED = True
LONGEST_SIDE = 2**15 - 1  # so that the number of a cell nearby fits 32 bits
_FEWEST_LANES_IN_USE = 0.25


class _InLanes(ParallelPass):
    own_tables: tuple[str, ...]
    left_over: Any

    def take_turns(self, world: Any, first: int, stop: int) -> None:
        count = (stop - first) // LANES * LANES if self.suits_lanes(world) else 0
        has_left_some = count > 0 and self.take_turns_in_lanes(first, count) != 0
        for row in range(first if has_left_some else first + count, stop):
            checkpoint()
            if row >= first + count or self.flags(world)[row]:
                self.visit(world, row)

    def flags(self, world: Any) -> Any:
        raise NotImplementedError

    def suits_lanes(self, world: Any) -> bool:
        return self.has_lanes() and max(world.columns, world.rows) <= LONGEST_SIDE

    # `apply_strategies` writes these two.

    def has_lanes(self) -> bool:
        return False

    def take_turns_in_lanes(self, first: int, count: int) -> int:
        return 0

    def apply_strategies(self, program: "Program", world: Any) -> None:
        ranges: dict[Any, Any] = dict.fromkeys([world.columns, world.rows], (1, LONGEST_SIDE))
        ranges |= dict.fromkeys(program.translations(world.locate), (0, LONGEST_SIDE - 1))
        ranges |= dict.fromkeys([world.bin, world.goal], (0, LONGEST_SIDE**2 - 1))
        tables = Tables(program.layout, self.own_tables, ("agents", "cells", "bins", "cell_streams"), ranges)
        strategy = f"a lane for each {self.noun}"
        place = member_place(self.own.table.classes[self.own.mask.bit_length() - 1]._declared_as_, self.method)
        for method in program.translations(type(self).visit, self.access):
            try:
                made = turns_in_lanes(method, tables, getattr(world, self.left_over))
            except Obstacle as obstacle:
                program.decisions.append(Decision(strategy, obstacle.place or place, obstacle.cause))
                continue
            program.decisions.append(Decision(strategy, place))
            ir.give_place(made.body, place)
            for function in program.translations(_InLanes.take_turns_in_lanes, self.access):
                function.parameters, function.body = made.parameters, made.body
            answer(program, self, _InLanes.has_lanes, True)


class GridAgentPass(_InLanes, AgentPass):
    own_tables, left_over = ("agents",), "agent_is_left_over"

    def flags(self, world: Any) -> Any:
        return world.agent_is_left_over

    def suits_lanes(self, world: Any) -> bool:
        """The dead and other kinds take up lanes too."""
        return super().suits_lanes(world) and world.count(self.own.mask) >= _FEWEST_LANES_IN_USE * world.top

    def apply_strategies(self, program: "Program", world: Any) -> None:
        answer(program, self, AgentPass.draws_alone, draws_alone(program))
        super().apply_strategies(program, world)


class GridCellPass(_InLanes, CellPass):
    own_tables, left_over = ("cells", "cell_streams"), "cell_is_left_over"

    def flags(self, world: Any) -> Any:
        return world.cell_is_left_over
