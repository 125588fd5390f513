"""The graph of team assembly, whose lists keep the very order of a network model's.

Each list loses an entry by having its last one put in its place. Link `e` has the ends `2 * e` and `2 * e + 1`, and a
member's row lists the ends that lie at it.
"""

import numpy as np
from numpy import int32, uint32

from henad.builtin.parts import Whole
from henad.jit.helpers import helper, inlined
from henad.jit.state import Growable, Record, resize

NOBODY = -1
FIRST_ROOM = 6
SHORT_LIST = 12

# A slot that is used again keeps its row. A full row is left behind for one twice its size.
_MEMBER = np.dtype(
    [(name, np.int64) for name in ("born", "last_active", "listed_for", "row")]
    + [(name, int32) for name in ("room", "degree", "live_place", "idler", "busier", "parent")]
    + [(name, np.float32) for name in ("x", "y")]
)
_END = np.dtype([("member", uint32), ("place", uint32)])
_ENTRY = np.dtype([("neighbour", uint32), ("end", uint32)])


def new_graph() -> Record:
    """`slots` holds the living members, then the free slots with the latest to be freed first."""
    return Record(
        members=Growable(_MEMBER),
        slots=Growable(uint32),
        ends=Growable(_END),
        scratch=Growable(uint32),  # with room for every member twice
        kinds=Growable(np.uint8),
        entries=Growable(_ENTRY),
        links_of_kind=np.zeros(4, np.int64),
        **dict.fromkeys(("living", "slots_used", "links", "entries_used"), 0),
    )


@inlined
def clear_graph(graph: Record) -> None:
    graph.living = graph.slots_used = graph.links = graph.entries_used = 0
    for kind in range(4):
        graph.links_of_kind[kind] = 0


@helper
def add_member(graph: Record, born: Whole) -> int:
    if graph.living == graph.slots_used:
        if graph.slots_used == len(graph.slots):
            resize(graph, "slots", graph.slots_used * 3 // 2 + 64)
            resize(graph, "members", len(graph.slots))
            resize(graph, "scratch", 2 * len(graph.slots))
        graph.slots[graph.living] = graph.living
        graph.members[graph.living].room = 0
        graph.slots_used += 1
    slot = np.int64(graph.slots[graph.living])
    member = graph.members[slot]
    member.born, member.last_active, member.listed_for = born, born, 0
    member.degree, member.live_place = 0, graph.living
    graph.living += 1
    return int(slot)


@inlined
def remove_member(graph: Record, slot: Whole, free_scratch: Whole) -> None:
    """Its links go first, from the last in the list of links to the first. Uses `scratch` from `free_scratch` on."""
    member = graph.members[slot]
    for place in range(member.degree):
        graph.scratch[free_scratch + place] = graph.entries[member.row + place].end
    sort_scratch(graph, free_scratch, free_scratch + member.degree)
    for place in range(member.degree - 1, -1, -1):
        _remove_link(graph, np.int64(graph.scratch[free_scratch + place]))
    graph.living -= 1
    last = graph.slots[graph.living]
    graph.slots[member.live_place], graph.members[last].live_place = last, member.live_place
    graph.slots[graph.living] = slot


@inlined
def find_link(graph: Record, one: int, other: int) -> int:
    member = graph.members[one]
    for entry in range(member.row, member.row + member.degree):
        if graph.entries[entry].neighbour == other:
            return int(np.int64(graph.entries[entry].end)) >> 1
    return NOBODY


@inlined
def set_kind(graph: Record, link: int, kind: int) -> None:
    graph.links_of_kind[graph.kinds[link]] -= 1
    graph.links_of_kind[kind] += 1
    graph.kinds[link] = kind


@helper
def add_link(graph: Record, source: Whole, target: Whole, kind: Whole) -> None:
    link = graph.links
    if link == len(graph.kinds):
        resize(graph, "kinds", link * 3 // 2 + 64)
        resize(graph, "ends", 2 * len(graph.kinds))
    graph.links += 1
    graph.kinds[link] = kind
    graph.links_of_kind[kind] += 1
    _attach(graph, 2 * link, source, target)
    _attach(graph, 2 * link + 1, target, source)


@inlined
def _attach(graph: Record, end: int, slot: Whole, neighbour: Whole) -> None:
    member = graph.members[slot]
    if member.degree == member.room:
        row, member.room = graph.entries_used, max(FIRST_ROOM, 2 * member.room)
        graph.entries_used += member.room
        if graph.entries_used > len(graph.entries):
            resize(graph, "entries", graph.entries_used * 3 // 2)
        for place in range(member.degree):
            graph.entries[row + place] = graph.entries[member.row + place]
        member.row = row
    entry = graph.entries[member.row + member.degree]
    entry.neighbour, entry.end = neighbour, end
    graph.ends[end].member, graph.ends[end].place = slot, member.degree
    member.degree += 1


@inlined
def _remove_link(graph: Record, leaving_end: Whole) -> None:
    """The row at `leaving_end` is left as it is, since its member is leaving."""
    members, ends, entries, link = graph.members, graph.ends, graph.entries, leaving_end >> 1
    member, place = members[ends[leaving_end ^ 1].member], ends[leaving_end ^ 1].place
    member.degree -= 1
    entries[member.row + place] = entries[member.row + member.degree]
    ends[entries[member.row + place].end].place = place
    graph.links_of_kind[graph.kinds[link]] -= 1
    graph.links -= 1
    if link != graph.links:
        graph.kinds[link] = graph.kinds[graph.links]
        for side in range(2):
            end = 2 * link + side
            ends[end] = ends[2 * graph.links + side]
            entries[members[ends[end].member].row + ends[end].place].end = end


@helper
def sort_scratch(graph: Record, start: Whole, stop: Whole) -> None:
    """Shell's sort. Most lists have a few items, but those who retire together can be millions."""
    items, gap = graph.scratch, int(stop - start)
    while gap > 1:
        gap = gap * 5 // 11 if gap > SHORT_LIST else 1
        for unsorted in range(start + gap, stop):
            item, place = items[unsorted], unsorted
            while place - gap >= start and items[place - gap] > item:
                items[place] = items[place - gap]
                place -= gap
            items[place] = item


@inlined
def components(graph: Record) -> tuple[int, int]:
    """Their number and the size of the largest, by union and find. A root's `parent` is minus its size."""
    members, count, largest = graph.members, graph.living, 1
    for slot in range(graph.slots_used):
        members[slot].parent = -1
    for link in range(graph.links):
        one, other = _root(graph, 2 * link), _root(graph, 2 * link + 1)
        if one != other:
            big, small = (one, other) if members[one].parent <= members[other].parent else (other, one)
            members[big].parent += members[small].parent
            members[small].parent = big
            count, largest = count - 1, max(largest, -members[big].parent)
    return count, largest


@inlined
def _root(graph: Record, end: int) -> int:
    members, slot = graph.members, int(np.int64(graph.ends[end].member))
    while members[slot].parent >= 0:
        slot = members[slot].parent
    return slot
