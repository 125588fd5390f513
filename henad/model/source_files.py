"""A model's file and the local modules that it imports, as they were at one moment."""

import ast
import functools
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")]
NOTEBOOK_MARK = b"# From the cells of a notebook. This first line gives the model the digest that it had there."


@dataclass(frozen=True)
class SourceFiles:
    """`files` holds the entry and its imports, by their paths below `root`, which is the folder above any package."""

    root: Path
    entry: str
    files: dict[str, bytes]

    @property
    def is_from_notebook(self) -> bool:
        return self.files[self.entry].startswith(NOTEBOOK_MARK)

    def module_name(self, imported: str) -> str | None:
        """The dotted path below `root` of an absolute import, if it is a local module."""
        for candidate in _candidates(self.entry, imported):
            top = candidate.removesuffix(imported) + imported.partition(".")[0]
            if self.file_of(top) or self.is_folder(top):
                return candidate
        return None

    def file_of(self, module: str) -> str | None:
        return next((name for name in _files_for(module) if name in self.files), None)

    def is_folder(self, module: str) -> bool:
        return any(name.startswith(module.replace(".", "/") + "/") for name in self.files)

    def library_imports(self) -> set[str]:
        """What the files import from elsewhere, also inside functions."""
        names = (name for source in self.files.values() for level, name in _imports(source) if not level)
        return {name for name in names if self.module_name(name) is None}


def is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or any(path.is_relative_to(folder) for folder in _INSTALLED)


def read_source_files(path: Path) -> SourceFiles:
    root = path.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    entry = path.relative_to(root).as_posix()
    own_package = PurePosixPath(entry).parts[0]
    files, pending = {}, [entry, *(file for module in _with_parents(_package_of(entry)) for file in _files_for(module))]
    while pending:
        name = pending.pop()
        is_local = not is_installed(root) or name == entry or name.startswith(f"{own_package}/")
        if name in files or not is_local or not (name == entry or (root / name).is_file()):
            continue
        files[name] = (root / name).read_bytes()
        for level, imported in _imports(files[name]):
            for module in _relative(name, level, imported) if level else _candidates(entry, imported):
                pending += (file for parent in _with_parents(module) for file in _files_for(parent))
    return SourceFiles(root, entry, files)


def _package_of(file: str) -> str:
    return ".".join(PurePosixPath(file).parts[:-1])


def _files_for(module: str) -> tuple[str, str]:
    path = module.replace(".", "/")
    return f"{path}/__init__.py", f"{path}.py"


def _with_parents(module: str) -> list[str]:
    parts = module.split(".") if module else []
    return [".".join(parts[: depth + 1]) for depth in range(len(parts))]


def _candidates(entry: str, imported: str) -> Iterator[str]:
    """Beside the entry, as for a script, and then from the root. A file cannot hide this package or Python's own."""
    top = imported.partition(".")[0]
    if top != "henad" and top not in sys.stdlib_module_names:
        package = _package_of(entry)
        # A model in `mesa.py` that imports mesa does not mean itself.
        if top != PurePosixPath(entry).stem:
            yield f"{package}.{imported}".lstrip(".")
        if package:
            yield imported


def _relative(importer: str, level: int, imported: str) -> list[str]:
    parts = PurePosixPath(importer).parts
    return [".".join([*parts[:-level], imported]).strip(".")] if level <= len(parts) else []


@functools.lru_cache(maxsize=256)
def _imports(source: bytes) -> list[tuple[int, str]]:
    """Each module that `source` may import, anywhere in it, with the number of dots in front."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # reported when the file is run
        return []
    found: list[tuple[int, str]] = []
    for node in nodes:
        if isinstance(node, ast.Import):
            found += ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            found += ((node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)
    return found


def source_files_of(module_name: str) -> SourceFiles | None:
    """The source of a module that is being run. None if it has no file, as in a notebook."""
    names = vars(sys.modules[module_name]) if module_name in sys.modules else {}
    if isinstance(snapshot := names.get("__snapshot__"), SourceFiles):
        return snapshot
    path = Path(names.get("__file__") or "").absolute()
    return read_source_files(path) if path.suffix == ".py" and path.is_file() else None
