"""A graph that a model reads, from an edge list or from networkx."""

import datetime
import functools
import hashlib
import logging
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self, get_args, overload

import numpy as np

from henad.compiler.marks import expanded, static
from henad.errors import ModelError, unknown
from henad.model.data import Declaration
from henad.model.file_choice import reading
from henad.model.rows import Rows, Source, passed_by_value
from henad.model.table import Part, TypedFile
from henad.text import counted

if TYPE_CHECKING:
    from henad.sheets.columns import Typed
    from henad.sheets.links import Links, Network

Merge = Literal["sum", "mean", "min", "max", "first"]
_ENDS = ("source", "target")
_log = logging.getLogger("henad.data")


class Graph(TypedFile):
    """A graph, declared as an attribute of a model's class. A network model's `link_graph` turns it into its own.

    Args:
        source: A networkx graph, or the path of an edge list, as for a `henad.Table`.
        columns: Names for all the file's columns, among them "source" and "target". Without them or a header, they are
            source, target, weight and time.
        header: Whether the first row names the columns, for a file that leaves a doubt.
        merge: What an edge gets where its rows differ in a column. Without it, that is an error.
        types: As for a `henad.Table`. The ids go by the name "id".
        blanks: As for a `henad.Table`.
    """

    _follow_from_fingerprint_ = ("_given", "_linked", "_said")

    def __init__(
        self,
        source: Any,
        *,
        columns: Sequence[str] | None = None,
        header: bool | None = None,
        merge: Merge | None = None,
        types: Mapping[str, type | str] | None = None,
        blanks: Collection[str] | None = None,
    ) -> None:
        is_path = isinstance(source, str | os.PathLike)
        if not (is_path or hasattr(source, "is_directed")):
            raise ModelError(f"henad.Graph takes a path or a networkx graph, not {type(source).__name__}")
        if merge not in (None, *get_args(Merge)):
            raise ModelError(str(unknown("way to merge", str(merge), get_args(Merge))))
        super().__init__(source if is_path else None, Declaration(sys._getframe(1)), types, blanks)
        self._given = None if is_path else _Copy(source)
        self._columns, self._header, self._merge = columns and list(columns), header, merge
        self._linked: dict[bool, tuple[list[Links], Source]] = {}
        self._said: set[str] = set()
        self.name = self.name or "the networkx graph"

    @overload
    def __get__(self, model: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, model: object, owner: type | None = None) -> "GraphTables": ...
    @expanded
    def __get__(self, model: Any, owner: type | None = None) -> Any:
        return self if model is None else GraphTables(self, self.number_for(model))

    def read(self, option: str | None = None) -> "GraphTables":
        """Its nodes and edges, outside a model. `option` names the file where a parameter chooses it."""
        return GraphTables(self, self.number_of(option))

    def fingerprint(self) -> tuple[Any, ...]:
        return *super().fingerprint(), self._columns, self._header, self._merge, self._given and self._given.hash

    def member_for(self, model: type) -> Self:
        self.nodes()
        return self

    @static
    def nodes(self) -> Source:
        return self._nodes

    @static
    def rows(self) -> Source:
        return self._rows

    @static
    def links(self, directed: bool) -> Source:
        """Its columns of ends hold places among the nodes."""
        from henad.sheets.links import Links

        if directed not in self._linked:
            found = [Links(network, directed) for network in self._networks]
            parts = [self._links_part(*pair) for pair in zip(self._networks, found, strict=True)]
            self._linked[directed] = found, self.source_of(parts)
        return self._linked[directed][1]

    @static
    def columns_for(self, directed: bool, fields: tuple[str, ...]) -> tuple[str, ...]:
        """Those of the links that fill one of an edge's `fields`. It says what becomes of the rest, and of the rows."""
        columns = [name for name in self.links(directed).names if name not in _ENDS]
        unused = [f"the edges have no field '{name}' for that column" for name in columns if name not in fields]
        for name, network, links in zip(self.names, self._networks, self._linked[directed][0], strict=True):
            size = f"{counted(network.nodes.length, 'node')} and {counted(links.ends.shape[1], 'edge')}"
            if (text := "; ".join([f"{name} gives {size}", *links.changes, *unused])) not in self._said:
                self._said.add(text)
                _log.log(logging.WARNING if links.changes or unused else logging.INFO, text)
        return tuple(name for name in columns if name in fields)

    @functools.cached_property
    def _networks(self) -> "list[Network]":
        from henad.sheets.edge_lists import read_edge_list
        from henad.sheets.links import numbered

        networks = [self._given.network()] if self._given else []
        for file in self.files:
            with reading(file.name):
                edges = read_edge_list(file.content, file.name, self._columns, self._header)
                networks.append(numbered(edges, self._types.get("id"), self._blanks))
                self.check_types(["id", *edges.rows.names])
        return networks

    @functools.cached_property
    def _nodes(self) -> Source:
        return self.source_of([self.part_of(network.nodes) for network in self._networks])

    @functools.cached_property
    def _rows(self) -> Source:
        return self.source_of([self._rows_part(network) for network in self._networks])

    def _rows_part(self, network: "Network") -> Part:
        rows, nodes = self.part_of(network.rows), self.part_of(network.nodes)

        def read(name: str, wanted: Any) -> "Typed":
            if name not in _ENDS:
                return rows.read(name, wanted)
            ids = nodes.read("id", wanted)
            return replace(ids, values=ids.values[network.ends[_ENDS.index(name)]])

        return replace(rows, read=read)

    def _links_part(self, network: "Network", links: "Links") -> Part:
        from henad.sheets.columns import Typed

        rows = self.part_of(network.rows)

        def read(name: str, wanted: Any) -> Typed:
            if name in _ENDS:
                return Typed(int, np.ascontiguousarray(links.ends[_ENDS.index(name)]))
            return links.merged(name, rows.read(name, wanted), self._merge)

        return Part(rows.names, links.ends.shape[1], read)


@passed_by_value
@dataclass(eq=False, repr=False)
class GraphTables:
    """What a rule finds in place of a `henad.Graph`."""

    _name_ = "a graph"

    _graph: Graph
    _file: int

    @property
    @expanded
    def nodes(self) -> Rows:
        """A table with the column `id`, and any attributes of the nodes."""
        return self._graph.nodes().rows(self._file)

    @property
    @expanded
    def edges(self) -> Rows:
        """A table of all the rows, before any is merged, with ids in `source` and `target`."""
        return self._graph.rows().rows(self._file)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<a graph of {counted(len(self.nodes), 'node')} from {counted(len(self.edges), 'row')}>"


class _Copy:
    """A networkx graph as it is when it is declared, with those attributes that a table can hold."""

    def __init__(self, graph: Any) -> None:
        ids = list(map(_plain, graph.nodes))
        self._ids = ids if all(type(id) is int and abs(id) < 2**63 for id in ids) else list(map(str, ids))
        if len(set(self._ids)) < len(ids):
            raise ModelError("two nodes of the graph have ids that read alike, such as 1 and '1'")
        places = {node: place for place, node in enumerate(graph.nodes)}
        edges = list(graph.edges(data=True))
        self._ends = [[places[edge[end]] for edge in edges] for end in (0, 1)]
        self._of_nodes = [_attributes(values) for _, values in graph.nodes(data=True)]
        self._of_edges = [_attributes(values) for *_, values in edges]
        self._is_undirected = not graph.is_directed()
        self.hash = hashlib.sha256(repr(list(vars(self).values())).encode()).hexdigest()

    def network(self) -> "Network":
        from henad.sheets.edge_lists import frame_of
        from henad.sheets.links import Network

        rows = frame_of(dict(zip(_ENDS, self._ends, strict=True)), self._of_edges)
        nodes = frame_of({"id": self._ids}, self._of_nodes)
        return Network(nodes, rows, np.array(self._ends, np.int64), self._is_undirected)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _attributes(values: Mapping[Any, Any]) -> dict[str, Any]:
    plain = ((name, _plain(value)) for name, value in values.items() if isinstance(name, str))
    return {name: value for name, value in plain if isinstance(value, int | float | str | datetime.date)}
