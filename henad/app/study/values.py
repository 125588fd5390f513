"""Between what is typed in a field and a value of a spec."""

import contextlib
import csv
import datetime
import re
from collections.abc import Collection, Sequence
from typing import Any

from msgspec import inspect

from henad.errors import HenadError
from henad.model.params import value_text
from henad.text import csv_field, parse_double

_TOML_INTEGERS = range(-(2**63), 2**63)


def alternatives(kind: inspect.Type) -> list[Any]:
    """Those of a union, without None."""
    kind = kind.type if isinstance(kind, inspect.Metadata) else kind
    if isinstance(kind, inspect.UnionType):
        return [each for member in kind.types for each in alternatives(member)]
    return [] if isinstance(kind, inspect.NoneType) else [kind]


def shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(csv_field(shown(item)) for item in value)
    return "" if value is None else repr(value) if isinstance(value, float) else value_text(value)


def entered(text: str, kinds: Sequence[Any], options: Collection[str] = ()) -> Any:
    """None for no text. What fits none of `kinds` stays text, for the library to refuse in its own words.

    A text among `options` is a name, even if it looks like a number.
    """
    if not (text := text.strip()):
        return None
    if listed := next((kind for kind in kinds if isinstance(kind, inspect.ListType)), None):
        cells = [cell.strip() for cell in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) != 1 or len(kinds) == 1:
            return [entered(cell, alternatives(listed.item_type), options) if cell else "" for cell in cells]
    if text in options or all(isinstance(kind, inspect.StrType | inspect.LiteralType) for kind in kinds):
        return text
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(r"[+-]?[0-9]+", text):
        return int(text) if len(text) <= 20 and int(text) in _TOML_INTEGERS else text
    with contextlib.suppress(HenadError):
        number = parse_double(text)
        is_whole_only = not any(isinstance(kind, inspect.FloatType) for kind in kinds)
        return int(number) if is_whole_only and number.is_integer() and abs(number) < 2**53 else number
    with contextlib.suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d", text):
            return datetime.date.fromisoformat(text) if len(text) == 10 else datetime.datetime.fromisoformat(text)
    return text
