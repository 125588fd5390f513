"""The kernel's routines."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from numpy import uint64

from henad.compiler.library.primitives import call_in_mode, checkpoint, independently, is_compiled, only_reading
from henad.compiler.marks import expanded, outlined
from henad.compiler.runtime import calls
from henad.kernels.access import READING, SEQUENTIAL
from henad.kernels.agents.expiry import forget_the_dead
from henad.kernels.agents.world.mixins import Mixin, scalar
from henad.kernels.members import value_of
from henad.model.draws import ACTION, INITIAL, STEP, action_number

UNCHECKED = True


class Ticks(Mixin):
    tick = scalar()
    current_pass = scalar()

    @property
    @expanded
    def model(self) -> Any:
        return self.the_model.row(self, 0)

    @expanded
    def setting(self, name: str) -> Any:
        """The model's attribute, which may be a method."""
        return call_in_mode(READING, value_of, self.model, name)

    @expanded
    def given_size(self) -> Any:
        return self.setting(self.size_names[0]), self.setting(self.size_names[1])

    def init(self, seed: uint64, seeded: int) -> None:
        self.tick = 0
        self.recorder.reset(self)
        self.reset_population()
        if self.has_events:
            self.reset_events()
        self.seed_streams(seed, seeded)
        self.start_streams(INITIAL, 0)
        self.model._reset_()
        self.reset_space()
        self.reset_network()
        self.model.init()
        self.end_phase(INITIAL)

    def step(self, tick: int, stage: int) -> int:
        if stage == 0:
            self.tick, self.current_pass = tick, 0
            self.start_streams(STEP, tick)
        is_closing = stage != 0
        for number, each in enumerate(self.passes):
            if number == self.current_pass:
                jobs: int = 0 if is_closing else each.open(self)
                if jobs:
                    return jobs
                if is_closing:
                    each.close(self)
                self.current_pass, is_closing = number + 1, False
        self.end_phase(STEP)
        return 0

    def work(self, first: int, stop: int) -> None:
        for number, each in enumerate(self.passes):
            if number == self.current_pass:
                each.work(self, first, stop)

    def act(self, tick: int, action: int, firing: int) -> int:
        self.tick, accepted = tick, 0
        self.start_streams(ACTION, action_number(action, firing))
        for number, each in enumerate(self.actions):
            if number == action:
                accepted = each.fire(self)
        self.end_phase(ACTION)
        return accepted

    def sample(self, tick: int) -> int:
        self.begin_reading(tick)
        self.measure_stats()
        return int(self.count(self.all_kinds) if self.kind_count else self.cell_count)

    def measure_stats(self) -> None:
        only_reading()
        for stat in self.stat_list:
            independently(call_in_mode, READING, stat.measure, self)

    def paint(self, tick: int) -> None:
        """Works out each `color`, for a view."""
        self.begin_reading(tick)
        for painter in (self.paint_agents, self.paint_cells, self.paint_edges):
            call_in_mode(READING, painter)

    def list_agents(self, tick: int) -> None:
        for listing in self.listings:
            call_in_mode(SEQUENTIAL, listing.add_rows, self, tick)

    def begin_reading(self, tick: int) -> None:
        self.tick = tick
        if is_compiled() and self.value_storages:
            calls.freeze_objects()

    def paint_agents(self) -> None:
        for agent in self.members(self.all_kinds)._of(self.agents) if self.kind_count else ():
            checkpoint()
            agent._paint_()

    @outlined
    def end_phase(self, purpose: int) -> None:
        self.end_streams(purpose)
        if not is_compiled():
            self.lists_read.clear()
        if self.value_storages and (self.dead_count or self.removed_edges()):
            self.forget_the_dead()
        if self.has_events and self.can_expire and (self.dead_count or self.removed_edges()):
            self.forget_the_dead_in_events()
        self.recycle_rows()
        self.tidy_network()
        self.refresh_index()

    def forget_the_dead(self) -> None:
        for storage in self.value_storages:
            if storage.table == "agents":
                for index in range(self.dead_count):
                    storage.let_go(self, self.dead_rows[index])
            elif storage.table == "edges":
                for index in range(self.removed_edges()):
                    storage.let_go(self, self.dead_slots[index])
            if self.can_expire:
                forget_the_dead(self, storage, self.rows_in_use(storage))

    def rows_in_use(self, storage: Any) -> Iterator[int]:
        if storage.table == "agents":
            yield from self.each_member(self.all_kinds)
        elif storage.table == "edges":
            yield from (self.nth_edge(index) for index in range(self.edge_count))
        else:
            yield from range(self.cell_count if storage.table == "cells" else 1)

    def without_the_dead(self, value: Any) -> Any:
        """For Python, whose lists cannot read a dead agent as None. Compiled ones do."""
        if isinstance(value, list | deque) and (self.dead_count or self.removed_edges()):
            for index in [index for index, item in enumerate(value) if getattr(item, "_has_expired_", False)]:
                value[index] = None
        return value

    @expanded
    def note_death(self) -> None:
        if not is_compiled():
            for storage in self.value_storages:
                for value in self.state.items(storage.column):
                    self.without_the_dead(value)
            for value in self.lists_read.values():
                self.without_the_dead(value)


class CellPainter(Mixin):
    def paint_cells(self) -> None:
        for cell in range(self.cell_count):
            checkpoint()
            self.cells.row(self, cell)._paint_()


class Hooks(Mixin):
    """What a space or a network overrides."""

    def reset_space(self) -> None: ...
    def leave_space(self, row: int) -> None: ...
    def refresh_index(self) -> None: ...
    def sort_index(self) -> None: ...
    def order_index(self) -> None: ...
    def settle_moves(self) -> None: ...
    def reset_network(self) -> None: ...
    def leave_network(self, row: int) -> None: ...
    def update_blocks(self) -> None: ...
    def tidy_network(self) -> None: ...
    def paint_cells(self) -> None: ...
    def paint_edges(self) -> None: ...

    def removed_edges(self) -> int:
        return 0
