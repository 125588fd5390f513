"""The `rng` that a rule draws from. Python and compiled code run the same methods."""

import math
import operator
from typing import Any

import numpy as np

from henad.compiler.library.primitives import is_compiled
from henad.compiler.marks import by_value, expanded
from henad.model import draws

_MASK = 2**64 - 1
# The multiplier of xorshift64*. It hides the generator's linearity, which shows in the state's low bits.
STAR = 0x2545F4914F6CDD1D
_INT64_MAX = 2**63 - 1
# Up to this mean, counts are drawn by inversion: one draw each, which keeps common random numbers aligned.
_SMALL_MEAN = 30.0


@by_value
class Rng:
    """A random stream, whose state is `states[index]`. Compiled code holds that as a uint64, and Python as an int."""

    _name_ = "rng"
    _states: Any
    _index: int

    def __init__(self, states: Any, index: int = 0) -> None:
        self._states, self._index = states, index

    @property
    @expanded
    def state(self) -> Any:
        return self._states[self._index] if is_compiled() else int(self._states[self._index])

    @state.setter
    @expanded
    def state(self, value: Any) -> None:
        self._states[self._index] = value

    def _advance(self) -> Any:
        state = self.state
        state ^= (state << 13) & _MASK
        state ^= state >> 7
        self.state = state = state ^ (state << 17) & _MASK
        return state

    def next_bits(self) -> int:
        """Henad's draw of a 32-bit word."""
        return int(self._advance() >> 32)

    def next_index(self, count: int) -> int:
        """Henad's draw of an index below `count`, which is below 2**32."""
        self.state, index = draws.next_index(np.uint64(self.state), operator.index(count))
        return int(index)

    def next_float(self, high: Any = 1.0) -> np.float32:
        """Henad's draw of a float32 with 24 random bits, from 0 up to `high`."""
        return np.float32(np.int32(self.next_bits() >> 8)) * np.float32(2.0**-24) * np.float32(high)

    def random(self) -> float:
        """A float in [0, 1) with 53 random bits."""
        return int((self._advance() * STAR & _MASK) >> 11) * 2.0**-53

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def randrange(self, start: int, stop: int | None = None) -> int:
        """A whole number from `range(start)` or `range(start, stop)`."""
        if stop is None:
            return self._below(start)
        return start + self._below(stop - start)

    def randint(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return low + self._below(high - low + 1)

    def _below(self, count: int) -> int:
        count = operator.index(count)
        if count <= 0:
            raise ValueError("cannot draw from an empty range")
        if count >> 32 == 0:
            return self.next_index(count)
        while True:
            wide = (self.next_bits() >> 1 << 32) | self.next_bits()
            if wide - wide % count <= _INT64_MAX - count + 1:
                return wide % count

    def choice(self, options: Any) -> Any:
        count = len(options)
        if count == 0:
            raise IndexError("cannot choose from an empty sequence")
        return options[self.next_index(count)]

    def weighted(self, weights: Any) -> int:
        """An index into `weights`, with a chance in proportion to the weight there."""
        total = 0.0
        for weight in weights:
            if not weight >= 0:
                raise ValueError("a weight must be 0 or more")
            total += weight
        if not 0 < total < math.inf:
            raise ValueError("the weights must have a finite sum above 0")
        left, chosen = self.random() * total, 0
        for index in range(len(weights)):
            if left >= 0 and weights[index] > 0:
                left, chosen = left - weights[index], index
        return chosen

    def shuffle(self, items: Any) -> None:
        """Shuffle a list or a one-dimensional array in place."""
        for last in range(len(items) - 1, 0, -1):
            other = self.next_index(last + 1)
            items[last], items[other] = items[other], items[last]

    def normal(self, mean: float = 0.0, sd: float = 1.0) -> float:
        if sd < 0:
            raise ValueError("a standard deviation must be 0 or more")
        radius = math.sqrt(-2.0 * math.log(1.0 - self.random()))
        return mean + sd * radius * math.cos(2.0 * math.pi * self.random())

    def lognormal(self, mean: float = 0.0, sd: float = 1.0) -> float:
        """`mean` and `sd` are those of the result's logarithm."""
        return math.exp(self.normal(mean, sd))

    def exponential(self, mean: float = 1.0) -> float:
        if mean < 0:
            raise ValueError("an exponential's mean must be 0 or more")
        return mean * abs(math.log(1.0 - self.random()))

    def geometric(self, probability: float) -> int:
        """The number of trials up to and including the first success."""
        if not 0 < probability <= 1:
            raise ValueError("a geometric's probability must be above 0 and at most 1")
        waited = self.exponential(1.0)
        return 1 if probability == 1 else 1 + int(min(waited / -math.log1p(-probability), 2.0**62))

    def gamma(self, shape: float, scale: float = 1.0) -> float:
        """By Marsaglia and Tsang's method."""
        if not (0 < shape < math.inf and scale >= 0):
            raise ValueError("a gamma needs a shape above 0 and a scale of 0 or more")
        boost = math.exp(-self.exponential(1.0) / shape) if shape < 1 else 1.0
        centre = (shape + 1.0 if shape < 1 else shape) - 1.0 / 3.0
        while True:
            deviate = self.normal(0.0, 1.0)
            root = 1.0 + deviate / math.sqrt(9.0 * centre)
            cube = root * root * root
            if cube > 0 and -self.exponential(1.0) < deviate * deviate / 2 + centre * (1.0 - cube + math.log(cube)):
                return centre * cube * boost * scale

    def beta(self, a: float, b: float) -> float:
        first, second = self.gamma(float(a), 1.0), self.gamma(float(b), 1.0)
        if first + second == 0:  # both underflowed, which only tiny shapes do
            return 1.0 if self.random() < a / (a + b) else 0.0
        return first / (first + second)

    def binomial(self, trials: int, probability: float) -> int:
        if trials < 0 or not 0 <= probability <= 1:
            raise ValueError("a binomial needs 0 or more trials and a probability from 0 to 1")
        successes, left, chance = 0, trials, float(probability)
        while left * min(chance, 1.0 - chance) > _SMALL_MEAN:
            # The median of the trials' uniforms settles half of them at once.
            rank = left // 2 + 1
            median = self.beta(float(rank), float(left + 1 - rank))
            if median >= chance:
                left, chance = rank - 1, chance / median
            else:
                successes, left, chance = successes + rank, left - rank, (chance - median) / (1.0 - median)
        rare = min(chance, 1.0 - chance)
        count, mass, rest = 0, math.exp(left * math.log1p(-rare)), self.random()
        while rest >= mass > 0 and count < left:
            rest -= mass
            mass *= rare / (1.0 - rare) * (left - count) / (count + 1)
            count += 1
        return successes + (count if rare == chance else left - count)

    def poisson(self, mean: float) -> int:
        if not 0 <= mean < 2.0**62:
            raise ValueError("a Poisson mean must be finite and 0 or more")
        arrivals, left = 0, float(mean)
        while left > _SMALL_MEAN:
            # The time of one late arrival settles all those before it.
            rank = int(0.875 * left)
            time = self.gamma(float(rank), 1.0)
            if time >= left:
                return arrivals + self.binomial(rank - 1, left / time)
            arrivals, left = arrivals + rank, left - time
        count, mass, rest = 0, math.exp(-left), self.random()
        while rest >= mass > 0:
            count += 1
            rest -= mass
            mass *= left / count
        return arrivals + count
