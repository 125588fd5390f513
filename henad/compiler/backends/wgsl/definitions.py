"""Adds to a shader what it uses of `numbers.wgsl`, in the form that suits the device."""

import functools
import re
import struct
from pathlib import Path
from typing import NamedTuple

_DOUBLE_LITERAL = re.compile(r"-?\b\d[\d.]*(?:e[-+]\d+)?lf\b")


class FloatSupport(NamedTuple):
    """A device's.

    Attributes:
        flushes: Whether it takes subnormal floats of 32 bits for zero, and the shader is to go round them.
        has_doubles: If not, `doubles.wgsl` works them out in integers.
    """

    flushes: bool = False
    has_doubles: bool = True


@functools.cache
def _definitions_in(file: str) -> dict[str, str]:
    text = re.sub(r"//.*", "", Path(__file__).with_name(file).read_text(encoding="utf-8"))
    return {
        found[1]: found[0] for found in re.finditer(r"^(?:fn|const|alias|struct) (\w+).*\n(?:[ }].*\n)*", text, re.M)
    }


def with_definitions(shader: str, floats: FloatSupport) -> str:
    """Those that it names, and those that they name. It may compute with a double only by way of these."""
    known = _definitions_in("numbers.wgsl") | ({} if floats.has_doubles else _definitions_in("doubles.wgsl"))
    known["FLUSHES"] = f"const FLUSHES = {str(floats.flushes).lower()};\n"
    used, pending = set[str](), [shader]
    while pending:
        new = set(re.findall(r"\w+", pending.pop())).intersection(known) - used
        used |= new
        pending += (known[name] for name in new)
    whole = f"{shader}\n{''.join(text for name, text in known.items() if name in used)}"
    return whole if floats.has_doubles else _DOUBLE_LITERAL.sub(_as_bits, re.sub(r"\bf64\b", "u64", whole))


def _as_bits(literal: re.Match[str]) -> str:
    return f"{int.from_bytes(struct.pack('<d', float(literal[0].removesuffix('lf'))), 'little')}lu"
