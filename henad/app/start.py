"""What the app opens on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from henad.errors import HenadError
from henad.explore.models import available_models
from henad.model.schema import Backend
from henad.store.files import MANIFEST


@dataclass(frozen=True)
class Start:
    """At most one of `model`, `spec` and `directory` is set.

    Attributes:
        model: A model's id, or the path of its file.
        files: Those of `--models`.
    """

    model: str | Path | None = None
    spec: Path | None = None
    directory: Path | None = None
    files: Sequence[Path] = ()
    device: Backend | None = None

    @property
    def given(self) -> list[Path]:
        return [path for path in (self.model, self.spec, self.directory, *self.files) if isinstance(path, Path)]


def start_at(target: str | None, files: Sequence[Path], device: Backend | None) -> Start:
    """Checks the command's arguments."""
    models = available_models(files)
    files = [file.resolve() for file in files]
    if target is None:
        return Start(files=files, device=device)
    path = Path(target).resolve()
    if (path / MANIFEST).is_file():
        return Start(directory=path, files=files, device=device)
    if path.is_file() and path.suffix == ".py":
        return Start(model=path, files=files, device=device)
    if path.is_file() and path.suffix == ".toml":
        return Start(spec=path, files=files, device=device)
    if target not in models and path.exists():
        raise HenadError(f"'{target}' is not a model's .py file, a spec's .toml file or a result directory")
    models.named(target)
    return Start(model=target, files=files, device=device)
