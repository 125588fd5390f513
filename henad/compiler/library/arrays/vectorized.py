"""A function of numbers that `numba.vectorize` has made a function of arrays."""

from typing import Any

import numpy as np

from henad.compiler.library.arrays.array import indices
from henad.compiler.library.arrays.broadcasting import class_of, common_shape, item_of, operands_of, stretched
from henad.compiler.library.arrays.dtypes import recast, scalar_class
from henad.compiler.library.primitives import map_tuple
from henad.compiler.marks import static


@static
def _loop(ufunc: Any, given: tuple[Any, ...]) -> tuple[Any, ...]:
    """The classes of the operands and the result, by the first signature that fits. With none, the result's is open."""
    for signature in ufunc.types:
        classes = tuple(map(scalar_class, signature.replace("->", "")))
        if all(map(np.can_cast, given, classes)):
            return classes
    return *map(scalar_class, given), None


def call_ufunc(ufunc: Any, function: Any, *arguments: Any) -> Any:
    operands = operands_of(*arguments)
    classes, shape = _loop(ufunc, map_tuple(class_of, operands)), common_shape(operands)
    views = map_tuple(stretched, operands, (shape,) * len(operands))

    def result_at(index: Any) -> Any:
        result = function(*map_tuple(lambda view, cls: recast(item_of(view, index), cls), views, classes[:-1]))
        return result if classes[-1] is None else recast(result, classes[-1])

    return np.array([result_at(index) for index in indices(shape)]).reshape(shape) if shape else result_at(())
