"""`str`. What a rule does often is compiled. Python itself formats numbers and runs the rarer methods."""

import enum
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.library import implements, replaces
from henad.compiler.library.builtins import place_in
from henad.compiler.library.hashing import text_hash
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import (
    Buffer,
    address_of,
    each_type,
    in_interpreter,
    is_known,
    is_wide,
    mismatch,
    move_items,
    new_buffer,
    type_name,
)
from henad.compiler.marks import by_value, expanded, outlined

UNCHECKED = True
_ASCII = [chr(code) for code in range(128)]
_LONGEST = 2**30


@implements(str)
class Text:
    _item_buffers_, _are_keys_ = (), ()
    _length: int
    _hash: int
    _codes: Buffer[np.int32]

    @staticmethod
    def _fields_(text: str) -> dict[str, Any]:
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
        return {"_length": len(text), "_hash": text_hash(codes.tolist()), "_codes": codes}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> str:
        return str(fields["_codes"].array()[: fields["_length"]].tobytes().decode("utf-32-le", "surrogatepass"))

    @expanded
    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        for place in range(self._length):
            yield chr(self._codes[place])

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return chr(self._codes[place_in(index, self._length, "string index out of range")])
        places = range(*index.indices(self._length))
        made = _blank(len(places))
        for target, place in enumerate(places):
            made._codes[target] = self._codes[place]
        return made._finished()

    @outlined
    def _finished(self) -> Any:
        self._hash = text_hash(self._codes[place] for place in range(self._length))
        return self

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, Text):
            return NotImplemented
        return address_of(self) == address_of(other) or (self._hash == other._hash and self._order(other) == 0)

    @outlined
    def _order(self, other: Any) -> int:
        for place in range(min(self._length, other._length)):
            if self._codes[place] != other._codes[place]:
                return int(self._codes[place] - other._codes[place])
        return int(self._length - other._length)

    def __lt__(self, other: Any) -> Any:
        return self._order(other) < 0 if isinstance(other, Text) else NotImplemented

    def __le__(self, other: Any) -> Any:
        return self._order(other) <= 0 if isinstance(other, Text) else NotImplemented

    def __add__(self, other: Any) -> Any:
        return concatenated((self, other)) if isinstance(other, Text) else NotImplemented

    def __mul__(self, times: Any) -> Any:
        count = max(0, whole(times, "repeating text"))
        made = _blank(operator.mul(count, self._length))
        for copy in range(count if self._length else 0):
            move_items(made._codes, copy * self._length, self._codes, 0, self._length)
        return made._finished()

    __rmul__ = __mul__

    def __mod__(self, values: Any) -> Any:
        return in_interpreter(operator.mod, str, self, values)

    def _has_at(self, part: Any, start: int) -> bool:
        if start < 0 or start + part._length > self._length:
            return False
        return all(self._codes[start + place] == part._codes[place] for place in range(part._length))

    @outlined
    def _find(self, part: Any, start: int) -> int:
        for place in range(start, self._length - part._length + 1):
            if self._has_at(part, place):
                return place
        return -1

    def __contains__(self, part: Any) -> bool:
        return self._find(_text(part, "in"), 0) >= 0

    def find(self, part: Any, *bounds: Any) -> Any:
        return in_interpreter(str.find, int, self, part, *bounds) if bounds else self._find(_text(part, "find"), 0)

    def index(self, part: Any, *bounds: Any) -> Any:
        place = self.find(part, *bounds)
        if place < 0:
            raise ValueError("substring not found")
        return place

    def count(self, part: Any, *bounds: Any) -> Any:
        if bounds:
            return in_interpreter(str.count, int, self, part, *bounds)
        total, place = 0, self._find(_text(part, "count"), 0)
        while place >= 0:
            total, place = total + 1, self._find(part, place + max(1, len(part)))
        return total

    def startswith(self, start: Any) -> bool:
        return any(
            self._has_at(_text(each, "startswith"), 0) for each in (start if isinstance(start, tuple) else (start,))
        )

    def endswith(self, end: Any) -> bool:
        return any(
            self._has_at(_text(each, "endswith"), self._length - len(each))
            for each in (end if isinstance(end, tuple) else (end,))
        )

    def join(self, items: Any) -> Any:
        pieces: list[Any] = []
        for item in items:
            if pieces and self._length:
                pieces.append(self)
            pieces.append(_text(item, "join"))
        return concatenated(pieces)


def _run_by_python(name: str, result: Any) -> None:
    original = getattr(str, name)

    @expanded
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return in_interpreter(original, result, self, *arguments, **keywords)

    vars(method)["shown_as"] = name
    setattr(Text, name, method)


for _result, _names in (
    (str, "lower upper title capitalize casefold swapcase strip lstrip rstrip replace removeprefix removesuffix"),
    (str, "format zfill center ljust rjust"),
    (bool, "isdigit isdecimal isnumeric isalpha isalnum isspace islower isupper istitle"),
    (int, "rfind rindex"),
    (list[str], "split rsplit splitlines"),
    (tuple[str, str, str], "partition rpartition"),
):
    for _name in _names.split():
        _run_by_python(_name, _result)


@expanded
def _text(value: Any, purpose: str) -> Any:
    if not isinstance(value, Text):
        mismatch(f"{purpose} needs text here, not {type_name(value)}")
    return value


def _blank(length: int) -> Text:
    if length > _LONGEST:
        raise MemoryError("the text is too long")
    made = Text()
    made._length, made._codes = length, new_buffer(made._codes, length)
    return made


def concatenated(pieces: Any) -> Any:
    made, place = _blank(sum(piece._length for piece in pieces)), 0
    for piece in pieces:
        move_items(made._codes, place, piece._codes, 0, piece._length)
        place += piece._length
    return made._finished()


@replaces(chr)
def _chr(code: Any, /) -> Any:
    number = whole(code, "chr")
    return _ASCII[number] if 0 <= number < 128 else _wide_character(number)


@outlined
def _wide_character(code: int) -> Any:
    if not 0 <= code < 0x110000:
        raise ValueError("chr() arg not in range(0x110000)")
    made = _blank(1)
    made._codes[0] = code
    return made._finished()


@replaces(ord)
def _ord(character: Any, /) -> int:
    if len(_text(character, "ord")) != 1:
        raise TypeError(f"ord() expected a character, but string of length {len(character)} found")
    return int(character._codes[0])


@outlined
def _digits(number: int) -> Any:
    count, rest = 1 + (number < 0), number
    while not -10 < rest < 10:
        count, rest = count + 1, _towards_zero(rest)
    made, rest = _blank(count), number
    made._codes[0] = ord("-")
    for place in range(count - 1, (number < 0) - 1, -1):
        made._codes[place], rest = 48 + abs(rest - 10 * _towards_zero(rest)), _towards_zero(rest)
    return made._finished()


def _towards_zero(number: int) -> int:
    return number // 10 + (number < 0 and number % 10 != 0)


@replaces(str)
def _str(value: Any = "", /) -> Any:
    return each_type(_as_text, value)


def _as_text(value: Any) -> Any:
    if type(value) is str:
        return value
    if type(value) is bool:
        return "True" if value else "False"
    if type(value) is int and not is_wide(value):
        return _digits(whole(value))
    return in_interpreter(str, str, value)


def format_in_python(value: Any, conversion: Any, spec: str) -> str:
    return format(conversion(value) if conversion else value, spec)


@expanded
def formatted(value: Any, conversion: Any, spec: str) -> Any:
    """A field of an f-string."""
    if (
        conversion is None
        and is_known(spec)
        and not spec
        and isinstance(value, str | int)
        and not isinstance(value, enum.Enum)
    ):
        return str(value)
    return in_interpreter(format_in_python, str, value, conversion, spec)


def _replace_by_python(original: Any) -> None:
    @replaces(original)
    @expanded
    def function(*arguments: Any) -> Any:
        return in_interpreter(original, str, *arguments)


for _original in (repr, ascii, format, bin, hex, oct):
    _replace_by_python(_original)


@by_value
class Template:
    """An f-string that is formatted only when Python reads it. A piece is a text, or the arguments that give one."""

    pieces: Any

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> str:
        return "".join(format_in_python(*piece) if len(piece) > 1 else piece[0] for piece in fields["pieces"])
