"""One simulation, stepped by a thread of its own. Other threads reach it between two ticks, through `call`."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from henad.app.navigation import RunToWatch
from henad.app.watch.samples import Samples
from henad.engine.executor import Cancel
from henad.engine.simulation import Simulation
from henad.errors import HenadError, Interrupted
from henad.loading.parameter_uses import is_read_only_by_init

Result = TypeVar("Result")

FULL_SPEED = math.inf
# A call waits for one slice of ticks at most.
_SLICE_S, _FULL_SPEED_SLICE_S = 0.012, 0.045
# Sampling may take all idle time, this share of the stepping's, and at first what shows a short run in full.
_SAMPLING_SHARE, _MOST_CREDIT_S = 0.03, 0.15
_RATE_EVERY_S, _STUCK_S = 0.5, 10


def error_text(error: Exception) -> str:
    return str(error) if isinstance(error, HenadError) else f"{type(error).__name__}: {error}"


class LiveRun:
    """It is built by the thread that makes it, and steps once it is started.

    Attributes:
        speed: Ticks a second while it plays.
        failure: Why it cannot go on.
        rate: The ticks a second that it has lately made.
        live_params: The ids of those that `set` takes.
        params: Its request's, and those that it has been given since.
    """

    def __init__(self, request: RunToWatch, threads: int, cancel: Cancel, on_change: Callable[[], None]) -> None:
        self.request, self._cancel, self._on_change = request, cancel, on_change
        self.params = dict(request.params)
        self.simulation = Simulation(request.model, request.params, **request.options, threads=threads, cancel=cancel)
        self.schema, self.samples = self.simulation.schema, Samples(self.simulation.schema)
        changed = {change["param"] for change in self.simulation.course[0].changes}
        self.live_params = {
            param.id
            for param in self.schema.params
            if param.live and param.id not in changed and not is_read_only_by_init(request.model, param.id)
        }
        self.speed, self.is_playing, self.rate = FULL_SPEED, False, 0.0
        self.failure, self.failed_in_step = "", False
        self._goal = request.tick  # up to which it steps at full speed, playing or not
        self._deferred: dict[str, Any] = {}
        self._calls: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._lock, self._has_ended = threading.Lock(), False
        self._slice, self._tick_s, self._credit_s = 1, 0.0, _MOST_CREDIT_S
        self._next_due = self._rated_at = time.perf_counter()
        self._rated_tick = 0
        self._sample()

    @property
    def tick(self) -> int:
        """Any thread can read it, also in the middle of a slice."""
        return self.simulation.tick

    def start(self) -> None:
        threading.Thread(target=self._serve, name="live run", daemon=True).start()

    def close(self) -> None:
        """It does not wait. A step that never returns is ended."""
        self._cancel.set()
        self._calls.put(None)

    def call(self, function: Callable[[], Result]) -> Future[Result]:
        """Once the run is closed, the future fails with a `HenadError`."""
        future: Future[Result] = Future()

        def perform() -> None:
            if not future.set_running_or_notify_cancel():
                return
            try:
                if self._cancel:
                    raise Interrupted
                future.set_result(function())
            except Interrupted:
                future.set_exception(HenadError("that run is over"))
            except Exception as error:
                future.set_exception(error)

        with self._lock:
            perform() if self._has_ended else self._calls.put(perform)
        return future

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """It makes no step meanwhile, unless it is stuck in one."""
        is_still, is_free = threading.Event(), threading.Event()

        def stand_still() -> None:
            is_still.set()
            is_free.wait()

        self.call(stand_still).add_done_callback(lambda _: is_still.set())
        try:
            is_still.wait(_STUCK_S)
            yield
        finally:
            is_free.set()

    @property
    def is_hurrying(self) -> bool:
        """To the tick that its request names."""
        return self.tick < min(self._goal, self.request.tick) and not self.failure

    @property
    def is_untouched(self) -> bool:
        return self.tick == self._goal == 0 and not self.is_playing and not self.simulation.course[1]

    def play(self) -> None:
        self.is_playing = not self.failure
        self.set_speed(self.speed)

    def pause(self) -> None:
        self.is_playing = False
        self.call(lambda: setattr(self, "_goal", 0))

    def set_speed(self, speed: float) -> None:
        self.speed, self._next_due = speed, time.perf_counter()
        self.call(lambda: None)

    def step(self) -> None:
        """Each call counts, however quickly they come."""
        if self.is_playing or self.is_hurrying:
            self.pause()
        self.call(lambda: setattr(self, "_goal", max(self._goal, self.tick) + 1))

    def stats_csv(self) -> bytes:
        """Only through `call`."""
        self._noting_failure(self._sample)
        return self.samples.csv()

    def set(self, id: str, value: Any) -> Future[str]:
        """It gives a remark for the user, if there is one."""
        self.params[id] = value

        def edit() -> str:
            if not self._has_acted():
                self.simulation.set(id, value)
                self._settle()
                return ""
            # A command's changes come before its actions, so only this order can be repeated.
            self._deferred[id] = value
            return f"An action has fired at tick {self.tick}, so the new value holds from tick {self.tick + 1}."

        return self.call(edit)

    def act(self, id: str) -> Future[str]:
        def fire() -> str:
            try:
                return "" if self.simulation.act(id) else f"The model refused '{id}' at tick {self.tick}."
            finally:
                self._settle()

        return self.call(fire)

    def _has_acted(self) -> bool:
        setup, edits = self.simulation.course
        ticks = [*(tick for _, tick in setup.actions), *(edit.tick for edit in edits if edit.action)]
        return self.tick in ticks

    def _settle(self) -> None:
        self._noting_failure(self._sample)
        self._on_change()

    def _serve(self) -> None:
        try:
            while not self._cancel:
                self._serve_once()
        except Interrupted:
            pass
        with self._lock:
            self._has_ended = True
        while not self._calls.empty():
            if perform := self._calls.get():
                perform()

    def _serve_once(self) -> None:
        began, wait_s = time.perf_counter(), self._wait_s()
        if wait_s is None and self.samples.latest[0] != self.tick and not self.failure:
            self._settle()
        if wait_s == 0:
            self._noting_failure(self.advance)
            self._on_change()
        else:
            perform = self._next_call(wait_s)
            self._credit(time.perf_counter() - began)
            if perform:
                perform()
        for _ in range(self._calls.qsize()):  # not those that come meanwhile, or calls could starve the steps
            if perform := self._calls.get():
                perform()

    def _next_call(self, wait_s: float | None) -> Callable[[], None] | None:
        try:
            return self._calls.get(timeout=wait_s)
        except queue.Empty:
            return None

    def _wait_s(self) -> float | None:
        """Until the next tick is due."""
        if self.failure or not (self.is_playing or self.tick < self._goal):
            was_moving, self.rate, self._rated_at = self.rate > 0, 0.0, math.inf
            if was_moving:
                self._on_change()
            return None
        return 0 if self.tick < self._goal else max(0, self._next_due - time.perf_counter())

    def _noting_failure(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:  # or the thread would end, and every call wait for ever
            self.failure = self.failure or f"At tick {self.tick}, {error_text(error)}"
            self.is_playing = False

    def advance(self) -> None:
        """By one slice."""
        began = time.perf_counter()
        ticks = self._ticks_to_step(began)
        self.failed_in_step = True
        self.simulation.step(ticks)
        self.failed_in_step = False
        stepped_s = time.perf_counter() - began
        self._tick_s = stepped_s / ticks
        slice_s = _FULL_SPEED_SLICE_S if self.speed == FULL_SPEED else _SLICE_S
        self._slice = max(1, min(2 * max(ticks, self._slice), int(slice_s / self._tick_s)))
        self._next_due = max(self._next_due + ticks / self.speed, began - _SLICE_S) if self.tick > self._goal else began
        if self._deferred and not self._has_acted():
            while self._deferred:
                self.simulation.set(*self._deferred.popitem())
        self._credit(_SAMPLING_SHARE * stepped_s)
        if self._credit_s > 0:
            self._sample()
        if self.tick == self.request.last_tick:
            self.is_playing = False
        self._note_rate(began, ticks)

    def _ticks_to_step(self, now: float) -> int:
        stride, last = self.samples.stride, self.request.last_tick or 0
        to_next_sample = 1 + max(0.0, -self._credit_s) / (_SAMPLING_SHARE * self._tick_s or math.inf)
        limits = [1 if self._deferred else self._slice, max(to_next_sample, stride - self.tick % stride)]
        if self.tick < self._goal:
            limits.append(self._goal - self.tick)
        elif self.speed != FULL_SPEED:
            limits.append(1 + max(0, now - self._next_due) * self.speed)
        return int(min(*limits, last - self.tick if self.tick < last else math.inf))

    def _credit(self, seconds: float) -> None:
        self._credit_s = min(self._credit_s + seconds, _MOST_CREDIT_S)

    def _sample(self) -> None:
        began = time.perf_counter()
        self.samples.add(self.tick, list(self.simulation.sample(cumulative=True).values()))
        self._credit(-2 * (time.perf_counter() - began))  # leaving the compiled loop for it costs about as much

    def _note_rate(self, began: float, ticks: int) -> None:
        now = time.perf_counter()
        if self._rated_at == math.inf:
            self._rated_at, self._rated_tick = began, self.tick - ticks
        if now - self._rated_at >= _RATE_EVERY_S:
            self.rate = (self.tick - self._rated_tick) / (now - self._rated_at)
            self._rated_at, self._rated_tick = now, self.tick
