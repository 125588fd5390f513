"""Turns an author's functions, and the helpers and constants that they use, into code that numba compiles."""

import enum
import numbers
import random
import types
from pathlib import Path
from typing import Any

import numpy as np

from henad.errors import ModelError
from henad.jit.cache import source_digest
from henad.kernels.rules import rng_type, tuples, values  # noqa: F401 (they register with numba)
from henad.kernels.rules.explain import explain
from henad.kernels.rules.pipeline import callee
from henad.kernels.rules.rewrite import rewritten
from henad.kernels.rules.tables import Table
from henad.loading.fingerprint import Fingerprint
from henad.loading.references import closure_values, code_text, names_in, references, undefined
from henad.model.authors import is_authors, module_of, plain_function
from henad.model.data import DataFile

# A longer list becomes an array, since numba compiles long tuples slowly.
_LONGEST_TUPLE = 32
_UNSEEDED = "ignores the run's seed; draw from the rule's own rng, as in rng.random()"


def cache_key(model: type, *settings: Any) -> str:
    """Names the machine code of `model` under `settings`. It follows the code and constants now in memory."""

    def text_of(function: Any) -> str:
        code = function.__code__  # an exception carries its file and line
        return repr((code_text(code), Path(code.co_filename).name, code.co_firstlineno, code.co_linetable))

    fingerprint = Fingerprint(is_authors, text_of)
    fingerprint.add(model, settings)
    # A compiled `raise` finds its class by module.
    raised = [value for value in fingerprint.followed if isinstance(value, type) and issubclass(value, BaseException)]
    fingerprint.add([error.__module__ for error in raised])
    ours = sorted(module for module in {__name__, *fingerprint.named_modules} if module.startswith("henad."))
    fingerprint.add([source_digest(module) for module in ours])
    return fingerprint.hexdigest()[:24]


class Translator:
    """Translates the code of one model.

    Args:
        key: The model's `cache_key`. It goes into each function's name, or two models' functions could be confused.
        inline: Inline every function into its caller, which suits short rules in a hot loop.
    """

    def __init__(self, key: str, *, inline: bool = False) -> None:
        self.key, self._inline = key, inline
        self._translated: dict[Any, Any] = {}
        self._code: list[types.CodeType] = []

    def function(self, function: Any) -> Any:
        """A twin of `function` for compiled code to call, with bounds checks and Python's errors for division.

        Raises:
            ModelError: If it, or a function that it calls, draws from a generator that the run's seed does not set.
        """
        function = plain_function(function)
        if function not in self._translated:
            try:
                self._translate(function)
            except BaseException:
                self._translated.pop(function, None)
                raise
        return self._translated[function]

    def _translate(self, function: Any) -> None:
        self._code.append(function.__code__)
        source = rewritten(function)
        names: dict[str, Any] = {"__name__": "henad.kernels.rules"}
        cells = {name: types.CellType(value) for name, value in closure_values(source).items()}
        closure = tuple(cells.get(name, types.CellType()) for name in source.__code__.co_freevars)
        code, defaults = _without_keyword_only(source)
        defaults = tuple(self.constant(value) for value in defaults)
        twin = types.FunctionType(code, names, None, defaults or None, closure)
        twin.__qualname__ = f"{source.__name__.strip('<>')}_{len(self._code)}_{self.key}"
        self._translated[function] = callee(twin, inline=self._inline, checked=True)

        file = Path(source.__code__.co_filename).name
        for path, line in undefined(source):
            raise ModelError(f"{file}:{line}: name '{path[0]}' is not defined")
        reached: dict[str, Any] = {}
        for (path, line), found in references(source):
            if problem := _problem(".".join(path), found):
                raise ModelError(f"{file}:{line}: {problem}")
            self._bind(reached, path, found)
        for name, value in reached.items():
            if name in cells:
                cells[name].cell_contents = value
            else:
                names[name] = value

    def methods(self, members: dict[str, Any]) -> None:
        """Translate each of a class's `members` that is named in the code so far, so that its problems show now."""
        for code in self._code:  # which grows
            for name in names_in(code):
                member = members.get(name)
                member = plain_function(member.fget if isinstance(member, property) else member)
                if isinstance(member, types.FunctionType) and is_authors(member):
                    self.function(member)

    def _bind(self, scope: dict[str, Any], path: tuple[str, ...], found: list[Any]) -> None:
        """An author's module or class becomes a stand-in module, which holds the translated members."""
        if len(found) > 1 and is_authors(found[0]) and not hasattr(found[0], "_numba_type_"):
            if not isinstance(scope.get(path[0]), types.ModuleType):
                scope[path[0]] = types.ModuleType(path[0])
            self._bind(vars(scope[path[0]]), path[1:], found[1:])
        elif path[0] not in scope:
            scope[path[0]] = self.constant(found[0])

    def constant(self, value: Any) -> Any:
        """`value` as compiled code can hold it. Use it for a class's attributes too."""
        value = plain_function(value)
        if _is_unseeded(value):
            raise ModelError(f"{getattr(value, '__name__', type(value).__name__)} {_UNSEEDED}")
        if isinstance(value, types.FunctionType) and is_authors(value):
            return self.function(value)
        if isinstance(value, DataFile):
            return value.read()
        if isinstance(value, enum.IntEnum):
            return int(value)
        if isinstance(value, type) and (constructor := tuples.constructor(value)):
            return constructor
        if isinstance(value, tuple) and tuples.constructor(type(value)):
            return tuples.widened(value)
        if type(value) in (list, tuple, set, frozenset, range):
            return self._sequence(value)
        if isinstance(value, dict):
            return Table(self._sequence(list(value)), self._sequence(list(value.values())))
        return value

    def _sequence(self, sequence: Any) -> Any:
        items = [self.constant(item) for item in sequence]
        if all(isinstance(item, numbers.Real) for item in items):
            if len(items) > _LONGEST_TUPLE:
                return np.array(items)
            # Only a tuple of one type can be looped over. A pair may be meant for unpacking, so it is kept as it is.
            if {type(item) for item in items} == {int, float} and (len(items) > 2 or isinstance(sequence, list)):
                return tuple(float(item) for item in items)
        if isinstance(sequence, list) and items and all(isinstance(row, list) for row in sequence):
            rectangular = len({len(row) for row in sequence}) == 1
            if rectangular and all(isinstance(item, numbers.Real) for row in sequence for item in row):
                return np.array(sequence)
        return tuple(items)

    def explain(self, error: Exception) -> Exception:
        """A compile error as a short `ModelError` with the author's file and line."""
        return explain(error, self._code)


def _without_keyword_only(function: Any) -> tuple[types.CodeType, tuple[Any, ...]]:
    """The code and defaults of `function` with each argument positional, since numba misreads keyword-only ones."""
    code, defaults, by_name = function.__code__, function.__defaults__ or (), function.__kwdefaults__ or {}
    count = code.co_argcount + code.co_kwonlyargcount
    for name in code.co_varnames[code.co_argcount : count]:
        defaults += (by_name.get(name),) if defaults or name in by_name else ()
    return code.replace(co_argcount=count, co_kwonlyargcount=0), defaults


def _problem(name: str, found: list[Any]) -> str | None:
    if any(map(_is_unseeded, found)):
        return f"{name} {_UNSEEDED}"
    if isinstance(found[-1], DataFile) and len(found) == 1:
        return f"declare the DataFile {name} in the model's class, and read it as an attribute"
    return None


def _is_unseeded(value: Any) -> bool:
    owner = getattr(value, "__self__", None) if callable(value) else None
    modules = {module_of(value), module_of(type(value)), module_of(type(owner))}
    is_random = (module in ("random", "secrets") or module.startswith("numpy.random") for module in modules)
    return isinstance(owner, random.Random) or any(is_random)
