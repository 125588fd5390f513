"""What figures call a model's quantities. It is no part of the model's digest, so an edit to it repeats no run."""

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from henad.model.mistakes import refuse_arguments


class Labels:
    """Declared in a model's class, as in `labels = henad.Labels(tick="Day", units={"Infected": "people"})`.

    Args:
        tick: What a tick is called.
        titles: By parameter, stat or output, the name that figures give it.
        units: By the same names, its unit.
    """

    def __init__(
        self,
        *,
        tick: str | None = None,
        titles: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
    ) -> None:
        # Hidden from rules, whose results must not depend on it.
        self._keys_: dict[str, Any] = {}
        if isinstance(tick, str | None) and all(each is None or _has_only_text(each) for each in (titles, units)):
            self._keys_ = {"tick": tick, "titles": dict(titles or {}), "units": dict(units or {})}
        else:
            refuse_arguments('Labels takes text, as in henad.Labels(tick="Day", units={"Infected": "people"})')


def _has_only_text(names: object) -> bool:
    return isinstance(names, Mapping) and all(isinstance(text, str) for pair in names.items() for text in pair)


def declared_labels(model: type) -> list[dict[str, Any]]:
    """Those of base classes first."""
    members = (member for base in reversed(model.__mro__) for member in vars(base).values())
    return [member._keys_ for member in members if isinstance(member, Labels)]


def without_labels(source: bytes) -> bytes:
    """As it was before they were added, with or without a blank line of their own."""
    if b"henad.Labels(" not in source:
        return source
    lines = source.splitlines()
    for statement in sorted(_declarations(source), key=lambda statement: -statement.lineno):
        first, end = statement.lineno - 1, statement.end_lineno or 0
        rest = lines[end - 1][statement.end_col_offset :].strip()
        if lines[first][: statement.col_offset].strip() or rest[:1] not in (b"", b"#"):
            continue
        if not lines[first - 1].strip() and not b"".join(lines[end : end + 1]).strip():
            first -= 1
        del lines[first:end]
    return b"\n".join(lines)


def _declarations(source: bytes) -> Iterator[ast.stmt]:
    """Only those that are spelt out, since any other could have an effect."""
    try:
        classes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ClassDef)]
    except (SyntaxError, ValueError):
        return
    for statement in (statement for node in classes for statement in node.body):
        match statement:
            case ast.Assign([ast.Name()], ast.Call(ast.Attribute(ast.Name("henad"), "Labels"), [], keywords)):
                parts = (part for keyword in keywords for part in ast.walk(keyword.value))
                if all(isinstance(part, ast.Constant | ast.Dict) for part in parts):
                    yield statement
