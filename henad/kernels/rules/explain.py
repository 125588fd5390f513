"""numba's report of a failed compile, cut down to the author's line and one sentence."""

import itertools
import linecache
import re
import traceback
import types
from collections.abc import Iterable
from pathlib import Path

from numba.core.errors import NumbaError

from henad.errors import ModelError
from henad.kernels.rules.objects import REFUSAL_MARK

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PLACE = re.compile(r'File "([^"\n]+)", line (\d+)| at ([^\n]+?) \((\d+)\)|Raised from ([^\n]+?) \((\d+)\)')
_PYTHON_NAMES = [
    (r"Literal\[(\w+)\]\([^)]*\)", r"\1"),
    (r"\b(u?int|float)64\b", r"\1"),
    (r"\bunicode_type\b", "str"),
    (r"\bnone\b", "None"),
    (r"(readonly )?array\((\w+), (\d)d, \w\)", r"\3-d array of \2"),
    (r"UniTuple\((.*?) x (\d+)\)", r"tuple of \2 \1"),
    (r"_(\d+_)?[0-9a-f]{24}\b", ""),
]
# The first that matches gives the reason.
_REASONS = [
    (rf"{REFUSAL_MARK}(.*)", "{}"),
    (r"re-entrant|[Rr]unaway recursion", "a method cannot call itself; use a loop, or a function outside the class"),
    (r"yield in a closure", "a generator expression needs the rule's source file; use a loop here"),
    (r"Variable '(\w+)' is not defined", "give '{}' a value above the loop or the line that reads it"),
    (r"exception_match", "a compiled rule can catch only Exception as a whole; test for the case instead"),
    (r"Untyped global name '(\w+)'", "a compiled rule cannot use '{}'"),
    (r"Unknown attribute '(\w+)' of type Module\(<module '(\w+)'", "a compiled rule cannot use {1}.{0}"),
    (r"Unknown attribute '(\w+)' of type (.*)", "{1} has no attribute '{0}' in a compiled rule"),
    (
        r"Cannot unify (.*?) and (.*?) for '([A-Za-z_]\w*)",
        "'{2}' is both {0} and {1}, but a variable has one type",
    ),
    (r"Cannot unify (.*?) and (.*?) for ", "this gives both {} and {}, but it must have one type"),
    (r"Can't unify return type from the following types: (.*)", "the function returns different types: {}"),
    (r"Cannot resolve setattr: \(.*\)\.(\w+) =", "'{}' cannot be assigned here"),
    (r"unsupported opcode \((IMPORT)_", "import at the top of the file, not inside a compiled rule"),
    (r"unsupported opcode \((STORE_GLOBAL)", "a compiled rule cannot assign a global variable"),
    (r"unsupported opcode \((\w+)\)", "a compiled rule cannot use this statement ({})"),
    (r">>> setitem\((?:readonly|tuple|UniTuple|Tuple|dict)", "this is a constant, which a rule cannot change"),
    (r"(missing a required argument.*|too many positional arguments|got an unexpected keyword argument.*)", "{}"),
    (r">>> (?:static_)?getitem\((.*), (.*)\)", "cannot index {} with {}"),
    (r">>> (?:<\w+ '?)?([\w.]+)(?:'?[^(\n]*>)?\((.*)\)", "a compiled rule has no {}({})"),
]
_NOISE = re.compile(r"Failed in |During: |Pass \w+|- Resolution failure|File \"|\s*$")


def explain(error: Exception, functions: Iterable[types.CodeType]) -> Exception:
    """`functions` is the author's code. An error that is not the compiler's is returned as it is."""
    if isinstance(error, ModelError):
        return error
    text = _COLOUR.sub("", str(error))
    files = {Path(code.co_filename).resolve(): code.co_filename for code in functions}
    for match in _PLACE.finditer(text):
        name, line = (group for group in match.groups() if group)
        if file := files.get(Path(name).resolve()):
            source = linecache.getline(file, int(line)).strip()
            return ModelError(f"{Path(file).name}:{line}: {_reason(text)}" + (f"\n    {source}" if source else ""))
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__))
    if isinstance(error, NumbaError) or "numba.core.compiler" in modules:
        return ModelError(_reason(text or type(error).__name__))
    return error


def _reason(text: str) -> str:
    for pattern, wording in _REASONS:
        if match := re.search(pattern, text):
            reason = wording.format(*match.groups())
            break
    else:
        reason = "cannot compile this: " + next(itertools.filterfalse(_NOISE.match, text.splitlines()), "")[:200]
    for pattern, name in _PYTHON_NAMES:
        reason = re.sub(pattern, name, reason)
    return reason
