"""Between a function and its syntax tree."""

import __future__

import ast
import copy
import dis
import functools
import linecache
import re
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from henad.errors import ModelError
from henad.loading.references import names_in


def definition_of(function: Any) -> ast.FunctionDef | None:
    """The function's syntax tree, without decorators, defaults and annotations. None if its source is not kept."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not source or "@pytest_ar" in code.co_names:  # pytest has rewritten its asserts
        return None
    for node in _definitions(source):
        if min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno:
            body = [ast.copy_location(ast.Return(node.body), node.body)] if isinstance(node, ast.Lambda) else node.body
            bare = empty_function("rule", [], node)
            bare.args, bare.body = _bare_arguments(node.args), copy.deepcopy(body)
            enclosing = empty_function("enclosing", list(code.co_freevars), node)
            enclosing.body = [bare]
            compiled = compiled_module([enclosing], code)
            if list(_operations(inner_code(inner_code(compiled)[0])[0])) == list(_operations(code)):
                return bare
    if any(re.match(r"_[A-Za-z]\w*__[A-Za-z]", name) for name in names_in(code)):
        raise ModelError(f"{function.__qualname__}: a compiled rule cannot use a name that starts with two underscores")
    raise ModelError(f"{Path(code.co_filename).name} has changed since it was imported; import it again")


@functools.lru_cache(maxsize=8)
def _definitions(source: str) -> list[Any]:
    try:
        return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    except SyntaxError:
        return []


def _bare_arguments(arguments: ast.arguments) -> ast.arguments:
    bare = copy.deepcopy(arguments)
    bare.defaults, bare.kw_defaults = [], [None] * len(bare.kwonlyargs)
    for node in ast.walk(bare):
        if isinstance(node, ast.arg):
            node.annotation = None
    return bare


def _operations(code: types.CodeType) -> Iterator[Any]:
    """What the code does, less the details that depend on the code around it."""
    for instruction in dis.get_instructions(code):
        value = instruction.argval
        if isinstance(value, types.CodeType):
            yield from _operations(value)
        elif instruction.opcode in dis.hasjrel:
            yield instruction.opname
        elif instruction.opname not in ("EXTENDED_ARG", "PUSH_NULL", "NOP"):
            yield value


def compiled_module(definitions: list[Any], like: types.CodeType) -> types.CodeType:
    module = ast.fix_missing_locations(ast.Module(definitions, []))
    return compile(module, like.co_filename, "exec", like.co_flags & __future__.annotations.compiler_flag)


def inner_code(code: types.CodeType) -> list[types.CodeType]:
    return [value for value in code.co_consts if isinstance(value, types.CodeType)]


def parsed(text: str, place: Any, **parts: ast.expr) -> list[Any]:
    """Statements at the line of `place`, with `parts` put in for the names that they are given under."""

    class Fill(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            if isinstance(node, ast.Name) and node.id in parts:
                return parts[node.id]
            return ast.copy_location(self.generic_visit(node), place)

    return [Fill().visit(statement) for statement in ast.parse(text).body]


def empty_function(name: str, arguments: list[str], place: Any) -> ast.FunctionDef:
    definition: ast.FunctionDef = parsed(f"def {name}({', '.join(arguments)}): pass", place)[0]
    return definition
