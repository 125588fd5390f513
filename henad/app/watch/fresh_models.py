"""Starts each run of a plain model from the model as it was loaded, as a study's new process does."""

import weakref

from henad.kernels.model_files import load_again
from henad.kernels.shared_state import SharedState
from henad.loading.files import loaded_from
from henad.model.base import Model


class FreshModels:
    """A model is loaded again only if a run has changed it, so that what it has cached usually stays."""

    def __init__(self) -> None:
        self._used: weakref.WeakSet[type[Model]] = weakref.WeakSet()
        self._latest: tuple[type[Model], SharedState] | None = None

    def for_a_run(self, model: type[Model]) -> tuple[type[Model], str]:
        """The class to run, and a remark if it cannot be put back as it was. No run of `model` may be stepping."""
        if not model._holds_gil_:
            return model, ""
        if self._latest and self._latest[0] is model:
            if not (changed := self._latest[1].changed_variable()):
                return model, ""
            if not loaded_from(model):
                return model, f"'{changed}' has changed since the first run, and stays so. Keep a run's state in self."
        if model in self._used and loaded_from(model):
            model = load_again(model)
        self._used.add(model)
        self._latest = model, SharedState(model)
        return model, ""
