import ctypes
import logging
import subprocess
import sys

import numpy as np
import pytest

from henad.compiler.runtime.layout import FAILED
from henad.errors import ModelError
from henad.jit import machine_code, sources
from henad.jit.machine_code import Request, address_of
from henad.jit.state import Growable, Record, atomic_add, resize, swap


def run(function, record):
    address = address_of(Request(((function, ()),), record.layout), 0)
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(address)(record.address)


def double(given):
    return 2 * given.number


def exercise(given):
    given.inner.flag, given.share = not given.inner.flag, given.share / 3
    resize(given.inner, "items", given.lengths[0])
    given.inner.items[-1] += 7
    swap(given, "short", "long")
    atomic_add(given.lengths, 1, given.short[2, 1])


def allocate(given):
    return len([number for number in range(given.number) if number % 2]) + len(np.zeros(given.number))


def misspell(given):
    return given.nubmer


def example():
    inner = Record(flag=False, items=Growable(np.int16))
    short, long = np.zeros((1, 3), np.uint8), np.arange(6, dtype=np.uint8).reshape(3, 2)
    return Record(inner=inner, share=np.float32(1), lengths=np.array([2, 10]), short=short, long=long)


def in_new_process(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def start(tmp_path, monkeypatch, caplog):
    """Runs a function as a new process would, and says whether it had to be compiled."""
    monkeypatch.setenv("HENAD_CACHE_DIR", str(tmp_path))
    caplog.set_level(logging.INFO, "henad.compile")

    def start(number=21):
        monkeypatch.setattr(machine_code, "_code", {})
        caplog.clear()
        return run(double, Record(number=number)), "compiling" in caplog.text

    return start


def test_python_sees_what_compiled_code_did_to_a_record():
    record = example()
    short, long = record.short, record.long
    run(exercise, record)
    assert (record.inner.flag, record.share, record.lengths[1]) == (True, np.float32(1 / 3), 15)
    assert record.short is long and record.long is short
    record.lengths[0] = 4
    swapped_back = Record(inner=record.inner, share=np.float32(1), lengths=record.lengths, short=short, long=long)
    run(exercise, swapped_back)
    assert record.inner.items.tolist() == [0, 7, 0, 7]
    assert record.nbytes == 8 + 16 + 3 + 6


def test_a_lack_of_memory_is_a_failure_and_loses_no_item():
    record = example()
    assert run(exercise, record) == 0
    record.lengths[0] = 2**61
    assert run(exercise, record) == FAILED
    assert record.inner.items.tolist() == [0, 7]


def test_a_damaged_file_and_a_folder_that_cannot_be_made_cost_only_time(start, tmp_path, monkeypatch):
    assert [start(), start()] == [(42, True), (42, False)]
    [file] = (tmp_path / "compiled").iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert [start(), start()] == [(42, True), (42, False)]
    monkeypatch.setenv("HENAD_CACHE_DIR", str(file))
    assert start() == (42, True)


def test_the_types_of_the_fields_choose_the_code_and_settings_for_numba_do_not(start, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    monkeypatch.setenv("NUMBA_DUMP_LLVM", "1")
    assert [start(21), start(1.5)] == [(42, True), (3, True)]


def test_the_key_follows_a_module_that_is_imported_through_others(monkeypatch):
    digest, read = sources.source_digest.__wrapped__, sources._source
    before = digest("henad.builtin.tuned.boids")
    monkeypatch.setattr(sources, "_source", lambda name: read(name) + "#" if name == "henad.jit.state" else read(name))
    assert digest("henad.builtin.tuned.boids") != before


def test_code_is_not_kept_under_the_key_of_files_that_have_changed(start, tmp_path, monkeypatch):
    monkeypatch.setattr(machine_code, "source_digest", lambda *modules: "as they were")
    with pytest.raises(ModelError, match="files have changed"):
        start()
    assert not list(tmp_path.glob("compiled/*"))


def test_a_function_that_cannot_be_compiled_is_named_with_the_cause():
    with pytest.raises(ModelError, match=r"(?s)test_machine_code.*nubmer"):
        run(misspell, Record(number=1))


def test_code_that_allocates_gets_numbas_runtime():
    assert in_new_process(f"from {__name__} import *; print(run(allocate, Record(number=10)))") == ["15"]


def test_no_tuned_kernel_needs_numba_to_run():
    code = """
import sys
import henad
from henad.builtin import ants, game_of_life, sir, team_assembly, virus_network as virus
for model in ants.Ants, game_of_life.GameOfLife, sir.Sir, team_assembly.TeamAssembly, virus.VirusNetwork:
    henad.Simulation(model).step(1)
print("numba" in sys.modules)
"""
    assert in_new_process(code) == ["False"]
