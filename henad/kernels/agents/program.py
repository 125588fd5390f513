"""One model's columns and handle classes. Building them compiles nothing."""

import itertools
from typing import Any, ClassVar, Self, cast

import numpy as np

from henad.jit.cache import source_digest
from henad.kernels.agents import abilities
from henad.kernels.agents.assembly import Members, engine_columns, engine_members, served_by
from henad.kernels.agents.handles.checks import StatValue
from henad.kernels.agents.handles.classes import Facet, Family, HandleType, Member
from henad.kernels.agents.handles.columns import Column, Layout
from henad.kernels.agents.handles.members import Constant, Method
from henad.kernels.agents.handles.primitives import Invoke, Items, KindMask, Resize, Sole, Wrap
from henad.kernels.agents.handles.rng import Stream, StreamType
from henad.kernels.agents.handles.snapshots import TakeSnapshots
from henad.kernels.agents.scenes import AGENT_PASS, CELL_PASS, READING, TURNS, Parts, Scene, Setting
from henad.kernels.agents.world import grid, plane, ticks
from henad.kernels.agents.world.population import Population
from henad.kernels.agents.world.streams import Shuffles, Streams
from henad.kernels.rules.translate import Translator, cache_key
from henad.loading.fingerprint import names_used
from henad.model.agent_model import AgentModel
from henad.model.agents import Grid, Plane
from henad.model.base import HENAD_0_3
from henad.model.stats import Count, Stat
from henad.model.structure import PassSpec, Structure

_STAT_PARTS = {"scalar": ticks.ScalarStat, "vector": ticks.VectorStat, "histogram": ticks.HistogramStat}
# Kept for good, as their machine code is.
_programs: dict[tuple[type, str], "Program"] = {}


class Program:
    # Where henad-0.3's main stream starts when there is no seed.
    unseeded_start: ClassVar[int] = 0xA175F01A6ED50001
    structure_class: ClassVar[type[Structure]] = Structure
    scene_class: ClassVar[type[Scene]] = Scene

    @classmethod
    def of(cls, model: type[AgentModel], jit: bool) -> Self:
        key = cache_key(model, source_digest(cls.__module__), jit, Structure(model).partial_passes())
        if (model, key) not in _programs:
            _programs.setdefault((model, key), cls(model, key, jit))  # two lanes may get here at once
        return cast(Self, _programs[model, key])

    def __init__(self, model: type[AgentModel], key: str, jit: bool) -> None:
        self.key, self.structure, self.translator = key, self.structure_class(model), Translator(key)
        self._labels = itertools.count()
        self._scenes: dict[Setting, Any] = {}
        self.parts = self.choose_parts()
        # In a debugger, anything may be called.
        self.unused = served_by(self.parts.world) - names_used(model) - {*model.stream_schemes} if jit else set()
        self.layout = layout = Layout(len(model.schema().params), len(model.schema().stat_columns))
        self.real = model.space.precision if isinstance(model.space, Plane) else float
        self.world = self.facet(Family("world"), [None])
        members = self.world.classes[0].members
        members.update(engine_columns(self.parts.world, layout, self.real))
        members.update(engine_members(self.parts.world, unused=self.unused))
        self.agent_family = Family("an agent", layout.columns["kind"])
        self.cell_family = Family("a cell")
        members.update(self.settings(), **self._links_to_scenes())
        for table in {column.table for column in layout.columns.values()} | {"cells"}:
            members[f"resize_{table}"] = Resize(layout, table)

    def choose_parts(self) -> Parts:
        space, cell = self.structure.space, self.structure.cell
        world: list[type] = [ticks.Hooks, ticks.Ticks, ticks.Painter, Population, Streams, Shuffles]
        parts = Parts(world, [abilities.AnyModel], [abilities.AnyAgent], [abilities.OwnAgent], [abilities.AnyCell])
        if cell:
            parts.world += [grid.Cells, *([ticks.CellPainter] if self.colors_cells else [])]
            parts.model += [abilities.ModelWithCells]
        if isinstance(space, Grid):
            parts.world += [grid.Bins, grid.GridSpace]
            parts.model += [abilities.GridModel]
            parts.agent += [abilities.GridAgent]
            parts.own_agent += [abilities.OwnGridAgent]
            parts.cell += [abilities.GridCell]
            parts.place = ("cell",)
        elif isinstance(space, Plane):
            parts.world += [grid.Bins, plane.PlaneSpace]
            parts.world += [plane.CoveredPlane] * bool(cell) + [plane.GivenBinSize] * bool(space.bin_size)
            parts.model += [abilities.PlaneModel]
            parts.agent += [abilities.PlaneAgent] + [abilities.CoveredPlaneAgent] * bool(cell)
            parts.own_agent += [abilities.OwnPlaneAgent]
            parts.place = ("x", "y")
        return parts

    @property
    def colors_cells(self) -> bool:
        if (cell := self.structure.cell) is None:
            return False
        return hasattr(cell, "color") or "color" in [spec.name for spec in self.structure.fields[cell]]

    def new_label(self) -> str:
        """Sets a type's name apart from every other, in this model and in others."""
        return f"{next(self._labels)}_{self.key}"

    def facet(self, family: Family, bases: list[Any], alive: Column | None = None) -> Facet:
        facet = Facet(family, self.new_label(), alive)
        for base in bases:
            facet.add(base.__name__ if base else family.noun, base)
        return facet

    def scene(self, setting: Setting) -> Any:
        if setting not in self._scenes:
            self._scenes[setting] = self.scene_class(self, setting)
            self._scenes[setting].build()
        return self._scenes[setting]

    def settings(self) -> Members:
        model, space, columns = self.structure.model, self.structure.space, self.layout.columns
        constants = {
            "kind_count": len(self.structure.kinds),
            "all_kinds": 2 ** len(self.structure.kinds) - 1,
            "pass_count": len(self.structure.passes),
            "stat_count": len(model.stats),
            "max_agents": model.max_agents,
            "chunk_size": model.chunk_size,
            "unseeded_start": np.uint64(self.unseeded_start),
            "torus": bool(space and space.torus),
            "von_neumann": getattr(space, "neighbourhood", "") == "von_neumann",
            "real": self.real,
            "immortal": "die" in self.unused,
            **({"shared_streams": False} if HENAD_0_3 in self.unused else {}),
        }
        sizes = zip(("given_width", "given_height"), space.size, strict=True) if space else ()
        return {
            **{name: Constant(value) for name, value in constants.items()},
            **{name: Invoke(param) for name, param in sizes},
            "given_bin_size": Invoke(getattr(space, "bin_size", "")),
            "run_init": Invoke("init"),
            "stats": Items(columns["stats"]),
            "stream": Stream(StreamType(columns["states"], self.new_label())),
            "cell_stream": Stream(StreamType(columns["cell_states"], self.new_label())),
        }

    def _links_to_scenes(self) -> Members:
        turns, reading, schema = self.scene(TURNS), self.scene(READING), self.structure.model.schema()
        passes = [self._pass(spec) for spec in self.structure.passes]
        actions = [(ticks.Action, {"model": Sole(turns.model), "_rule": Invoke(each.id)}) for each in schema.actions]
        starts = itertools.accumulate((len(stat.columns) for stat in schema.stats), initial=0)
        declared = self.structure.model.declared_stats()
        stats = list(map(self._stat, declared, declared.values(), starts))
        return {
            "model": Sole(turns.model),
            "reading_model": Sole(reading.model),
            "mask": KindMask(turns.agents),
            "get_cell": Wrap(turns.cells),
            "read_agent": Wrap(reading.agents),
            "read_cell": Wrap(reading.cells),
            "get_pass": self._numbered("pass", passes),
            "get_action": self._numbered("action", actions or [(ticks.NoAction, {})]),
            "get_stat": self._numbered("stat", stats),
        }

    def _numbered(self, noun: str, entries: list[Any]) -> Member:
        """Gives the handle of an entry from its number. An entry is a part, and the members that it needs."""
        facet = Facet(Family(noun), self.new_label())
        for number, (part, members) in enumerate(entries):
            facet.add(f"{noun} {number}").members.update(engine_members([part]), **members, _world=Sole(self.world))
        return Wrap(facet)

    def _pass(self, spec: PassSpec) -> tuple[type, Members]:
        rule: Members = {"_rule": Invoke(spec.name)}
        if spec.on_cells:
            scene = self.scene(CELL_PASS)
            own = scene.own(scene.cells, "cells", self.parts.cell, [abilities.OwnCell]).type
        elif spec.kinds:
            scene = self.scene(AGENT_PASS)
            facet = scene.own(scene.agents, "agents", self.parts.agent, self.parts.own_agent)
            own = HandleType(each for each in facet.classes if each.base in spec.kinds)
        else:
            return ticks.SequentialPass, rule | {"model": Sole(self.scene(TURNS).model)}
        snapshots = TakeSnapshots(self.layout, scene.setting.copied, own, spec.name)
        rule |= {"_own": Wrap(own.facet, own), "_kinds": Constant(own.mask), "_take_snapshots": snapshots}
        return ticks.CellPass if spec.on_cells else ticks.AgentPass, rule

    def _stat(self, label: str, stat: Stat, column: int) -> tuple[type, Members]:
        reading, source = self.scene(READING), stat.source
        members: Members = {"model": Sole(reading.model), "_column": Constant(column)}
        if isinstance(source, Count):
            return ticks.CountStat, members | {"_kinds": Constant(reading.agents.type_of(source.what).mask)}
        function = source.fget if isinstance(source, property) else source
        rule = Invoke(source) if isinstance(source, str) else Method(function, self.translator.constant, static=True)
        members |= {"_rule": rule, "_checked": StatValue(label, stat.shape), "_edges": Constant(np.array(stat.edges))}
        return _STAT_PARTS[stat.shape], members
