"""The generators that outlive a plain model's run: `random`, `numpy.random` and those at the top of its modules."""

import random
from typing import Any

import numpy as np

from henad.loading.fingerprint import Fingerprint, generators_reached
from henad.loading.identity import model_fingerprint
from henad.model.base import Model
from henad.model.data import DataFile


class SharedGenerators:
    """What a cached function draws outlives the run.

    So a generator that only such functions use keeps its own seed, and one that they share with the runs is watched
    like a variable.

    Attributes:
        seeded: Those that `seed` sets.
        unwatched: The ids of those whose draws leave nothing behind for the next run.
    """

    def __init__(self, model: type[Model], reached: Fingerprint) -> None:
        own, self.unwatched = reached.generators, set(map(id, reached.generators))
        if reached.generators and reached.cached:
            own = generators_reached([model], set(reached.followed) - set(reached.cached))
            of_cached = generators_reached(reached.cached, set(reached.followed))
            self.unwatched -= set(map(id, own)) & set(map(id, of_cached))
        self.seeded: list[Any] = [random, np.random, *own]
        for each in reached.followed:
            if isinstance(each, DataFile):
                each.read()  # or its parser could take a run's draws

    def seed(self, seed: int) -> None:
        """Make each generator follow a run's seed. Forked processes would otherwise all draw the same numbers."""
        words = np.random.SeedSequence(seed).generate_state(4 * len(self.seeded)).reshape(-1, 4)
        for generator, own in zip(self.seeded, words, strict=True):
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(own).state
            else:
                generator.seed(own.tobytes() if generator is random or isinstance(generator, random.Random) else own)


def shared_generators(model: type[Model]) -> SharedGenerators | None:
    """None unless it is a plain model that names one."""
    reached = model_fingerprint(model, model._snapshot_) if model._holds_gil_ else None
    return SharedGenerators(model, reached) if reached and reached.generators else None


class OwnGenerators:
    """One simulation's states of them, which hold inside `with`. Outside, the caller draws as without the run."""

    def __init__(self, shared: SharedGenerators, seed: int) -> None:
        self._generators = [each for each in shared.seeded if not isinstance(each, random.SystemRandom)]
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
