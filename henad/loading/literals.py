"""Tells the constants that a model's source spells out, such as `Path(__file__).parent / "maps"`.

A digest has the source, so it needs no more of them. That also keeps the model's place on the disk out of it.
"""

import ast
import sys
from collections.abc import Iterator
from typing import Any

from henad.loading.wrappers import is_from_library
from henad.model.source_files import SourceFiles

# What an expression may use. None of it reads a file's content or a variable of the environment, or changes anything.
_MODULES = {"numpy", "numpy.random", "os", "os.path", "pathlib", "random", "re", "struct"}
_MEMBERS = {
    *("Path", "PurePath", "PurePosixPath", "path", "parent", "parents", "joinpath", "with_name", "with_suffix"),
    *("absolute", "resolve", "cwd", "home", "expanduser", "abspath", "realpath", "dirname", "join"),
    *("compile", "escape", "Struct"),
    *("random", "Random", "RandomState", "default_rng", "Generator", "SeedSequence", "PCG64", "MT19937", "Philox"),
}
_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Call, ast.keyword, ast.Subscript, ast.Load),
    *(ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.JoinedStr, ast.FormattedValue),
    *(ast.Tuple, ast.List, ast.Set, ast.Dict),
)


def literal_values(snapshot: SourceFiles, name: str) -> Iterator[Any]:
    """What each module or class of the snapshot first assigns to `name`, if its source alone decides that."""
    for file, source in snapshot.files.items():
        try:
            body = ast.parse(source).body
        except (SyntaxError, ValueError):
            continue
        yield from _from_libraries(snapshot, body, name)
        module = _Scope(body, {"__file__": str(snapshot.root / file)})
        for scope in (module, *(_Scope(node.body, module) for node in body if isinstance(node, ast.ClassDef))):
            if name in scope.assigned:
                try:
                    yield scope[name]
                except Exception:  # it names something else
                    continue


def _from_libraries(snapshot: SourceFiles, body: list[ast.stmt], name: str) -> Iterator[Any]:
    """As in `from numpy import exp`."""
    for node in body:
        if isinstance(node, ast.ImportFrom) and node.module and not (node.level or snapshot.module_name(node.module)):
            library = sys.modules.get(node.module)
            for alias in node.names if library and is_from_library(library) else ():
                if (alias.asname or alias.name) in (name, "*"):
                    yield getattr(library, name if alias.name == "*" else alias.name, None)


class _Scope(dict[str, Any]):
    """The names of a module or a class, each evaluated when it is asked for."""

    def __init__(self, body: list[ast.stmt], outer: dict[str, Any]) -> None:
        super().__init__(pair for node in body for pair in _imported(node))
        self._outer = outer
        self.assigned = {name: value for node in reversed(body) for name, value in _assigned(node)}

    def __missing__(self, name: str) -> Any:
        if name not in self.assigned:
            return self._outer[name]
        expression = self.assigned[name]
        for node in ast.walk(expression):
            if not isinstance(node, _SYNTAX) or (isinstance(node, ast.Attribute) and not _is_allowed(node.attr)):
                raise KeyError(name)
        return eval(compile(ast.Expression(expression), "", "eval"), {"__builtins__": {}}, self)


def _is_allowed(member: str) -> bool:
    is_ufunc = type(vars(sys.modules.get("numpy", sys)).get(member)).__name__ == "ufunc"
    return member in _MEMBERS or is_ufunc or member.isupper()  # such as re.ASCII


def _assigned(node: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        yield from ((target.id, node.value) for target in targets if isinstance(target, ast.Name))


def _imported(node: ast.stmt) -> Iterator[tuple[str, Any]]:
    if isinstance(node, ast.Import):
        for alias in (alias for alias in node.names if alias.name in _MODULES):
            top = alias.name.partition(".")[0]
            yield alias.asname or top, sys.modules.get(alias.name if alias.asname else top)
    elif isinstance(node, ast.ImportFrom) and node.module in _MODULES and not node.level:
        for alias in (alias for alias in node.names if _is_allowed(alias.name)):
            yield alias.asname or alias.name, getattr(sys.modules.get(node.module), alias.name, None)
