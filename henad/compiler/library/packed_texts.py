"""Millions of constant texts, which are laid out in one block without Python making any of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.library import implements
from henad.compiler.library.hashing import text_hash
from henad.compiler.library.primitives import buffer_at, poke
from henad.compiler.library.text import summary_of
from henad.compiler.marks import by_value, expanded, exported
from henad.compiler.runtime import layout as at
from henad.compiler.structs import Bytes, Ints, Struct
from henad.compiler.types import storage

UNCHECKED = True


@dataclass(frozen=True, eq=False)
class PackedTexts:
    """Compiled code indexes it as a list of texts, without a check.

    Attributes:
        utf8: All of them, one after the other.
        offsets: Where each starts in that, and then where the last ends.
    """

    _item_class_ = str

    utf8: np.ndarray
    offsets: np.ndarray

    def _write_buffer_(self, text: Any, allocate: Callable[[int, int], int]) -> int:
        stored = storage(tuple(scalar for slot in text.fields.values() for scalar in slot.read().layout))
        words = {f"{name[1:]}_word": offset // 8 for name, offset in zip(text.fields, stored.offsets, strict=True)}
        count = len(self.offsets) - 1
        packing = _Packing(utf8=self.utf8, offsets=self.offsets, size=stored.size, shape=stored.shape, **words)
        packing.block = allocate(count * (2 * at.HEADER_BYTES + stored.size + 4) + 4 * len(self.utf8), 0)
        packing.buffer = allocate(8 * count, storage(text.layout).shape)
        compiled(_pack)(packing)
        return packing.buffer


@implements(PackedTexts)
@by_value
class _TextBuffer:
    _is_data_ = True

    _texts: Any

    @staticmethod
    def _fields_(texts: PackedTexts) -> dict[str, Any]:
        return {"_texts": texts}

    @expanded
    def __getitem__(self, place: int) -> Any:
        return self._texts[place]


class _Packing(Struct):
    """Each text and each buffer of codes has its own header in `block`, so it can be traced like any constant."""

    utf8: Bytes
    offsets: Ints
    block: int
    buffer: int
    size: int
    shape: int
    length_word: int
    hash_word: int
    summary_word: int
    codes_word: int


@exported
def _pack(packing: _Packing) -> int:
    free = packing.block
    for number in range(len(packing.offsets) - 1):
        text = free + at.HEADER_BYTES
        address = text + packing.size + at.HEADER_BYTES
        codes = buffer_at(address, np.int32)
        length = _decode(packing.utf8, packing.offsets[number], packing.offsets[number + 1], codes)
        hash = text_hash(_leading(codes, length))
        poke(text, at.SIZE, packing.size)
        poke(text, at.SHAPE, packing.shape)
        poke(text, packing.length_word, length)
        poke(text, packing.hash_word, hash)
        poke(text, packing.summary_word, summary_of(codes, length, hash))
        poke(text, packing.codes_word, address)
        poke(address, at.SIZE, 4 * length)
        poke(packing.buffer, number, text)
        free = address + (4 * length + 7) // 8 * 8
    return 0


def _leading(codes: Any, length: int) -> Any:
    for place in range(length):
        yield codes[place]


def _decode(utf8: Any, start: int, stop: int, codes: Any) -> int:
    """Returns the number of characters."""
    length = code = 0
    for place in range(start, stop):
        byte = int(utf8[place])
        if byte >> 6 == 2:
            code = code << 6 | byte & 0x3F
        else:
            length += 1
            code = byte if byte < 0x80 else byte & (0x1F if byte < 0xE0 else 0x0F if byte < 0xF0 else 0x07)
        codes[length - 1] = code
    return length
