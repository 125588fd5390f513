"""A constant array of text, such as the labels of states. It has one axis, and is held as a list."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.library.primitives import refuse
from henad.compiler.marks import by_value, expanded


@by_value
class Texts:
    _is_data_, _python_, _name_ = True, np.ndarray, "an array of text"

    _texts: Any

    @staticmethod
    def _fields_(array: Any) -> dict[str, Any]:
        if array.ndim != 1:
            raise TypeError("an array of text has one axis in compiled code; use lists")
        return {"_texts": array.tolist()}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return np.array(fields["_texts"], str)

    @property
    def size(self) -> int:
        return len(self)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[str]:
        yield from self._texts

    @expanded
    def __getitem__(self, key: Any) -> Any:
        places = np.arange(len(self))[key] if not isinstance(key, int | np.integer) else key
        return Texts([self._texts[place] for place in places]) if isinstance(places, np.ndarray) else self._texts[key]

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, str):
            refuse("compiled code compares an array of text only with one text; use lists")
        return np.array([text == other for text in self._texts], bool)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def __bool__(self) -> bool:
        refuse("the truth value of an array is ambiguous; use len()")

    def tolist(self) -> Any:
        return list(self._texts)
