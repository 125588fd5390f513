"""The `rng` that a rule draws from. Python and compiled code run the same methods."""

import bisect
import math
import operator
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from henad.compiler.library.primitives import is_compiled, mismatch, type_name
from henad.compiler.marks import by_value, expanded
from henad.model import draws

if TYPE_CHECKING:
    from _typeshed import SupportsLenAndGetItem as Indexable

Item = TypeVar("Item")
_MASK = 2**64 - 1
# The multiplier of xorshift64*. It hides the generator's linearity, which shows in the state's low bits.
STAR = 0x2545F4914F6CDD1D
# Up to this mean, counts are drawn by inversion: one draw each, which keeps common random numbers aligned.
_SMALL_MEAN = 30.0
_NEGATIVE_WEIGHT, _NO_TOTAL = "a weight must be 0 or more", "the weights must have a finite sum above 0"


@by_value
class Rng:
    """A random stream that follows from the run's seed. A rule is given one, and never makes one."""

    _name_ = "rng"
    _states: Any
    _index: int

    def __init__(self, states: Any, index: int = 0) -> None:
        """Its state is `states[index]`. Compiled code holds that as a uint64, and Python as an int."""
        self._states, self._index = states, index

    @property
    @expanded
    def _state(self) -> Any:
        return self._states[self._index] if is_compiled() else int(self._states[self._index])

    @_state.setter
    @expanded
    def _state(self, value: Any) -> None:
        self._states[self._index] = value

    def _advance(self) -> Any:
        state = self._state
        state ^= (state << 13) & _MASK
        state ^= state >> 7
        self._state = state = state ^ (state << 17) & _MASK
        return state

    def next_bits(self) -> int:
        """Henad's draw of a 32-bit word."""
        return int(self._advance() >> 32)

    def next_index(self, count: int) -> int:
        """Henad's draw of an index below `count`, which is below 2**32."""
        self._state, index = draws.next_index(np.uint64(self._state), operator.index(count))
        return int(index)

    def next_float(self, high: Any = 1.0) -> np.float32:
        """Henad's draw of a float32 with 24 random bits, from 0 up to `high`."""
        return np.float32(np.int32(self.next_bits() >> 8)) * np.float32(2.0**-24) * np.float32(high)

    def random(self) -> float:
        """A float in [0, 1) with 53 random bits."""
        return int((self._advance() * STAR & _MASK) >> 11) * 2.0**-53

    def chance(self, probability: float) -> bool:
        """True with this probability."""
        return self.random() < probability

    def uniform(self, low: float, high: float) -> float:
        """A float from `low` up to `high`."""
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
        self._state, index = draws.next_wide_index(np.uint64(self._state), count)
        return int(index)

    def choice(self, options: "Indexable[Item]") -> Item:
        """One of the items, each as likely."""
        items: Indexable[Item] = options._for_one_read() if hasattr(options, "_for_one_read") else options
        count = len(items)
        if count == 0:
            raise IndexError("cannot choose from an empty sequence")
        return items[self.next_index(count)]

    def weighted(self, weights: Any) -> int:
        """An index into `weights`, with a chance in proportion to the weight there."""
        total = 0.0
        for weight in weights:
            if not weight >= 0:
                raise ValueError(_NEGATIVE_WEIGHT)
            total += weight
        if not 0 < total < math.inf:
            raise ValueError(_NO_TOTAL)
        left, chosen = self.random() * total, 0
        for index in range(len(weights)):
            if left >= 0 and weights[index] > 0:
                left, chosen = left - weights[index], index
        return chosen

    @expanded
    def sample(self, population: "Indexable[Item]", k: int, *, counts: Any = None) -> list[Item]:
        """`k` items from different places, in a random order. `counts` says how often each item is there."""
        items = _indexable(population)
        if counts is None:
            return [items[place] for place in self._distinct_below(len(items), k)]
        ends = _running_totals([operator.index(count) for count in counts], len(items))
        return [items[bisect.bisect(ends, place)] for place in self._distinct_below(ends[-1] if ends else 0, k)]

    def _distinct_below(self, size: int, count: int) -> list[int]:
        """The start of a shuffle of `range(size)`, which notes only the places that it has changed."""
        if not 0 <= count <= size:
            raise ValueError(f"cannot draw a sample of {count} from {size} items")
        drawn, moved = [], {0: 0}
        for place in range(count):
            other = place + self._below(size - place)
            drawn.append(moved.get(other, other))
            moved[other] = moved.get(place, place)
        return drawn

    @expanded
    def choices(
        self, population: "Indexable[Item]", weights: Any = None, *, cum_weights: Any = None, k: int = 1
    ) -> list[Item]:
        """`k` items, each drawn anew, with chances in proportion to `weights` or to the steps of `cum_weights`."""
        items = _indexable(population)
        if isinstance(weights, int):
            mismatch("choices() takes the number of items by name, as in k=3")
        if weights is not None and cum_weights is not None:
            raise TypeError("choices() takes weights or cum_weights, not both")
        if weights is None and cum_weights is None:
            return [self.choice(items) for _ in range(k)]
        steps = weights if cum_weights is None else (high - low for low, high in pairwise([0.0, *cum_weights]))
        ends = _running_totals([float(step) for step in steps], len(items))
        return [items[self._place_among(ends)] for _ in range(k)]

    def _place_among(self, ends: list[float]) -> int:
        if not (ends and 0 < ends[-1] < math.inf):
            raise ValueError(_NO_TOTAL)
        # Rounding can reach the very end, which belongs to the last weight above 0.
        point = self.random() * ends[-1]
        return bisect.bisect(ends, point) if point < ends[-1] else bisect.bisect_left(ends, point)

    def shuffle(self, items: Any) -> None:
        """Shuffle a list or a one-dimensional array in place."""
        for last in range(len(items) - 1, 0, -1):
            other = self.next_index(last + 1)
            items[last], items[other] = items[other], items[last]

    def normal(self, mean: float = 0.0, sd: float = 1.0) -> float:
        """A float from the normal distribution."""
        if sd < 0:
            raise ValueError("a standard deviation must be 0 or more")
        radius = math.sqrt(-2.0 * math.log(1.0 - self.random()))
        return mean + sd * radius * math.cos(2.0 * math.pi * self.random())

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """`normal`, by the name that it has in Python's `random`."""
        return self.normal(mu, sigma)

    def lognormal(self, mean: float = 0.0, sd: float = 1.0) -> float:
        """`mean` and `sd` are those of the result's logarithm."""
        return math.exp(self.normal(mean, sd))

    def exponential(self, mean: float = 1.0) -> float:
        """A waiting time with this mean, which is one over its rate."""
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
        """A float whose mean is `shape * scale`, by Marsaglia and Tsang's method."""
        if not (0 < shape < math.inf and scale >= 0):
            raise ValueError("a gamma needs a shape above 0 and a scale of 0 or more")
        boost = math.exp(-self.exponential(1.0) / shape) if shape < 1 else 1.0
        centre = (shape + 1.0 if shape < 1 else shape) - 1.0 / 3.0
        while True:
            deviate = self.normal(0.0, 1.0)
            root = 1.0 + deviate / math.sqrt(9.0 * centre)
            cube = root * root * root
            if cube > 0:
                uniform, square = 1.0 - self.random(), deviate * deviate
                # The squeeze spares most draws two logarithms. Its margin leaves them all that rounding could decide.
                is_squeezed = uniform < 1.0 - 0.0331 * square * square - 1e-12 * centre
                if is_squeezed or math.log(uniform) < square / 2 + centre * (1.0 - cube + math.log(cube)):
                    return centre * cube * boost * scale

    def beta(self, a: float, b: float) -> float:
        """A float from 0 to 1, whose mean is `a / (a + b)`."""
        first, second = self.gamma(float(a), 1.0), self.gamma(float(b), 1.0)
        if first + second == 0:  # both underflowed, which only tiny shapes do
            return 1.0 if self.random() < a / (a + b) else 0.0
        return first / (first + second)

    def binomial(self, trials: int, probability: float) -> int:
        """The number of successes in these trials."""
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
        """A count of independent events with this mean."""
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

    def negative_binomial(self, n: float, p: float) -> int:
        """The number of failures before success number `n`, which need not be whole. Its mean is `n * (1 - p) / p`."""
        if not (0 < n < math.inf and 0 < p <= 1):
            raise ValueError("a negative binomial needs n above 0, and p above 0 and at most 1")
        return self.poisson(self.gamma(float(n), (1.0 - p) / p))


@expanded
def _indexable(population: Any) -> Any:
    if isinstance(population, dict | set | frozenset) or not hasattr(population, "__getitem__"):
        mismatch(f"cannot draw from {type_name(population)}; make a list of it, with sorted(...) for a set")
    return population._for_indexing() if hasattr(population, "_for_indexing") else population


def _running_totals(weights: list[Any], size: int) -> list[Any]:
    if len(weights) != size:
        raise ValueError(f"there are {size} items, but {len(weights)} weights or counts")
    if not all(weight >= 0 for weight in weights):
        raise ValueError(_NEGATIVE_WEIGHT)
    return list(accumulate(weights))
