"""The trajectories of a Morris design. They are whole numbers from our own generator, so every machine has the same."""

from collections.abc import Sequence

import numpy as np

from henad.plan.levels import Levels, Varied
from henad.plan.seeds import generator_start
from henad.search.genes import Generator

DEFAULT_LEVELS = 4


def trajectories(factors: int, levels: int, samples: int, seed: int) -> np.ndarray:
    """Levels `[trajectory, config, factor]`. Each factor moves once, by half of the levels, in a random order.

    More `samples` only add trajectories, so the runs of a smaller design can be reused.
    """
    draw = Generator(generator_start(seed))
    starts, turns = np.empty((2, samples, 1, factors), np.int32)
    for trajectory in range(samples):
        order = list(range(factors))
        for last in range(factors - 1, 0, -1):
            other = draw.index(last + 1)
            order[last], order[other] = order[other], order[last]
        starts[trajectory], turns[trajectory] = [draw.index(levels) for _ in order], order
    has_moved = np.arange(factors + 1)[:, None] > turns
    return np.where(has_moved, (starts + levels // 2) % levels, starts)


def grid_shares(factor: Varied, levels: int) -> np.ndarray:
    """How far along the factor each level lies. With few values, that is where the one that it is given lies."""
    shares = np.arange(levels) / (levels - 1)
    if isinstance(factor.levels, Levels) and factor.levels.count > 1:
        return factor.positions(shares) / (factor.levels.count - 1.0)
    return shares


def morris_design(
    levels: int, unbounded: Sequence[bool], factors: Sequence[Varied], samples: int, seed: int
) -> list[np.ndarray]:
    """Each factor's value in each config. A distribution has no ends, so its levels are the middles of equal shares."""
    grid, positions = np.arange(levels), trajectories(len(factors), levels, samples, seed).reshape(-1, len(factors))
    return [
        factor.decode((grid + 0.5) / levels if is_unbounded else grid / (levels - 1))[own]
        for factor, is_unbounded, own in zip(factors, unbounded, positions.T, strict=True)
    ]
