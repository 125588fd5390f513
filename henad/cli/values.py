"""The text of each flag's value. What is malformed is a usage error; what the model rejects is found later."""

import math
import re
from collections.abc import Callable
from typing import Any

import click

from henad.errors import HenadError
from henad.text import parse_double, parse_whole


class Parsed(click.ParamType):
    def __init__(self, parse: Callable[[str], Any]) -> None:
        self.name, self._parse = parse.__name__, parse

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except HenadError as error:
            self.fail(str(error), param, ctx)


def positive(text: str) -> int:
    if parse_whole(text) == 0:
        raise HenadError("it must be at least 1")
    return parse_whole(text)


def _split(text: str, parts: tuple[str, str, str], form: str) -> tuple[str, str]:
    before, separator, after = parts
    if not separator:
        raise HenadError(f"'{text}' is not of the form {form}")
    return before, after


def setting(text: str) -> tuple[str, str]:
    return _split(text, text.partition("="), "ID=VALUE")


def scheduled_action(text: str) -> tuple[str, int]:
    id, tick = _split(text, text.rpartition("@"), "ID@TICK")
    return id, parse_whole(tick)


def change(text: str) -> dict[str, Any]:
    """As a spec's `[[change]]` has it."""
    match = re.fullmatch(r"\s*([^=*@]+?)\s*(\*=?|=)\s*([^@]*?)\s*@\s*(.+?)(?:\s+for\s+(\d+))?\s*", text, re.DOTALL)
    if not match:
        raise HenadError(f"'{text}' is not of the form ID=VALUE@START or ID*TIMES@START")
    id, operator, amount, start, duration = match.groups()
    table = {"param": id, **({"value": amount} if operator == "=" else {"times": parse_double(amount)})}
    if re.search("[<>=]", start):
        table["when"] = condition(start)
    else:
        table |= zip(("tick", "until"), (parse_whole(tick.strip()) for tick in start.split("..", 1)), strict=False)
    return table | ({} if duration is None else {"duration": parse_whole(duration)})


def factor(text: str) -> tuple[str, dict[str, Any]]:
    """The target, and the levels as a spec's factor has them."""
    target, levels = _split(text, text.partition("="), "ID=LEVELS")
    levels = levels.strip()
    if levels == "all":
        return target, {"levels": "all"}
    if ":" not in levels:
        return target, {"values": [value.strip() for value in levels.split(",")]}
    parts = [part.strip() for part in levels.split(":")]
    if len(parts) == 2 and "=" in parts[1]:
        pairs = [_split(pair, pair.partition("="), "KEY=NUMBER") for pair in parts[1].split(",")]
        settings = {key.strip(): parse_double(number.strip()) for key, number in pairs}
        if len(settings) < len(pairs):
            raise HenadError(f"'{levels}' gives a key twice")
        return target, {"distribution": {"name": parts[0], **settings}}
    scale = {}
    if len(parts) == 3 and (parts[2] == "log" or parts[2].startswith("x")):
        scale, parts = {"scale": "log"}, parts[:2] if parts[2] == "log" else [*parts[:2], parts[2][1:]]
    if len(parts) > 3:
        raise HenadError(f"'{levels}' is not a range min:max, min:max:step, min:max:log or min:max:xRATIO")
    return target, {"range": dict(zip(("min", "max", "step"), map(parse_double, parts), strict=False)) | scale}


def sample(text: str) -> tuple[str, int]:
    design, count = _split(text, text.partition(":"), "lhs:N or random:N")
    if design not in ("lhs", "random"):
        raise HenadError(f"'{text}' is not of the form lhs:N or random:N")
    return design, positive(count)


def reducer(text: str) -> tuple[str, str]:
    from henad.plan.reducers import kind_text

    column, kind = _split(text, text.rpartition(":"), "COLUMN:KIND")
    return column, kind_text(kind)


def precision(text: str) -> dict[str, str | float]:
    column, half_width = _split(text, text.rpartition("="), "COLUMN=CI95")
    return {"column": column, "ci95": parse_double(half_width)}


def condition(text: str) -> str:
    from henad.plan.conditions import condition_text

    return condition_text(text)


def seconds(text: str) -> float:
    value = parse_double(text)
    if not (math.isfinite(value) and 0 <= value < 1.8e19):
        raise HenadError(f"'{text}' is not a number of seconds")
    return value


def concurrency(text: str) -> int | str:
    return text if text == "auto" else positive(text)


def shard(text: str) -> tuple[int, int]:
    index, count = (parse_whole(part.strip()) for part in _split(text, text.partition("/"), "I/N"))
    if index >= count:
        raise HenadError(f"there is no shard {index}/{count}: shards count from 0 to one less than their number")
    return index, count
