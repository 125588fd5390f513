"""A spec's text, in which one value can be edited while every other character stays.

tomlkit edits one statement at a time. Given a whole file, it would gather the tables of one name, and take the comment
above a table as the last line of the table before.
"""

import contextlib
import copy
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import tomli
import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable, Item, Table

from henad.errors import HenadError
from henad.plan.spec import Spec, toml_tables

Keys = tuple[str | int, ...]  # from the top of a spec to a value, such as ("block", 0, "samples")

_CAN_END = re.compile(r"""[]}"']\s*(#.*)?$""")


@dataclass(frozen=True)
class _Statement:
    """`keys` lead to a pair's value or a header's table. `table` are those of the header above."""

    kind: Literal["pair", "header", "comment", "blank"]
    text: str
    keys: Keys = ()
    table: Keys = ()


class Document:
    """Each edit gives a new one. Raises `HenadError` unless `text` is TOML."""

    def __init__(self, text: str) -> None:
        self.text, self.tables = text, toml_tables(text)

    def get(self, keys: Keys) -> Any:
        """None if it is not there."""
        try:
            return _at(self.tables, keys)
        except (LookupError, TypeError):
            return None

    def items(self, keys: Keys) -> list[Any]:
        return value if isinstance(value := self.get(keys), list) else []

    def table(self, keys: Keys) -> dict[str, Any]:
        return value if isinstance(value := self.get(keys), dict) else {}

    def set(self, keys: Keys, value: Any) -> "Document":
        """None removes the key. The position after a list's last adds to it."""
        old = self.get(keys)
        if value is None:
            return self if old is None else self._checked(keys, None)
        if isinstance(value, dict) and isinstance(old, dict):
            edited = self
            for key in {**old, **value}:
                edited = edited.set((*keys, key), value.get(key))
            return edited
        if repr(old) == repr(value):
            return self
        if (isinstance(value, dict) or _holds_tables(value)) and value and self._new_table(keys, value):
            is_table = isinstance(value, dict)
            return (self._checked(keys, {}) if is_table else self)._filled(keys, value)
        return self._checked(keys, value)

    def append(self, keys: Keys, item: Any) -> "Document":
        return self.set((*keys, len(self.items(keys))), item)

    def _filled(self, keys: Keys, value: Any) -> "Document":
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return functools.reduce(lambda edited, part: edited.set((*keys, part[0]), part[1]), parts, self)

    def _checked(self, keys: Keys, value: Any) -> "Document":
        with contextlib.suppress(HenadError, TOMLKitError, LookupError, TypeError, AttributeError):
            expected = copy.deepcopy(self.tables)
            _put(expected, keys, value)
            edited = Document(self._without(keys) if value is None else self._with(keys, value))
            if _contents(edited.tables) == _contents(expected):
                return edited
        name = ".".join(map(str, keys))
        raise HenadError(f"the form cannot change '{name}' as the file has it. Edit it in the text")

    @functools.cached_property
    def _statements(self) -> list[_Statement]:
        statements, lengths = list[_Statement](), dict[Keys, int]()
        table: Keys = ()
        for text in _split(self.text):
            start = text.lstrip()
            if not start or start[0] == "#":
                statements.append(_Statement("comment" if start else "blank", text, table=table))
            elif start[0] == "[":
                table = ()
                names = _names(tomli.loads(text))
                for depth, name in enumerate(names, 1):
                    table += (name,)
                    if depth == len(names) and start.startswith("[["):
                        lengths[table] = lengths.get(table, 0) + 1
                    table += (lengths[table] - 1,) if table in lengths else ()
                statements.append(_Statement("header", text, table, table))
            else:
                statements.append(_Statement("pair", text, (*table, *_names_of_pair(text)), table))
        return statements

    def _pair_over(self, keys: Keys) -> int | None:
        pairs = (
            place for place, each in enumerate(self._statements) if each.kind == "pair" and _under(keys, each.keys)
        )
        return next(pairs, None)

    def _header_over(self, keys: Keys) -> Keys:
        headers = (each.keys for each in self._statements if each.kind == "header" and _under(keys, each.keys))
        return max(headers, key=len, default=())

    def _dotted_depth(self, keys: Keys) -> int:
        """How many of `keys` name a table that dotted keys have made."""
        table = self._header_over(keys)
        pairs = [each.keys for each in self._statements if each.kind == "pair" and each.table == table]
        depths = range(len(keys) - 1, len(table), -1)
        return next((depth for depth in depths if any(_under(pair, keys[:depth]) for pair in pairs)), 0)

    def _new_table(self, keys: Keys, value: Any) -> Keys:
        """Those of the header that has to be added for this value, if one has."""
        if self._pair_over(keys) is not None or self._dotted_depth(keys):
            return ()
        keys = (*keys, 0) if _holds_tables(value) else keys if isinstance(value, dict) else keys[:-1]
        headers = [each.keys for each in self._statements if each.kind == "header"]
        for depth in range(len(keys), len(self._header_over(keys)), -1):
            table = keys[:depth]
            is_begun = any(_under(header, table[:-1] if isinstance(table[-1], int) else table) for header in headers)
            is_list = depth < len(keys) and isinstance(keys[depth], int)
            if (is_begun or _has_own_header(table)) and not is_list:
                return table
        return ()

    def _with(self, keys: Keys, value: Any) -> str:
        texts = [each.text for each in self._statements]
        if (place := self._pair_over(keys)) is not None:
            texts[place] = _edited(self._statements[place], keys, value)
            return "".join(texts)
        if table := self._new_table(keys, value):
            place = self._place_for_header(table)
            name = _key_text(table)
            added = f"[[{name}]]\n" if isinstance(table[-1], int) else f"[{name}]\n"
            added += _pair_text(keys[len(table) :], 1, value) if keys != table else ""
            added = "\n" * bool(place) + added + "\n" * any(text.strip() for text in texts[place : place + 1])
        else:
            table = self._header_over(keys)
            own = (place for place, each in enumerate(self._statements) if each.keys and each.table == table)
            place = max(own, default=-1) + 1
            added = _pair_text(keys[len(table) :], max(1, self._dotted_depth(keys) + 1 - len(table)), value)
        if place and not texts[place - 1].endswith("\n"):
            added = f"\n{added}"
        return "".join([*texts[:place], added, *texts[place:]])

    def _place_for_header(self, table: Keys) -> int:
        """After its nearest relatives, or else in the order of a spec's tables."""
        written = [(place, each) for place, each in enumerate(self._statements) if each.keys]
        order = Spec.__struct_encode_fields__
        later = order[order.index(str(table[0])) + 1 :] if table[0] in order else ()
        ends = (
            place for place, each in written if each.table and (_under(each.table, table) or each.table[0] in later)
        )
        end = next(ends, len(self._statements))
        last = max((place for place, _ in written if place < end), default=len(self._statements) - 1)
        if not any(_under(each.table, table) for _, each in written):
            for depth in range(1, len(table)):
                last = max((place for place, each in written if _under(each.table, table[:depth])), default=last)
        place = last + 1
        following = next((spot for spot in range(place, len(self._statements)) if self._kind(spot) != "comment"), None)
        return len(self._statements) if following is None else following if self._kind(following) == "blank" else place

    def _kind(self, place: int) -> str:
        return self._statements[place].kind

    def _without(self, keys: Keys) -> str:
        """A table that holds keys goes with its comments."""
        statements = self._statements
        texts = [each.text for each in statements]
        if (place := self._pair_over(keys)) is not None and statements[place].keys != keys:
            texts[place] = _edited(statements[place], keys, None)
            return "".join(texts)
        for place, each in enumerate(statements):
            if each.keys and _under(each.keys, keys):
                first = place
                while first and self._kind(first - 1) == "comment" and self.get(keys) and _under(each.table, keys):
                    first -= 1
                while first and self._kind(first - 1) == "blank" and _under(each.table, keys):
                    first -= 1
                texts[first : place + 1] = [""] * (place + 1 - first)
        return "".join(texts)


def _split(text: str) -> Iterator[str]:
    """Into statements, comments and empty lines, each with its line end."""
    statement = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        is_first, statement = not statement, statement + line
        if is_first or _CAN_END.search(line):
            with contextlib.suppress(tomli.TOMLDecodeError):
                tomli.loads(statement)
                yield statement
                statement = ""
    yield from filter(None, [statement])


def _names(nested: Any) -> tuple[str, ...]:
    if not (isinstance(nested, dict) and nested):
        return ()
    [(name, inner)] = nested.items()
    return (name, *_names(inner))


def _names_of_pair(text: str) -> tuple[str, ...]:
    for sign in re.finditer("=", text):
        with contextlib.suppress(tomli.TOMLDecodeError):  # a quoted key may hold the sign
            return _names(tomli.loads(f"{text[: sign.end()]} 0"))
    raise AssertionError("a pair has a key")


def _under(keys: Keys, table: Keys) -> bool:
    return keys[: len(table)] == table


def _has_own_header(table: Keys) -> bool:
    """As the manual writes a spec."""
    names = [key for key in table if isinstance(key, str)]
    is_setting = len(table) == 2 and names[0] == "search" and names[-1] not in ("objective", "objectives", "space")
    return len(names) == 1 or names == ["measure", "fit"] or is_setting


def _holds_tables(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _at(container: Any, keys: Keys) -> Any:
    for key in keys:
        if isinstance(container, str):
            raise TypeError("a text has no items")
        container = container[key]
    return container


def _nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value


def _deepest(container: Any, keys: Keys) -> int:
    """How many of `keys` lead to the innermost container that exists."""
    for depth in range(len(keys) - 1, 0, -1):
        with contextlib.suppress(LookupError):
            _at(container, keys[:depth])
            return depth
    return 0


def _put(tables: Any, keys: Keys, value: Any, convert: Callable[[Any], Any] = lambda value: value) -> None:
    depth = _deepest(tables, keys)
    container = _at(tables, keys[:depth])
    key: Any = keys[depth]
    if value is None:
        del container[key]
    elif key == len(container):
        container.append(convert(_nested(keys[depth + 1 :], value)))
    else:
        container[key] = convert(_nested(keys[depth + 1 :], value))


def _contents(value: Any) -> Any:
    """For comparing. An empty table or list counts as none, since one that headers made goes with the last."""
    if isinstance(value, dict):
        return {key: inner for key, item in value.items() if (inner := _contents(item))}
    return [_contents(item) for item in value] if isinstance(value, list) else repr(value)


def _edited(pair: _Statement, keys: Keys, value: Any) -> str:
    parsed, keys = tomlkit.parse(pair.text), keys[len(pair.table) :]
    unedited, depth = parsed.as_string(), _deepest(parsed, keys)
    container = _at(parsed, keys[:depth])
    is_own_value = depth < len(pair.keys) - len(pair.table)
    if isinstance(container, Array) and not container and "#" not in container.as_string():
        keys, value, is_own_value = (
            keys[:depth],
            _nested(keys[depth:], value),
            depth == len(pair.keys) - len(pair.table),
        )
    is_resized = isinstance(container, InlineTable) and (value is None or keys[depth] not in container)
    if isinstance(value, list) and (array := _filled_array(parsed, keys)):
        _update(array, value)
    else:
        _put(parsed, keys, value, lambda value: tomlkit.value(_value_text(value, may_break=is_own_value)))
    if is_resized and "\n" not in container.as_string():  # tomlkit leaves the spaces uneven
        items = {key: container.item(key) for key in container}
        if all(isinstance(item, Item) and not isinstance(item, Table) for item in items.values()):
            _put(parsed, keys[:depth], items, lambda value: tomlkit.value(_value_text(value)))
        return parsed.as_string()
    return _spliced(pair.text, unedited, parsed.as_string())


def _filled_array(parsed: Any, keys: Keys) -> Array | None:
    with contextlib.suppress(LookupError):
        return found if isinstance(found := _at(parsed, keys), Array) and found else None
    return None


def _update(array: Array, values: list[Any]) -> None:
    """The items that stay keep their spelling and their comments."""
    old, new = ([repr(item) for item in items] for items in (tomli.loads(f"v = {array.as_string()}")["v"], values))
    head = _length_in_common(old, new)
    tail = _length_in_common(old[head:][::-1], new[head:][::-1])
    if not head and len(new) > len(old) and "\n" not in array.as_string():
        tail = 0  # tomlkit puts no space after a new first item
    for place in reversed(range(len(new) - tail, len(old) - tail)):
        del array[place]
    for place in range(head, len(new) - tail):
        if place >= len(old) - tail:
            array.insert(place, tomlkit.value(_value_text(values[place])))
        elif old[place] != new[place]:
            array[place] = tomlkit.value(_value_text(values[place]))


def _spliced(text: str, before: str, after: str) -> str:
    """`text`, with what differs from `before` to `after`. tomlkit drops the space after a date, so they lack those."""
    head = _length_in_common(before, after)
    tail = _length_in_common(before[head:][::-1], after[head:][::-1])
    ends = [0]
    for character in before:
        ends.append(text.find(character, ends[-1]) + 1)
    return text[: ends[head]] + after[head : len(after) - tail] + text[ends[len(before) - tail] :]


def _length_in_common(first: Sequence[str], second: Sequence[str]) -> int:
    differing = (place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))


def _key_text(keys: Keys) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in keys if isinstance(key, str))


def _pair_text(keys: Keys, dotted: int, value: Any) -> str:
    return f"{_key_text(keys[:dotted])} = {_value_text(_nested(keys[dotted:], value), may_break=True)}\n"


def _value_text(value: Any, *, may_break: bool = False) -> str:
    if isinstance(value, Item):
        return value.as_string()
    if isinstance(value, dict):
        pairs = ", ".join(f"{_key_text((key,))} = {_value_text(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if may_break and _holds_tables(value):
        return "[\n" + "".join(f"  {_value_text(item)},\n" for item in value) + "]"
    if isinstance(value, list):
        return f"[{', '.join(map(_value_text, value))}]"
    if isinstance(value, str) and "\n" in value:
        return '"""\n' + "\n".join(tomlkit.string(line).as_string()[1:-1] for line in value.split("\n")) + '"""'
    return str(tomlkit.item(value).as_string())
