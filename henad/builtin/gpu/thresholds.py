"""Chances as integers. A device need not round a power or a quotient as the CPU does, so shaders only compare."""

import numpy as np


def word_threshold(chance: np.ndarray) -> np.ndarray:
    """A 32-bit word is below this with the given chance."""
    return np.minimum(chance.astype(np.float64) * 2.0**32, 2.0**32 - 1).astype(np.uint32)


def float_threshold(chance: np.ndarray) -> np.ndarray:
    """`next_float(1) < chance` holds just when the word's top 24 bits are below this."""
    return np.ceil(chance.astype(np.float64) * 2.0**24).astype(np.uint32)
