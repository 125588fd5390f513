"""The `henad-cli` command that repeats one run of a study on its own."""

import shlex
from collections.abc import Mapping, Sequence

from henad.model.base import KEYED
from henad.model.schema import Schema
from henad.plan.spec import Spec


def repeat_command(
    spec: Spec, schema: Schema, config: Mapping[str, str], seed: int, ticks: int, model_files: Sequence[str] = ()
) -> str:
    """Quoted for a POSIX shell. `config` holds the run's config cells by column, and `ticks` the tick it ended on."""
    words = ["henad-cli", *(word for file in model_files for word in ("--models", file)), schema.id]
    for param in schema.params:
        if config[param.id] != param.text(param.default):
            words += ["--set", f"{param.id}={config[param.id]}"]
    for action in spec.action:
        if int(config[f"action.{action.label}"]) <= ticks:
            words += ["--act", f"{action.id}@{config[f'action.{action.label}']}"]
    if spec.seeds.streams != KEYED:
        words += ["--streams", spec.seeds.streams]
    if spec.execution.device == "gpu":
        words += ["--device", "gpu"]
    words += ["--seed", str(seed), "--steps", str(ticks), "--export-stats", "run.csv"]
    return shlex.join(words)
