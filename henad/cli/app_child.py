"""`python -m henad.cli.app_child` plans and runs studies for the app: orders on stdin, and reports on stdout."""

import contextlib
import dataclasses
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
from henad.app.study.messages import Advance, Caution, Described, DryRun, End, Order, Outline, Report, Resume, Start
from henad.cli import run_as_process
from henad.cli.exit import error_text
from henad.cli.plan_text import factor_text, plan_items
from henad.cli.study import run_until_signal
from henad.cli.text_events import counts_text, standing_text
from henad.errors import HenadError
from henad.explore.events import BatchTold, Ended, Event, Planned, Progress, Warned, Written
from henad.explore.models import available_models
from henad.explore.request import Request
from henad.loading.identity import data_files, model_sources
from henad.loading.sets import ModelSet
from henad.model.base import Model, schema_of
from henad.plan.canonical import canonical
from henad.plan.fits import with_fit_params
from henad.plan.reducers import protocol_of
from henad.plan.runs import FIRST_FAILED_STATUS
from henad.plan.spec import Spec, read_spec
from henad.store.manifest import read_manifest
from henad.study.stored_model import ModelChoice, model_of

_LONGEST_STOP_S = 30
_ARGV = ("henad", "app")


class _App:
    """The pipes to the app, which are put out of reach of what a model reads and prints."""

    def __init__(self) -> None:
        self._orders, self._reports = os.dup(0), os.dup(1)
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
        with contextlib.suppress(BrokenPipeError):  # the finished runs have still to be written
            while line:
                line = line[os.write(self._reports, line) :]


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
                advance.failed += int(np.count_nonzero(event.outcomes.status >= FIRST_FAILED_STATUS))
            case BatchTold():
                advance.standing = standing_text(event)
            case Progress():
                advance.kept, advance.remaining_s = event.skipped, event.remaining_s
                advance.finished, advance.total = event.skipped + event.done, event.skipped + event.total
            case Ended() if event.end != "planned":
                advance.finished, advance.failed = event.results.rows, event.results.failed
                advance.total = advance.finished if event.end == "complete" else advance.total
                advance.kept, advance.remaining_s = 0, None
        if isinstance(event, Planned | Progress | Ended):
            self._app.tell(advance)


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
            order = self._app.orders.get()
            try:
                request = dataclasses.replace(self._request(order), listener=_Events(self._app), argv=_ARGV)
                end = End(counts=counts_text(run_until_signal(request).results))
            except (HenadError, OSError, MemoryError) as error:
                end = End(error=error_text(error))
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
            try:
                self._app.tell(self._described(order, models))
            except HenadError:
                own = models.keys() - available_models().keys()
                self._app.tell(Described(models=list(models), own_models=[id for id in models if id in own]))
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

    def _described(self, order: DryRun, models: ModelSet) -> Described:
        assert self._loaded
        model, stamps = models.named(order.model), self._loaded[1]
        stamps |= messages.stamps_of(path for path in _files_of(model) if str(path) not in stamps)
        schema = schema_of(model)
        agents = [table for table in schema.tables if table.kind == "agents"]
        described = Described(
            models=list(models),
            logs=[table.name for table in schema.tables if table.kind == "logs"],
            agents=[
                name
                for table in agents
                for name in (table.name, *(f"{table.name}.{column.name}" for column in table.columns))
            ],
            sources=stamps,
        )
        protocol = protocol_of(Spec(model=order.model), schema)
        with contextlib.suppress(HenadError):  # the dry run tells of it
            spec = canonical(read_spec(order.study.path, order.study.text)[0])
            schema = with_fit_params(schema, spec.measure.fit)
            protocol = protocol_of(spec, schema)
        described.schema, described.outputs = schema.describe(), [reducer.name for reducer in protocol.reducers]
        return described


def _files_of(model: type[Model]) -> list[Path]:
    if not (sources := model_sources(model)) or not model._snapshot_:
        return []
    return [*(model._snapshot_.root / name for name in sources.files), *(file.path for file in data_files(model))]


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
    threading.Thread(target=app.listen, daemon=True).start()
    _Server(app).serve()


if __name__ == "__main__":
    run_as_process(_command)
