"""What the two forms of a grid model's own shader share."""

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from henad.compiler.backends.wgsl.definitions import FloatSupport, with_definitions
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Node
from henad.kernels.gpu.grid_rules.constants import READ_CONSTANTS
from henad.kernels.gpu.grid_rules.dataflow import GIVE_UP, GpuRuleGraph, GridDataflow, OnHost
from henad.kernels.gpu.program import ShaderProgram, Source, Values, constants
from henad.kernels.grid.bound_rules import BoundRule
from henad.model.places import function_place

_MOST_ENTRIES = 2048
_TICKS_IN_TABLE = 32  # if it follows the tick
_SHARED = """
var<private> later_ticks: u32;  // than the dispatch's first
fn table_entry_64(number: u32) -> u64 {
    return settings[run_slot].table[(u32(call.tick) + later_ticks) % TABLE_ROWS * TABLE_ENTRIES + number];
}
fn table_entry(number: u32) -> u32 { return u32(table_entry_64(number)); }
"""


@functools.lru_cache(16)  # a sweep asks for a program of each size
def _completed(text: str, floats: FloatSupport) -> Source:
    return Source(re.sub(r"\bgiven\.zero", "call.zero", with_definitions(text, floats)))


class GridCode(ABC):
    """A model's functions in WGSL, for a grid of any size. Making one raises `Obstacle`.

    Attributes:
        inits: Whether it has `init`. If not, the host's cells are written to the buffer `current`.
        has_floats: Whether the device computes with any. A draw that is only compared needs none.
        missing_actions: Why, for each that makes a run give up.
    """

    def __init__(self, dataflow: GridDataflow) -> None:
        self.dataflow, self.fields, self.functions = dataflow, dataflow.fields, [_SHARED]
        self.inits, self.missing_actions = False, dict[int, Obstacle]()
        self.table_rows = _TICKS_IN_TABLE if dataflow.follows_tick else 1

    def _add_changes(self, can_init: bool, write: Callable[[str, GpuRuleGraph], str], arguments: str) -> str:
        """Adds `init` as `grid_first` and each action as `action_N`. Gives the cases of a `switch` that calls those."""
        world, cases = self.dataflow.world, []
        self.inits = can_init and not self._add_change("grid_first", world.first_rule, write)
        for number, rule in enumerate(world.actions):
            if obstacle := self._add_change(f"action_{number}", rule, write):
                self.missing_actions[number] = obstacle
            else:
                cases.append(f"case {number}u {{ {arguments.format(f'action_{number}')} }}")
        return " ".join([*cases, f"default {{ {GIVE_UP} }}"])

    def _add_change(self, name: str, rule: BoundRule, write: Callable[[str, GpuRuleGraph], str]) -> Obstacle | None:
        entries = self.dataflow.table.entries
        before = len(entries)
        try:
            if not rule.per_cell:
                raise Obstacle("it takes the whole grid")
            self.functions.append(write(name, self.dataflow.rule(rule)))
        except Obstacle as obstacle:
            del entries[before:]
            place = obstacle.place or function_place(rule.function.__code__)
            return Obstacle(f"an action is more than a formula of one cell: {obstacle.cause}", place)
        return None

    def _finish(self, sums: Sequence[Node], columns: Sequence[Node], gives_up: Node) -> None:
        """`sums` are the inputs of the stats' formulas, in the order of `_sums`."""
        dataflow = self.dataflow
        if len(dataflow.table.entries) > _MOST_ENTRIES:
            raise Obstacle("the rule needs too long a table of its parameters' functions")
        entries = dataflow.table.entries or [dataflow.graph.false]
        self._fill_table, self._sum_inputs = dataflow.on_host(entries), sums
        self._work_out_stats = dataflow.on_host(columns, sums)
        self._find_failures = None if gives_up is dataflow.graph.false else dataflow.on_host([gives_up], sums)
        self.table_bytes, words = 8 * len(entries) * self.table_rows, dataflow.constants.words()
        self.constants = {"constants": words} if len(words) else {}
        self._text = "\n".join([*self.functions, READ_CONSTANTS * bool(self.constants)])
        self._sizes = constants(TABLE_ROWS=self.table_rows, TABLE_ENTRIES=len(entries))
        self.has_floats = bool(re.search(r"\bf(32|64)\b", _completed(self._text, FloatSupport()).text))

    def sources(self, floats: FloatSupport) -> list[Source]:
        return [self._sizes, _completed(self._text, floats)]

    def load(self) -> None:
        """The host's machine code, which would otherwise be loaded when it is first called."""
        for each in filter(None, (self._fill_table, self._work_out_stats, self._find_failures)):
            each.formulas.load()

    def table(self, values: Values) -> np.ndarray:
        """`[run, entry]`."""
        runs, ticks = len(values["grid_width"]), values["tick"] // self.table_rows * self.table_rows
        by_run = {id: np.reshape(each, (-1, 1)) for id, each in values.items()}
        table = self._fill_table((runs, self.table_rows), by_run, ticks + np.arange(self.table_rows))
        return table.reshape(runs, -1).view(np.uint64)

    def stats(self, words: np.ndarray, values: Values, ticks: Sequence[int]) -> np.ndarray:
        """`[tick, run, column]`, from samples `[tick, run, word]`."""
        return self._of_samples(self._work_out_stats, words, values, ticks).view(np.float64)

    def stats_fail(self, words: np.ndarray, values: Values, ticks: Sequence[int]) -> np.ndarray:
        """For each run, whether it has to give up."""
        if not self._find_failures:
            return np.zeros(words.shape[1], np.bool_)
        return np.asarray((self._of_samples(self._find_failures, words, values, ticks) & 1).any(axis=(0, 2)))

    def _of_samples(self, work_out: OnHost, words: np.ndarray, values: Values, ticks: Sequence[int]) -> np.ndarray:
        sums = dict(zip(self._sum_inputs, self._sums(words), strict=True))
        return work_out(words.shape[:2], values, np.array(ticks, np.int64)[:, None], sums)

    @abstractmethod
    def _sums(self, words: np.ndarray) -> Sequence[np.ndarray]: ...

    @abstractmethod
    def program(self, size: Sequence[float], floats: FloatSupport) -> "GridRuleProgram": ...


class GridRuleProgram(ShaderProgram):
    """The arrays of its view are the cells' fields."""

    def __init__(self, code: GridCode) -> None:
        self._constants, self.settings_ticks = code.constants, code.table_rows if code.table_rows > 1 else None

    def tables(self) -> dict[str, np.ndarray]:
        return self._constants

    @abstractmethod
    def packed(self, fields: Sequence[np.ndarray]) -> np.ndarray | None:
        """A run's part of the buffer `current`, from each field `[y, x]`. None if it cannot hold some cell."""
