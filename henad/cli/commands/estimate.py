"""`henad estimate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from henad.cli.output import size
from henad.study.workflow.sizing import JOB_MINUTES, THREADS, Size
from henad.text import counted, duration

if TYPE_CHECKING:
    from henad.model.schema import Backend
    from henad.plan.spec import Spec
    from henad.study.workflow.pilot import Pilot

_POSITIVE = click.FloatRange(0, 1e6, min_open=True)


@click.command("estimate")
@click.argument("spec_file", metavar="SPEC", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--seconds", metavar="S", type=_POSITIVE, default=10, help="How long to spend timing runs. [10]")
@click.option("--minutes", metavar="M", type=_POSITIVE, default=JOB_MINUTES, help=f"Minutes per job. [{JOB_MINUTES}]")
@click.option("--threads", metavar="N", type=click.IntRange(1), help=f"A job's CPUs. [{THREADS}, or 2 with a GPU]")
@click.option("--device", type=click.Choice(["cpu", "gpu"]), help="Time only this device. [both]")
@click.option("--require-gpu", is_flag=True, help="Refuse a GPU that is emulated in software.")
def command(
    spec_file: Path, seconds: float, minutes: float, threads: int | None, device: Backend | None, require_gpu: bool
) -> None:
    """Estimate the time and memory that a study needs.

    It times a random sample of the runs, and proposes a device, shards, time and memory for the workflow's jobs.
    The output is an entry for `studies` in config/config.yaml. Run it on the kind of node that the jobs will get.
    """
    from henad.explore.models import available_models
    from henad.plan.spec import Spec
    from henad.study.workflow.pilot import Pilot, run_pilots

    spec = Spec.from_file(spec_file)
    model = available_models(spec.models).named(spec.model)
    spec.execution.device = device or spec.execution.device
    tried = run_pilots(spec, model, seconds, compares=device is None, require_gpu=require_gpu)
    pilots = {name: pilot for name, pilot in tried.items() if isinstance(pilot, Pilot)}
    totals = {name: pilot.seconds(spec, threads or THREADS) for name, pilot in pilots.items()}
    quickest = min(totals, key=totals.__getitem__)
    chosen = spec.execution.device or quickest

    lines = _pilot_lines(pilots[chosen], spec, threads, minutes)
    for name in tried.keys() - pilots.keys():
        lines.append(f"# {name.upper()}:   not timed: {str(tried[name]).splitlines()[0]}")
    if len(pilots) > 1:
        lines.append(
            f"# best:  the {quickest.upper()}. As one job, with start-up, the study takes {duration(totals['gpu'])}"
            f" on the GPU and {duration(totals['cpu'])} on {counted(threads or THREADS, 'CPU')}"
        )
    if "gpu" in pilots and (maths := pilots["gpu"].gpu_maths):
        lines.append(f"# note:  the GPU's {', '.join(maths)} can differ in the last bit, so the devices share no runs")
    lines.append(f"- spec: {json.dumps(str(spec_file), ensure_ascii=False)}")
    if device or chosen != model._backend_:
        lines.append(f"  device: {chosen}")
    click.echo("\n".join([*lines, *_entry_lines(pilots[chosen], spec, threads, minutes)]))


def _jobs(pilot: Pilot, spec: Spec, threads: int | None, minutes: float) -> tuple[int, int, int, Size]:
    """Their number, the threads and lanes of each, and what they share: the study, or one of its rounds."""
    threads = threads or pilot.size.threads
    shards = pilot.size.of_round().shards(threads, minutes)
    return shards, threads, pilot.lanes(spec, threads), pilot.size.of_round() if shards > 1 else pilot.size


def _pilot_lines(pilot: Pilot, spec: Spec, threads: int | None, minutes: float) -> list[str]:
    study, (shards, _, lanes, shared) = pilot.size, _jobs(pilot, spec, threads, minutes)
    device = "the GPU" if study.gpu else "one CPU"
    oddities = ((pilot.cut_short, "cut short and extrapolated"), (pilot.failed, "failed"))
    notes = "".join(f", {count} {what}" for count, what in oddities if count)
    each = f"{study.run_seconds * 1000:.3g} ms" if study.run_seconds < 1 else duration(study.run_seconds)
    at_most, each_round = "at most " * bool(spec.run.precision), " in a round" * (shared != study)
    return [
        f"# pilot: {counted(pilot.runs, 'run')}{notes}, {each} each on {device}",
        f"# study: {at_most}{counted(study.runs, 'run')}, {duration(study.runs * study.run_seconds)} on {device}",
        f"# jobs:  {shards} of about {duration(shared.job_seconds(shards, lanes))}{each_round}",
        f"# disk:  {size(pilot.table_bytes)} of tables, {size(3 * pilot.table_bytes)} with the workflow's copies",
    ]


def _entry_lines(pilot: Pilot, spec: Spec, threads: int | None, minutes: float) -> list[str]:
    shards, threads, lanes, study = _jobs(pilot, spec, threads, minutes)
    return [
        *([] if spec.search and shards == 1 else [f"  shards: {shards}"]),
        f"  threads: {threads}",
        f"  mem_mb: {study.mem_mb(threads)}",
        f"  runtime: {study.runtime(shards, lanes)}",
    ]
