"""The program of a user's grid model: its shader, grid.wgsl, and the WGSL that joins them."""

import linecache
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henad.errors import ModelError
from henad.kernels.gpu.cell_grid import CellGrid
from henad.kernels.gpu.program import Reader, Source, Values, constants
from henad.kernels.kernel import View
from henad.model.base import schema_of
from henad.model.data import DataFile
from henad.model.gpu import DECLARED_IN, GpuGridModel, counted_states

_PASS, _BEGIN = "grid_tick: u64, grid_key: u64", "grid_begin(grid_tick, grid_key)"
# By a parameter's kind: its type in the shader, and in the buffer that it comes in.
_TYPES = {
    "f64": ("f32", np.float32),
    "f32": ("f32", np.float32),
    "i64": ("i32", np.int32),
    "u32": ("u32", np.uint32),
    "choice": ("u32", np.uint32),
    "bool": ("bool", np.uint32),
}


class GridProgram(CellGrid):
    def __init__(self, model: type[GpuGridModel], size: Sequence[float]) -> None:
        super().__init__(size, None, len(schema_of(model).stats), _sources(model))
        self._model = model

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        params = enumerate(schema_of(self._model).params)
        with np.errstate(over="ignore"):
            own = {f"value_{index}": values[param.id].astype(_TYPES[param.kind][1]) for index, param in params}
        return {**super().settings(values), **own}

    def stats(self, words: np.ndarray) -> np.ndarray:
        return super().stats(words[..., ::2])  # a count fits the low word

    def view(self, read: Reader, values: dict[str, float]) -> View:
        return View(grid=self.cells(read("current"))[0].copy(), grid_palette=tuple(self._model.palette))


def _sources(model: type[GpuGridModel]) -> list[Source]:
    counts = (f"grid_sums[{sum}] += u64(u32(cell == {state}u));" for sum, state in enumerate(counted_states(model)))
    return [
        constants(GRID_STATES=len(model.states), GRID_HAS_CORNERS=int(model.neighbourhood == "moore")),
        Source.of(Path(__file__).with_suffix(".wgsl")),
        Source(f"fn grid_add_terms(tick: u64) {{ let cell = grid_load(0u, cell_y, cell_x); {' '.join(counts)} }}"),
        *(_naming("state", name, f"const {name} = {state}u;") for state, name in enumerate(model.states)),
        *_params(model),
        _calling("init()", f"fn grid_first({_PASS}) {{ {_BEGIN}; grid_end(init()); }}"),
        Source(f"fn grid_acted(grid_action: u32, {_PASS}) {{"),
        *(
            _calling(f"{action.id}(cell: u32)", f"if grid_action == {index}u {{ grid_end({action.id}({_BEGIN})); }}")
            for index, action in enumerate(schema_of(model).actions)
        ),
        _calling("step(cell: u32)", f"}} fn grid_stepped({_PASS}) {{ grid_end(step({_BEGIN})); }}"),
        _authors_source(model),
    ]


def _params(model: type[GpuGridModel]) -> list[Source]:
    types = {param.id: _TYPES[param.kind][0] for param in schema_of(model).params}
    values = ", ".join(f"{type}(settings[run_slot].value_{index})" for index, type in enumerate(types.values()))
    return [
        Source("struct Params {"),
        *(_naming("parameter", id, f"{id}: {type},") for id, type in types.items()),
        Source(f"}} fn grid_params() -> Params {{ return Params({values}); }}"),
    ]


def _naming(what: str, name: str, text: str) -> Source:
    return Source(text, complaint=f"{what} '{name}' needs another name, since WGSL or henad reserves this one")


def _calling(function: str, text: str) -> Source:
    return Source(text, complaint=f"it needs a function `fn {function} -> u32`")


def _authors_source(model: type[GpuGridModel]) -> Source:
    shader = model.shader
    if isinstance(shader, DataFile):
        try:
            return Source(shader.content.decode("utf-8-sig"), shader.path.name)
        except UnicodeDecodeError:
            raise ModelError(f"the shader '{shader.path.name}' is not UTF-8 text") from None
    declarer = next(base for base in model.__mro__ if "shader" in vars(base))
    file = DECLARED_IN.get(declarer, "")
    linecache.checkcache(file)
    before, found, _ = "".join(linecache.getlines(file)).partition(shader)
    if found:
        return Source(shader, Path(file).name, before.count("\n") + 1)
    return Source(shader, f"{declarer.__name__}.shader")
