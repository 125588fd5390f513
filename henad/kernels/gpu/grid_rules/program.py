"""What the two forms of a grid model's own shader share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from henad.compiler.backends import wgsl
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Node
from henad.kernels.gpu.grid_rules.constants import READ_CONSTANTS
from henad.kernels.gpu.grid_rules.dataflow import GIVE_UP, GpuRuleGraph, GridDataflow
from henad.kernels.gpu.program import ShaderProgram, Source, Values, constants
from henad.kernels.grid.bound_rules import BoundRule
from henad.model.places import function_place

_NUMBERS = Path(wgsl.__file__).with_name("numbers.wgsl")
_MOST_ENTRIES = 2048
_TICKS_IN_TABLE = 32  # if it follows the tick
_SHARED = """
var<private> cell_x: u32;
var<private> cell_y: u32;
var<private> cell_number: u32;
var<private> later_ticks: u32;  // than the dispatch's first
fn table_entry_64(number: u32) -> u64 {
    return settings[run_slot].table[(u32(call.tick) + later_ticks) % TABLE_ROWS * TABLE_ENTRIES + number];
}
fn table_entry(number: u32) -> u32 { return u32(table_entry_64(number)); }
"""


class GridCode(ABC):
    """A model's functions in WGSL, for a grid of any size. Making one raises `Obstacle`.

    Attributes:
        inits: Whether it has `init`. If not, the host's cells are written to the buffer `current`.
        missing_actions: Why, for each that makes a run give up.
    """

    def __init__(self, dataflow: GridDataflow) -> None:
        self.dataflow, self.fields, self.functions = dataflow, dataflow.fields, [_SHARED]
        self.inits, self.missing_actions = False, dict[int, Obstacle]()
        self.table_rows = _TICKS_IN_TABLE if dataflow.follows_tick else 1

    def _add_changes(self, can_init: bool, write: Callable[[str, GpuRuleGraph], str], arguments: str) -> str:
        """Adds `init` as `first` and each action as `action_N`. Gives the cases of a `switch` that calls those."""
        world, cases = self.dataflow.world, []
        self.inits = can_init and not self._add_change("first", world.first_rule, write)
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
        self._work_out_stats = dataflow.on_host([*columns, gives_up], sums)
        self.table_bytes, words = 8 * len(entries) * self.table_rows, dataflow.constants.words()
        self.constants = {"constants": words} if len(words) else {}
        numbers = re.sub(r"\bgiven\.zero", "call.zero", _NUMBERS.read_text(encoding="utf-8"))
        self.sources = [
            constants(TABLE_ROWS=self.table_rows, TABLE_ENTRIES=len(entries)),
            Source("\n".join([*self.functions, READ_CONSTANTS * bool(self.constants), numbers])),
        ]

    def table(self, values: Values) -> np.ndarray:
        """`[run, entry]`."""
        runs, ticks = len(values["grid_width"]), values["tick"] // self.table_rows * self.table_rows
        by_run = {id: np.reshape(each, (-1, 1)) for id, each in values.items()}
        table = self._fill_table((runs, self.table_rows), by_run, ticks + np.arange(self.table_rows))
        return table.reshape(runs, -1).view(np.uint64)

    def stats(self, words: np.ndarray, values: Values, ticks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """From samples `[tick, run, word]`: the stats `[tick, run, column]`, and whether each run gives up."""
        sums = dict(zip(self._sum_inputs, self._sums(words), strict=True))
        made = self._work_out_stats(words.shape[:2], values, np.array(ticks, np.int64)[:, None], sums)
        return np.ascontiguousarray(made[..., :-1]).view(np.float64), (made[..., -1] & 1).any(axis=0)

    @abstractmethod
    def _sums(self, words: np.ndarray) -> Sequence[np.ndarray]: ...

    @abstractmethod
    def program(self, size: Sequence[float], preamble: str) -> "GridRuleProgram":
        """`preamble` is what `numbers.wgsl` has to know of the device."""


class GridRuleProgram(ShaderProgram):
    """The arrays of its view are the cells' fields."""

    def __init__(self, code: GridCode) -> None:
        self._constants, self.settings_ticks = code.constants, code.table_rows if code.table_rows > 1 else None

    def tables(self) -> dict[str, np.ndarray]:
        return self._constants

    @abstractmethod
    def packed(self, fields: Sequence[np.ndarray]) -> np.ndarray | None:
        """A run's part of the buffer `current`, from each field `[y, x]`. None if it cannot hold some cell."""
