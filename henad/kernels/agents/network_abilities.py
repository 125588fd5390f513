"""What an author's network model, nodes and edges can do, besides what any agent model can."""

from typing import Any

from henad.compiler.library.primitives import map_tuple, mismatch, refuse, type_name
from henad.compiler.marks import expanded, outlined, static
from henad.kernels.agents.abilities import Member, assign_fields, sequential, whole
from henad.kernels.agents.rows import row_in
from henad.kernels.agents.world.graph import EITHER, SOURCE, TARGET
from henad.kernels.agents.world.mixins import NONE, Mixin
from henad.model.graph import GraphTables

UNCHECKED = True


class LinkedModel(Mixin):
    directed = False

    @property
    def edges(self) -> Any:
        return self._world_.all_edges()._of(self._world_.edges)

    def component_sizes(self) -> Any:
        return self._world_.component_sizes()

    @sequential
    def link_graph(self, graph: Any, nodes: Any) -> Any:
        if not isinstance(graph, GraphTables):
            mismatch(f"link_graph takes a henad.Graph that the model's class declares, not {type_name(graph)}")
        by_id = self._spawn_nodes_(graph.nodes, nodes) if isinstance(nodes, type) else nodes
        rows = [_row_of_node(self._world_, by_id, node.id) for node in graph.nodes]
        if self.directed:
            self._link_rows_(graph, rows, True)
        else:
            self._link_rows_(graph, rows, False)
        return by_id

    @expanded
    def _spawn_nodes_(self, table: Any, kind: Any) -> Any:
        if self._place_of_child_:
            refuse("these nodes need places, so spawn one for each row of the graph's `nodes`, and pass a dict by id")
        world, by_id = self._world_, {}
        columns = _among(table.columns, _field_names(world.agents.table, world.kind_number(kind)))
        for row in table:
            node = world.exactly(kind).row(world, self._new_agent_(world.kind_number(kind)))
            by_id[row.id] = _filled(node, row, columns)
        return by_id

    @expanded
    def _link_rows_(self, graph: Any, rows: list[int], directed: bool) -> None:
        world = self._world_
        columns = graph._graph.columns_for(directed, _field_names(world.edges.table, 0))
        for link in graph._graph.links(directed).rows(graph._file):
            _filled(world.edges.row(world, world.add_edge(rows[link.source], rows[link.target])), link, columns)


@expanded
def _row_of_node(world: Any, by_id: Any, id: Any) -> int:
    if not (id in by_id if isinstance(by_id, dict) else isinstance(id, int) and 0 <= id < len(by_id)):
        raise ValueError(f"the graph has the id {id}, but the nodes given to link_graph do not")
    return row_in(world.agents.table, by_id[id])


@static
def _field_names(table: Any, kind: int) -> tuple[str, ...]:
    return tuple(field.name for field in table.classes[kind]._declared_fields_)


@static
def _among(columns: tuple[str, ...], fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in columns if name in fields)


@expanded
def _filled(made: Any, row: Any, columns: tuple[str, ...]) -> Any:
    made._reset_()
    map_tuple(_fill, (made,) * len(columns), (row,) * len(columns), columns)
    return made


@expanded
def _fill(made: Any, row: Any, name: str) -> None:
    """A blank leaves the field its default."""
    value = row[name]
    if value is not None:
        setattr(made, name, value)


class AnyNode(Mixin):
    @property
    def neighbours(self) -> Any:
        return self._world_.all_neighbours(self._row_)._of(self._world_.agents, self)

    @property
    def successors(self) -> Any:
        return self._world_.neighbours(self._row_, self._world_.side(SOURCE))._of(self._world_.agents, self)

    @property
    def predecessors(self) -> Any:
        return self._world_.neighbours(self._row_, self._world_.side(TARGET))._of(self._world_.agents, self)

    @property
    def degree(self) -> int:
        return int(self._world_.degree_of(self._row_))

    @property
    def edges(self) -> Any:
        return self._world_.edges_at(self._row_)._of(self._world_.edges, self)

    def is_linked(self, other: Any) -> bool:
        return bool(self._world_.find_edge(self._row_, row_in(self._world_.agents.table, other), EITHER) != NONE)

    def edge_to(self, other: Any) -> Any:
        slot = self._world_.find_edge(self._row_, row_in(self._world_.agents.table, other), self._world_.side(SOURCE))
        return None if slot == NONE else self._world_.edges.row(self._world_, slot)

    @sequential
    def unlink(self, other: Any) -> None:
        slot = self._world_.find_edge(self._row_, row_in(self._world_.agents.table, other), self._world_.side(SOURCE))
        if slot == NONE:
            raise ValueError("there is no edge to that node")
        self._world_.remove_edge(slot)

    @sequential
    def link(self, other: Any, /, **fields: Any) -> Any:
        world = self._world_
        return assign_fields(
            world.edges.row(world, world.add_edge(self._row_, row_in(world.agents.table, other))), fields
        )


class AnyEdge(Member):
    @property
    def _has_expired_(self) -> bool:
        return not self._world_.edge_alive[self._row_]

    @property
    def source(self) -> Any:
        return self._world_.agents.row(self._world_, self._world_.end_node[2 * self._row_ + SOURCE])

    @property
    def target(self) -> Any:
        return self._world_.agents.row(self._world_, self._world_.end_node[2 * self._row_ + TARGET])

    @property
    def alive(self) -> bool:
        return bool(self._world_.edge_alive[self._row_])

    def other(self, node: Any) -> Any:
        row, ends = row_in(self._world_.agents.table, node), self._world_.end_node
        source, target = ends[2 * self._row_ + SOURCE], ends[2 * self._row_ + TARGET]
        if row != source and row != target:
            raise ValueError("the node is at neither end of this edge")
        return self._world_.agents.row(self._world_, source + target - row)

    @sequential
    def remove(self) -> None:
        self._world_.remove_edge(self._row_)


class Generators(Mixin):
    """The usual random graphs, over all nodes and from the model's stream."""

    def _node_(self, index: int) -> int:
        return int(self._world_.member(self._world_.all_kinds, index))

    def _join_(self, one: int, other: int) -> bool:
        """Link two rows, unless they are one or are linked."""
        world = self._world_
        if one == other or world.find_edge(one, other, EITHER) != NONE:
            return False
        self._world_.edges.row(self._world_, world.add_edge(one, other))._reset_()
        world.attach_new_edges()
        return True

    def _unlinked_nodes_(self) -> int:
        self._world_.update_blocks()
        if self._world_.edge_count:
            raise ValueError("a graph can be generated only while there are no edges")
        return int(self._world_.count(self._world_.all_kinds))

    @sequential
    @outlined
    def link_at_random(self, mean_degree: float) -> None:
        count, rng = self._unlinked_nodes_(), self._world_.stream(self._world_.model_stream)
        if not 0 <= mean_degree <= max(0, count - 1):
            raise ValueError("the mean degree must be from 0 to one less than the number of nodes")
        while self._world_.edge_count < int(mean_degree * count / 2 + 0.5):
            self._join_(self._node_(rng.next_index(count)), self._node_(rng.next_index(count)))

    @sequential
    @outlined
    def link_small_world(self, degree: int, rewiring: float) -> None:
        count, rng = self._unlinked_nodes_(), self._world_.stream(self._world_.model_stream)
        if whole(degree) % 2 or not 0 <= degree < count or not 0 <= rewiring <= 1:
            raise ValueError("a small world needs an even degree below the number of nodes, and a chance from 0 to 1")
        world = self._world_
        for distance in range(1, degree // 2 + 1):
            for node in range(count):
                self._join_(self._node_(node), self._node_((node + distance) % count))
        for slot in world.all_edges():
            row = world.end_node[2 * slot + SOURCE]
            if rng.random() < rewiring and world.degree[row] < count - 1:
                while not self._join_(row, self._node_(rng.next_index(count))):
                    pass
                world.remove_edge(slot)
                world.detach_removed_edges()

    @sequential
    @outlined
    def link_preferentially(self, links: int) -> None:
        count, rng = self._unlinked_nodes_(), self._world_.stream(self._world_.model_stream)
        if not 0 < whole(links) < count:
            raise ValueError("the links of each node must number from 1 to one less than the number of nodes")
        world = self._world_
        for node in range(1, links + 1):
            self._join_(self._node_(node), self._node_(0))
        for node in range(links + 1, count):
            row, earlier = self._node_(node), world.edge_count
            while world.degree[row] < links:
                end = rng.next_index(2 * earlier)
                self._join_(row, world.end_node[2 * world.edge_list[end >> 1] + (end & 1)])
