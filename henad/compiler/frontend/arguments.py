"""Matches a call's arguments to a function's parameters."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from henad.compiler.errors import Mismatch
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.values import Value, integer, items_of, record, static, tuple_of
from henad.compiler.library import tuples
from henad.errors import unknown


class Spread(Value):
    """`*items`, where their number is not known while compiling."""


@dataclass
class Signature:
    """`default` gives a parameter's default, or None."""

    name: str
    positional: Sequence[str]
    default: Callable[[str], Value | None]
    keyword_only: Sequence[str] = ()
    rest: str | None = None
    keywords: str | None = None
    positional_only: int = 0

    @staticmethod
    def of(name: str, arguments: ast.arguments, default: Callable[[str], Value | None]) -> "Signature":
        positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
        rest, keywords = (each.arg if each else None for each in (arguments.vararg, arguments.kwarg))
        keyword_only = [each.arg for each in arguments.kwonlyargs]
        return Signature(name, positional, default, keyword_only, rest, keywords, len(arguments.posonlyargs))


def bind(
    code: Builder, signature: Signature, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> dict[str, Value]:
    names, rest = signature.positional, None
    if any(isinstance(argument, Spread) for argument in arguments):
        arguments, rest = _spread_out(code, signature, arguments, keywords)
    if len(arguments) > len(names) and not signature.rest:
        given, most = (count - (names[:1] == ["self"]) for count in (len(arguments), len(names)))
        takes = f"at most {most} argument{'s' * (most != 1)}" if most else "no arguments"
        if signature.keyword_only:
            takes += f" other than {' and '.join(f'{name}=' for name in signature.keyword_only)}"
        raise Mismatch(f"{signature.name}() takes {takes}, but is given {given}")
    bound, extra = dict(zip(names, arguments, strict=False)), {}
    by_name = [*names[signature.positional_only :], *signature.keyword_only]
    for name, value in keywords.items():
        if name not in by_name and signature.keywords:
            extra[name] = value
        elif name not in by_name and name in names:
            raise Mismatch(f"{signature.name}() takes this argument by its place; leave out '{name}='")
        elif name not in by_name:
            raise Mismatch(
                f"{signature.name}(): {unknown('argument', name, (each for each in by_name if each != 'self'))}"
            )
        elif bound.setdefault(name, value) is not value:
            raise Mismatch(f"{signature.name}() is given '{name}' twice")
    for name in (*names, *signature.keyword_only):
        found = bound.pop(name, None) or signature.default(name)
        if found is None:
            raise Mismatch(f"{signature.name}() needs the argument '{name}'")
        bound[name] = found
    if signature.rest:
        bound[signature.rest] = rest or tuple_of(arguments[len(names) :])
    if signature.keywords:
        bound[signature.keywords] = record(tuples.Keywords, list(extra.values()), list(extra))
    return bound


def _spread_out(
    code: Builder, signature: Signature, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> tuple[list[Value], Value | None]:
    """The items fill the parameters that are left, and their number is checked when it runs."""
    place, *others = (index for index, argument in enumerate(arguments) if isinstance(argument, Spread))
    before, spread, after = (
        arguments[:place],
        Value(arguments[place].type, arguments[place].parts),
        arguments[place + 1 :],
    )
    if signature.rest and place == len(signature.positional) and not after:
        return list(before), code.call(tuple, spread)
    if signature.rest and place >= len(signature.positional):
        count = len(signature.positional)
        return list(before[:count]), code.call(tuple, gathered(code, arguments[count:]))
    if signature.rest:
        apart = with_first_apart(code, arguments[place:], signature.default(signature.positional[place]))
        return _spread_out(code, signature, [*before, *apart], keywords)
    if others:
        spread, after = gathered(code, arguments[place : others[-1] + 1]), arguments[others[-1] + 1 :]
    left = [name for name in signature.positional[place:] if name not in keywords]
    defaults = [] if after else [default for name in left if (default := signature.default(name))]
    count = max(0, sum(signature.default(name) is None for name in left) - len(after))
    places = (tuple_of(map(integer, each)) for each in (range(count), range(count, count + len(defaults))))
    given = code.call(tuples.spread_arguments, spread, *places, tuple_of(defaults))
    return [*before, *items_of(given), *after], None


def gathered(code: Builder, arguments: Sequence[Value]) -> Value:
    """A list of them, with the items of those that are spread."""
    made = code.call(list)
    for each in arguments:
        code.call_method(made, "extend" if isinstance(each, Spread) else "append", Value(each.type, each.parts))
    return made


def with_first_apart(code: Builder, arguments: Sequence[Value], default: Value | None = None) -> list[Value]:
    """The first of all these arguments, and the rest as one `Spread`."""
    rest = gathered(code, arguments)
    return [code.call(tuples.first_argument, rest, *filter(None, [default])), Spread(rest.type, rest.parts)]


def unpacked(code: Builder, iterable: Value, count: int) -> list[Value]:
    sequence = code.call(tuples.sequence_of_length, iterable, integer(count))
    return items_of(code.call(tuples.first_items, sequence, static(range(count))))
