"""Calls of numpy, `math` and `cmath`."""

from collections.abc import Callable, Mapping, Sequence

from henad.compiler.frontend import control
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.values import Value
from henad.compiler.types import UnionType

Arguments = Sequence[Value]
Keywords = Mapping[str, Value]


def with_single_types(
    code: Builder, arguments: Arguments, keywords: Keywords, translate: Callable[[Arguments, Keywords], Value]
) -> Value:
    """Translate a call once for each combination of its arguments' types, on which numpy's result depends."""
    values = [*arguments, *keywords.values()]
    place = next((place for place, value in enumerate(values) if isinstance(value.type, UnionType)), None)
    if place is None:
        return translate(arguments, keywords)

    def of_one(one: Value) -> Value:
        given = [*values[:place], one, *values[place + 1 :]]
        named = dict(zip(keywords, given[len(arguments) :], strict=True))
        return with_single_types(code, given[: len(arguments)], named, translate)

    return control.split(code, values[place], of_one)
