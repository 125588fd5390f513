"""Finds a change that could do nothing, since nothing but `init` reads its parameter."""

import ast
import inspect
import linecache
import types
from collections.abc import Iterable, Iterator

from henad.errors import HenadError
from henad.loading.identity import reach_of
from henad.loading.references import names_in, strings_in
from henad.model.authors import authors_members, is_authors
from henad.model.base import Model, is_built_in

Function = types.FunctionType
# With one of these, code can read a parameter that it does not name, or run `init` again.
_INDIRECT = {"getattr", "attrgetter", "vars", "__dict__", "__getattribute__", "eval", "exec", "init"}
_RUN_AT_ONCE = {"<listcomp>", "<setcomp>", "<dictcomp>"}


def require_read_after_init(model: type[Model], params: Iterable[str]) -> None:
    """It goes by names alone, and lets a parameter pass if there is any doubt."""
    for id in dict.fromkeys(params):
        if is_read_only_by_init(model, id):
            raise HenadError(
                f"only `init` reads the parameter '{id}', so a change of it would do nothing. Have the rules read it"
                " where they use it, rather than a copy, or give it another value from the start"
            )


def is_read_only_by_init(model: type[Model], id: str) -> bool:
    """That takes in the helpers that nothing but `init` calls."""
    if is_built_in(model):  # which declares such a parameter as not `live`
        return False
    members = authors_members(model)
    init, has_alias = members.get("init"), sum(member is members.get(id) for member in members.values()) > 1
    if has_alias or not inspect.isfunction(init) or id in model.stats.values():
        return False
    followed = reach_of(model).followed
    if any(base not in followed if is_authors(base) else hasattr(base, id) for base in model.__mro__):
        return False  # a library or this package may read it
    functions = [each for each in followed if inspect.isfunction(each)]
    inherited = [base for each in followed if inspect.isclass(each) for base in each.__mro__ if base not in followed]
    helpers, unusable = _called_from(init, functions), {"step", *(name for base in inherited for name in vars(base))}
    while True:
        helpers = [helper for helper in helpers if helper.__name__ not in unusable]
        at_start = {name for each in (init, *helpers) for name in names_in(each.__code__)}
        later = _named_later([init, *helpers], functions)
        if id not in at_start or id in later or _INDIRECT & later or "init" in at_start:
            return False
        names = {helper.__name__ for helper in helpers}
        if not (unusable := names & later or _not_just_called(names, functions)):
            return True


def _called_from(init: Function, functions: list[Function]) -> list[Function]:
    """By name, and through each other. A generator's body may run at any time, so it is left out."""
    found = [init]
    for caller in found:  # which grows
        names = set(names_in(caller.__code__))
        called = (each for each in functions if each.__name__ in names and not inspect.isgeneratorfunction(each))
        found += [each for each in called if each not in found]
    return found[1:]


def _named_later(at_start: list[Function], functions: list[Function]) -> set[str]:
    codes = [code for each in functions for code in (_kept_by(each.__code__) if each in at_start else [each.__code__])]
    return {name for code in codes for name in (*names_in(code), *strings_in(code))}


def _not_just_called(names: set[str], functions: list[Function]) -> set[str]:
    """Those that the functions' files also keep, pass on, rename or decorate, so that they may be called later."""
    found = set()
    for file in {each.__code__.co_filename for each in functions} if names else ():
        try:
            nodes = list(ast.walk(ast.parse("".join(linecache.getlines(file)))))
        except SyntaxError:
            return names
        callees = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            match node:
                case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(str(name)) if node not in callees:
                    found.add(name)
                case ast.FunctionDef(name, decorator_list=[_, *_]) | ast.alias(name, str()):
                    found.add(name)
    has_no_source = {each.__name__ for each in functions if not linecache.getlines(each.__code__.co_filename)}
    return names & (found | has_no_source)


def _kept_by(code: types.CodeType) -> Iterator[types.CodeType]:
    """The functions and generators inside it, which may run later."""
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _kept_by(inner) if inner.co_name in _RUN_AT_ONCE else [inner]
