"""`**` as Python has it. numba gives 0 for `2 ** -1`, and rounds `x ** 7` differently."""

from typing import Any

from numba import types
from numba.extending import overload


def power(base: Any, exponent: Any) -> Any:
    return base**exponent


def _whole_power(base: int, exponent: int) -> Any:
    if exponent < 0:
        raise ValueError("a whole number has no negative power in a compiled rule; write the base as a float")
    return base**exponent


def _float_power(base: float, exponent: int) -> Any:
    if base == 0 and exponent < 0:
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    return base ** float(exponent)


@overload(power, strict=False, jit_options={"forceinline": True})
def _compiled_power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, types.Integer) and isinstance(base, types.Integer):
        return _whole_power
    return _float_power if base == types.float64 and isinstance(exponent, types.Integer | types.Float) else power
