"""What a model reports at each sample, and the columns that this takes."""

import itertools
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from henad.errors import ModelError
from henad.model.mistakes import refuse_arguments
from henad.model.strata import Attribute, By, attributes_of, stratum_names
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


@dataclass(frozen=True)
class Stratified(Stat):
    """Counts those for which `where` holds, by the levels of some attributes.

    `source` is their class, or else gives them or a dict of their counts.
    """

    by: tuple[Attribute, ...] = ()
    where: Any = None

    def columns(self, label: str) -> list[str]:
        return [f"{label}.{name}" for name in (*stratum_names(self.by), "total")] if self.by else [label]


@dataclass(frozen=True)
class Incidence:
    """An entry of `stats` whose columns are the rise of those of `total` since the last sample."""

    total: Stat


def count(
    what: Any, *, by: By = (), where: str | Callable[[Any], Any] | None = None, color: Color | None = None
) -> Stat:
    """The number of cells in a state, or of agents of a kind.

    Args:
        what: With `by` or `where`, also a class of cells or edges, or a source that gives what to count or a dict of
            counts.
        by: The fields or properties to split it by, as in `("age_band", "state")`. Their levels are those of an enum,
            `bool` or `Literal` in their annotations. A dict states them: `{"floor": range(5), "state": State}`.
        where: Counts only those for which this function, field or property is true.
    """
    if by == () and where is None:
        return Stat("scalar", Count(what), color)
    try:
        if not (where is None or isinstance(where, str) or callable(where)):
            raise ModelError(f"where takes a function or a name, as in where=lambda one: one.age > 65, not {where!r}")
        return Stratified(
            "scalar", what, color, by=attributes_of(by, what if isinstance(what, type) else None), where=where
        )
    except ModelError as error:
        refuse_arguments(str(error))
        return Stat("scalar", Count(what), color)


def incidence(total: Any, *, by: By = (), color: Color | None = None) -> Incidence:
    """What has happened since the last sample: the rise of a running total, which the model never resets.

    Args:
        total: A source that gives the total, or a stat such as `henad.count(DEAD)`.
        by: The names and levels of the keys, if the source gives a `Counter`: `{"band": range(5), "layer": Layer}`.
    """
    if isinstance(total, Incidence) or (isinstance(total, Stat) and (total.shape == "vector" or by != ())):
        refuse_arguments("henad.incidence takes a running total, a Counter with `by`, or a henad.count or histogram")
        return total if isinstance(total, Incidence) else Incidence(total)
    if isinstance(total, Stat):
        return Incidence(replace(total, color=color or total.color))
    return Incidence(scalar(total, color=color) if by == () else count(total, by=by, color=color))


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
