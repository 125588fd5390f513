"""An agent model's program, scenes and view, with edges added."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from henad.kernels.agents import network_abilities as abilities
from henad.kernels.agents.assembly import Members
from henad.kernels.agents.handles.classes import Family
from henad.kernels.agents.handles.members import Constant
from henad.kernels.agents.handles.primitives import Invoke, Wrap
from henad.kernels.agents.handles.storage import Create
from henad.kernels.agents.kernel import AgentKernel
from henad.kernels.agents.program import Program
from henad.kernels.agents.scenes import READING, Parts, Scene
from henad.kernels.agents.view import Viewer
from henad.kernels.agents.world.graph import REMOVALS, Graph
from henad.kernels.kernel import View
from henad.model.network import NetworkStructure


class NetworkScene(Scene):
    def build(self) -> None:
        program: Any = self.program
        self.edges = program.facet(program.edge_family, [program.structure.edge], self.alive("edge_alive", *REMOVALS))
        self.common["_edges"] = Wrap(self.edges)
        link = Create(self.edges, "_new_edge", "link(node, field=value, ...)", 1, usual=0)
        self.of_agents["link"] = self.creation("link", link)
        super().build()
        self.fill(self.edges, "edges", [abilities.AnyEdge])
        self.model.classes[0].members.setdefault("directed", Constant(False))


class NetworkProgram(Program):
    unseeded_start = 0x314159265EED0001
    scene_class = NetworkScene
    structure_class = NetworkStructure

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
        model: Any = self.structure.model
        return super().settings() | {
            "max_edges": Constant(model.max_edges),
            "is_directed": Invoke("directed"),
            "read_edge": Wrap(self.scene(READING).edges),
        }


class NetworkViewer(Viewer):
    def view(self) -> View:
        structure: Any = self.structure
        view, slots = super().view(), self.state.edge_list[: self.state.edge_count]
        ends = self.state.end_node.reshape(-1, 2)[slots]
        edges = np.column_stack([np.searchsorted(self.rows, ends), self.shades("edges")[slots]])
        arrays = {"source": self.ids[ends[:, 0]], "target": self.ids[ends[:, 1]]}
        arrays |= {spec.name: self.field(spec, "edges", slots) for spec in structure.fields[structure.edge]}
        named = {f"{structure.edge.__name__}.{name}": array for name, array in arrays.items()}
        return replace(view, edges=edges, edge_palette=tuple(structure.model.edge_palette), arrays=view.arrays | named)

    def points(self) -> np.ndarray | None:
        """Nodes that have no place are set on a circle."""
        if self.structure.space:
            return super().points()
        angles = np.linspace(0, 2 * np.pi, len(self.rows), endpoint=False)
        return (0.5 + 0.48 * np.column_stack([np.sin(angles), -np.cos(angles)])).astype(np.float32)

    def extent(self) -> tuple[float, float]:
        return super().extent() if self.structure.space else (1.0, 1.0)


class NetworkKernel(AgentKernel):
    viewer = NetworkViewer
