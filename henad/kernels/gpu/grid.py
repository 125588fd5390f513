"""The program of a user's grid model: its shader, grid.wgsl, and the WGSL that joins them."""

import linecache
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henad.errors import ModelError
from henad.kernels.gpu.program import Buffer, Dispatch, Reader, ShaderProgram, Source, Values, constants, groups_for
from henad.kernels.kernel import View
from henad.model.base import schema_of
from henad.model.data import DataFile
from henad.model.gpu import DECLARED_IN, GpuGridModel, counted_states

_THREADS = 256
_COUNTED_WORDS = 16 * _THREADS
# By a parameter's kind: its type in the shader, and in the buffer that it comes in.
_TYPES = {
    "f64": ("f32", np.float32),
    "f32": ("f32", np.float32),
    "i64": ("i32", np.int32),
    "u32": ("u32", np.uint32),
    "choice": ("u32", np.uint32),
    "bool": ("bool", np.uint32),
}


class GridProgram(ShaderProgram):
    kernels = dict.fromkeys(("grid_init", "grid_step", "grid_act", "grid_count"), _THREADS)

    def __init__(self, model: type[GpuGridModel], size: Sequence[float]) -> None:
        self._model, self._width, self._height = model, int(size[0]), int(size[1])
        self.sources = _sources(model)
        self.population, self.sample_words = self._width * self._height, len(schema_of(model).stats)
        self._words = groups_for(self._width, 4) * self._height
        self._groups = groups_for(self._words, _THREADS)
        self.buffers = dict.fromkeys(("current", "upcoming"), Buffer("u32", self._words))

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        params = schema_of(self._model).params
        with np.errstate(over="ignore"):
            return {f"value_{i}": values[param.id].astype(_TYPES[param.kind][1]) for i, param in enumerate(params)}

    def init(self) -> list[Dispatch]:
        return [Dispatch("grid_init", self._groups)]

    def step(self, ticks: int, runs: int) -> list[Dispatch]:
        return [Dispatch("grid_step", self._groups, ticks=1)]

    def act(self, action: int) -> list[Dispatch]:
        return [Dispatch("grid_act", self._groups, argument=action)]

    def sample(self) -> list[Dispatch]:
        return [Dispatch("grid_count", groups_for(self._words, _COUNTED_WORDS))]

    def view(self, read: Reader, values: dict[str, float]) -> View:
        rows = read("current").view(np.uint8).reshape(self._height, -1)
        return View(grid=rows[:, : self._width].copy(), grid_palette=tuple(self._model.palette))


def _sources(model: type[GpuGridModel]) -> list[Source]:
    counted = counted_states(model)
    return [
        constants(
            GRID_THREADS=_THREADS,
            GRID_COUNTED_WORDS=_COUNTED_WORDS,
            GRID_COUNTS=len(counted),
            GRID_STATES=len(model.states),
            GRID_HAS_CORNERS=int(model.neighbourhood == "moore"),
        ),
        Source(f"const GRID_COUNTED_STATES = array({', '.join(f'{state}u' for state in counted)});"),
        Source.of(Path(__file__).with_suffix(".wgsl")),
        *(_naming("state", name, f"const {name} = {state}u;") for state, name in enumerate(model.states)),
        *_params(model),
        Source("fn grid_rule(grid_job: u32, grid_state: u32) -> u32 {"),
        _calling("init()", "if grid_job == GRID_INIT { return init(); }"),
        *(
            _calling(
                f"{id}(cell: u32)",
                f"if grid_job == GRID_ACT && call.argument == {index}u {{ return {id}(grid_state); }}",
            )
            for index, id in enumerate(action.id for action in schema_of(model).actions)
        ),
        _calling("step(cell: u32)", "return step(grid_state); }"),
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
