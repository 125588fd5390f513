"""The `math` module, on the C library, with Python's errors."""

import math
from typing import Any

import numpy as np

from henad.compiler.library import replaces
from henad.compiler.library.numbers import INFINITY, float_pow, truncated, whole, with_sign_of
from henad.compiler.library.precise import precise_sum
from henad.compiler.library.primitives import (
    c_function,
    cast,
    fall_back,
    in_interpreter,
    is_fixed_tuple,
    mismatch,
    operation,
    rarely,
    type_name,
)
from henad.compiler.marks import expanded

_DOMAIN = "math domain error"


@expanded
def real(value: Any) -> float:
    if not isinstance(value, float | int | np.number | np.bool_):
        advice = "; use numpy's function for an array" if hasattr(value, "ndim") else ""
        mismatch(f"this needs a number, not {type_name(value)}{advice}")
    return cast(value, float)


def _from_c(name: str, can_overflow: bool) -> None:
    @replaces(getattr(math, name))
    def function(x: Any, /) -> float:
        value = real(x)
        result: float = c_function(name, float, value)
        if rarely(not abs(result) < INFINITY) and (abs(value) < INFINITY or (result != result and value == value)):
            if can_overflow and result == result:
                raise OverflowError("math range error")
            raise ValueError(_DOMAIN)
        return result


for _name in (
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "log2",
    "log10",
    "log1p",
    "cbrt",
    "erf",
    "erfc",
):
    _from_c(_name, can_overflow=False)
for _name in ("exp", "exp2", "expm1", "sinh", "cosh"):
    _from_c(_name, can_overflow=True)


@replaces(math.sqrt)
def _sqrt(x: Any, /) -> Any:
    if rarely(real(x) < 0):
        raise ValueError(_DOMAIN)
    return operation("sqrt", real(x))


@replaces(math.log)
def _log(x: Any, base: Any = None, /) -> Any:
    if rarely(real(x) <= 0):
        raise ValueError(_DOMAIN)
    result = c_function("log", float, real(x))
    return result if base is None else result / math.log(base)


@replaces(math.pow)
def _pow(x: Any, y: Any, /) -> Any:
    if rarely(real(x) == 0 and -INFINITY < real(y) < 0):
        raise ValueError(_DOMAIN)
    return float_pow(real(x), real(y))


def _gamma_function(name: str, original: Any) -> None:
    @replaces(original)
    def function(x: Any, /) -> Any:
        result = c_function(name, float, real(x))
        return result if abs(result) < INFINITY else fall_back(original, float, x)


_gamma_function("tgamma", math.gamma)
_gamma_function("lgamma", math.lgamma)


def _to_whole(name: str, original: Any) -> None:
    @replaces(original)
    def function(x: Any, /) -> Any:
        return int(x) if isinstance(x, int | np.integer) else truncated(operation(name, real(x)))


_to_whole("floor", math.floor)
_to_whole("ceil", math.ceil)

_function: Any
for _original, _function in {
    math.trunc: lambda x, /: int(x) if isinstance(x, int) else truncated(real(x)),
    math.fabs: lambda x, /: abs(real(x)),
    math.isnan: lambda x, /: real(x) != real(x),
    math.isinf: lambda x, /: abs(real(x)) == INFINITY,
    math.isfinite: lambda x, /: abs(real(x)) < INFINITY,
    math.copysign: lambda x, y, /: with_sign_of(real(x), real(y)),
    math.atan2: lambda y, x, /: c_function("atan2", float, real(y), real(x)),
    math.nextafter: lambda x, y, /: c_function("nextafter", float, real(x), real(y)),
    math.degrees: lambda x, /: real(x) * (180.0 / math.pi),
    math.radians: lambda x, /: real(x) * (math.pi / 180.0),
}.items():
    replaces(_original)(_function)


@replaces(math.fmod)
def _fmod(x: Any, y: Any, /) -> Any:
    result = operation("frem", real(x), real(y))
    if result != result and not (math.isnan(x) or math.isnan(y)):
        raise ValueError(_DOMAIN)
    return result


@replaces(math.modf)
def _modf(x: Any, /) -> Any:
    value = real(x)
    integral = operation("copysign", operation("floor", abs(value)), value)
    return operation("copysign", 0.0 if math.isinf(value) else value - integral, value), integral


@replaces(math.hypot)
def _hypot(*sides: Any) -> Any:
    if is_fixed_tuple(sides) and len(sides) == 2:
        return c_function("hypot", float, real(sides[0]), real(sides[1]))
    length = 0.0
    for side in sides:
        length = math.hypot(length, side)
    return length


@replaces(math.dist)
def _dist(p: Any, q: Any, /) -> Any:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    length = 0.0
    for axis, (one, other) in enumerate(zip(p, q)):  # noqa: B905
        length = math.hypot(length, real(one) - real(other)) if axis else abs(real(one) - real(other))
    return length


@replaces(math.isclose)
def _isclose(a: Any, b: Any, *, rel_tol: float = 1e-09, abs_tol: float = 0.0) -> bool:
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    one, other = real(a), real(b)
    if one == other or math.isinf(one) or math.isinf(other):
        return one == other
    difference = abs(other - one)
    return difference <= abs(rel_tol * other) or difference <= abs(rel_tol * one) or difference <= abs_tol


@replaces(math.prod)
def _prod(items: Any, /, *, start: Any = 1) -> Any:
    product = start
    for item in items:
        product = product * item
    return product


@replaces(math.gcd)
def _gcd(*numbers: Any) -> int:
    result = 0
    for number in numbers:
        other = whole(number, "gcd")
        while other:
            result, other = other, result % other
    return abs(result)


@replaces(math.lcm)
def _lcm(*numbers: Any) -> int:
    result = 1
    for number in numbers:
        result = result and number and abs(result // math.gcd(result, number) * whole(number, "lcm"))
    return int(result)


@replaces(math.isqrt)
def _isqrt(n: Any, /) -> int:
    number = whole(n, "isqrt")
    if number < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = int(math.sqrt(number)) + 1
    while root and root > number // root:
        root -= 1
    return root


@replaces(math.factorial)
def _factorial(n: Any, /) -> int:
    if whole(n, "factorial") < 0:
        raise ValueError("factorial() not defined for negative values")
    return int(math.prod(range(2, n + 1)))


@replaces(math.perm)
def _perm(n: Any, k: Any = None, /) -> int:
    chosen = n if k is None else k
    if whole(n, "perm") < 0 or whole(chosen, "perm") < 0:
        raise ValueError("n and k must be non-negative integers")
    return 0 if chosen > n else int(math.prod(range(n - chosen + 1, n + 1)))


@replaces(math.comb)
def _comb(n: Any, k: Any, /) -> int:
    total, chosen = whole(n, "comb"), whole(k, "comb")
    if total < 0 or chosen < 0:
        raise ValueError("n and k must be non-negative integers")
    ways = int(chosen <= total)
    for taken in range(min(chosen, total - chosen)):
        ways = whole(cast(ways, "wide") * (total - taken) // (taken + 1))
    return ways


@replaces(math.fsum)
def _fsum(items: Any, /) -> Any:
    values = [real(item) for item in items]
    total = precise_sum(values)
    return fall_back(math.fsum, float, values) if total is None else total.rounded


def _run_by_python(original: Any, result: Any) -> None:
    @replaces(original)
    def function(*arguments: Any) -> Any:
        return in_interpreter(original, result, *arguments)


_run_by_python(math.frexp, tuple[float, int])
for _original in (math.ldexp, math.remainder, math.ulp):
    _run_by_python(_original, float)
