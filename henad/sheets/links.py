"""From an edge list to numbered nodes, and the links that are left when repeats are merged."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from henad.errors import HenadError
from henad.sheets.columns import Typed, numpy_of, read_column
from henad.sheets.edge_lists import ENDS, EdgeList
from henad.sheets.frame import Frame
from henad.text import counted

_FOLDS: dict[str, np.ufunc] = {"sum": np.add, "mean": np.add, "min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class Network:
    """Attributes:
    nodes: It has the column `id`.
    rows: Those of the edge list, with the nodes' ids.
    ends: For the sources and then the targets, each row's place in `nodes`.
    """

    nodes: Frame
    rows: Frame
    ends: np.ndarray
    is_undirected: bool


def numbered(edges: EdgeList, wanted: Any, blanks: Collection[str] | None) -> Network:
    """Its nodes are in the order of their ids."""
    rows, columns = edges.rows, {}
    ids = _ids(rows, wanted, blanks)
    if ids.kind is str:
        texts = ids.texts.unique().sort()
        places = numpy_of(pc.index_in(ids.texts, texts))[ids.values].astype(np.int64)
        columns["id"] = texts
    else:
        ends, declared = ids.values.reshape(2, -1).copy(), np.zeros(0, np.int64)
        sizes = edges.sizes if edges.sizes and ends.min() > 0 and all(ends.max(axis=1) <= edges.sizes) else None
        left = (sizes[0] if sizes else int(ends[0].max())) if edges.has_sides else 0
        ends[1] += left + (1 - min(1, int(ends[1].min())) if edges.has_sides else 0)
        if sizes:
            declared = np.arange(1, (sum(sizes) if edges.has_sides else max(sizes)) + 1)
        distinct, places = np.unique(np.concatenate([ends.ravel(), declared]), return_inverse=True)
        columns["id"], places = pa.array(distinct), places[: ends.size]
        if edges.has_sides:
            columns["side"] = pa.array((distinct > left).astype(np.int64))
    nodes = Frame(list(columns), len(columns["id"]), lambda name: pa.chunked_array([columns[name]]))
    return Network(nodes, rows, places.reshape(2, -1), edges.is_undirected)


def _ids(rows: Frame, wanted: Any, blanks: Collection[str] | None) -> Typed:
    """The sources and then the targets."""

    def both(name: str) -> Any:
        source, target = (rows.column(end) for end in ENDS)
        if source.type != target.type:
            source, target = source.cast(pa.large_string()), target.cast(pa.large_string())
        return pa.chunked_array([*source.chunks, *target.chunks], source.type)

    frame = Frame(["id"], 2 * rows.length, both, rows.separator, lambda row: rows.place_of(row % rows.length))
    ids = read_column(frame, "id", wanted, blanks)
    if ids.filled is not None:
        raise HenadError(
            f"{frame.place_of(int(ids.filled.argmin()))} lacks an id. If NA or null is one, give blanks=[]"
        )
    if ids.kind is float:  # as numpy.savetxt writes them
        is_whole = (ids.values == ids.values.round()) & (abs(ids.values) < 2**53)
        if not is_whole.all():
            place = int(is_whole.argmin())
            raise HenadError(
                f"{frame.place_of(place)}: {ids.values[place]} is no id. Name the columns in their order, as in"
                ' columns=["weight", "source", "target"], or read the ids as text with types={"id": str}'
            )
        return replace(ids, kind=int, values=ids.values.astype(np.int64))
    return read_column(frame, "id", str, blanks) if ids.kind in (bool, datetime.date) else ids


class Links:
    """One for each pair of two nodes, in the order of the pair's first row.

    Attributes:
        ends: As in `Network`, for each link.
    """

    def __init__(self, network: Network, directed: bool) -> None:
        self._network = network
        self._is_doubled = directed and network.is_undirected
        sources, targets = network.ends
        self._rows = np.flatnonzero(sources != targets)
        sources, targets = sources[self._rows], targets[self._rows]
        is_ordered = directed and not network.is_undirected
        low, high = (sources, targets) if is_ordered else (np.minimum(sources, targets), np.maximum(sources, targets))
        # Arrow numbers the pairs as they first appear.
        self._link_of = numpy_of(pa.array(low * network.nodes.length + high).dictionary_encode().indices)
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(self._link_of), prepend=-1))
        self._firsts = self._rows[firsts]
        is_reversed = sources != sources[firsts][self._link_of]
        self._reversed = int(np.count_nonzero(np.bincount(self._link_of[is_reversed])))
        self.ends = network.ends[:, self._firsts]
        if self._is_doubled:
            self.ends = np.stack([self.ends, self.ends[::-1]], axis=-1).reshape(2, -1)

    @property
    def changes(self) -> list[str]:
        """How the links differ from the rows."""
        counts = {
            "merged {} with the opposite direction": self._reversed,
            "merged {} that came again": len(self._rows) - len(self._firsts) - self._reversed,
            "left out {} from a node to itself": self._network.rows.length - len(self._rows),
        }
        said = [text.format(counted(count, "row")) for text, count in counts.items() if count]
        return said + ["linked each pair both ways"] * self._is_doubled

    def merged(self, name: str, column: Typed, merge: str | None) -> Typed:
        """`column` has a value for each row, and the result for each link."""
        values = column.values[self._firsts]
        filled = None if column.filled is None else column.filled[self._firsts]
        if merge in _FOLDS and column.kind in (int, float):
            rows = slice(None) if column.filled is None else column.filled[self._rows]
            links, given = self._link_of[rows], column.values[self._rows][rows]
            counts, values = np.bincount(links, minlength=len(values)), np.zeros_like(values)
            if merge in ("min", "max"):
                values[links] = given
            _FOLDS[merge].at(values, links, given)
            values, filled = values / np.maximum(counts, 1) if merge == "mean" else values, counts > 0
        elif merge != "first":
            self._require_agreement(name, column)
        times = 1 + self._is_doubled
        filled = None if filled is None or filled.all() else filled.repeat(times)
        return Typed(float if values.dtype.kind == "f" else column.kind, values.repeat(times), filled, column.texts)

    def _require_agreement(self, name: str, column: Typed) -> None:
        values, firsts = column.values, self._firsts[self._link_of]
        if column.kind is str and len(column.texts):
            values = numpy_of(column.texts.dictionary_encode().indices)[values]
        differs = values[self._rows] != values[firsts]
        if column.filled is not None:
            differs |= column.filled[self._rows] != column.filled[firsts]
        if differs.any():
            one, other = (self._network.rows.place_of(int(rows[differs.argmax()])) for rows in (firsts, self._rows))
            ways = '"sum", "mean", "min", "max" or "first"' if column.kind in (int, float) else '"first"'
            raise HenadError(
                f"{one} and {other} link the same nodes, but differ in '{name}'. Say what their edge gets, with"
                f" merge={ways}"
            )
