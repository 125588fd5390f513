"""Finds a declaration in its author's file. Nothing here runs unless there is a mistake to report."""

import ast
import functools
import inspect
import linecache
import sys
from collections.abc import Iterable
from traceback import FrameSummary
from types import CodeType

from henad.errors import NOWHERE, Place
from henad.model.authors import is_authors, own_annotations

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def class_place(cls: type) -> Place:
    file, node = _class_statement(cls)
    return _place(file, node) if node else NOWHERE


def member_place(cls: type, name: str, entry: str | int | None = None) -> Place:
    """The statement that gives `cls` this member, or in it the `entry`: a dict's key or a list's index."""
    bases = (base for base in cls.__mro__ if is_authors(base) and (name in vars(base) or name in own_annotations(base)))
    file, node = _class_statement(next(bases, cls))
    statement = next((each for each in reversed(node.body if node else ()) if name in _names_bound(each)), None)
    if statement is None:
        return NOWHERE
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Dict):
        for key, item in zip(value.keys, value.values, strict=True):
            if isinstance(key, ast.Constant) and key.value == entry:
                return _place(file, key, item)
    if isinstance(value, ast.List | ast.Tuple) and isinstance(entry, int):
        is_spelled_out = entry < len(value.elts) and not any(isinstance(each, ast.Starred) for each in value.elts)
        return _place(file, value.elts[entry] if is_spelled_out else statement)
    return _place(file, statement)


def function_place(code: CodeType) -> Place:
    for node in _nodes(code.co_filename):
        if isinstance(node, ast.FunctionDef) and (node.name, _first_line(node)) == (code.co_name, code.co_firstlineno):
            return _place(code.co_filename, node)
        if isinstance(node, ast.Lambda) and (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno):
            names = tuple(each.arg for each in node.args.args)
            if names == code.co_varnames[: code.co_argcount]:
                return _place(code.co_filename, node)
    return line_place(code.co_filename, code.co_firstlineno)


def line_place(file: str, line: int) -> Place:
    return Place(file, line, 0, len(linecache.getline(file, line).rstrip().encode()))


def frame_place(frame: FrameSummary) -> Place:
    """The expression that the frame is running."""
    place = line_place(frame.filename, frame.lineno or 0)
    end = frame.end_colno if frame.end_lineno == frame.lineno else None
    return place._replace(column=frame.colno or 0, end_column=end or place.end_column)


def _class_statement(cls: type) -> tuple[str, ast.ClassDef | None]:
    # A notebook's module has no file, but its functions name their cell.
    codes = [
        member.__code__
        for member in vars(cls).values()
        if inspect.isfunction(member) and member.__code__.co_qualname.startswith(f"{cls.__qualname__}.")
    ]
    file = codes[0].co_filename if codes else getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
    line = codes[0].co_firstlineno if codes else vars(cls).get("__firstlineno__")
    found = [node for node in _nodes(file) if isinstance(node, ast.ClassDef) and node.name == cls.__name__]
    if line:
        found = [node for node in found if _first_line(node) <= line <= (node.end_lineno or line)]
    return file, found[0] if len(found) == 1 else None


def _nodes(file: str) -> Iterable[ast.AST]:
    return _parsed("".join(linecache.getlines(file)))


@functools.lru_cache(maxsize=4)
def _parsed(text: str) -> tuple[ast.AST, ...]:
    try:
        return tuple(ast.walk(ast.parse(text)))
    except SyntaxError:  # edited since it was run
        return ()


def _first_line(node: ast.FunctionDef | ast.ClassDef) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def _names_bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _place(file: str, first: ast.stmt | ast.expr, last: ast.expr | None = None) -> Place:
    place, final = line_place(file, first.lineno), last or first
    end = final.end_col_offset if final.end_lineno == first.lineno else None
    return place._replace(column=first.col_offset, end_column=end or place.end_column)
