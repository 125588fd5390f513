"""Rebuilds one run of a study, checks it against its row, and draws it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from henad.durable import replacing
from henad.engine.executor import Resources
from henad.engine.faults import Fault
from henad.engine.picture import draw
from henad.errors import HenadError
from henad.explore.recompute import UNREPEATABLE, StoredSeries, compare_again, executor_for
from henad.explore.single import Setup
from henad.loading.input_files import files_read_by
from henad.model.data import DataFile
from henad.plan.changes import RunChanges, changes_in
from henad.plan.command import repeat_command
from henad.plan.runs import Status
from henad.plan.spec import Spec
from henad.store.exports import require_no_input, require_replaceable
from henad.store.manifest import read_manifest
from henad.store.origins import present_origin, unchecked
from henad.store.stored import Source, stored_runs
from henad.study.stored_model import ModelChoice, build_of, model_of

_FRAME_MS = 80


class StoredRun:
    """A row of a directory's `runs.csv`, with the model that computed it.

    Attributes:
        files: Those that were loaded for the model.
        config: The row's config cells by column.
        ticks: The tick that it ended on.
    """

    def __init__(self, directory: Path, run_id: int, choice: ModelChoice) -> None:
        self.manifest, self._source = read_manifest(directory), Source(directory)
        for stored in stored_runs(self._source, self.manifest):
            if len(rows := np.flatnonzero(stored.chunk.numbers("run_id") == run_id)[:1]):
                break
        else:
            raise HenadError(f"'{directory}' has no run {run_id}")
        self._stored, self._rows, row = stored, rows, int(rows[0])
        self.plan = plan = self.manifest.replan()
        self.model, self.files = model_of(directory, self.manifest, choice)
        self.build = build_of(directory, self.manifest, self.model, choice)
        self.run, self.status = stored.runs[rows], Status(stored.status[row])
        self.seed, self.ticks = int(self.run.seeds[0]), int(stored.chunk.numbers("ticks")[row])
        self.values = self.run.values[0, : len(plan.schema.model_params)].tolist()
        ids = (action.id for action in plan.spec.action)
        self.actions = list(zip(ids, self.run.action_ticks[0].tolist(), strict=True))
        self.config = {column: stored.chunk.texts(column)[row] for column in plan.targets}

    @property
    def steps(self) -> int:
        """A run that failed in a step has the tick that it was leaving."""
        return self.ticks + (self.status == Status.PANICKED)

    @property
    def params(self) -> dict[str, Any]:
        params = self.plan.schema.model_params
        return {param.id: param.typed(value) for param, value in zip(params, self.values, strict=True)}

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which a `Simulation` of `params` takes this run's course."""
        spec = self.plan.spec
        changes = Spec(model=spec.model, change=changes_in(spec.change, self.config)).to_dict()["change"]
        return {
            "seed": self.seed,
            "actions": [(id, tick) for id, tick in self.actions if tick <= self.plan.protocol.last_tick],
            "changes": changes,
            "warmup": spec.run.warmup,
            "stats_every": spec.measure.stats_every,
            "streams": self.build.streams,
            "device": self.build.device,
        }

    @property
    def seconds(self) -> float:
        """How long the study took over it."""
        chunk = self._stored.chunk
        return float(np.nansum([chunk.numbers(name)[self._rows] for name in ("build_ms", "wall_ms")])) / 1000

    @property
    def is_in_doubt(self) -> bool:
        """Whether it may come from other software or inputs than the present ones."""
        return bool(unchecked(self.manifest, present_origin(self.model, [self.manifest])))

    def compare_again(self, resources: Resources) -> None:
        series = StoredSeries(self._stored, self._rows, self._source, self.manifest)
        with executor_for(self.model, self.plan, self.run, resources, self.build) as executor:
            compare_again(executor, self.plan, self.run, self._stored.chunk, self._rows, series)


@dataclass(frozen=True)
class Replay:
    """A stored run that has been rebuilt. It is not `checked` if it ended for a reason outside the model."""

    setup: Setup
    status: Status
    checked: bool
    command: str


def replay(directory: Path, run_id: int, choice: ModelChoice, resources: Resources) -> Replay:
    """Raises `HenadError` if the run does not come out as its row says."""
    stored = StoredRun(directory, run_id, choice)
    plan, run, is_checked = stored.plan, stored.run, stored.status not in UNREPEATABLE
    if is_checked:
        stored.compare_again(resources)
    changes = RunChanges.of(plan.protocol, run.configs)
    setup = Setup(
        stored.model, stored.values, stored.actions, stored.seed, 0, stored.ticks, stored.build, resources, changes
    )
    files = [str(file) for file in stored.files]
    command = repeat_command(plan.spec, plan.schema, stored.config, stored.seed, stored.steps, files)
    return Replay(setup, stored.status, is_checked, command)


def film_ticks(last_tick: int, frames: int) -> list[int]:
    return [*range(0, last_tick, max(1, -(-last_tick // max(frames - 1, 1)))), last_tick]


def write_picture(setup: Setup, ticks: Sequence[int], path: Path, size: int) -> None:
    """The state at each of `ticks`, as a GIF, or at the only one, as a PNG."""
    require_replaceable(path, (b"\x89PNG", b"GIF8"), DataFile.declared_paths)
    with replacing(path) as file:
        with files_read_by(setup.model) as inputs:
            first, *rest = _frames(setup, ticks, size)
        require_no_input(path, inputs)
        if path.suffix.lower() == ".gif":
            first.save(file, "GIF", save_all=True, append_images=rest, duration=_FRAME_MS, loop=0)
        else:
            first.save(file, "PNG")


def _frames(setup: Setup, ticks: Sequence[int], size: int) -> Iterator[Image.Image]:
    stepper = setup.open()
    setup.start(stepper)
    for tick in ticks:
        stepper.advance(tick)
        with contextlib.suppress(Fault):  # if an action is what failed, show the state that it met
            stepper.fire_due()
        yield draw(stepper.view(), size)
