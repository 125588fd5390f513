"""Dataflow that the host works out for many runs at once, by the very code that the CPU's runs would use."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from henad.compiler.annotated import deep_recursion
from henad.compiler.backends import llvm
from henad.compiler.execution import CompiledState
from henad.compiler.program import Program
from henad.compiler.routines import Routine
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered, require_64_bits
from henad.compiler.strategies.vector_loops import Turns, generate


class HostFormulas:
    """`given` are the nodes whose values each call supplies. They are ints and floats of 64 bits."""

    def __init__(self, program: Program, graph: Graph, given: Sequence[Node], wanted: Sequence[Node]) -> None:
        used = set(ordered(wanted, lambda node: node not in given))
        if any(node.name in ("state", "input", "call") for node in used.difference(given)):
            raise Obstacle("it needs more of the model than parameters and constants")
        require_64_bits(wanted)
        self._program, self._width, self._given = program, len(wanted), [node for node in given if node in used]
        taken, made, rows, row = map(graph.input, ("taken", "made", "rows", "row"))

        def item(start: Node, width: int, column: int) -> Node:
            return graph.item(graph.item(start, row, 8 * width), column, 8)

        loads = {
            node: graph.op("load", node.scalar, item(taken, len(self._given), column), graph.true)
            for column, node in enumerate(self._given)
        }
        results = graph.substituted(wanted, {x: graph.op("like", x.scalar, loads[x], detail=x) for x in loads})
        stores = [(item(made, self._width, column), node) for column, node in enumerate(results)]
        self._function = generate(graph, "formulas", [taken, made, rows], stores, turns=Turns(row, rows, 1))
        self._loaded: tuple[Routine, CompiledState] | None = None
        self._lock = threading.Lock()

    def __call__(self, shape: tuple[int, ...], values: Mapping[Node, Any]) -> np.ndarray:
        """`values` broadcast to `shape`. Gives the bits of each wanted node along one more axis, in a word."""
        taken, made = np.empty((*shape, len(self._given)), np.int64), np.zeros((*shape, self._width), np.int64)
        for column, node in enumerate(self._given):
            taken.view(np.float64 if node.scalar == "f64" else np.int64)[..., column] = values[node]
        if made.size:
            with self._lock:
                routine, state = self.load()
                state.call(routine, taken.ctypes.data, made.ctypes.data, made.size // self._width)
        return made

    def load(self) -> tuple[Routine, CompiledState]:
        if not self._loaded:
            layout = self._program.layout
            with deep_recursion():
                text, table = llvm.routine_text(self._function, False, 8 * layout.words)
                routine = Routine(text, table, self._program, 3)
            self._loaded = routine, CompiledState(layout, lambda template, row: template)
        return self._loaded
