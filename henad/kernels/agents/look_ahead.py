"""A parallel pass on a plane, in two stages. `compiler/strategies/lanes` explains them."""

from collections.abc import Iterable
from typing import Any

from henad.compiler.library.primitives import call_in_mode, checkpoint, look_ahead
from henad.compiler.marks import expanded
from henad.kernels.agents.passes import AgentPass

UNCHECKED = True


def _visit(turns: AgentPass, world: Any, row: int) -> None:
    if not world.shared_streams:
        world.start_agent(row)  # the first stage has no chunks
    AgentPass.visit(turns, world, row)


class ReplayedPass(AgentPass):
    """The second stage, in row order."""

    @expanded
    def call(self, part: str, world: Any, *arguments: int) -> Any:
        columns = type(world).records, type(world).placed_row
        return look_ahead(part, _visit, (self, world), world.lanes, *columns, *arguments)

    def open(self, world: Any) -> int:
        return self.jobs(world)

    def visit(self, world: Any, row: int) -> None:
        self.call("replay", world, row)

    def close(self, world: Any) -> None:
        if self.is_timed(world):
            world.end_timed_pass()
        super().close(world)

    def is_timed(self, world: Any) -> Any:
        return call_in_mode(self.access, self.call, "may_be_slower", world)


class LookAheadPass:
    """The first stage, in the order of the bins."""

    def __init__(self, turns: ReplayedPass) -> None:
        self.turns = turns

    def open(self, world: Any) -> int:
        turns = self.turns
        jobs = AgentPass.open(turns, world)
        size = call_in_mode(turns.access, turns.call, "record_size", world)
        if not size:
            return 0
        world.clear_records(size * world.top)
        return 0 if turns.is_timed(world) and not world.begin_timed_pass() else jobs

    def work(self, world: Any, first: int, stop: int) -> None:
        for start, end in world.groups(first * world.chunk_size, stop * world.chunk_size):
            checkpoint(True)
            call_in_mode(self.turns.access, self.turns.call, "record", world, start, end)

    def close(self, world: Any) -> None:
        pass


def with_first_stages(passes: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(
        stage for each in passes for stage in ((LookAheadPass(each), each) if type(each) is ReplayedPass else (each,))
    )
