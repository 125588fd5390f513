import atexit
import contextlib
import itertools
import logging
import os
import re
import sys
from pathlib import Path

from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake.settings.types import DeploymentMethod

from henad.errors import HenadError
from henad.study.workflow import layout, mistakes
from henad.study.workflow.conda import TEMPLATE, CondaEnvironment
from henad.study.workflow.environment import job_environment
from henad.study.workflow.progress import Progress
from henad.study.workflow.round_files import Round
from henad.study.workflow.studies import Studies, grown

# As a module, the workflow may have a prefix. Snakemake adds it to a path only once.
prefixed = workflow.modifier.modify_path


@contextlib.contextmanager
def stopping_on_mistakes():
    """Snakemake would add its own files and lines to an exception."""
    try:
        yield
    except HenadError as error:
        logger.error(f"Error: {error}")
        sys.exit(1)


def read_config():
    """A cluster job reads it twice more, and leaves the checks to its controller."""
    default = Path("config/config.yaml")
    if workflow.is_main_process and not workflow.modifier.skip_configfile:
        for path in filter(Path.exists, [default, *map(Path, workflow.configfiles)]):
            mistakes.check_config_file(path)
    if default.exists():
        workflow.configfile(str(default))
    if workflow.is_main_process:
        schema = workflow.source_path("../schemas/config.schema.yaml")
        mistakes.check_config(config, Path(schema))


def follow_jobs():
    progress = Progress(Path(prefixed("logs")), logger.warning)
    # With --quiet, Snakemake would still announce each round of its scheduler.
    if {Quietness.PROGRESS, Quietness.RULES} <= set(
        workflow.output_settings.quiet or ()
    ):
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.setLevel(logging.WARNING)
    logger.addHandler(studies.failures)
    logger.addHandler(progress)
    progress.start()


with stopping_on_mistakes():
    read_config()
    studies = Studies(config, Path(prefixed("work")).parent)
    if workflow.is_main_process:
        studies.choose()

os.environ.update(job_environment(is_controller=workflow.is_main_process))
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    with stopping_on_mistakes():
        mistakes.check_for_conda(workflow.deployment_settings.conda_prefix)
    _conda = CondaEnvironment.write(Path(".snakemake", "henad").absolute())
    HENAD_ENV, HENAD_PYTHON = str(_conda.file), _conda.python
else:
    HENAD_ENV, HENAD_PYTHON = str(TEMPLATE), [sys.executable]
if workflow.is_main_process and not workflow.output_settings.dryrun:
    follow_jobs()


# What to build

# Each rule has its own constraints. Global ones would also bind the rules of a Snakefile that includes this one.
ANY_VERSION = layout.id_pattern()
CONFIGURED_STUDY = "|".join(map(re.escape, studies.names))


def is_output(file):
    patterns = (str(output) for each in workflow.rules for output in each.output)
    return any(
        pattern == file or any(glob_wildcards(pattern, [file])) for pattern in patterns
    )


def files_awaited_by(name):
    """Those of a study's tables that some job writes."""
    if not (sources := studies.sources.get(name)):
        return []
    upstream = [file for other in sources.studies for file in results_of(other)]
    # The user's own files are local, so that they get no module's prefix.
    return [*upstream, *map(local, sources.made_by(is_output))]


def current_version(name):
    """Only for an input function, which Snakemake calls again when the study's sources are ready."""
    if not studies.is_chosen(name) and (awaited := files_awaited_by(name)):
        checkpoints.sources.get(study=name, round=studies.round(name, awaited))
    with stopping_on_mistakes():
        return studies.current(name)


def results_of(name):
    """The inputs for a rule that reads a study's results."""
    with stopping_on_mistakes():
        studies.study(name)

    def marker(wildcards=None):
        return prefixed(f"results/{name}/{current_version(name).marker.name}")

    # While the Snakefile is read, a rule that writes one of the study's tables may be still to come.
    is_known = studies.is_chosen(name) or workflow.dag is not None
    declared = [prefixed(f"results/{name}/{file}") for file in layout.DECLARED]
    return [*declared, marker() if is_known else marker]


def new_labels(name):
    """Asked for by name, since Snakemake may have no record of the ones that the published results had."""
    folder = current_version(name)
    return label_markers(folder) if studies.shows_other_choices(folder) else []


def label_markers(folder):
    work = f"work/{folder.study.name}/{folder.version}"
    return [prefixed(f"{work}/{name}") for name in studies.label_markers(folder)]


def announced_results(name):
    def inputs(wildcards):
        try:
            return [*results_of(name), *new_labels(name)]
        finally:
            for line in studies.plans():
                logger.warning(line)

    return inputs


# A function for each study, so that one which waits holds up no other.
all_results = list(map(announced_results, studies.names))


@atexit.register
def say_outcomes():
    """Unlike `onsuccess`, this comes last, also when there was nothing to do, and in a module."""
    if workflow.executor_plugin and not workflow.dryrun:
        for line in studies.outcomes():
            print(line, file=sys.stderr)


def folder_of(wildcards):
    return studies.folder(wildcards.study, wildcards.id)


def shard_markers(wildcards):
    shards = range(folder_of(wildcards).version.shards)
    return [f"work/{wildcards.study}/{wildcards.id}/done/{shard}" for shard in shards]


def shards_of_round_before(wildcards):
    before = Round(folder_of(wildcards), int(wildcards.round)).previous
    plan = before and before.plan()
    done = f"work/{wildcards.study}/{wildcards.id}/done"
    shards = range(plan.shards if plan else 0)
    return [f"{done}/frozen", *(f"{done}/{before.marker(i).name}" for i in shards)]


def after_last_round(wildcards):
    """Snakemake calls this again after each round, until it no longer asks for a checkpoint."""
    folder = folder_of(wildcards)
    latest = max((each.number for each in Round.all_of(folder)), default=0)
    for number in () if folder.is_computed else itertools.count(latest):
        checkpoints.planned_round.get(**wildcards, round=number)
        if not Round(folder, number).plan().shards:
            break
    return f"work/{wildcards.study}/{wildcards.id}/done/frozen"


def tables_marker(wildcards):
    version = folder_of(wildcards).version
    last_step = "searched" if version.has_rounds else "merged"
    if version.jobs == layout.SEARCH and version.spread == 1:
        last_step = "confirmed"
    return f"work/{wildcards.study}/{wildcards.id}/{last_step}"


def labelled_tables(wildcards):
    return [tables_marker(wildcards), *label_markers(folder_of(wildcards))]


def claimed_version(wildcards):
    folder = current_version(wildcards.study)
    # The executor is not known yet while the Snakefile is read.
    if not on_one_machine():
        with stopping_on_mistakes():
            mistakes.check_for_slurm(wildcards.study, config.get("spec", ""))
    work = f"work/{wildcards.study}/{folder.version}"
    marker = f"results/{wildcards.study}/{folder.marker.name}"
    # Without its records, Snakemake would make a missing input only for an output that is missing too.
    if folder.study.published() not in (None, folder):
        workflow.dag.forcefiles.add(prefixed(marker))
    workflow.dag.forcefiles.update(new_labels(wildcards.study))
    return [marker, f"{work}/report.html", f"{work}/summarized"]


# Parameters. Snakemake reruns nothing for a change in one whose function takes `output`.
# It does for a change in a rule's `shell` text, so an upgrade would run finished studies again. New flags go here.


def henad_program(wildcards, output):
    """The henad that Snakemake imported, whatever PATH and the working directory have under that name."""
    return [*HENAD_PYTHON, "-P", "-m", "henad.cli.job", output[0]]


def folder_path(wildcards, output):
    return str(folder_of(wildcards).path)


def current_path(wildcards, output):
    return str(current_version(wildcards.study).path)


def results_path(wildcards, output):
    return str(folder_of(wildcards).study.results)


def part_path(wildcards, output):
    plan = Round(folder_of(wildcards), int(wildcards.round)).plan()
    confirms = bool(plan and plan.confirms)
    return str(Round.part(folder_of(wildcards), wildcards.shard, confirms=confirms))


def live_spec(wildcards, output):
    return str(studies.settings(wildcards.study).spec)


def live_choices(wildcards, output):
    return studies.choices(folder_of(wildcards))


def seed_flags(wildcards, output, threads):
    retry = ["--retry-failed"] if studies.settings(wildcards.study).retry_failed else []
    may_compute = folder_of(wildcards).version.repeat
    gpu = gpu_flags(wildcards, output) if may_compute else []
    return [f"--threads={threads}", *retry, *gpu]


def gpu_flags(wildcards, output):
    return studies.gpu_flags(folder_of(wildcards))


def engine_flags(wildcards, output):
    return [
        *studies.execution_flags(folder_of(wildcards)),
        *gpu_flags(wildcards, output),
    ]


# Resources


def on_one_machine():
    return (
        workflow.local_exec
        and not workflow.remote_exec
        and not (workflow.dryrun and workflow.nodes)
    )


def engine_threads(wildcards):
    cores = workflow.resource_settings.cores or 1
    return studies.threads(folder_of(wildcards), cores if on_one_machine() else None)


def placed(partition):
    """What the config leaves unset is left to the profile."""
    place = {"slurm_account": studies.site.account, "slurm_partition": partition}
    return {key: value for key, value in place.items() if value}


TABLE_JOB = {
    "runtime": lambda wildcards, attempt: grown(30, attempt, studies.site.max_runtime),
    "mem_mb": lambda wildcards, attempt: grown(2000, attempt, studies.site.max_mem_mb),
    **placed(studies.site.partition),
}
CPU_JOB = {
    "runtime": lambda wildcards, threads, attempt: studies.runtime(
        folder_of(wildcards), threads, attempt
    ),
    "mem_mb": lambda wildcards, threads, attempt: studies.mem_mb(
        folder_of(wildcards), threads, attempt
    ),
    **placed(studies.site.partition),
}
GPU_JOB = {
    **CPU_JOB,
    **placed(studies.site.gpu_partition),
    "gpu": 1,
    "gpu_turns": lambda wildcards: 1 if on_one_machine() else 0,
}


def larger_of_both(resource):
    return lambda wildcards, threads, attempt: max(
        TABLE_JOB[resource](wildcards, attempt),
        CPU_JOB[resource](wildcards, threads, attempt),
    )


CHECK_SIZE = {resource: larger_of_both(resource) for resource in ("runtime", "mem_mb")}

if "gpu_turns" not in workflow.global_resources:
    workflow.register_resource("gpu_turns", 1)
