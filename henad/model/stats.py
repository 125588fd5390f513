"""What a model reports at each sample, and the columns that this takes."""

import itertools
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from henad.model.mistakes import refuse_arguments
from henad.text import number_text

# A stat's value of None. It is a NaN of its own, so that the engine can tell it from one that arithmetic gave.
NO_VALUE_BITS = 0x7FF8_0000_4E6F_6E65
NO_VALUE: float = struct.unpack("d", struct.pack("q", NO_VALUE_BITS))[0]
Color = tuple[int, int, int, int]


@dataclass(frozen=True)
class Count:
    """The source of a stat that counts cells in a state, or agents of a kind."""

    what: Any


@dataclass(frozen=True)
class Stat:
    """One entry of a model's `stats`. What `source` may be is up to the kind of model."""

    shape: Literal["scalar", "vector", "histogram"]
    source: Any = None
    color: Color | None = None
    edges: tuple[float, ...] = ()

    def columns(self, label: str) -> list[str]:
        """A kernel fills the columns, and the engine then derives the last of a vector or a histogram.

        At each sample a kernel writes the number of values outside a histogram's edges into its last column, to which
        the engine adds the buckets.
        """
        if self.shape == "vector":
            return [f"{label}.x", f"{label}.y", f"{label}.magnitude"]
        if self.shape == "histogram":
            bounds = itertools.pairwise(number_text(edge) for edge in self.edges)
            return [*(f"{label}.[{low}, {high})" for low, high in bounds), f"{label}.total"]
        return [label]


def count(what: Any, *, color: Color | None = None) -> Stat:
    """The number of cells in a state, or of agents of a kind."""
    return Stat("scalar", Count(what), color)


def scalar(source: Any, *, color: Color | None = None) -> Stat:
    """One number."""
    return Stat("scalar", source, color)


def vector(source: Any, *, color: Color | None = None) -> Stat:
    """A pair `(x, y)`. The tables add its magnitude."""
    return Stat("vector", source, color)


def histogram(source: Any, edges: Sequence[float], *, color: Color | None = None) -> Stat:
    """Counts in the buckets between `edges`. The tables add the total of all values, in a bucket or not."""
    edges = list(edges) if isinstance(edges, Iterable) else [edges]
    bounds = tuple(float(edge) for edge in edges)
    if len(bounds) < 2 or not all(number_text(low) and low < high < 1e308 for low, high in itertools.pairwise(bounds)):
        refuse_arguments(f"a histogram needs two or more finite edges that rise, not {list(edges)}")
        bounds = (0.0, 1.0)
    return Stat("histogram", source, color, bounds)
