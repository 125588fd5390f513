"""From a function object to its syntax tree, and to the values of the names that it reads from outside."""

import ast
import dis
import functools
import linecache
import types
from pathlib import Path
from typing import Any

from henad.compiler.errors import NoSource, Refusal
from henad.compiler.frontend.scopes import Scope, scope_of
from henad.compiler.marks import treatment_of

_PACKAGE = str(Path(__file__).parents[2])


class Definition:
    """A function to translate. One that is nested in another shares that one's `function`, for the outer names."""

    def __init__(self, function: Any, scope: Scope) -> None:
        self.function, self.scope = function, scope
        self.is_nested = scope.node is not _node_of(function)
        self.file: str = function.__code__.co_filename
        self.name = getattr(scope.node, "name", "lambda" if isinstance(scope.node, ast.Lambda) else "comprehension")
        self.shown_as = self.name if self.is_nested else getattr(function, "shown_as", self.name)
        self.treatment = "" if self.is_nested else treatment_of(function)
        self.is_checked = not function.__globals__.get("UNCHECKED") or not self.file.startswith(_PACKAGE)
        self._name_ = "generator" if scope.is_generator else "function"
        self._python_ = types.FunctionType

    def outer_value(self, name: str) -> Any:
        function = self.function
        try:
            if name in function.__code__.co_freevars:
                return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
            return function.__globals__[name] if name in function.__globals__ else function.__builtins__[name]
        except (KeyError, ValueError):
            raise Refusal(f"name '{name}' is not defined") from None


nested_definition = functools.cache(Definition)


def definition_of(function: Any) -> Definition:
    return _definition_of(function, function.__code__)


@functools.cache
def _definition_of(function: Any, code: types.CodeType) -> Definition:
    """IPython's autoreload gives a function new code."""
    return Definition(function, scope_of(_node_of(function)))


_nodes: dict[int, tuple[types.CodeType, Any]] = {}
_doubtful: set[int] = set()  # of those ids


def has_doubtful_text(value: Any) -> bool:
    """Whether it is a function that was translated from a text which only resembles its code."""
    return type(value) is types.FunctionType and id(value.__code__) in _doubtful


def _node_of(function: Any) -> Any:
    code = function.__code__
    if id(code) not in _nodes:
        _nodes[id(code)] = code, _find_node(code, lines_of(code.co_filename, function.__globals__))
    return _nodes[id(code)][1]


def lines_of(file: str, module: dict[str, Any]) -> list[str]:
    # A model's module keeps its own lines, since its file may have been edited and loaded again.
    if "__lines__" in module and module["__file__"] == file:
        return list(module["__lines__"])
    if not file.startswith(_PACKAGE):
        linecache.checkcache(file)
    return linecache.getlines(file)


def _find_node(code: types.CodeType, lines: list[str]) -> Any:
    is_ours = code.co_filename.startswith(_PACKAGE)
    if not lines:
        raise NoSource(f"the text of {code.co_name} is in no file, so it cannot be compiled")
    if is_ours and code.co_name != "<lambda>":
        return _parse_alone(code, lines)
    text = "".join(lines)
    candidates = _functions(text).get((code.co_name, code.co_firstlineno), [])
    if len(candidates) > 1:
        candidates = [node for node in candidates if _holds(node.body, code)][-1:]
    if not candidates or not (is_ours or _is_compiled_from(code, text)):
        raise Refusal(f"{Path(code.co_filename).name} has changed since Python read it; load or import it again")
    return candidates[0]


def _parse_alone(code: types.CodeType, lines: list[str]) -> Any:
    """A program uses few of a library file's functions, and parsing is a good part of a short compile."""
    first = last = code.co_firstlineno - 1
    indent = len(lines[first]) - len(lines[first].lstrip())
    while not lines[last].lstrip().startswith("def "):
        last += 1
    last += 1
    while last < len(lines) and (not lines[last][: indent + 1].strip() or lines[last][indent] == ")"):
        last += 1
    if not indent:
        return ast.parse("\n" * first + "".join(lines[first:last])).body[0]
    holder: Any = ast.parse("\n" * (first - 1) + "if 1:\n" + "".join(lines[first:last])).body[0]
    return holder.body[0]


@functools.lru_cache(maxsize=64)
def _functions(text: str) -> dict[tuple[str, int], list[Any]]:
    """By name and first line, the outer before the inner."""
    found: dict[tuple[str, int], list[Any]] = {}
    nodes = list(ast.walk(_parsed(text)))
    for node in reversed(nodes):
        if isinstance(node, ast.ClassDef):
            _mangle(node)
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            first = min(part.lineno for part in node.decorator_list) if node.decorator_list else node.lineno
            found.setdefault((node.name, first), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
    return found


def _mangle(cls: ast.ClassDef) -> None:
    """Give `self.__name` the name that Python gives it."""
    for node in ast.walk(cls):
        if isinstance(node, ast.Attribute) and node.attr.startswith("__") and not node.attr.endswith("__"):
            node.attr = f"_{cls.name.lstrip('_')}{node.attr}"


@functools.lru_cache(maxsize=64)
def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:
        return ast.Module([], [])


def _holds(body: Any, code: types.CodeType) -> bool:
    """Whether all of the code's instructions come from this expression. That tells the lambdas of one line apart."""
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans: list[Any] = [each.positions for each in dis.get_instructions(code) if each.opname.startswith("LOAD")]
    return all(
        start <= (span.lineno, span.col_offset) and (span.end_lineno, span.end_col_offset) <= end for span in spans
    )


def _is_compiled_from(code: types.CodeType, text: str) -> bool:
    rivals = _code_objects(text).get((code.co_name, code.co_firstlineno), [])
    if code in rivals:
        return True
    _doubtful.add(id(code))
    is_rewritten = any(name.startswith("@py") for name in code.co_names)  # its assertions, by pytest
    return is_rewritten or any(_meaning(rival) == _meaning(code) for rival in rivals)


@functools.lru_cache(maxsize=64)
def _code_objects(text: str) -> dict[tuple[str, int], list[types.CodeType]]:
    codes = [compile(_parsed(text), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)]
    found: dict[tuple[str, int], list[types.CodeType]] = {}
    for code in codes:  # which grows
        codes += (inner for inner in code.co_consts if isinstance(inner, types.CodeType))
        found.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    return found


def _meaning(code: types.CodeType) -> list[Any]:
    """A notebook compiles one statement at a time, which changes how a method is called but not what is named."""
    found: list[Any] = []
    for each in dis.get_instructions(code):
        if each.opname.startswith(("LOAD", "STORE", "BINARY", "COMPARE", "IS_OP", "CONTAINS")):
            found.append(_meaning(each.argval) if isinstance(each.argval, types.CodeType) else repr(each.argval))
        elif each.opname.startswith(("UNARY", "POP_JUMP", "JUMP_IF")):  # `-`, `not`, `and` and `or`
            found.append(each.opname)
    return found
