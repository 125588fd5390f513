"""The C library's functions for float32, which Henad's results rest on. Python's `math` works in doubles."""

import math
from typing import Any

from numpy import float32

from henad.compiler.library import replaces
from henad.compiler.library.primitives import c_function


def cos(angle: Any) -> float32:
    return float32(math.cos(float32(angle)))


def sin(angle: Any) -> float32:
    return float32(math.sin(float32(angle)))


def hypot(x: Any, y: Any) -> float32:
    return float32(math.hypot(float32(x), float32(y)))


def log10(value: Any) -> float32:
    return float32(math.log10(float32(value)))


replaces(cos)(lambda angle: c_function("cosf", float32, float32(angle)))
replaces(sin)(lambda angle: c_function("sinf", float32, float32(angle)))
replaces(hypot)(lambda x, y: c_function("hypotf", float32, float32(x), float32(y)))
replaces(log10)(lambda value: c_function("log10f", float32, float32(value)))
