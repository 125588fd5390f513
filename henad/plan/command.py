"""The `henad-cli` command that repeats one run of a study on its own."""

import shlex
from collections.abc import Mapping, Sequence

from henad.model.base import KEYED
from henad.model.schema import Schema
from henad.plan.changes import changes_in
from henad.plan.spec import Spec
from henad.plan.spec_tables import Change
from henad.text import number_text


def repeat_command(
    spec: Spec, schema: Schema, config: Mapping[str, str], seed: int, ticks: int, model_files: Sequence[str] = ()
) -> str:
    """Quoted for a POSIX shell. `config` holds the run's config cells by column, and `ticks` the tick it ended on."""
    words = ["henad-cli", *(word for file in model_files for word in ("--models", file)), schema.id]
    for param in schema.model_params:
        if config[param.id] != param.text(param.default):
            words += ["--set", f"{param.id}={config[param.id]}"]
    for action in spec.action:
        if (tick := config[f"action.{action.label}"]) and int(tick) <= ticks:
            words += ["--act", f"{action.id}@{tick}"]
    changes = [change for change in changes_in(spec.change, config) if (change.tick or 0) <= ticks]
    for change in changes:
        words += ["--change", _flag_text(change, schema)]
    if any(change.when for change in changes):  # which is tested at the study's samples
        warmup = min(spec.run.warmup, ticks)
        words += ["--warmup", str(warmup)] * (warmup > 0)
        words += ["--stats-every", str(spec.measure.stats_every)] * (spec.measure.stats_every > 1)
        ticks -= warmup
    if spec.seeds.streams != KEYED:
        words += ["--streams", spec.seeds.streams]
    if spec.execution.device == "gpu":
        words += ["--device", "gpu"]
    words += ["--seed", str(seed), "--steps", str(ticks), "--export-stats", "run.csv"]
    return shlex.join(words)


def _flag_text(change: Change, schema: Schema) -> str:
    amount = f"={change.value}" if change.times is None else f"*{number_text(change.times)}"
    if "@" in amount:  # a choice's option, which its index stands for too
        amount = f"={schema.parse(change.param, change.value):.0f}"
    end = (
        "" if change.end_key is None else f"..{change.until}" if change.duration is None else f" for {change.duration}"
    )
    return f"{change.param}{amount}@{change.when or change.tick}{end}"
