"""What a plain model's runs would share if they followed each other in one process."""

import random
import time

import numpy as np

from henad.model.base import Model
from henad.model.data import DataFile
from henad.model.identity import model_fingerprint
from henad.model.rules.reach import Fingerprint

# Looking for a change may take this long after any run. A dearer look gets a tenth of the time.
_CHEAP_S, _SHARE = 0.02, 0.1


class SharedState:
    """The global generators, and the variables, class attributes and parsed data that the model's code reaches."""

    def __init__(self, model: type[Model]) -> None:
        self._model, self._next_look = model, 0.0
        fingerprint = self._fingerprint()
        self._digest, self._generators = fingerprint.hexdigest(), fingerprint.generators

    def _fingerprint(self) -> Fingerprint:
        fingerprint = model_fingerprint(self._model, self._model._snapshot)
        parsed = [file.read() for file in fingerprint.followed if isinstance(file, DataFile)]
        fingerprint.add([value for value in parsed if not isinstance(value, np.ndarray)])  # those are read-only
        return fingerprint

    def seed(self, seed: int) -> None:
        """Make each generator follow a run's seed. Forked processes would otherwise all draw the same numbers."""
        generators = [random, np.random, *self._generators]
        for generator, own in zip(generators, np.random.SeedSequence(seed).spawn(len(generators)), strict=True):
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(own).state
            elif generator is random or isinstance(generator, random.Random):
                generator.seed(own.generate_state(4).tobytes())
            else:
                generator.seed(own.generate_state(4))

    def has_changed(self) -> bool:
        if (began := time.monotonic()) < self._next_look:
            return False
        changed = self._fingerprint().hexdigest() != self._digest
        if (cost := time.monotonic() - began) > _CHEAP_S:
            self._next_look = began + cost / _SHARE
        return changed
