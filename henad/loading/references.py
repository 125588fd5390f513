"""The names that a function reads from outside itself."""

import contextlib
import dis
import functools
import types
from collections.abc import Iterator
from typing import Any, NamedTuple


class Reference(NamedTuple):
    """A name from outside a function and the attributes read from it, such as `np.random.rand`."""

    path: tuple[str, ...]
    line: int


@functools.cache
def _references(code: types.CodeType, free: frozenset[str]) -> tuple[Reference, ...]:
    found: list[Reference] = []
    follows_name = False
    for instruction in dis.get_instructions(code):
        name, operation = instruction.argval, instruction.opname
        if operation in ("LOAD_GLOBAL", "LOAD_NAME") or (operation == "LOAD_DEREF" and name in free):
            line = instruction.positions and instruction.positions.lineno
            found.append(Reference((name,), line or code.co_firstlineno))
            follows_name = True
        elif follows_name and operation in ("LOAD_ATTR", "LOAD_METHOD"):
            found[-1] = Reference((*found[-1].path, name), found[-1].line)
        elif operation != "EXTENDED_ARG":
            follows_name = False
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            found += _references(inner, free & set(inner.co_freevars))
    return tuple(found)


def paths_read(code: types.CodeType) -> list[tuple[str, ...]]:
    """Each global or builtin that the code names, with the attributes read from it."""
    return list(dict.fromkeys(reference.path for reference in _references(code, frozenset())))


def names_in(code: types.CodeType) -> Iterator[str]:
    """The globals and attributes that `code` and the functions inside it name."""
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from names_in(inner)


def strings_in(code: types.CodeType) -> Iterator[str]:
    """The literals of `code` and of the functions inside it."""
    pending = list(code.co_consts)
    for value in pending:  # which grows
        if isinstance(value, str):
            yield value
        elif isinstance(value, types.CodeType | tuple):
            pending += value if isinstance(value, tuple) else value.co_consts


def closure_values(function: Any) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


def references(function: Any) -> Iterator[tuple[Reference, list[Any]]]:
    """Each global or captured name that `function` reads, with the values along its path.

    The values stop at the first that is neither a module nor a class.
    """
    code, captured = function.__code__, closure_values(function)
    for reference in _references(code, frozenset(code.co_freevars)):
        name, *attributes = reference.path
        scope = captured if name in captured else function.__globals__
        if name in scope and name.isidentifier():  # pytest adds others, to rewrite an `assert`
            values = [scope[name]]
            for attribute in attributes:
                if not isinstance(values[-1], types.ModuleType | type) or not hasattr(values[-1], attribute):
                    break
                values.append(getattr(values[-1], attribute))
            yield reference, values


def undefined(function: Any) -> Iterator[Reference]:
    known = {*function.__globals__, *function.__builtins__, *function.__code__.co_freevars}
    return (reference for reference in _references(function.__code__, frozenset()) if reference.path[0] not in known)


def code_text(code: types.CodeType) -> str:
    """Everything about a code object that its machine code depends on."""

    def constant(value: Any) -> str:
        if isinstance(value, types.CodeType):
            return code_text(value)
        return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)

    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_argcount, code.co_kwonlyargcount)
    return repr((code.co_code, code.co_exceptiontable, names, [constant(value) for value in code.co_consts]))
