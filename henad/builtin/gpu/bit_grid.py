"""The programs of the two grid models, which share bit_grid.wgsl and bit_tiles.wgsl."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from henad.builtin.gpu.thresholds import float_threshold, word_threshold
from henad.kernels.gpu.program import Buffer, Dispatch, Reader, ShaderProgram, Source, Values, constants, groups_for
from henad.kernels.kernel import View
from henad.model.stats import Color

# Tiles stay within the 32 KiB of workgroup memory that every desktop device has.
_TILE_COLUMNS = 32
_COUNTED_WORDS_PER_THREAD = 16
# With fewer workgroups, a large card stands partly idle.
_ENOUGH_GROUPS = 256
# Keeps a thread within a software adapter's loop limit.
_MOST_TICKS = 64


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


class BitGrid(ShaderProgram):
    """A grid of bit planes, stepped in tiles.

    Attributes:
        margin: The most ticks in a dispatch, and so the margin's rows, where a tile is only a part of the grid.
        least_tile_words: Tiles are not made smaller than this to occupy the card.
    """

    rule: ClassVar[str]
    planes: ClassVar[int]
    most_threads: ClassVar[int]
    longest_strip: ClassVar[int]
    margin: ClassVar[int]
    least_tile_words: ClassVar[int]

    def __init__(self, size: Sequence[float], palette: tuple[Color, ...]) -> None:
        self._width, self._height, self._palette = int(size[0]), int(size[1]), palette
        self.population, self.sample_words = self._width * self._height, self.planes
        row_words = groups_for(self._width, 32)
        self._words = row_words * self._height
        self._tiles_across = 1 if row_words <= _TILE_COLUMNS else groups_for(row_words, _TILE_COLUMNS - 2)
        self._kept_words = groups_for(row_words, self._tiles_across)
        self._columns = self._kept_words + (2 if self._tiles_across > 1 else 0)

        # Powers of two, so that few shaders serve all sizes.
        words = self._columns * self._height
        self._threads = min(self.most_threads, max(32, _power_of_two(words)))
        levels = self._threads // self._columns
        strip = min(self.longest_strip, _power_of_two(groups_for(self._height, levels)))
        self._most_rows = levels * strip
        self._counted_words = _COUNTED_WORDS_PER_THREAD * self._threads
        self.sources = [
            constants(PLANES=self.planes, THREADS=self._threads, STRIP=strip),
            constants(WHOLE_WORDS=int(self._width % 32 == 0), COUNTED_WORDS=self._counted_words),
            *(Source.of(Path(__file__).with_name(name)) for name in ("bit_grid.wgsl", "bit_tiles.wgsl", self.rule)),
        ]
        self.kernels = dict.fromkeys(("init", "act", "count", "advance"), self._threads)
        cells = Buffer("u32" if self.planes == 1 else "vec2<u32>", self._words, 4 * self.planes)
        self.buffers = {"current": cells, "upcoming": cells}

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        sizes = {"width": self._width, "height": self._height, "kept_words": self._kept_words}
        return {name: np.uint32(size) for name, size in sizes.items()}

    def init(self) -> list[Dispatch]:
        return [Dispatch("init", groups_for(self._words, self._threads))]

    def step(self, ticks: int, runs: int) -> list[Dispatch]:
        tiles_down = groups_for(_ENOUGH_GROUPS, runs * self._tiles_across)
        rows = max(groups_for(self._height, tiles_down) + 2 * self.margin, self.least_tile_words // self._columns)
        rows = min(rows, self._most_rows)
        spans_height = rows >= self._height
        ticks = min(ticks, _MOST_TICKS if spans_height and self._tiles_across == 1 else self.margin)
        kept_rows = self._height if spans_height else rows - 2 * ticks
        return [Dispatch("advance", self._tiles_across * groups_for(self._height, kept_rows), ticks, kept_rows)]

    def act(self, action: int) -> list[Dispatch]:
        return [Dispatch("act", groups_for(self._words, self._threads), argument=action)]

    def sample(self) -> list[Dispatch]:
        return [Dispatch("count", groups_for(self._words, self._counted_words))]

    def view(self, read: Reader, values: dict[str, float]) -> View:
        words = read("current").reshape(self._height, -1, self.planes)
        grid = np.zeros((self._height, self._width), np.uint8)
        for plane in range(self.planes):
            octets = np.ascontiguousarray(words[..., plane]).view(np.uint8)
            grid |= np.unpackbits(octets, axis=1, count=self._width, bitorder="little") << plane
        return View(grid=grid, grid_palette=self._palette)


class LifeProgram(BitGrid):
    rule, planes = "game_of_life.wgsl", 1
    most_threads, longest_strip, margin, least_tile_words = 512, 8, 16, 2048

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        return {**super().settings(values), "density": word_threshold(values["density"])}


class SirProgram(BitGrid):
    rule, planes = "sir.wgsl", 2
    most_threads, longest_strip, margin, least_tile_words = 512, 4, 6, 512

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        # The chance of escaping n sick neighbours is a power by squaring, each product rounded to float32.
        q = np.float32(1) - values["infection_rate"].astype(np.float32)
        q2 = q * q
        q4 = q2 * q2
        return {
            **super().settings(values),
            "outbreak": word_threshold(values["initial_infected_pct"]),
            "recovery": float_threshold(values["recovery_rate"]),
            "escape": float_threshold(np.column_stack((q4 * q4, q, q2, q * q2, q4, q * q4, q2 * q4, q * q2 * q4))),
        }

    def stats(self, words: np.ndarray) -> np.ndarray:
        stats = np.empty((*words.shape[:-1], 3))
        stats[..., 1:] = words
        stats[..., 0] = self.population - words[..., 0] - words[..., 1]
        return stats
