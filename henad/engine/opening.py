"""Opens the executor or the stepper that suits a model. Each is imported only when it is needed."""

from collections.abc import Sequence

from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.stepper import Stepper
from henad.model.base import Build, Model


def open_executor(workload: Workload, resources: Resources, cancel: Cancel) -> Executor:
    if workload.model._backend_ == "gpu":
        from henad.engine.gpu.shader_executor import ShaderExecutor

        return ShaderExecutor(workload, resources, cancel)
    if workload.build.device == "gpu":
        from henad.engine.gpu.rules.executor import RuleExecutor

        return RuleExecutor(workload, resources, cancel)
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
    if build.device == "gpu":
        from henad.engine.gpu.rules.stepper import RuleStepper

        return RuleStepper(model, build, actions, resources)
    from henad.engine.lane import Lane

    return Lane(model, build, actions, resources.workers)
