"""The copies of a study's inputs that its directory keeps: a user's model, and points that a library drew."""

from pathlib import Path, PurePosixPath

from henad.durable import replacing
from henad.errors import HenadError
from henad.plan.spec import Spec
from henad.store.files import DESIGN, MODEL_FOLDER
from henad.store.manifest import Manifest


def model_folder(directory: Path, manifest: Manifest, digest: str | None = None) -> Path:
    """Where the model is kept. An edit that was accepted as harmless has a folder beside the original's."""
    return directory / (MODEL_FOLDER if digest in (None, manifest.digest) else f"{MODEL_FOLDER}-{str(digest)[:12]}")


def inside(folder: Path, name: str) -> Path:
    """The file `name` below `folder`, by no way that could lead out of the result directory."""
    parts = PurePosixPath(name).parts
    if not parts or name.startswith("/") or ".." in parts:
        raise HenadError(f"'{name}' leads outside '{folder}'")
    for depth in range(len(parts) + 1):
        if folder.joinpath(*parts[:depth]).is_symlink():
            raise HenadError(f"'{folder.joinpath(*parts[:depth])}' is a symbolic link, which is not followed")
    return folder.joinpath(*parts)


def input_files(
    directory: Path, manifest: Manifest, spec: Spec, model_files: dict[str, bytes], digest: str | None
) -> dict[Path, bytes]:
    files = {inside(model_folder(directory, manifest, digest), name): content for name, content in model_files.items()}
    for block in spec.block:
        if block.design == "sobol":
            files[directory / DESIGN] = (block.table_text or "").encode()
    return files


def stored_model_files(directory: Path, manifest: Manifest) -> dict[str, bytes]:
    folder = model_folder(directory, manifest)
    if not manifest.digest or folder.is_symlink():
        return {}
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name: inside(folder, name).read_bytes() for name in names if "__pycache__" not in name}


def require_free(files: dict[Path, bytes]) -> None:
    """For a directory without results, where a file of one of these names is the user's own."""
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise HenadError(f"'{path}' is in the way: the results keep a copy of an input under that name")


def keep(files: dict[Path, bytes]) -> None:
    """A copy that is there already stays, since the first runs came from it."""
    for path, content in files.items():
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(content)
