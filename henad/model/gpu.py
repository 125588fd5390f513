"""Models that run on a GPU. `GpuGridModel` is the kind that users write."""

from __future__ import annotations

import re
import sys
import weakref
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from henad.errors import ModelError, about, unknown
from henad.model.base import Model, action, declared_stats
from henad.model.data import DataFile
from henad.model.misplaced import note_misplaced_in_gpu_grid_model
from henad.model.mistakes import Mistakes
from henad.model.params import Int, Param, UInt32
from henad.model.schema import Backend
from henad.model.stats import Color, Count

LONGEST_SIDE = 16384
MOST_STATES = 256
NEIGHBOURHOODS = ("moore", "von_neumann")
# Each model's file, for the lines of shader errors. As a class attribute, a path would enter the model's digest.
DECLARED_IN: weakref.WeakKeyDictionary[type, str] = weakref.WeakKeyDictionary()


class GpuModel(Model):
    """A built-in one has a class method `program`, which takes the values of `size_params`."""

    _backend_: ClassVar[Backend] = "gpu"
    # A compiled model with the same parameters, stats and actions, which is run in this one's place.
    _rule_: ClassVar[type[Model] | None] = None


class GpuGridModel(GpuModel):
    """A grid of cells on a torus that all step at once, by a rule in WGSL.

    Attributes:
        shader: WGSL text, or a `DataFile` of it, with `fn init() -> u32` and `fn step(cell: u32) -> u32`.
        states: The name of each state that a cell can be in. The shader has each as a constant.
        actions: Labels by id. Each id names a function of the shader, which takes and gives a cell as `step` does.
        stats: Each is `henad.count` of a state's name or number.
        neighbourhood: What `neighbours_in` counts: the eight cells around a cell, or the four beside it.
        palette: A colour for each state.
    """

    shader: ClassVar[str | DataFile]
    states: ClassVar[Sequence[str]] = ()
    actions: ClassVar[dict[str, str]] = {}
    neighbourhood: ClassVar[Literal["moore", "von_neumann"]] = "moore"
    palette: ClassVar[Sequence[Color]] = ()

    size_params = ("grid_width", "grid_height")
    grid_width: Any = UInt32(1024, min=1, max=LONGEST_SIDE, live=False)
    grid_height: Any = UInt32(1024, min=1, max=LONGEST_SIDE, live=False)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        DECLARED_IN[cls] = sys._getframe(1).f_code.co_filename

    @classmethod
    def _members_(cls) -> dict[str, Any]:
        return {**super()._members_(), **{id: action(label or id)(lambda: None) for id, label in cls.actions.items()}}

    @classmethod
    def _validate_(cls) -> None:
        shader = getattr(cls, "shader", None)
        if not (isinstance(shader, DataFile) or (isinstance(shader, str) and "{" in shader)):
            raise ModelError('it needs a shader: WGSL text, or a file such as henad.DataFile("rule.wgsl")')
        if not _are_names(cls.states) or not 0 < len(cls.states) <= MOST_STATES:
            raise ModelError(f'it needs 1 to {MOST_STATES} distinct names in states, such as states = ["OFF", "ON"]')
        if not isinstance(cls.actions, dict) or not _are_names(list(cls.actions)):
            raise ModelError('actions must give a label for each function\'s name, such as {"ignite": "Ignite"}')
        if str(cls.neighbourhood) not in NEIGHBOURHOODS:
            raise ModelError(str(unknown("neighbourhood", str(cls.neighbourhood), NEIGHBOURHOODS)))
        if hasattr(cls, "neighborhood"):
            raise ModelError("write neighborhood as neighbourhood")
        if not isinstance(getattr(cls, "outside", None), Param | None):
            raise ModelError(
                "outside has no effect on a GPU, where the grid is a torus; test cell_x and cell_y instead"
            )
        if not all(isinstance(getattr(cls, id), UInt32) for id in cls.size_params):
            raise ModelError("grid_width and grid_height are each a number, such as 256, or a henad.UInt32")
        for name, member in super()._members_().items():
            if hasattr(member, "action_label") or name in cls.actions:
                raise ModelError(f"'{name}': an action is a function of the shader, with a name of its own in actions")
            if isinstance(member, Int) and not -(2**31) <= member.min <= member.max < 2**31:
                raise ModelError(f"parameter '{name}' is an i32 on the GPU, so it needs a min and a max that fit one")
        if not 0 < len(counted_states(cls)) <= MOST_STATES:
            raise ModelError('it needs stats, such as stats = {"On": henad.count("ON")}')
        note_misplaced_in_gpu_grid_model(cls, noted := Mistakes())
        noted.raise_any()


def counted_states(model: type[GpuGridModel]) -> list[int]:
    counted = []
    for label, stat in declared_stats(model).items():
        state = stat.source.what if isinstance(stat.source, Count) else None
        with about(f"stat '{label}'"):
            if isinstance(state, str) and state not in model.states:
                raise ModelError(str(unknown("state", state, model.states)))
            if not isinstance(state, str) and state not in range(len(model.states)):
                raise ModelError("a GPU model's stat is henad.count of one of its states")
        counted.append(model.states.index(state) if isinstance(state, str) else int(state))  # type: ignore[arg-type]
    return counted


def _are_names(names: Any) -> bool:
    return (
        isinstance(names, list | tuple)
        and all(isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name) for name in names)
        and len(set(names)) == len(names)
    )
