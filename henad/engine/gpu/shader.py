"""Makes one WGSL module of a program, and traces the compiler's errors back to their sources."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from henad.kernels.gpu.program import ShaderProgram, Source

_PRELUDE = Source.of(Path(__file__).with_name("prelude.wgsl"))
_TYPES = {"uint32": "u32", "int32": "i32", "float32": "f32", "uint64": "u64"}
_SCALARS = {"Float": "f{}", "Uint": "u{}", "Sint": "i{}", "Bool": "bool"}

_ENTRY_POINT = """
@compute @workgroup_size({threads})
fn {entry}(
    @builtin(workgroup_id) group_id: vec3<u32>,
    @builtin(num_workgroups) group_count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {{
    enter_run(group_id.y, group_count.y, {sample_words}u);
    {kernel}(group_id.z * group_count.x + group_id.x, thread);
    {after}
}}
"""

# The compiler's words, and ours. It speaks of its own tables, by number.
_REWORDINGS: dict[str, str | Callable[[re.Match], str]] = {
    r"^(naga::.*|\^.*|(Expression|Call to) \[\d+\] is invalid|invalid function call)$": "",
    r"Function \[\d+\] '(\w+)' is invalid": r"in fn \1",
    r"(?:\[\d+\] \(of type )?Scalar\(Scalar \{ kind: (\w+), width: (\d) \}\)\)?": lambda found: _SCALARS.get(
        found[1], found[1]
    ).format(8 * int(found[2])),
    r"Argument (\d+) value .* match the type .*": lambda found: f"argument {int(found[1]) + 1} has the wrong type",
    r"The `return` expression None .*": "it can end without returning a value",
    r"The `return` expression Some.*": "it returns a value of the wrong type",
    r"previous definition of (.*)": r"\1 is a state, one of henad's names, or defined twice",
    r'found ""': "found the end of the shader",
}


def entry_point(kernel: str) -> str:
    return f"{kernel}_entry"


class Shader:
    """`bindings` gives each buffer's name, the WGSL type of its items, and whether it is written."""

    def __init__(
        self, program: ShaderProgram, settings: np.dtype, bindings: Iterable[tuple[str, str, bool]], is_software: bool
    ) -> None:
        lines = ["struct Settings {", *(f"    {name}: {_type(settings[name])}," for name in settings.names or ()), "}"]
        for index, (name, item, writable) in enumerate(bindings):
            access = "read_write" if writable else "read"
            lines.append(f"@group(0) @binding({index}) var<storage, {access}> {name}: array<{item}>;")
        for kernel, threads in program.kernels.items():
            after = "check_loops();" * is_software
            if kernel == program.sample()[-1].kernel:
                after += " if thread == 0u && group_id.x == 0u { sample_fault(); }"
            names = {"entry": entry_point(kernel), "kernel": kernel, "after": after}
            lines.append(_ENTRY_POINT.format(threads=threads, sample_words=program.sample_words, **names))
        # A model's own text comes last, so that a brace left open is reported there.
        self._sources = [_PRELUDE, Source("\n".join(lines), "generated"), *program.sources]
        self.code = "\n".join(source.text for source in self._sources)
        self.entry_points = tuple(entry_point(kernel) for kernel in program.kernels)

    def explain(self, message: str) -> str:
        """A compiler's or validator's message on one line, with the last of the lines that it points at."""
        marked = re.findall(r"^\s*(\d+) [│|].*\n\s*[│|][ │|]*\^", message, re.MULTILINE)
        lines = [int(line) for line in marked or re.findall(r"[─-] \S*:(\d+):\d+", message)]
        if not lines:
            return one_line(message)
        source, line = self._place(max(lines))
        if source.complaint:
            return source.complaint
        reasons = re.findall(r"error: (.*)", message)[-1:]
        reasons += re.findall(r"^\s*(?:[│|][ │|]*\^+ +|= (?:note: )?)(.+)", message, re.MULTILINE)
        for pattern, words in _REWORDINGS.items():
            reasons = [re.sub(pattern, words, reason.strip()) for reason in reasons]
        new = [reason for index, reason in enumerate(reasons) if reason not in ": ".join(reasons[:index])]
        return f"{': '.join(new)} ({source.file}:{line})"

    def _place(self, line: int) -> tuple[Source, int]:
        for source in self._sources:
            length = source.text.count("\n") + 1
            if line <= length:
                break
            line -= length
        return source, source.first_line + line - 1


def one_line(message: str) -> str:
    return ": ".join(line.strip() for line in message.splitlines() if line.strip() not in ("", "Caused by:"))


def _type(field: np.dtype) -> str:
    item = _TYPES[field.base.name]
    return f"array<{item}, {field.shape[0]}>" if field.shape else item
