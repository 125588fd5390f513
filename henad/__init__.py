"""Experiments on agent-based models. Each name is imported on first use, so that the commands start quickly."""

import importlib
from typing import Any

from henad.version import __version__ as __version__

_MODULES = {
    "henad.errors": ("HenadError", "Refused"),
    "henad.model.base": ("action",),
    "henad.model.params": ("Bool", "Choice", "Float", "Float32", "Int", "UInt32"),
    "henad.model.stats": ("count", "histogram", "scalar", "vector"),
    "henad.model.grid": ("GridModel",),
    "henad.model.agents": ("Agent", "Cell", "Grid", "Plane", "parallel"),
    "henad.model.agent_model": ("AgentModel",),
    "henad.model.network": ("Edge", "NetworkModel", "Node"),
    "henad.model.plain": ("PlainModel",),
    "henad.model.gpu": ("GpuGridModel",),
    "henad.model.data": ("DataFile",),
    "henad.loading.sets": ("ModelSet",),
    "henad.loading.files": ("load_models",),
    "henad.builtin": ("built_in_models",),
    "henad.engine.simulation": ("Simulation",),
    "henad.plan.spec": ("Spec",),
    "henad.explore.library": ("run",),
    "henad.analysis.results": ("load",),
    "henad.checks.check": ("check",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'henad' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
