"""Snakemake's executor `henad-slurm`: its Slurm plugin, made to outlast preemption, outages and limits on the queue.

Snakemake finds a plugin by the name of a top-level package, which is why this one is not inside `henad`.
"""

from snakemake_executor_plugin_slurm import common_settings

from snakemake_executor_plugin_henad_slurm.executor import Executor
from snakemake_executor_plugin_henad_slurm.settings import ExecutorSettings

__all__ = ["Executor", "ExecutorSettings", "common_settings"]
