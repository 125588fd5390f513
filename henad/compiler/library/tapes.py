"""Whole numbers and texts that one thread writes down, for another to read later. Only compiled code has these."""

from typing import Any

from henad.compiler.library.primitives import Buffer, admit, move_items, new_buffer, rarely
from henad.compiler.marks import rare

UNCHECKED = True
_LEAST_ROOM = 256


class Tape:
    """It has buffers and not lists: a parallel pass that changed lists would copy those of the agents too."""

    _words: Buffer[int]
    _length: int
    _room: int
    _texts: Buffer[Any]
    _text_count: int
    _text_room: int

    def reserve(self, words: int) -> None:
        if rarely(self._length + words > self._room):
            self._room = 2 * self._room + words + _LEAST_ROOM
            self._words = _larger(self._words, self._length, self._room)

    def push(self, word: int) -> None:
        self._words[self._length] = word
        self._length += 1

    def code_of(self, text: str) -> int:
        """Keeps the text, and gives its place in `_texts`."""
        admit(self._texts, text)
        count = self._text_count
        if rarely(count == self._text_room):
            self._text_room = 2 * count + _LEAST_ROOM
            self._texts = _larger(self._texts, count, self._text_room)
        self._texts[count], self._text_count = text, count + 1
        return count


@rare
def _larger(buffer: Any, length: int, room: int) -> Any:
    larger = new_buffer(buffer, room)
    if length:
        move_items(larger, 0, buffer, 0, length)
    return larger
