"""Rebuilds one run of a study, checks it against its row, and draws it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from henad.durable import replacing
from henad.engine.executor import Resources
from henad.engine.faults import Fault
from henad.errors import HenadError
from henad.explore.recompute import UNREPEATABLE, StoredSeries, compare_again, executor_for
from henad.explore.single import Setup
from henad.loading.input_files import files_read_by
from henad.model.data import DataFile
from henad.plan.changes import RunChanges
from henad.plan.command import repeat_command
from henad.plan.runs import Status
from henad.store.exports import require_no_input, require_replaceable
from henad.store.manifest import read_manifest
from henad.store.stored import Source, stored_runs
from henad.study.picture import draw
from henad.study.stored_model import ModelChoice, build_of, model_of

_FRAME_MS = 80


@dataclass(frozen=True)
class Replay:
    """A stored run that has been rebuilt. It is not `checked` if it ended for a reason outside the model."""

    setup: Setup
    status: Status
    checked: bool
    command: str


def replay(directory: Path, run_id: int, choice: ModelChoice, resources: Resources) -> Replay:
    """Raises `HenadError` if the run does not come out as its row says."""
    manifest, source = read_manifest(directory), Source(directory)
    for stored in stored_runs(source, manifest):
        if len(rows := np.flatnonzero(stored.chunk.numbers("run_id") == run_id)[:1]):
            break
    else:
        raise HenadError(f"'{directory}' has no run {run_id}")
    plan, chunk, row = manifest.replan(), stored.chunk, int(rows[0])
    model, files = model_of(directory, manifest, choice)
    build = build_of(directory, manifest, model, choice)
    run, status = stored.runs[rows], Status(stored.status[row])
    if status not in UNREPEATABLE:
        with executor_for(model, plan, run, resources, build) as executor:
            compare_again(executor, plan, run, chunk, rows, StoredSeries(stored, rows, source, manifest))

    seed, ticks = int(run.seeds[0]), int(chunk.numbers("ticks")[row])
    actions = list(zip((action.id for action in plan.spec.action), run.action_ticks[0].tolist(), strict=True))
    changes = RunChanges.of(plan.protocol, run.configs)
    setup = Setup(
        model,
        run.values[0, : len(plan.schema.model_params)].tolist(),
        actions,
        seed,
        0,
        ticks,
        build,
        resources,
        changes,
    )
    config = {column: chunk.texts(column)[row] for column in plan.targets}
    # A run that failed in a step has the tick that it was leaving.
    steps = ticks + (status == Status.PANICKED)
    command = repeat_command(plan.spec, plan.schema, config, seed, steps, [str(file) for file in files])
    return Replay(setup, status, status not in UNREPEATABLE, command)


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
