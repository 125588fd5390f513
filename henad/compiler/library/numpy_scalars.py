"""numpy's types of number, as conversions."""

from typing import Any

import numpy as np

from henad.compiler.library import replaces
from henad.compiler.library.numbers import truncated
from henad.compiler.library.primitives import c_function, called_by_author, cast, map_tuple, operation
from henad.compiler.marks import expanded
from henad.compiler.types import NUMBERS

UNCHECKED = True


def _conversion(cls: Any) -> None:
    lowest, highest, is_whole = NUMBERS[cls].lowest, NUMBERS[cls].highest, NUMBERS[cls].kind in "iu"

    @replaces(cls)
    @expanded
    def convert(value: Any = 0, /) -> Any:
        if is_whole and called_by_author() and not isinstance(value, np.integer):
            number = truncated(value) if isinstance(value, float | np.floating) else value
            if not lowest <= number <= highest:
                raise OverflowError(f"Python integer {number} out of bounds for {cls.__name__}")
        return cast(value, cls)


for _cls in NUMBERS:
    if issubclass(_cls, np.generic):
        _conversion(_cls)


@expanded
def _inexact(x: Any) -> Any:
    return x if isinstance(x, np.float32) else cast(x, np.float64)


replaces(np.sqrt)(lambda x: operation("sqrt", _inexact(x)))


def _from_c(original: Any, name: str) -> None:
    single = f"{name}f"

    @replaces(original)
    def function(*values: Any) -> Any:
        return (
            c_function(single, np.float32, *values)
            if isinstance(values[0], np.float32)
            else c_function(name, np.float64, *map_tuple(_inexact, values))
        )


for _name in ("sin", "cos", "log10", "hypot", "exp", "log"):
    _from_c(getattr(np, _name), _name)
