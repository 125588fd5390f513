"""Refuses a study in which one run reaches the next through a variable that a `@henad.python` helper changes."""

import itertools
from collections.abc import Callable

import numpy as np

from henad.errors import HenadError
from henad.kernels.shared_state import SharedState
from henad.loading.identity import reach_of
from henad.model.base import Model, is_built_in
from henad.plan.runs import Outcomes, Status

_MOST_REPEATS = 2


class HelperState:
    """A changed variable may be only a cache, so it is a repeated run that decides."""

    def __init__(self, model: type[Model]) -> None:
        self._shared = SharedState(model) if not is_built_in(model) and reach_of(model).helpers else None
        self._batches, self._repeats = itertools.count(1), itertools.count()

    def require_harmless(self, outcomes: Outcomes, repeat_first: Callable[[], Outcomes]) -> None:
        """Looks after batch 1, 2, 4 and so on, since the variables may be large."""
        if not (self._shared and len(outcomes) and next(self._batches).bit_count() == 1):
            return
        try:
            name = self._shared.changed_variable()
        except RuntimeError:  # another lane changed it during the look
            name = "a variable"
        if not name or next(self._repeats) >= _MOST_REPEATS:
            return
        again = repeat_first()
        if not len(again) or Status.TIMED_OUT in (outcomes.status[0], again.status[0]):
            return
        pairs = ((getattr(outcomes, each)[0], getattr(again, each)[0]) for each in ("ticks", "reducers", "levels"))
        if not all(np.array_equal(first, second, equal_nan=True) for first, second in pairs):
            raise HenadError(
                f"a helper changed '{name}', and a run then came out differently when it was repeated. All runs share"
                " such a variable, so keep a run's state in the model's fields"
            )
