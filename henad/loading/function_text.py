"""A function's code as text that every version of Python writes alike."""

import ast
import contextlib
import functools
import linecache
import types
from typing import Any

from henad.loading.references import code_text


@functools.lru_cache(maxsize=256)
def code_texts(source: bytes | str, *, by_statement: bool = False) -> set[str]:
    """The `code_text` of each function in `source`. IPython compiles by statement, which gives other bytecode."""
    found: list[types.CodeType] = []
    with contextlib.suppress(SyntaxError, ValueError):
        tree = ast.parse(source)
        parts = [ast.Module([statement], []) for statement in tree.body] if by_statement else [tree]
        found += (compile(part, "", "exec", dont_inherit=True) for part in parts)
    for code in found:  # which grows
        found += (inner for inner in code.co_consts if isinstance(inner, types.CodeType))
    return set(map(code_text, found))


def portable_text(code: types.CodeType) -> str:
    """Its syntax tree. Only its bytecode is left if its source is lost, or is no longer the one that was run."""
    source, bytecode = "".join(linecache.getlines(code.co_filename)), code_text(code)
    if bytecode not in code_texts(source) and bytecode not in code_texts(source, by_statement=True):
        return bytecode
    nodes = [node for node in _functions(source).get((code.co_name, code.co_firstlineno), ()) if _holds(node, code)]
    if not nodes:
        return bytecode
    node = nodes[-1]  # the innermost
    arguments = code.co_varnames[: sum(isinstance(each, ast.arg) for each in ast.iter_child_nodes(node.args))]
    stars = (node.args.vararg is not None, node.args.kwarg is not None)
    return ascii((type(node).__name__, arguments, code.co_argcount, stars, _plain(node.body)))


@functools.lru_cache(maxsize=64)
def _functions(source: str) -> dict[tuple[str, int], list[Any]]:
    """By name and first line, as their code has them."""
    found: dict[tuple[str, int], list[Any]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found[node.name, min(each.lineno for each in (node, *node.decorator_list))] = [node]
    return found


def _holds(node: Any, code: types.CodeType) -> bool:
    """Which of the lambdas on a line it is shows in where its instructions lie."""
    if not isinstance(node, ast.Lambda):
        return True
    body = node.body
    first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans: list[Any] = [((line, column), (end, stop)) for line, end, column, stop in code.co_positions() if stop]
    if not spans:  # Python 3.12 gives a constant that is returned no place
        return isinstance(body, ast.Constant) and repr(body.value) == repr(code.co_consts[-1])
    return all(first <= start and stop <= last for start, stop in spans)


def _plain(tree: Any) -> Any:
    """`ast.dump` would show the empty fields that later versions of Python add."""
    if isinstance(tree, list):
        return [_plain(node) for node in tree]
    if isinstance(tree, ast.JoinedStr):  # Python 3.12 pads some with empty strings
        return "JoinedStr", [_plain(part) for part in tree.values if getattr(part, "value", None) != ""]
    if not isinstance(tree, ast.AST):
        return tree
    return type(tree).__name__, [(name, _plain(part)) for name, part in ast.iter_fields(tree) if part not in (None, [])]
