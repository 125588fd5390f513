"""Where each stream starts.

A phase is the initial state, one step or one firing of an action. An item's stream starts at its first use in a phase.
"""

from dataclasses import dataclass
from typing import Any

from numpy import int32, uint64

from henad.compiler.library.primitives import is_compiled, is_read_in, select
from henad.compiler.marks import expanded, outlined
from henad.kernels.access import SEQUENTIAL
from henad.kernels.agents.world.mixins import Mixin, column, scalar, serves
from henad.model.base import HENAD_0_3
from henad.model.draws import (
    ACTION,
    CELL,
    INITIAL,
    ITEM,
    MODEL,
    STEP,
    action_stream,
    chunk_stream,
    item_stream,
    mix_seed,
    next_base,
    pass_key,
)
from henad.model.rng import Rng

UNCHECKED = True

# The rows of `states`. Only henad-0.3 streams give actions a row of their own.
MODEL_STREAM, ACTION_STREAM, FIRST_AGENT = range(3)
GLOBAL_SALT = uint64(0x005358975EED0001)


@dataclass
class _CurrentItems:
    """Finds a column at each draw, since a birth may have moved it."""

    world: Any
    name: str

    def __getitem__(self, row: int) -> Any:
        return getattr(self.world, self.name)[row]

    def __setitem__(self, row: int, value: Any) -> None:
        getattr(self.world, self.name)[row] = value


class Streams(Mixin):
    states = column(uint64, "agents")
    started_in = column(int, "agents")  # the phase
    children = column(int32, "agents")
    cell_states = column(uint64, "cell_streams")
    cell_started_in = column(int, "cell_streams")
    shuffles = column(int, "kinds")
    phase = scalar()  # counts on through the kernel's runs, so no stream needs clearing
    model_stream = scalar()
    seed = scalar(uint64)
    base = scalar(uint64)
    item_key = scalar(uint64)
    model_key = scalar(uint64)
    cell_key = scalar(uint64)

    @outlined
    def start_streams(self, purpose: int, number: int) -> None:
        self.phase += 1
        self.item_key = pass_key(self.seed, ITEM + purpose, number)
        self.model_key = pass_key(self.seed, MODEL + purpose, number)
        self.cell_key = pass_key(self.seed, CELL + purpose, number)
        for kind in self.kind_numbers:
            self.shuffles[kind] = 0
        self.model_stream = ACTION_STREAM if self.shared_streams and purpose == ACTION else MODEL_STREAM
        if not self.shared_streams:
            self.states[MODEL_STREAM] = item_stream(self.model_key, 0)

    def seed_streams(self, seed: uint64, seeded: int) -> None:
        self.seed = seed
        self.seed_shared_streams(seeded)

    @serves(HENAD_0_3)
    def seed_shared_streams(self, seeded: int) -> None:
        self.states[MODEL_STREAM] = mix_seed(self.seed) if seeded else self.unseeded_start
        self.states[ACTION_STREAM] = action_stream(self.seed)

    @serves(HENAD_0_3)
    def end_streams(self, purpose: int) -> None:
        if self.shared_streams and purpose == INITIAL:
            self.base = self.states[MODEL_STREAM]
            self.states[MODEL_STREAM] = mix_seed(self.base ^ GLOBAL_SALT)
        elif self.shared_streams and purpose == STEP:
            self.base = next_base(self.base, self.tick)

    @expanded
    def stream(self, index: int) -> Rng:
        return Rng(self.states if is_compiled() else _CurrentItems(self, "states"), index)

    @expanded
    def cell_stream(self, cell: int) -> Rng:
        return Rng(self.cell_states if is_compiled() else _CurrentItems(self, "cell_states"), cell)

    def forget_stream(self, row: int) -> None:
        self.started_in[row] = 0

    def start_agent(self, row: int) -> None:
        if self.started_in[row] != self.phase:
            self.started_in[row], self.children[row] = self.phase, 0
            self.states[FIRST_AGENT + row] = item_stream(self.item_key, self.ids[row])

    def stream_in_turn(self, row: int) -> int:
        if self.shared_streams:
            return int(self.model_stream)
        self.start_agent(row)
        return FIRST_AGENT + row

    def start_chunk(self, first: int, stop: int, is_only_use: bool) -> None:
        """Starts the streams of a job's agents. This loop vectorises, and a branch at each first draw mispredicts."""
        if self.shared_streams:
            self.start_shared_chunk(first - first % self.chunk_size)
            return
        for row in range(first, stop):
            self.start_in_pass(row, is_only_use)

    @expanded
    def start_in_pass(self, row: int, is_only_use: bool) -> None:
        """`is_only_use` says that nothing else in the tick draws from the agents' streams."""
        state = item_stream(self.item_key, self.ids[row])
        if not is_only_use:
            goes_on = self.started_in[row] == self.phase
            state = select(goes_on, self.states[FIRST_AGENT + row], state)
            self.children[row], self.started_in[row] = self.children[row] * goes_on, self.phase
        self.states[FIRST_AGENT + row] = state

    @serves(HENAD_0_3)
    def start_shared_chunk(self, first: int) -> None:
        if self.started_in[first] != self.phase:
            self.started_in[first] = self.phase
            self.states[FIRST_AGENT + first] = chunk_stream(self.base, self.tick, first // self.chunk_size)

    def stream_in_pass(self, row: int) -> int:
        return int(FIRST_AGENT + row - row % self.chunk_size * self.shared_streams)

    def child_id(self, parent: int) -> uint64:
        self.start_agent(parent)
        self.children[parent] += 1
        return uint64(item_stream(item_stream(self.item_key, self.ids[parent]), self.children[parent]))

    def allocate_cell_streams(self) -> None:
        self.resize("cell_streams", self.cell_count)

    def reset_cell_streams(self) -> None:
        """A parallel pass makes room for its own."""
        if is_read_in(type(self).cell_started_in, SEQUENTIAL):
            self.allocate_cell_streams()

    def stream_of_cell(self, cell: int) -> int:
        if self.cell_started_in[cell] != self.phase:
            self.cell_started_in[cell] = self.phase
            self.cell_states[cell] = item_stream(self.cell_key, cell)
        return cell
