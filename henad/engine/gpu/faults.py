"""What the device and the shaders report, as the faults of runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from henad.engine.faults import Fault, fault_of, panic_note
from henad.engine.gpu.messages import GpuError
from henad.engine.gpu.shader import one_line
from henad.errors import Refused
from henad.plan.runs import Status

# By the codes of prelude.wgsl.
_REPORTS = {
    1: GpuError("a thread needed more than the 65535 loop turns of a software adapter"),
    2: "a cell was set to a value that is none of the model's states",
    3: "init or an action looked at a neighbour, which only step can do",
}


def reported_fault(code: int, *, building: bool) -> Fault:
    """The fault that a shader reported for one run."""
    report = _REPORTS[code]
    if isinstance(report, GpuError):
        return gpu_fault(report, building=building)
    return Fault(Status.PANICKED, panic_note(str(report), None, building=building))


def gpu_fault(error: GpuError | Refused, *, building: bool) -> Fault:
    if isinstance(error, Refused):
        return fault_of(error, building=building)
    phase = "building the model" if building else "stepping the simulation"
    return Fault(Status.GPU_ERROR, f"while {phase}, the GPU reported: {one_line(str(error))}")


@contextmanager
def as_faults(*, building: bool = False) -> Iterator[None]:
    try:
        yield
    except (GpuError, Refused) as error:
        raise gpu_fault(error, building=building) from None
