"""The virus on a network, sixteen nodes at a time.

Each node keeps a count of the infected nodes that can reach it. So the node pass reads no link, and only the few nodes
that catch or lose the virus visit their neighbours.
"""

import numpy as np
from numpy import float32, uint8, uint16, uint64

from henad.builtin.parts import Whole
from henad.builtin.parts.contacts import (
    INFECTED,
    LINK_PALETTE,
    NODE_PALETTE,
    RESISTANT,
    REWIRE_ATTEMPTS,
    SUSCEPTIBLE,
    close_pairs,
    geometric_radius,
    position_on_axis,
    random_link_count,
    room_for_pairs,
)
from henad.builtin.tuned.links import add_link, clear_links, joined, new_links, remove_link, row_of
from henad.jit.helpers import helper, inlined
from henad.jit.state import Growable, Record, resize, swap
from henad.jit.vector import Vector, lane_numbers, load, mask_bits, popcount, select, store, trailing_zeros
from henad.kernels.kernel import Routines, View
from henad.kernels.tuned import TunedKernel
from henad.model.draws import (
    ACTION,
    GOLDEN,
    INITIAL,
    ITEM,
    MODEL,
    STEP,
    action_number,
    item_stream,
    next_bits,
    next_index,
    pass_key,
    scramble,
    word_to_float,
    xorshift64,
)

COUNT, WIDTH, HEIGHT, DEGREE, OUTBREAK, SPREAD, CHECK_FREQUENCY, RECOVERY, RESISTANCE = range(9)
DIRECTED, GEOMETRIC, KEEP_REWIRING = range(9, 12)
LANES = 16
SCAN_LANES = 64
NODES_PER_JOB = 4096
# The condition of the spare nodes that fill the last vector.
ABSENT = 3


def init(state: Record, seed: np.uint64, seeded: int) -> None:
    values, count, condition = state.values, state.count, state.condition
    state.seed = seed
    stream = item_stream(pass_key(seed, MODEL + INITIAL, 0), 0)
    for node in range(count):
        stream, word = next_bits(stream)
        state.x[node] = position_on_axis(word_to_float(word), values[WIDTH])
        stream, word = next_bits(stream)
        state.y[node] = position_on_axis(word_to_float(word), values[HEIGHT])
        stream, state.timer[node] = next_index(stream, values[CHECK_FREQUENCY])
        condition[node] = SUSCEPTIBLE
    stream = link_nodes(state, stream)
    for last in range(count - min(int(values[OUTBREAK]), count), count):
        stream, node = next_index(stream, last + 1)
        condition[last if condition[node] == INFECTED else node] = INFECTED
    recount_exposure(state)


@inlined
def link_nodes(state: Record, stream: np.uint64) -> np.uint64:
    values, links, degree = state.values, state.links, int(state.values[DEGREE])
    clear_links(links, state.count, degree)
    if values[GEOMETRIC] and state.count > 1:
        radius = geometric_radius(state.count, values[WIDTH], values[HEIGHT], degree)
        resize(state, "room", room_for_pairs(state.count, values[WIDTH], values[HEIGHT], radius))
        for one, other in close_pairs(state.x, state.y, values[WIDTH], values[HEIGHT], radius, state.room):
            stream, word = next_bits(stream)
            source, target = (other, one) if word & uint64(1) else (one, other)
            add_link(links, source, target)
        resize(state, "room", 0)
        return stream
    while links.count < random_link_count(state.count, degree):
        stream, source, target = next_pair(stream, state.count)
        if not joined(links, source, target):
            add_link(links, source, target)
    return stream


@inlined
def next_pair(stream: np.uint64, count: int) -> tuple[np.uint64, int, int]:
    stream, source = next_index(stream, count)
    stream, target = next_index(stream, count - 1)
    return stream, source, target + (target >= source)


@helper
def recount_exposure(state: Record) -> None:
    state.directed = state.values[DIRECTED] != 0
    for node in range(state.count):
        state.exposure[node] = 0
    for node in range(state.count):
        if state.condition[node] == INFECTED:
            expose_neighbours(state, node, np.int64(1))


@inlined
def expose_neighbours(state: Record, node: Whole, change: Whole) -> None:
    exposure, backwards = state.exposure, 0 if state.directed else change
    for entry in row_of(state.links, node):
        exposure[uint64(entry >> 1)] += backwards if entry & 1 else change


@inlined
def expose_ends(state: Record, source: Whole, target: Whole, change: Whole) -> None:
    state.exposure[target] += change * (state.condition[source] == INFECTED)
    state.exposure[source] += change * (state.condition[target] == INFECTED and not state.directed)


@helper
def rewire(state: Record, key: np.uint64) -> None:
    links, stream = state.links, item_stream(key, 0)
    for _ in range(REWIRE_ATTEMPTS if links.count else 0):
        stream, source, target = next_pair(stream, state.count)
        if not joined(links, source, target):
            old_source, old_target = remove_link(links, next_index(stream, links.count)[1])
            expose_ends(state, old_source, old_target, np.int64(-1))
            add_link(links, source, target)
            expose_ends(state, source, target, np.int64(1))
            return


def step(state: Record, tick: int, stage: int) -> int:
    if stage == 0:
        if state.directed != (state.values[DIRECTED] != 0):
            recount_exposure(state)
        if state.values[KEEP_REWIRING]:
            rewire(state, pass_key(state.seed, MODEL + STEP, tick))
        return (state.count + NODES_PER_JOB - 1) // NODES_PER_JOB
    swap(state, "condition", "other_condition")
    for first in range(0, state.count, SCAN_LANES):
        infected = load(state.condition, first, SCAN_LANES) == INFECTED
        changed = mask_bits(infected ^ (load(state.other_condition, first, SCAN_LANES) == INFECTED))
        while changed:
            node = first + np.int64(trailing_zeros(changed))
            expose_neighbours(state, node, 1 if state.condition[node] == INFECTED else -1)
            changed &= changed - uint64(1)
    return 0


def work(state: Record, tick: int, stage: int, first: int, stop: int) -> None:
    values, key = state.values, pass_key(state.seed, ITEM + STEP, tick)
    spread, recovery, resistance = bar(values[SPREAD]), bar(values[RECOVERY]), bar(values[RESISTANCE])
    for node in range(first * NODES_PER_JOB, min(stop * NODES_PER_JOB, state.count), LANES):
        timers = load(state.timer, node, LANES) + 1
        checking = timers >= int(values[CHECK_FREQUENCY])
        store(state.timer, node, select(checking, 0, timers))

        condition = load(state.condition, node, LANES)
        contacts = select(condition == SUSCEPTIBLE, load(state.exposure, node, LANES), 0)
        infected = condition == INFECTED
        if mask_bits((contacts != 0) | (infected & checking)):
            streams = scramble((lane_numbers(uint64, LANES) + node) * GOLDEN + key)
            while mask_bits(contacts != 0):
                drawing = contacts != 0
                streams = select(drawing, xorshift64(streams), streams)
                infected = infected | (drawing & passes(streams, spread))
                contacts = select(drawing & ~infected, contacts - 1, 0)
            streams = xorshift64(streams)
            recovered = infected & checking & passes(streams, recovery)
            resistant = recovered & passes(xorshift64(streams), resistance)
            condition = select(recovered, SUSCEPTIBLE, select(infected, INFECTED, condition))
            condition = select(resistant, RESISTANT, condition)
        store(state.other_condition, node, condition)


@inlined
def bar(chance: float) -> int:
    """A draw's 24 bits are below this exactly when its float is below `chance`."""
    return int(np.ceil(chance * 2.0**24))


@inlined
def passes(streams: Vector, bar: int) -> Vector:
    return streams >> 40 < bar


def act(state: Record, tick: int, action: int, firing: int) -> int:
    rewire(state, pass_key(state.seed, MODEL + ACTION, action_number(action, firing)))
    return 1


def sample(state: Record, tick: int) -> int:
    infected = resistant = uint64(0)
    for first in range(0, state.count, SCAN_LANES):
        condition = load(state.condition, first, SCAN_LANES)
        infected += popcount(mask_bits(condition == INFECTED))
        resistant += popcount(mask_bits(condition == RESISTANT))
    state.stats[INFECTED], state.stats[RESISTANT] = infected, resistant
    state.stats[SUSCEPTIBLE] = state.count - np.int64(infected + resistant)
    return state.count


class VirusNetworkKernel(TunedKernel):
    routines = Routines(init, step, work, act, sample)

    def __init__(self, values: np.ndarray) -> None:
        count = int(values[COUNT])
        padded = count + SCAN_LANES
        self.state = Record(
            values=values.copy(),
            stats=np.zeros(3),
            seed=uint64(0),
            count=count,
            links=new_links(),
            room=Growable(np.int32),  # only while links are made
            x=np.zeros(count, float32),
            y=np.zeros(count, float32),
            timer=np.zeros(padded, uint8),
            condition=np.full(padded, ABSENT, uint8),
            other_condition=np.full(padded, ABSENT, uint8),
            exposure=np.zeros(padded, uint16),
            directed=False,  # as `exposure` was counted
        )

    def parallel_jobs(self) -> int:
        return -(-self.state.count // NODES_PER_JOB)

    def view(self, tick: int) -> View:
        state = self.state
        condition = state.condition[: state.count].copy()
        ends = state.links.ends[: 2 * state.links.count].reshape(-1, 2)
        return View(
            points=np.column_stack((state.x, state.y)),
            point_colors=condition,
            point_palette=NODE_PALETTE,
            extent=(state.values.item(WIDTH), state.values.item(HEIGHT)),
            edges=np.column_stack((ends, (condition[ends] == RESISTANT).any(axis=1))),
            edge_palette=LINK_PALETTE,
            arrays={
                "Host.id": np.arange(state.count),
                "Host.x": state.x.copy(),
                "Host.y": state.y.copy(),
                "Host.condition": condition.astype(int),
                "Host.timer": state.timer[: state.count].astype(int),
                "Link.source": ends[:, 0].astype(int),
                "Link.target": ends[:, 1].astype(int),
            },
        )
