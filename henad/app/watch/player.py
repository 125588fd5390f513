"""The run that is being watched, and the one that is being built to replace it. It outlives any page."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from henad.app.navigation import RunToWatch
from henad.app.watch.fresh_models import FreshModels
from henad.app.watch.live_run import LiveRun, error_text
from henad.app.watch.saves import SaveWatcher
from henad.engine.executor import Cancel
from henad.errors import HenadError, Interrupted
from henad.explore.models import available_models
from henad.kernels.model_files import load_models
from henad.loading.identity import data_files
from henad.loading.sets import ModelSet
from henad.model.base import Model, schema_of
from henad.model.schema import Backend
from henad.text import parse_whole

FIRST_SEED, FIRST_SPEED = 1, 30.0


@dataclass(frozen=True)
class _Build:
    """`request` is called on the builder's thread, since it may load the model's files, which it `reads`."""

    request: Callable[[], RunToWatch]
    reads: bool = False
    cancel: Cancel = field(default_factory=Cancel)


class Player:
    """Its methods return at once. `device` is that of each model that is opened, until the user chooses another.

    Attributes:
        target: The model's file, or else its id.
        opened: All the model files that the user has opened.
        run: The last that could be built.
        settings: What a reset builds: the run's request, with what the user has set since.
        file_models: The ids of all models in the target.
        file_problem: Why the model's files, as they are now, give no run.
        problem: Why the run could not be replaced otherwise.
        remark: On the user's last edit or action.
        changed: Is done, and replaced, when there is anything new to draw.
    """

    def __init__(self, threads: int = 0, device: Backend | None = None) -> None:
        self._threads, self._lock = threads, threading.Condition()
        self._device, self._fresh = device or "cpu", FreshModels()
        self.target: str | Path | None = None
        self.opened: set[Path] = set()
        self.run: LiveRun | None = None
        self.settings: RunToWatch | None = None
        self.file_models: list[str] = []
        self.speed, self.file_problem, self.problem, self.remark = FIRST_SPEED, "", "", ""
        self.changed = _running_future()
        self._pending: _Build | None = None
        self._viewers, self._wants_to_play, self._is_closed = 0, False, False
        self._reload: Callable[[], None] = lambda: None
        self._saves = SaveWatcher(lambda: self._reload())

    def open(self, request: RunToWatch) -> None:
        id, files = schema_of(request.model).id, request.files if request.is_reloaded else ()
        self._aim_at(request.files[0] if request.files else id, files, id)
        self._start(_Build(lambda: request))

    def open_model(self, target: str | Path, id: str | None = None, files: Sequence[Path] = ()) -> None:
        """The model `id` of a file, by default its first. Or by its id, one that is installed or in `files`."""
        if isinstance(target, Path):
            self._aim_at(target, [target], id)
        elif files and target not in available_models():
            self._aim_at(files[0], files, target)
        else:
            self._aim_at(target, (), None)
            return self._start(_Build(lambda: _new_run(available_models().named(target), (), self._device)))
        self._reload()

    def _aim_at(self, target: str | Path, files: Sequence[Path], id: str | None) -> None:
        self.pause()
        self.target, self.file_models, self.file_problem = target, [], ""
        self.opened.update(files)
        self._saves.watch_models(files)
        self._reload = lambda: self._start(_Build(lambda: self._loaded(files, id), reads=True))

    def _loaded(self, files: Sequence[Path], id: str | None) -> RunToWatch:
        target = self.target
        self._saves.watch_models(files)
        models, before = load_models(*files), self.settings
        if self.target == target:  # or the user has chosen another while this one loaded
            self.file_models = list(models) if len(files) == 1 else []
        model = models[id if id and id in models else next(iter(models))]
        available_models() | ModelSet([model])  # which refuses an id that no command could name
        if before and list(before.files) == list(files) and (len(models) == 1 or before.model.id == model.id):
            params = _still_wanted(before, model)
            return replace(before, model=model, params=params, tick=0, last_tick=None, title="", is_reloaded=True)
        return _new_run(model, files, self._device)

    @property
    def activity(self) -> str:
        pending = self._pending
        return "" if pending is None else "Compiling…" if pending.reads else "Building…"

    @property
    def is_playing(self) -> bool:
        run = self.run
        return self._wants_to_play if run is None else run.is_playing or run.is_hurrying

    def built_run(self) -> LiveRun:
        """Waits for any that is being built."""
        with self._lock:
            self._lock.wait_for(lambda: self._pending is None)
            if self.run is None:
                raise HenadError(self.file_problem or self.problem)
            return self.run

    def play(self) -> None:
        self._set_playing(True)

    def pause(self) -> None:
        self._set_playing(False)

    def _set_playing(self, is_playing: bool) -> None:
        with self._lock:
            self._wants_to_play = is_playing
            if self.run:
                self.run.play() if is_playing else self.run.pause()

    def step(self) -> None:
        self._wants_to_play = False
        if self.run:
            self.run.step()

    def set_speed(self, speed: float) -> None:
        self.speed = speed
        if self.run:
            self.run.set_speed(speed)

    def reset(self) -> None:
        self._rebuild(lambda request: request)

    def set_option(self, **options: Any) -> None:
        """A new `seed` or `device` resets the run."""
        if "seed" in options:
            options["seed"] = parse_whole(str(options["seed"]))
        self._device = options.get("device", self._device)
        if "device" in options and self.file_problem:  # the other device may be what refused the file's model
            self._reload()
        self._rebuild(lambda request: replace(request, options=request.options | options, title="", last_tick=None))

    def set_param(self, id: str, value: Any) -> None:
        """At once if the model allows, and otherwise at the next reset. Raises `HenadError` for a bad value."""
        with self._lock:
            if not (self.run and self.settings):
                return
            run, schema = self.run, self.run.schema
            typed = schema.params[schema.param_index(id)].typed(schema.parse(id, value))

            def with_value(request: RunToWatch) -> RunToWatch:
                if request.model.id != schema.id:
                    return request
                return replace(request, params={**request.params, id: typed}, title="", last_tick=None)

            self.settings = with_value(self.settings)
            if self._pending or run.is_untouched:  # `init` may read it
                self._rebuild(with_value)
            elif id in run.live_params and not run.failure:
                run.set(id, typed).add_done_callback(self._note)

    def act(self, id: str) -> None:
        if self.run:
            self.run.act(id).add_done_callback(self._note)

    def _note(self, outcome: Future[str]) -> None:
        self.remark = str(outcome.exception() or outcome.result())

    @property
    def awaiting_reset(self) -> list[str]:
        """The ids of the parameters whose values the run has not taken."""
        with self._lock:
            if not (self.run and self.settings) or self._pending:
                return []
            schema = self.run.schema
            values = [schema.values(params) for params in (self.settings.params, self.run.params)]
        rows = zip(schema.params, *values, strict=True)
        return [param.id for param, wanted, taken in rows if wanted != taken]

    def add_viewer(self) -> None:
        self._viewers += 1

    def remove_viewer(self) -> None:
        """With nobody to see it, the run takes no CPU."""
        self._viewers -= 1
        if not self._viewers:
            self.pause()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._saves.close()
            if self._pending:
                self._pending.cancel.set()
            if self.run:
                self.run.close()

    def _rebuild(self, change: Callable[[RunToWatch], RunToWatch]) -> None:
        """What is being built is changed too, so that no save is lost."""
        with self._lock:
            pending, settings = self._pending, self.settings
            if pending:
                self._start(_Build(lambda: replace(change(pending.request()), tick=0), pending.reads))
            elif settings:
                self._start(_Build(lambda: replace(change(settings), tick=0)))

    def _start(self, build: _Build) -> None:
        with self._lock:
            if self._is_closed:
                return
            if self._pending:
                self._pending.cancel.set()
            self._pending, self.remark = build, ""
        threading.Thread(target=self._build, args=(build,), name="builder", daemon=True).start()

    def _build(self, build: _Build) -> None:
        old = self.run
        # A plain model's run could take the new one's draws, or change its module's variables.
        is_in_the_way = old and old.request.model._holds_gil_ and (old.simulation.shares_generators or not build.reads)
        with old.held() if old and is_in_the_way else contextlib.nullcontext():
            self._replace_run(build)

    def _replace_run(self, build: _Build) -> None:
        run, problem = None, ""
        try:
            run = self._built(build)
        except Interrupted:
            return
        except Exception as error:
            problem = error_text(error)
        with self._lock:
            if build.cancel:
                return
            self._pending, self.problem = None, "" if build.reads else problem
            self.file_problem = problem if build.reads else self.file_problem
            if run:
                self._take(run)
            self._lock.notify_all()
        self._announce()
        if run and run.request.files and run.request.is_reloaded:
            self._saves.also_watch(file.path for file in data_files(run.request.model))

    def _built(self, build: _Build) -> LiveRun:
        request = build.request()
        model, self.remark = self._fresh.for_a_run(request.model)
        run = LiveRun(replace(request, model=model), self._threads, build.cancel, self._announce)
        run.simulation.lazy_view()  # which compiles the colours
        if build.reads and self.is_playing:  # a model that fails at once does not replace one that works
            run.advance()
        return run

    def _take(self, run: LiveRun) -> None:
        if old := self.run:
            self._wants_to_play = old.is_playing or (self._wants_to_play and bool(old.failure))
            old.close()
        self.run, self.settings = run, run.request
        run.set_speed(self.speed)
        if self._wants_to_play:
            run.play()
        run.start()

    def _announce(self) -> None:
        with self._lock:
            done, self.changed = self.changed, _running_future()
        done.set_result(None)


def _running_future() -> Future[None]:
    """Several wait for it, so none may cancel it."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future


def _new_run(model: type[Model], files: Sequence[Path], device: Backend) -> RunToWatch:
    return RunToWatch(model, files, options={"seed": FIRST_SEED, "device": "cpu" if model._holds_gil_ else device})


def _still_wanted(before: RunToWatch, model: type[Model]) -> dict[str, Any]:
    """The values that the user set, but for those that the edit has made invalid or given a new default."""
    old, new, kept = schema_of(before.model), schema_of(model), {}
    for id, value in before.params.items():
        with contextlib.suppress(HenadError):
            new.parse(id, value)
            if new.params[new.param_index(id)].default == old.params[old.param_index(id)].default:
                kept[id] = value
    return kept
