"""A run between two ticks, from which any lane can go on, and its form in a file.

Nothing checks an image as it is restored, and a wrong one could run any code. So a file's image is sealed with a key
that only this user can read, and one that bears another seal is never restored.
"""

import hmac
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from henad.compiler import cache
from henad.compiler.image import Image

_SIZES = struct.Struct("<5Q")  # the tick, the objects, and the length of each array
_SEAL_BYTES = 32


@dataclass(frozen=True)
class Snapshot:
    """`numbers` holds the bits of all that the engine knows of the run beside the model's `image`."""

    tick: int
    image: Image
    numbers: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.image.nbytes + self.numbers.nbytes

    def write(self, file: IO[bytes], identity: str) -> None:
        """`identity` has to cover all the code and the data that the snapshot depends on."""
        arrays = (self.image.words, self.image.constants, self.numbers)
        sizes = _SIZES.pack(self.tick, self.image.objects, *map(len, arrays))
        file.writelines([sizes, _seal(identity, sizes, arrays), *(array.view(np.uint8).data for array in arrays)])

    @staticmethod
    def read(file: IO[bytes], file_size: int, identity: str) -> "Snapshot | None":
        """None unless this user wrote it, with this identity, and it is whole."""
        sizes, seal = file.read(_SIZES.size).ljust(_SIZES.size), file.read(_SEAL_BYTES)
        tick, objects, *lengths = _SIZES.unpack(sizes)
        if 8 * sum(lengths) > file_size:
            return None
        parts = [file.read(8 * length) for length in lengths]
        if not hmac.compare_digest(seal, _seal(identity, sizes, parts)):
            return None
        words, constants, numbers = (np.frombuffer(part, np.int64) for part in parts)
        return Snapshot(tick, Image(words, constants, objects), numbers)


def gathered(arrays: list[np.ndarray]) -> np.ndarray:
    """The bits of arrays of 64-bit numbers, one after another."""
    return np.concatenate([array.view(np.int64) for array in arrays])


def scatter(numbers: np.ndarray, arrays: list[np.ndarray]) -> None:
    start = 0
    for array in arrays:
        array.view(np.int64)[:] = numbers[start : start + len(array)]
        start += len(array)


def _seal(identity: str, sizes: bytes, parts: Sequence[Any]) -> bytes:
    seal = hmac.new(cache.users_key(), identity.encode() + b"\0" + sizes, "sha256")
    for part in parts:
        seal.update(part)
    return seal.digest()
