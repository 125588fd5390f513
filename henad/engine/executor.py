"""Turns batches of runs into batches of outcomes, on whatever a model runs on."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from henad.limits import address_space_limit, usable_cpus
from henad.loading.input_files import InputFiles
from henad.model.base import Build, Model
from henad.plan.measure import Protocol
from henad.plan.runs import Outcomes, Runs, RunSource

if TYPE_CHECKING:
    from henad.compiler.strategies import Decision
    from henad.kernels.opening import Compile

# A worker has a thread that steps and one that formats. Each reserves a stack and an arena of the allocator.
_ADDRESSES_PER_WORKER = 384 << 20


@dataclass(frozen=True)
class Resources:
    """What a study may use. None of it changes a result. None leaves the choice to the executor."""

    threads: int = 0
    concurrent: int | None = None
    memory: int | None = None
    gpu_memory: int | None = None
    gpu_adapter: str | None = None
    require_gpu: bool = False

    @property
    def workers(self) -> int:
        if self.threads:
            return self.threads
        limit = address_space_limit()
        return usable_cpus() if limit is None else max(1, min(usable_cpus(), limit // _ADDRESSES_PER_WORKER))


@dataclass(frozen=True)
class Layout:
    """How many runs are live at once, and the memory that they hold."""

    cpu_lanes: int = 0
    threads_per_lane: int = 0
    gpu_tracks: int = 0
    projected_bytes: int = 0


@dataclass(frozen=True)
class GpuUse:
    """What of a compiled rule runs where. Its steps and actions are always on the GPU.

    Attributes:
        inits: Whether `init` is too, and not on the host.
        measures: Whether the stats are.
        has_threads: Whether a run's passes and independent loops are spread over threads.
        tests_stop: Whether the GPU tests the stop condition. None without one.
        has_doubles: Whether the adapter has 64-bit floats. If not, they are worked out in integers.
        form: Of a grid model's shader, in words. `slower` says what prevents each faster one.
    """

    adapter: str
    inits: bool
    has_threads: bool
    decisions: "list[Decision]"
    has_doubles: bool
    tests_stop: bool | None = None
    form: str | None = None
    slower: "list[Decision]" = field(default_factory=list)
    measures: bool = True


@dataclass
class Cancel:
    """A flag that a signal handler or another thread sets, and that compiled code reads.

    Attributes:
        is_watched: Whether setting it stops the work in hand. At other times a signal handler should raise.
    """

    flag: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    is_watched: bool = False

    @contextmanager
    def watched(self) -> Iterator[None]:
        self.is_watched = True
        try:
            yield
        finally:
            self.is_watched = False

    @contextmanager
    def briefly_set(self) -> Iterator[bool]:
        """Gives whether it was set before, as it is again afterwards."""
        was_set = bool(self)
        self.set()
        yield was_set
        self.flag[0] = was_set

    def set(self) -> None:
        self.flag[0] = 1

    def __bool__(self) -> bool:
        return bool(self.flag[0])


@dataclass(frozen=True)
class Checkpointing:
    """`identity` covers what a run depends on beside its build, its protocol and its machine code."""

    folder: Path
    identity: str
    every_s: float


@dataclass(frozen=True)
class Workload:
    """What an executor is sized for.

    Attributes:
        build: It is given the protocol's tables.
        runs: The most runs that one call of `Executor.run` is given.
        sizes: Parameter values `[config, parameter]` of configs that stand for the study, its largest among them.
        sizes_must_fit: Refuse the study if one of `sizes` is too large for the device. If not, such runs are `refused`.
        first_configs: The values of a sweep's first configs. If none of them can be built, the sweep is refused.
        scratch: Where a long series or log waits to be written. The folder need not exist before `run`.
        inputs: Notes the files that a plain model opens.
    """

    model: type[Model]
    build: Build
    protocol: Protocol
    runs: int
    sizes: np.ndarray
    sizes_must_fit: bool = True
    first_configs: np.ndarray | None = None
    scratch: Path | None = None
    inputs: InputFiles | None = None
    checkpointing: Checkpointing | None = None

    def __post_init__(self) -> None:
        vars(self)["build"] = replace(self.build, tables=self.protocol.tables)

    @functools.cached_property
    def compile(self) -> "Compile":
        """Every lane gets the code that the first got, even if a Python helper has changed a global since."""
        from henad.kernels.opening import compiled_model

        return cast("Compile", functools.cache(compiled_model))

    @property
    def has_snapshots(self) -> bool:
        """Only the state of compiled code on a CPU can be copied."""
        return self.build.jit and self.build.device == "cpu" and not self.model._holds_gil_


class Executor(ABC):
    """Opening one compiles the model and fixes the `layout`. It then serves any number of calls of `run`."""

    layout: Layout
    gpu_use: GpuUse | None = None

    @abstractmethod
    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        """The outcomes in the source's order, with None about once a second while there are none.

        After a cancel it gives the runs that had finished, in order but perhaps with gaps, and ends.
        """

    def device(self) -> dict[str, Any]:
        """The fields that the manifest's `runtime` has for the device in use."""
        return {}

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
