"""One run, driven piece by piece. `Simulation`, the benchmark and the exports work through this interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from henad.engine.executor import GpuUse
from henad.engine.faults import Fault
from henad.errors import HenadError
from henad.kernels.kernel import View
from henad.text import counted

if TYPE_CHECKING:
    from henad.engine.snapshots import Snapshot


class Stepper(ABC):
    """A method that fails inside the model raises `henad.engine.faults.Fault`."""

    @abstractmethod
    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int]) -> None:
        """Make tick 0, with its actions unfired. `action_ticks` has a tick for each scheduled action."""

    @abstractmethod
    def advance(self, target: int) -> None:
        """Step to tick `target`, firing the actions due before it. Returns once the work is done."""

    @abstractmethod
    def fire_due(self) -> None:
        """Fire the actions due at this tick, unless they have fired."""

    @abstractmethod
    def fire(self, action: int) -> bool:
        """Fire the model's action with this index now. False if the model refuses."""

    @abstractmethod
    def sample(self) -> tuple[np.ndarray, int]:
        """A value for each stat column, and the population."""

    @abstractmethod
    def edit(self, param: int, value: float) -> None:
        """Change a live parameter."""

    @abstractmethod
    def view(self) -> View: ...

    @property
    @abstractmethod
    def tick(self) -> int: ...

    def snapshot(self, carried: Sequence[np.ndarray] = ()) -> "Snapshot | None":
        """Once this tick's actions have fired. It also holds the 64-bit numbers in `carried`.

        None if the state cannot be copied, and then `prepare` and `restore` are of no use either.
        """
        return None

    def prepare(  # noqa: B027
        self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int], *, acts: bool = False
    ) -> None:
        """As `build`, but for `restore` in place of the model's `init`. `acts` is whether one was fired by hand."""

    def restore(self, snapshot: "Snapshot", carried: Sequence[np.ndarray] = ()) -> None:
        raise NotImplementedError

    def code_identity(self) -> str | None:
        """Of all that a snapshot depends on, beside the model's data."""
        return None

    def heap_bytes(self) -> int | None:
        return None

    def gpu_use(self) -> GpuUse | None:
        """For a compiled rule on a GPU, once it is built."""
        return None

    def parallel_jobs(self) -> int | None:
        return None


def build_first(build: Callable[[list[float], int, tuple[()]], None], configs: np.ndarray) -> None:
    """Build the first of a sweep's `configs` that can be built. If none can, the sweep is refused."""
    faults = []
    for values in configs:
        try:
            return build(values.tolist(), 0, ())
        except Fault as fault:
            faults.append(str(fault))
    raise HenadError(f"the sweep's first {counted(len(configs), 'config')} could not be built: {faults[0]}")
