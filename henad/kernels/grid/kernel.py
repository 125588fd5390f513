"""The kernel of a grid model."""

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from henad.compiler.library.primitives import refuse
from henad.compiler.marks import expanded
from henad.compiler.state import SCALARS, Column
from henad.errors import ModelError, Refused
from henad.kernels.compiled import CompiledModel, WorldKernel, world_class
from henad.kernels.grid.bit_lists import WORD_BITS
from henad.kernels.grid.bound_rules import BoundRule
from henad.kernels.grid.cells import CellFormat, WholeGrid
from henad.kernels.grid.plane_codes import LONGEST_SIDE, PlaneCodes
from henad.kernels.grid.planes import allocate_planes, plane_columns
from henad.kernels.grid.stats import GridStat, GridStrata
from henad.kernels.grid.world import GridRoutines
from henad.kernels.kernel import View
from henad.kernels.members import parameters_and_data
from henad.kernels.stats import stat_columns
from henad.kernels.strata import StrataColumns
from henad.model.authors import authors_members
from henad.model.base import DEFAULT_COLORS, KEYED, declared_stats, schema_of
from henad.model.grid import GridModel
from henad.model.grid_rules import NEIGHBOURHOODS, declared_rules
from henad.model.mistakes import declared_at
from henad.model.stats import Color, Count, Stratified

if TYPE_CHECKING:
    from henad.compiler.program import Program

CELLS_PER_JOB = 8192


class _Self:
    """The base of a rule's `self`, before the author's class."""

    _is_template_ = True
    _world_: Any

    def __init_subclass__(cls) -> None:
        """Keeps the hooks of the author's class from taking this for a declaration."""

    @property
    def tick(self) -> int:
        return int(self._world_.tick)

    @expanded
    def _cannot_assign_(self, name: str, value: Any = None) -> None:
        refuse(f"a rule cannot assign self.{name}; keep what changes in the cells")

    __setattr__ = _cannot_assign_


class _GridWorld(GridRoutines):
    def __init__(self, state: Any = None) -> None:
        model = object.__new__(self.model_class)
        vars(model)["_world_"] = self
        vars(self).update(state=state, model=model, grid=WholeGrid(self, False), writable_grid=WholeGrid(self, True))

    def live_object(self, template: Any, row: int) -> Any:
        return (
            (self.writable_grid if template._writable else self.grid) if isinstance(template, WholeGrid) else self.model
        )


def _table_columns(parameters: int) -> dict[str, Any]:
    """`tabled_values` has the bits of the parameters from which the table was filled."""
    flags = {name: Column(int, SCALARS) for name in ("has_table", "table_is_sound")}
    columns = {"table": Column(int, "table"), "tabled_values": Column(int, "tabled values", parameters)}
    return {**flags, **columns, "parameter_count": parameters}


class CompiledGrid(CompiledModel):
    def make_world(self) -> Any:
        model: Any = self.model
        rules, given = declared_rules(model), parameters_and_data(model)
        with declared_at(model, "cell"):
            format = CellFormat(model.cell)
        stats = [
            GridStrata(StrataColumns(columns.label, stat, columns.first))
            if isinstance(stat, Stratified)
            else GridStat(rule, columns, stat.source)
            for (stat, columns), (_, rule) in zip(stat_columns(model), rules.stats, strict=True)
        ]
        public = dict.fromkeys([*given, "tick", *authors_members(model)])
        members = {
            **{name: Column(int, SCALARS) for name in ("width", "height", "tick", "rows_per_job", "jobs")},
            # The run's seed and the pass's key; for henad-0.3 streams, the rows' base and the sequential stream.
            **{name: Column(np.uint64, SCALARS) for name in ("seed", "key", "base", "stream")},
            **_table_columns(len(schema_of(model).params)),
            **plane_columns(),
            "model_class": type(model.__name__, (_Self, model), {**given, "_public_": public}),
            "format": format,
            "params": schema_of(model).params,
            "offsets": NEIGHBOURHOODS[model.neighbourhood],
            "wraps": model.outside is None,
            "is_keyed": self.build.streams == KEYED,
            "first_rule": BoundRule(rules.init),
            "step_rule": BoundRule(rules.step),
            "actions": tuple(map(BoundRule, rules.actions)),
            "stat_list": tuple(stats),
        }
        columns = {f"{each.name} {when}": getattr(each, when) for each in format.fields for when in ("now", "next")}
        return world_class(model, self.build, (_GridWorld,), members, columns)

    def choose_strategies(self, program: "Program") -> None:
        from henad.kernels.grid.strategies import choose_for_grid

        choose_for_grid(program, self.template, self.model)

    def findings(self) -> Any:
        world, circuit = self.world, self.world.circuit
        return circuit and (circuit.states, circuit.has_tests), world.outside_code, world.table_entries

    def take_findings(self, findings: Any) -> None:
        codes, self.world.outside_code, self.world.table_entries = findings
        self.world.circuit = codes and PlaneCodes(*codes)


class GridKernel(WorldKernel):
    def __init__(self, compiled: CompiledModel, values: np.ndarray) -> None:
        super().__init__(compiled, values)
        self._declared = model = cast(type[GridModel], compiled.model)
        width, height = (int(values[schema_of(model).param_index(id)]) for id in ("grid_width", "grid_height"))
        if not 1 <= min(width, height) <= max(width, height) <= LONGEST_SIDE:
            raise Refused(f"a grid cannot be {width} by {height}; a side has 1 to {LONGEST_SIDE:,} cells")
        world, rows_per_job = self.world, min(-(-CELLS_PER_JOB // width), height)
        world.width, world.height, world.rows_per_job, world.jobs = (
            width,
            height,
            rows_per_job,
            -(-height // rows_per_job),
        )
        self.state.resize("cells", (height + 2) * (width + 2) + WORD_BITS)  # packing reads on past a row
        if self._declared.outside is not None:
            with declared_at(model, "outside"):
                self._fill(self._declared.outside)
        if world.table_entries:
            self.state.resize("table", world.table_entries)
        if world.circuit:
            allocate_planes(world, world.circuit)

    def _fill(self, cell: Any) -> None:
        format = self.world.format
        try:
            for field, part in zip(format.fields, format.parts(cell), strict=True):
                self.state.array(field.now)[:] = self.state.array(field.next)[:] = field.checked(part)
        except (TypeError, ValueError) as error:
            raise ModelError(f"{self._declared.__name__}.outside: {error}") from None

    def view(self, tick: int) -> View:
        if self.world.lacks_cells:
            self.paint(tick)
        shape, fields = (self.world.height + 2, self.world.width + 2), self.world.format.fields
        arrays = {
            field.name: self.state.array(field.now)[:-WORD_BITS].reshape(shape)[1:-1, 1:-1].copy() for field in fields
        }
        return view_of(self._declared, arrays)

    def parallel_jobs(self) -> int:
        return int(self.world.tile_jobs or self.world.jobs)


def view_of(model: Any, arrays: Mapping[str, np.ndarray]) -> View:
    """`arrays` has each field of the cells. The first is their state."""
    states = next(iter(arrays.values()))
    if states.dtype.kind == "f" or not 0 <= states.min() <= states.max() <= 255:
        return View(grid=states, arrays=arrays)
    return View(grid=states.astype(np.uint8), grid_palette=_palette(model, int(states.max()) + 1), arrays=arrays)


def _palette(model: type[GridModel], states: int) -> tuple[Color, ...]:
    """The declared colours. A state without one takes that of the stat that counts it, if there is one."""
    stats = zip(declared_stats(model).values(), schema_of(model).stats, strict=True)
    counted = {stat.source.what: shown.color for stat, shown in stats if isinstance(stat.source, Count)}
    declared = tuple(model.palette)
    spare = itertools.cycle([color for color in DEFAULT_COLORS if color not in counted.values()] or DEFAULT_COLORS)
    return declared + tuple(counted.get(state) or next(spare) for state in range(len(declared), states))
