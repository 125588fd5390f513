"""A grid that is held as bit planes and stepped in tiles, by bit_grid.wgsl and bit_tiles.wgsl."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from henad.kernels.gpu.program import Buffer, Dispatch, ShaderProgram, Source, Values, constants, groups_for

_TILE_COLUMNS, _MOST_THREADS = 32, 512
_WORKGROUP_WORDS = 8192  # 32 KiB, which every desktop device has
# By the rows of a thread's strip: the most ticks in a dispatch, and so the margin's rows, where a tile is only a part
# of the grid. Then the words below which tiles are not made smaller to occupy the card.
_TILES = {8: (16, 2048), 4: (6, 512), 2: (3, 512)}
_COUNTED_WORDS_PER_THREAD = 16
# With fewer workgroups, a large card stands partly idle.
_ENOUGH_GROUPS = 256
# Keeps a thread within a software adapter's loop limit.
_MOST_TICKS = 64
_STORED = {1: ("u32", "Cells(stored, 0u, 0u, 0u)", "cells.x"), 2: ("vec2<u32>", "Cells(stored, 0u, 0u)", "cells.xy")}
_STORED[4] = "vec4<u32>", "stored", "cells"


class Planes(NamedTuple):
    """What the tiles have to know of a rule. Plane `n` has bit `n` of each cell's code.

    Attributes:
        seen: A bit for each plane that a cell's neighbours read.
        loops: How many a word's step has, over the cells that draw.
        outside: The code of what lies beyond the edges, unless they are joined.
    """

    codes: int
    seen: int
    loops: int
    outside: int | None = None

    @property
    def bits(self) -> int:
        """Of a code, and so the number of planes."""
        return max(1, (self.codes - 1).bit_length())


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


class BitGrid(ShaderProgram):
    """`rule` has the functions that bit_grid.wgsl asks for. A sample counts the cells with each code from 1."""

    def __init__(self, size: Sequence[float], planes: Planes, rule: Sequence[Source]) -> None:
        self._width, self._height = int(size[0]), int(size[1])
        self._planes, self._stored_planes = planes.bits, _power_of_two(planes.bits)
        self.population, self.sample_words = self._width * self._height, planes.codes - 1
        row_words = groups_for(self._width, 32)
        self._words = row_words * self._height
        self._tiles_across = 1 if row_words <= _TILE_COLUMNS else groups_for(row_words, _TILE_COLUMNS - 2)
        self._kept_words = groups_for(row_words, self._tiles_across)
        self._columns = self._kept_words + (2 if self._tiles_across > 1 else 0)

        # A driver makes a copy of the rule for each row of a strip.
        slots, affordable = planes.bits + planes.seen.bit_count(), 2 if planes.loops > 3 else 4 if planes.loops else 8
        longest_strip = min(affordable, _WORKGROUP_WORDS // _MOST_THREADS // _power_of_two(slots))
        self._margin, self._least_tile_words = _TILES[longest_strip]
        self._most_ticks = max(self._margin, _MOST_TICKS // max(1, planes.loops))
        # Powers of two, so that few shaders serve all sizes.
        self._threads = min(_MOST_THREADS, max(32, _power_of_two(self._columns * self._height)))
        levels = self._threads // self._columns
        strip = min(longest_strip, _power_of_two(groups_for(self._height, levels)))
        self._most_rows = levels * strip
        self._counted_words = _COUNTED_WORDS_PER_THREAD * self._threads
        stored, unpacked, packed = _STORED[self._stored_planes]
        self.sources = [
            constants(CODES=planes.codes, PLANES=planes.bits, SEEN_PLANES=planes.seen, SLOTS=slots),
            constants(WRAPS=int(planes.outside is None), OUTSIDE_CODE=planes.outside or 0),
            constants(THREADS=self._threads, STRIP=strip),
            constants(WHOLE_WORDS=int(self._width % 32 == 0), COUNTED_WORDS=self._counted_words),
            Source(f"fn unpacked(stored: {stored}) -> Cells {{ return {unpacked}; }}"),
            Source(f"fn packed_cells(cells: Cells) -> {stored} {{ return {packed}; }}"),
            *(Source.of(Path(__file__).with_name(name)) for name in ("bit_grid.wgsl", "bit_tiles.wgsl")),
            *rule,
        ]
        self.kernels = dict.fromkeys(("init", "act", "count", "advance"), self._threads)
        self.buffers = dict.fromkeys(("current", "upcoming"), Buffer(stored, self._words, 4 * self._stored_planes))

    def settings(self, values: Values) -> dict[str, np.ndarray | np.generic]:
        sizes = {"width": self._width, "height": self._height, "kept_words": self._kept_words}
        return {name: np.uint32(size) for name, size in sizes.items()}

    def init(self) -> list[Dispatch]:
        return [Dispatch("init", groups_for(self._words, self._threads))]

    def step(self, ticks: int, runs: int) -> list[Dispatch]:
        tiles_down = groups_for(_ENOUGH_GROUPS, runs * self._tiles_across)
        rows = max(groups_for(self._height, tiles_down) + 2 * self._margin, self._least_tile_words // self._columns)
        rows = min(rows, self._most_rows)
        spans_height = rows >= self._height
        ticks = min(ticks, self._most_ticks if spans_height and self._tiles_across == 1 else self._margin)
        kept_rows = self._height if spans_height else rows - 2 * ticks
        return [Dispatch("advance", self._tiles_across * groups_for(self._height, kept_rows), ticks, kept_rows)]

    def act(self, action: int) -> list[Dispatch]:
        return [Dispatch("act", groups_for(self._words, self._threads), argument=action)]

    def sample(self) -> list[Dispatch]:
        return [Dispatch("count", groups_for(self._words, self._counted_words))]

    def codes(self, words: np.ndarray) -> np.ndarray:
        """`[y, x]`, from a run's part of a buffer."""
        words = words.reshape(self._height, -1, self._stored_planes)
        codes = np.zeros((self._height, self._width), np.uint8)
        for plane in range(self._planes):
            octets = np.ascontiguousarray(words[..., plane]).view(np.uint8)
            codes |= np.unpackbits(octets, axis=1, count=self._width, bitorder="little") << plane
        return codes

    def words(self, codes: np.ndarray) -> np.ndarray:
        """The reverse."""
        octets = np.zeros((self._stored_planes, self._height, 4 * groups_for(self._width, 32)), np.uint8)
        for plane in range(self._planes):
            octets[plane, :, : groups_for(self._width, 8)] = np.packbits(codes >> plane & 1, axis=1, bitorder="little")
        return octets.view(np.uint32).transpose(1, 2, 0).ravel()
