import logging
import os

import numba
import pytest
from numba import types

from henad.errors import HenadError
from henad.jit import cache, compiled, specialise
from henad.jit.ahead import compile_ahead
from henad.kernels.rules.translate import Translator

RULE = None


def entry(number):
    return RULE(number)


def is_even(number):
    return True if number == 0 else is_odd(number - 1)


def is_odd(number):
    return False if number == 0 else is_even(number - 1)


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def recursive(number):
    return fibonacci(number), is_even(number), is_odd(number)


def fresh(rule):
    """As a new process would make it."""
    return compiled(specialise(entry, rule.__name__, RULE=Translator(rule.__name__).function(rule)))


def was_loaded(function):
    return sum(function.stats.cache_hits.values()) == 1


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HENAD_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(4))
    return tmp_path / "compiled"


def test_another_process_compiles_ahead_and_recursive_code_is_kept_too(caplog):
    caplog.set_level(logging.INFO, "henad.compile")
    function = fresh(recursive)
    compile_ahead([(function, (types.int64,))])
    assert "compiling" in caplog.text
    assert (function(11), was_loaded(function)) == ((89, False, True), True)


def test_an_error_in_the_other_process_is_raised_by_the_first_use():
    function = fresh(lambda number: number.absent)
    compile_ahead([(function, (types.int64,))])
    with pytest.raises(Exception, match="absent"):
        function(1)


def test_a_damaged_file_and_a_folder_that_cannot_be_made_cost_only_time(folder, monkeypatch):
    assert fresh(abs_plus_one)(-2) == 3
    [file] = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    repaired, loaded = fresh(abs_plus_one), fresh(abs_plus_one)
    assert (repaired(-2), was_loaded(repaired), loaded(-2), was_loaded(loaded)) == (3, False, 3, True)

    monkeypatch.setenv("HENAD_CACHE_DIR", str(file))
    function = fresh(abs_plus_one)
    compile_ahead([(function, (types.int64,))])
    assert (cache.writable(), function(-2), was_loaded(function)) == (False, 3, False)


def test_numbas_own_switch_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(HenadError, match="NUMBA_DISABLE_JIT"):
        compiled(entry)


def abs_plus_one(number):
    return abs(number) + 1
