"""The built-in models. A file here holds the model whose id is its name, and is imported when that is asked for."""

import functools
import importlib
import pkgutil

from henad.loading.sets import ModelSet
from henad.model.base import Model

# Henad's ten come first, in its order. Those without a file are in `gpu`.
_FIRST = (
    *("sir", "boids", "game_of_life", "ants", "virus_network", "team_assembly"),
    *("gpu_game_of_life", "gpu_sir", "gpu_boids", "gpu_ants"),
)


def built_in_models() -> ModelSet:
    """The models that come with henad, by id. Each is imported when it is first used."""
    files = [module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg]
    models = ModelSet()
    for id in dict.fromkeys([*_FIRST, *files]):
        models.add(id, functools.partial(_load, id, id if id in files else "gpu"))
    return models


def _load(id: str, module: str) -> type[Model]:
    names = vars(importlib.import_module(f"{__name__}.{module}"))
    [model] = (value for value in names.values() if isinstance(value, type) and vars(value).get("id") == id)
    return model
