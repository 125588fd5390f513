"""Takes the run in hand out of a batch, with all that has been measured of it, and puts it into another."""

import os
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from henad.compiler.exports import compiled
from henad.engine import loop
from henad.engine.lane import Lane
from henad.engine.snapshots import Snapshot
from henad.engine.tally import Tally, held_series, make_room, numbers_of_run, spill_series
from henad.kernels.clock import now
from henad.plan.records import RunRecords
from henad.plan.series import MOST_HELD_CELLS, Piece, Series, SpilledPiece, SpillFile

_PIECE = struct.Struct("<QI")  # the rows of a piece of series, and its checksum


@dataclass(frozen=True)
class PausedRun:
    """It never changes, so any number of runs can go on from it."""

    snapshot: Snapshot
    series: Series
    records: RunRecords

    @property
    def nbytes(self) -> int:
        in_memory = (min(cells, MOST_HELD_CELLS) for cells in (self.series.cells, self.records.records().cells))
        return self.snapshot.nbytes + 8 * sum(in_memory)

    def write(self, file: BinaryIO, identity: str) -> None:
        self.snapshot.write(file, identity)
        self.records.write(file)
        file.write(len(self.series).to_bytes(8, "little"))
        for piece in filter(len, self.series.pieces()):
            content = piece.ticks.tobytes() + piece.values.tobytes()
            file.writelines([_PIECE.pack(len(piece), zlib.crc32(content)), content])

    @staticmethod
    def read(file: BinaryIO, identity: str, columns: int, tables: int, scratch: Path | None) -> "PausedRun | None":
        if (snapshot := Snapshot.read(file, os.fstat(file.fileno()).st_size, identity)) is None:
            return None
        records = RunRecords.read(file, tables, scratch)
        series = _read_series(file, columns, scratch)
        return None if series is None else PausedRun(snapshot, series, records)


def _read_series(file: BinaryIO, columns: int, scratch: Path | None) -> Series | None:
    """None unless it is whole."""
    total, spill, pieces = file.read(8), SpillFile(scratch, columns), []
    while len(header := file.read(_PIECE.size)) == _PIECE.size:
        rows, checksum = _PIECE.unpack(header)
        size = 8 * rows * (1 + columns)
        if size > os.fstat(file.fileno()).st_size or zlib.crc32(content := file.read(size)) != checksum:
            return None
        ticks, values = np.frombuffer(content, np.int64, rows), np.frombuffer(content, np.float64, offset=8 * rows)
        pieces.append(spill.add(Piece(ticks, values.reshape(rows, columns))))
    return Series(pieces) if total == sum(map(len, pieces)).to_bytes(8, "little") else None


class BatchSeries:
    """The series of a batch's runs, of which the tally holds the latest rows."""

    def __init__(self, tally: Tally, most_rows: int, scratch: Path | None) -> None:
        self._tally, self._most_rows, self._file = tally, most_rows, SpillFile(scratch, len(tally.latest))
        self.spilled: list[SpilledPiece] = []

    def spill_if_full(self) -> None:
        if self._tally.series_length >= self._most_rows:
            self.spilled.append(spill_series(self._tally, self._file))

    def last(self, rows: int) -> Series:
        held = held_series(self._tally)[max(0, self._tally.series_length - rows) :]
        series = Series([*self.spilled, Piece(held.ticks.copy(), held.values.copy())])
        return series[len(series) - rows :]

    def add(self, series: Series) -> None:
        tally = self._tally
        for piece in series.pieces():
            make_room(tally, len(piece) + 2)
            rows = slice(tally.series_length, tally.series_length + len(piece))
            tally.series_ticks[rows], tally.series_values[rows] = piece.ticks, piece.values
            tally.series_length = rows.stop
            self.spill_if_full()


def pause(lane: Lane, tally: Tally, batch: loop.Batch, series: BatchSeries) -> PausedRun | None:
    """None for a state that cannot be copied."""
    elapsed = np.array([batch.built - batch.began, now() - batch.built])
    lane.drain()
    snapshot = lane.snapshot([elapsed, *numbers_of_run(tally, batch.run)], has_fired=lane.tick == tally.latest_tick)
    if snapshot is None:
        return None
    return PausedRun(snapshot, series.last(int(tally.series_rows[batch.run])), lane.records.copy())


def resume(lane: Lane, tally: Tally, batch: loop.Batch, series: BatchSeries, paused: PausedRun) -> None:
    """As the run `batch.run`, whose time so far counts as its own."""
    elapsed = np.zeros(2, np.int64)
    compiled(loop.take_config)(lane.state, batch, batch.run)
    lane.restore(paused.snapshot, [elapsed, *numbers_of_run(tally, batch.run)])
    compiled(loop.start_triggered)(lane.state, tally, batch)
    series.add(paused.series)
    lane.records = paused.records.copy()
    batch.built = now() - int(elapsed[1])
    batch.began, batch.checkpoint_at = batch.built - int(elapsed[0]), now() + batch.checkpoint_ns
    batch.is_paused = True
