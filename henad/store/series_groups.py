"""Finds where each run's rows lie in `series.csv`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.library.primitives import c_function
from henad.compiler.marks import exported
from henad.compiler.structs import Bytes, IntRows, Struct
from henad.store.ahead import mapped_ahead
from henad.store.columns import TypedColumns
from henad.store.reader import Block, parse_block, read_blocks

UNCHECKED = True
# Consecutive series rows of one run.
GROUP = np.dtype([(name, "i8") for name in ("run_id", "start", "end", "rows", "first_tick", "last_tick")])
_RUN_ID, _START, _END, _ROWS, _FIRST_TICK, _LAST_TICK = range(6)
_COMMA, _LINE_FEED, _ZERO, _NINE = b",\n09"
_GROUPS_AT_ONCE = 1 << 13


def series_groups(path: Path, columns: TypedColumns, start: int, *, is_undamaged: bool) -> Iterator[np.ndarray]:
    """From the record at `start` on. An unfinished directory may have rows of a run that `runs.csv` lacks."""

    def checked_groups(block: Block) -> np.ndarray:
        chunk = parse_block(block, columns)
        chunk.require((chunk.numbers(0) >= 0) & (chunk.numbers(1) >= 0), "the run id or the tick is negative")
        return _groups_in(block)

    blocks, unfinished = read_blocks(path, columns, start), np.zeros(0, GROUP)
    for groups in map(_groups_in, blocks) if is_undamaged else mapped_ahead(checked_groups, blocks):
        if (
            len(unfinished)
            and unfinished["run_id"][0] == groups["run_id"][0]
            and unfinished["last_tick"][0] < groups["first_tick"][0]
        ):
            groups["start"][0] = unfinished["start"][0]
            groups["rows"][0] += unfinished["rows"][0]
        else:
            groups = np.concatenate([unfinished, groups])
        unfinished = groups[-1:]
        yield groups[:-1]
    yield unfinished


class _Scan(Struct):
    content: Bytes
    address_of_content: int
    place: int
    groups: IntRows


def _groups_in(block: Block) -> np.ndarray:
    content, pieces = np.frombuffer(block.content, np.uint8), []
    scan = _Scan(content=content, address_of_content=content.ctypes.data)
    while scan.place < len(content):
        scan.groups = np.empty((_GROUPS_AT_ONCE, len(GROUP.names or ())), np.int64)
        pieces.append(scan.groups[: compiled(_find_groups)(scan)])
    groups = np.concatenate(pieces)
    groups[:, _START : _END + 1] += block.offset
    return groups.view(GROUP)[:, 0]


@exported
def _find_groups(scan: _Scan) -> int:
    """Returns how many there was room for. The content ends with a line feed."""
    content, address, groups, start, count = scan.content, scan.address_of_content, scan.groups, scan.place, 0
    while start < len(content):
        run_id, place = _whole_number(content, start)
        tick, place = _whole_number(content, place + int(content[place] == _COMMA))
        if not count or run_id != groups[count - 1][_RUN_ID] or tick <= groups[count - 1][_LAST_TICK]:
            if count == len(groups):
                break
            group, count = groups[count], count + 1
            group[_RUN_ID], group[_START], group[_ROWS], group[_FIRST_TICK] = run_id, start, 0, tick
        start = c_function("memchr", int, address + place, _LINE_FEED, len(content) - place) + 1 - address
        group = groups[count - 1]
        group[_END], group[_ROWS], group[_LAST_TICK] = start, group[_ROWS] + 1, tick
    scan.place = start
    return count


def _whole_number(content: Bytes, place: int) -> tuple[int, int]:
    """With the place of its cell's end. It may be in quotes."""
    value = 0
    while (byte := int(content[place])) != _COMMA and byte != _LINE_FEED:
        if _ZERO <= byte <= _NINE:
            value = 10 * value + byte - _ZERO
        place += 1
    return value, place
