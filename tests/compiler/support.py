"""Compiles a plain function and calls it, so that its result can be held against Python's own."""

import itertools
import linecache
import textwrap

import numpy as np

from henad.compiler.errors import compiled_place
from henad.compiler.execution import CompiledState
from henad.compiler.library.primitives import in_interpreter
from henad.compiler.program import Program
from henad.compiler.routines import Entry
from henad.compiler.state import StateLayout
from henad.model.authors import is_authors

_numbers = itertools.count()


def module(text, given=()):
    """The names that `text` defines, with its lines where the compiler finds them."""
    text, file = textwrap.dedent(text), f"<program {next(_numbers)}>.py"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    names = {"__name__": __name__, **dict(given)}
    exec(compile(text, file, "exec"), names)
    return names


def _with_own_arrays(result):
    """An array that compiled code gives is a view of its memory."""
    if type(result) in (tuple, list) and any(isinstance(item, np.ndarray | tuple | list) for item in result):
        return type(result)(map(_with_own_arrays, result))
    return result.copy() if isinstance(result, np.ndarray) else result


class Compiled:
    """`function` takes up to three ints, which the compiler cannot see. Calling this gives its result, as a copy."""

    def __init__(self, function, uses_strategies=True):
        results, count = [], function.__code__.co_argcount
        self._results, self._count = results, count

        def keep(result):
            results.append(_with_own_arrays(result))

        def entry(a, b, c):
            in_interpreter(keep, None, function(*(a, b, c)[:count]))

        self.program = Program(StateLayout({}), lambda value: value is not entry and is_authors(value), uses_strategies)
        self._routine = self.program.routine(Entry(entry))
        self.state = CompiledState(self.program.layout, None)

    def __call__(self, *arguments):
        self.state.call(self._routine, *arguments, *[0] * (3 - len(arguments)))
        return self._results.pop()


def outcome(function, *arguments):
    """The result's text, which tells 1 from 1.0, or the class of the exception."""
    try:
        return repr(function(*arguments))
    except Exception as error:
        return type(error)


def assert_same(function, *calls):
    """Each of `calls` is an argument or a tuple of them."""
    compiled = Compiled(function)
    for call in calls or [()]:
        arguments = call if isinstance(call, tuple) else (call,)
        assert outcome(compiled, *arguments) == outcome(function, *arguments), arguments


def line_of(error):
    place = compiled_place(error)
    return linecache.getline(place.file, place.line).strip()
