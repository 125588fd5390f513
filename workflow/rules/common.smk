import atexit
import functools
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod
from snakemake.utils import validate

import henad
from henad.errors import HenadError
from henad.study.workflow import layout
from henad.study.workflow.studies import Studies, grown

if Path("config/config.yaml").exists():

    configfile: "config/config.yaml"


validate(config, "../schemas/config.schema.yaml")

# As a module, the workflow may have a prefix. Snakemake adds it to a path only once.
prefixed = workflow.modifier.modify_path

try:
    studies = Studies(config, Path(prefixed("work")).parent)
    if workflow.is_main_process:
        studies.choose()
        logger.addHandler(studies.failures)
except HenadError as error:
    raise WorkflowError(str(error)) from None


wildcard_constraints:
    study="[^/]+",
    id=layout.id_pattern(),
    shard="[0-9]+",


@functools.cache
def program(name):
    """The command that was installed with this package, whatever else PATH has under its name."""
    path = shlex.quote(
        shutil.which(name, path=sysconfig.get_path("scripts"))
        or shutil.which(name)
        or name
    )
    in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    return f"python {path}" if in_conda else path


# For envs/henad.post-deploy.sh.
os.environ.update(HENAD_PACKAGE=str(Path(henad.__file__).parent))


# What to build


def results_of(name):
    """The inputs for a rule that reads a study's results. With the marker among them, they are never stale."""
    marker = studies.current(name).marker.name
    return [prefixed(f"results/{name}/{file}") for file in (*layout.DECLARED, marker)]


def all_results(wildcards):
    for line in studies.plans():
        logger.info(line)
    return [file for name in studies.names for file in results_of(name)]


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


def tables_marker(wildcards):
    last_step = {layout.SEARCH: "confirmed", layout.PSE: "searched"}.get(
        folder_of(wildcards).version.jobs, "merged"
    )
    return f"work/{wildcards.study}/{wildcards.id}/{last_step}"


def claimed_version(wildcards):
    folder = studies.current(wildcards.study)
    work = f"work/{wildcards.study}/{folder.version}"
    return [
        f"results/{wildcards.study}/{folder.marker.name}",
        f"{work}/report.html",
        f"{work}/summarized",
    ]


# Parameters. Snakemake reruns nothing for a change in one whose function takes `output`.


def henad_program(wildcards, output):
    return program("henad")


def henad_cli_program(wildcards, output):
    return program("henad-cli")


def folder_path(wildcards, output):
    return str(folder_of(wildcards).path)


def current_path(wildcards, output):
    return str(studies.current(wildcards.study).path)


def results_path(wildcards, output):
    return str(folder_of(wildcards).study.results)


def live_spec(wildcards, output):
    return str(studies.settings(wildcards.study).spec)


def shard_count(wildcards, output):
    return folder_of(wildcards).version.shards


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

if "gpu_turns" not in workflow.global_resources:
    workflow.register_resource("gpu_turns", 1)
