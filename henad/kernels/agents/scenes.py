"""What the author's code sees in each part of a tick. Each scene has its own classes, so types settle who may write."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.errors import ModelError
from henad.kernels.agents.assembly import Members, add_authors, engine_members, field_column, withhold
from henad.kernels.agents.handles.checks import RowOf, Whole
from henad.kernels.agents.handles.classes import Facet, Family, HandleClass, HandleType, Member
from henad.kernels.agents.handles.columns import SCALARS, Column
from henad.kernels.agents.handles.lists import ListFacet, ListField, ListMethods
from henad.kernels.agents.handles.members import Constant, Parameter, Withheld
from henad.kernels.agents.handles.primitives import Invoke, Resize, Row, Sole, Wrap
from henad.kernels.agents.handles.snapshots import Snapshot
from henad.kernels.agents.handles.storage import Create, Field, NumberField, ReferenceField, Reset
from henad.kernels.agents.world.ticks import Painted
from henad.model.fields import FieldSpec

if TYPE_CHECKING:
    from henad.kernels.agents.program import Program


@dataclass(frozen=True)
class Setting:
    """`withheld` says why nothing shared can change. `copied` is the table whose fields are read from a copy."""

    withheld: str = ""
    copied: str = ""


TURNS = Setting()
READING = Setting("a stat or a colour must leave the run as it is")
AGENT_PASS = Setting("a parallel method can change only its own agent; do the rest in the model's step", "agents")
CELL_PASS = Setting("a parallel method can change only its own cell; do the rest in the model's step", "cells")


@dataclass
class Parts:
    """The engine's classes that make up each handle. `place` is what a model's `spawn` takes after the kind."""

    world: list[type] = field(default_factory=list)
    model: list[type] = field(default_factory=list)
    agent: list[type] = field(default_factory=list)
    own_agent: list[type] = field(default_factory=list)
    cell: list[type] = field(default_factory=list)
    place: tuple[str, ...] = ()


class Scene:
    def __init__(self, program: Program, setting: Setting) -> None:
        self.program, self.setting, self.structure = program, setting, program.structure
        self.model = program.facet(Family("the model"), [self.structure.model])
        self.agents = program.facet(program.agent_family, self.structure.kinds, self.alive("alive", "die"))
        self.agents.is_frozen = setting is not TURNS
        self.cells = program.facet(program.cell_family, list(filter(None, [self.structure.cell])))
        self.common: Members = {
            "_row": Row(),
            "_world": Sole(program.world),
            "_in_turns": Constant(setting is TURNS),
            "_whole": Whole(),
            "_agents": Wrap(self.agents),
            "_cells": Wrap(self.cells),
            "_agent_row": RowOf(program.agent_family),
            "_cell_row": RowOf(program.cell_family),
            "model": Sole(self.model),
        }
        self.of_agents: Members = {}

    def alive(self, column: str, *enders: str) -> Column | None:
        """The column that tells which rows live, if one of the abilities `enders` can end one in this scene."""
        can_end = self.setting is TURNS and not self.program.unused.issuperset(enders)
        return self.program.layout.columns[column] if can_end else None

    def build(self) -> None:
        parts = self.program.parts
        self._fill_model(self.model.classes[0])
        self.fill(self.agents, "agents", parts.agent)
        self.fill(self.cells, "cells", parts.cell)

    def own(self, seen: Facet, table: str, parts: list[type], own_parts: list[type]) -> Facet:
        """The agent or cell whose parallel method is running."""
        facet = self.program.facet(seen.family, [each.base for each in seen.classes])
        self.fill(facet, table, [*parts, *own_parts], own=True)
        return facet

    def fill(self, facet: Facet, table: str, parts: list[type], *, own: bool = False) -> None:
        layout, withheld = self.program.layout, self.setting.withheld
        shared = self.common | engine_members([*parts, Painted], withheld, self.program.unused, for_any_kind=True)
        shade = layout.column(f"{table}.shade", np.uint8, table)
        shared |= {"_shade": NumberField("color", shade), "_color_of": Invoke("color")}
        for handle in facet.classes:
            handle.members.update(shared, _reset=self._reset(handle, table))
            if table == "agents":
                usage = "spawn(field=value, ...) or spawn(Kind, field=value, ...); the child starts where its parent is"
                spawn = Create(self.agents, "_new_agent", usage, 0, handle.number)
                handle.members.update(self.of_agents, spawn=self.creation("spawn", spawn))
            fields: Members = {}
            for spec in self.structure.fields[handle.base]:
                column = field_column(layout, spec, table)
                if self.setting.copied == table and not own:
                    column = Snapshot.of(column)
                fields[spec.name] = self._field(spec, column, "" if own else withheld)
            add_authors(handle, fields, self.program.translator.constant)
            handle.members.setdefault("color", Constant(handle.number))

    def creation(self, name: str, create: Create) -> Member:
        return withhold(name, self.setting.withheld) if self.setting.withheld else create

    def _reset(self, handle: HandleClass, table: str) -> Reset:
        fields = self.structure.fields[handle.base].items()
        return Reset([(field_column(self.program.layout, spec, table), default) for spec, default in fields])

    def _field(self, spec: FieldSpec, column: Column, withheld: str) -> Field:
        if not spec.targets:
            return NumberField(spec.name, column, withheld, spec.options)
        classes = [each for each in (*self.agents.classes, *self.cells.classes) if issubclass(each.base, spec.targets)]
        is_mortal = classes[0].facet is self.agents and "die" not in self.program.unused
        generations = self.program.layout.columns["generation"] if is_mortal else None
        return ReferenceField(spec.name, column, withheld, target=HandleType(classes), generations=generations)

    def _fill_model(self, handle: HandleClass) -> None:
        program, withheld = self.program, self.setting.withheld
        place = program.parts.place
        spawn = Create(self.agents, "_new_agent", f"spawn({', '.join(['Kind', *place])}, field=value, ...)", len(place))
        handle.members.update(self.common | engine_members(program.parts.model, withheld, program.unused))
        handle.members.update(spawn=self.creation("spawn", spawn), _reset=self._reset(handle, SCALARS))
        del handle.members["model"]
        params = enumerate(self.structure.model.schema().params)
        state: Members = {
            param.id: Parameter(param, index, program.layout.columns["values"]) for index, param in params
        }
        for spec in self.structure.fields[handle.base]:
            column = field_column(program.layout, spec, SCALARS)
            state[spec.name] = self._list(spec, column) if spec.is_list else self._field(spec, column, withheld)
        for ability, side in zip(("width", "height"), self.structure.model._sides(), strict=False):
            if side == ability:  # the parameter gives the same number
                del handle.members[ability]
            elif ability in state or isinstance(getattr(handle.base, ability, None), int | float):
                raise ModelError(f"'{ability}' only reports the size of the space; set that with {side}")
        add_authors(handle, state, program.translator.constant)
        handle.members["agents"] = Withheld(
            "'agents' only declares the kinds; the agents are self.all() or self.all(Kind)"
        )

    def _list(self, spec: FieldSpec, length: Column) -> Member:
        """The list's own place among the model's fields holds its length."""
        program, table = self.program, f"list {spec.name}"
        items, facet = program.facet(Family("an item"), [None]), ListFacet(Family("a list"), program.new_label())
        items.classes[0].members["value"] = self._field(spec, field_column(program.layout, spec, table), "")
        members: dict[str, Any] = engine_members([ListMethods], self.setting.withheld)
        version = program.layout.column(f"{table} version", int, SCALARS)
        facet.add("list").members.update(
            members,
            _row=Row(),
            _whole=Whole(),
            _version=Field("version", version),
            _item=Wrap(items),
            _length=Field("length", length),
            _capacity=Field("capacity", program.layout.column(f"{table} capacity", int, SCALARS)),
            _resize=Resize(program.layout, table),
        )
        return ListField(facet, version)
