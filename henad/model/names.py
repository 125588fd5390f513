"""The names that a model declares must be usable on a command line and as columns of the tables."""

import re

from henad.errors import ModelError
from henad.model.mistakes import Mistakes
from henad.model.schema import Schema

# The columns that stand beside the parameters in the tables of a sweep or a search.
_BESIDE_PARAMETERS = {
    *("run_id", "config_id", "block", "rep", "seed", "run_key", "status", "stop_reason", "ticks", "population"),
    *("build_ms", "wall_ms", "steps_per_s", "note", "runs", "ok", "failed"),
    *("candidate_id", "batch", "origin", "first_parent_id", "second_parent_id", "reevaluated_id", "replicate_offset"),
    *("replicates", "objective", "pooled_objective", "pooled_replicates", "pooled_failed", "evaluations"),
    *("rank", "first_batch"),
}
_BESIDE_STATS = {"run_id", "tick"}


def check_names(model: type, schema: Schema, noted: Mistakes) -> None:
    for id in (*(param.id for param in schema.params), *(action.id for action in schema.actions)):
        if not id.isidentifier():
            noted.note(f"'{id}' cannot be given on a command line; use letters, digits and underscores", model, id)
    for id in (param.id for param in schema.params if param.id in _BESIDE_PARAMETERS):
        noted.note(f"the tables have a column '{id}' of their own, so the parameter needs another name", model, id)
    if not schema.stats:
        noted.note('it reports nothing; declare stats, such as stats = {"Burning": henad.count(FIRE)}', model, "stats")
    taken: set[str] = set()
    for stat in schema.stats:
        label, names = stat.label, {stat.label, *stat.columns}
        with noted.at(model, "stats", label):
            if not label or label != label.strip() or not label.isprintable() or label[-1] in "<>=!":
                raise ModelError(f"the stat label {label!r} must be one line, with no space or comparator at its ends")
            if label in _BESIDE_STATS:
                raise ModelError(f"the tables have a column '{label}' of their own, so the stat needs another label")
            if not is_color(stat.color):
                raise ModelError(f"the colour of stat '{label}' must be four whole numbers from 0 to 255: (r, g, b, a)")
            if names & taken:
                raise ModelError(f"two stats have a column '{min(names & taken)}'")
        taken |= names


def is_engines_name(name: str) -> bool:
    return bool(re.fullmatch(r"_[^_](.*[^_])?_", name))


def require_authors_name(owner: type, name: str) -> None:
    if is_engines_name(name):
        raise ModelError(f"henad names its own members _like_this_, so {owner.__name__}.{name} needs another name")


def is_color(color: object) -> bool:
    return (
        isinstance(color, tuple | list)
        and len(color) == 4
        and all(isinstance(channel, int) and 0 <= channel <= 255 for channel in color)
    )
