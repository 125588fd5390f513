"""Sweeps and searches."""

import contextlib
import sys
from collections.abc import Callable

from henad.cli.exit import OK, SOME_RUNS_NOT_OK, Interrupted, on_signal
from henad.cli.flags import Flags, Host
from henad.cli.json_events import JsonEvents
from henad.cli.output import say
from henad.cli.plan_text import offer_text
from henad.cli.text_events import TextEvents
from henad.explore.events import Ended
from henad.explore.library import run_study
from henad.explore.request import Request
from henad.explore.sweep import split_among_shards
from henad.model.base import Model
from henad.plan.plan import Shard
from henad.plan.spec import Spec, SpecSource
from henad.store.manifest import BuildRecord


def request_of(flags: Flags, host: Host, spec: Spec, source: SpecSource, model: type[Model]) -> Request:
    return Request(
        spec=spec,
        model=model,
        out=flags.out,
        shard=Shard(*flags.shard or ()),
        resume=flags.resume,
        retry_failed=flags.retry_failed,
        reuse=flags.reuse,
        accept_changed_model=flags.accept_changed_model,
        dry_run=flags.dry_run,
        threads=flags.threads or 0,
        gpu_adapter=flags.gpu_adapter,
        require_gpu=flags.require_gpu,
        jit=not flags.no_jit,
        strategies=not flags.plain_rule,
        listener=JsonEvents() if flags.json else TextEvents(),
        source=source,
        argv=[host.name, *host.arguments],
        host=None if host.models is None else BuildRecord(name=host.name, version=host.version),
    )


def run_study_mode(flags: Flags, host: Host, spec: Spec, source: SpecSource, model: type[Model]) -> int:
    request = request_of(flags, host, spec, source, model)
    if flags.deal:
        for offer in split_among_shards(request, flags.deal):
            say(f"reuse: {offer_text(offer)}")
        return OK
    # What a model prints must not end up among the JSON lines.
    with contextlib.redirect_stdout(sys.stderr) if flags.json else contextlib.nullcontext():
        return OK if run_until_signal(request).all_ok else SOME_RUNS_NOT_OK


def run_until_signal(request: Request, run: Callable[[Request], Ended] = run_study) -> Ended:
    """On SIGINT or SIGTERM, the runs that have finished are written, and then `Interrupted` is raised."""
    received: list[int] = []

    def stop(number: int) -> None:
        received.append(number)
        request.cancel.set()
        if len(received) == 1 and not request.cancel.is_watched:
            raise Interrupted(number)

    with on_signal(stop):
        ended = run(request)
    if ended.end == "aborted":
        raise Interrupted(received[0])
    return ended
