"""The statements that a notebook has run, and the names that each one binds and reads."""

import __future__

import ast
import dis
import functools
import inspect
import linecache
import re
import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)


@dataclass(frozen=True, eq=False)
class Statement:
    """An import, a definition or an assignment, outside any function or class. A higher `order` ran later."""

    node: Any
    cell: str
    order: int
    compiler_flags: int

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def first_line(self) -> int:
        return int(min(each.lineno for each in (self.node, *getattr(self.node, "decorator_list", ()))))

    @property
    def text(self) -> str:
        """With its comments, unless it is indented or shares a line."""
        lines = self.cell.split("\n")[self.first_line - 1 : self.node.end_lineno]
        rest = lines[-1].encode()[self.node.end_col_offset :].lstrip()
        is_alone = not self.node.col_offset and (not rest or rest.startswith(b"#"))
        return "\n".join(lines) if is_alone else ast.unparse(self.node)

    @functools.cached_property
    def targets(self) -> set[str]:
        """The names that it binds, and the attributes, as in `Wolf.prey`."""
        if not isinstance(self.node, _ASSIGNMENTS):
            return {self.node.name} if self.is_definition else set()
        targets = self.node.targets if isinstance(self.node, ast.Assign) else [self.node.target]
        parts = (part for target in targets for part in ast.walk(target) if isinstance(part, ast.Name | ast.Attribute))
        return {ast.unparse(part) for part in parts if isinstance(part.ctx, ast.Store)}

    @functools.cached_property
    def reads(self) -> dict[str, bool]:
        """The global names that it reads. True for those that it needs at once, and not only when it is called."""
        found: dict[str, bool] = {}
        flags = self.compiler_flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        codes = [compile(ast.Module([self.node], []), "", "exec", flags, dont_inherit=True)]
        for code in codes:  # which grows
            codes += (inner for inner in code.co_consts if isinstance(inner, types.CodeType))
            own = set()
            for instruction in dis.get_instructions(code):
                if instruction.opname == "STORE_NAME":
                    own.add(instruction.argval)
                elif instruction.opname == "LOAD_NAME" and instruction.argval not in own:
                    found[instruction.argval] = True
                elif instruction.opname == "LOAD_GLOBAL":
                    found.setdefault(instruction.argval, False)
        annotations = (getattr(node, key, None) for node in ast.walk(self.node) for key in ("annotation", "returns"))
        words = re.findall(r"(?<![.\w])\w+", " ".join(ast.unparse(each) for each in annotations if each))
        return {name: found.get(name, False) for name in (*found, *words) if not name.startswith("__")}


class Cells:
    """IPython lists its cells in `_ih`. Of another notebook, those are known that hold a function in `names`."""

    def __init__(self, names: dict[str, Any]) -> None:
        history = list(names.get("_ih", ()))
        codes = (code for value in list(names.values()) for code in _codes_of(value, names))
        known = {cell.strip() for cell in history}
        others = [cell for cell in dict.fromkeys(map(_cell_of, codes)) if cell.strip() not in known]
        found = [(node, cell) for cell in (*others, *history) for node in _statements_in(cell)]
        self.postpones_annotations = any(getattr(node, "module", None) == "__future__" for node, _ in found)
        flags = __future__.annotations.compiler_flag * self.postpones_annotations
        self._names = names
        self._statements = [Statement(node, cell, order, flags) for order, (node, cell) in enumerate(found)]

    def imports(self) -> Iterator[tuple[str | None, ast.alias]]:
        """Each name that was imported, after the module that it is `from`."""
        for statement in self._statements:
            if isinstance(statement.node, ast.Import | ast.ImportFrom):
                yield from ((getattr(statement.node, "module", None), alias) for alias in statement.node.names)

    def binding(self, name: str) -> list[Statement]:
        """What gave `name` its value, as far as can be told, and then what set that value's attributes."""
        earlier = [statement for statement in self._statements if name in statement.targets]
        for code in _codes_of(self._names[name], self._names)[:1]:  # a later cell may have failed
            own = [each for each in earlier if each.cell.strip() == _cell_of(code).strip() and each.is_definition]
            own = [each for each in own if each.first_line <= code.co_firstlineno <= each.node.end_lineno]
            earlier = earlier[: earlier.index(own[-1]) + 1] if own else earlier
        found = earlier[-1:]
        while found and found[0].reads.get(name) and len(found) < len(earlier):  # as in `f = numba.njit(f)`
            found.insert(0, earlier[-len(found) - 1])
        later = self._statements[found[-1].order + 1 :] if found else []
        settings = {target: each for each in later for target in each.targets if target.startswith(f"{name}.")}
        return [*found, *settings.values()]


def _codes_of(value: Any, names: dict[str, Any]) -> list[types.CodeType]:
    """Of a function that the notebook defines, or of a class's methods."""
    members = vars(value).values() if isinstance(value, type) else [value]
    return [member.__code__ for member in members if inspect.isfunction(member) and member.__globals__ is names]


def _cell_of(code: types.CodeType) -> str:
    return "".join(linecache.getlines(code.co_filename))


@functools.lru_cache(maxsize=4096)
def _statements_in(cell: str) -> list[ast.stmt]:
    def within(node: ast.AST) -> Iterator[ast.stmt]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, (*_DEFINITIONS, *_ASSIGNMENTS, ast.Import, ast.ImportFrom)):
                yield child
            elif not isinstance(child, ast.expr):
                yield from within(child)

    try:
        return list(within(ast.parse(cell)))
    except (SyntaxError, ValueError):
        return []
