"""Which operations on 64 bits can be done on 32. A card takes two instructions or many more for each of the former."""

from collections.abc import Sequence

from henad.compiler.strategies.folding import COMPARISONS, LIMITS, Range

# The low bits of these follow from the low bits of their operands.
MODULAR = ("add", "sub", "mul", "and", "or", "xor")
_UNSIGNED = {"sdiv": "udiv", "srem": "urem", "ashr": "lshr", "sitofp": "uitofp"}
_UNSIGNED |= {name: f"u{name}" for name in ("lt", "le", "gt", "ge")}


def _is_signed(values: Range) -> bool:
    return LIMITS["i32"][0] <= values[0] and values[1] <= LIMITS["i32"][1]


def _is_unsigned(values: Range) -> bool:
    return values[0] >= 0 and values[1] < 2**32


def widening(values: Range) -> str | None:
    """The conversion that gives any of these values back from its low half."""
    return "zext" if _is_unsigned(values) else "sext" if _is_signed(values) else None


def in_32_bits(name: str, operands: Sequence[Range]) -> str | None:
    """The operation on the operands' low halves that gives the same result, or for an integer its low half."""
    if name in ("shl", "lshr", "ashr") and not 0 <= operands[1][0] <= operands[1][1] < 32:
        return None
    if name == "shl":
        return name
    if all(map(_is_unsigned, operands)) and name in (*COMPARISONS, *_UNSIGNED, *_UNSIGNED.values()):
        return _UNSIGNED.get(name, name)
    return name if all(map(_is_signed, operands)) and name in (*COMPARISONS, "smin", "smax", "ashr", "sitofp") else None
