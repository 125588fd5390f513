"""The source files that compiled code depends on."""

import functools
import hashlib
import re
from pathlib import Path

_PACKAGES = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *(?:from (henad[\w.]*) import (\([^)]*\)|.*)|import (henad[\w.]*))", re.MULTILINE)


@functools.cache
def _source(module: str) -> str | None:
    path = _PACKAGES.joinpath(*module.split("."))
    for candidate in (path.with_suffix(".py"), path / "__init__.py"):
        if candidate.is_file():
            return candidate.read_text("utf-8")
    return None


@functools.cache
def _imports(module: str) -> set[str]:
    names = set()
    for package, members, plain in _IMPORT.findall(_source(module) or ""):
        names |= {package or plain, *(f"{package}.{member}" for member in re.findall(r"\w+", members))}
    return {name for name in names if _source(name) is not None}


@functools.cache
def source_digest(*modules: str) -> str:
    """A hash of `modules` and of each module of this package that they import, directly or not."""
    seen: set[str] = set()
    pending = set(modules)
    while pending:
        seen |= pending
        pending = {name for importer in pending for name in _imports(importer)} - seen
    return hashlib.sha256(repr([_source(name) for name in sorted(seen)]).encode()).hexdigest()
