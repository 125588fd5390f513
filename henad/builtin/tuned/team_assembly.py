"""Team assembly on a graph of its own, which allocates nothing in a usual step and keeps its link counts."""

import numpy as np
from numpy import float32, int64, uint64

from henad.builtin.parts import Whole
from henad.builtin.parts.teams import (
    HALF,
    INCUMBENT,
    INCUMBENTS,
    LINK_PALETTE,
    MEMBER_PALETTE,
    NEWCOMER,
    PICK_ATTEMPTS,
    REPEATED,
    corner,
    seat,
    starting_centre,
    team_radius,
)
from henad.builtin.tuned.collaborations import (
    NOBODY,
    add_link,
    add_member,
    clear_graph,
    components,
    find_link,
    new_graph,
    remove_member,
    set_kind,
    sort_scratch,
)
from henad.jit.helpers import inlined
from henad.jit.state import Record
from henad.kernels.kernel import Routines, View
from henad.kernels.tuned import TunedKernel
from henad.model.draws import MODEL, STEP, item_stream, next_bits, next_index, pass_key, word_to_float

COUNT, WIDTH, HEIGHT, TEAM_SIZE, MAX_DOWNTIME, INCUMBENT_CHANCE, COLLABORATOR_CHANCE = range(7)
LARGEST_TEAM = 8


def init(state: Record, seed: np.uint64, seeded: int) -> None:
    graph, width, height = state.graph, float32(state.values[WIDTH]), float32(state.values[HEIGHT])
    count, size = int(state.values[COUNT]), int(state.values[TEAM_SIZE])
    state.seed, state.idlest, state.busiest, state.picks = seed, NOBODY, NOBODY, 0
    clear_graph(graph)
    for _ in range(count):
        join_queue(state, add_member(graph, int64(0)))
    for places in range(1, LARGEST_TEAM + 1):
        for place in range(places):
            state.corners[places, place, 0], state.corners[places, place, 1] = corner(place, places)
    radius = team_radius(count, width, height)
    for first in range(0, count, size):
        stop = min(first + size, count)
        centre = starting_centre(first // size, (count + size - 1) // size, width, height)
        for slot in range(first, stop):
            member = graph.members[slot]
            member.x, member.y = seat(centre, radius, corner(slot - first, stop - first), width, height)
            for later in range(slot + 1, stop):
                add_link(graph, slot, later, int64(INCUMBENTS))


@inlined
def join_queue(state: Record, slot: int) -> None:
    members = state.graph.members
    members[slot].idler, members[slot].busier = state.busiest, NOBODY
    if state.busiest == NOBODY:
        state.idlest = slot
    else:
        members[state.busiest].busier = slot
    state.busiest = slot


@inlined
def leave_queue(state: Record, slot: int) -> None:
    members = state.graph.members
    idler, busier = members[slot].idler, members[slot].busier
    if idler == NOBODY:
        state.idlest = busier
    else:
        members[idler].busier = busier
    if busier == NOBODY:
        state.busiest = idler
    else:
        members[busier].idler = idler


def step(state: Record, tick: int, stage: int) -> int:
    now, size = tick + 1, int(state.values[TEAM_SIZE])
    state.stream = item_stream(pass_key(state.seed, MODEL + STEP, tick), 0)
    for place in range(size):
        slot = NOBODY
        if next_float(state) < state.values[INCUMBENT_CHANCE]:
            if next_float(state) < state.values[COLLABORATOR_CHANCE]:
                slot = pick_collaborator(state, place, now)
            if slot == NOBODY:
                slot = pick_anyone(state, now)
        if slot == NOBODY:
            slot = add_member(state.graph, now)
        else:
            leave_queue(state, slot)
        state.graph.members[slot].last_active = now
        join_queue(state, slot)
        state.team[place] = slot
    seat_newcomers(state, size, now)
    link_team(state.graph, state.team, size, now)
    retire_idle(state, now)
    return 0


@inlined
def next_float(state: Record) -> float32:
    state.stream, word = next_bits(state.stream)
    return word_to_float(word)


@inlined
def choose(state: Record, options: np.ndarray, count: Whole) -> int:
    """One of the first `count`."""
    if count == 0:
        return NOBODY
    state.stream, index = next_index(state.stream, count)
    return int(int64(options[index]))


@inlined
def pick_collaborator(state: Record, picked: int, now: int) -> int:
    graph, count = state.graph, int64(0)
    state.picks += 1
    for place in range(picked):
        member = graph.members[state.team[place]]
        for entry in range(member.row, member.row + member.degree):
            other = graph.members[graph.entries[entry].neighbour]
            if other.last_active != now and other.listed_for != state.picks:
                other.listed_for, graph.scratch[count] = state.picks, graph.entries[entry].neighbour
                count += 1
    return choose(state, graph.scratch, count)


@inlined
def pick_anyone(state: Record, now: int) -> int:
    graph, count = state.graph, int64(0)
    for _ in range(PICK_ATTEMPTS if graph.living else 0):
        slot = choose(state, graph.slots, graph.living)
        if graph.members[slot].last_active != now:
            return slot
    for place in range(graph.living):
        if graph.members[graph.slots[place]].last_active != now:
            graph.scratch[count] = graph.slots[place]
            count += 1
    return choose(state, graph.scratch, count)


@inlined
def seat_newcomers(state: Record, size: int, now: int) -> None:
    members, width, height = state.graph.members, float32(state.values[WIDTH]), float32(state.values[HEIGHT])
    centre, radius = (HALF * width, HALF * height), team_radius(state.graph.living, width, height)
    for place in range(size - 1, -1, -1):
        member = members[state.team[place]]
        if member.born != now:
            centre = member.x, member.y
    for place in range(size):
        member = members[state.team[place]]
        if member.born == now:
            direction = state.corners[size, place, 0], state.corners[size, place, 1]
            member.x, member.y = seat(centre, radius, direction, width, height)


@inlined
def link_team(graph: Record, team: np.ndarray, size: int, now: int) -> None:
    for place in range(size):
        for later in range(place + 1, size):
            one, other = team[place], team[later]
            incumbents = int(graph.members[one].born != now) + int(graph.members[other].born != now)
            link = find_link(graph, one, other) if incumbents == INCUMBENTS else NOBODY
            if link == NOBODY:
                add_link(graph, one, other, incumbents)
            else:
                set_kind(graph, link, REPEATED)


@inlined
def retire_idle(state: Record, now: int) -> None:
    graph, count = state.graph, int64(0)
    while now - max(graph.members[state.idlest].last_active, 1) > state.values[MAX_DOWNTIME]:
        graph.scratch[count] = state.idlest
        leave_queue(state, state.idlest)
        count += 1
    sort_scratch(graph, int64(0), count)
    for place in range(count):
        remove_member(graph, graph.scratch[place], count)


def work(state: Record, tick: int, stage: int, first: int, stop: int) -> None:
    """There is no parallel pass."""


def act(state: Record, tick: int, action: int, firing: int) -> int:
    """There are no actions."""
    return 0


def sample(state: Record, tick: int) -> int:
    graph = state.graph
    for kind in range(4):
        state.stats[kind] = graph.links_of_kind[kind]
    count, largest = components(graph)
    state.stats[4], state.stats[5] = largest / graph.living, graph.living / count
    return graph.living


class TeamAssemblyKernel(TunedKernel):
    routines = Routines(init, step, work, act, sample)

    def __init__(self, values: np.ndarray) -> None:
        self.state = Record(
            values=values.copy(),
            stats=np.zeros(6),
            seed=uint64(0),
            stream=uint64(0),
            graph=new_graph(),
            team=np.zeros(LARGEST_TEAM, int64),
            corners=np.zeros((LARGEST_TEAM + 1, LARGEST_TEAM, 2), float32),
            **dict.fromkeys(("idlest", "busiest", "picks"), 0),
        )

    def view(self, tick: int) -> View:
        graph = self.state.graph
        slots = np.sort(graph.slots[: graph.living])
        members, kinds = graph.members[slots], graph.kinds[: graph.links].copy()
        ends = np.searchsorted(slots, graph.ends["member"][: 2 * graph.links]).reshape(-1, 2)
        return View(
            points=np.column_stack((members["x"], members["y"])),
            point_colors=(members["last_active"] == tick) * np.where(members["born"] == tick, NEWCOMER, INCUMBENT),
            point_palette=MEMBER_PALETTE,
            extent=(self.state.values.item(WIDTH), self.state.values.item(HEIGHT)),
            edges=np.column_stack((ends, kinds)),
            edge_palette=LINK_PALETTE,
            arrays={f"Member.{name}": members[name] for name in ("x", "y", "born", "last_active")}
            | {"Link.color": kinds},
        )
