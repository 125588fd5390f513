"""Puts together one file from what a model uses of a notebook.

Functions and classes are their statements. Data is written by its value now, so the cells that worked it out, which may
be slow or read files, are not run again.
"""

import enum
import sys
import types
from dataclasses import dataclass, field
from typing import Any

from henad.errors import HenadError
from henad.loading.cells import Cells, Statement
from henad.loading.spelling import MOST_ARRAY_BYTES, Speller, Unspellable
from henad.loading.wrappers import is_from_library, package_of
from henad.model.authors import module_of
from henad.model.source_files import SourceFiles

# An object from one of these is made again by its assignment, which only declares it.
_DECLARATIONS = (
    *("henad.model", "numba", "numpy.random", "random", "re", "enum", "functools", "collections", "typing", "types"),
    *("fractions", "decimal", "datetime", "logging", "itertools", "operator", "struct"),
)
_BY_NAME = ("globals", "eval", "exec")


class NotStorable(HenadError):
    """No file would be the same model. The message says why, as a clause."""


@dataclass(eq=False)
class _Piece:
    text: str
    order: int = -1
    needs: list[str] = field(default_factory=list)


class CellScript:
    """`names` are the notebook's variables.

    Attributes:
        loaded: The files, from `load_models`, whose classes the text imports.
    """

    def __init__(self, model: type, names: dict[str, Any]) -> None:
        self._names, self._cells = dict(names), Cells(names)
        # IPython's own variables, such as `_` and `_3`, come last.
        self._name_by_id = {id(names[name]): name for name in sorted(names, key=lambda name: name[0] != "_")}
        self._imports: set[str] = set()
        self._pieces: dict[str, list[_Piece]] = {}
        self._of_statement: dict[Statement, _Piece] = {}
        self._spelled: dict[int, str] = {}
        self.loaded: list[SourceFiles] = []
        name = model.__name__ if names.get(model.__name__) is model else self._name_by_id.get(id(model))
        if name is None:
            raise NotStorable(f"no variable of the notebook holds this class {model.__name__}")
        self._wanted = [name]
        for name in self._wanted:  # which grows
            if name not in self._pieces and name in self._names:
                self._pieces[name] = self._pieces_for(name)

    def text(self, settings: str) -> str:
        """`settings` are lines to put after the imports."""
        ordered: list[_Piece] = []
        begun: set[_Piece] = set()

        def place(piece: _Piece) -> None:
            if piece not in begun:
                begun.add(piece)
                for needed in (each for name in piece.needs for each in self._pieces.get(name, ())[:1]):
                    place(needed)
                ordered.append(piece)

        for piece in sorted((piece for each in self._pieces.values() for piece in each), key=lambda piece: piece.order):
            place(piece)
        future = ["from __future__ import annotations"] * self._cells.postpones_annotations
        imports = sorted(self._imports, key=lambda line: (line.startswith("from"), line))
        blocks = ["\n".join([*future, *imports]), settings, *(piece.text for piece in ordered)]
        return "\n\n\n".join(filter(None, blocks)) + "\n"

    def _pieces_for(self, name: str) -> list[_Piece]:
        value = self._names[name]
        if imports := self._imports_of(name, value):
            self._imports.update(imports)
            return []
        if id(value) in self._spelled:
            return [_Piece(f"{name} = {self._spelled[id(value)]}", needs=[self._spelled[id(value)]])]
        statements = self._cells.binding(name)
        if piece := self._by_value(name, value):
            return [piece]
        if statements and (statements[0].is_definition or _is_declaration(value)):
            return list(map(self._piece_of, statements))
        home, original = sys.modules.get(module_of(value)), getattr(value, "__name__", "")
        if getattr(home, "__file__", None) and getattr(home, str(original), None) is value:
            self._imports.add(f"from {module_of(value)} import {original} as {name}")  # as under `%%capture`
            return []
        raise NotStorable(_why_not(name, value))

    def _piece_of(self, statement: Statement) -> _Piece:
        if statement not in self._of_statement:
            if hidden := [name for name in _BY_NAME if name in statement.reads and name not in self._names]:
                raise NotStorable(f"it calls `{hidden[0]}`, which hides what it uses of the notebook")
            self._wanted += statement.reads
            needs = [name for name, at_once in statement.reads.items() if at_once]
            self._of_statement[statement] = _Piece(statement.text, statement.order, needs)
        return self._of_statement[statement]

    def _by_value(self, name: str, value: Any) -> _Piece | None:
        needs = []

        def name_of(part: Any) -> str | None:
            holder = type(part) if isinstance(part, enum.Enum) else part
            is_shared = isinstance(holder, list | dict) or callable(holder) or _is_declaration(holder, inside=False)
            known = self._name_by_id.get(id(holder), "_")
            if not is_shared or known.startswith("_"):
                return None
            needs.append(known)
            return known if holder is part else f"{known}[{part.name!r}]"

        speller = Speller(name_of)
        try:
            text = (isinstance(value, enum.Enum) and name_of(value)) or speller.text(value)
        except (Unspellable, RecursionError):
            return None
        if isinstance(value, list | dict | set) or hasattr(value, "shape"):
            self._spelled[id(value)] = name
        self._imports |= speller.imports
        self._wanted += needs
        return _Piece(f"{name} = {text}", needs=needs)

    def _imports_of(self, name: str, value: Any) -> list[str]:
        """There are several for a package, as with `import scipy.stats` and `import scipy.special`."""
        found = []
        for module, alias in self._cells.imports():
            if module is None and (alias.asname or alias.name.partition(".")[0]) == name:
                if alias.name in sys.modules and sys.modules.get(alias.name if alias.asname else name) is value:
                    found.append(f"import {alias.name}{f' as {name}' * bool(alias.asname)}")
            elif module in sys.modules and (alias.asname or alias.name) in (name, "*"):
                original = name if alias.name == "*" else alias.name
                if getattr(sys.modules[module], original, self) is value:
                    return [f"from {module} import {original}{f' as {name}' * (original != name)}"]
        if found or isinstance(value, types.ModuleType):
            return found or [f"import {value.__name__} as {name}"]
        snapshot = getattr(sys.modules.get(module_of(value)), "__snapshot__", None)
        if snapshot and isinstance(value, type):
            self.loaded.append(snapshot)
            return [f"from {module_of(value).partition('.')[2]} import {value.__name__} as {name}"]
        return []


def _is_declaration(value: Any, *, inside: bool = True) -> bool:
    """Whether running its assignment again does no more than make it. With `inside`, a container may be one."""
    if type(value) in (list, tuple, set, frozenset, dict):
        return inside
    if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType | types.GenericAlias):
        return True
    module = module_of(type(value))
    is_own = package_of(type(value)) not in ("henad", "builtins") and not is_from_library(type(value))
    return is_own or type(value).__name__ == "ufunc" or f"{module}.".startswith(tuple(f"{m}." for m in _DECLARATIONS))


def _why_not(name: str, value: Any) -> str:
    kind = type(value).__name__
    if isinstance(value, type | types.FunctionType):
        return f"it uses `{name}`, whose source Python has not kept"
    if kind == "ndarray" and value.nbytes > MOST_ARRAY_BYTES:
        return f"it uses `{name}`, an array of over {MOST_ARRAY_BYTES // 10**6} MB. Read that with henad.DataFile"
    return (
        f"it uses `{name}`, an object of type {kind} that was made in the notebook. Turn that into numpy arrays, lists"
        " or dicts, or read its file with henad.Table, henad.Graph or henad.DataFile"
    )
