"""`henad profile`."""

import contextlib
import copy
import sys
from typing import TYPE_CHECKING, Any

import click

from henad.cli.flags import Flags, Host, command_for
from henad.errors import HenadError

if TYPE_CHECKING:
    from henad.model.base import Model

_OPTIONS = {option.name: option for option in command_for(Host(None, "", "", "", ()), lambda *_: 0).params}
_SHARED = ("models", "set", "act", "steps", "stats_every", "seed", "streams", "device", "no_jit", "plain_rule")
_MOST_RUNS = 2**20


@click.command(params=[copy.copy(_OPTIONS[name]) for name in _SHARED])
@click.argument("model")
@click.option("--threads", metavar="N", type=click.IntRange(1), default=1, help="CPU threads for each run. [1]")
@click.option(
    "--seconds", metavar="S", type=click.FloatRange(0, 3600, min_open=True), default=3, help="How long to sample. [3]"
)
def command(model: str, seconds: float, **given: Any) -> None:
    """Show where a model's time goes, line by line, and which strategies speed it up.

    MODEL is an id, or a Python file with one model. It is run again and again, as in a sweep.
    """
    from henad.cli.flag_spec import spec_of
    from henad.cli.profile_text import profile_lines
    from henad.explore.profile import profile
    from henad.explore.workload import build_for

    chosen = _chosen(model, given["models"])
    unset = {name: () if option.multiple else None for name, option in _OPTIONS.items()}
    flags = Flags(
        **{str(name): value for name, value in unset.items()} | given | {"model": chosen.id, "reps": _MOST_RUNS}
    )
    spec = spec_of(flags)[0]
    build = build_for(chosen, spec, jit=not flags.no_jit, strategies=not flags.plain_rule)
    with contextlib.redirect_stdout(sys.stderr):  # for the model's own prints
        found = profile(spec, chosen, build, flags.threads, seconds)
    click.echo("\n".join(profile_lines(chosen.id, found, uses_strategies=build.strategies)))


def _chosen(name: str, files: tuple[Any, ...]) -> "type[Model]":
    from henad.explore.models import available_models
    from henad.kernels.model_files import load_models

    if not name.endswith(".py"):
        return available_models(files).named(name)
    models = load_models(name)
    if len(models) > 1:
        raise HenadError(f"'{name}' has the models {', '.join(models)}; choose one with: --models {name} ID")
    return next(iter(models.values()))
