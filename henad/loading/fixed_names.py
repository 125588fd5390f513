"""The names under which a digest knows this package's objects and Python's. Changing one changes users' run keys."""

# Where version 0.2.0 defined each, whether or not it is still there.
_NAMES_BY_MODULE = {
    "henad.analysis.results": "load",
    "henad.engine.simulation": "Simulation",
    "henad.errors": "HenadError ModelError Refused ShapeError",
    "henad.explore.library": "run",
    "henad.model.agents.declare": "Agent AgentModel Cell Grid Plane parallel",
    "henad.model.base": "Model action",
    "henad.model.data": "DataFile",
    "henad.model.gpu": "GpuGridModel",
    "henad.model.grid": "GridModel",
    "henad.model.loading": "load_models",
    "henad.model.network.declare": "Edge NetworkModel Node",
    "henad.model.params": "Bool Choice Float Float32 Int UInt32",
    "henad.model.plain": "PlainModel",
    "henad.model.sets": "ModelSet",
    "henad.model.stats": "Count Stat count histogram scalar vector",
    "henad.models": "built_in_models",
    "henad.plan.spec": "Spec",
    "henad.study.check": "check",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}


def fixed_module(module: str, qualified_name: str) -> str:
    """What stands for an object's module. Ours that are newer than the table all count as `henad`'s."""
    if not (qualified_name and module.startswith("henad.")):
        return module
    return _MODULES.get(qualified_name.partition(".")[0], "henad")


# What we put into a model's class, with the name that version 0.2.0 gave it there.
_MEMBERS = {"_added_": "_added", "_stream_schemes_": "stream_schemes"}


def fixed_member(name: str) -> str:
    return _MEMBERS.get(name, name)


# What later versions of Python have renamed, with its name in 3.11.
_PYTHONS_MODULES = {"pathlib._local": "pathlib"}
_PYTHONS_NAMES = {
    ("collections", "_tuplegetter"): ("_collections", "_tuplegetter"),
    ("typing", "_TypedCacheSpecialForm"): ("typing", "_LiteralSpecialForm"),
}


def pythons_name(module: str, qualified_name: str) -> tuple[str, str]:
    return _PYTHONS_NAMES.get((module, qualified_name), (_PYTHONS_MODULES.get(module, module), qualified_name))
