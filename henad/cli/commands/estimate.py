"""`henad estimate`."""

import json
from pathlib import Path

import click

from henad.cli.output import size
from henad.study.workflow.sizing import JOB_MINUTES, THREADS
from henad.text import counted, duration

_POSITIVE = click.FloatRange(0, 1e6, min_open=True)


@click.command("estimate")
@click.argument("spec_file", metavar="SPEC", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--seconds", metavar="S", type=_POSITIVE, default=10, help="How long the pilot runs. [10]")
@click.option("--minutes", metavar="M", type=_POSITIVE, default=JOB_MINUTES, help=f"A job's length. [{JOB_MINUTES}]")
@click.option("--threads", metavar="N", type=click.IntRange(1), help=f"A job's CPUs. [{THREADS}, or 2 beside a GPU]")
@click.option("--require-gpu", is_flag=True, help="Refuse to time a GPU model on a software adapter.")
def command(spec_file: Path, seconds: float, minutes: float, threads: int | None, require_gpu: bool) -> None:
    """Time a small pilot, and propose shards, time and memory for the workflow.

    The output is an entry for `studies` in config/config.yaml. Run it on the kind of node that the jobs will get.
    """
    from henad.explore.models import available_models
    from henad.plan.spec import Spec
    from henad.study.workflow.pilot import run_pilot

    spec = Spec.from_file(spec_file)
    pilot = run_pilot(spec, available_models(spec.models).named(spec.model), seconds, require_gpu=require_gpu)
    study = pilot.size
    threads = threads or study.threads
    shards = 1 if spec.search else study.shards(threads, minutes)
    # A search has only one batch of runs to share out at a time.
    lanes = min(threads, spec.search.batch_size * study.replicates) if spec.search else threads

    device = "the GPU" if study.gpu else "one CPU"
    oddities = ((pilot.cut_short, "cut short and extrapolated"), (pilot.failed, "failed"))
    notes = "".join(f", {count} {what}" for count, what in oddities if count)
    each = f"{study.run_seconds * 1000:.3g} ms" if study.run_seconds < 1 else duration(study.run_seconds)
    lines = [
        f"# pilot: {counted(pilot.runs, 'run')}{notes}, {each} each on {device}",
        f"# study: {counted(study.runs, 'run')}, {duration(study.runs * study.run_seconds)} on {device}",
        f"# jobs:  {shards} of about {duration(study.job_seconds(shards, lanes))}",
        f"# disk:  {size(pilot.table_bytes)} of tables, {size(3 * pilot.table_bytes)} with the workflow's copies",
        f"- spec: {json.dumps(str(spec_file), ensure_ascii=False)}",
        *([] if spec.search else [f"  shards: {shards}"]),
        f"  threads: {threads}",
        f"  mem_mb: {study.mem_mb(threads)}",
        f"  runtime: {study.runtime(shards, lanes)}",
    ]
    click.echo("\n".join(lines))
