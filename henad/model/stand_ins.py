"""Replaces wrong declarations in a file that is refused anyway, so that the mistakes in its rules can be found too."""

import sys
from types import FunctionType
from typing import Any

from henad.errors import Place
from henad.model.agent_model import AgentModel
from henad.model.agents import Agent
from henad.model.authors import authors_members, own_annotations
from henad.model.base import Model, settings_of
from henad.model.params import Param
from henad.model.places import member_place
from henad.model.stats import count

# Whether a rule compiles does not depend on their values.
_NEUTRAL_SETTINGS = ("palette", "cell_palette", "edge_palette", "max_agents", "max_edges", "chunk_size")


def stand_in(model: type[Model], wrong: set[Place]) -> set[Place]:
    """Replace those declarations at the `wrong` places that no rule's types depend on, and give their places."""
    replaced = set()

    def is_wrong(owner: type, name: str, entry: str | None = None) -> bool:
        # A class from elsewhere outlives the file.
        if "__snapshot__" in vars(sys.modules[owner.__module__]) and (at := member_place(owner, name, entry)) in wrong:
            replaced.add(at)
            return True
        return False

    if is_wrong(model, "id"):
        model.id = "model"
    if isinstance(model.stats, dict):
        sound = {label: stat for label, stat in model.stats.items() if not is_wrong(model, "stats", label)}
        if len(sound) < len(model.stats):
            model.stats = sound or {"Count": count(Agent if issubclass(model, AgentModel) else 0)}
    for name, member in authors_members(model).items():
        inherited = getattr(super(model, model), name, None)
        if member is inherited and isinstance(member, Param):  # its new default was refused
            is_wrong(model, name)
    if issubclass(model, AgentModel):
        for owner in _classes_of(model):
            settings = settings_of(owner)
            for name, member in authors_members(owner).items():
                if isinstance(member, Param | FunctionType | property):
                    continue
                if name in settings and name in _NEUTRAL_SETTINGS and is_wrong(owner, name):
                    setattr(owner, name, next(vars(base)[name] for base in owner.__mro__[::-1] if name in vars(base)))
                elif name not in settings and _is_annotated(owner, name) and is_wrong(owner, name):
                    setattr(owner, name, None)  # as for a field without a default
    return replaced


def _is_annotated(owner: type, name: str) -> bool:
    return any(name in own_annotations(base) for base in owner.__mro__)


def _classes_of(model: Any) -> list[type]:
    kinds = model.agents if isinstance(model.agents, list | tuple) else ()
    named = (model, *kinds, getattr(model.space, "cell", None), getattr(model, "edge", None))
    return [each for each in named if isinstance(each, type)]
