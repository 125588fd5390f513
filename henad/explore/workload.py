"""Picks an executor's build, and the configs that it is sized by."""

import numpy as np

from henad.engine.executor import Resources, Workload
from henad.errors import HenadError
from henad.model.base import Build, Model, checked_build, device_of
from henad.plan.plan import Plan
from henad.plan.spec import Spec

_FIRST_CONFIGS = 8
_MOST_SIZES = 64


def build_for(model: type[Model], spec: Spec, *, jit: bool = True, strategies: bool = True) -> Build:
    """Raises `HenadError` if the model cannot have the spec's streams or device."""
    device = device_of(model, spec.execution.device)
    if device == "gpu" and (spec.measure.logs or spec.measure.agents):
        raise HenadError("a GPU cannot record logs or agents. Run this study on the CPU, or leave those out")
    return checked_build(model, Build(spec.seeds.streams, jit, strategies, device=device))


def workload_of(model: type[Model], build: Build, plan: Plan, runs: int, resources: Resources) -> Workload:
    plan.require_fit_values()
    if plan.search:
        return Workload(model, build, plan.protocol, runs, _search_sizes(plan), sizes_must_fit=False)
    # Each size costs a build, which is worth it only where a limit has to hold.
    wanted = _MOST_SIZES if resources.memory is not None or model._backend_ == "gpu" else 1
    first = plan.configs(np.arange(min(plan.config_count, _FIRST_CONFIGS))).values
    if not any(plan.varies(id) for id in model.size_params):
        return Workload(model, build, plan.protocol, runs, first[:1], first_configs=first)
    columns = [plan.schema.param_index(id) for id in model.size_params]
    largest = first[:0]
    for configs in plan.all_configs():
        largest = largest_configs(np.concatenate([largest, configs.values]), columns, wanted)
    return Workload(model, build, plan.protocol, runs, largest, first_configs=first)


def largest_configs(values: np.ndarray, columns: list[int], count: int) -> np.ndarray:
    """Configs of distinct sizes: the largest in each size parameter, and those with the largest product."""
    sizes = values[:, columns]
    changes = np.append(True, (sizes[1:] != sizes[:-1]).any(axis=1))
    sizes, rows = np.unique(sizes[changes], axis=0, return_index=True)
    by_product = np.argsort(-np.maximum(sizes, 1).prod(axis=1), kind="stable")[:count]
    chosen = list(dict.fromkeys([*by_product, *(sizes.argmax(axis=0) if count > 1 else ())]))
    largest: np.ndarray = values[changes][rows[chosen]]
    return largest


def _search_sizes(plan: Plan) -> np.ndarray:
    """The two far corners of the space."""
    assert plan.search is not None
    corners = plan.base_configs(2)
    for factor in plan.search.space:
        values = factor.decode(np.linspace(0, 1, 4096))
        corners.column(factor.target)[:] = values.min(), values.max()
    return corners.values
