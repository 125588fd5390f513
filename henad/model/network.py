"""The classes that an author's nodes, edges and model inherit from. `abilities` has what their instances can do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from henad.errors import ModelError
from henad.model.agent_model import AgentModel
from henad.model.agents import Agent, Kind, Open, is_parallel
from henad.model.authors import authors_members
from henad.model.base import DEFAULT_COLORS
from henad.model.stats import Color
from henad.model.structure import Structure

if TYPE_CHECKING:
    pass


class Node(Agent):
    """A kind of agent that can be linked to others."""


class Edge(Open, metaclass=Kind):
    """A link between two nodes. Annotated attributes are its fields."""


class NetworkModel(AgentModel):
    """An agent model with edges. They have a direction if `directed`, a constant or a parameter, is true.

    Attributes:
        edge: The class with the edges' fields and methods.
        edge_palette: The colours that the edges' `color` picks from.
        max_edges: A run fails when it has more, before it can take all memory.
    """

    edge: ClassVar[type[Edge]] = Edge
    edge_palette: ClassVar[Sequence[Color]] = ((170, 170, 170, 176), *DEFAULT_COLORS)
    max_edges: ClassVar[int] = 2**27

    @classmethod
    def _validate_(cls) -> None:
        NetworkStructure(cls)


class NetworkStructure(Structure):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.edge = model.edge
        if not all(issubclass(kind, Node) for kind in self.kinds):
            raise ModelError("the agents of a network must be subclasses of henad.Node")
        if not (isinstance(self.edge, type) and issubclass(self.edge, Edge)):
            raise ModelError(f"edge must be a subclass of henad.Edge, not {self.edge!r}")
        if any(map(is_parallel, authors_members(self.edge).values())):
            raise ModelError("an edge's method cannot be parallel; loop over self.edges in the model's step")
        if not isinstance(model.max_edges, int) or not 1 <= model.max_edges <= 2**30:
            raise ModelError(f"max_edges must be a whole number from 1 to {2**30}")
        self.fields[self.edge] = self.read_fields(self.edge)
