"""Runs a program on the CPU and on the GPU, and says how the two differ."""

import contextlib
import traceback
from unittest import mock

import numpy as np

from henad.compiler.annotated import deep_recursion
from henad.compiler.errors import compiled_place
from henad.compiler.execution import CompiledState
from henad.compiler.gpu.routines import RoutineMaker
from henad.compiler.program import Program
from henad.compiler.routines import Entry
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column, StateLayout
from henad.engine.gpu.rules import machine
from henad.errors import ModelError
from henad.model.authors import is_authors, module_of
from tests.compiler.fuzzing import digests
from tests.compiler.fuzzing.digests import DIGEST, WORDS, note, word
from tests.compiler.fuzzing.oracle import Verdict, names_for_program, short_calls
from tests.compiler.gpu.support import run, shader_of
from tests.compiler.support import module

# The templates that have Python format text, which a GPU refuses.
FORMATTING = (
    r"""str\(`(num|wide|list|Point)|str\(\$x\)|repr|\.format|'%d|f"\{`(num|Mood|bool)`[:}]|f"\{`(int`:|str`!)"""
)
_OWN_ERRORS = {at.TOO_DEEP: RecursionError, at.OUT_OF_MEMORY: MemoryError}


def _unrounded(value):
    """In place of `rough`, since here the last bits count."""
    return float(value)


def _translated(main, for_gpu):
    def entry():
        note(main(word(0), word(1), word(2)))

    def is_programs(value):
        return value is not entry and module_of(value) != digests.__name__ and is_authors(value)

    program = Program(StateLayout({"words": Column(np.int64, "words", WORDS)}, for_gpu), is_programs)
    program.translate([Entry(entry)])
    return program, Entry(entry)


def _story(digest, error, place):
    return f"{digest % 2**64:016x}" + (f", then {error.__name__} at [{place and place[:2]}]" if error else "")


def _on_cpu(program, entry, arguments):
    routine, state = program.routine(entry), CompiledState(program.layout, None)
    words = state.array(program.layout.columns["words"])
    words[:DIGEST] = arguments
    try:
        state.call(routine)
    except Exception as error:
        return _story(int(words[DIGEST]), type(error), compiled_place(error))
    return _story(int(words[DIGEST]), None, None)


def _on_gpu(program, routine, calls):
    """Each story, and whether its error has a computed message. None for a call that needed Python."""
    shader = shader_of(routine, program)
    words, statuses = run(shader, program.layout, np.array([(*each, 0) for each in calls], np.int64).T)
    for digest, status in zip(words[DIGEST].tolist(), statuses, strict=True):
        site, number = shader.table.site_of(status), status % (1 << at.ERROR_BITS)
        error = site.error if site else _OWN_ERRORS.get(number)
        story = None if number == at.RAISED_IN_PYTHON else _story(digest, error, shader.table.place_of(status))
        yield story, bool(site and site.box)


def compared(text):
    main = module(text, names_for_program() | {"note": note, "rough": _unrounded})["main"]
    if not (calls := short_calls(text)):
        return Verdict("too long")
    try:
        on_cpu, count = _translated(main, for_gpu=False), 0
    except ModelError as error:
        return Verdict("refused", f"for the CPU too: {error}")
    program, entry = _translated(main, for_gpu=True)
    with deep_recursion():
        routine = RoutineMaker((), "").routine(program.translation_of(entry))
    if routine.refusals:
        return Verdict("refused", routine.refusals[0].message)
    for arguments, (found, is_worded) in zip(calls, _on_gpu(program, routine.function, calls), strict=True):
        if found is None and routine.may_fall_back:
            continue
        if found != (wanted := _on_cpu(*on_cpu, arguments)):
            # A GPU skips all that leads only to such an error, and the engine asks the CPU what happened.
            if is_worded and ", then " in wanted:
                continue
            detail = f"differs: main{arguments} gives {found}, not {wanted}"
            return Verdict("inexact" if routine.inexact else "fault", detail)
        count += 1
    return Verdict("same" if count == len(calls) else "fell back", calls=count)


def verdict(text, *, pauses_often):
    """Its kind is "same" or "fault", or says why not all was compared.

    A program "fell back" if some call needed Python or the CPU. It is "inexact" if it differs and has maths that may.
    """
    try:
        with mock.patch.multiple(machine, _FUEL=3, _SOFTWARE_FUEL=3) if pauses_often else contextlib.nullcontext():
            return compared(text)
    except Exception as error:
        function = traceback.extract_tb(error.__traceback__)[-1].name
        return Verdict("fault", f"{type(error).__name__} in {function}\n{traceback.format_exc(-4)}")
