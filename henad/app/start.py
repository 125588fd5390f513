"""What the app opens on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from henad.errors import HenadError, unknown
from henad.explore.models import available_models
from henad.model.schema import Backend
from henad.plan.spec import read_bare_spec
from henad.store.files import MANIFEST
from henad.store.manifest import read_manifest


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
    """Checks the command's arguments. The page shows the mistakes of a file to watch, until they are mended."""
    models = available_models(files)
    files = tuple(file.expanduser().resolve() for file in files)
    if target is None:
        return Start(files=files, device=device)
    path = Path(target).expanduser()
    if (path / MANIFEST).is_file():  # before a model's id, since `sir` may well hold a study of sir
        read_manifest(path)
        return Start(directory=path.resolve(), files=files, device=device)
    if target in list(models):
        return Start(model=target, files=files, device=device)
    if not path.exists():
        as_id = "" if path.suffix or len(path.parts) > 1 else f": {unknown('model', target, models)}"
        raise HenadError(f"there is no file or folder '{target}'{as_id}")
    if path.is_dir():
        raise HenadError(f"'{target}' is not a result directory: it has no {MANIFEST}")
    if path.suffix.lower() == ".py":
        return Start(model=path.resolve(), files=files, device=device)
    if path.suffix.lower() == ".toml":
        read_bare_spec(path)
        return Start(spec=path.resolve(), files=files, device=device)
    raise HenadError(f"'{target}' is neither a model's .py file nor a spec's .toml file")
