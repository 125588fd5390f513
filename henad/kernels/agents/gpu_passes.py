"""Parallel passes on a GPU, where each job is one turn."""

from typing import TYPE_CHECKING, Any

from henad.compiler.library.primitives import call_in_mode, checkpoint, is_read_in
from henad.kernels.access import READING
from henad.kernels.agents.answers import answer, draws_alone
from henad.kernels.agents.passes import AgentPass, CellPass, ParallelPass
from henad.kernels.turns import in_any_order, takes_one_job

if TYPE_CHECKING:
    from henad.compiler.program import Program

UNCHECKED = True


class _OnGpu(ParallelPass):
    def take_snapshots(self, world: Any, rows: int) -> None:
        is_needed = False
        for storage in self.storages:
            is_needed = is_needed or is_read_in(storage.snapshot, self.access)
        for row in in_any_order(rows) if is_needed else ():
            for storage in self.storages:
                if is_read_in(storage.snapshot, self.access):
                    self.copy_to_snapshot(world, storage, row)

    def copy_to_snapshot(self, world: Any, storage: Any, row: int) -> None:
        storage.snapshot[row] = storage.column[row]

    def do_jobs(self, world: Any, first: int, stop: int) -> None:
        for job in range(first, stop):
            checkpoint()
            call_in_mode(self.access, self.take_turn, world, job)
            if takes_one_job():
                return

    def take_turn(self, world: Any, job: int) -> None:
        self.visit(world, job)


class GpuCellPass(_OnGpu, CellPass):
    pass


class GpuAgentPass(_OnGpu, AgentPass):
    def take_turn(self, world: Any, job: int) -> None:
        if self.draws(world):
            call_in_mode(READING, world.start_in_pass, job, self.draws_alone())
        self.visit(world, job)

    def apply_strategies(self, program: "Program", world: Any) -> None:
        answer(program, self, AgentPass.draws_alone, draws_alone(program))


class PassByPlace(GpuAgentPass):
    """A job is a place in the plane's index, so that a warp's threads search together and read the same memory."""

    def take_turn(self, world: Any, job: int) -> None:
        if job < world.count(world.all_kinds):
            super().take_turn(world, int(world.placed_row[job]))

    def copy_to_snapshot(self, world: Any, storage: Any, row: int) -> None:
        storage.snapshot[row] = storage.column[row]
        if row < world.count(world.all_kinds):
            storage.placed[row] = storage.column[world.placed_row[row]]
