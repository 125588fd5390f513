"""What a helper that was written for numba may call. Its `njit` functions are compiled from their text."""

from typing import Any

import numba
import numba.typed
import numpy as np

from henad.compiler.library import replaces
from henad.compiler.library.arrays.dtypes import CLASSES, recast
from henad.compiler.marks import expanded


@replaces(numba.prange)
@expanded
def _prange(*bounds: Any) -> range:
    return range(*bounds)


@replaces(numba.typed.List)
@expanded
def _list(items: Any = (), /) -> Any:
    return list(items)


@replaces(numba.typed.List.empty_list)
@expanded
def _empty_list(item_type: Any, allocated: int = 0) -> Any:
    return []


@replaces(numba.typed.Dict, numba.typed.Dict.empty)
@expanded
def _empty_dict(key_type: Any = None, value_type: Any = None, n_keys: int = 0) -> Any:
    return {}


def _conversion(cls: Any) -> None:
    @replaces(numba.from_dtype(np.dtype(cls)))
    @expanded
    def convert(value: Any, /) -> Any:
        return recast(value, cls)


for _cls in CLASSES:
    _conversion(_cls)
