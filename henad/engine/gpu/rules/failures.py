"""Words the failures of which a GPU knows only the line."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from henad.engine.faults import Fault
from henad.engine.gpu.faults import gpu_fault
from henad.engine.gpu.messages import GpuError
from henad.engine.gpu.rules.host import limit_time
from henad.engine.lane import Lane
from henad.errors import Place
from henad.kernels.gpu.rule import GpuRule
from henad.plan.runs import Status


def gpu_limit(cause: str, place: Place | None, is_building: bool) -> Fault:
    """For what the CPU might have gone on with."""
    line = f" ({Path(place.file).name}:{place.line})" if place else ""
    return gpu_fault(GpuError(f"{cause}{line}; run it on the CPU"), building=is_building)


def too_large(size: int, is_building: bool) -> Fault:
    return gpu_limit(f"the run needs {size:,} bytes, which is more than a buffer holds", None, is_building)


class CpuWitness:
    """Repeats a run on the CPU as far as its failure, to learn the message."""

    def __init__(
        self, rule: GpuRule, actions: list[int], timeout_s: float | None, cancelled: Callable[[], bool]
    ) -> None:
        self._lane = Lane(rule.model, replace(rule.build, device="cpu"), actions)
        self._timeout_s, self._cancelled = timeout_s, cancelled

    def worded(self, known: Fault, tick: int, repeat: Callable[[Lane], object]) -> Fault:
        """A rule with inexact maths may take another course there. `known` then has to do."""
        limit_time(self._lane, self._timeout_s, self._cancelled)
        try:
            repeat(self._lane)
        except Fault as fault:
            return fault if self._lane.tick == tick and fault.status != Status.TIMED_OUT else known
        return known
