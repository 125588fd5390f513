"""Keeps a model's translation in the cache, so that a later start need not import the front end or run it.

Its key is a hash of all that the front end can reach. A model of which that is not certain is translated at each start.
"""

import logging
import os
import platform
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from henad.compiler import cache, storing
from henad.compiler.backends import native
from henad.loading.translation_inputs import TranslationInputs, attributes
from henad.loading.wrappers import package_of
from henad.model.base import Build

if TYPE_CHECKING:
    from henad.compiler.program import Program

log = logging.getLogger("henad.translations")
_PARSERS = ("henad.model.rows", "henad.model.table", "henad.model.graph")


def is_wanted(build: Build) -> bool:
    """A GPU, a profile and `--show-ir` need the IR itself."""
    shows_ir = logging.getLogger("henad.ir").isEnabledFor(logging.DEBUG)
    return build.jit and build.device == "cpu" and not (build.is_profiled or shows_ir)


class CacheEntry:
    """The place of one model's translation."""

    def __init__(self, inputs: TranslationInputs) -> None:
        self._inputs = inputs
        # The C library computes the constant calls of `math`.
        versions = sys.version, np.__version__, platform.libc_ver(), os.uname().release, cache.package_digest()
        self._path = native.path_for(repr((versions, inputs.digest)))

    @classmethod
    def of(cls, model: type, roots: Iterable[Any]) -> Self | None:
        """Ask before anything is translated. `roots` are all that the translation starts from."""
        try:
            return cls(TranslationInputs(roots, package_of(model)))
        except Exception as error:  # an author's objects can raise anything as they are looked at
            log.debug("%s is translated at each start: %r", model.__name__, error)
            return None

    def read(self) -> Any:
        if not (stored := cache.read(self._path)):
            return None
        try:
            next_value = storing.decoder(stored, objects := list(self._inputs.objects))
            for function, arguments in iter(next_value, None):
                objects += _parsed(function, arguments)
            return next_value()
        except Exception as error:  # if the model is at fault, translating it says so with a line
            log.debug("a translation is not read: %r", error)
            return None

    def can_hold(self, program: "Program") -> bool:
        """Whether what the program has translated so far follows from the key."""
        return self._inputs.covers(program.reads) and cache.writable()

    def write(self, translation: Any, program: "Program") -> None:
        """A table's columns are parsed as a rule names them. A later start repeats that, and so its messages too."""
        parsing = (call for call in program.static_calls if call[0].__module__ in _PARSERS)
        calls = list({(call[0], *map(id, call[1])): call for call in parsing}.values())
        objects = [*self._inputs.objects, *(each for call in calls for each in _parsed(*call))]
        try:
            if cache.is_package_as_imported():
                cache.write(self._path, storing.encoded([*calls, None, translation], objects))
        except storing.NotStorable as error:
            log.debug("a translation is not kept: %s", error)


def _parsed(function: Any, arguments: list[Any]) -> list[Any]:
    """What the call gives, which is one object however often it is made, and what that holds."""
    result = function(*arguments)
    return [result, *(held for _, held in attributes(result))]
