"""The models that a command or a spec can name."""

import os
from collections.abc import Iterable

from henad.builtin import built_in_models
from henad.kernels.model_files import load_models
from henad.loading.files import installed_models
from henad.loading.sets import ModelSet


def available_models(files: Iterable[str | os.PathLike[str]] = (), offered: ModelSet | None = None) -> ModelSet:
    """The models in `files`, beside those `offered`: by default the built-in ones and those of installed packages."""
    models = built_in_models() | installed_models() if offered is None else offered
    return models | load_models(*files)
