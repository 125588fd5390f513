"""Translates functions whose annotations give their types: a program's entries, the runtime and the package's loops."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from henad.compiler import cache, ir
from henad.compiler.backends import llvm
from henad.compiler.frontend import functions
from henad.compiler.frontend.inference import Inference, Specialisation
from henad.compiler.frontend.source import definition_of
from henad.compiler.frontend.translator import Translator
from henad.compiler.structs import Struct
from henad.compiler.types import FLOAT, INT, Type, record_type
from henad.tuning import collector_paused

_RECURSION_LIMIT = 30_000


def specialisation_of(inference: Inference, function: Any) -> Specialisation:
    definition = definition_of(function)
    parameters = {name: _parameter_type(function.__annotations__.get(name)) for name in definition.scope.parameters}
    return functions.specialisation(inference, definition, parameters, None)


def _parameter_type(hint: Any) -> Type:
    if isinstance(hint, type) and issubclass(hint, Struct):
        return record_type(hint, [INT], ["address"])
    return FLOAT if hint is float else INT


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    """The front end follows calls as deep as they go."""
    with cache.compiling_or_loading, collector_paused():
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def translated_alone(function: Any, inference: Inference) -> ir.Function:
    """One of the package's own functions, which has no state. Its annotations give the types."""
    translated = specialisation_of(inference, function)
    while translated.is_stale:
        functions.bring_up_to_date(Translator, inference, translated)
    assert not translated.failure, f"{translated.definition.name}: {translated.failure.message}"
    return translated.function


def _alone(named: dict[str, Any]) -> dict[str, ir.Function]:
    inference = Inference(lambda value: False)
    return {symbol: translated_alone(function, inference) for symbol, function in named.items()}


def exports_text(exported: Sequence[Any]) -> str:
    with deep_recursion():
        return llvm.exports_text(_alone({function.__name__: function for function in exported}))


def runtime_text(shared: dict[str, Any]) -> str:
    with deep_recursion():
        return llvm.runtime_text(_alone(shared))
