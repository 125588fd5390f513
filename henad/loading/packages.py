"""The installed packages that a model's results depend on."""

import functools
import importlib.metadata
import re
import sys
from collections.abc import Mapping

from henad.loading.identity import reach_of
from henad.model.base import Model, is_built_in
from henad.model.schema import Backend

_ENGINE = {"cpu": ("llvmlite", "numba", "numpy"), "gpu": ("llvmlite", "numba", "numpy", "wgpu")}


def packages_of(model: type[Model], device: Backend) -> dict[str, str]:
    """The version of each package that the engine computes with, that the model imports, or that those require."""
    found = set(_ENGINE[device])
    pending = [name for module in _imported(model) - found for name in _providers(module)]
    # An optional requirement, such as Mesa's networkx, counts where it is in use.
    pending += [name for package in pending for name in _requirements(package, optional=True) if name in sys.modules]
    for package in pending:  # which grows
        if package not in found and package != "henad" and installed_version(package):
            found.add(package)
            pending += _requirements(package, optional=False)
    return {package: installed_version(package) for package in sorted(found)}


@functools.cache
def installed_version(package: str) -> str:
    """Empty if it is not installed. Cached, since a process keeps the version that it has imported."""
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return ""


def _imported(model: type[Model]) -> set[str]:
    """The top-level names of the libraries that a user's model names."""
    if is_built_in(model):
        return set()
    modules = {model.__module__, *reach_of(model).named_modules}
    modules |= model._snapshot_.library_imports() if model._snapshot_ else set()
    tops = {module.partition(".")[0] for module in modules} - {"", "__main__", *sys.stdlib_module_names}
    own = model._snapshot_.module_name if model._snapshot_ else lambda top: None
    return {top for top in tops if not (top == "henad" or top.startswith("henad_model_") or own(top))}


def _providers(module: str) -> list[str]:
    """Most packages are named as their module is, which spares a look at every installed one."""
    return [_normalised(name) for name in ([module] if installed_version(module) else _by_module().get(module, ()))]


@functools.cache
def _by_module() -> Mapping[str, list[str]]:
    return importlib.metadata.packages_distributions()


@functools.cache
def _requirements(package: str, *, optional: bool) -> list[str]:
    lines = (line for line in importlib.metadata.requires(package) or () if ("extra ==" in line) == optional)
    return [_normalised(re.split(r"[^\w.-]", line)[0]) for line in lines]


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
