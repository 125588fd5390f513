"""The kernel's five routines, and the passes, actions and stats that they run.

Each of those is a handle of a class of its own. Its `_rule` calls the author's code.
"""

from typing import Any

from numpy import uint64

from henad.kernels.agents.world.parts import Part, outlined, scalar
from henad.model.draws import ACTION, INITIAL, STEP, action_number


class Ticks(Part):
    tick = scalar()
    current_pass = scalar()

    def init(self, seed: uint64, seeded: int) -> None:
        self.tick = 0
        self.reset_population()
        self.seed_streams(seed, seeded)
        self.start_streams(INITIAL, 0)
        self.model._reset()
        self.reset_space()
        self.reset_network()
        self.run_init(self.model)
        self.end_phase(INITIAL)

    def step(self, tick: int, stage: int) -> int:
        if stage == 0:
            self.tick, self.current_pass = tick, 0
            self.start_streams(STEP, tick)
        else:
            self.get_pass(self.current_pass).close()
            self.current_pass += 1
        while self.current_pass < self.pass_count:
            jobs: int = self.get_pass(self.current_pass).open()
            if jobs:
                return jobs
            self.current_pass += 1
        self.end_phase(STEP)
        return 0

    def work(self, tick: int, stage: int, first: int, stop: int) -> None:
        for job in range(first, stop):
            self.get_pass(self.current_pass).work(job * self.chunk_size)

    def act(self, tick: int, action: int, firing: int) -> int:
        self.tick = tick
        self.start_streams(ACTION, action_number(action, firing))
        accepted: int = self.get_action(action).fire()
        self.end_phase(ACTION)
        return accepted

    def sample(self, tick: int) -> int:
        self.tick = tick
        for stat in range(self.stat_count):
            self.get_stat(stat).measure()
        return int(self.count(self.all_kinds))

    @outlined
    def end_phase(self, purpose: int) -> None:
        self.end_streams(purpose)
        self.recycle_rows()
        self.tidy_network()
        self.refresh_index()

    def jobs_for(self, rows: int) -> int:
        return int((rows + self.chunk_size - 1) // self.chunk_size)


class Painter(Part):
    """Works out each `color`, for a view."""

    def paint(self, tick: int) -> None:
        self.tick = tick
        for row in self.members(self.all_kinds):
            self.read_agent(row)._paint()
        self.paint_cells()
        self.paint_edges()


class CellPainter(Part):
    def paint_cells(self) -> None:
        for cell in range(self.cell_count):
            self.read_cell(cell)._paint()


class Painted(Part):
    def _paint(self) -> None:
        self._shade = self._color_of(self)


class Hooks(Part):
    """What a space or a network overrides."""

    def reset_space(self) -> None: ...

    def leave_space(self, row: int) -> None: ...

    def refresh_index(self) -> None: ...

    def order_index(self) -> None: ...

    def settle_moves(self) -> None: ...

    def reset_network(self) -> None: ...

    def leave_network(self, row: int) -> None: ...

    def tidy_network(self) -> None: ...

    def paint_cells(self) -> None: ...

    def paint_edges(self) -> None: ...


class Pass(Part):
    """`work` does the job whose chunk starts at the row `first`."""

    def open(self) -> int:
        """Returns the number of parallel jobs."""
        return 0

    def work(self, first: int) -> None: ...

    def close(self) -> None: ...


class SequentialPass(Pass):
    def open(self) -> int:
        self._rule(self.model)
        return 0


class AgentPass(Pass):
    def open(self) -> int:
        world = self._world
        world.order_index()
        self._take_snapshots(world.top)
        return int(world.jobs_for(world.top))

    def work(self, first: int) -> None:
        world = self._world
        stop = min(first + world.chunk_size, world.top)
        world.start_chunk(first, stop)
        for row in range(first, stop):
            if (world.immortal or world.alive[row]) and world.is_kind(row, self._kinds):
                self._rule(self._own(row))

    def close(self) -> None:
        self._world.settle_moves()
        self._world.settle_deaths()


class CellPass(Pass):
    def open(self) -> int:
        world = self._world
        world.allocate_cell_streams()
        self._take_snapshots(world.cell_count)
        return int(world.jobs_for(world.cell_count))

    def work(self, first: int) -> None:
        for cell in range(first, min(first + self._world.chunk_size, self._world.cell_count)):
            self._rule(self._own(cell))


class Action(Part):
    def fire(self) -> int:
        """An action refuses by returning False."""
        answer: Any = self._rule(self.model)
        if answer is None:
            return 1
        return 1 if answer else 0


class NoAction(Part):
    def fire(self) -> int:
        return 0


class CountStat(Part):
    def measure(self) -> None:
        self._world.stats[self._column] = self._world.count(self._kinds)


class ScalarStat(Part):
    def measure(self) -> None:
        self._world.stats[self._column] = float(self._checked(self._rule(self.model)))


class VectorStat(Part):
    def measure(self) -> None:
        x, y = self._checked(self._rule(self.model))
        self._world.stats[self._column], self._world.stats[self._column + 1] = float(x), float(y)


class HistogramStat(Part):
    def measure(self) -> None:
        stats, edges = self._world.stats, self._edges
        for bucket in range(len(edges)):
            stats[self._column + bucket] = 0.0
        for value in self._checked(self._rule(self.model)):
            if edges[0] <= value < edges[-1]:
                low, high = 0, len(edges) - 1
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if edges[middle] <= value else (low, middle)
                stats[self._column + low] += 1.0
            else:
                stats[self._column + len(edges) - 1] += 1.0
