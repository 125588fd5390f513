"""The interface between a GPU model and the engine. `henad/engine/gpu/prelude.wgsl` is its other half."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

    from henad.kernels.kernel import View

# Parameter values by id, each with one item per run.
Values = dict[str, "np.ndarray"]
# Gives a run's part of the buffer with this name, as 32-bit words.
Reader = Callable[[str], "np.ndarray"]


class Source(NamedTuple):
    """WGSL text, and the place that an error in it is reported at.

    Attributes:
        complaint: For a line that is generated from a model's declarations: what an error in it means.
    """

    text: str
    file: str = "generated"
    first_line: int = 1
    complaint: str = ""

    @staticmethod
    @functools.cache
    def of(path: Path) -> Source:
        return Source(path.read_text(encoding="utf-8"), path.name)


class Buffer(NamedTuple):
    """A WGSL array in which each run has `length` items of a `type` that takes `item_bytes`."""

    type: str
    length: int
    item_bytes: int = 4


class Dispatch(NamedTuple):
    """One call of a kernel for every run of a batch.

    Attributes:
        groups: Workgroups per run. A kernel must ignore any beyond these.
        ticks: How many ticks it moves the runs on.
        argument: Reaches the kernel as `call.argument`.
        is_long: Submit it alone, so that a desktop's watchdog sees the device respond.
    """

    kernel: str
    groups: int
    ticks: int = 0
    argument: int = 0
    is_long: bool = False


class ShaderProgram(ABC):
    """How the runs of one size are computed, any number of them at once.

    Attributes:
        sources: The WGSL. The engine declares the buffers and `Settings` for it.
        kernels: Threads per workgroup, by the name of a function `(group: u32, thread: u32)`.
        buffers: They start as zeros. `current` and `upcoming` change places after each dispatch that has ticks.
        sample_words: How many words of a sample a run writes with `add_to_sample`.
        settings_ticks: The settings are made anew at each multiple of this, from values that include the "tick".
    """

    sources: Sequence[Source]
    kernels: dict[str, int]
    buffers: dict[str, Buffer]
    population: int
    sample_words: int
    settings_ticks: int | None = None

    def tables(self) -> dict[str, np.ndarray]:
        """Read-only `array<u32>` buffers that all runs share."""
        return {}

    @abstractmethod
    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        """The fields of the WGSL struct `Settings`: a 32-bit scalar for all runs, or an item or a row for each."""

    @abstractmethod
    def init(self) -> list[Dispatch]: ...

    @abstractmethod
    def step(self, ticks: int, runs: int) -> list[Dispatch]:
        """Moves on by at least one tick and at most `ticks`. No result may depend on either argument."""

    @abstractmethod
    def act(self, action: int) -> list[Dispatch]: ...

    @abstractmethod
    def sample(self) -> list[Dispatch]: ...

    def stats(self, words: np.ndarray) -> np.ndarray:
        """The stat columns `[..., column]` of samples `[..., word]`."""
        return words.astype("float64")

    @abstractmethod
    def view(self, read: Reader, values: dict[str, float]) -> View: ...


def groups_for(items: int, per_group: int) -> int:
    return -(-items // per_group)


def constants(**values: int) -> Source:
    return Source("".join(f"const {name} = {value}u;\n" for name, value in values.items()))
