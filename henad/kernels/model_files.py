"""Loads users' files. Where a declaration is wrong, the mistakes in the rules are reported with it."""

import os

from henad.loading.files import load_declared, load_sources, loaded_from
from henad.loading.sets import ModelSet
from henad.model.base import Build, Model
from henad.model.misplaced import tolerating_misplaced


def load_models(*paths: str | os.PathLike[str]) -> ModelSet:
    """The models that these Python files define. Each call reads the files anew.

    A file can import the modules beside it. They are kept apart from those of other files, and from `sys.path`.

    Raises:
        ModelError: If a file cannot be read or run, or defines no model.
    """
    return load_declared(paths, _check_rules)


def load_again(model: type[Model]) -> type[Model]:
    """A model of `load_models` with new module variables, from the source as it was then."""
    path = loaded_from(model)
    assert path and model._snapshot_
    with tolerating_misplaced():
        return load_sources(model._snapshot_, path, _check_rules)[model.id]


def _check_rules(model: type[Model]) -> None:
    from henad.kernels.opening import compiled_model
    from henad.model.agent_model import AgentModel
    from henad.model.grid import GridModel

    if issubclass(model, GridModel | AgentModel):
        compiled_model(model, Build())
