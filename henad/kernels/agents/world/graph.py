"""The engine's side of a network: a list of edges, and for each node a list of its edges' ends.

An edge keeps its slot for life, so a handle stays good while other edges come and go. Lists lose an entry by having
their last one put in its place. An edge is at both of its nodes, whether or not the network is directed.

The nodes' lists lag behind a run of links, or a run of removals, until something reads them. A long run then costs one
counting sort, and removing every edge costs the nodes nothing.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import int32

from henad.compiler.library.primitives import current_mode, in_shared_loop, new_buffer, prefetch, rarely
from henad.compiler.marks import expanded, outlined
from henad.kernels.agents.queries import Found, Whole, query
from henad.kernels.agents.world.mixins import NONE, Mixin, column, scalar, serves

UNCHECKED = True

# An end is twice its edge's slot, plus one of these.
SOURCE, TARGET = 0, 1
EITHER = 2
_AHEAD, _EDGES_AHEAD = 128, 24
_FIRST_BLOCK = 4
_END_BITS, _FEW = 32, 16
REMOVALS = ("remove", "unlink", "die", "link_small_world")


class Graph(Mixin):
    edge_alive = column(bool, "edges")
    edge_list = column(int32, "edges")
    edge_place = column(int32, "edges")
    dead_slots = column(int32, "edges")
    free_slots = column(int32, "edges")
    end_node = column(int32, "ends")
    end_place = column(int32, "ends")  # in its node's block
    # A node's ends lie in one block of the pool. A full block is left behind for one twice its size.
    block_start = column(int, "agents")
    block_size = column(int32, "agents")
    degree = column(int32, "agents")
    pooled_end = column(int32, "pool")
    pooled_neighbour = column(int32, "pool")
    ranked_ends = column(int, "ranks")  # of a dying node's edges: the place in the edge list, above the far end
    rank_room = scalar()
    edge_count = scalar()
    edge_top = scalar()
    edge_capacity = scalar()
    links_behind = scalar()  # the last so many of `edge_list` are not yet in their nodes' blocks
    removals_behind = scalar()  # and the last so many of `dead_slots` are still there
    dead_slot_count = scalar()
    free_slot_count = scalar()
    pool_top = scalar()
    pool_capacity = scalar()
    packed_top = scalar()  # `pool_top` when the pool was last packed

    def reset_network(self) -> None:
        self.edge_count = self.edge_top = self.edge_capacity = self.dead_slot_count = self.free_slot_count = 0
        self.links_behind = self.removals_behind = 0
        self.reserve_pool(0)
        self.reserve_edges(0)
        self.empty_blocks(self.capacity + 2)

    @outlined
    def empty_blocks(self, rows: int) -> None:
        self.forget_counts()
        self.pool_top = self.packed_top = 0
        for row in range(rows):
            self.degree[row] = self.block_size[row] = self.block_start[row] = 0

    @outlined
    def reserve_edges(self, capacity: int) -> None:
        self.resize("edges", capacity)
        self.resize("ends", 2 * capacity)
        self.edge_capacity = capacity

    @outlined
    def reserve_pool(self, capacity: int) -> None:
        self.resize("pool", capacity)
        self.pool_capacity = capacity

    def add_edge(self, source: int, target: int) -> int:
        self.check_alive(source)
        self.check_alive(target)
        if source == target:
            raise ValueError("a node cannot be linked to itself")
        if self.removals_behind:
            self.detach_removed_edges()
        if self.free_slot_count:
            self.free_slot_count -= 1
            slot: int = self.free_slots[self.free_slot_count]
        else:
            slot = self.edge_top
            if slot >= self.max_edges:
                raise OverflowError("there are more edges than the model's max_edges")
            if slot == self.edge_capacity:
                self.reserve_edges(min(2 * slot + 64, self.max_edges))
            self.edge_top += 1
        self.edge_alive[slot], self.edge_place[slot] = True, self.edge_count
        self.edge_list[self.edge_count] = slot
        self.edge_count += 1
        self.end_node[2 * slot + SOURCE], self.end_node[2 * slot + TARGET] = source, target
        self.links_behind += 1
        return slot

    def remove_edge(self, slot: int) -> None:
        if self.edge_alive[slot]:
            if self.links_behind:
                self.attach_new_edges()
            self.unlist_edge(slot)
            self.removals_behind += 1

    @serves("link", "link_graph", "unlink", "remove")
    @expanded
    def update_blocks(self) -> None:
        """Call it before reading them. Where nothing can be edited, that was done before."""
        if not current_mode().limit and not in_shared_loop("catch_up_blocks"):
            self.catch_up_blocks()

    def catch_up_blocks(self) -> None:
        if self.links_behind:
            self.attach_new_edges()
        if self.removals_behind:
            self.detach_removed_edges()

    @outlined
    def attach_new_edges(self) -> None:
        first, self.links_behind = self.edge_count - self.links_behind, 0
        if rarely(3 * (self.edge_count - first) > self.edge_count + self.top):
            self.sort_in_edges(first)
            return
        for place in range(first, self.edge_count):
            slot = self.edge_list[place]
            source, target = self.end_node[2 * slot + SOURCE], self.end_node[2 * slot + TARGET]
            self.attach(2 * slot + SOURCE, source, target)
            self.attach(2 * slot + TARGET, target, source)
            self.count_edge(slot, 1)

    def attach(self, end: int, row: int, neighbour: int) -> None:
        place = self.take_place(end, row)
        if rarely(place == self.block_size[row]):
            self.move_block(row, place, max(_FIRST_BLOCK, min(2 * place, 2**31 - 1)))
        entry = self.block_start[row] + place
        self.pooled_end[entry], self.pooled_neighbour[entry] = end, neighbour

    def take_place(self, end: int, row: int) -> int:
        place: int = self.degree[row]
        self.end_place[end], self.degree[row] = place, place + 1
        return place

    @outlined
    def sort_in_edges(self, first: int) -> None:
        for place in range(first, self.edge_count):
            for end in (2 * self.edge_list[place] + SOURCE, 2 * self.edge_list[place] + TARGET):
                self.take_place(end, self.end_node[end])
        self.forget_counts()
        self.pack_pool()

    @outlined
    def detach_removed_edges(self) -> None:
        if self.edge_count == 0 and 8 * self.removals_behind > self.top:
            self.empty_blocks(self.top)
        else:
            for index in range(self.dead_slot_count - self.removals_behind, self.dead_slot_count):
                self.count_edge(self.dead_slots[index], -1)
                for end in (2 * self.dead_slots[index] + SOURCE, 2 * self.dead_slots[index] + TARGET):
                    self.detach(end, self.end_node[end])
        self.removals_behind = 0

    @outlined
    def move_block(self, row: int, count: int, size: int) -> None:
        old, new = self.block_start[row], self.pool_top
        self.pool_top += size
        if self.pool_top > self.pool_capacity:
            self.reserve_pool(self.pool_top * 3 // 2)
        for place in range(count):
            self.pooled_end[new + place] = self.pooled_end[old + place]
            self.pooled_neighbour[new + place] = self.pooled_neighbour[old + place]
        self.block_start[row], self.block_size[row] = new, size

    @outlined
    def pack_pool(self) -> None:
        """Puts the blocks in the order of a pass or of `all()`, without gaps. Either then reads straight on."""
        start = 0
        for row in range(self.top) if self.has_agent_passes else self.each_member(self.all_kinds):
            # Most graphs never change after `init`. One that does keeps its spare room, or it would be packed for ever.
            size = max(self.degree[row], self.block_size[row] if self.packed_top else 0)
            self.block_start[row], self.block_size[row] = start, size
            start += size
        for row in range(0 if self.has_agent_passes else self.top):
            self.block_size[row] *= self.alive[row]
        self.pool_top = self.packed_top = start
        if not start <= self.pool_capacity <= 2 * start:
            self.reserve_pool(start + start // 8)
        for place in range(self.edge_count):
            later = self.entry_of(2 * self.edge_list[min(place + _EDGES_AHEAD, self.edge_count - 1)] + TARGET)
            prefetch(self.pooled_end, later)
            prefetch(self.pooled_neighbour, later)
            for end in (2 * self.edge_list[place] + SOURCE, 2 * self.edge_list[place] + TARGET):
                entry = self.entry_of(end)
                self.pooled_end[entry], self.pooled_neighbour[entry] = end, self.end_node[end ^ 1]

    def entry_of(self, end: int) -> int:
        return int(self.block_start[self.end_node[end]] + self.end_place[end])

    def tidy_network(self) -> None:
        self.update_blocks()
        self.recycle_edges()
        if 4 * (self.pool_top - self.packed_top) > self.packed_top + self.top:
            self.pack_pool()

    def detach(self, end: int, row: int) -> None:
        place = self.end_place[end]
        self.degree[row] -= 1
        start, last = self.block_start[row], self.degree[row]
        self.pooled_end[start + place] = self.pooled_end[start + last]
        self.pooled_neighbour[start + place] = self.pooled_neighbour[start + last]
        self.end_place[self.pooled_end[start + place]] = place

    def unlist_edge(self, slot: int) -> None:
        self.edge_alive[slot] = False
        self.edge_count -= 1
        last = self.edge_list[self.edge_count]
        self.edge_list[self.edge_place[slot]] = last
        self.edge_place[last] = self.edge_place[slot]
        self.dead_slots[self.dead_slot_count] = slot
        self.dead_slot_count += 1
        self.note_death()

    def removed_edges(self) -> int:
        return int(self.dead_slot_count)

    @serves(*REMOVALS)
    def recycle_edges(self) -> None:
        """After many removals the free slots are put in order, so that new edges lie side by side."""
        if 4 * self.dead_slot_count > self.edge_top:
            count = 0
            for slot in range(self.edge_top - 1, -1, -1):
                self.free_slots[count] = slot
                count += not self.edge_alive[slot]
        else:
            for index in range(self.dead_slot_count):
                self.free_slots[self.free_slot_count + index] = self.dead_slots[index]
        self.free_slot_count += self.dead_slot_count
        self.dead_slot_count = 0

    @outlined
    def leave_network(self, row: int) -> None:
        """Removes the node's edges, from the last in the edge list to the first."""
        self.update_blocks()
        start, count = self.block_start[row], self.degree[row]
        if rarely(count > self.rank_room):
            self.resize("ranks", 2 * count)
            self.rank_room = 2 * count
        for place in range(count):
            end, neighbour = self.pooled_end[start + place] ^ 1, self.pooled_neighbour[start + place]
            last = self.block_start[neighbour] + self.degree[neighbour] - 1
            prefetch(self.end_place, end)
            prefetch(self.end_node, end)
            prefetch(self.pooled_end, last)
            prefetch(self.pooled_neighbour, last)
            self.ranked_ends[place] = self.edge_place[end >> 1] << _END_BITS | end
        self.sort_ranked_ends(count)
        for place in range(count - 1, -1, -1):
            end = self.ranked_ends[place] & (2**_END_BITS - 1)
            self.detach(end, self.end_node[end])
            self.count_edge(end >> 1, -1)
            self.unlist_edge(end >> 1)
        self.degree[row] = 0

    def sort_ranked_ends(self, count: int) -> None:
        """Shell's sort. Among few, each goes all the way down, since where it stops is a toss-up."""
        ends, gap = self.ranked_ends, count
        while gap > 1:
            gap = gap * 5 // 11 if gap > _FEW else 1
            for unsorted in range(gap, count):
                end, place = ends[unsorted], unsorted
                while place >= gap and (count <= _FEW or ends[place - gap] > end):
                    ends[place], end = max(ends[place - gap], end), min(ends[place - gap], end)
                    place -= gap
                ends[place] = end

    def side(self, role: int) -> int:
        """Which of a node's ends count when it is asked for those in `role`."""
        return role if self.setting("directed") else EITHER

    def entries_to_visit(self, row: int, side: int) -> tuple[int, int, int]:
        """The next nodes' blocks usually follow this one, with gaps that hide that from the processor."""
        start = self.block_start[row]
        prefetch(self.pooled_neighbour, start + _AHEAD)
        return start, start + self.degree[row], side

    @expanded
    def entries_of(self, row: int) -> Any:
        start, stop, _ = self.entries_to_visit(row, EITHER)
        return range(start, stop)

    def visit(self, entry: int, side: int) -> int:
        """It takes `side` only so that a strategy can tell which loop the turn belongs to."""
        return int(self.pooled_neighbour[entry])

    def each_neighbour(self, row: int, side: int = EITHER) -> Iterator[int]:
        start, stop, side = self.entries_to_visit(row, side)
        for entry in range(start, stop):
            if side == EITHER or self.pooled_end[entry] & 1 == side:
                yield self.visit(entry, side)

    @query(each="each_neighbour")
    def neighbours(self, found: Found, row: int, side: int) -> None:
        found.reserve(self.degree_of(row))
        for entry in self.entries_of(row):
            found.add(self.pooled_neighbour[entry], side == EITHER or self.pooled_end[entry] & 1 == side)

    def degree_of(self, row: int) -> int:
        self.update_blocks()
        return int(self.degree[row])

    def nth_neighbour(self, row: int, index: int) -> int:
        return int(self.pooled_neighbour[self.block_start[row] + index])

    @query(length="degree_of", item="nth_neighbour", each="each_neighbour")
    def all_neighbours(self, found: Found, row: int) -> None:
        found.reserve(self.degree_of(row))
        for neighbour in self.each_neighbour(row):
            found.add(neighbour, True)

    def nth_edge_at(self, row: int, index: int) -> int:
        return int(self.pooled_end[self.block_start[row] + index] >> 1)

    @query(length="degree_of", item="nth_edge_at")
    def edges_at(self, found: Found, row: int) -> None:
        found.reserve(self.degree_of(row))
        for entry in self.entries_of(row):
            found.add(self.pooled_end[entry] >> 1, True)

    def count_edges(self) -> int:
        return int(self.edge_count)

    def nth_edge(self, index: int) -> int:
        return int(self.edge_list[index])

    def edge_slots(self) -> int:
        return int(self.edge_top)

    def is_edge(self, slot: int) -> bool:
        return bool(self.edge_alive[slot])

    @query(length="count_edges", item="nth_edge", whole=Whole("edges", "edge_slots", "is_edge"))
    @outlined
    def all_edges(self, found: Found) -> None:
        found.reserve(self.edge_count)
        for place in range(self.edge_count):
            found.add(self.edge_list[place], True)

    def find_edge(self, row: int, other: int, side: int) -> int:
        """The slot of an edge between the two, with `row` on `side`. It searches the node that has fewer."""
        if self.degree_of(other) < self.degree[row]:
            row, other, side = other, row, side if side == EITHER else 1 - side
        for entry in range(self.block_start[row], self.block_start[row] + self.degree[row]):
            if self.pooled_neighbour[entry] == other and (side == EITHER or self.pooled_end[entry] & 1 == side):
                return int(self.pooled_end[entry] >> 1)
        return NONE

    @outlined
    def component_sizes(self) -> list[int]:
        """In the order of each component's lowest row."""
        self.update_blocks()
        seen, queue = new_buffer(bool, self.top), new_buffer(np.int32, self.top)
        sizes = []
        for origin in range(self.top):
            if seen[origin] or not self.alive[origin]:
                continue
            seen[origin], queue[0], done, size = True, origin, 0, 1
            while done < size:
                for neighbour in self.each_neighbour(int(queue[done])):
                    if not seen[neighbour]:
                        seen[neighbour], queue[size] = True, neighbour
                        size += 1
                done += 1
            sizes.append(size)
        return sizes

    def count_edge(self, slot: int, change: int) -> None:
        """These two are for `CountingGraph` to override."""

    def forget_counts(self) -> None: ...

    def paint_edges(self) -> None:
        for slot in self.all_edges():
            self.edges.row(self, slot)._paint_()
