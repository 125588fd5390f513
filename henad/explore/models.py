"""The models that a command or a spec can name."""

import os
from collections.abc import Iterable
from pathlib import Path

from henad.model.sets import ModelSet
from henad.models import built_in_models


def available_models(files: Iterable[str | os.PathLike[str]] = (), offered: ModelSet | None = None) -> ModelSet:
    """The models in `files`, beside those `offered`: by default the built-in ones and those of installed packages."""
    models = built_in_models() if offered is None else offered
    distinct = {Path(file).resolve(): file for file in files}
    if not distinct:
        return models
    from henad.model.loading import load_models

    return models | load_models(*distinct.values())
