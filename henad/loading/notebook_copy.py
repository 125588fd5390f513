"""The files that a result directory keeps of a model from a notebook's cells.

They are first loaded in a new process, and kept only if that gives the digest that the model has in the notebook.
"""

import functools
import importlib.util
import inspect
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from henad.errors import HenadError
from henad.loading.cell_script import CellScript, NotStorable
from henad.loading.files import load_declared
from henad.loading.identity import Sources, data_files, model_digest
from henad.model.base import Model, schema_of
from henad.model.data import DATA_COPIES, NOTEBOOK, OUTSIDE
from henad.model.source_files import NOTEBOOK_MARK, SourceFiles, is_installed, read_source_files

_ENTRY = f"{NOTEBOOK}.py"
_LOADING_LIMIT_S = 300
_PACKAGES = Path(__file__).parents[2]


def notebook_sources(model: type[Model], digest: str) -> Sources:
    """Raises `NotStorable` if no file would be the same model."""
    try:
        files = _files_of(model)
        objection = _objection(tuple(files.items()), schema_of(model).id, digest)
    except NotStorable:
        raise
    except Exception as error:  # a notebook's variables can be anything, and the study can do without a copy
        raise NotStorable(f"{type(error).__name__}: {error}") from error
    if objection:
        raise NotStorable(objection)
    return Sources(_ENTRY, files)


def _files_of(model: type[Model]) -> dict[str, bytes]:
    script, data = CellScript(model, _variables_around(model)), data_files(model)
    files: dict[str, bytes] = {}
    copies: dict[str, str] = {}
    for file in (file for file in data if file.declarer.name == NOTEBOOK):
        name = Path(os.path.normpath(file.spelling)).as_posix()
        if name.startswith(("/", "../", "~")):
            name = copies.setdefault(file.spelling, f"{OUTSIDE}/{len(copies) + 1}/{file.path.name}")
        if files.setdefault(name, file.content) != file.content:
            raise NotStorable(f"it holds two versions of '{file.spelling}'. Run the cells that read it again")
    settings = f"{DATA_COPIES} = {copies!r}" if copies else ""
    files[_ENTRY] = NOTEBOOK_MARK + b"\n\n" + script.text(settings).encode()
    for local in (*script.loaded, *_local_modules(files[_ENTRY])):
        files = local.files | files
        for file in (file for file in data if file.declarer.name != NOTEBOOK):
            if file.kept_path.is_relative_to(local.root):
                files[file.kept_path.relative_to(local.root).as_posix()] = file.content
    return files


def _variables_around(model: type[Model]) -> dict[str, Any]:
    functions = (member for member in vars(model).values() if inspect.isfunction(member))
    own = [function.__globals__ for function in functions if function.__module__ == model.__module__]
    return own[0] if own else getattr(sys.modules.get(model.__module__), "__dict__", {})


def _local_modules(source: bytes) -> Iterator[SourceFiles]:
    """Those that `source` imports, other than libraries."""
    for name in sorted(SourceFiles(Path(), _ENTRY, {_ENTRY: source}).library_imports()):
        parts = name.split(".")
        if parts[0] == "henad" or parts[0] in sys.stdlib_module_names:
            continue
        for module in (".".join(parts[: depth + 1]) for depth in range(len(parts))):
            try:
                file = Path(getattr(importlib.util.find_spec(module), "origin", None) or "")
            except (ImportError, ValueError):  # it is a module's member
                break
            if is_installed(file):
                break
            if file.suffix == ".py":
                yield read_source_files(file)


@functools.lru_cache(maxsize=4)
def _objection(files: tuple[tuple[str, bytes], ...], id: str, digest: str) -> str | None:
    with TemporaryDirectory(prefix="henad-") as scratch:
        folder = Path(scratch, "model")
        for name, content in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        program = (
            f"import sys; sys.path.append({str(_PACKAGES)!r}); import {__name__} as copy; copy.main(*sys.argv[1:])"
        )
        answer = Path(scratch, "answer")
        try:
            arguments = [sys.executable, "-c", program, str(folder / _ENTRY), id, str(answer)]
            subprocess.run(arguments, cwd=scratch, input=b"", capture_output=True, timeout=_LOADING_LIMIT_S)
        except subprocess.TimeoutExpired:
            return f"its definitions take over {_LOADING_LIMIT_S} s to run"
        found = answer.read_text(encoding="utf-8") if answer.exists() else "Error: Python stopped"
    if found.startswith("Error: "):
        return f"its definitions do not run outside the notebook: {found.removeprefix('Error: ')}"
    if found != digest:
        return (
            "its definitions, run again, give another model. Something that it was made from is drawn at random, or"
            " has changed since: a variable, or an imported file. Run the model's cells again, in order"
        )
    return None


def main(path: str, id: str, answer: str) -> None:
    """In the new process. The answer goes in a file, since the model may print."""
    try:
        found = str(model_digest(load_declared([path], lambda model: None).named(id)))
    except HenadError as error:
        found = f"Error: {str(error).splitlines()[0]}"
    Path(answer).write_text(found, encoding="utf-8")
