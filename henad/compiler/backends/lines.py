"""A routine's machine code for a profile, which can tell which of its author's lines it is at.

The text gets debug locations, which LLVM carries through inlining and which change no instruction. They become a table
of addresses. That leaves the functions which are called, down to the C library and Python, so a call's line lies on the
stack while it runs. `sampler.py` reads both.
"""

import json
import re
from collections.abc import Iterator

import numpy as np

from henad.compiler.backends import native, sampler
from henad.compiler.backends.llvm import AT
from henad.compiler.backends.side_table import ENTRY
from henad.errors import Place

TABLE = "henad_lines"
# LLVM's lines stand for places. It gives 0 to code that it has merged.
_MERGED, _CALLERS, _FIRST_PLACE = range(3)
_FIRST_NODE = 100_000
_LOCATION = re.compile(
    r"^!(\d+) = (distinct )?!DILocation\(line: (\d+), scope: !(\d+)(?:, inlinedAt: !(\d+))?\)", re.MULTILINE
)
_AUTHORS_FUNCTION = re.compile(r'^!(\d+) = distinct !DISubprogram\(name: "authors"', re.MULTILINE)
# What is a call in machine code, or may become one.
_CALL = re.compile(
    r"^\s+(?:%\S+ = )?(?:(?:tail )?call (?!.*@llvm\.(?!mem|pow|exp|log|a?sin|a?cos|a?tan))|frem|[su](?:div|rem) i128)"
    r".*!dbg !(\d+)"
)
_OF_A_FLOAT = re.compile(
    r"\s+(%\S+) = (?:(?:tail )?call|frem) (double|float) (?:@[\w.]+\((?:[^%]*, )?\2 )?(%[\w.]+)[,)]"
)


class LocatedCode(native.LoadedCode):
    """`text` has a comment wherever its place changes."""

    def __init__(self, text: str) -> None:
        numbers: dict[Place, int] = {}
        located = "\n".join(_with_locations(text, numbers))
        self.places = {number: place for place, number in numbers.items()}
        sampler.load()
        super().__init__(native.cached(f"{sampler.identity()} {located}", lambda: _object_code(located)))
        self.table = self.address(TABLE)
        pairs = sampler.words(self.table + 8, 2 * int(sampler.words(self.table, 1)[0])).reshape(-1, 2)
        self._starts, self._numbers = pairs[np.argsort(pairs[:, 0], kind="stable")].T

    def place_of(self, address: int, calling_from: int) -> Place | None:
        """Of the instruction at `address`, or else of the call that led to it."""
        row = int(np.searchsorted(self._starts, address, side="right")) - 1
        return self.places.get(int(self._numbers[row]) if row >= 0 else _CALLERS) or self.places.get(calling_from)


def _with_locations(text: str, numbers: dict[Place, int]) -> Iterator[str]:
    nodes: dict[str, int] = {}

    def node(content: str) -> str:
        return f"!{nodes.setdefault(content, _FIRST_NODE + len(nodes))}"

    file = node('!DIFile(filename: "rule", directory: "")')
    unit = node(f"distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: DebugDirectivesOnly)")
    type, number, scope = node("!DISubroutineType(types: !{})"), _CALLERS, ""
    for line in text.split("\n"):
        if line.startswith(AT):
            place = json.loads(line.removeprefix(AT))
            number = numbers.setdefault(Place(*place), _FIRST_PLACE + len(numbers)) if place else _CALLERS
        elif line.startswith("define "):
            name = "henads" if number == _CALLERS else "authors"
            details = f"file: {file}, line: {len(nodes)}, scopeLine: {number}, type: {type}, unit: {unit}"
            scope = node(f'distinct !DISubprogram(name: "{name}", {details}, spFlags: DISPFlagDefinition)')
            yield f"{line.removesuffix('{')}!dbg {scope} {{"
        elif line == "}":
            number, scope = _CALLERS, ""
            yield line
        elif scope and line and not line.endswith(":"):
            yield f"{line}, !dbg {node(f'!DILocation(line: {number}, scope: {scope})')}"
        else:
            yield line
    yield f"!llvm.dbg.cu = !{{{unit}}}"
    yield "!llvm.module.flags = !{" + node('!{i32 2, !"Debug Info Version", i32 3}') + "}"
    yield from (f"!{number} = {content}" for content, number in nodes.items())


def _object_code(text: str) -> bytes:
    optimised = str(native.optimised(text))
    lines = _innermost_authors(optimised)
    optimised = _LOCATION.sub(lambda node: node[0].replace(f"line: {node[3]}", f"line: {lines[node[1]]}"), optimised)
    assembly = native.assembly("\n".join(_with_calls_on_the_stack(optimised, lines)))
    return native.assembled("\n".join(_with_table(assembly)))


def _innermost_authors(text: str) -> dict[str, int]:
    """For each location, its own place or that of the call at which its function was inlined."""
    nodes = {name: (int(line), scope, call) for name, _, line, scope, call in _LOCATION.findall(text)}
    authors = set(_AUTHORS_FUNCTION.findall(text))

    def resolved(name: str) -> int:
        line, scope, call = nodes[name]
        is_callers = line == _CALLERS or (line == _MERGED and scope not in authors)
        return resolved(call) if is_callers and call else line

    return {name: resolved(name) for name in nodes}


def _with_calls_on_the_stack(text: str, lines: dict[str, int]) -> Iterator[str]:
    """The entry also tells the sampler where its thread's stack begins to matter, and which table to look in."""
    for part in re.split(r"^(define .*?^})$", text, flags=re.MULTILINE | re.DOTALL):
        if not part.startswith("define "):
            yield part
            continue
        heading, start, *body = part.split("\n")
        if not re.match(r"\S+:", start):  # the first block has no label
            start, body = "", [start, *body]
        calls = [lines.get(call[1], _CALLERS) if (call := _CALL.match(line)) else _CALLERS for line in body]
        has_calls, is_entry = max(calls) >= _FIRST_PLACE, f"@{ENTRY}(" in heading
        yield from (heading, start)
        if is_entry:
            yield "%call = alloca [2 x i64]\n%top = getelementptr i64, ptr %call, i64 1"
            yield f"store volatile ptr @{TABLE}, ptr %top\ncall void @{sampler.SET_TOP}(ptr %top)"
        elif has_calls:
            yield "%call = alloca i64"
        if has_calls:
            yield f"%pin = alloca double\nstore volatile i64 {sampler.CALL_MARK << 32}, ptr %call"
        for line, number in zip(body, calls, strict=True):
            if line.startswith("  ret "):
                yield from ["store volatile i64 0, ptr %call"] * has_calls
                yield from [f"call void @{sampler.SET_TOP}(ptr null)"] * is_entry
            if number >= _FIRST_PLACE:
                line = f"store volatile i32 {number}, ptr %call\n{_pinned(line)}\nstore volatile i32 0, ptr %call"
            yield line
    yield f"@{TABLE} = external dso_local global i64\ndeclare void @{sampler.SET_TOP}(ptr) nounwind"


def _pinned(call: str) -> str:
    """LLVM moves pure functions of floats past stores, unless their argument and their result go through memory."""
    if not (found := _OF_A_FLOAT.match(call)):
        return call
    result, type, argument = found.groups()
    return f"""store volatile {type} {argument}, ptr %pin
%pinned.{result[1:]} = load volatile {type}, ptr %pin
{call[: found.start(3)]}%pinned.{result[1:]}{call[found.end(3) :]}
store volatile {type} {result}, ptr %pin"""


def _with_table(assembly: str) -> Iterator[str]:
    """It has its length, and then each address at which the place changes, with that place's number."""
    rows: list[str] = []
    for line in assembly.split("\n"):
        location = re.match(r"\s*\.loc\s+\d+\s+(\d+)", line)
        number = int(location[1]) if location else _CALLERS if re.match(r"\.?Lfunc_end", line) else _MERGED
        if number != _MERGED:
            yield f"Lplace{len(rows)}:"
            rows.append(f".quad Lplace{len(rows)}, {number}")
        if not location:
            yield line
    table = f"_{TABLE}" if ".subsections_via_symbols" in assembly else TABLE  # as on macOS
    yield from (".data", ".p2align 3", f".globl {table}", f"{table}:", f".quad {len(rows)}", *rows)
