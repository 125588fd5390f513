"""Finds the model that a result directory was computed with. The directory's own copy runs only if it is trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from henad.errors import HenadError
from henad.explore.models import available_models
from henad.kernels.model_files import load_models
from henad.loading.identity import data_files
from henad.loading.sets import ModelSet
from henad.model.base import Model, schema_of
from henad.plan.hashes import schema_hash
from henad.store.builds import digest_in
from henad.store.inputs import inside, model_folder, stored_model_files
from henad.store.manifest import Manifest
from henad.text import hex_text


@dataclass(frozen=True)
class ModelChoice:
    """Where the user allows a directory's model to come from, besides the built-in and installed ones."""

    files: Sequence[Path] = ()
    trust_stored: bool = False
    offered: ModelSet | None = None


def model_of(directory: Path, manifest: Manifest, choice: ModelChoice) -> tuple[type[Model], Sequence[Path]]:
    """The model, checked against the recorded digest, and the files that were loaded for it."""
    id, files = manifest.model.id, choice.files
    stored = manifest.extensions.model_file if manifest.extensions else None
    if choice.trust_stored and stored and not files:
        stored_model_files(directory, manifest)  # refuses links, which an import would follow
        files = [inside(model_folder(directory, manifest), stored)]
        models = load_models(*files)
    else:
        models = available_models(files, choice.offered)
    ways = "Give its file with --models" + (
        ", or allow the directory's copy with --trust-stored-model" if stored else ""
    )
    if id not in models:
        raise HenadError(f"'{directory}' was computed with the model '{id}', which is not installed. {ways}")
    model = models[id]
    if (
        digest_in(manifest, model) != manifest.digest
        or hex_text(schema_hash(schema_of(model))) != manifest.model.schema_hash
    ):
        raise HenadError(
            f"this model '{id}' is not the one that '{directory}' was computed with: its digest differs. {ways}"
        )
    for file in data_files(model):
        file.settle_doubts()
    return model, files
