"""A parallel pass over nodes, with the parts that strategies write once all is translated."""

from typing import TYPE_CHECKING, Any

from henad.compiler import ir
from henad.compiler.backends import native
from henad.compiler.passes.flow import Flow
from henad.compiler.strategies import write_cases
from henad.compiler.strategies.lanes.turns import Columns, write_turns
from henad.kernels.agents.answers import answer, draws_alone
from henad.kernels.agents.passes import AgentPass

if TYPE_CHECKING:
    from henad.compiler.program import Program

UNCHECKED = True
LANES = native.vector_bytes() // 2  # four registers of 64-bit numbers, whose latencies overlap


class NodePass(AgentPass):
    def run_chunk(self, world: Any, first: int, stop: int) -> None:
        size = LANES if self.has_lanes() else stop - first
        for start in range(first, stop, size):
            if not (self.has_lanes() and start + LANES <= stop and self.take_turns_in_lanes(world, start)):
                super().run_chunk(world, start, min(start + size, stop))

    def has_lanes(self) -> bool:
        return False

    def take_turns_in_lanes(self, world: Any, first: int) -> bool:
        """As the strategy writes it, it may decline, and has then changed nothing."""
        for row in range(first, first + LANES):
            self.take_turn(world, row)
        return True

    def take_turn(self, world: Any, row: int) -> None:
        if self.draws(world) and not world.shared_streams:
            world.start_in_pass(row, self.draws_alone())
        self.visit(world, row)

    def apply_strategies(self, program: "Program", world: Any) -> None:
        is_alone = draws_alone(program)
        answer(program, self, AgentPass.draws_alone, is_alone)
        own = frozenset(column.word for column in program.layout.table(self.table))
        columns = Columns(own, {world.passing_neighbours.word}, {world.states.word} if is_alone else set())
        for turn in program.translations(NodePass.take_turn, self.access):
            (group,) = program.translations(NodePass.take_turns_in_lanes, self.access)
            program.decisions.append(decision := write_turns(group, turn, LANES, columns))
            answer(program, self, NodePass.has_lanes, not decision.obstacle)
            self._spare_snapshots(program, turn)

    def _spare_snapshots(self, program: "Program", turn: ir.Function) -> None:
        """Counts may have taken the place of all reads of a field."""
        words = set()
        for function in ir.reachable([turn]):
            flow = Flow(function)
            loads = (op for op in map(flow.made_by.get, flow.needed) if isinstance(op, ir.Op) and op.name == "load")
            words |= {op.detail.offset // 8 for op in loads if op.detail.region.startswith("state ")}
        are_read = (any(kept and kept.word in words for kept in (each.snapshot, each.small)) for each in self.storages)
        cases = [(ir.Body(), ir.Literal("bool", is_read)) for is_read in are_read]
        for function in program.translations(AgentPass.reads_snapshot, self.access):
            write_cases(function, cases, ir.TRUE)
