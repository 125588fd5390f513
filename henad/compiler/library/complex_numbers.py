"""`complex`, and numpy's, which gives infinities and NaN where Python's raises."""

import operator
from typing import Any

import numpy as np

from henad.compiler.library import implements, replaces
from henad.compiler.library.numbers import INFINITY
from henad.compiler.library.primitives import c_function, cast, fall_back, in_interpreter, mismatch, rarely, type_name
from henad.compiler.marks import by_value, expanded, outlined, static

UNCHECKED = True

_LARGEST_PLAIN_EXPONENT = 700  # beyond it, exp() overflows although a part of the result may not
_MOST_MULTIPLICATIONS = 100


@implements(complex)
@by_value
class Complex:
    real: Any
    imag: Any

    @staticmethod
    def _fields_(value: complex) -> dict[str, Any]:
        return {"real": value.real, "imag": value.imag}

    @classmethod
    def _from_fields_(cls: Any, fields: dict[str, Any]) -> Any:
        return cls._python_(complex(fields["real"], fields["imag"]))

    def conjugate(self) -> Any:
        return _like(self, self, self.real, -self.imag)

    def __neg__(self) -> Any:
        return _like(self, self, -self.real, -self.imag)

    def __pos__(self) -> Any:
        return self

    def __bool__(self) -> bool:
        return bool(self.real != 0 or self.imag != 0)

    def __abs__(self) -> Any:
        size = c_function("hypotf" if type(self) is np.complex64 else "hypot", type(self.real), self.real, self.imag)
        if type(self) is complex and rarely(size == INFINITY) and max(abs(self.real), abs(self.imag)) < INFINITY:
            raise OverflowError("absolute value too large")
        return size

    def __eq__(self, other: Any) -> Any:
        if not is_number(other):
            return NotImplemented
        if _result_class(type(self), type(other)) is complex:
            return bool(self.real == other.real and self.imag == other.imag)
        one, two = _like(self, other, self.real, self.imag), _like(self, other, other.real, other.imag)
        return np.bool_(one.real == two.real and one.imag == two.imag)

    def _exp(self) -> Any:
        if rarely(not (abs(self.real) < _LARGEST_PLAIN_EXPONENT and abs(self.imag) < INFINITY)):
            return fall_back(np.exp, type(self), self)
        size, angle = c_function("exp", float, cast(self.real, float)), cast(self.imag, float)
        return _like(self, self, size * c_function("cos", float, angle), size * c_function("sin", float, angle))


@implements(np.complex128)
@by_value
class Complex128(Complex):
    def item(self) -> Any:
        return complex(self)

    def __ne__(self, other: Any) -> Any:
        return np.bool_(not self == other) if is_number(other) else NotImplemented


@implements(np.complex64)
@by_value
class Complex64(Complex128):
    pass


@static
def is_complex_class(cls: Any) -> bool:
    return issubclass(cls, complex | np.complexfloating)


@expanded
def of_class(cls: Any, real: Any, imag: Any) -> Any:
    if cls is np.complex64:
        return Complex64(cast(real, np.float32), cast(imag, np.float32))
    if cls is np.complex128:
        return Complex128(cast(real, np.float64), cast(imag, np.float64))
    return Complex(cast(real, float), cast(imag, float))


@expanded
def is_number(value: Any) -> bool:
    return isinstance(value, int | float | complex | np.number | np.bool_)


@static
def _result_class(one: Any, other: Any) -> Any:
    """It is numpy's if either of the two is. Python's own complex takes numpy's float64 for a float."""
    classes = [cls for cls in (one, other) if issubclass(cls, np.generic)]
    return np.result_type(1j, *classes).type if classes and (one, other) != (complex, np.float64) else complex


@expanded
def _like(one: Any, other: Any, real: Any, imag: Any) -> Any:
    return of_class(_result_class(type(one), type(other)), real, imag)


def _sum(a: Any, b: Any) -> Any:
    return _like(a, b, a.real + b.real, a.imag + b.imag)


def _difference(a: Any, b: Any) -> Any:
    return _like(a, b, a.real - b.real, a.imag - b.imag)


def _product(a: Any, b: Any) -> Any:
    return _like(a, b, a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


@outlined
def _quotient(a: Any, b: Any) -> Any:
    """Smith's method. numpy multiplies by the divisor's inverse."""
    if rarely(not b):
        if type(a) is complex:
            raise ZeroDivisionError("complex division by zero")
        return _like(a, b, a.real / abs(b.real), a.imag / abs(b.real))
    if abs(b.real) >= abs(b.imag):
        ratio = b.imag / b.real
        real, imag, divisor = a.real + a.imag * ratio, a.imag - a.real * ratio, b.real + b.imag * ratio
    else:
        ratio = b.real / b.imag
        real, imag, divisor = a.real * ratio + a.imag, a.imag * ratio - a.real, b.real * ratio + b.imag
    if type(a) is complex:
        return Complex(real / divisor, imag / divisor)
    return _like(a, b, real * (1 / divisor), imag * (1 / divisor))


@outlined
def _power(base: Any, exponent: Any) -> Any:
    result = _like(base, base, 1.0, 0.0)
    if exponent.imag == 0 and abs(exponent.real) <= _MOST_MULTIPLICATIONS and exponent.real.is_integer():
        count, square = abs(int(exponent.real)), base
        while count:
            result = result * square if count & 1 else result
            count, square = count >> 1, square * square
        result = 1 / result if exponent.real < 0 and result else result
    else:
        x, y = complex(base), complex(exponent)
        size, angle = c_function("hypot", float, x.real, x.imag), c_function("atan2", float, x.imag, x.real)
        length, phase = c_function("pow", float, size, y.real), angle * y.real
        if y.imag != 0:
            length /= c_function("exp", float, angle * y.imag)
            phase += y.imag * c_function("log", float, size)
        result = _like(base, base, length * c_function("cos", float, phase), length * c_function("sin", float, phase))
    if rarely(not (result and base and abs(result.real) < INFINITY and abs(result.imag) < INFINITY)):
        return fall_back(operator.pow, type(base), base, exponent)
    return result


def _define_operator(name: str, function: Any) -> None:
    def apply(one: Any, other: Any) -> Any:
        return function(_like(one, other, one.real, one.imag), _like(one, other, other.real, other.imag))

    setattr(Complex, f"__{name}__", lambda self, other: apply(self, other) if is_number(other) else NotImplemented)
    setattr(Complex, f"__r{name}__", lambda self, other: apply(other, self) if is_number(other) else NotImplemented)


for _name, _function in {"add": _sum, "sub": _difference, "mul": _product, "truediv": _quotient, "pow": _power}.items():
    _define_operator(_name, _function)


@replaces(complex)
@expanded
def _complex(real: Any = 0, imag: Any = None) -> Any:
    if isinstance(real, str):
        return in_interpreter(complex, complex, real)
    if not is_number(real) or not (imag is None or is_number(imag)):
        mismatch(f"complex() needs numbers, not {type_name(imag if is_number(real) else real)}")
    if imag is None:
        return Complex(cast(real.real, float), cast(real.imag, float))
    return Complex(
        cast(real.real, float) - cast(imag.imag, float) if isinstance(imag, complex) else cast(real.real, float),
        cast(imag.real, float) + cast(real.imag, float) if isinstance(real, Complex) else cast(imag.real, float),
    )
