"""Each operation as a WGSL expression, with the CPU's result to the last bit. `numbers.wgsl` has the functions.

An integer is held without its sign: up to 32 bits in a `u32` whose other bits are zero, and 128 in a `vec2<u64>`.
"""

import math
import struct
from collections.abc import Sequence

from henad.compiler import ir
from henad.compiler.strategies.folding import bits_of

TYPES = {"bool": "bool", "i64": "u64", "i128": "vec2<u64>", "f32": "f32", "f64": "f64"}
TYPES |= dict.fromkeys(("i8", "i16", "i32", "ref", "ptr"), "u32")
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^"}
_ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SMALLEST_NORMAL = {"f32": 2.0**-126, "f64": 2.0**-1022}
_CONVERSIONS = {"trunc", "zext", "sext", "address", "reference", "bitcast", "fpext", "fptrunc"}
_CONVERSIONS |= {"sitofp", "uitofp", "fptosi", "fptoui"}


def literal(operand: ir.Literal) -> str:
    scalar, value = operand
    if scalar == "bool":
        return "true" if value else "false"
    if scalar[0] == "f":
        if _SMALLEST_NORMAL[scalar] <= abs(value) < math.inf:
            return f"({value!r}{'lf' if scalar == 'f64' else 'f'})"
        packed = struct.pack("<d" if scalar == "f64" else "<f", value)  # WGSL has no such literal, or would misuse it
        return f"float{scalar[1:]}({int.from_bytes(packed, 'little')}{'lu' if scalar == 'f64' else 'u'})"
    bits = int(value or 0) % (1 << (32 if scalar in ("ref", "ptr") else bits_of(scalar)))
    if scalar == "i128":
        return f"vec2({bits % 2**64}lu, {bits >> 64}lu)"
    return f"{bits}lu" if scalar == "i64" else f"{bits}u"


def opaque(text: str, scalar: ir.Scalar) -> str:
    """The same value, of which a shader compiler knows nothing."""
    return f"opaque_{'u32' if TYPES[scalar] == 'u32' else scalar}({text})"


def as_bits(text: str, scalar: ir.Scalar) -> str:
    """As a register holds it."""
    return {"bool": f"u32({text})", "f32": f"bitcast<u32>({text})", "f64": f"bitcast<u64>({text})"}.get(scalar, text)


def from_bits(text: str, scalar: ir.Scalar) -> str:
    return {"bool": f"({text} != 0u)", "f32": f"bitcast<f32>({text})", "f64": f"bitcast<f64>({text})"}.get(scalar, text)


def expression(name: str, result: ir.Scalar, operands: Sequence[ir.Operand], texts: list[str]) -> str:
    taken = operands[0].scalar
    if all(type(each) is ir.Literal for each in operands):  # naga would work it out by its own rules
        texts = [opaque(texts[0], taken), *texts[1:]]
    # NVIDIA's driver takes `(x & 1) * y` for `(x != 0) * y`, so it must see neither such a mask nor such a factor.
    if name == "mul" and taken != "i128":
        texts = [
            text if type(x) is ir.Literal else opaque(text, taken) for x, text in zip(operands, texts, strict=True)
        ]
    if name == "and" and taken != "bool" and operands[1] == ir.Literal(taken, 1):
        texts = [texts[0], opaque(texts[1], taken)]
    if name == "select":
        if result == "i128":
            return f"select_i128({', '.join(texts)})"
        return f"select({texts[2]}, {texts[1]}, {texts[0]})"
    if name == "offset":
        return f"{texts[0]} + {low_word(operands[1], texts[1])}"
    if name in _CONVERSIONS:
        return _converted(name, texts[0], taken, result)
    if taken[0] == "f":
        return _of_floats(name, taken, texts)
    if taken == "i128":
        return f"{name}_i128({', '.join(texts)})"
    if taken == "bool" and name in ("and", "or", "xor", "eq", "ne"):
        return f"{texts[0]} {_ORDERS.get('ne' if name == 'xor' else name) or _SYMBOLS[name]} {texts[1]}"
    if taken == "i64":
        return _of_words(name, operands, texts)
    return _of_narrow_integers(name, taken, result, operands, texts)


def low_word(operand: ir.Operand, text: str) -> str:
    return f"{operand.value % 2**32}u" if type(operand) is ir.Literal else f"u32({text})"


def _of_words(name: str, operands: Sequence[ir.Operand], texts: list[str]) -> str:
    left, right, last = texts[0], texts[-1], operands[-1]
    if name in _SYMBOLS or name in ("eq", "ne"):
        return f"{left} {_SYMBOLS.get(name) or _ORDERS[name]} {right}"
    if name[1:] in _ORDERS and name[0] == "u":
        return f"{left} {_ORDERS[name[1:]]} {right}"
    if name in _ORDERS:
        return f"signed({left}) {_ORDERS[name]} signed({right})"
    if name in ("shl", "lshr", "ashr"):
        count = f"{last.value % 64}u" if type(last) is ir.Literal else f"(u32({right}) & 63u)"
        if name == "ashr" and type(last) is not ir.Literal:
            return f"ashr_i64({opaque(left, 'i64')}, {count})"
        if name == "ashr":
            return f"bitcast<u64>(signed({left}) >> {count})"
        return f"{left} {'<<' if name == 'shl' else '>>'} {count}"
    return f"{name}_i64({', '.join(texts)})"


def _of_narrow_integers(
    name: str, taken: ir.Scalar, result: ir.Scalar, operands: Sequence[ir.Operand], texts: list[str]
) -> str:
    if name in ("eq", "ne"):
        return f"{texts[0]} {_ORDERS[name]} {texts[1]}"
    if name in _SYMBOLS and taken != "bool":
        return _masked(f"({texts[0]} {_SYMBOLS[name]} {texts[1]})", taken)
    if name == "ctpop" and taken != "bool":
        return f"countOneBits({texts[0]})"
    if taken == "i32" and (direct := _of_halves(name, texts)):
        return direct
    is_signed = name in (*_ORDERS, "ashr", "sdiv", "srem", "smin", "smax") or name.startswith("overflows_")
    wide = [_converted("sext" if is_signed else "zext", opaque(text, taken), taken, "i64") for text in texts]
    words = [ir.Temp("i64") for _ in operands]
    if name.startswith("overflows_"):
        exact = f"({_of_words(name[-3:], words, wide)})"
        return f"{exact} != {_converted('sext', _converted('trunc', exact, 'i64', taken), taken, 'i64')}"
    found = f"({_of_words(name, words, wide)})"
    if name in ("ctlz", "cttz"):
        found = f"min({found} - {(64 - bits_of(taken)) * (name == 'ctlz')}lu, {bits_of(taken)}lu)"
    return found if name.removeprefix("u") in _ORDERS else _converted("trunc", found, "i64", result)


def _of_halves(name: str, texts: list[str]) -> str | None:
    """What a card does in one instruction. Vulkan leaves a remainder of negative numbers undefined."""
    left, right = texts[0], texts[-1]
    signed = [f"bitcast<i32>({text})" for text in texts]
    if name in _ORDERS:
        return f"({signed[0]} {_ORDERS[name]} {signed[1]})"
    if name[0] == "u" and name[1:] in _ORDERS:
        return f"({left} {_ORDERS[name[1:]]} {right})"
    if name in ("smin", "smax"):
        return f"bitcast<u32>({name[1:]}({signed[0]}, {signed[1]}))"
    if name == "ashr":
        return f"bitcast<u32>({signed[0]} >> ({right} & 31u))"
    if name in ("shl", "lshr"):
        return f"({left} {'<<' if name == 'shl' else '>>'} ({right} & 31u))"
    return f"{name}_i32({left}, {right})" if name in ("udiv", "urem") else None


def _masked(text: str, scalar: ir.Scalar) -> str:
    return f"({text} & {(1 << bits_of(scalar)) - 1}u)" if scalar in ("i8", "i16") else text


def _of_floats(name: str, taken: ir.Scalar, texts: list[str]) -> str:
    """Each result is opaque, so that nothing is fused, reordered, or turned round as if there were no NaN."""
    if texts[1:] == texts[:1] and name not in ("fadd", "fmul"):
        texts = [texts[0], f"twin_{taken}({texts[0]})"]
    left, right = texts[0], texts[-1]
    if name == "fne":
        return f"!{_of_floats('feq', taken, texts)}"
    if taken == "f32" and name[1:] in _ORDERS:
        return f"opaque_bool(comparable({left}, {right}) {_ORDERS[name[1:]]} comparable({right}, {left}))"
    if taken == "f32" and name in ("floor", "ceil"):
        return f"copysign_f32(opaque_f32({name}(comparable({left}, {left}))), {left})"
    return f"{name}_{taken}({', '.join(texts)})"


def _float_of(text: str, source: str, target: ir.Scalar) -> str:
    """`source` is a type of WGSL's."""
    return f"f64_of_{source}({text})" if target == "f64" else f"opaque_f32(f32({text}))"


def _converted(name: str, text: str, source: ir.Scalar, target: ir.Scalar) -> str:
    if name == "bitcast":
        return from_bits(as_bits(text, source), target)
    if name in ("fpext", "fptrunc"):
        return f"{name}({text})"
    if name in ("sitofp", "uitofp"):
        if source == "i128":
            assert name == "sitofp"
            return f"{target}_of_i128({text})"
        if source == "i32":
            return (
                _float_of(f"bitcast<i32>({text})", "i32", target)
                if name == "sitofp"
                else _float_of(text, "u32", target)
            )
        word = _converted("sext" if name == "sitofp" else "zext", text, source, "i64")
        return _float_of(f"signed({word})", "i64", target) if name == "sitofp" else _float_of(word, "u64", target)
    if name in ("fptosi", "fptoui"):
        if target == "i128":
            return f"i128_of_f64({text})" if source == "f64" else f"i128_of_f64(fpext({text}))"
        if source == "f64":
            word = f"{'i64' if name == 'fptosi' else 'u64'}_of_f64({text})"
        else:
            word = f"bitcast<u64>(i64({text}))" if name == "fptosi" else f"u64({text})"
        return _converted("trunc", word, "i64", target)
    if source == "i128":
        text, source = f"{text}.x", "i64"
    if target == "i128":
        return f"{name}_i128({_converted(name, text, source, 'i64')})"
    if source == target:
        return text
    if target == "bool":
        return f"((u32({text}) & 1u) != 0u)"
    if name == "sext":
        spare = 32 - bits_of(source)
        signed = f"(bitcast<i32>(u32({text}) << {spare}u) >> {spare}u)" if spare else f"bitcast<i32>({text})"
        return f"sext_i64({signed})" if target == "i64" else _masked(f"bitcast<u32>({signed})", target)
    text = f"u32({text})" if TYPES[source] != "u32" else text
    return f"u64({text})" if target == "i64" else _masked(text, target)
