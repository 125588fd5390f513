"""Lines for people and for programs."""

import json
from typing import Any

import click

from henad.cli.status import status

say = status.say


def json_line(kind: str, **fields: Any) -> str:
    return json.dumps({"kind": kind, **fields}, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def emit(kind: str, **fields: Any) -> None:
    click.echo(json_line(kind, **fields))


def size(count: int) -> str:
    power = min((count.bit_length() - 1) // 10, 4)
    return f"{count / 1024**power:.1f} {' KMGT'[power]}iB" if power > 0 else f"{count} bytes"


def item_lines(items: list[tuple[str, list[str]]]) -> list[str]:
    """Each label stands before the first of its lines."""
    return [f"  {'' if row else label + ':':14}{text}" for label, texts in items for row, text in enumerate(texts)]
