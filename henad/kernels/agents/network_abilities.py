"""What an author's network model, nodes and edges can do, besides what any agent model can."""

from typing import Any

from henad.kernels.agents.world.graph import EITHER, SOURCE, TARGET
from henad.kernels.agents.world.parts import NONE, Part, in_turns, outlined


class LinkedModel(Part):
    @property
    def edges(self) -> Any:
        return self._edges(self._world.all_edges())

    def component_sizes(self) -> Any:
        return self._world.component_sizes()


class AnyNode(Part):
    @property
    def neighbours(self) -> Any:
        return self._agents(self._world.all_neighbours(self._row))

    @property
    def successors(self) -> Any:
        return self._agents(self._world.neighbours(self._row, self._world.side(SOURCE)))

    @property
    def predecessors(self) -> Any:
        return self._agents(self._world.neighbours(self._row, self._world.side(TARGET)))

    @property
    def degree(self) -> int:
        return int(self._world.degree[self._row])

    @property
    def edges(self) -> Any:
        return self._edges(self._world.edges_at(self._row))

    def is_linked(self, other: Any) -> bool:
        return bool(self._world.find_edge(self._row, self._agent_row(other), EITHER) != NONE)

    def edge_to(self, other: Any) -> Any:
        slot = self._world.find_edge(self._row, self._agent_row(other), self._world.side(SOURCE))
        return None if slot == NONE else self._edges(slot)

    @in_turns
    def unlink(self, other: Any) -> None:
        slot = self._world.find_edge(self._row, self._agent_row(other), self._world.side(SOURCE))
        if slot == NONE:
            raise ValueError("there is no edge to that node")
        self._world.remove_edge(slot)

    def _new_edge(self, kind: int, other: Any) -> int:
        return int(self._world.add_edge(self._row, self._agent_row(other)))


class AnyEdge(Part):
    @property
    def source(self) -> Any:
        return self._agents(self._world.end_node[2 * self._row + SOURCE])

    @property
    def target(self) -> Any:
        return self._agents(self._world.end_node[2 * self._row + TARGET])

    @property
    def alive(self) -> bool:
        return bool(self._world.edge_alive[self._row])

    def other(self, node: Any) -> Any:
        row, ends = self._agent_row(node), self._world.end_node
        source, target = ends[2 * self._row + SOURCE], ends[2 * self._row + TARGET]
        if row != source and row != target:
            raise ValueError("the node is at neither end of this edge")
        return self._agents(source + target - row)

    @in_turns
    def remove(self) -> None:
        self._world.remove_edge(self._row)


class Generators(Part):
    """The usual random graphs, over all nodes and from the model's stream."""

    def _node(self, index: int) -> int:
        return int(self._world.member(self._world.all_kinds, index))

    def _join(self, one: int, other: int) -> bool:
        """Link two rows, unless they are one or are linked."""
        world = self._world
        if one == other or world.find_edge(one, other, EITHER) != NONE:
            return False
        self._edges(world.add_edge(one, other))._reset()
        return True

    def _unlinked_nodes(self) -> int:
        if self._world.edge_count:
            raise ValueError("a graph can be generated only while there are no edges")
        return int(self._world.count(self._world.all_kinds))

    @in_turns
    @outlined
    def link_at_random(self, mean_degree: float) -> None:
        """Erdős and Rényi's graph with a fixed number of edges."""
        count, rng = self._unlinked_nodes(), self._world.stream(self._world.model_stream)
        if not 0 <= mean_degree <= max(0, count - 1):
            raise ValueError("the mean degree must be from 0 to one less than the number of nodes")
        while self._world.edge_count < int(mean_degree * count / 2 + 0.5):
            self._join(self._node(rng.next_index(count)), self._node(rng.next_index(count)))

    @in_turns
    @outlined
    def link_small_world(self, degree: int, rewiring: float) -> None:
        """Watts and Strogatz's graph: a ring, each of whose edges moves its far end with the chance `rewiring`."""
        count, rng = self._unlinked_nodes(), self._world.stream(self._world.model_stream)
        if self._whole(degree) % 2 or not 0 <= degree < count or not 0 <= rewiring <= 1:
            raise ValueError("a small world needs an even degree below the number of nodes, and a chance from 0 to 1")
        world = self._world
        for distance in range(1, degree // 2 + 1):
            for node in range(count):
                self._join(self._node(node), self._node((node + distance) % count))
        for slot in world.all_edges():
            row = world.end_node[2 * slot + SOURCE]
            if rng.random() < rewiring and world.degree[row] < count - 1:
                while not self._join(row, self._node(rng.next_index(count))):
                    pass
                world.remove_edge(slot)

    @in_turns
    @outlined
    def link_preferentially(self, links: int) -> None:
        """Barabási and Albert's graph, grown from a star: each node links to earlier ones by their degree."""
        count, rng = self._unlinked_nodes(), self._world.stream(self._world.model_stream)
        if not 0 < self._whole(links) < count:
            raise ValueError("the links of each node must number from 1 to one less than the number of nodes")
        world = self._world
        for node in range(1, links + 1):
            self._join(self._node(node), self._node(0))
        for node in range(links + 1, count):
            row, earlier = self._node(node), world.edge_count
            while world.degree[row] < links:
                end = rng.next_index(2 * earlier)
                self._join(row, world.end_node[2 * world.edge_list[end >> 1] + (end & 1)])
