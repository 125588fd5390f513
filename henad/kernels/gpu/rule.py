"""A compiled model's routines as a GPU runs them."""

import enum
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from henad.compiler import ir
from henad.compiler.annotated import deep_recursion
from henad.compiler.errors import compile_error
from henad.compiler.frontend.functions import runtime_function
from henad.compiler.gpu.linking import MathsLinker, for_gpu, nothing
from henad.compiler.gpu.routines import RoutineMaker
from henad.compiler.gpu.shader import Shader, make_shader, work_in_order
from henad.compiler.runtime import heap
from henad.compiler.state import Column
from henad.compiler.strategies import Obstacle
from henad.errors import ModelError, Place
from henad.kernels.compiled import MOST_KEPT, CompiledModel
from henad.kernels.kernel import Routines
from henad.kernels.opening import compiled_model
from henad.model.base import Build, Model
from henad.model.grid import GridModel
from henad.model.rng import Rng

if TYPE_CHECKING:
    from henad.kernels.gpu.grid_rules.program import GridCode

_RESIZE = runtime_function(heap.resize_columns)
_VIEWED = ("generation", "edge_list", "end_node")  # by a view, even where no code touches them


class Form(enum.IntEnum):
    """Of a rule's shader, the fastest first. Only a grid model has the first two."""

    PLANES = 0
    CELLS = 1
    MACHINE = 2

    @property
    def text(self) -> str:
        return ("32 cells in each word of bit planes", "a formula for each cell", "the general shader")[self]


def gpu_rule(model: type[Model], build: Build) -> "GpuRule":
    """Raises `ModelError` with each line that a GPU cannot run, but for those in actions."""
    return _rule_of(compiled_model(model, build))


@functools.lru_cache(MOST_KEPT)
def _rule_of(compiled: CompiledModel) -> "GpuRule":
    with deep_recursion():
        return GpuRule(compiled)


class GpuRule:
    """Attributes:
    inexact: By name, a line of each maths function whose last bit can differ from the CPU's. `init` has none, since
        the host runs any `init` that a GPU could not match.
    own_forms: Those to try before the general shader.
    used: The columns that any code or view reads.
    growing: The tables that can grow after `init`.
    """

    def __init__(self, compiled: CompiledModel) -> None:
        if not (program := compiled.program):
            raise ModelError("a GPU runs only compiled code, and this model has no file to compile it from")
        self.model, self.build, self.program, self.layout = compiled.model, compiled.build, program, program.layout
        self.is_grid = issubclass(compiled.model, GridModel)
        self.own_forms = (Form.PLANES, Form.CELLS) if self.is_grid and self.build.strategies else ()
        self.has_passes = self.is_grid or any(hasattr(each, "storages") for each in compiled.world.passes)
        self.inits_by_cell = self.is_grid and compiled.world.first_rule.per_cell
        self.takes_turns_by_place = getattr(compiled, "takes_turns_by_place", False)
        translated = {name: program.translation_of(compiled.entries[name]) for name in Routines._fields}
        maker = self._routine_maker()
        self._routines = {name: maker.routine(function) for name, function in translated.items()}
        init, *later = self._routines.values()
        self.can_init = not (init.refusals or init.may_fall_back or init.inexact)
        self.inexact: dict[str, Place | None] = {name: at for each in later for name, at in each.inexact.items()}
        if refusals := [each for name in ("step", "work", "sample") for each in self._routines[name].refusals]:
            raise compile_error(refusals)
        self.growing = self._resized_by([each.function for each in later])
        self._compiled, self._shaders = compiled, dict[Any, Shader]()
        self._grid_codes: dict[Form, GridCode | Obstacle] = {}

    def _routine_maker(self) -> RoutineMaker:
        draws = {*self.program.translations(Rng.random), *self.program.translations(Rng.next_float)}
        return RoutineMaker(draws, "values f64")

    def _with_own_maths(self, function: ir.Function) -> ir.Function:
        """The same calls go to `libm` as in the general shader, so that no last bit depends on the form."""
        return MathsLinker().linked(self._routine_maker().routine(function).function)

    @functools.cached_property
    def used(self) -> set[Column]:
        functions = [self.program.translation_of(entry) for entry in self._compiled.entries.values()]
        reached = self._columns_of(_statements(functions))
        return {each for each in self.layout.growing if each.field or each.name in _VIEWED or each in reached}

    @functools.cached_property
    def stat_columns(self) -> list[Column]:
        """Those that the host would need for the stats. None at all if it could not give the GPU's numbers."""
        # The host's routine reads more than the GPU's, since it words its errors.
        columns = self._columns_of(_statements([self.program.translation_of(self._compiled.entries["sample"])]))
        # An object's copy is not the constant that it stands for.
        if self._routines["sample"].inexact or any("ref" in each.slot.read().layout for each in columns):
            return []
        return [each for each in columns if each.slot.read().layout]  # a type with one value takes no room

    @functools.cached_property
    def tables_read_in_order(self) -> set[str]:
        """By the stats, in loops that threads cannot share."""
        return {each.table for each in self._columns_of(work_in_order(self.program, self._routines["sample"].function))}

    def _columns_of(self, statements: Iterable[ir.Statement]) -> list[Column]:
        accesses = (getattr(each, "detail", None) for each in statements)
        regions = {each.region for each in accesses if type(each) is ir.Access}
        return [each for each in self.layout.growing if f"state {each.word}" in regions]

    def _resized_by(self, functions: list[ir.Function]) -> set[str]:
        statements: Any = _statements(functions)
        spans = ([x.value for x in each.operands[:2]] for each in statements if getattr(each, "function", 0) is _RESIZE)
        return {self.layout.growing[first].table for first, stop in spans if first < stop}

    def refuse_actions(self) -> None:
        if refusals := self._routines["act"].refusals:
            raise compile_error(refusals)

    @property
    def can_act(self) -> bool:
        return not self._routines["act"].refusals

    def prepare(self) -> None:
        """Does what nearly any device will need of a grid model, while one is being opened."""
        codes = (self.grid_code(form) for form in self.own_forms)
        if code := next((each for each in codes if not isinstance(each, Obstacle)), None):
            code.load()

    def grid_code(self, form: Form) -> "GridCode | Obstacle":
        from henad.kernels.gpu.grid_rules.cells import CellCode
        from henad.kernels.gpu.grid_rules.dataflow import GridSource
        from henad.kernels.gpu.grid_rules.planes import PlaneCode

        with deep_recursion():
            link = self._with_own_maths if self.inexact else None
            source = GridSource(self.program, self._compiled.template, self.model, self.can_init, link)
            code = PlaneCode if form == Form.PLANES else CellCode
            for follows_tick in (False, True) if form not in self._grid_codes else ():
                try:
                    made = code(source, follows_tick)
                except Obstacle as obstacle:
                    self._grid_codes[form] = Obstacle(obstacle.cause, obstacle.place)
                else:
                    self._grid_codes[form] = made
                    break
            return self._grid_codes[form]

    def shader(
        self, main: Any, *, inits: bool, acts: bool, has_threads: bool, has_atomics: bool, sample: Any = None
    ) -> Shader:
        """It leaves out what it is not to do, since a driver is slow to compile. `sample` may replace the routine."""
        if (key := (main, inits, acts, sample, has_threads, has_atomics)) not in self._shaders:
            routines = {name: routine.function for name, routine in self._routines.items()}
            routines |= ({} if inits else {"init": nothing(2)}) | ({} if acts else {"act": nothing(3, 1)})
            routines |= {"sample": for_gpu(sample)} if sample else {}
            self._shaders[key] = make_shader(self.program, main, routines, has_threads, has_atomics)
        return self._shaders[key]


def _statements(functions: Sequence[ir.Function]) -> Iterator[ir.Statement]:
    return (each for function in ir.reachable(functions) for each in ir.walk(function.body))
