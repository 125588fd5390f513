"""What makes a user's model the one it is: its source, the constants that it captures and its data files."""

import functools
import hashlib
import sys
import types
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from henad.errors import ModelError
from henad.loading.fingerprint import Fingerprint, generators_reached, names_used
from henad.loading.function_text import code_texts, portable_text
from henad.loading.literals import literal_values
from henad.loading.references import code_text
from henad.model.agent_model import AgentModel
from henad.model.authors import is_authors, module_of
from henad.model.base import Model, is_built_in
from henad.model.data import Data, InputFile, plain_text
from henad.model.labels import without_labels
from henad.model.source_files import SourceFiles, is_installed
from henad.model.structure import Structure


@dataclass(frozen=True)
class Sources:
    """A model's file, the local modules that it imports and its data files, by relative path."""

    entry: str
    files: dict[str, bytes]


@dataclass(frozen=True)
class Reach:
    """What a model's code reaches, as a `Fingerprint` has found it."""

    followed: list[Any]
    named_modules: set[str]
    helpers: list[Any]

    @staticmethod
    def of(fingerprint: Fingerprint) -> "Reach":
        return Reach(fingerprint.followed, fingerprint.named_modules, fingerprint.helpers)


def reach_of(model: type[Model]) -> Reach:
    """One that came from a file is not hashed again, which takes long if it has large constants."""
    return vars(model).get("_reach_") or Reach.of(model_fingerprint(model, model._snapshot_))


def model_digest(model: type[Model]) -> str | None:
    """Identifies the code and data behind a user's model. None for a built-in one, whose results are fixed."""
    if is_built_in(model):
        return None
    if frozen := vars(model).get("_digest_"):
        return str(frozen)
    return present_digest(model)


def present_digest(model: type[Model]) -> str:
    """With its variables as they are now, even if its digest is frozen."""
    return _digest(model, as_of_0_2=False)


def digest_of_0_2(model: type[Model]) -> str:
    """What version 0.2 recorded for a user's model. For most it is their digest still."""
    return _digest(model, as_of_0_2=True)


def _digest(model: type[Model], fingerprint: Fingerprint | None = None, *, as_of_0_2: bool) -> str:
    digest, marks = _digest_of_code(model, model._snapshot_, fingerprint, as_of_0_2=as_of_0_2), _marks(model)
    return hashlib.sha256(repr((digest, marks)).encode()).hexdigest() if marks else digest


def freeze_digest(model: type[Model]) -> None:
    """For a model whose constants nobody can edit. Its own runs may still change its module's variables."""
    if is_built_in(model) or "_digest_" in vars(model):
        model._digest_ = model_digest(model)
        return
    fingerprint = model_fingerprint(model, model._snapshot_)
    model._digest_, model._reach_ = _digest(model, fingerprint, as_of_0_2=False), Reach.of(fingerprint)


def _marks(model: type[Model]) -> list[Any]:
    if not issubclass(model, AgentModel):
        return []
    structure = Structure(model)
    return structure.digest_marks() + ["hasattr"] * (len(structure.kinds) > 1 and "hasattr" in names_used(model))


def _digest_of_code(
    model: type, snapshot: SourceFiles | None, fingerprint: Fingerprint | None = None, *, as_of_0_2: bool
) -> str:
    fingerprint = fingerprint or model_fingerprint(model, snapshot, as_of_0_2=as_of_0_2)
    if fingerprint.generators and fingerprint.cached:
        # Each run seeds the generators that it draws from, but not those that only cached functions use.
        seeded = generators_reached([model], set(fingerprint.followed) - set(fingerprint.cached))
        stateful = set(map(id, fingerprint.generators)) - set(map(id, seeded))
        fingerprint = model_fingerprint(model, snapshot, stateful=stateful, as_of_0_2=as_of_0_2)
    if snapshot and not snapshot.is_from_notebook:
        for name in sorted(snapshot.files, key=lambda name: (name != snapshot.entry, name)):
            fingerprint.add("" if name == snapshot.entry else name, plain_text(without_labels(snapshot.files[name])))
    return fingerprint.hexdigest()


def model_sources(model: type[Model]) -> Sources | None:
    """What a result directory keeps of a user's model, so that it can be run again. None if it has no file."""
    snapshot = None if is_built_in(model) else model._snapshot_
    if snapshot is None:
        return None
    # The copy loads only if each file that it declares exists. Those of its other models are left empty.
    declared = (InputFile.kept_by_declarer.get(snapshot.root / name, ()) for name in snapshot.files)
    kept = {path: b"" for paths in declared for path in sorted(paths)}
    kept |= {file.kept_path: file.content for file in data_files(model)}
    inside = (path for path in kept if path.is_relative_to(snapshot.root))
    files = {path.relative_to(snapshot.root).as_posix(): kept[path] for path in inside}
    return Sources(snapshot.entry, snapshot.files | files)


def data_files(model: type[Model]) -> list[InputFile]:
    followed = [] if is_built_in(model) else reach_of(model).followed
    return [file for value in followed if isinstance(value, Data) for file in value.files]


def model_fingerprint(
    model: type, snapshot: SourceFiles | None, *, stateful: Collection[int] = (), as_of_0_2: bool = False
) -> Fingerprint:
    """Follows the author's own code, wherever it lies, but not installed libraries."""
    if snapshot and snapshot.is_from_notebook:  # which counts as its cells did
        snapshot = None
    held = {str(snapshot.root / name): source for name, source in snapshot.files.items()} if snapshot else {}

    def follows(value: Any) -> bool:
        if not is_authors(value) or module_of(value).startswith("henad."):
            return False
        module_file = getattr(sys.modules.get(module_of(value)), "__file__", None) or ""
        file = value.__code__.co_filename if isinstance(value, types.FunctionType) else module_file
        if isinstance(value, types.ModuleType):  # one that is held counts by its source
            return bool(file) and file not in held and not is_installed(Path(file))
        is_generated = snapshot or (module_of(value).startswith("namedtuple_") and not as_of_0_2)
        if is_generated and file == "<string>":  # as by `dataclass`, and differently by each version of Python
            return not value.__name__.startswith("__")
        return value is model or file in held or not is_installed(Path(file))

    def text_of(function: Any) -> str:
        """A held file stands for its functions, unless one is from another version of it, as after a reload."""
        text, source = code_text(function.__code__), held.get(str(Path(function.__code__.co_filename).absolute()))
        is_held = source is not None and ("__snapshot__" in function.__globals__ or text in code_texts(source))
        return str(function.__qualname__) if is_held else text if as_of_0_2 else portable_text(function.__code__)

    @functools.cache
    def literals(name: str) -> list[Any]:
        return list(literal_values(snapshot, name)) if snapshot else []

    folder = str(snapshot.root) if snapshot else ""
    fingerprint = Fingerprint(follows, text_of, folder, literals=literals, stateful=stateful, as_of_0_2=as_of_0_2)
    try:
        fingerprint.add(model)
    except RecursionError:
        raise ModelError(f"{model.__name__} uses a constant that is nested too deeply; build it in init") from None
    return fingerprint
