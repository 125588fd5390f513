"""A state as words without addresses, from which any state of the same program can go on.

The words are the state's scalars, then each column after its size, then each object after three words of its header.
A reference is the object's number from 1, or else minus the number of an entry in the image's table of constants.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Image:
    words: np.ndarray
    constants: np.ndarray  # their places
    objects: int

    @property
    def nbytes(self) -> int:
        return self.words.nbytes + self.constants.nbytes
