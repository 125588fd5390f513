"""The everyday part of `cmath`. Python itself deals with infinities, NaN and the ends of a float's range."""

import cmath
import math
from typing import Any

from henad.compiler.library import replaces
from henad.compiler.library.primitives import fall_back, mismatch, rarely

UNCHECKED = True

_SMALL, _LARGE = 1e-150, 1e150


def _is_ordinary(z: complex) -> bool:
    return _SMALL < abs(z.real) + abs(z.imag) < _LARGE


def _number(z: Any) -> Any:
    if isinstance(z, str):
        mismatch("this needs a number, not str")
    return complex(z)


replaces(cmath.phase)(lambda z, /: math.atan2(_number(z).imag, _number(z).real))
replaces(cmath.polar)(lambda z, /: (abs(_number(z)), cmath.phase(z)))
replaces(cmath.isnan)(lambda z, /: math.isnan(_number(z).real) or math.isnan(_number(z).imag))
replaces(cmath.isinf)(lambda z, /: math.isinf(_number(z).real) or math.isinf(_number(z).imag))
replaces(cmath.isfinite)(lambda z, /: math.isfinite(_number(z).real) and math.isfinite(_number(z).imag))


@replaces(cmath.rect)
def _rect(r: Any, phi: Any, /) -> Any:
    if rarely(not (math.isfinite(r) and math.isfinite(phi))):
        return fall_back(cmath.rect, complex, r, phi)
    return complex(r * math.cos(phi), r * math.sin(phi))


@replaces(cmath.exp)
def _exp(z: Any, /) -> Any:
    number = _number(z)
    if rarely(not (abs(number.real) < 700 and math.isfinite(number.imag))):
        return fall_back(cmath.exp, complex, number)
    return cmath.rect(math.exp(number.real), number.imag)


@replaces(cmath.sqrt)
def _sqrt(z: Any, /) -> Any:
    number = _number(z)
    if not number:
        return complex(0.0, number.imag)
    if rarely(not _is_ordinary(number)):
        return fall_back(cmath.sqrt, complex, number)
    across, up = abs(number.real) / 8, abs(number.imag)
    larger = 2 * math.sqrt(across + math.hypot(across, up / 8))
    smaller = up / (2 * larger)
    real, imag = (larger, smaller) if number.real >= 0 else (smaller, larger)
    return complex(real, math.copysign(imag, number.imag))


@replaces(cmath.log)
def _log(z: Any, base: Any = None, /) -> Any:
    number = _number(z)
    if rarely(not _is_ordinary(number) or not (base is None or (_is_ordinary(_number(base)) and base != 1))):
        return fall_back(cmath.log, complex, number, *(() if base is None else (base,)))
    if base is not None:
        return _natural_log(number) / _natural_log(_number(base))
    return _natural_log(number)


def _natural_log(number: complex) -> complex:
    size = abs(number)
    larger, smaller = max(abs(number.real), abs(number.imag)), min(abs(number.real), abs(number.imag))
    is_near_one = 0.71 <= size <= 1.73  # where log() would lose digits
    real = math.log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2 if is_near_one else math.log(size)
    return complex(real, cmath.phase(number))
