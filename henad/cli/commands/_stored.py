"""The options of the subcommands that run a result directory's model."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from henad.model.schema import Backend


def runs_stored_model(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Adds the argument DIRECTORY, and gives `command` a `ModelChoice` as `choice` and `Resources` as `resources`."""

    @click.argument("directory", type=click.Path(path_type=Path))
    @click.option("--models", metavar="FILE", multiple=True, type=click.Path(path_type=Path), help="Your model's file.")
    @click.option("--trust-stored-model", is_flag=True, help="Run the copy of the model that is stored in DIRECTORY.")
    @click.option("--threads", metavar="N", type=click.IntRange(0), default=0, help="CPU threads. [0: one per CPU]")
    @click.option("--device", type=click.Choice(["cpu", "gpu"]), help="Where to run. [cpu, if the runs allow]")
    @click.option("--gpu-adapter", metavar="NAME|INDEX", help="The GPU to use.")
    @click.option("--require-gpu", is_flag=True, help="Refuse a GPU that is emulated in software.")
    @functools.wraps(command)
    def with_options(
        models: tuple[Path, ...],
        trust_stored_model: bool,
        threads: int,
        device: Backend | None,
        gpu_adapter: str | None,
        require_gpu: bool,
        **rest: Any,
    ) -> int | None:
        from henad.engine.executor import Resources
        from henad.study.stored_model import ModelChoice

        resources = Resources(threads, gpu_adapter=gpu_adapter, require_gpu=require_gpu)
        return command(choice=ModelChoice(models, trust_stored_model, device=device), resources=resources, **rest)

    return with_options
