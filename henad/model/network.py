"""The classes that an author's nodes, edges and model inherit from.

Members under `TYPE_CHECKING` are declared for editors. `kernels/agents/network_abilities.py` supplies them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar, cast

from henad.model.agent_model import AgentModel
from henad.model.agent_tables import agent_tables
from henad.model.agents import Agent, Kind, is_parallel
from henad.model.authors import authors_members
from henad.model.base import DEFAULT_COLORS
from henad.model.stats import Color
from henad.model.structure import Structure

if TYPE_CHECKING:
    from henad.model.graph import GraphTables
    from henad.model.selection import Selection

    SomeEdge = TypeVar("SomeEdge", bound="Edge", covariant=True)

    class _WithEdges(Protocol[SomeEdge]):
        @property
        def edge(self) -> type[SomeEdge]: ...


class Node(Agent):
    """A kind of agent that can be linked to others. When it dies, its edges are removed."""

    if TYPE_CHECKING:

        @property
        def neighbours(self) -> Selection[Any]:
            """The node at the far end of each of its edges, in either direction. They may be of any kind."""

        @property
        def successors(self) -> Selection[Any]:
            """The targets of its outgoing edges. All neighbours, unless the model is `directed`."""

        @property
        def predecessors(self) -> Selection[Any]:
            """The sources of its incoming edges. All neighbours, unless the model is `directed`."""

        @property
        def edges(self) -> Selection[Any]:
            """Its edges, in either direction."""

        @property
        def degree(self) -> int:
            """The number of its edges, in either direction."""

        def link(self, other: Node, /, **fields: Any) -> Any:
            """A new edge from it to another node, even if they are linked already."""

        def unlink(self, other: Node) -> None:
            """Remove the edge that `edge_to` finds. It fails if there is none."""

        def is_linked(self, other: Node) -> bool:
            """Whether there is an edge in either direction."""

        def edge_to(self, other: Node) -> Any | None:
            """An edge to `other`, or None. Unless the model is `directed`, one from `other` counts too."""


class Edge(metaclass=Kind):
    """A link between two nodes. Annotated attributes are its fields."""

    if TYPE_CHECKING:
        model: Any
        """Its model. Annotate it, as in `model: "Rumour"`, for an editor to know the model's members."""
        source: Any
        """The node that it starts from. Annotate it, as in `source: "Person"`, for an editor to know its members."""
        target: Any
        """The node that it leads to. Annotate it, as in `target: "Person"`, for an editor to know its members."""

        @property
        def alive(self) -> bool:
            """False once it is removed. Its fields can be read until that tick ends."""

        def other(self, node: Node) -> Any:
            """The end that is not `node`."""

        def remove(self) -> None:
            """Take it out of the graph."""


class NetworkModel(AgentModel):
    """An agent model with edges.

    A method that makes a ready-made graph takes all nodes, while none is linked, and draws from the model's stream.
    """

    edge = cast("Any", Edge)  # as for `space`
    """The subclass of `henad.Edge` with the edges' fields and methods."""
    edge_palette: ClassVar[Sequence[Color]] = ((170, 170, 170, 176), *DEFAULT_COLORS)
    """The colours that an edge's `color` picks from."""
    max_edges: ClassVar[int] = 2**27
    """A run fails when it has more, before it can take all memory."""

    if TYPE_CHECKING:
        directed: Any
        """Whether edges have a direction: False by default, True, or a `henad.Bool` parameter."""

        @property
        def edges(self: _WithEdges[SomeEdge]) -> Selection[SomeEdge]:
            """All edges. A new one goes last, and a removal puts the last in its place."""

        def component_sizes(self) -> list[int]:
            """The size of each connected component, whatever the directions."""

        def link_graph(self, graph: GraphTables, nodes: type[Node] | Mapping[Any, Node] | Sequence[Node]) -> Any:
            """Make the edges of a `henad.Graph`, with each column in the field of its name. Gives the nodes by id.

            `nodes` is a kind, of which one is spawned for each id, or else a dict or a list of nodes by id.
            """

        def link_at_random(self, mean_degree: float) -> None:
            """Erdős and Rényi's graph, with exactly `mean_degree * nodes / 2` edges, rounded."""

        def link_small_world(self, degree: int, rewiring: float) -> None:
            """Watts and Strogatz's graph: a ring of even `degree`, whose edges move with the chance `rewiring`."""

        def link_preferentially(self, links: int) -> None:
            """Barabási and Albert's graph, grown from a star: each node links to earlier ones by their degree."""

    @classmethod
    def _validate_(cls) -> None:
        cls._agent_tables_ = agent_tables(NetworkStructure(cls))


class NetworkStructure(Structure):
    def _check_settings(self) -> None:
        super()._check_settings()
        model, noted = self.model, self._mistakes
        self.edge = model.edge
        for index, kind in enumerate(self.kinds):
            if not issubclass(kind, Node):
                noted.note("the agents of a network must be subclasses of henad.Node", model, "agents", index)
        if isinstance(getattr(model, "directed", False), str):
            noted.note("directed is True, False or a henad.Bool parameter", model, "directed")
        if not isinstance(model.max_edges, int) or not 1 <= model.max_edges <= 2**30:
            noted.note(f"max_edges must be a whole number from 1 to {2**30}", model, "max_edges")
        if not (isinstance(self.edge, type) and issubclass(self.edge, Edge)):
            noted.note(f"edge must be a subclass of henad.Edge, not {self.edge!r}", model, "edge")
            return
        for name, member in authors_members(self.edge).items():
            if is_parallel(member):
                message = "an edge's method cannot be parallel; loop over self.edges in the model's step"
                noted.note(message, self.edge, name)
        self.read_fields(self.edge)
