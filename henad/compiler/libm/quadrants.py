"""Takes whole quarter turns out of an angle.

No double is nearer than 2**-61 to a multiple of π/2, so a remainder that is good to 2**-119 keeps 58 bits.
"""

import numpy as np

from henad.compiler.libm.constants import PI, as_pair, pieces
from henad.compiler.libm.floats import decomposed, nearest_whole
from henad.compiler.libm.pairs import Pair, exact_sum, plus_small
from henad.compiler.library.primitives import cast, rarely, select
from henad.compiler.marks import rare

UNCHECKED = True

HALF_PI = as_pair(PI / 2)
_HALF_PI_PIECES, _INVERSE_HALF_PI = pieces(PI / 2, 32, 53, 86), float(2 / PI)
# The bits of 2/π after the point. In two tuples, since only a loop over a short one is unrolled.
_WORDS = tuple(np.uint64(int(2 ** (64 * place + 1) / PI) % 2**64) for place in range(1, 20))
_WORD_GROUPS = _WORDS[:10], _WORDS[10:]


def reduced(angle: float) -> tuple[int, Pair]:
    """For a finite angle from 0 up: the nearest count of quarter turns, right in its last two bits, and the rest."""
    if rarely(angle > 2.0**20):
        return _reduced_from_huge(angle)
    turns = nearest_whole(angle * _INVERSE_HALF_PI)
    exact = angle - turns * _HALF_PI_PIECES[0] - turns * _HALF_PI_PIECES[1]  # below 1, and ends at the 53rd place
    return cast(turns, int), plus_small(exact_sum(exact, -turns * _HALF_PI_PIECES[2]), -turns * _HALF_PI_PIECES[3])


def _word(place: int) -> np.uint64:
    """The 64 bits of 2/π that end at the binary place `64 * place`."""
    found, passed = cast(0, np.uint64), 0
    for group in _WORD_GROUPS:
        for word in group:
            passed += 1
            found = select(place == passed, word, found)
    return found


def _upper_product(one: np.uint64, other: np.uint64) -> np.uint64:
    """The upper 64 bits of 128."""
    mask = 2**32 - 1
    middle = (one >> 32) * (other & mask) + ((one & mask) * (other & mask) >> 32)
    return (one >> 32) * (other >> 32) + (middle >> 32) + (((one & mask) * (other >> 32) + (middle & mask)) >> 32)


@rare
def _reduced_from_huge(angle: float) -> tuple[int, Pair]:
    """Multiplies by 192 bits of 2/π. Those before them add only whole turns, and those after too little to matter."""
    integer, exponent = decomposed(angle)
    mantissa, last_place = cast(integer, np.uint64), exponent + 190
    place, shift = (last_place >> 6) + 1, last_place & 63
    upper = lower = carry = previous = cast(0, np.uint64)
    # From the least word up. The first pass only fetches `previous`.
    step = 0
    while step < 4:
        word = _word(place - step)
        if step > 0:
            window = word << shift | previous >> 1 >> (63 - shift)
            upper, lower = mantissa * window + carry, upper
            carry = _upper_product(mantissa, window) + cast(upper < carry, np.uint64)
        previous, step = word, step + 1
    # Two bits count quarter turns. The other 126 are a signed fraction of one, taken 52 at a time.
    first = cast(cast(upper << 2, int) >> 12, float) * 2.0**-52
    second = cast(cast((upper & 1023) << 42 | lower >> 22, int), float) * 2.0**-104
    third = cast(cast(lower & (2**22 - 1), int), float) * 2.0**-126
    return cast((upper + 2**61) >> 62, int), plus_small(exact_sum(first, second), third) * HALF_PI
