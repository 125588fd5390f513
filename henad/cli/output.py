"""Lines for people and for programs."""

import json
from typing import Any

import click


def say(line: str) -> None:
    click.echo(line, err=True)


def json_line(kind: str, **fields: Any) -> str:
    return json.dumps({"kind": kind, **fields}, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def emit(kind: str, **fields: Any) -> None:
    click.echo(json_line(kind, **fields))


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {whole_seconds:02}s" if minutes else f"{whole_seconds}s"
    return f"{minutes // 60}h {minutes % 60:02}m"


def size(count: int) -> str:
    power = min((count.bit_length() - 1) // 10, 4)
    return f"{count / 1024**power:.1f} {' KMGT'[power]}iB" if power > 0 else f"{count} bytes"
