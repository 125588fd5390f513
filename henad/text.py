"""Numbers as they are written in flags, specs and tables."""

import math
import re
import struct
from collections.abc import Iterable
from decimal import Decimal

from henad.errors import HenadError

U64_MAX = 2**64 - 1

_WHOLE = re.compile(r"\+?[0-9]+")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_DECIMAL = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)


def parse_whole(text: str) -> int:
    """An unsigned 64-bit integer in plain digits."""
    digits = text.lstrip("+0") or "0"
    if not _WHOLE.fullmatch(text) or len(digits) > 20 or int(digits) > U64_MAX:
        raise HenadError(f"'{text}' is not a whole number from 0 to {U64_MAX}")
    return int(digits)


def parse_double(text: str) -> float:
    """A decimal number, without the spaces and underscores that `float` would let through."""
    if not _DECIMAL.fullmatch(text):
        raise HenadError(f"'{text}' is not a number")
    return float(text)


def parse_f32(text: str) -> float:
    """A decimal number rounded once to 32 bits."""
    double = parse_double(text)
    single = to_f32(double)
    if single == double or not math.isfinite(single):
        return single
    # Only a double midway between two f32 values can round differently from the text it came from.
    other = 2 * double - single
    if to_f32(other) != other or Decimal(text) == Decimal(double):
        return single
    return max(single, other) if Decimal(text) > Decimal(double) else min(single, other)


def to_f32(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def number_text(value: float) -> str:
    """The shortest digits that read back as `value`, without an exponent. Empty if it is not finite."""
    if not math.isfinite(value):
        return ""
    text = repr(float(value))
    return (format(Decimal(text), "f") if "e" in text else text).removesuffix(".0")


def f32_text(value: float) -> str:
    """As `number_text`, with only the digits that tell one f32 from the next."""
    import numpy as np

    return np.format_float_positional(np.float32(value), trim="-") if math.isfinite(value) else ""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {whole_seconds:02}s" if minutes else f"{whole_seconds}s"
    return f"{minutes // 60}h {minutes % 60:02}m"


def hex_text(hash: int) -> str:
    return f"{hash:016x}"


def csv_field(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_line(fields: Iterable[str]) -> str:
    return ",".join(map(csv_field, fields)) + "\n"


def printable(name: object) -> str:
    """A path or an argument as text that can be stored, whatever bytes it holds."""
    return str(name).encode(errors="backslashreplace").decode()
