"""Genomes, and the draws that make and change them. The order of the draws is part of a search's results."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from henad.text import U64_MAX

if TYPE_CHECKING:
    from henad.plan.levels import Varied

# One number from 0 to 1 for each factor of the space.
Genome = tuple[float, ...]


class Generator:
    """The generator of sampled designs, on Python integers, which are quickest for one draw at a time."""

    def __init__(self, state: int) -> None:
        self._state = state

    def _word(self) -> int:
        state = self._state
        state ^= (state << 13) & U64_MAX
        state ^= state >> 7
        self._state = state = state ^ (state << 17) & U64_MAX
        return state >> 32

    def unit(self) -> float:
        return ((self._word() << 21) + (self._word() >> 11)) / 2**53

    def triangular(self) -> float:
        return (self.unit() + self.unit()) - 1

    def index(self, count: int) -> int:
        while True:
            index, low = divmod(self._word() * count, 2**32)
            if low >= 2**32 % count:
                return index


def reflect(gene: float) -> float:
    """Fold a gene back into 0 to 1."""
    folded = math.fmod(gene, 2)
    folded = folded + 2 if folded < 0 else folded
    return 2 - folded if folded > 1 else folded


class Breeder:
    def __init__(self, space: Sequence["Varied"], state: int) -> None:
        self._space = space
        self.generator = Generator(state)

    def random(self) -> Genome:
        return tuple(self.generator.unit() for _ in self._space)

    def crossed(self, first: Genome, second: Genome) -> Genome:
        return tuple(one if self.generator.unit() < 0.5 else other for one, other in zip(first, second, strict=True))

    def mutated(self, genome: Genome, rate: float, scale: float) -> Genome:
        draw, genes = self.generator, list(genome)
        for place, factor in enumerate(self._space):
            if draw.unit() < rate:
                genes[place] = reflect(genes[place] + scale * draw.triangular()) if factor.ordered else draw.unit()
        return tuple(genes)

    def config_key(self, genome: Genome) -> Hashable:
        """Equal for two genomes that decode to the same config."""
        return tuple(factor.key(gene) for factor, gene in zip(self._space, genome, strict=True))
