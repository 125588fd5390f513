"""Some of a pass's methods stand in for answers that are known only once all is translated."""

from typing import TYPE_CHECKING, Any

from henad.compiler import ir
from henad.compiler.strategies import write_cases
from henad.kernels.agents.passes import AgentPass, EventPass, ParallelPass, SequentialPass
from henad.kernels.agents.world.streams import Streams

if TYPE_CHECKING:
    from henad.compiler.program import Program


def answer(program: "Program", asker: ParallelPass, question: Any, truth: bool) -> None:
    for function in program.translations(question, asker.access):
        write_cases(function, [], ir.Literal("bool", truth))


def draws_alone(program: "Program") -> bool:
    """Only a pass that draws asks that."""
    steps = ir.reachable(program.translations(SequentialPass.open) + program.translations(EventPass.open))
    is_used_in_steps = set(steps).intersection(program.translations(Streams.start_agent))
    return len(program.translations(AgentPass.draws_alone)) == 1 and not is_used_in_steps
