"""Gives a simulation of a plain model its own states of `random`, `numpy.random` and its module's generators."""

import random
from typing import Any

import numpy as np

from henad.kernels.shared_state import SharedState, uses_shared_generators
from henad.model.base import Model


class OwnGenerators:
    """Inside `with`, they go on from where this run left them. Outside, the caller's draws are as without the run."""

    def __init__(self, shared: SharedState, seed: int) -> None:
        self._generators = [each for each in shared.generators if not isinstance(each, random.SystemRandom)]
        self._depth = 0
        self._set_aside = list(map(_state_of, self._generators))
        shared.seed(seed)
        self._swap()

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth == 1:
            self._swap()

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._swap()

    def _swap(self) -> None:
        states, self._set_aside = self._set_aside, list(map(_state_of, self._generators))
        for generator, state in zip(self._generators, states, strict=True):
            _set_state(generator, state)


def own_generators(model: type[Model], seed: int | None) -> OwnGenerators | None:
    return OwnGenerators(SharedState(model), seed) if seed is not None and uses_shared_generators(model) else None


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if hasattr(generator, "getstate") else generator.get_state(legacy=False)


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif hasattr(generator, "setstate"):
        generator.setstate(state)
    else:
        generator.set_state(state)
