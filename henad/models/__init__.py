"""The built-in models."""

import functools
import pkgutil

from henad.model.sets import ModelSet

_CLASSES = {
    "sir": "sir:Sir",
    "boids": "boids:Boids",
    "game_of_life": "game_of_life:GameOfLife",
    "ants": "ants:Ants",
    "virus_network": "virus_network:VirusNetwork",
    "team_assembly": "team_assembly:TeamAssembly",
    "gpu_game_of_life": "gpu:GpuGameOfLife",
    "gpu_sir": "gpu:GpuSir",
    "gpu_boids": "gpu:GpuBoids",
    "gpu_ants": "gpu:GpuAnts",
}


def built_in_models() -> ModelSet:
    models = ModelSet()
    for id, path in _CLASSES.items():
        models.add(id, functools.partial(pkgutil.resolve_name, f"{__name__}.{path}"))
    return models
