"""Models from users' files and from installed packages."""

import builtins
import contextlib
import hashlib
import importlib.util
import linecache
import os
import sys
import traceback
import types
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from henad.errors import HenadError, ModelError, Place, PlacedError, about, placed_error
from henad.loading.identity import freeze_digest
from henad.loading.sets import ModelSet
from henad.model.base import Model, is_built_in, schema_of
from henad.model.mistakes import Mistakes
from henad.model.places import frame_place, line_place
from henad.model.source_files import SourceFiles, read_source_files

ENTRY_POINTS = "henad.models"


def load_declared(paths: Iterable[str | os.PathLike[str]], check_rules: Callable[[type[Model]], None]) -> ModelSet:
    """The models in these files. `check_rules` adds to the mistakes of a file that is refused."""
    models = ModelSet()
    for path in dict.fromkeys(Path(path).expanduser().resolve() for path in paths):
        try:
            snapshot = read_source_files(path)
        except OSError as error:
            raise ModelError(f"cannot read the model file '{error.filename}': {error.strerror}") from None
        models |= load_sources(snapshot, path, check_rules)
    return models


def loaded_from(model: type[Model]) -> Path | None:
    """The file from which `load_models` took this model, if it did."""
    snapshot = model._snapshot_ if "_digest_" in vars(model) else None
    return snapshot.root / snapshot.entry if snapshot else None


def load_sources(snapshot: SourceFiles, path: Path, check_rules: Callable[[type[Model]], None]) -> ModelSet:
    """The models in what was read from `path`."""
    importer, noted = _Importer(snapshot), Mistakes()
    try:
        # Standard output may be carrying JSON.
        with contextlib.redirect_stdout(sys.stderr), noted.postponing():
            module = importer.load_entry()
    except (Exception, SystemExit) as error:
        raise placed_error([*noted.found, *_mistakes_behind(error, snapshot)]) from error
    offered = _models_in(vars(module).values())
    # A file that only imports models offers those.
    models = [model for model in offered if model.__module__ == module.__name__] or offered
    for model in models:
        if noted.found:  # the other declarations may name its cells
            _stand_ins(noted).mend_space(model)
        with noted.at(model):
            schema_of(model)
    if noted.found and _stand_in(models, noted):
        for model in models:
            with noted.at(model):
                check_rules(model)
    noted.raise_any()
    if not models:
        raise ModelError(f"'{path}' defines no model: a subclass of henad.GridModel, say, with an id")
    with about(path.name):
        for model in models:
            freeze_digest(model)
        return ModelSet(models)


def _stand_ins(noted: Mistakes) -> Any:
    from henad.model.stand_ins import StandIns  # which loads the compiler

    return StandIns(noted)


def _stand_in(models: list[type[Model]], noted: Mistakes) -> bool:
    """Whether every mistake now has a stand-in, so that none would be reported again from a rule."""
    stand_ins = _stand_ins(noted)
    for model in models:
        stand_ins.put_in(model)
    if stand_ins.unmended:
        return False
    try:
        for model in models:
            if "_schema_" in vars(model) and "__snapshot__" in vars(sys.modules[model.__module__]):
                del model._schema_
            schema_of(model)
    except ModelError:
        return False
    return True


def _models_in(values: Iterable[Any]) -> list[type[Model]]:
    """Users' model classes. One without an id of its own is left out if it is only there to be subclassed."""
    classes = [value for value in values if isinstance(value, type) and issubclass(value, Model)]
    classes = [model for model in dict.fromkeys(classes) if not is_built_in(model)]
    bases = {base for model in classes for base in model.__mro__[1:]}
    return [model for model in classes if "id" in vars(model) or model not in bases]


def _mistakes_behind(error: BaseException, snapshot: SourceFiles) -> list[tuple[Place, str]]:
    """An error without a place of its own gets the innermost line of the model's own files."""
    if isinstance(error, PlacedError):
        return error.mistakes
    places = list(map(frame_place, traceback.extract_tb(error.__traceback__)))
    message = str(error) if isinstance(error, HenadError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        places.append(line_place(error.filename or "", error.lineno or 0))
        message = f"{type(error).__name__}: {error.msg}"
    files = {str(snapshot.root / name) for name in snapshot.files}
    own = [place for place in places if place.file in files]
    return [(own[-1] if own else Place(str(snapshot.root / snapshot.entry), 0), message)]


class _Importer:
    """Runs a snapshot's modules under a package name of their own, from the snapshot's bytes and with no `.pyc`."""

    def __init__(self, snapshot: SourceFiles) -> None:
        self._snapshot = snapshot
        identity = repr((snapshot.root, snapshot.entry, sorted(snapshot.files.items()))).encode()
        self._package = f"henad_model_{hashlib.sha256(identity).hexdigest()[:16]}"
        self._builtins = {**vars(builtins), "__import__": self._import}
        self._modules: dict[str, types.ModuleType] = {}

    def load_entry(self) -> types.ModuleType:
        *folders, file = self._snapshot.entry.split("/")
        stem = file.removesuffix(".py").replace(".", "_")
        return self._module(".".join(folders if stem == "__init__" else [*folders, stem]), self._snapshot.entry)

    def _module(self, name: str, file: str | None = None) -> types.ModuleType:
        """`name` is the dotted path below the snapshot's root."""
        parent_name, _, own_name = name.rpartition(".")
        parent = self._module(parent_name) if name and name not in self._modules else None
        if name in self._modules:  # perhaps by its package, just now
            return self._modules[name]
        file = file or self._snapshot.file_of(name)
        if name and not file and not self._snapshot.is_folder(name):
            raise ModuleNotFoundError(f"No module named '{name}'")
        module = self._modules[name] = types.ModuleType(f"{self._package}.{name}".rstrip("."))
        sys.modules[module.__name__] = module
        is_package = file is None or file.endswith("/__init__.py")
        module.__package__ = module.__name__ if is_package else module.__name__.rpartition(".")[0]
        if file:
            try:
                self._run(module, file)
            except BaseException:
                del self._modules[name]
                raise
        if parent:
            setattr(parent, own_name, module)
        return module

    def _run(self, module: types.ModuleType, file: str) -> None:
        path, source = str(self._snapshot.root / file), self._snapshot.files[file]
        vars(module).update(__file__=path, __builtins__=self._builtins, __snapshot__=self._snapshot)
        try:
            text = importlib.util.decode_source(source)
        except (SyntaxError, UnicodeError):
            text = "\0"
        if "\0" in text:
            raise SyntaxError("this is not Python text in UTF-8", (path, 0, 0, None))
        # With no time of change, the lines are never read from the disk again.
        lines = vars(module)["__lines__"] = [f"{line}\n" for line in text.split("\n")]
        linecache.cache[path] = (len(text), None, lines, path)
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> types.ModuleType:
        if level:
            absolute = importlib.util.resolve_name("." * level + name, globals["__package__"])
            local: str | None = absolute.removeprefix(self._package).lstrip(".")
        else:
            local = self._snapshot.module_name(name)
        if local is None:
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = self._module(local)
        for member in fromlist or ():
            inner = f"{local}.{member}".lstrip(".")
            if not hasattr(module, member) and (self._snapshot.file_of(inner) or self._snapshot.is_folder(inner)):
                self._module(inner)
        return module if fromlist else self._module(local.removesuffix(name) + name.partition(".")[0])


def installed_models() -> ModelSet:
    """The models of installed packages. An entry point's name is its model's id, so that nothing is imported yet."""
    from importlib.metadata import entry_points

    models = ModelSet()
    for entry_point in entry_points(group=ENTRY_POINTS):
        models.add(entry_point.name, lambda entry_point=entry_point: _installed_model(entry_point))  # type: ignore[misc]
    return models


def _installed_model(entry_point: Any) -> type[Model]:
    with about(f"the installed model '{entry_point.name}' ({entry_point.value})"):
        try:
            with contextlib.redirect_stdout(sys.stderr):
                model = entry_point.load()
        except Exception as error:
            raise ModelError(f"{type(error).__name__}: {error}") from error
        if not (isinstance(model, type) and issubclass(model, Model) and schema_of(model).id == entry_point.name):
            raise ModelError("an entry point must name a model class, and be named by the model's id")
    return model
