"""A grid model's shader with a thread for each few cells, which may hold anything. `CellGrid` has its kernels."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from henad.compiler.backends.wgsl.definitions import FloatSupport
from henad.compiler.backends.wgsl.formulas import Formulas
from henad.compiler.backends.wgsl.operations import as_bits, from_bits
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Node
from henad.compiler.strategies.unrolling import Unrolled
from henad.kernels.gpu.cell_grid import THREADS, CellGrid
from henad.kernels.gpu.grid_rules.dataflow import GIVE_UP, GpuRuleGraph, GridDataflow, GridSource, no_cell
from henad.kernels.gpu.grid_rules.program import GridCode, GridRuleProgram
from henad.kernels.gpu.grid_rules.stats import Sums
from henad.kernels.gpu.program import Dispatch, Reader, Source, Values, constants
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.lanes import as_small, as_stored
from henad.kernels.grid.strategies import state_of
from henad.kernels.kernel import View

_READING, _FLOAT_SUMS = (Source.of(Path(__file__).with_name(name)) for name in ("cells.wgsl", "float_sums.wgsl"))
_ADDED_CELLS = 2**16  # in a dispatch, within a software adapter's loop limit
_MOST_SUMS, _MOST_FLOAT_SUMS = 64, 12  # which fit a thread's registers, and whose terms fit a workgroup's memory


def _held_type(field: CellField) -> np.dtype:
    """An `int` keeps 32 bits, and a run that needs more gives up."""
    return np.dtype(np.int32) if field.dtype == np.int64 else field.dtype


def _words(field: CellField, values: Any) -> np.ndarray:
    """`[word, ...]`."""
    held = np.asarray(values).astype(_held_type(field))
    bits = held.view(f"u{held.itemsize}")
    return np.array([bits, bits >> np.uint64(32)] if held.itemsize == 8 else [bits]).astype(np.uint32)


class CellCode(GridCode):
    def __init__(self, source: GridSource, follows_tick: bool) -> None:
        world, model = source.world, source.model
        super().__init__(GridDataflow(source, redraws=True, follows_tick=follows_tick))
        self._graph, self.wraps = self.dataflow.graph, world.wraps
        widths = [max(1, _held_type(field).itemsize // 4) for field in self.fields]
        *starts, columns = itertools.accumulate(widths, initial=0)
        self._first_column = dict(zip(self.fields, starts, strict=True))
        beyond = [0] * len(self.fields) if world.wraps else state_of(world, model.outside)
        self._outside = dict(zip(self.fields, beyond, strict=True))
        if any(field.is_whole and np.array(x).astype(_held_type(field)) != x for field, x in self._outside.items()):
            raise Obstacle("`outside` needs more than 32 bits")

        self._read_afar: dict[CellField, str] = {}
        self.functions.append(self._storing("grid_stepped", self.dataflow.step.unrolled(self._near, self._far)))
        cases = self._add_changes(source.can_init, self._change, "{}(tick, key);")
        self.functions.append(f"fn grid_acted(action: u32, tick: u64, key: u64) {{ switch action {{ {cases} }} }}")
        self.functions += ["fn grid_first(tick: u64, key: u64) {}"] * (not self.inits)
        sums = Sums(self.dataflow, self._near, self._far)
        whole, floats = ([term for term in sums.terms if term.scalar == scalar] for scalar in ("i64", "f64"))
        self.whole_sums, self.float_sums = len(whole), len(floats)
        if len(whole) > _MOST_SUMS or len(floats) > _MOST_FLOAT_SUMS:
            raise Obstacle(f"the stats need more than {_MOST_SUMS} counts, or {_MOST_FLOAT_SUMS} sums of floats")
        self._add_sums(whole, floats, sums.cell_gives_up)
        self.functions += self._read_afar.values()
        is_byte = columns == 1 and self.fields[0].dtype.itemsize == 1
        self.columns = None if is_byte and not self._read_afar else columns
        self._finish([sums.terms[term] for term in (*whole, *floats)], sums.columns, sums.gives_up)

    def _read(self, field: CellField, word: str, *more: np.ndarray) -> str:
        """`word` has a place for a column's number, and one for each of the `more`."""
        columns = range(self._first_column[field], self._first_column[field] + len(_words(field, 0)))
        words = [word.format(*each) for each in zip(columns, *more, strict=True)]
        return words[0] if len(words) == 1 else f"joined(vec2({', '.join(words)}))"

    def _near(self, field: CellField, place: int) -> Node:
        (down, across), scalar = self.dataflow.step.offsets[place], "i32" if field.scalar == "i64" else field.scalar
        text = self._read(field, f"near({{}}u, {down}, {across}, {{}}u)", _words(field, self._outside[field]))
        return self._widened(field, self._graph.input(from_bits(text, scalar), scalar))

    def _far(self, field: CellField, index: Node) -> Node:
        """Its input keeps it from being taken for a constant of the run."""
        graph, scalar = self._graph, "i32" if field.scalar == "i64" else field.scalar
        self._read_afar[field] = self._far_function(field)
        place = graph("add", index, graph.input("0lu"))
        return self._widened(field, graph.op("call", scalar, place, detail=f"far_{self._first_column[field]}"))

    def _far_function(self, field: CellField) -> str:
        suffix, bits = ("_64", 64) if field.scalar == "f64" else ("", 32)
        text = self._read(field, "far({}u, place)")
        return f"fn far_{self._first_column[field]}{suffix}(place: u32) -> u{bits} {{ return {text}; }}"

    def _widened(self, field: CellField, held: Node) -> Node:
        return self._graph.op("sext", "i64", held) if field.scalar == "i64" else held

    def _change(self, name: str, rule: GpuRuleGraph) -> str:
        """It works in place, so it cannot read other cells."""
        unrolled = rule.unrolled(lambda field, place: no_cell(field, place) if place else self._near(field, 0))
        return self._storing(name, unrolled)

    def _storing(self, name: str, rule: Unrolled) -> str:
        graph, gives_up, held = self._graph, rule.gives_up, []
        for field, result in zip(self.fields, rule.results, strict=True):
            stored = as_stored(graph, field, result)
            if field.scalar == "i64":
                gives_up = graph("or", gives_up, graph("ne", stored, as_small(graph, stored)))
                stored = graph.op("trunc", "i32", stored)
            held.append(stored)
        body, values = self._body(Unrolled(held, gives_up))
        for field, value in zip(self.fields, values, strict=True):
            bits = as_bits(body.text(value), value.scalar)
            for column, word in enumerate([f"u32({bits})", f"high({bits})"] if value.scalar == "f64" else [bits]):
                body.lines.append(f"grid_store({self._first_column[field] + column}u, {word});")
        return body.function(f"{name}(tick: u64, key: u64)")

    def _body(self, rule: Unrolled) -> tuple[Formulas, list[Node]]:
        body, (results, gives_up) = Formulas(self._graph), self.dataflow.for_shader(rule)
        if gives_up is not self._graph.false:
            body.lines.append(f"if {body.text(gives_up)} {{ {GIVE_UP} }}")
        return body, results

    def _add_sums(self, whole: list[Node], floats: list[Node], gives_up: Node) -> None:
        body, terms = self._body(Unrolled(whole, gives_up))
        for number, term in enumerate(terms):
            body.lines.append(f"grid_sums[{number}] += {body.text(term)};")
        self.counts = bool(body.lines) or not floats
        self.functions.append(body.function("grid_add_terms(tick: u64)"))
        body, terms = self._body(Unrolled(floats, self._graph.false))
        for number, term in enumerate(terms):
            body.lines.append(f"terms[{number}][thread] = {body.text(term)};")
        self.functions += [body.function("set_float_terms(thread: u32, tick: u64)"), _FLOAT_SUMS.text] * bool(floats)

    def _sums(self, words: np.ndarray) -> Sequence[np.ndarray]:
        sums = np.moveaxis(np.ascontiguousarray(words).view(np.int64), -1, 0)
        return [*sums[: self.whole_sums], *sums[self.whole_sums :].view(np.float64)]

    def program(self, size: Sequence[float], floats: FloatSupport) -> GridRuleProgram:
        return _CellProgram(self, size, floats)


class _CellProgram(CellGrid, GridRuleProgram):
    def __init__(self, code: CellCode, size: Sequence[float], floats: FloatSupport) -> None:
        given = constants(WRAPS=int(code.wraps), FLOAT_SUMS=code.float_sums, ADDED_CELLS=_ADDED_CELLS)
        CellGrid.__init__(self, size, code.columns, code.whole_sums, [given, _READING, *code.sources(floats)])
        GridRuleProgram.__init__(self, code)
        self._code = code
        self.sample_words += 2 * code.float_sums
        kernels = (each.kernel for each in (*self.init(), *self.step(1, 1), *self.act(0), *self.sample()))
        self.kernels = dict.fromkeys(kernels, THREADS)

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        return {**super().settings(values), "table": self._code.table(values)}

    def init(self) -> list[Dispatch]:
        return super().init() * self._code.inits

    def sample(self) -> list[Dispatch]:
        starts = range(0, self.population * bool(self._code.float_sums), _ADDED_CELLS)
        return [*super().sample() * self._code.counts, *(Dispatch("add_floats", 1, argument=start) for start in starts)]

    def packed(self, fields: Sequence[np.ndarray]) -> np.ndarray | None:
        pairs = list(zip(self._code.fields, fields, strict=True))
        if any(field.scalar == "i64" and (cells.astype(np.int32) != cells).any() for field, cells in pairs):
            return None
        return self.words(np.concatenate([_words(*pair) for pair in pairs]))

    def view(self, read: Reader, values: dict[str, float]) -> View:
        columns, arrays = iter(self.cells(read("current"))), {}
        for field in self._code.fields:
            held, bits = _held_type(field), next(columns)
            if held.itemsize == 8:
                bits = bits | next(columns).astype(np.uint64) << np.uint64(32)
            arrays[field.name] = bits.astype(f"u{held.itemsize}").view(held).astype(field.dtype)
        return View(arrays=arrays)
