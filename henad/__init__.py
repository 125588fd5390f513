"""Experiments on agent-based models. Each name is imported on first use, so that the commands start quickly."""

import importlib
from typing import TYPE_CHECKING, Any

from henad.version import __version__ as __version__

_MODULES = {
    "henad.errors": ("HenadError", "Refused"),
    "henad.model.base": ("action", "python"),
    "henad.model.params": ("Bool", "Choice", "Float", "Float32", "Int", "UInt32"),
    "henad.model.stats": ("count", "histogram", "incidence", "scalar", "vector"),
    "henad.model.grid": ("Cells", "GridModel"),
    "henad.model.rng": ("Rng",),
    "henad.model.selection": ("Selection",),
    "henad.model.agents": ("Agent", "Cell", "Grid", "Plane", "parallel"),
    "henad.model.agent_model": ("AgentModel",),
    "henad.model.events": ("Event",),
    "henad.model.labels": ("Labels",),
    "henad.model.logs": ("Log",),
    "henad.model.network": ("Edge", "NetworkModel", "Node"),
    "henad.model.plain": ("PlainModel",),
    "henad.model.gpu": ("GpuGridModel",),
    "henad.model.data": ("DataFile",),
    "henad.model.table": ("Table",),
    "henad.model.graph": ("Graph",),
    "henad.loading.sets": ("ModelSet",),
    "henad.kernels.model_files": ("load_models",),
    "henad.builtin": ("built_in_models",),
    "henad.engine.simulation": ("Simulation",),
    "henad.plan.spec": ("Spec",),
    "henad.explore.library": ("run",),
    "henad.report.notebook": ("load",),
    "henad.app.watch.notebook": ("watch",),
    "henad.checks.check": ("check",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if TYPE_CHECKING:  # the same names, for editors
    from henad.app.watch.notebook import watch as watch
    from henad.builtin import built_in_models as built_in_models
    from henad.checks.check import check as check
    from henad.engine.simulation import Simulation as Simulation
    from henad.errors import HenadError as HenadError
    from henad.errors import Refused as Refused
    from henad.explore.library import run as run
    from henad.kernels.model_files import load_models as load_models
    from henad.loading.sets import ModelSet as ModelSet
    from henad.model.agent_model import AgentModel as AgentModel
    from henad.model.agents import Agent as Agent
    from henad.model.agents import Cell as Cell
    from henad.model.agents import Grid as Grid
    from henad.model.agents import Plane as Plane
    from henad.model.agents import parallel as parallel
    from henad.model.base import action as action
    from henad.model.base import python as python
    from henad.model.data import DataFile as DataFile
    from henad.model.events import Event as Event
    from henad.model.gpu import GpuGridModel as GpuGridModel
    from henad.model.graph import Graph as Graph
    from henad.model.grid import Cells as Cells
    from henad.model.grid import GridModel as GridModel
    from henad.model.labels import Labels as Labels
    from henad.model.logs import Log as Log
    from henad.model.network import Edge as Edge
    from henad.model.network import NetworkModel as NetworkModel
    from henad.model.network import Node as Node
    from henad.model.params import Bool as Bool
    from henad.model.params import Choice as Choice
    from henad.model.params import Float as Float
    from henad.model.params import Float32 as Float32
    from henad.model.params import Int as Int
    from henad.model.params import UInt32 as UInt32
    from henad.model.plain import PlainModel as PlainModel
    from henad.model.rng import Rng as Rng
    from henad.model.selection import Selection as Selection
    from henad.model.stats import count as count
    from henad.model.stats import histogram as histogram
    from henad.model.stats import incidence as incidence
    from henad.model.stats import scalar as scalar
    from henad.model.stats import vector as vector
    from henad.model.table import Table as Table
    from henad.plan.spec import Spec as Spec
    from henad.report.notebook import load as load
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'henad' has no attribute '{name}'")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
