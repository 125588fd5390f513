"""Finds the model that a result directory was computed with. The directory's own copy runs only if it is trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from henad.engine.opening import gpu_maths
from henad.errors import HenadError
from henad.explore.models import available_models
from henad.explore.workload import build_for
from henad.kernels.model_files import load_models
from henad.loading.identity import data_files
from henad.loading.sets import ModelSet
from henad.model.base import Build, Model, schema_of
from henad.model.misplaced import tolerating_misplaced
from henad.model.schema import Backend
from henad.plan.hashes import schema_hash
from henad.store.builds import digest_in
from henad.store.differences import maths_difference
from henad.store.inputs import inside, model_folder, stored_model_files
from henad.store.manifest import Manifest
from henad.text import hex_text


@dataclass(frozen=True)
class ModelChoice:
    """Where the user allows a directory's model to come from, besides the built-in and installed ones.

    Without a `device`, a rule runs on the CPU, unless its runs have a GPU's maths.
    """

    files: Sequence[Path] = ()
    trust_stored: bool = False
    offered: ModelSet | None = None
    device: Backend | None = None


def model_of(directory: Path, manifest: Manifest, choice: ModelChoice) -> tuple[type[Model], Sequence[Path]]:
    """The model, checked against the recorded digest, and the files that were loaded for it."""
    id, files = manifest.model.id, choice.files
    stored = manifest.extensions.model_file if manifest.extensions else None
    with tolerating_misplaced():
        if choice.trust_stored and stored and not files:
            stored_model_files(directory, manifest)  # refuses links, which an import would follow
            files = [inside(model_folder(directory, manifest), stored)]
            models = load_models(*files)
        else:
            models = available_models(files, choice.offered)
    ways = "Give its file with --models" + (
        ", or allow the directory's copy with --trust-stored-model" if stored else ""
    )
    if manifest.digest and not stored:
        ways = "It was defined in a notebook, and the directory keeps no copy of it"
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


def build_of(directory: Path, manifest: Manifest, model: type[Model], choice: ModelChoice) -> Build:
    """Raises `HenadError` if the chosen device would not give the directory's numbers."""
    spec = manifest.full_spec()
    spec.execution.device = choice.device or spec.execution.device
    build = build_for(model, spec)
    if difference := maths_difference(manifest.gpu_maths, list(gpu_maths(model, build))):
        raise HenadError(f"'{directory}' cannot be computed on the {build.device.upper()}: {difference}")
    return build
