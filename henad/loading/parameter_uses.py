"""Finds a change that could do nothing, since nothing but `init` reads its parameter."""

import inspect
import types
from collections.abc import Iterable, Iterator

from henad.errors import HenadError
from henad.loading.identity import reach_of
from henad.loading.references import names_in, strings_in
from henad.model.authors import authors_members, is_authors
from henad.model.base import Model, is_built_in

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
    if is_built_in(model):  # which declares such a parameter as not `live`
        return False
    members = authors_members(model)
    init, has_alias = members.get("init"), sum(member is members.get(id) for member in members.values()) > 1
    if has_alias or not inspect.isfunction(init) or id not in names_in(init.__code__):
        return False
    followed = reach_of(model).followed
    if any(base not in followed if is_authors(base) else hasattr(base, id) for base in model.__mro__):
        return False  # a library or this package may read it
    others = [each.__code__ for each in followed if inspect.isfunction(each) and each is not init]
    later = {name for code in (*others, *_kept_by(init.__code__)) for name in (*names_in(code), *strings_in(code))}
    is_indirect = _INDIRECT & later or "init" in names_in(init.__code__)
    return id not in later and not is_indirect and id not in model.stats.values()


def _kept_by(code: types.CodeType) -> Iterator[types.CodeType]:
    """The functions and generators inside it, which may run later."""
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _kept_by(inner) if inner.co_name in _RUN_AT_ONCE else [inner]
