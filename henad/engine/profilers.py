"""Samples a lane at work, and adds its time up by phase and by its author's line."""

import contextlib
import functools
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from henad.compiler.backends import sampler
from henad.engine.faults import is_users_file
from henad.engine.lane import Lane
from henad.engine.loop import LaneState
from henad.errors import Place
from henad.model.authors import is_authors

_SECONDS_BETWEEN = 0.002


class Spot(NamedTuple):
    """`phase` is what the lane was `doing`. Without a `place`, it is the engine's own work, or a thread that waits."""

    phase: int
    place: Place | None
    is_waiting: bool = False


# Only their ratios have a meaning.
Weights = dict[Spot, float]


def profiled(lane: Lane) -> contextlib.AbstractContextManager[Weights]:
    """For a lane of this thread, whose kernel is built for a profile. The weights are there at the end."""
    assert lane.kernel
    return _compiled(lane) if lane.kernel.compiled else _interpreted(lane)


@contextlib.contextmanager
def _compiled(lane: Lane) -> Iterator[Weights]:
    kernel: Any = lane.kernel
    weights: Weights = defaultdict(float)
    with sampler.sampling(lane.state.address + 8 * vars(LaneState)["doing"].word) as samples:
        yield weights
    routines = {code.table: code for code in kernel.program.loaded_code()}
    for sample in samples:
        code = routines.get(sample.table)
        place = code.place_of(sample.address, sample.call) if code else None
        is_waiting = not code and sample.thread != threading.get_ident() and lane.threads > 1
        weights[Spot(sample.phase, place, is_waiting)] += 1


@contextlib.contextmanager
def _interpreted(lane: Lane) -> Iterator[Weights]:
    """A thread looks at the lane's frames. A signal's handler would run only after numpy's work, at a later line."""
    weights: Weights = defaultdict(float)
    thread, has_ended = threading.get_ident(), threading.Event()

    files = {getattr(sys.modules[cls.__module__], "__file__", "") for cls in lane.model.__mro__ if is_authors(cls)}

    @functools.cache
    def is_own(file: str) -> bool:
        """The model's may be installed among the libraries."""
        return file in files or (not file.startswith("<") and is_users_file(Path(file)))

    def place_in(frame: FrameType | None) -> Place | None:
        place = None
        while frame and frame.f_code is not Lane.enter.__code__:
            if not place and is_own(frame.f_code.co_filename):
                place = Place(frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno)
            frame = frame.f_back
        return place if frame else None

    def look() -> None:
        latest = time.process_time()
        while not has_ended.wait(_SECONDS_BETWEEN):
            spot = Spot(lane.state.doing, place_in(sys._current_frames()[thread]))
            # A long call that holds the GIL may have kept this thread out.
            before, latest = latest, time.process_time()
            weights[spot] += max(latest - before, _SECONDS_BETWEEN)

    looking, interval = threading.Thread(target=look, daemon=True), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)  # or the lane would mostly be found where it lets go of the GIL by itself
    looking.start()
    try:
        yield weights
    finally:
        has_ended.set()
        looking.join()
        sys.setswitchinterval(interval)
