"""Opens the device and translates the rule, each of which takes about a second."""

from concurrent.futures import ThreadPoolExecutor

from henad.engine.executor import Resources
from henad.engine.gpu.adapters import Device, open_device
from henad.engine.gpu.rules.arithmetic import arithmetic_of
from henad.errors import HenadError
from henad.kernels.gpu.rule import GpuRule, gpu_rule
from henad.model.base import Build, Model, checked_build


def open_rule(model: type[Model], build: Build, resources: Resources) -> tuple[GpuRule, Device]:
    checked_build(model, build)
    with ThreadPoolExecutor(1) as pool:
        opening = pool.submit(_exact_device, resources)
        return gpu_rule(model, build), opening.result()


def _exact_device(resources: Resources) -> Device:
    device = open_device(resources.gpu_adapter, resources.require_gpu)
    if not device.adapter.has_doubles:
        raise HenadError(f"adapter '{device.adapter.name}' has no 64-bit floats, which every Python rule needs")
    if differences := arithmetic_of(device).differences:
        raise HenadError(
            f"adapter '{device.adapter.name}' does not give the CPU's numbers; update its driver, or run on the CPU"
            + "".join(f"\n  {each}" for each in differences)
        )
    return device
