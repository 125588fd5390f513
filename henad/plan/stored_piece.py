"""A `TablePiece` in a file, from which any range of its rows can be read. Result directories hold this format.

It is a header, a byte with the width of each column, the columns one after another, and the texts in MessagePack.
"""

import dataclasses
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np

from henad.kernels.table_piece import TablePiece, narrowed

# The rows, the columns, the bytes of the texts, and the CRC-32 of these three and of all that follows.
_SIZES, _CHECKSUM = struct.Struct("<QQQ"), struct.Struct("<I")
_HEADER_BYTES = _SIZES.size + _CHECKSUM.size
_CHECKED_AT_ONCE = 1 << 20

# Gives the bytes at an offset, up to a size.
ReadAt = Callable[[int, int], bytes]


def encoded(piece: TablePiece) -> list[bytes | memoryview]:
    piece = piece.with_few_texts()
    columns = [np.ascontiguousarray(narrowed(column)) for column in piece.columns]
    texts = msgspec.msgpack.encode(piece.texts)
    sizes = _SIZES.pack(len(piece), len(columns), len(texts))
    body: list[bytes | memoryview] = [bytes(column.itemsize for column in columns)]
    body += [*(column.view(np.uint8).data for column in columns), texts]
    checksum = zlib.crc32(sizes)
    for part in body:
        checksum = zlib.crc32(part, checksum)
    return [sizes + _CHECKSUM.pack(checksum), *body]


@dataclass(frozen=True, slots=True)
class StoredPiece:
    """The `rows` of the `length` that are stored from byte `start` to byte `end`."""

    read_at: ReadAt
    start: int
    end: int
    widths: bytes
    length: int
    rows: range

    is_spilled = True

    @staticmethod
    def at(read_at: ReadAt, start: int, file_size: int) -> "StoredPiece | None":
        """None if the file ends before it does."""
        if start + _HEADER_BYTES > file_size:
            return None
        length, columns, text_bytes = _SIZES.unpack(read_at(start, _SIZES.size))
        if start + _HEADER_BYTES + columns * (1 + length) > file_size:
            return None
        widths = read_at(start + _HEADER_BYTES, columns)
        end = start + _HEADER_BYTES + columns + length * sum(widths) + text_bytes
        return StoredPiece(read_at, start, end, widths, length, range(length)) if end <= file_size else None

    def is_sound(self) -> bool:
        header = self.read_at(self.start, _HEADER_BYTES)
        checksum = zlib.crc32(header[: _SIZES.size])
        for offset in range(self.start + _HEADER_BYTES, self.end, _CHECKED_AT_ONCE):
            checksum = zlib.crc32(self.read_at(offset, min(_CHECKED_AT_ONCE, self.end - offset)), checksum)
        return header[_SIZES.size :] == _CHECKSUM.pack(checksum)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> "StoredPiece":
        return dataclasses.replace(self, rows=self.rows[rows])

    @property
    def cells(self) -> int:
        return len(self) * len(self.widths)

    def column(self, number: int) -> np.ndarray:
        width = self.widths[number]
        offset = self._start_of(number) + self.rows.start * width
        return np.frombuffer(self.read_at(offset, len(self) * width), f"<i{width}")

    def _start_of(self, column: int) -> int:
        return self.start + _HEADER_BYTES + len(self.widths) + self.length * sum(self.widths[:column])

    def read(self) -> TablePiece:
        offset = self._start_of(len(self.widths))
        texts = msgspec.msgpack.decode(self.read_at(offset, self.end - offset), type=dict[int, list[str]])
        return TablePiece(tuple(map(self.column, range(len(self.widths)))), texts).with_few_texts()
