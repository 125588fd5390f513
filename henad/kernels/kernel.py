"""The interface between a CPU model and the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from henad.compiler.image import Image
from henad.kernels.table_piece import TablePiece
from henad.model.stats import Color


class Routines(NamedTuple):
    """What the engine calls of a kernel, as Python functions or as machine code.

    Attributes:
        init: `(seed, seeded)`. Makes tick 0 of a new run from `values`, whatever the state held. `seed` is
            an unsigned 64-bit integer, and is 0 when `seeded` is 0.
        step: `(tick, stage) -> jobs`. The sequential part of the step that leaves `tick`. It is called with
            stage 0, 1, 2, ... until it returns 0. Any other result asks for a parallel pass of that many jobs.
        work: `(tick, stage, first, stop)`. Does the jobs `first` to `stop - 1` of that pass. Several threads
            may call it at once, and no result may depend on which thread does a job.
        act: `(tick, action, firing) -> accepted`. Fires the action with that index, after `firing` earlier
            firings of it.
        sample: `(tick) -> population`. Writes `stats`, and must not change the course of the run.
    """

    init: Callable[..., Any]
    step: Callable[..., Any]
    work: Callable[..., Any]
    act: Callable[..., Any]
    sample: Callable[..., Any]


@dataclass(frozen=True)
class View:
    """A copy of a model's state, to export, draw or inspect.

    Attributes:
        grid: Cell colours, `[y, x]`, as indices into `grid_palette`.
        points: Positions of the agents or nodes, `[row, (x, y)]`, in a world of size `extent`.
        is_on_cells: Whether a point names a cell, rather than a place within one.
        edges: `[edge, (src, dst, colour)]`, where the ends are rows of `points`.
        arrays: The model's own fields by name.
    """

    grid: np.ndarray | None = None
    grid_palette: tuple[Color, ...] = ()
    points: np.ndarray | None = None
    point_colors: np.ndarray | None = None
    point_palette: tuple[Color, ...] = ()
    extent: tuple[float, float] = (1.0, 1.0)
    edges: np.ndarray | None = None
    edge_palette: tuple[Color, ...] = ()
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    is_on_cells: bool = False


class Kernel(ABC):
    """One model's state on one lane, used for one run after another.

    Attributes:
        state: If the kernel is `compiled`, its `address` is the first argument of the machine code.
        values: A float64 for each parameter, which the engine writes before `init` and for a live edit.
        stats: A float64 for each stat column.
        compiled: Whether the engine calls machine code, rather than `routines`.
        held_cells: Its one int64 counts the numbers that wait for `take_rows`.
    """

    state: Any
    values: np.ndarray
    stats: np.ndarray
    routines: Routines
    compiled: bool = True
    held_cells: np.ndarray = np.zeros(1, np.int64)

    @abstractmethod
    def view(self, tick: int) -> View:
        """Its `arrays` may be `LazyArrays`."""

    def list_agents(self, tick: int) -> None:  # noqa: B027
        """Add a row for each living agent to the build's tables of agents."""

    def take_rows(self) -> dict[int, TablePiece]:
        """The rows since `init` or the last call, by the place of their table in the build's `tables`."""
        return {}

    def image(self) -> Image | None:
        """A copy of the state between two ticks, if one can be made."""
        return None

    def restore(self, image: Image) -> None:
        """From a kernel of this model, build and size."""
        raise NotImplementedError

    def code_identity(self, *, acts: bool) -> str | None:
        """In another process, an image needs a kernel with the same. `acts` is whether an action can have fired."""
        return None

    def address_of(self, routine: str) -> int:
        """Of a C function `int64 f(int64 state, int64 ...)`. It gives `FAILED` in place of raising."""
        raise NotImplementedError

    def address_on_threads(self, routine: str) -> int:
        """Of `step` or `sample`, in a form that may share its own loops among the threads."""
        return self.address_of(routine)

    def admit_threads(self, threads: int, fork: int, team: int) -> None:  # noqa: B027
        """Before several threads call `work`, which then gets the number of each as a last argument.

        A routine can call the C function `fork(team, routine, argument, jobs)` to have them make a pass of its own.
        """

    def take_error(self) -> BaseException | None:
        """Why machine code has failed, once no thread is inside it."""
        return None

    def interrupt(self, request: int) -> None:  # noqa: B027
        """See `compiler/runtime/layout.py`. Any thread can call this."""

    def heap_bytes(self) -> int:
        """Any thread can call this."""
        return int(self.state.nbytes)

    def parallel_jobs(self) -> int:
        """How many jobs the largest pass has, once built. Each should take some microseconds, to be worth a thread."""
        return 1
