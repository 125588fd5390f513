"""Runs a program compiled and in Python, and says how the two differ."""

import contextlib
import copy
import enum
import functools
import itertools
import re
import signal
import traceback
from collections import deque
from typing import NamedTuple

import numpy as np

from henad.compiler.errors import compiled_place
from henad.compiler.ir import is_limit
from henad.compiler.marks import interpreted
from henad.errors import ModelError
from tests.compiler.fuzzing import prelude
from tests.compiler.fuzzing.builds import built
from tests.compiler.fuzzing.watching import watched
from tests.compiler.support import module

CALLS = [(0, 0, 1), (1, 2, 2**53 + 1), (2, 5, -7), (3, 1, 2**63 - 1), (4, -1, -(2**63)), (7, 4, 2**32), (-3, 9, 12)]
_MOST_NOTES, _MOST_SECONDS = 300, 0.1
_INSIDE_NAMES = re.compile(
    r"henad\.compiler|\b(Slot|Marker|Buffer|Box|AnyLengthTuple|FixedTuple|NotGiven|Exhausted|HashTable|Definition|Value"
    r"|Keywords|Caught|Template|Spread|BoundMethod|no value|i64|f64|Text|List|Dict|Range|Array)\b|(?<![\w'.])_[a-z]\w*"
)
_notes = []


class Verdict(NamedTuple):
    """`kind` is "same", "limit" if some call met a stated limit, "refused", or "fault"."""

    kind: str
    detail: str = ""
    calls: int = 0  # that were compared


class _Unfit(BaseException):
    """Python's side of this call is too long, or shows something that changes from run to run."""


def shown(value):
    """Like `repr`, but for the order of sets and the addresses of objects."""
    if isinstance(value, str) and " at 0x" in value:
        raise _Unfit
    if isinstance(value, int | float | complex | str | range | enum.Enum | np.generic | None):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{value.tolist()}"
    if isinstance(value, set | frozenset):
        items = sorted(map(shown, value))
    elif isinstance(value, dict | list | tuple | deque):
        items = map(shown, value.items() if isinstance(value, dict) else value)
    elif type(value).__module__ == prelude.__name__ and not isinstance(value, Exception):
        items = map(shown, sorted(vars(value).items()))
    else:
        raise _Unfit
    return f"{type(value).__name__}({', '.join(items)})"


@interpreted
def note(*values) -> None:
    _notes.append(shown(values))
    if len(_notes) > _MOST_NOTES:
        raise _Unfit


def _sum(items, /, start=0, *, seen=lambda value: value):
    """From left to right, which later versions of Python improve on."""
    return functools.reduce(lambda total, item: seen(total + item), items, sum((), start))


def names_for_program():
    names = {name: value for name, value in vars(prelude).items() if not name.startswith("__")}
    return names | {name: copy.deepcopy(names[name]) for name in ("DAYS", "ROWS", "RATES")} | {"note": note}


@contextlib.contextmanager
def _briefly():
    def stop(number, frame):
        raise _Unfit

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_SECONDS, _MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _story(function, arguments, line_of):
    """All that the call noted, and then how it ended. Also the exception, if any."""
    _notes.clear()
    try:
        result = function(*arguments)
    except Exception as error:
        return [*_notes, f"{type(error).__name__} at {line_of(error)}"], error
    return [*_notes, shown(result)], None


def _in_python(code, arguments, **more):
    def line_of(error):
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        return [place for place in places if place[0] in (code.co_filename, prelude.__file__)][-1:]

    exec(code, names := names_for_program() | {"sum": _sum} | more)
    with _briefly():
        story, error = _story(names["main"], arguments, line_of)
    if isinstance(error, RecursionError | MemoryError):
        raise error
    return story


def short_calls(text):
    """The arguments with which Python soon comes to an end."""
    code, found = compile(text, "", "exec"), []
    with contextlib.suppress(MemoryError):
        for arguments in CALLS:
            with contextlib.suppress(_Unfit, RecursionError, ValueError):
                _in_python(code, arguments)
                found.append(arguments)
    return found


def _has_large_int(text, arguments):
    """Whether Python meets one that is past 64 bits."""

    def seen(value):
        items = value if type(value) is tuple else [value]
        if any(type(item) is int and not -(2**63) <= item < 2**63 for item in items):
            raise _Unfit
        return value

    try:
        _in_python(watched(text), arguments, seen=seen, sum=functools.partial(_sum, seen=seen))
    except _Unfit:
        return True
    return False


def _is_at_limit(text, arguments, error):
    place = error and compiled_place(error)
    if not place or not is_limit(error.args):
        return False
    is_out_of_sight = place.file == prelude.__file__ or re.search("Counter|statistics|prod", text)
    return "64 bits" not in str(error) or is_out_of_sight or _has_large_int(text, arguments)


def _refusal(error, may_be_refused):
    headings = [line for line in str(error).splitlines() if not line.startswith("    ")]
    if not headings or not all(re.match(r".+\.py:\d+: \S", line) for line in headings):
        return Verdict("fault", f"refused without a line: {error}")
    if found := next(filter(None, map(_INSIDE_NAMES.search, headings)), None):
        return Verdict("fault", f"refused with the name {found[0]}: {error}")
    # A closure that holds its own like, to any depth, has no type.
    may_be_refused = may_be_refused or all(
        re.search("nested ever more deeply|has new types|too deeply", line) for line in headings
    )
    return Verdict("refused" if may_be_refused else "fault", f"refused: {str(error).partition(': ')[2]}")


def _compiled_story(compiled, arguments):
    def line_of(error):
        place = compiled_place(error)
        return [place[:2]] if place else []

    try:
        return _story(compiled, arguments, line_of)
    except _Unfit:
        return [*_notes, "something that cannot be shown"], None


def _compared(text, file, compiled):
    code, kind, calls = compile(text, file, "exec"), "same", 0
    for arguments in CALLS:
        try:
            expected = _in_python(code, arguments)
        except (_Unfit, RecursionError, ValueError):  # the last is for an int too long to show
            continue
        except MemoryError:  # as from `items += iter(items)`, which no timer can end
            break
        calls += 1
        story, error = _compiled_story(compiled, arguments)
        if story == expected:
            continue
        if story[:-1] != expected[: len(story) - 1] or not _is_at_limit(text, arguments, error):
            found, wanted = next(pair for pair in itertools.zip_longest(story, expected) if pair[0] != pair[1])
            return Verdict("fault", f"differs: main{arguments} gives {found!s:.200} ({error}), not {wanted!s:.200}")
        kind = "limit"
    return Verdict(kind, calls=calls)


def verdict(text, build, *, may_be_refused=False):
    main = module(text, names_for_program())["main"]
    try:
        return _compared(text, main.__code__.co_filename, built(main, build))
    except ModelError as error:
        return _refusal(error, may_be_refused)
    except Exception as error:
        function = traceback.extract_tb(error.__traceback__)[-1].name
        return Verdict("fault", f"{type(error).__name__} in {function}\n{traceback.format_exc(-4)}")
