"""`bytes`, as a constant table of small numbers."""

from collections.abc import Iterator
from typing import Any

from henad.compiler.library import implements
from henad.compiler.library.builtins import is_among, place_in
from henad.compiler.library.primitives import Buffer, refuse
from henad.compiler.library.sequences import Sequence
from henad.compiler.marks import expanded

UNCHECKED = True


@implements(bytes)
class Bytes(Sequence):
    _length: int
    _items: Buffer[int]

    @staticmethod
    def _fields_(items: bytes) -> dict[str, Any]:
        return {"_length": len(items), "_items": list(items)}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> bytes:
        return bytes(fields["_items"].first(fields["_length"]))

    @expanded
    def _is_like(self, other: Any) -> bool:
        return isinstance(other, bytes)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[int]:
        for place in range(self._length):
            yield self._items[place]

    @expanded
    def __getitem__(self, index: Any) -> Any:
        return self._items[place_in(_number(index), self._length, "index out of range")]

    def __contains__(self, wanted: Any) -> bool:
        return is_among(self, _number(wanted))

    def count(self, wanted: Any) -> int:
        return Sequence.count(self, _number(wanted))

    def index(self, wanted: Any, *bounds: Any) -> int:
        return Sequence.index(self, _number(wanted), *bounds)


@expanded
def _number(value: Any) -> Any:
    if isinstance(value, bytes | slice):
        refuse("compiled code reads bytes one number at a time; use text or a list")
    return value
