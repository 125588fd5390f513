"""Numbers as text, in compiled code. Each `put_` function writes at a place in `text`, and gives the place after."""

from typing import Any

import numpy as np

from henad.compiler.library.primitives import cast, operation, reinterpret
from henad.compiler.marks import outlined
from henad.compiler.structs import Bytes, WordRows

UNCHECKED = True
# Of the text of a number. That of 5e-324 has 326.
LONGEST_NUMBER = 330
_LEAST_POWER, _MOST_POWER = -292, 324
_ZERO, _MINUS, _POINT, _LETTER_A = b"0-.a"


def powers_of_ten() -> np.ndarray:
    """The leading 128 bits of each, rounded up, as a high and a low word."""
    rows = []
    for power in range(_LEAST_POWER, _MOST_POWER + 1):
        shift = 127 - _log2_of_ten_to(power)
        numerator, denominator = 10 ** max(power, 0) << max(shift, 0), 10 ** max(-power, 0) << max(-shift, 0)
        rows.append(divmod(-(-numerator // denominator), 2**64))
    return np.array(rows, np.uint64)


def _log2_of_ten_to(power: int) -> int:
    return power * 1741647 >> 19


def put_hex(text: Bytes, place: int, word: int) -> int:
    for offset in range(16):
        digit = word >> 60 - 4 * offset & 15
        text[place + offset] = cast(digit + (_ZERO if digit < 10 else _LETTER_A - 10), np.uint8)
    return place + 16


def put_signed(text: Bytes, place: int, number: int) -> int:
    text[place] = cast(_MINUS, np.uint8)
    return put_unsigned(text, place + (number < 0), -number if number < 0 else number)


@outlined
def put_unsigned(text: Bytes, place: int, word: int) -> int:
    count = _digit_count(cast(word, np.uint64))
    _put_last_digits(text, place, count, cast(word, np.uint64))
    return place + count


def _digit_count(number: Any) -> int:
    count = 1
    while number >= cast(10**4, np.uint64):
        count, number = count + 4, number // cast(10**4, np.uint64)
    rest: int = cast(number, int)
    return count + (rest >= 10) + (rest >= 100) + (rest >= 1000)


def _put_last_digits(text: Bytes, place: int, count: int, number: Any) -> None:
    """Two for each division of the whole, since each has to wait for the one before."""
    hundred, ten = cast(100, np.uint64), cast(10, np.uint64)
    while count >= 2:
        count, pair, number = count - 2, number % hundred, number // hundred
        text[place + count] = cast(_ZERO + cast(pair // ten, int), np.uint8)
        text[place + count + 1] = cast(_ZERO + cast(pair % ten, int), np.uint8)
    if count:
        text[place] = cast(_ZERO + cast(number % ten, int), np.uint8)


def put_double(text: Bytes, place: int, bits: int, powers: WordRows) -> int:
    """As `number_text`."""
    value = reinterpret(bits, float)
    if abs(value) < 2.0**53 and reinterpret(cast(cast(value, int), float), int) == bits:  # most stats are counts
        return put_signed(text, place, cast(value, int))
    return _put_float(text, place, bits, 52, 11, powers)


def put_single(text: Bytes, place: int, bits: int, powers: WordRows) -> int:
    """As `f32_text`."""
    return _put_float(text, place, bits, 23, 8, powers)


@outlined
def _put_float(text: Bytes, place: int, bits: int, fraction_bits: int, exponent_bits: int, powers: WordRows) -> int:
    all_ones = (1 << exponent_bits) - 1
    fraction, exponent = bits & (1 << fraction_bits) - 1, bits >> fraction_bits & all_ones
    if exponent == all_ones:
        return place
    text[place] = cast(_MINUS, np.uint8)
    place += bits >> fraction_bits + exponent_bits & 1
    if exponent == 0 and fraction == 0:
        return put_unsigned(text, place, 0)
    significand = fraction | 1 << fraction_bits if exponent else fraction
    twos = max(exponent, 1) - (all_ones >> 1) - fraction_bits
    digits, tens = _shortest(significand, twos, fraction == 0 and exponent > 1, powers)
    return _put_decimal(text, place, digits, tens)


def _shortest(significand: int, twos: int, is_power_of_two: bool, powers: WordRows) -> tuple[int, int]:
    """Of the shortest decimals that read back as `significand * 2**twos`, the nearest: its digits and its power of ten.

    This is Schubfach (R. Giulietti, "The Schubfach way to render doubles"). It counts in quarters of the last digit.
    """
    tens = twos * 1262611 - (524031 if is_power_of_two else 0) >> 22
    power, shift, is_odd = powers[-tens - _LEAST_POWER], twos + _log2_of_ten_to(-tens) + 1, significand & 1
    least = _scaled(power, 4 * significand - 2 + is_power_of_two << shift) + is_odd
    most = _scaled(power, 4 * significand + 2 << shift) - is_odd
    exact = _scaled(power, 4 * significand << shift)
    below = exact >> 2
    shorter = below // 10
    if shorter and (least <= 40 * shorter) != (40 * shorter + 40 <= most):
        return shorter + (least > 40 * shorter), tens + 1
    if (least <= 4 * below) != (4 * below + 4 <= most):
        return below + (least > 4 * below), tens
    return below + (exact + (below & 1) > 4 * below + 2), tens


def _scaled(power: Any, number: int) -> int:
    """The high word of the product, made odd if that is inexact."""
    low = operation("mul", cast(power[1], "wide"), cast(number, "wide"))
    product = operation("mul", cast(power[0], "wide"), cast(number, "wide")) + (low >> 64)
    high: int = cast(product >> 64, int)
    return high | (cast(product, int) >> 1 != 0)


def _put_decimal(text: Bytes, place: int, digits: int, tens: int) -> int:
    while tens < -3 and digits % 10_000 == 0:
        digits, tens = digits // 10_000, tens + 4
    while tens < 0 and digits % 10 == 0:
        digits, tens = digits // 10, tens + 1
    if tens >= 0:
        end = put_unsigned(text, place, digits)
        _put_last_digits(text, end, tens, cast(0, np.uint64))
        return end + tens
    count = max(_digit_count(cast(digits, np.uint64)), 1 - tens)
    _put_last_digits(text, place + 1, count, cast(digits, np.uint64))
    for before_point in range(place, place + count + tens):
        text[before_point] = text[before_point + 1]
    text[place + count + tens] = cast(_POINT, np.uint8)
    return place + count + 1
