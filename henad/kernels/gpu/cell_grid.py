"""A grid that has a thread for each few cells, in cell_grid.wgsl. Its rule is compiled, or else written in WGSL."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henad.kernels.gpu.program import Buffer, Dispatch, ShaderProgram, Source, Values, constants, groups_for

THREADS = 256
_CELLS, _COUNTED_CELLS = 4, 16  # of a thread


class CellGrid(ShaderProgram):
    """`rule` has the functions that cell_grid.wgsl asks for, which add up at most `THREADS` whole `sums`.

    Each cell has a word in each of several `columns`. Those have the CPU's border, unused, so that its indexes serve.
    Without `columns`, a cell is one byte.
    """

    def __init__(self, size: Sequence[float], columns: int | None, sums: int, rule: Sequence[Source]) -> None:
        self._width, self._height = int(size[0]), int(size[1])
        self.population, self.sample_words = self._width * self._height, 2 * sums
        self._cells_in_word, self._border = (1, 1) if columns else (4, 0)
        row_words = groups_for(self._width, self._cells_in_word)
        self._places = row_words * self._cells_in_word * self._height
        self._shape = columns or 1, self._height + 2 * self._border, row_words + 2 * self._border
        additions = " ".join(f"grid_add_to_group({sum}u);" for sum in range(sums))  # a loop would index its registers
        self.sources = [
            constants(GRID_THREADS=THREADS, GRID_CELLS=_CELLS, GRID_COUNTED_CELLS=_COUNTED_CELLS, GRID_SUMS=sums),
            constants(GRID_COLUMNS=columns or 1, GRID_CELLS_IN_WORD=self._cells_in_word, GRID_BORDER=self._border),
            Source.of(Path(__file__).with_suffix(".wgsl")),
            Source(f"fn grid_add_sums_to_group() {{ {additions} }}"),
            *rule,
        ]
        self.kernels = dict.fromkeys(("grid_init", "grid_step", "grid_act", "grid_count"), THREADS)
        self.buffers = dict.fromkeys(("current", "upcoming"), Buffer("u32", math.prod(self._shape)))

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        return {"width": np.uint32(self._width), "height": np.uint32(self._height)}

    def init(self) -> list[Dispatch]:
        return [Dispatch("grid_init", groups_for(self._places, THREADS * _CELLS))]

    def step(self, ticks: int, runs: int) -> list[Dispatch]:
        return [Dispatch("grid_step", groups_for(self._places, THREADS * _CELLS), ticks=1)]

    def act(self, action: int) -> list[Dispatch]:
        return [Dispatch("grid_act", groups_for(self._places, THREADS * _CELLS), argument=action)]

    def sample(self) -> list[Dispatch]:
        return [Dispatch("grid_count", groups_for(self._places, THREADS * _COUNTED_CELLS))]

    def cells(self, words: np.ndarray) -> np.ndarray:
        """A view `[column, y, x]` of a run's part of a buffer."""
        rows, border = words.reshape(self._shape).view(f"u{4 // self._cells_in_word}"), self._border
        return rows[:, border : border + self._height, border : border + self._width]

    def words(self, cells: np.ndarray) -> np.ndarray:
        """The reverse."""
        words = np.zeros(self.buffers["current"].length, np.uint32)
        self.cells(words)[:] = cells
        return words
