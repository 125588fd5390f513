"""Makes one model's world, and the classes that its rules see, from the engine's mixins and the author's classes."""

import inspect
import types
import typing
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.compiler.backends import native
from henad.compiler.library.instances import Expiring
from henad.compiler.library.primitives import refuse
from henad.compiler.marks import expanded, static
from henad.compiler.state import SCALARS, Column
from henad.compiler.types import Table, row_type
from henad.errors import ModelError
from henad.kernels.agents import abilities, counting, look_ahead, network_abilities, passes
from henad.kernels.agents.fields import Field, NumberField, ReferenceField, Storage, ValueField
from henad.kernels.agents.listing import AgentListing, agent_columns
from henad.kernels.agents.rows import Kinds, Row
from henad.kernels.agents.world import (
    gpu_deaths,
    gpu_moves,
    graph,
    grid,
    plane,
    plane_index,
    plane_lanes,
    plane_search,
    plane_sort,
    ticks,
)
from henad.kernels.agents.world.events import Events
from henad.kernels.agents.world.mixins import REAL, ColumnSpec, Mixin
from henad.kernels.agents.world.neighbour_counts import CountingGraph
from henad.kernels.agents.world.population import Population
from henad.kernels.agents.world.shuffles import Shuffles
from henad.kernels.agents.world.streams import Streams
from henad.kernels.compiled import CompiledModel, world_class
from henad.kernels.logs import Recorder
from henad.kernels.members import parameters_and_data
from henad.kernels.stats import stat_columns
from henad.kernels.strata import StrataColumns
from henad.model.agent_model import sides_of
from henad.model.agent_tables import agent_classes
from henad.model.agents import Cell, Grid, Plane
from henad.model.authors import authors_members
from henad.model.base import HENAD_0_3, schema_of
from henad.model.fields import FieldSpec
from henad.model.network import NetworkModel, NetworkStructure
from henad.model.stand_ins import UNCLEAR_MEMBER
from henad.model.stats import Count, Stat, Stratified
from henad.model.structure import PassSpec, Structure

if TYPE_CHECKING:
    from henad.compiler.program import Program

# Where henad-0.3's main stream starts when there is no seed, without and with a network.
_UNSEEDED_STARTS = (0xA175F01A6ED50001, 0x314159265EED0001)


class _Kinds(Mixin):
    """What the world knows of the author's classes."""

    def __init__(self, state: Any = None) -> None:
        self.state, self._objects = state, dict[tuple[type, int], Row]()
        self.lists_read: dict[int, Any] = {}  # in Python, those that a variable may have from a field in this tick

    def live_object(self, template: Any, row: int) -> Any:
        if not isinstance(template, Table):
            return self
        cls = template.classes[self.kind[row] if len(template.classes) > 1 else 0]
        if (cls, row) not in self._objects:
            vars(self._objects.setdefault((cls, row), object.__new__(cls))).update(_world_=self, _row_=row)
        return self._objects[cls, row]

    @static
    def kinds(self, kind: Any) -> Kinds:
        """The agents that are instances of a class, or of one in a tuple or a union."""
        table, parts = self.agents.table, kind if isinstance(kind, tuple) else typing.get_args(kind) or (kind,)
        masks = [mask_of(table, _declared(part)) if isinstance(part, type) else 0 for part in parts]
        if not masks or not all(masks):
            listed = ", ".join(cls.__name__ for cls in table.classes)
            is_cell = isinstance(kind, type) and issubclass(_declared(kind), Cell)
            advice = "; for cells in a random order, make a list of the model's cells, and pass it to rng.shuffle"
            raise TypeError(
                f"expected one of the model's kinds of agent ({listed}), not {getattr(kind, '__name__', kind)}"
                + (advice if is_cell else "")
            )
        return Kinds(table, int(np.bitwise_or.reduce(masks)))

    @static
    def kind_number(self, kind: Any) -> int:
        declared = [cls._declared_as_ for cls in self.agents.table.classes]
        if _declared(kind) not in declared:
            raise TypeError(f"{kind.__name__} is not in the model's list of agents")
        return declared.index(_declared(kind))

    @static
    def exactly(self, kind: Any) -> Kinds:
        return Kinds(self.agents.table, 1 << self.kind_number(kind))


def _declared(cls: type) -> type:
    """In Python, `type(agent)` is the class that was put together here."""
    return vars(cls).get("_declared_as_", cls)


def mask_of(table: Table, base: Any) -> int:
    return sum(1 << number for number, cls in enumerate(table.classes) if issubclass(cls, base))


class CompiledAgents(CompiledModel):
    with_loops = ("step", "sample")

    def make_world(self) -> Any:
        model: Any = self.model
        self.has_edges = issubclass(model, NetworkModel)
        self.structure: Any = (NetworkStructure if self.has_edges else Structure)(model)
        names = self.names_used
        self.has_events = "after" in names
        self._choose_mixins()
        served = {
            ability for member in _members(self._world_mixins).values() for ability in getattr(member, "serves", ())
        }
        # In a debugger, anything may be called.
        self.unused = (served - names if self.build.jit else {HENAD_0_3}) - {self.build.streams}
        self.real = model.space.precision if isinstance(model.space, Plane) else float
        has_lanes = self.build.has_cpu_strategies and isinstance(model.space, Plane) and "near" not in self.unused
        self.lanes = native.vector_bytes() // np.dtype(self.real).itemsize if has_lanes else 0
        members = self._world_members()
        self.storages: dict[tuple[str, str], Storage] = {}
        self.fields: dict[type, dict[FieldSpec, Field]] = {}
        in_passes = {"cells" if each.on_cells else "agents" for each in self.structure.passes if each.is_parallel}
        listed = agent_columns(self.structure, self.build)
        self.recorder = Recorder(model, self.build, tuple(sorted(in_passes)), listed)
        self._make_tables(members["kind"])
        members |= self._settings() | self._schedule() | {"recorder": self.recorder, "listings": self._listings()}
        placed = [each for each in self.storages.values() if each.table == "agents" and each.snapshot]
        for storage in placed if self.takes_turns_by_place else ():
            storage.add_placed_copy()
        columns = {
            f"{table} {identity} {role}": column
            for (table, identity), storage in self.storages.items()
            for role, column in vars(storage).items()
            if isinstance(column, Column)
        }
        columns |= self.recorder.state_columns()
        world = world_class(model, self.build, (_Kinds, *reversed(self._world_mixins)), members, columns)
        if self.takes_turns_by_place:
            copies = {world.x: world.placed_x, world.y: world.placed_y, **{x.snapshot: x.placed for x in placed}}
            for column, copy in copies.items():
                column.sorted_copy = copy, world.placed_row
        return world

    def _choose_mixins(self) -> None:
        """A later one overrides an earlier one."""
        space, has_cells = self.structure.space, bool(self.structure.cell)
        world: list[type] = [ticks.Hooks, ticks.Ticks, Population, Streams, Shuffles, *[Events] * self.has_events]
        world += [gpu_deaths.DeathsOnThreads] * (on_gpu := self.build.device == "gpu")
        model: list[type] = [abilities.AnyModel]
        agent: list[type] = [abilities.AnyAgent]
        own: list[type] = [abilities.OwnAgent]
        cell: list[type] = [abilities.AnyCell]
        if has_cells:
            world += [grid.Cells, *[ticks.CellPainter] * self.colors_cells]
            model += [abilities.ModelWithCells]
        if isinstance(space, Grid):
            world += [grid.Bins, grid.GridSpace, *[gpu_moves.MovesOnThreads] * on_gpu]
            model += [abilities.ModelWithGrid]
            agent += [abilities.GridAgent]
            own += [abilities.OwnGridAgent]
            cell += [abilities.GridCell]
        elif isinstance(space, Plane):
            world += [
                plane.PlaneSpace,
                plane_index.PlaneIndex,
                *[plane_sort.PlaneSort] * on_gpu,
                plane_search.PlaneSearch,
                plane_lanes.PlaneLanes,
                *[plane.CoveredPlane] * has_cells,
                *[plane_index.GivenBinSize] * bool(space.bin_size),
            ]
            model += [abilities.ModelWithPlane]
            agent += [abilities.PlaneAgent, *[abilities.CoveredPlaneAgent] * has_cells]
            own += [abilities.OwnPlaneAgent]
        if self.has_edges:
            world += [CountingGraph if self.counts_neighbours else graph.Graph]
            model += [network_abilities.LinkedModel, network_abilities.Generators]
            agent += [network_abilities.AnyNode]
        self._world_mixins = world
        self._mixins: dict[str, list[type]] = {
            SCALARS: model,
            "agents": agent,
            "cells": cell,
            "edges": [network_abilities.AnyEdge],
        }
        self._own_mixins: dict[str, list[type]] = {"agents": own, "cells": [abilities.OwnCell]}

    @property
    def counts_neighbours(self) -> bool:
        is_allowed = self.has_edges and self.build.has_cpu_strategies
        return is_allowed and any(each.kinds for each in self.structure.passes)

    @property
    def takes_turns_by_place(self) -> bool:
        """A thread's collector goes by rows, so the agents may hold no containers."""
        if self.build.device != "gpu" or not isinstance(self.structure.space, Plane) or "near" in self.unused:
            return False
        agents = (each for each in self.storages.values() if each.table == "agents")
        return self._has_passes["agents"] and all(each.column.dtype is not None for each in agents)

    @property
    def colors_cells(self) -> bool:
        cell = self.structure.cell
        return bool(cell) and (
            hasattr(cell, "color") or any(spec.name == "color" for spec in self.structure.fields[cell])
        )

    def _world_members(self) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for name, member in _members(self._world_mixins).items():
            if isinstance(member, ColumnSpec):
                members[name] = Column(self.real if member.dtype is REAL else member.dtype, member.table, member.length)
            elif hasattr(member, "serves") and member.serves <= self.unused:
                members[name] = _nothing
        return members

    def _make_tables(self, selector: Column) -> None:
        structure = self.structure
        self.tables = {
            SCALARS: Table("the model", []),
            "agents": Table("an agent", [], selector, can_expire="die" not in self.unused),
            "cells": Table("a cell", []),
            "edges": Table("an edge", [], can_expire=self.has_edges and not self.unused.issuperset(graph.REMOVALS)),
        }
        self.declared = {
            SCALARS: [self.model],
            "agents": structure.kinds,
            "cells": [structure.cell] * bool(structure.cell),
            "edges": [structure.edge] if self.has_edges else [],
        }
        self._has_passes = {
            "agents": any(each.kinds for each in structure.passes),
            "cells": any(each.on_cells for each in structure.passes),
        }
        self.shades = {
            table: self._storage(table, FieldSpec("color", np.dtype(np.uint8)), "shade")
            for table in ("agents", "cells", "edges")
        }
        self.own_tables = {
            table: Table(
                self.tables[table].noun, [], can_expire=self.tables[table].can_expire, same_rows_as=self.tables[table]
            )
            for table in self._own_mixins
        }
        for table, classes in self.declared.items():
            shared = (
                {"_shade_": (NumberField(FieldSpec("color", np.dtype(np.uint8)), self.shades[table]),)}
                if table in self.shades
                else {}
            )
            for number, cls in enumerate(classes):
                self.tables[table].classes.append(self._row_class(table, cls, number, shared, is_own=False))
                if self._has_passes.get(table):
                    self.own_tables[table].classes.append(self._row_class(table, cls, number, shared, is_own=True))
        lists = [field for field in self.fields[self.model].values() if isinstance(field, ValueField) and field.is_list]
        for field in lists:
            field.rivals = tuple(other for other in lists if other is not field)

    def _storage(self, table: str, spec: FieldSpec, identity: str) -> Storage:
        """Kinds whose fields have one name and type share a column."""
        if (table, identity) not in self.storages:
            self.storages[table, identity] = Storage(
                spec, table, identity != "shade" and self._has_passes.get(table, False)
            )
        return self.storages[table, identity]

    def _fields_of(self, table: str, cls: type) -> dict[FieldSpec, Field]:
        if cls not in self.fields:
            self.fields[cls] = {spec: self._field(table, spec) for spec in self.structure.fields[cls]}
        return self.fields[cls]

    def _field(self, table: str, spec: FieldSpec) -> Field:
        shared = next(
            (
                field
                for fields in self.fields.values()
                for other, field in fields.items()
                if other == spec and field.storage.table == table
            ),
            None,
        )
        if shared:  # kinds that inherit a field then need no test of which they are
            return shared
        storage = self._storage(table, spec, spec.identity)
        if not spec.targets:
            return (ValueField if spec.dtype is None else NumberField)(spec, storage)
        target = "cells" if issubclass(spec.targets[0], Cell) else "agents"
        mask = sum(1 << number for number, cls in enumerate(self.declared[target]) if issubclass(cls, spec.targets))
        return ReferenceField(spec, storage, Kinds(self.tables[target], mask))

    def _row_class(self, table: str, cls: type, number: int, shared: dict[str, Any], *, is_own: bool) -> type:
        mixins = [*self._mixins[table], *(self._own_mixins[table] if is_own else ())]
        fields = self._fields_of(table, cls)
        members = {spec.name: field for spec, field in fields.items()} | (
            parameters_and_data(self.model) | self.recorder.members if table == SCALARS else {}
        )
        engines = {name for name in _members(mixins) if not name.startswith("_")}
        members |= dict.fromkeys(self._taken_names(cls, members, engines), UNCLEAR_MEMBER)
        public = dict.fromkeys(
            [*sorted(engines), *members, *(name for name in authors_members(cls) if not name.endswith("_"))]
        )
        members |= {
            name: _unavailable(name, "cannot be used here: a compiled model must spell out the names of what it uses")
            for name in sorted(engines & self.unused)
        }
        if table == SCALARS:
            members["agents"] = _unavailable(
                "agents", "only declares the kinds; the agents are self.all() or self.all(Kind)"
            )
        elif not hasattr(cls, "color"):
            members.setdefault("color", number)
        members |= {"_table_": self.tables[table], "_declared_as_": cls, "_public_": list(public), "_is_own_": is_own}
        bases = (Row, cls, *reversed(mixins), *[Expiring] * self.tables[table].can_expire)
        return type(cls)(cls.__name__, bases, {**members, **shared, "_declared_fields_": tuple(fields.values())})

    def _taken_names(self, cls: type, state: dict[str, Any], engines: set[str]) -> Iterator[str]:
        """A method may replace one of the public abilities, since the engine itself never calls those."""
        body = authors_members(cls)
        taken = {
            *state,
            *(name for name, value in body.items() if not isinstance(value, types.FunctionType | property)),
        }
        model = self.structure.model
        sides = dict(zip(("width", "height"), sides_of(model) if cls is model else (), strict=False))
        for name in sorted(engines & taken - abilities.YIELDING):
            if name in sides and sides[name] != name:
                message = f"'{name}' only reports the size of the space; set that with {sides[name]}"
                self.mistakes.note(message, cls, name)
                yield name
            if name not in sides and name != "directed":
                message = f"{cls.__name__} already has '{name}' from henad, so its own needs another name"
                self.mistakes.note(message, cls, name)
                yield name

    def _settings(self) -> dict[str, Any]:
        model, space, kinds = self.structure.model, self.structure.space, len(self.structure.kinds)
        every = {table: Kinds(self.tables[table], 2 ** len(classes) - 1) for table, classes in self.declared.items()}
        return {
            "the_model": every[SCALARS],
            **{table: every[table] for table in ("agents", "cells", "edges")},
            "kind_count": kinds,
            "kind_numbers": tuple(range(kinds)),
            "all_kinds": 2**kinds - 1,
            "max_agents": model.max_agents,
            "max_edges": getattr(model, "max_edges", 0),
            "may_be_directed": getattr(model, "directed", False) is not False,
            "has_agent_passes": self._has_passes["agents"],
            "chunk_size": 1 if self.build.device == "gpu" else model.chunk_size,
            "unseeded_start": np.uint64(_UNSEEDED_STARTS[self.has_edges]),
            "shared_streams": self.build.streams == HENAD_0_3,
            "torus": bool(space and space.torus),
            "neighbourhood": getattr(space, "neighbourhood", "moore"),
            "real": self.real,
            "lanes": self.lanes,
            "has_events": self.has_events,
            "immortal": "die" in self.unused,
            "can_expire": any(table.can_expire for table in self.tables.values()),
            "size_names": space.size if space else (),
            "bin_size_name": getattr(space, "bin_size", None),
            "value_storages": tuple(each for each in self.storages.values() if each.column.dtype is None),
        }

    def _schedule(self) -> dict[str, Any]:
        stages = look_ahead.with_first_stages(
            counting.with_counting(map(self._pass, self.structure.passes), self.counts_neighbours)
        )
        return {
            "passes": (passes.EventPass(False), *stages, passes.EventPass(True)) if self.has_events else stages,
            "actions": tuple(passes.Action(each.id) for each in schema_of(self.model).actions),
            "stat_list": tuple(self._stat(stat, columns) for stat, columns in stat_columns(self.model)),
        }

    def _listings(self) -> tuple[AgentListing, ...]:
        agents, classes = self.tables["agents"], agent_classes(self.structure)
        return tuple(
            AgentListing(Kinds(agents, mask_of(agents, classes[table.name])), rows)
            for table, rows in zip(self.build.tables, self.recorder.tables, strict=True)
            if table.kind == "agents"
        )

    def _pass(self, spec: PassSpec) -> Any:
        if not spec.is_parallel:
            return passes.SequentialPass(spec.name)
        table = "cells" if spec.on_cells else "agents"
        mask = sum(1 << number for number, cls in enumerate(self.declared[table]) if spec.on_cells or cls in spec.kinds)
        storages = tuple(each for each in self.storages.values() if each.table == table and each.snapshot)
        kind = passes.CellPass if spec.on_cells else look_ahead.ReplayedPass if self.lanes else passes.AgentPass
        if self.build.device == "gpu":
            from henad.kernels.agents.gpu_passes import GpuAgentPass, GpuCellPass, PassByPlace

            kind = GpuCellPass if spec.on_cells else PassByPlace if self.takes_turns_by_place else GpuAgentPass
        if kind is passes.AgentPass and self.counts_neighbours:
            from henad.kernels.agents.node_passes import NodePass

            kind = NodePass
        if isinstance(self.structure.space, Grid) and self.build.has_cpu_strategies and not self.has_edges:
            from henad.kernels.agents.grid_passes import GridAgentPass, GridCellPass

            kind = GridCellPass if spec.on_cells else GridAgentPass
        return kind(spec.name, Kinds(self.own_tables[table], mask), storages)

    def _stat(self, stat: Stat, columns: Any) -> Any:
        if isinstance(stat, Stratified):
            columns = StrataColumns(columns.label, stat, columns.first)
            if isinstance(kind := stat.source, type):
                tables = (
                    table for table, classes in self.declared.items() if any(issubclass(x, kind) for x in classes)
                )
                return passes.KindStrata(kind, next(tables, "agents"), columns)
        if isinstance(stat.source, Count):
            return passes.CountStat(mask_of(self.tables["agents"], stat.source.what), columns)
        source = stat.source.fget if isinstance(stat.source, property) else stat.source
        function = inspect.getattr_static(self.model, source, None) if isinstance(source, str) else source
        function = function.fget if isinstance(function, property) else function
        return passes.RuleStat(source, function if inspect.isfunction(function) else None, columns)

    def link_to(self, template: Any) -> None:
        for table in (*self.tables.values(), *self.own_tables.values()):
            for cls in table.classes:
                cls._world_ = template

    def apply_strategies(self, program: "Program") -> None:
        if self.counts_neighbours:
            counting.find_tests(program, self.world)
        for each in self.world.passes:
            if hasattr(each, "apply_strategies"):
                each.apply_strategies(program, self.world)
        if program.uses_strategies and self.structure.cell:
            from henad.compiler.strategies.loops.quiet_tiles import Tiles, skip_quiet_tiles

            world = self.world
            tiles = Tiles(program.layout, "cells", world.awake, world.tile_inputs)
            step, init, act, work = map(program.translations, (world.step, world.init, world.act, world.work))
            program.decisions += skip_quiet_tiles(tiles, step, init + act, work)

    def declare_types(self, program: "Program") -> None:
        self.recorder.declare_types(program)
        for name, classes in self.declared.items():
            for base in {
                base for cls in classes for base in cls.__mro__ if isinstance(base, type(cls)) and base is not object
            }:
                program.declare_class(base, row_type(self.tables[name], mask_of(self.tables[name], base)))
        declared = set()
        for owner, fields in self.fields.items():
            for spec, field in fields.items():
                if spec.dtype is None and field.storage not in declared:
                    declared.add(field.storage)
                    try:
                        program.declare_column(field.storage.column, spec.hint, f"'{spec.name}'")
                    except ModelError as error:
                        self.mistakes.note(str(error), owner, spec.name)
                        self._leave_unclear(field)
                    if owner is self.model and spec.item_dtype is not None:  # 0.2.0 copied into these
                        program.refuse_changed_aliases(field.storage.column, spec.name)

    def _leave_unclear(self, field: Field) -> None:
        for table in (*self.tables.values(), *self.own_tables.values()):
            for cls in table.classes:
                if vars(cls).get(field.name) is field:
                    setattr(cls, field.name, UNCLEAR_MEMBER)
                    cls._declared_fields_ = tuple(each for each in cls._declared_fields_ if each is not field)


def _members(mixins: list[type]) -> dict[str, Any]:
    return {
        name: value for mixin in mixins for base in reversed(mixin.__mro__[:-1]) for name, value in vars(base).items()
    }


@expanded
def _nothing(*arguments: Any) -> None:
    pass


def _unavailable(name: str, reason: str) -> property:
    def get(self: Any) -> None:
        refuse(f"'{name}' {reason}")

    return property(get)
