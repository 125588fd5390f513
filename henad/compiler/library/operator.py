"""The `operator` module. Its arithmetic is checked, so trusted code calls it where overflow is possible."""

import operator
from typing import Any

from henad.compiler.library import numbers, replaces  # noqa: F401 (it has `index`)
from henad.compiler.library.primitives import map_tuple
from henad.compiler.marks import expanded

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
    operator.getitem: lambda a, b: a[b],
    operator.contains: lambda a, b: b in a,
}.items():
    replaces(_original)(expanded(_function))


@replaces(operator.itemgetter)
@expanded
def _itemgetter(*keys: Any) -> Any:
    return lambda value: value[keys[0]] if len(keys) == 1 else map_tuple(lambda key: value[key], keys)
