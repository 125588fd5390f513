"""The methods of `str`. What a rule does often is compiled, and Python itself runs the rest."""

from collections.abc import Iterator
from typing import Any

from henad.compiler.library.enums import plain_text
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import fall_back, in_interpreter, mismatch, type_name
from henad.compiler.marks import expanded, outlined

UNCHECKED = True
_WIDE_SPACES = (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)


@expanded
def as_text(value: Any, purpose: str) -> Any:
    if not isinstance(value, str):
        advice = "; convert it with str()" if purpose == "join" else ""
        mismatch(f"{purpose} needs text here, not {type_name(value)}{advice}")
    return plain_text(value)


def _is_space(code: int) -> bool:
    if code < 128:
        return 9 <= code <= 13 or 28 <= code <= 32
    return 0x2000 <= code <= 0x200A or code in _WIDE_SPACES


def _is_digit(code: int) -> bool:
    return 48 <= code <= 57


def _is_upper(code: int) -> bool:
    return 65 <= code <= 90


def _is_lower(code: int) -> bool:
    return 97 <= code <= 122


def _is_letter(code: int) -> bool:
    return _is_lower(code | 32)


class TextMethods:
    def _each_code(self) -> Iterator[int]:
        for place in range(self._length):
            yield self._code(place)

    @outlined
    def _has_at(self, part: Any, start: int) -> bool:
        if start < 0 or start + part._length > self._length:
            return False
        return all(self._code(start + place) == part._code(place) for place in range(part._length))

    @outlined
    def _find(self, part: Any, start: int, stop: int, step: int = 1) -> int:
        last = stop - part._length
        for place in range(start, last + 1) if step > 0 else range(last, start - 1, -1):
            if self._has_at(part, place):
                return place
        return -1

    def _bounds(self, start: Any, stop: Any) -> tuple[int, int]:
        """A start past the end stays there, so that not even empty text is found."""
        first, end, _ = slice(start, stop).indices(self._length)
        return first + (start is not None and start > self._length), end

    def __contains__(self, part: Any) -> bool:
        return self._find(as_text(part, "`in`"), 0, self._length) >= 0

    def find(self, part: Any, start: Any = None, stop: Any = None, /) -> int:
        return self._find(as_text(part, "find"), *self._bounds(start, stop))

    def rfind(self, part: Any, start: Any = None, stop: Any = None, /) -> int:
        return self._find(as_text(part, "rfind"), *self._bounds(start, stop), -1)

    def index(self, part: Any, start: Any = None, stop: Any = None, /) -> int:
        return _found(self.find(as_text(part, "index"), start, stop))

    def rindex(self, part: Any, start: Any = None, stop: Any = None, /) -> int:
        return _found(self.rfind(as_text(part, "rindex"), start, stop))

    def _places_of(self, part: Any, start: int, stop: int, most: int = -1) -> Iterator[int]:
        while most and (place := self._find(part, start, stop)) >= 0:
            yield place
            start, most = place + max(1, part._length), most - 1

    def count(self, part: Any, start: Any = None, stop: Any = None, /) -> int:
        return sum(1 for _ in self._places_of(as_text(part, "count"), *self._bounds(start, stop)))

    def _has_end(self, options: Any, start: Any, stop: Any, is_first: bool) -> bool:
        first, end = self._bounds(start, stop)
        for option in options if isinstance(options, tuple) else (options,):
            part = as_text(option, "startswith or endswith")
            if part._length <= end - first and self._has_at(part, first if is_first else end - part._length):
                return True
        return False

    def startswith(self, prefix: Any, start: Any = None, stop: Any = None, /) -> bool:
        return self._has_end(prefix, start, stop, True)

    def endswith(self, suffix: Any, start: Any = None, stop: Any = None, /) -> bool:
        return self._has_end(suffix, start, stop, False)

    def removeprefix(self, prefix: Any, /) -> Any:
        return self._part(len(prefix), self._length) if self.startswith(as_text(prefix, "removeprefix")) else self

    def removesuffix(self, suffix: Any, /) -> Any:
        return self._part(0, self._length - len(suffix)) if self.endswith(as_text(suffix, "removesuffix")) else self

    def _is_stripped(self, place: int, characters: Any) -> bool:
        if characters is None:
            return _is_space(self._code(place))
        return self._code(place) in as_text(characters, "strip")._each_code()

    @outlined
    def _stripped(self, characters: Any, at_start: bool, at_end: bool) -> Any:
        start, stop = 0, self._length
        while at_start and start < stop and self._is_stripped(start, characters):
            start += 1
        while at_end and start < stop and self._is_stripped(stop - 1, characters):
            stop -= 1
        return self._part(start, stop)

    def strip(self, characters: Any = None, /) -> Any:
        return self._stripped(characters, True, True)

    def lstrip(self, characters: Any = None, /) -> Any:
        return self._stripped(characters, True, False)

    def rstrip(self, characters: Any = None, /) -> Any:
        return self._stripped(characters, False, True)

    def _words(self, most: int) -> Iterator[Any]:
        stop = 0
        while True:
            start = stop
            while start < self._length and _is_space(self._code(start)):
                start += 1
            if start == self._length:
                return
            stop, most = start if most else self._length, most - 1
            while stop < self._length and not _is_space(self._code(stop)):
                stop += 1
            yield self._part(start, stop)

    def _between(self, separator: Any, most: int) -> Iterator[Any]:
        start = 0
        for place in self._places_of(separator, 0, self._length, most):
            yield self._part(start, place)
            start = place + separator._length
        yield self._part(start, self._length)

    @expanded
    def split(self, sep: Any = None, maxsplit: Any = -1) -> Any:
        most = whole(maxsplit, "maxsplit")
        return list(self._words(most) if sep is None else self._between(_separator(sep), most))

    def replace(self, old: Any, new: Any, /, count: Any = -1) -> Any:
        return as_text(new, "replace").join(self._between(as_text(old, "replace"), whole(count, "replace")))

    def _around(self, place: int, separator: Any) -> Any:
        return self._part(0, place), separator, self._part(place + separator._length, self._length)

    def partition(self, separator: Any, /) -> Any:
        place = self.find(_separator(separator))
        return (self, "", "") if place < 0 else self._around(place, _separator(separator))

    def rpartition(self, separator: Any, /) -> Any:
        place = self.rfind(_separator(separator))
        return ("", "", self) if place < 0 else self._around(place, _separator(separator))

    def isascii(self) -> bool:
        return all(code < 128 for code in self._each_code())

    def isspace(self) -> bool:
        return self._are_all(_is_space)

    def _are_all(self, test: Any) -> bool:
        return bool(self._length) and all(map(test, self._each_code()))

    def _has_only(self, case: Any, other_case: Any) -> bool:
        return any(map(case, self._each_code())) and not any(map(other_case, self._each_code()))

    def zfill(self: Any, width: Any, /) -> Any:
        signs = int(self.startswith(("+", "-")))
        return self[:signs] + "0" * (whole(width, "zfill") - self._length) + self[signs:]

    @outlined
    def _as_int(self, base: int) -> int:
        """Python takes all but plain digits that are sure to fit."""
        number, signs = 0, int(self._length > 1 and self._code(0) in (43, 45))
        for place in range(signs, self._length):
            code = self._code(place)
            digit = code - 48 if _is_digit(code) else (code | 32) - 87 if _is_letter(code) else 36
            if not (digit < base <= 36 and base >= 2 and number < 2**57):
                return fall_back(int, int, self, base)
            number = number * base + digit
        return fall_back(int, int, self, base) if not self._length else -number if self._code(0) == 45 else number


def _found(place: int) -> int:
    if place < 0:
        raise ValueError("substring not found")
    return place


def _separator(value: Any) -> Any:
    if not as_text(value, "splitting"):
        raise ValueError("empty separator")
    return plain_text(value)


def _titled(text: Any) -> Any:
    made = text.lower()
    for place in range(len(text)):
        if _is_lower(made._code(place)) and not (place and _is_letter(text._code(place - 1))):
            made._codes[place] = made._code(place) - 32
    return made._finished()


def _add_method(name: str, method: Any) -> None:
    vars(method)["shown_as"] = name
    setattr(TextMethods, name, method)


def _compiled_for_ascii(name: str, result: type, of_ascii: Any) -> None:
    original = getattr(str, name)

    @outlined
    def method(self: Any) -> Any:
        return of_ascii(self) if self.isascii() else fall_back(original, result, self)

    _add_method(name, method)


_compiled_for_ascii("lower", str, lambda text: text._translated(lambda code: code + 32 * _is_upper(code)))
_compiled_for_ascii("upper", str, lambda text: text._translated(lambda code: code - 32 * _is_lower(code)))
_compiled_for_ascii("casefold", str, lambda text: text.lower())
_compiled_for_ascii("swapcase", str, lambda text: text._translated(lambda code: code ^ 32 * _is_letter(code)))
_compiled_for_ascii("capitalize", str, lambda text: text[:1].upper() + text[1:].lower())
_compiled_for_ascii("title", str, _titled)
_compiled_for_ascii("isalpha", bool, lambda text: text._are_all(_is_letter))
_compiled_for_ascii("isalnum", bool, lambda text: text._are_all(lambda code: _is_letter(code) or _is_digit(code)))
_compiled_for_ascii("islower", bool, lambda text: text._has_only(_is_lower, _is_upper))
_compiled_for_ascii("isupper", bool, lambda text: text._has_only(_is_upper, _is_lower))
for _name in ("isdigit", "isdecimal", "isnumeric"):
    _compiled_for_ascii(_name, bool, lambda text: text._are_all(_is_digit))


def _run_by_python(name: str, result: Any) -> None:
    original = getattr(str, name)

    @expanded
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return in_interpreter(original, result, self, *arguments, **keywords)

    _add_method(name, method)


for _result, _names in (
    (str, "format format_map center ljust rjust expandtabs translate"),
    (bool, "istitle isidentifier isprintable"),
    (list[str], "rsplit splitlines"),
):
    for _name in _names.split():
        _run_by_python(_name, _result)
