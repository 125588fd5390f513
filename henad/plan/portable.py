"""Exponentials and logarithms with the same bits on every machine, for the values of configs.

Those of numpy and of the C library depend on the processor. These use only operations that IEEE 754 rounds exactly, and
unlike `compiler.libm` they need no compiler, which the Snakefile must not load. Each takes a number or an array.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # a multiple of the first is exact
_EXP_SERIES = [1 / math.factorial(n) for n in range(14, -1, -1)]
_ATANH_SERIES = [2 / (2 * n + 1) for n in range(11, -1, -1)]


def _series(x: Any, coefficients: Sequence[float]) -> Any:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def exp(x: Any) -> Any:
    """It stays finite and above 0, however large or small `x` is."""
    x = np.minimum(np.maximum(x, -708.0), 709.78)
    doublings = np.rint(x / _LOG_2_HIGH)
    rest = x - doublings * _LOG_2_HIGH - doublings * _LOG_2_LOW
    return np.ldexp(_series(rest, _EXP_SERIES), doublings.astype(np.int32))


def log(x: Any) -> Any:
    """For a finite `x` above 0."""
    mantissa, exponent = np.frexp(x)
    is_low = mantissa < math.sqrt(0.5)
    mantissa, doublings = mantissa * (1.0 + is_low), exponent - 1.0 * is_low
    ratio = (mantissa - 1) / (mantissa + 1)
    return doublings * _LOG_2_HIGH + (ratio * _series(ratio * ratio, _ATANH_SERIES) + doublings * _LOG_2_LOW)
