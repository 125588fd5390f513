"""numpy's types of number: which one a result has, and how a number becomes one. Each is named by its class."""

import enum
from typing import Any

import numpy as np

from henad.compiler.library import package_of
from henad.compiler.library.complex_numbers import Complex, is_complex_class, is_number, of_class
from henad.compiler.library.numbers import truncated
from henad.compiler.library.primitives import cast, each_type, is_wide, mismatch, rarely, select, type_name
from henad.compiler.marks import expanded, static
from henad.compiler.types import NUMBERS

UNCHECKED = True

CLASSES = (*(cls for cls in NUMBERS if issubclass(cls, np.generic)), np.complex64, np.complex128)


@static
def scalar_class(dtype: Any) -> Any:
    found = np.dtype(str(dtype) if package_of(dtype) == "numba" else dtype)
    cls = np.dtype(found.str).type  # C's `long long` is int64 by another name
    if cls is np.float16:
        raise TypeError("compiled code has no float16; use float32")
    if cls not in CLASSES:
        advice = "make it with np.zeros, and assign its rows" if found.names else "use a list"
        raise TypeError(f"compiled code cannot make an array of {found}; {advice}")
    return cls


@static
def promoted(*classes: Any) -> Any:
    """Python's own numbers take the precision of numpy's."""
    return scalar_class(np.result_type(*(cls if cls in CLASSES else cls() for cls in classes)))


@static
def result_class(function: Any, cls: Any) -> Any:
    """What numpy's function gives for an array of `cls`."""
    return scalar_class(function(np.ones(2, cls)).dtype)


@static
def is_integer_class(cls: Any) -> bool:
    return issubclass(cls, np.integer)


@static
def limits(cls: Any) -> tuple[int, int]:
    return NUMBERS[cls].lowest, NUMBERS[cls].highest


@expanded
def is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating)


@expanded
def number_class(value: Any) -> Any:
    return np.int64 if isinstance(value, enum.Enum) else type(value)


@expanded
def recast(value: Any, cls: Any) -> Any:
    """As `astype` does it: a whole number wraps, and a float loses its fraction."""
    if is_complex_class(cls):
        return of_class(cls, value.real, value.imag)
    if isinstance(value, Complex):
        return cast(bool(value), cls) if cls is np.bool_ else recast(value.real, cls)
    if is_float(value) and is_integer_class(cls):
        return _without_fraction(cast(value, float), cls)
    return cast(value, cls)


def _without_fraction(value: float, cls: Any) -> Any:
    """numpy leaves a float that is out of range to the processor. These are x86's results."""
    if cls is np.uint64 and value >= 2.0**63:
        return cast(select(value < 2.0**64, value, 0.0), cls)
    limit = 2.0**63 if limits(cls)[1] >= 2**31 else 2.0**31
    return cast(cast(select(-limit <= value < limit, value, -limit), int), cls)


@expanded
def stored(value: Any, cls: Any) -> Any:
    """As assigning an item does it: a number that is out of range is an error."""
    return each_type(_stored, value, cls)


def _stored(value: Any, cls: Any) -> Any:
    if not is_number(value):
        mismatch(f"an item of this array is a number, not {type_name(value)}")
    if type(value) is complex and not is_complex_class(cls) and cls is not np.bool_:
        mismatch("this array holds real numbers; take .real or abs() of a complex one")
    if type(value) is cls or not is_integer_class(cls) or isinstance(value, Complex):
        return recast(value, cls)
    lowest, highest = limits(cls)
    if isinstance(value, np.generic) and lowest == 0:
        return recast(value, cls)
    if is_float(value) and cls is np.uint64 and 0 <= value < 2.0**64:
        return cast(value, cls)
    number = (
        truncated(value) if is_float(value) else value if is_wide(value) or isinstance(value, np.generic) else +value
    )
    if rarely(number < lowest or number > highest):
        raise OverflowError(f"Python integer {number} out of bounds for {cls.__name__}")
    return cast(number, cls)
