"""Opens the executor or the stepper that suits a model. Each is imported only when it is needed."""

from collections.abc import Sequence

from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.stepper import Stepper
from henad.model.base import Build, Model


def open_executor(workload: Workload, resources: Resources, cancel: Cancel) -> Executor:
    if workload.model._backend_ == "gpu":
        from henad.engine.gpu.executor import GpuExecutor

        return GpuExecutor(workload, resources, cancel)
    if workload.model._holds_gil_ and workload.build.jit:
        from henad.engine.processes import ProcessExecutor

        return ProcessExecutor(workload, resources, cancel)
    from henad.engine.threads import ThreadExecutor

    return ThreadExecutor(workload, resources, cancel)


def open_stepper(model: type[Model], build: Build, actions: Sequence[int], resources: Resources) -> Stepper:
    """`actions` holds the model's index of each scheduled action."""
    if model._backend_ == "gpu":
        from henad.engine.gpu.stepper import GpuStepper

        return GpuStepper(model, build, actions, resources)
    from henad.engine.lane import Lane

    return Lane(model, build, actions, resources.workers)
