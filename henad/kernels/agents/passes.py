"""The passes of a tick, actions and stats. Each calls the author's code with the access that it may have."""

from typing import Any

from henad.compiler.library.primitives import (
    blame,
    call_in_mode,
    checkpoint,
    clear_items,
    is_changed_here,
    is_compiled,
    is_read_in,
)
from henad.compiler.marks import expanded
from henad.compiler.runtime import calls, heap
from henad.kernels.access import READING, parallel_access
from henad.kernels.agents.abilities import AnyModel
from henad.kernels.agents.fields import Storage
from henad.kernels.agents.isolation import Isolation
from henad.kernels.agents.rows import Kinds
from henad.kernels.members import value_of
from henad.kernels.stats import StatColumns
from henad.kernels.strata import StrataColumns

UNCHECKED = True


class SequentialPass:
    def __init__(self, method: str) -> None:
        self.method = method

    def open(self, world: Any) -> int:
        """Returns the number of parallel jobs."""
        getattr(world.model, self.method)()
        return 0

    def work(self, world: Any, first: int, stop: int) -> None:
        pass

    def close(self, world: Any) -> None:
        pass


class EventPass(SequentialPass):
    """The events at the very start of a tick run before its passes, and the rest after them."""

    def __init__(self, whole_tick: bool) -> None:
        self.whole_tick = whole_tick

    def open(self, world: Any) -> int:
        if world.has_event_due(self.whole_tick):
            world.run_events(self.whole_tick)
        return 0


class ParallelPass:
    table, noun = "", ""

    def __init__(self, method: str, own: Kinds, storages: tuple[Storage, ...]) -> None:
        self.method, self.own, self.storages = method, own, storages
        self.access = parallel_access(self.table, self.noun)

    def rows(self, world: Any) -> int:
        raise NotImplementedError

    def visit(self, world: Any, row: int) -> None:
        raise NotImplementedError

    def run_chunk(self, world: Any, first: int, stop: int) -> None:
        self.take_turns(world, first, stop)

    def take_turns(self, world: Any, first: int, stop: int) -> None:
        for row in range(first, stop):
            checkpoint()
            self.visit(world, row)

    def open(self, world: Any) -> int:
        rows = self.rows(world)
        world.update_blocks()
        world.recorder.open_pass(self.access, rows, world.chunk_size)
        if is_compiled() and call_in_mode(self.access, self._changes_containers):
            heap.flag_shared_objects()
        if not is_compiled() and rows:
            world.isolation = Isolation(world)
        self.take_snapshots(world, rows)
        return self.jobs(world)

    @expanded
    def take_snapshots(self, world: Any, rows: int) -> None:
        for number, storage in enumerate(self.storages):
            if call_in_mode(self.access, self.reads_snapshot, number):
                storage.take_snapshot(world, rows, self.access)

    def reads_snapshot(self, number: int) -> bool:
        """Of a storage. A strategy may know better."""
        return True

    def jobs(self, world: Any) -> int:
        return int((self.rows(world) + world.chunk_size - 1) // world.chunk_size)

    def _changes_containers(self) -> bool:
        changes = False
        for storage in self.storages:
            changes = changes or is_changed_here(storage.column)
        return changes

    def work(self, world: Any, first: int, stop: int) -> None:
        size, rows = world.chunk_size, self.rows(world)
        if is_compiled():
            first_column, stop_column = world._span(self.table)
            calls.own_rows(first_column, stop_column, first * size, min(stop * size, rows))
        self.do_jobs(world, first, stop)

    @expanded
    def do_jobs(self, world: Any, first: int, stop: int) -> None:
        size, rows = world.chunk_size, self.rows(world)
        for job in range(first, stop):
            checkpoint()
            call_in_mode(self.access, self.run_chunk, world, job * size, min((job + 1) * size, rows))

    def close(self, world: Any) -> None:
        if not is_compiled():
            world.isolation.close(self.method, self.access.frozen_because)
        world.recorder.close_pass(world, self.access, self.rows(world), world.chunk_size)
        for storage in self.storages:
            if is_compiled() and is_read_in(storage.snapshot, self.access):
                clear_items(storage.snapshot, 0, self.rows(world))


class AgentPass(ParallelPass):
    table, noun = "agents", "agent"

    def rows(self, world: Any) -> int:
        return int(world.top)

    def open(self, world: Any) -> int:
        world.order_index()
        return super().open(world)

    def run_chunk(self, world: Any, first: int, stop: int) -> None:
        if self.draws(world):
            call_in_mode(READING, world.start_chunk, first, stop, self.draws_alone())
        self.take_turns(world, first, stop)

    @expanded
    def draws(self, world: Any) -> bool:
        return is_read_in(type(world).states, self.access)

    def draws_alone(self) -> bool:
        """Whether nothing else in a tick uses the agents' streams. A strategy may know that."""
        return False

    def visit(self, world: Any, row: int) -> None:
        if (world.immortal or world.alive[row]) and world.is_kind(row, self.own.mask):
            getattr(self.own.row(world, row), self.method)()

    def close(self, world: Any) -> None:
        super().close(world)
        world.settle_moves()
        world.settle_deaths()


class CellPass(ParallelPass):
    table, noun = "cells", "cell"

    def rows(self, world: Any) -> int:
        return int(world.cell_count)

    def open(self, world: Any) -> int:
        world.allocate_cell_streams()
        world.sort_index()
        return super().open(world)

    def visit(self, world: Any, row: int) -> None:
        getattr(self.own.row(world, row), self.method)()


class Action:
    def __init__(self, method: str) -> None:
        self.method = method

    def fire(self, world: Any) -> int:
        """An action refuses by returning False."""
        answer = getattr(world.model, self.method)()
        return int(answer is None or bool(answer))


class CountStat:
    def __init__(self, mask: int, columns: StatColumns) -> None:
        self.mask, self.columns = mask, columns

    def measure(self, world: Any) -> None:
        world.stats[self.columns.first] = float(world.count(self.mask))


class KindStrata:
    """Of the agents of a kind, or else of the model's `cells` or `edges`."""

    def __init__(self, kind: type, table: str, columns: StrataColumns) -> None:
        self.kind, self.table, self.are_agents, self.columns = kind, table, table == "agents", columns

    def measure(self, world: Any) -> None:
        blame(self.columns.where)
        members = AnyModel.all(world.model, self.kind) if self.are_agents else getattr(world.model, self.table)
        self.columns.write(world, members)


class RuleStat:
    """`source` is a function of the model, or the name of a member. `function` is where errors point to."""

    def __init__(self, source: Any, function: Any, columns: StatColumns | StrataColumns) -> None:
        self.source, self.function, self.columns = source, function, columns

    def measure(self, world: Any) -> None:
        blame(self.function)
        source = self.source
        self.columns.write(world, value_of(world.model, source) if isinstance(source, str) else source(world.model))
