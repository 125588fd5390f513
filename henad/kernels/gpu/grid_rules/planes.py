"""A grid model's shader on bit planes, with 32 cells in a word and many ticks in a dispatch."""

import functools
from collections.abc import Sequence

import numpy as np

from henad.compiler.backends.wgsl.definitions import FloatSupport
from henad.compiler.backends.wgsl.formulas import Formulas, wgsl_input
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Node
from henad.compiler.strategies.unrolling import Unrolled
from henad.kernels.gpu.bit_grid import BitGrid, Planes
from henad.kernels.gpu.grid_rules.circuit import EACH_BIT, ENTER_BIT, PLANE_NAMES, WordCircuit
from henad.kernels.gpu.grid_rules.dataflow import GIVE_UP, GpuRuleGraph, GridDataflow, GridSource, no_cell
from henad.kernels.gpu.grid_rules.program import GridCode, GridRuleProgram
from henad.kernels.gpu.grid_rules.stats import Sums
from henad.kernels.gpu.program import Dispatch, Reader, Values
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.strategies import automaton_for, state_of
from henad.kernels.kernel import View

_ARGUMENTS = "cells: Cells, word: Word, tick: u64, key: u64"


class PlaneCode(GridCode):
    def __init__(self, source: GridSource, follows_tick: bool) -> None:
        world, model = source.world, source.model
        super().__init__(GridDataflow(source, redraws=False, follows_tick=follows_tick))
        dataflow, self._graph = self.dataflow, self.dataflow.graph
        init = dataflow.rule(world.first_rule) if world.first_rule.per_cell else None
        automaton, _ = automaton_for(world, model, dataflow.step, init)
        self.states = automaton.states
        outside = None if world.wraps else self.states.index(state_of(world, model.outside))
        self.planes = Planes(len(self.states), 0, 0, outside)
        circuit = WordCircuit(dataflow, automaton, self.planes.bits)
        self.planes = self.planes._replace(seen=circuit.seen, loops=circuit.loops)

        cases = self._add_changes(source.can_init, self._change, "return {}(cells, word, call.tick, key);")
        first = "grid_first(Cells(), word, 0lu, key)" if self.inits else "Cells()"
        self.functions += [
            *circuit.functions,
            f"fn initial(word: Word, key: u64) -> Cells {{ return {first}; }}",
            "fn acted(action: u32, cells: Cells, word: Word, key: u64) -> Cells {",
            f"    switch action {{ {cases} }}\n    return cells;\n}}",
        ]
        self._add_stats()

    def _stored(self, field: CellField) -> list[Node]:
        """For each code."""
        return [self._graph.constant(state[self.fields.index(field)], field.scalar) for state in self.states]

    def _change(self, name: str, rule: GpuRuleGraph) -> str:
        graph, planes = self._graph, range(self.planes.bits)
        bits = [graph("ne", wgsl_input(graph, f"cells.{PLANE_NAMES[plane]} & (1u << bit)"), 0) for plane in planes]

        def own(field: CellField, place: int) -> Node:
            options = self._stored(field) if not place else [no_cell(field, place)]
            for bit in bits:
                pairs = (options[first : first + 2] for first in range(0, len(options), 2))
                options = [graph.select(bit, pair[-1], pair[0]) for pair in pairs]
            return options[0]

        results, gives_up = rule.unrolled(own)
        matches = [graph.all_of(graph("eq", *both) for both in zip(results, x, strict=True)) for x in self.states]
        any_of = functools.partial(functools.reduce, functools.partial(graph, "or"))
        new = [any_of((x for code, x in enumerate(matches) if code >> plane & 1), graph.false) for plane in planes]
        new, gives_up = self.dataflow.for_shader(Unrolled(new, graph("or", gives_up, graph.inverse(any_of(matches)))))
        body = Formulas(self.dataflow.graph)
        body.lines.append("var next = Cells();")
        with body.block(EACH_BIT.format("word.inside")):
            body.lines.append(ENTER_BIT)
            body.lines.append(f"if {body.text(gives_up)} {{ {GIVE_UP} }}")
            for plane, is_set in zip(PLANE_NAMES, new, strict=False):
                body.lines.append(f"next.{plane} |= u32({body.text(is_set)}) << bit;")
        body.lines.append("return next;")
        return body.function(f"{name}({_ARGUMENTS}) -> Cells")

    def _add_stats(self) -> None:
        """Each sum follows from the numbers of cells with each code."""
        graph, rule = self._graph, self.dataflow.step
        cell = {field: graph.input(f"own {field.name}", field.scalar) for field in self.fields}
        sums = Sums(self.dataflow, lambda field, place: no_cell(field, place) if place else cell[field])
        per_cell = [sums.cell_gives_up, *sums.terms]
        if any(node.scalar == "f64" or node.inputs & {"x", "y"} for node in per_cell):
            raise Obstacle("a stat adds up floats, or reads the cell's place")
        counts = [graph.input(f"code {code}", "i64", (0, 2**31)) for code in range(1, len(self.states))]
        rest = functools.reduce(functools.partial(graph, "sub"), counts, graph("mul", rule.width, rule.height))
        totals, gives_up = dict.fromkeys(sums.terms.values(), graph.constant(0)), sums.gives_up
        for code, count in enumerate((rest, *counts)):
            fails, *terms = graph.substituted(per_cell, {cell[x]: self._stored(x)[code] for x in self.fields})
            gives_up = graph("or", gives_up, graph("and", fails, graph("ne", count, 0)))
            for total, term in zip(sums.terms.values(), terms, strict=True):
                totals[total] = graph("add", totals[total], graph("mul", count, term))
        gives_up, *columns = graph.substituted([gives_up, *sums.columns], totals)
        self._finish(counts, columns, gives_up)

    def _sums(self, words: np.ndarray) -> Sequence[np.ndarray]:
        return list(np.moveaxis(words, -1, 0))

    def program(self, size: Sequence[float], floats: FloatSupport) -> GridRuleProgram:
        return _PlaneProgram(self, size, floats)


class _PlaneProgram(BitGrid, GridRuleProgram):
    def __init__(self, code: PlaneCode, size: Sequence[float], floats: FloatSupport) -> None:
        BitGrid.__init__(self, size, code.planes, code.sources(floats))
        GridRuleProgram.__init__(self, code)
        self._code = code

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        return {**super().settings(values), "table": self._code.table(values)}

    def init(self) -> list[Dispatch]:
        return super().init() * self._code.inits

    def packed(self, fields: Sequence[np.ndarray]) -> np.ndarray | None:
        codes = np.full(fields[0].shape, -1, np.int8)
        for code, state in enumerate(self._code.states):
            codes[functools.reduce(np.logical_and, map(np.equal, fields, state))] = code
        return None if codes.min() < 0 else self.words(codes)

    def view(self, read: Reader, values: dict[str, float]) -> View:
        codes, parts = self.codes(read("current")), zip(*self._code.states, strict=True)
        return View(
            arrays={x.name: np.array(part, x.dtype)[codes] for x, part in zip(self._code.fields, parts, strict=True)}
        )
