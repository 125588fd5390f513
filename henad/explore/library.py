"""Runs a study from Python."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from henad.errors import unknown
from henad.explore.events import Ended, Event, Listener, Warned
from henad.explore.models import available_models
from henad.explore.request import Request
from henad.loading.sets import ModelSet
from henad.model.base import DEVICES, Model, schema_of
from henad.model.schema import Backend
from henad.plan.plan import Shard
from henad.plan.spec import Spec, SpecSource, read_spec, read_upstream

StrPath = str | os.PathLike[str]


def run_study(request: Request) -> Ended:
    if request.spec.search:
        from henad.explore.search import run_search

        return run_search(request)
    if request.spec.run.precision:
        from henad.explore.rounds import run_in_rounds

        return run_in_rounds(request)
    from henad.explore.sweep import run_sweep

    return run_sweep(request)


def run(
    spec: Spec | dict[str, Any] | StrPath,
    out: StrPath | None = None,
    *,
    models: Iterable[type[Model]] = (),
    on_event: Listener | None = None,
    shard: tuple[int, int] = (0, 1),
    reuse: StrPath | Iterable[StrPath] = (),
    device: Backend | None = None,
    **options: Any,
) -> Ended:
    """Run a sweep or a search, and return how it ended. `henad.load(out)` then gives its tables.

    Args:
        spec: A spec file's path, its tables as a dictionary, or a `Spec`. In a dictionary, `model` may be a class.
        out: The result directory. Without one, the study is only planned.
        models: Model classes that the spec may name, such as one defined in a notebook.
        on_event: Called with each event of `henad.explore.events`, in the calling thread. Without it, warnings are
            logged.
        shard: The shard's index, and the number of shards.
        reuse: Directories to take finished runs from.
        device: "cpu" or "gpu", in place of the spec's.
        **options: `resume`, `retry_failed`, `accept_changed_model`, `dry_run`, `threads`, `gpu_adapter` and
            `require_gpu`, as the flags of those names; `jit=False` for a debugger; and `cancel`, a `Cancel` that
            another thread can set.

    Raises:
        HenadError: For bad input, or a directory that cannot be used.
    """
    source, own = SpecSource(), list(models)
    if isinstance(spec, dict):
        if isinstance(model := spec.get("model"), type) and issubclass(model, Model):
            own, spec = [model], {**spec, "model": schema_of(model).id}
        spec = Spec.from_dict(spec)
    elif isinstance(spec, Spec):
        spec = Spec.from_dict(spec.to_dict())  # a constructor checks nothing
    else:
        spec, source = read_spec(spec)
    read_upstream(spec, source, Path())
    if device not in (None, *DEVICES):
        raise unknown("device", str(device), DEVICES)
    spec.execution.device = device or spec.execution.device
    given = ModelSet(own)
    request = Request(
        spec=spec,
        model=given[spec.model] if spec.model in given else available_models(spec.models).named(spec.model),
        out=None if out is None else Path(out),
        shard=Shard.checked(*shard),
        reuse=[Path(directory) for directory in ([reuse] if isinstance(reuse, str | os.PathLike) else reuse)],
        listener=on_event or _log_warning,
        source=source,
        **{**options, "dry_run": out is None or options.get("dry_run", False)},
    )
    return run_study(request)


def _log_warning(event: Event) -> None:
    if isinstance(event, Warned):
        logging.getLogger("henad").warning("%s", event.message)
