"""The Slurm plugin's options, which Snakemake offers as `--henad-slurm-*`."""

import contextlib
import io
import sys
from dataclasses import dataclass, fields
from typing import ClassVar

import snakemake_executor_plugin_slurm as slurm_plugin
from snakemake_interface_common.exceptions import WorkflowError


@dataclass
class ExecutorSettings(slurm_plugin.ExecutorSettings):
    # A class variable is no option. We ask only squeue, for as long as it takes, and submit no arrays.
    status_command: ClassVar[None] = None
    status_attempts: ClassVar[None] = None
    array_jobs: ClassVar[None] = None
    array_limit: ClassVar[int] = 1000
    disable_memory_fudge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _refuse_the_slurm_plugins_options()


def _refuse_the_slurm_plugins_options() -> None:
    """Snakemake accepts `--slurm-reservation` and its like with any executor, and passes them only to `slurm`."""
    from snakemake.cli import main, parse_args

    if getattr(sys.modules["__main__"], "main", None) is not main:  # its API takes only one executor's settings
        return
    with contextlib.redirect_stderr(io.StringIO()):  # it would name the profiles a second time
        _, arguments = parse_args(sys.argv[1:])
    defaults, ours = slurm_plugin.ExecutorSettings(), {field.name for field in fields(ExecutorSettings)}
    advice = []
    for field in fields(defaults):
        given = getattr(arguments, f"slurm_{field.name}")
        if isinstance(given, (str, int, float)) and given != getattr(defaults, field.name):
            option = f"slurm-{field.name.replace('_', '-')}"
            advice.append(f"rename {option} to henad-{option}" if field.name in ours else f"leave out {option}")
    if advice:
        raise WorkflowError(f"With the executor henad-slurm, {', '.join(advice)}")
