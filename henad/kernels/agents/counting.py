"""The passes that bring the counts of neighbours up to date, before an author's parallel pass reads them."""

import inspect
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from henad.compiler import ir
from henad.compiler.library.primitives import is_read_in
from henad.compiler.marks import expanded
from henad.compiler.strategies import write_cases
from henad.compiler.strategies.neighbours import NeighbourLoops
from henad.kernels.agents.passes import AgentPass
from henad.kernels.agents.world.neighbour_counts import ROWS_PER_JOB

if TYPE_CHECKING:
    from henad.compiler.program import Program

UNCHECKED = True


class CountingPass:
    """`number` is that of `turns` among the parallel passes of the nodes."""

    def __init__(self, turns: AgentPass, number: int) -> None:
        self.turns, self.number = turns, number

    def tests(self, world: Any) -> Iterator[int]:
        if is_read_in(type(world).pooled_neighbour, self.turns.access):
            yield from range(world.first_test(self.number), world.first_test(self.number + 1))

    @expanded
    def jobs(self, world: Any) -> int:
        return int((world.top + ROWS_PER_JOB - 1) // ROWS_PER_JOB)

    def close(self, world: Any) -> None:
        pass


class TestingPass(CountingPass):
    def open(self, world: Any) -> int:
        jobs = 0
        for test in self.tests(world):
            world.update_blocks()
            if world.counted_rows < world.top or not world.counted_rows:
                world.make_room_for_counts()
            world.choose_how_to_count(test)
            jobs = self.jobs(world)
        return jobs

    def work(self, world: Any, first: int, stop: int) -> None:
        for test in self.tests(world):
            for row in range(first * ROWS_PER_JOB, stop * ROWS_PER_JOB, ROWS_PER_JOB):
                world.test_nodes(test, row, min(row + ROWS_PER_JOB, world.top), stop - first == self.jobs(world))


class RecountingPass(CountingPass):
    def open(self, world: Any) -> int:
        for test in self.tests(world):
            if world.is_recounted[test]:
                return self.jobs(world)
        return 0

    def work(self, world: Any, first: int, stop: int) -> None:
        for test in self.tests(world):
            if world.is_recounted[test]:
                world.recount(test, first * ROWS_PER_JOB, min(stop * ROWS_PER_JOB, world.top))


def with_counting(passes: Iterable[Any], is_wanted: bool) -> tuple[Any, ...]:
    stages: list[Any] = []
    for each in passes:
        if is_wanted and isinstance(each, AgentPass):
            number = sum(isinstance(stage, TestingPass) for stage in stages)
            stages += TestingPass(each, number), RecountingPass(each, number)
        stages.append(each)
    return tuple(stages)


def find_tests(program: "Program", world: Any) -> None:
    """Rewrites the passes' neighbour loops, and the world's functions that say what to count for them."""
    if not program.translations(world.passes_test):
        return
    from henad.compiler.strategies.neighbours import rewriting

    passes = [each.turns for each in world.passes if isinstance(each, TestingPass)]
    tests: list[Any] = []
    firsts: list[tuple[ir.Body, ir.Operand]] = []
    for turns in passes:
        firsts.append(([], ir.word(len(tests))))
        found, decisions = rewriting.count_neighbours(_loops_of(program, world, turns), len(tests))
        tests += found
        program.decisions += decisions
    live_columns = {storage.snapshot: storage.column for storage in passes[0].storages}
    narrowed = [storage.is_small for storage in passes[0].storages if storage.is_small]
    for function in program.translations(world.passes_test):
        rewriting.write_tests(function, tests, live_columns, narrowed)
    for function in program.translations(world.first_test):
        write_cases(function, firsts, ir.word(len(tests)))
    for function in program.translations(world.test_count):
        write_cases(function, [], ir.word(len(tests)))


def _loops_of(program: "Program", world: Any, turns: AgentPass) -> NeighbourLoops:
    methods = dict.fromkeys(inspect.getattr_static(kind, turns.method, None) for kind in turns.own.table.classes)
    return NeighbourLoops(
        [function for method in methods for function in program.translations(method, turns.access)],
        program.translations(world.entries_to_visit, turns.access),
        program.translations(world.visit, turns.access),
    )
