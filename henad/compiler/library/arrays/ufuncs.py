"""numpy's functions of each item, and an array's operators. A kernel sees numbers of the types in numpy's loop."""

import functools
import math
import operator
from typing import Any

import numpy as np

from henad.compiler.library.arrays.array import Array, provides
from henad.compiler.library.arrays.broadcasting import class_of, map_into, mapped, operands_of
from henad.compiler.library.arrays.conversion import as_array, is_array_like
from henad.compiler.library.arrays.dtypes import (
    is_float,
    is_integer_class,
    is_number,
    limits,
    promoted,
    recast,
    scalar_class,
)
from henad.compiler.library.complex_numbers import Complex, is_complex_class
from henad.compiler.library.numbers import INFINITY, whole, with_sign_of
from henad.compiler.library.primitives import (
    c_function,
    cast,
    map_tuple,
    mismatch,
    operation,
    over_bridge,
    reinterpret,
    select,
    type_name,
)
from henad.compiler.marks import expanded, static

UNCHECKED = True

_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
_KERNELS: dict[Any, Any] = {}
_TAKE_COMPLEX: set[Any] = set()


@static
def _loop(ufunc: Any, classes: tuple[Any, ...], target: Any) -> Any:
    """The kernel, and the classes of its operands and its result."""
    if ufunc in _COMPARISONS and all(issubclass(cls, int | np.integer) for cls in classes):
        return _KERNELS[ufunc], (*classes, np.bool_)  # exact, whatever their ranges
    given = [cls if cls in (int, float, complex) else np.dtype(cls) for cls in classes]
    try:
        loop = ufunc.resolve_dtypes((*given, None))
    except TypeError:
        names = " and ".join(cls.__name__ for cls in classes)
        raise TypeError(f"numpy's {ufunc.__name__} does not take {names}") from None
    if ufunc is np.signbit:
        loop = (np.promote_types(loop[0], np.float32), loop[1])
    if np.float16 in loop:
        raise TypeError(
            f"numpy's {ufunc.__name__} of bools or 8-bit integers is a float16, with three digits; "
            "convert them first, as with .astype(float)"
        )
    found = tuple(map(scalar_class, loop))
    if target and not np.can_cast(found[-1], target, "same_kind"):
        raise TypeError(
            f"this array holds {target.__name__}, so it cannot take a result of {found[-1].__name__} in place; "
            "make it an array of that type"
        )
    is_compiled = not any(map(is_complex_class, found[:-1])) or ufunc in _TAKE_COMPLEX
    return _KERNELS[ufunc] if is_compiled else _bridged(ufunc), found


@functools.cache
def _bridged(ufunc: Any) -> Any:
    return lambda *items: over_bridge(ufunc, *items)


def _apply(operands: Any, ufunc: Any, out: Any) -> Any:
    if out is not None and not isinstance(out, Array):
        mismatch(f"the result can go into an array, not into {type_name(out)}")
    kernel, classes = _loop(ufunc, map_tuple(class_of, operands), None if out is None else out._class)
    if out is None:
        return mapped(kernel, operands, classes)
    map_into(out, kernel, operands, classes)
    return out


def _define(ufunc: Any, kernel: Any, *, takes_complex: bool = False) -> None:
    _KERNELS[ufunc] = kernel
    _TAKE_COMPLEX.update([ufunc] * takes_complex)

    def unary(x: Any, /, out: Any = None) -> Any:
        return _apply(operands_of(x), ufunc, out)

    def binary(x1: Any, x2: Any, /, out: Any = None) -> Any:
        return _apply(operands_of(x1, x2), ufunc, out)

    provides(ufunc)(unary if ufunc.nin == 1 else binary)


def _define_operator(name: str, ufunc: Any) -> None:
    def unary(self: Any) -> Any:
        return _apply((self,), ufunc, None)

    def forward(self: Any, other: Any) -> Any:
        if other is None and (ufunc is np.equal or ufunc is np.not_equal):
            return np.full(self.shape, ufunc is np.not_equal)
        return _apply(operands_of(self, other), ufunc, None) if is_array_like(other) else NotImplemented

    def reflected(self: Any, other: Any) -> Any:
        return _apply(operands_of(other, self), ufunc, None) if is_array_like(other) else NotImplemented

    def in_place(self: Any, other: Any) -> Any:
        return _apply(operands_of(self, other), ufunc, self) if is_array_like(other) else NotImplemented

    setattr(Array, f"__{name}__", unary if ufunc.nin == 1 else forward)
    if ufunc.nin == 2 and ufunc not in _COMPARISONS:
        setattr(Array, f"__r{name}__", reflected)
        setattr(Array, f"__i{name}__", in_place)


def _floor_divide(x: Any, y: Any) -> Any:
    return y if not is_float(y) and y == 0 else recast(x // y, type(x))


def _remainder(x: Any, y: Any) -> Any:
    return y if not is_float(y) and y == 0 else recast(x % y, type(x))


def _fmod(x: Any, y: Any) -> Any:
    if is_float(x):
        return operation("frem", x, y)
    remainder = _remainder(x, y)
    return remainder - y if remainder != 0 and (x < 0) != (y < 0) else remainder


def _power(x: Any, y: Any) -> Any:
    return x * x if y == 2 else recast(x**y, type(x))


def _shift(shift: Any) -> Any:
    return lambda x, count: shift(x, select(count < 0, cast(127, type(count)), count))


def _sign(x: Any) -> Any:
    return x if x != x else cast(int(x > 0) - int(x < 0), type(x))


def _to_whole(name: str) -> Any:
    return lambda x: operation(name, x) if is_float(x) else x


def _from_c(name: str) -> Any:
    single = f"{name}f"
    return lambda *items: c_function(single if isinstance(items[0], np.float32) else name, type(items[0]), *items)


def _gcd(x: Any, y: Any) -> Any:
    while y:
        x, y = y, x % y
    return abs(x)


def _radians(x: Any) -> Any:
    return x * (cast(math.pi, type(x)) / 180)


def _degrees(x: Any) -> Any:
    return x * (180 / cast(math.pi, type(x)))


def _is_nan(x: Any) -> bool:
    return bool(x != x)


def _is_infinite(x: Any) -> bool:
    return bool(abs(x.real) == INFINITY or abs(x.imag) == INFINITY)


def maximum(x: Any, y: Any) -> Any:
    """NaN wins."""
    return select((x > y) | (x != x), x, y)


def minimum(x: Any, y: Any) -> Any:
    return select((x < y) | (x != x), x, y)


_real_exp = _from_c("exp")
_ufunc: Any
_kernel: Any

for _name, _ufunc, _kernel in (
    ("add", np.add, operator.add),
    ("sub", np.subtract, operator.sub),
    ("mul", np.multiply, operator.mul),
    ("truediv", np.true_divide, operator.truediv),
    ("floordiv", np.floor_divide, _floor_divide),
    ("mod", np.remainder, _remainder),
    ("pow", np.power, _power),
    ("lshift", np.left_shift, _shift(operator.lshift)),
    ("rshift", np.right_shift, _shift(operator.rshift)),
    ("and", np.bitwise_and, operator.and_),
    ("or", np.bitwise_or, operator.or_),
    ("xor", np.bitwise_xor, operator.xor),
    ("eq", np.equal, operator.eq),
    ("ne", np.not_equal, operator.ne),
    ("lt", np.less, operator.lt),
    ("le", np.less_equal, operator.le),
    ("gt", np.greater, operator.gt),
    ("ge", np.greater_equal, operator.ge),
    ("neg", np.negative, operator.neg),
    ("pos", np.positive, operator.pos),
    ("invert", np.invert, operator.invert),
    ("abs", np.absolute, abs),
):
    _define(_ufunc, _kernel, takes_complex=_name not in ("lt", "le", "gt", "ge"))
    _define_operator(_name, _ufunc)

for _ufunc, _kernel in {
    np.square: lambda x: x * x,
    np.conjugate: lambda x: x.conjugate(),
    np.isnan: _is_nan,
    np.isinf: _is_infinite,
    np.isfinite: lambda x: not (_is_nan(x) or _is_infinite(x)),
    np.logical_not: operator.not_,
    np.logical_and: lambda x, y: bool(x) & bool(y),
    np.logical_or: lambda x, y: bool(x) | bool(y),
    np.logical_xor: lambda x, y: bool(x) ^ bool(y),
    np.exp: lambda x: x._exp() if isinstance(x, Complex) else _real_exp(x),
}.items():
    _define(_ufunc, _kernel, takes_complex=True)

for _ufunc, _kernel in {
    np.sqrt: lambda x: operation("sqrt", x),
    np.fabs: abs,
    np.sign: _sign,
    np.signbit: lambda x: math.copysign(1.0, x) < 0,
    np.copysign: with_sign_of,
    np.floor: _to_whole("floor"),
    np.ceil: _to_whole("ceil"),
    np.rint: _to_whole("roundeven"),
    np.trunc: lambda x: operation("copysign", operation("floor", abs(x)), x) if is_float(x) else x,
    np.fmod: _fmod,
    np.float_power: _power,
    np.maximum: maximum,
    np.minimum: minimum,
    np.fmax: lambda x, y: select((x >= y) | (y != y), x, y),
    np.fmin: lambda x, y: select((x <= y) | (y != y), x, y),
    np.heaviside: lambda x, y: y if x == 0 else x if x != x else cast(x > 0, type(x)),
    np.gcd: _gcd,
    np.radians: _radians,
    np.deg2rad: _radians,
    np.degrees: _degrees,
    np.rad2deg: _degrees,
}.items():
    _define(_ufunc, _kernel)

for _name in (
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "hypot"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    *("exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "nextafter"),
):
    _define(getattr(np, _name), _from_c(_name.replace("arc", "a")))

Array.conj = Array.conjugate = lambda self: np.conjugate(self) if is_complex_class(self._class) else self


@provides(np.where)
@expanded
def _where(condition: Any, /, *choices: Any) -> Any:
    if choices and len(choices) != 2:
        mismatch("where() takes a condition, and either two choices or none", ValueError)
    return _chosen(operands_of(condition, *choices)) if choices else np.nonzero(condition)


def _chosen(operands: Any) -> Any:
    cls = promoted(class_of(operands[1]), class_of(operands[2]))
    return mapped(select, operands, (np.bool_, cls, cls, cls))


@provides(np.clip, method="clip")
@expanded
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if low is None or high is None:
        return (
            np.positive(a)
            if low is None and high is None
            else np.minimum(a, high)
            if low is None
            else np.maximum(a, low)
        )
    return _clipped(operands_of(a, low, high))


def _clipped(operands: Any) -> Any:
    own = promoted(class_of(operands[0]))
    cls = promoted(own, class_of(operands[1]), class_of(operands[2]))
    bounds = map_tuple(_within_range, operands[1:], (cls, cls))
    return mapped(_clipped_item, (operands[0], *bounds), (cls, cls, cls, cls))


def _within_range(bound: Any, cls: Any) -> Any:
    """A bound that no item can reach is no error."""
    if isinstance(bound, int) and is_integer_class(cls):
        return min(max(bound, limits(cls)[0]), limits(cls)[1])
    return bound


def _clipped_item(x: Any, low: Any, high: Any) -> Any:
    return minimum(maximum(low, x), high)


@provides(np.round, np.around, method="round")
@expanded
def _round(a: Any, decimals: Any = 0) -> Any:
    return _rounded(operands_of(a), whole(decimals, "round"))


def _rounded(operands: Any, decimals: int) -> Any:
    cls = promoted(class_of(operands[0]))
    if cls is np.bool_:
        mismatch("numpy rounds bools to a float16; convert them first, as with .astype(float)")
    return mapped(_rounded_item, (operands[0], decimals, 10.0 ** abs(decimals)), (cls, int, float, cls))


def _rounded_item(x: Any, decimals: int, scale: float) -> Any:
    if isinstance(x, complex | np.complex64):
        return complex(_rounded_item(x.real, decimals, scale), _rounded_item(x.imag, decimals, scale))
    if decimals < 0:
        return recast(operation("roundeven", x / scale) * scale, type(x))
    return operation("roundeven", x * scale) / scale if is_float(x) else x


@provides(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    other = b * 1.0 if is_number(b) else as_array(b) * 1.0
    is_near = (np.abs(np.subtract(a, other)) <= atol + rtol * abs(other)) & np.isfinite(other)
    return is_near | np.equal(a, other) | (np.isnan(a) & np.isnan(other) & bool(equal_nan))


@provides(np.allclose)
def _allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


@provides(np.array_equal)
def _array_equal(a1: Any, a2: Any) -> bool:
    one, other = as_array(a1), as_array(a2)
    if one.ndim != other.ndim:
        return False
    return one.shape == other.shape and bool(np.all(one == other))


def _define_part(original: Any, place: int) -> None:
    @provides(original)
    def part(val: Any) -> Any:
        if is_number(val):
            return val.imag if original is np.imag else val.real
        array = as_array(val)
        if not is_complex_class(array._class):
            return np.zeros_like(array) if original is np.imag else array
        strides = map_tuple(lambda stride: 2 * stride, array._strides)
        parts = reinterpret(array._data, np.float32 if array._class is np.complex64 else np.float64)
        return Array(parts, 2 * array._offset + place, array.shape, strides)

    def assign_part(array: Any, value: Any) -> None:
        if original is np.imag and not is_complex_class(array._class):
            mismatch("this array has no imaginary part to assign")
        part(array)[...] = value

    setattr(Array, original.__name__, property(part, assign_part))


_define_part(np.real, 0)
_define_part(np.imag, 1)


@provides(np.angle)
def _angle(z: Any, deg: bool = False) -> Any:
    angle = np.arctan2(np.imag(z), np.real(z))
    return angle * (180 / math.pi) if deg else angle
