"""Opens the executor or the stepper that suits a model. Each is imported only when it is needed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.stepper import Stepper
from henad.errors import Place
from henad.model.base import Build, Model, checked_build, schema_of
from henad.model.gpu import GpuModel

GpuMaths = dict[str, Place | None]


def gpu_maths(model: type[Model], build: Build, *, acts: bool = False, opening: Resources | None = None) -> GpuMaths:
    """By name, a line of each function whose last bit can differ from the CPU's in this build. It needs no adapter.

    Raises `HenadError` for a rule that a GPU cannot run. Its actions count only if it `acts`. A caller that is about
    to run it names the GPU that it is `opening`, which then overlaps with the translation.
    """
    if checked_build(model, build).device != "gpu" or model._backend_ == "gpu":
        return {}
    from henad.engine.gpu.adapters import open_device
    from henad.kernels.gpu.rule import gpu_rule

    with ThreadPoolExecutor(1) as pool:
        if opening:  # any error comes again where the device is needed
            pool.submit(open_device, opening.gpu_adapter, opening.require_gpu)
        rule = gpu_rule(model, build)
        if opening:
            rule.prepare()
    if acts:
        rule.refuse_actions()
    return dict(sorted(rule.inexact.items()))


def open_executor(workload: Workload, resources: Resources, cancel: Cancel) -> Executor:
    if not workload.protocol.fits:
        return _executor_of_model(workload, resources, cancel)
    from henad.engine.fit_params import FitParamsExecutor
    from henad.engine.scoring import ScoringExecutor

    schema = schema_of(workload.model)
    sizes, first = (
        None if values is None else values[:, : len(schema.params)].copy()
        for values in (workload.sizes, workload.first_configs)
    )
    assert sizes is not None
    inner = _executor_of_model(replace(workload, sizes=sizes, first_configs=first), resources, cancel)
    if workload.protocol.fit_params:
        inner = FitParamsExecutor(inner, schema, workload.protocol, cancel)
    return ScoringExecutor(inner, schema, workload.protocol)


def _as_it_runs(model: type[Model], build: Build) -> tuple[type[Model], Build]:
    """No option of a build applies to a GPU model, even to one that is a compiled rule."""
    if issubclass(model, GpuModel) and model._rule_:
        checked_build(model, build)
        return model._rule_, Build(device="gpu")
    return model, build


def _executor_of_model(workload: Workload, resources: Resources, cancel: Cancel) -> Executor:
    model, build = _as_it_runs(workload.model, workload.build)
    workload = replace(workload, model=model, build=build)
    if workload.model._backend_ == "gpu":
        from henad.engine.gpu.shader_executor import ShaderExecutor

        return ShaderExecutor(workload, resources, cancel)
    if workload.build.device == "gpu":
        from henad.engine.gpu.rules.executor import RuleExecutor

        return RuleExecutor(workload, resources, cancel)
    if workload.model._holds_gil_ and workload.build.jit:
        from henad.engine.processes import ProcessExecutor

        return ProcessExecutor(workload, resources, cancel)
    if workload.model._holds_gil_:
        from henad.engine.in_process import InProcessExecutor

        return InProcessExecutor(workload, resources, cancel)
    from henad.engine.threads import ThreadExecutor

    return ThreadExecutor(workload, resources, cancel)


def open_stepper(model: type[Model], build: Build, actions: Sequence[int], resources: Resources) -> Stepper:
    """`actions` holds the model's index of each scheduled action."""
    model, build = _as_it_runs(model, build)
    if model._backend_ == "gpu":
        from henad.engine.gpu.stepper import GpuStepper

        return GpuStepper(model, build, actions, resources)
    if build.device == "gpu":
        from henad.engine.gpu.rules.stepper import RuleStepper

        return RuleStepper(model, build, actions, resources)
    from henad.engine.lane import Lane

    return Lane(model, build, actions, resources.workers)
