"""`str`, and text from other values. Python itself formats all but whole numbers and fixed decimals."""

import enum
import operator
import re
from collections.abc import Iterator
from types import GeneratorType
from typing import Any

import numpy as np

from henad.compiler.library import implements, replaces
from henad.compiler.library.builtins import place_in
from henad.compiler.library.hashing import text_hash
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import (
    Buffer,
    address_of,
    cast,
    each_type,
    fall_back,
    in_interpreter,
    is_known,
    is_wide,
    move_items,
    new_buffer,
    refuse,
    reinterpret,
)
from henad.compiler.library.text_methods import TextMethods, as_text
from henad.compiler.marks import by_value, expanded, outlined, static

UNCHECKED = True
_ASCII = [chr(code) for code in range(128)]
_LONGEST = 2**30
_SHORT = 9  # characters, of 7 bits each


@implements(str)
class Text(TextMethods):
    _item_buffers_, _are_keys_ = (), ()
    _length: int
    _hash: int
    _summary: int  # see `summary_of`
    _codes: Buffer[np.int32]

    @staticmethod
    def _fields_(text: str) -> dict[str, Any]:
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
        code = text_hash(codes.tolist())
        return {
            "_length": len(text),
            "_hash": code,
            "_summary": summary_of(codes.tolist(), len(text), code),
            "_codes": codes,
        }

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> str:
        return str(fields["_codes"].array()[: fields["_length"]].tobytes().decode("utf-32-le", "surrogatepass"))

    @expanded
    def __len__(self) -> int:
        return self._length

    @expanded
    def _code(self, place: int) -> int:
        return cast(self._codes[place], int)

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
    def _part(self, start: int, stop: int) -> Any:
        made = _blank(stop - start)
        move_items(made._codes, 0, self._codes, start, stop - start)
        return made._finished()

    def _translated(self, function: Any) -> Any:
        made = _blank(self._length)
        for place in range(self._length):
            made._codes[place] = function(self._code(place))
        return made._finished()

    @outlined
    def _finished(self) -> Any:
        self._hash = text_hash(self._codes[place] for place in range(self._length))
        self._summary = summary_of(self._codes, self._length, self._hash)
        return self

    @expanded
    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, Text):
            return NotImplemented
        if is_known(other) and _constant_summary(other) >= 0:
            return self._summary == _constant_summary(other)
        return self._equals(other)

    def _equals(self, other: Any) -> bool:
        if self._summary != other._summary:
            return False
        return self._summary >= 0 or address_of(self) == address_of(other) or self._order_of_codes(other) == 0

    def _order(self, other: Any) -> int:
        are_short = self._summary | other._summary >= 0
        return int(self._summary - other._summary) if are_short else self._order_of_codes(other)

    @outlined
    def _order_of_codes(self, other: Any) -> int:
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

    def join(self, items: Any, /) -> Any:
        pieces: list[Any] = []
        for item in items:
            if pieces and self._length:
                pieces.append(self)
            pieces.append(as_text(item, "join"))
        return concatenated(pieces)


def summary_of(codes: Any, length: int, hash: int) -> int:
    """Short text in ASCII is all there, so one comparison tells its order. Any other has its hash, made negative."""
    summary = 0
    for place in range(length):
        if place == _SHORT or not 0 < codes[place] < 128:
            return ~hash
        summary |= int(codes[place]) << 7 * (_SHORT - 1 - place)
    return summary


@static
def _constant_summary(text: str) -> int:
    return int(Text._fields_(text)["_summary"])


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
    if len(as_text(character, "ord")) != 1:
        raise TypeError(f"ord() expected a character, but string of length {len(character)} found")
    return int(as_text(character, "ord")._code(0))


@outlined
def _digits(number: int, base: Any = 10) -> Any:
    """Of its size, after a minus sign if it is negative."""
    size, signs = cast(-cast(number, "wide") if number < 0 else number, np.uint64), int(number < 0)
    count, rest = signs + 1, size
    while rest := rest // cast(base, np.uint64):
        count += 1
    made = _blank(count)
    made._codes[0] = 45
    for place in range(count - 1, signs - 1, -1):
        digit, size = cast(size % cast(base, np.uint64), int), size // cast(base, np.uint64)
        made._codes[place] = digit + (48 if digit < 10 else 87)
    return made._finished()


def _in_base(original: Any, base: int, prefix: str) -> None:
    @replaces(original)
    def function(number: Any, /) -> Any:
        if is_wide(number):
            return in_interpreter(original, str, number)
        digits = _digits(whole(number, original.__name__), base)
        return "-" + prefix + digits[1:] if number < 0 else prefix + digits


_in_base(bin, 2, "0b")
_in_base(oct, 8, "0o")
_in_base(hex, 16, "0x")


@replaces(str)
def _str(value: Any = "", /) -> Any:
    return each_type(_text_of, value)


def _text_of(value: Any) -> Any:
    if type(value) is str:
        return value
    if type(value) is bool:
        return "True" if value else "False"
    if value is None:
        return "None"
    if type(value) is int and not is_wide(value):
        return _digits(whole(value))
    _refuse_generator(value)
    return in_interpreter(str, str, value)


@expanded
def _refuse_generator(value: Any) -> None:
    """Handing it to Python would use it up."""
    if isinstance(value, GeneratorType):
        refuse("a generator's text does not show its items; write list(...) around it")


def format_in_python(value: Any, conversion: Any, spec: str) -> str:
    return format(conversion(value) if conversion else value, spec)


@static
def _decimals_in(spec: str) -> int | None:
    """For a format such as `.2f`."""
    return int(spec[1]) if re.fullmatch(r"\.[0-9]f", spec) else None


@outlined
def _with_decimals(value: float, decimals: int, spec: str) -> Any:
    """It rounds the float's exact value, and a tie to even."""
    if not abs(value) < 2.0**32:
        return fall_back(format_in_python, str, value, None, spec)
    bits = reinterpret(abs(value), int)
    shift = min(1075 - (bits >> 52), 100)  # any smaller one is 0 too
    scaled = cast(bits & 2**52 - 1 | 2**52, "wide") * 10**decimals
    is_odd, half = (scaled >> shift) & 1, cast(1, "wide") << shift - 1
    digits = _digits(cast((scaled + half - 1 + is_odd) >> shift, int)).zfill(decimals + 1)
    sign = "-" if reinterpret(value, int) < 0 else ""
    return concatenated((sign, digits[:-decimals], ".", digits[-decimals:]) if decimals else (sign, digits, "", ""))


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
    has_decimals = conversion is None and is_known(spec) and _decimals_in(spec) is not None
    if has_decimals and isinstance(value, float) and type(value) is float:  # only the first test narrows a union
        return _with_decimals(value, _decimals_in(spec), spec)
    _refuse_generator(value)
    return in_interpreter(format_in_python, str, value, conversion, spec)


@replaces(format)
@expanded
def _format(value: Any, spec: Any = "", /) -> Any:
    return formatted(value, None, as_text(spec, "a format"))


@replaces(repr)
@expanded
def _repr(value: Any, /) -> Any:
    return formatted(value, repr, "")


@replaces(ascii)
@expanded
def _ascii(value: Any, /) -> Any:
    return formatted(value, ascii, "")


@by_value
class Template:
    """An f-string that is formatted only when Python reads it. A piece is a text, or the arguments that give one."""

    pieces: Any

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> str:
        return "".join(format_in_python(*piece) if len(piece) > 1 else piece[0] for piece in fields["pieces"])
