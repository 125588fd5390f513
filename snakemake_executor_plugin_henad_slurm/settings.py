"""The executor has no options of its own. It takes the Slurm plugin's, such as `--slurm-reservation`."""

import contextlib
import io
import sys
from dataclasses import dataclass

import snakemake_executor_plugin_slurm as slurm_plugin
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry
from snakemake_interface_executor_plugins.settings import ExecutorSettingsBase


@dataclass
class ExecutorSettings(ExecutorSettingsBase):
    """A caller of Snakemake's API passes the Slurm plugin's own `ExecutorSettings` in place of these."""

    def __post_init__(self) -> None:
        # We ask only squeue, so the plugin's warnings about the choice of a status command do not apply.
        self.__dict__.update(vars(_slurm_settings()), status_command=None)


def _slurm_settings() -> slurm_plugin.ExecutorSettings:
    """Snakemake accepts every plugin's options, but hands an executor only those that carry its name."""
    from snakemake.cli import main, parse_args

    if getattr(sys.modules["__main__"], "main", None) is not main:
        return slurm_plugin.ExecutorSettings()
    with contextlib.redirect_stderr(io.StringIO()):  # it would name the profiles a second time
        _, arguments = parse_args(sys.argv[1:])
    return ExecutorPluginRegistry().get_plugin("slurm").get_settings(arguments)
