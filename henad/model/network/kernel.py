"""An agent model's program, scenes and view, with edges added."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from henad.model.agents.assembly import Members
from henad.model.agents.handles.classes import Family
from henad.model.agents.handles.members import Constant
from henad.model.agents.handles.primitives import Invoke, Wrap
from henad.model.agents.handles.storage import Create
from henad.model.agents.kernel import AgentKernel
from henad.model.agents.program import Program
from henad.model.agents.scenes import READING, Parts, Scene
from henad.model.agents.view import Viewer
from henad.model.kernel import View
from henad.model.network import abilities
from henad.model.network.declare import NetworkBlueprint
from henad.model.network.graph import REMOVALS, Graph


class NetworkScene(Scene):
    def build(self) -> None:
        program: Any = self.program
        self.edges = program.facet(program.edge_family, [program.blueprint.edge], self.alive("edge_alive", *REMOVALS))
        self.common["_edges"] = Wrap(self.edges)
        link = Create(self.edges, "_new_edge", "link(node, field=value, ...)", 1, usual=0)
        self.of_agents["link"] = self.creation("link", link)
        super().build()
        self.fill(self.edges, "edges", [abilities.AnyEdge])
        self.model.classes[0].members.setdefault("directed", Constant(False))


class NetworkProgram(Program):
    unseeded_start = 0x314159265EED0001
    scene_class = NetworkScene
    blueprint_class = NetworkBlueprint

    def choose_parts(self) -> Parts:
        parts = super().choose_parts()
        parts.world += [Graph]
        parts.model += [abilities.LinkedModel, abilities.Generators]
        parts.agent += [abilities.AnyNode]
        return parts

    @cached_property
    def edge_family(self) -> Family:
        return Family("an edge")

    def settings(self) -> Members:
        model: Any = self.blueprint.model
        return super().settings() | {
            "max_edges": Constant(model.max_edges),
            "is_directed": Invoke("directed"),
            "read_edge": Wrap(self.scene(READING).edges),
        }


class NetworkViewer(Viewer):
    def view(self) -> View:
        blueprint: Any = self.blueprint
        view, slots = super().view(), self.state.edge_list[: self.state.edge_count]
        ends = self.state.end_node.reshape(-1, 2)[slots]
        edges = np.column_stack([np.searchsorted(self.rows, ends), self.shades("edges")[slots]])
        arrays = {"source": self.ids[ends[:, 0]], "target": self.ids[ends[:, 1]]}
        arrays |= {spec.name: self.field(spec, "edges", slots) for spec in blueprint.fields[blueprint.edge]}
        named = {f"{blueprint.edge.__name__}.{name}": array for name, array in arrays.items()}
        return replace(view, edges=edges, edge_palette=tuple(blueprint.model.edge_palette), arrays=view.arrays | named)

    def points(self) -> np.ndarray | None:
        """Nodes that have no place are set on a circle."""
        if self.blueprint.space:
            return super().points()
        angles = np.linspace(0, 2 * np.pi, len(self.rows), endpoint=False)
        return (0.5 + 0.48 * np.column_stack([np.sin(angles), -np.cos(angles)])).astype(np.float32)

    def extent(self) -> tuple[float, float]:
        return super().extent() if self.blueprint.space else (1.0, 1.0)


class NetworkKernel(AgentKernel):
    viewer = NetworkViewer
