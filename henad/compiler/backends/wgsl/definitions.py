"""Picks what a shader uses from `numbers.wgsl`. A device without doubles refuses one that so much as names them."""

import functools
import re
from pathlib import Path


@functools.cache
def _definitions_in(file: str) -> dict[str, str]:
    text = re.sub(r"//.*", "", Path(__file__).with_name(file).read_text(encoding="utf-8"))
    return {
        found[1]: found[0] for found in re.finditer(r"^(?:fn|const|alias|struct) (\w+).*\n(?:[ }].*\n)*", text, re.M)
    }


def definitions_for(shader: str, has_doubles: bool) -> str:
    """Those that it names, and those that they name."""
    known = _definitions_in("numbers.wgsl") | ({} if has_doubles else _definitions_in("singles.wgsl"))
    used, pending = set[str](), [shader]
    while pending:
        new = set(re.findall(r"\w+", pending.pop())).intersection(known) - used
        used |= new
        pending += (known[name] for name in new)
    return "".join(text for name, text in known.items() if name in used)
