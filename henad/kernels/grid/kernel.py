"""The kernel of a grid model's plain rule."""

import itertools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from henad.errors import ModelError, Refused
from henad.jit.record import Record
from henad.kernels.grid.cells import cell_format
from henad.kernels.grid.model_type import data_arrays
from henad.kernels.grid.routines import compiled_routines, python_routines
from henad.kernels.kernel import Kernel, Routines, View
from henad.kernels.rules.translate import Translator, cache_key
from henad.model.base import DEFAULT_COLORS, Build, Model
from henad.model.stats import Color, Count

CELLS_PER_JOB = 8192

_translated: dict[str, tuple[Translator, Routines]] = {}
_translating = threading.Lock()


class GridKernel(Kernel):
    def __init__(self, model: type[Model], values: np.ndarray, build: Build) -> None:
        self._model, self.compiled = model, build.jit
        self._streams, self._format = build.streams, cell_format(model.members()["cell"])
        # Also without the compiler, since translating is what refuses an unseeded generator.
        key = cache_key(model, build.streams, GridKernel)
        with _translating:
            if key not in _translated:
                translator = Translator(key, inline=True)
                _translated[key] = translator, compiled_routines(model, build.streams, translator)
        self._translator, routines = _translated[key]
        self.routines = routines if build.jit else python_routines(model, build.streams)

        width, height = (int(values[model.schema().param_index(id)]) for id in ("grid_width", "grid_height"))
        if min(width, height) < 1:
            raise Refused(f"a grid cannot be {width} by {height}")
        cells = np.zeros((height + 2, width + 2), self._format.dtype)
        if (outside := model.members()["outside"]) is not None:
            try:
                cells[:] = self._format.checked(outside)
            except (TypeError, ValueError) as error:
                raise ModelError(f"{model.__name__}.outside: {error}") from None
        rows_per_job = min(-(-CELLS_PER_JOB // width), height)
        self.state = Record(
            values=values.copy(),
            stats=np.zeros(len(model.schema().stat_columns)),
            cells=cells,
            next_cells=cells.copy(),
            blank=np.zeros(1, self._format.dtype),
            rows_per_job=rows_per_job,
            jobs=-(-height // rows_per_job),
            # To trace a failure: the rows being worked on, and the `action_number` of the last firing.
            unfinished=np.zeros(height, np.bool_),
            doing=-1,
            # The run's seed and the pass's key; for henad-0.3 streams, the rows' base and the sequential stream.
            **dict.fromkeys(("seed", "key", "base", "stream"), np.uint64(0)),
            **data_arrays(model),
        )

    def view(self, tick: int) -> View:
        cells, fields = self.state.cells[1:-1, 1:-1], self._format.fields
        arrays = {name: (cells[name] if cells.dtype.names else cells).copy() for name, _ in fields}
        states = arrays[fields[0][0]]
        if states.dtype.kind == "f" or not 0 <= states.min() <= states.max() <= 255:
            return View(grid=states, arrays=arrays)
        return View(grid=states.astype(np.uint8), grid_palette=self._palette(int(states.max()) + 1), arrays=arrays)

    def _palette(self, states: int) -> tuple[Color, ...]:
        """The declared colours. A state without one takes that of the stat that counts it, if there is one."""
        model = self._model
        stats = zip(model.declared_stats().values(), model.schema().stats, strict=True)
        counted = {stat.source.what: shown.color for stat, shown in stats if isinstance(stat.source, Count)}
        declared = tuple(model.members()["palette"])
        spare = itertools.cycle([color for color in DEFAULT_COLORS if color not in counted.values()] or DEFAULT_COLORS)
        return declared + tuple(counted.get(state) or next(spare) for state in range(len(declared), states))

    def heap_bytes(self) -> int:
        return 2 * int(self.state.cells.nbytes)

    def parallel_jobs(self) -> int:
        return int(self.state.jobs)

    def traceable_routines(self) -> Routines | None:
        """Twins that visit only the first row that failed, since Python would take minutes over a large grid."""
        if not self.compiled:
            return None
        state = self.state
        failed, firing = np.flatnonzero(state.unfinished)[:1].tolist(), state.doing

        def rows(action: int | None) -> Callable[[int, int], Any]:
            # Actions that fired earlier in the same tick have to be done in full.
            return lambda first, stop: failed if action is None or state.doing == firing else range(first, stop)

        return python_routines(self._model, self._streams, rows)

    def explain_compile_error(self, error: Exception) -> Exception:
        return self._translator.explain(error)
