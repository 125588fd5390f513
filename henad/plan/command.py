"""The `henad-cli` command that repeats one run of a study on its own."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
    fired = [(action.id, int(tick)) for action in spec.action if (tick := config[f"action.{action.label}"])]
    run = SingleRun(
        params={param.id: config[param.id] for param in schema.model_params},
        seed=seed,
        actions=fired,
        changes=changes_in(spec.change, config),
        warmup=spec.run.warmup,
        stats_every=spec.measure.stats_every,
        streams=spec.seeds.streams,
        device=spec.execution.device,
    )
    return run.command(schema, ticks, model_files)


@dataclass(frozen=True)
class SingleRun:
    """All that decides a run's course. `params` has the text of each value."""

    params: Mapping[str, str]
    seed: int | None
    actions: Sequence[tuple[str, int]]
    changes: Sequence[Change]
    warmup: int
    stats_every: int
    streams: str
    device: str | None

    def command(self, schema: Schema, ticks: int, model_files: Sequence[str]) -> str:
        words = ["henad-cli", *(word for file in model_files for word in ("--models", file)), schema.id]
        for param in schema.model_params:
            if self.params[param.id] != param.text(param.default):
                words += ["--set", f"{param.id}={self.params[param.id]}"]
        words += [word for id, tick in self.actions if tick <= ticks for word in ("--act", f"{id}@{tick}")]
        changes = [change for change in self.changes if (change.tick or 0) <= ticks]
        for change in changes:
            words += ["--change", _flag_text(change, schema)]
        if any(change.when for change in changes):  # which is tested at the study's samples
            warmup = min(self.warmup, ticks)
            words += ["--warmup", str(warmup)] * (warmup > 0)
            words += ["--stats-every", str(self.stats_every)] * (self.stats_every > 1)
            ticks -= warmup
        if self.streams != KEYED:
            words += ["--streams", self.streams]
        if self.device == "gpu":
            words += ["--device", "gpu"]
        words += ["--seed", str(self.seed)] * (self.seed is not None)
        return shlex.join([*words, "--steps", str(ticks), "--export-stats", "run.csv"])


def _flag_text(change: Change, schema: Schema) -> str:
    amount = f"={change.value}" if change.times is None else f"*{number_text(change.times)}"
    if "@" in amount:  # a choice's option, which its index stands for too
        amount = f"={schema.parse(change.param, change.value):.0f}"
    end = (
        "" if change.end_key is None else f"..{change.until}" if change.duration is None else f" for {change.duration}"
    )
    return f"{change.param}{amount}@{change.when or change.tick}{end}"
