"""`python -m henad.cli.app_child` plans and runs studies for the app: orders on stdin, and reports on stdout."""

import contextlib
import dataclasses
import logging
import os
import queue
import signal
import threading
import time
from pathlib import Path

import click
import msgspec
import numpy as np

from henad.app.study import messages
from henad.app.study.description import described, files_of
from henad.app.study.messages import Advance, Caution, DryRun, End, Order, Outline, Report, Resume, Start
from henad.cli import run_as_process
from henad.cli.exit import error_text
from henad.cli.plan_text import factor_text, plan_items
from henad.cli.study import run_until_signal
from henad.cli.text_events import counts_text, failure_text, standing_text
from henad.errors import HenadError
from henad.explore.events import BatchTold, Ended, Event, Planned, Progress, Warned, Written
from henad.explore.models import available_models
from henad.explore.request import Request
from henad.loading.sets import ModelSet
from henad.plan.runs import FIRST_FAILED_STATUS
from henad.plan.spec import read_spec
from henad.store.manifest import read_manifest
from henad.study.stored_model import ModelChoice, model_of
from henad.text import printable

_LONGEST_STOP_S = 30
_ARGV = ("henad", "app")


class _App:
    """The pipes to the app, which are put out of reach of what a model reads and prints."""

    def __init__(self) -> None:
        self._orders, self._reports = os.dup(0), os.dup(1)
        self._telling = threading.Lock()
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        self.orders: queue.SimpleQueue[Order] = queue.SimpleQueue()

    def listen(self) -> None:
        """Ends the process once the app asks for that, or is gone."""
        for line in os.fdopen(self._orders, "rb", closefd=False):
            if line.endswith(b"\n"):
                self.orders.put(msgspec.json.decode(line, type=Order))
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        time.sleep(_LONGEST_STOP_S)
        os._exit(128 + signal.SIGTERM)

    def tell(self, report: Report) -> None:
        line = msgspec.json.encode(report) + b"\n"
        with self._telling, contextlib.suppress(BrokenPipeError):  # the finished runs have still to be written
            while line:
                line = line[os.write(self._reports, line) :]


class _Warnings(logging.Handler):
    """Those that the command line would print, but not from a lane's process."""

    def __init__(self, app: _App) -> None:
        super().__init__(logging.WARNING)
        self._app, self._pid = app, os.getpid()

    def emit(self, record: logging.LogRecord) -> None:
        if os.getpid() == self._pid and record.name != "henad.compile":
            self._app.tell(Caution(printable(record.getMessage())))


class _Events:
    def __init__(self, app: _App) -> None:
        self._app, self._advance = app, Advance()

    def __call__(self, event: Event) -> None:
        advance = self._advance
        match event:
            case Planned():
                title, items = plan_items(event)
                self._app.tell(Outline(title, [*_varied(event), *items]))
                advance.kept = advance.finished = event.skipped
                advance.total = event.skipped + event.pending
            case Warned():
                self._app.tell(Caution(event.message))
            case Written():
                advance.finished += len(event.runs)
                failed = np.flatnonzero(event.outcomes.status >= FIRST_FAILED_STATUS).tolist()
                if failed and not advance.failed:
                    self._app.tell(Caution(printable(f"the first to fail was {failure_text(event, failed[0])}")))
                advance.failed += len(failed)
            case BatchTold():
                advance.standing = standing_text(event)
            case Progress():
                advance.kept, advance.time_left = event.skipped, event.time_left
                advance.finished, advance.total = event.skipped + event.done, event.skipped + event.total
            case Ended() if event.end != "planned":
                advance.finished, advance.failed = event.results.rows, event.results.failed
                advance.total = advance.finished if event.end == "complete" else advance.total
                advance.kept, advance.time_left = 0, ""
        if isinstance(event, Planned | Progress):
            self.tell_advance()

    def tell_advance(self) -> None:
        if self._advance.total:
            self._app.tell(self._advance)


def _varied(planned: Planned) -> list[tuple[str, list[str]]]:
    plan = planned.plan
    factors = [factor for block in plan.spec.block for factor in block.factors]
    named = {factor.column for factor in factors}
    tabled = (target.column for design in plan.designs for target in design.targets if target.column not in named)
    return [("varies", list(dict.fromkeys([*map(factor_text, factors), *tabled])))]


class _Server:
    def __init__(self, app: _App) -> None:
        self._app = app
        self._loaded: tuple[list[str], messages.Stamps, ModelSet] | None = None

    def serve(self) -> None:
        """Any number of dry runs, or one study."""
        while True:
            order, events = self._app.orders.get(), _Events(self._app)
            try:
                request = dataclasses.replace(self._request(order), listener=events, argv=_ARGV)
                end = End(counts=counts_text(run_until_signal(request).results))
            except (HenadError, OSError, MemoryError) as error:
                end = End(error=printable(error_text(error)) or type(error).__name__)
            finally:
                events.tell_advance()  # a pause or an error can come between two reports of progress
            self._app.tell(end)
            if not isinstance(order, DryRun):
                return

    def _request(self, order: Order) -> Request:
        if isinstance(order, Resume):
            return _resumption(order)
        if isinstance(order, Start):
            spec, source = read_spec(order.path, order.text)
            study, model = order, available_models(spec.models).named(spec.model)
        else:
            study, models = order.study, self._models(order.files)
            self._describe(order, models)
            spec, source = read_spec(study.path, study.text)
            model = models.named(spec.model)
        source.path = source.path if study.is_saved else None
        return Request(
            spec=spec,
            model=model,
            source=source,
            out=Path(study.out),
            resume=study.resume,
            retry_failed=study.retry_failed,
            reuse=list(map(Path, study.reuse)),
            threads=study.threads,
            dry_run=isinstance(order, DryRun),
        )

    def _models(self, files: list[str]) -> ModelSet:
        """They are kept while their files stay the same, since a rule is translated once for each class."""
        if not self._loaded or self._loaded[0] != files or messages.stamps_of(self._loaded[1]) != self._loaded[1]:
            self._loaded = files, messages.stamps_of(files), available_models(files)
        return self._loaded[2]

    def _describe(self, order: DryRun, models: ModelSet) -> None:
        assert self._loaded
        stamps = self._loaded[1]
        for path in files_of(models[order.model]) if order.model in list(models) else ():
            stamps |= {} if str(path) in stamps else messages.stamps_of([path])
        self._app.tell(msgspec.structs.replace(described(order, models), sources=stamps))


def _resumption(order: Resume) -> Request:
    directory = Path(order.out)
    manifest = read_manifest(directory)
    try:
        model, _ = model_of(directory, manifest, ModelChoice(list(map(Path, order.files)), order.trust_stored_model))
    except HenadError:
        if not (order.files and order.trust_stored_model):
            raise
        model, _ = model_of(directory, manifest, ModelChoice(trust_stored=True))
    spec = manifest.full_spec()
    spec.report = manifest.extensions.report if manifest.extensions else None
    spec.execution.device = spec.execution.device or next((each.device for each in manifest.sessions[-1:]), None)
    return Request(
        spec=spec,
        model=model,
        out=directory,
        shard=manifest.shard,
        resume=True,
        threads=order.threads,
        source=manifest.spec_source,
    )


@click.command()
def _command() -> None:
    app = _App()
    logging.getLogger("henad").addHandler(_Warnings(app))
    threading.Thread(target=app.listen, daemon=True).start()
    _Server(app).serve()


if __name__ == "__main__":
    run_as_process(_command)
