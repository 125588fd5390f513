"""Opens the device and translates the rule, each of which takes about a second."""

from concurrent.futures import ThreadPoolExecutor

from henad.engine.executor import Resources
from henad.engine.gpu.adapters import Device, open_device
from henad.kernels.gpu.rule import GpuRule, gpu_rule
from henad.model.base import Build, Model, checked_build


def open_rule(model: type[Model], build: Build, resources: Resources) -> tuple[GpuRule, Device]:
    checked_build(model, build)
    with ThreadPoolExecutor(1) as pool:
        opening = pool.submit(open_device, resources.gpu_adapter, resources.require_gpu)
        rule = gpu_rule(model, build)
        rule.prepare()
        return rule, opening.result()
