"""The `operator` module. Its arithmetic is checked, so trusted code calls it where overflow is possible."""

import operator
from typing import Any

from henad.compiler.library import numbers, replaces  # noqa: F401 (it has `index`)
from henad.compiler.library.primitives import is_known, map_tuple, refuse
from henad.compiler.marks import expanded, static

_function: Any
for _original, _function in {
    operator.add: lambda a, b: a + b,
    operator.sub: lambda a, b: a - b,
    operator.mul: lambda a, b: a * b,
    operator.truediv: lambda a, b: a / b,
    operator.floordiv: lambda a, b: a // b,
    operator.mod: lambda a, b: a % b,
    operator.pow: lambda a, b: a**b,
    operator.and_: lambda a, b: a & b,
    operator.or_: lambda a, b: a | b,
    operator.xor: lambda a, b: a ^ b,
    operator.lshift: lambda a, b: a << b,
    operator.rshift: lambda a, b: a >> b,
    operator.eq: lambda a, b: a == b,
    operator.ne: lambda a, b: a != b,
    operator.lt: lambda a, b: a < b,
    operator.le: lambda a, b: a <= b,
    operator.gt: lambda a, b: a > b,
    operator.ge: lambda a, b: a >= b,
    operator.neg: lambda a: -a,
    operator.pos: lambda a: +a,
    operator.invert: lambda a: ~a,
    operator.not_: lambda a: not a,
    operator.truth: lambda a: bool(a),
    operator.abs: lambda a: abs(a),
    operator.is_: lambda a, b: a is b,
    operator.is_not: lambda a, b: a is not b,
    operator.concat: lambda a, b: a + b,
    operator.matmul: lambda a, b: a @ b,
    operator.countOf: lambda a, b: list(a).count(b),
    operator.getitem: lambda a, b: a[b],
    operator.contains: lambda a, b: b in a,
}.items():
    replaces(_original)(expanded(_function))


@replaces(operator.iadd, operator.iconcat)
@expanded
def _iadd(a: Any, b: Any, /) -> Any:
    a += b
    return a


@replaces(operator.ior)
@expanded
def _ior(a: Any, b: Any, /) -> Any:
    a |= b
    return a


@replaces(operator.itemgetter)
@expanded
def _itemgetter(first: Any, /, *others: Any) -> Any:
    keys = (first, *others)
    if is_known(keys):
        return _constant_getter(operator.getitem, keys)
    return lambda value: map_tuple(lambda key: value[key], keys) if others else value[first]


@replaces(operator.attrgetter)
@expanded
def _attrgetter(first: Any, /, *others: Any) -> Any:
    return _constant_getter(_dotted_attribute, _written_out((first, *others)))


@replaces(operator.methodcaller)
@expanded
def _methodcaller(name: Any, /, *arguments: Any, **keywords: Any) -> Any:
    method_of = _constant_getter(_dotted_attribute, _written_out((name,)))
    return lambda value: method_of(value)(*arguments, **keywords)


@expanded
def _written_out(names: Any) -> Any:
    if not (is_known(names) and isinstance(names[0], str)):
        refuse("the name of an attribute has to be written out, since compiled code cannot look one up")
    return names


@expanded
def _dotted_attribute(value: Any, path: str) -> Any:
    first, _, rest = _first_name(path)
    return _dotted_attribute(getattr(value, first), rest) if rest else getattr(value, first)


@static
def _first_name(path: str) -> tuple[str, str, str]:
    return path.partition(".")


_getters: dict[tuple[Any, str], Any] = {}


@static
def _constant_getter(get: Any, keys: Any) -> Any:
    """A function of its own, so that the keys are constants wherever it is called."""

    def getter(value: Any) -> Any:
        return map_tuple(get, (value,) * len(keys), keys) if len(keys) > 1 else get(value, keys[0])

    return _getters.setdefault((get, repr(keys)), getter)
