"""A sample of generated programs on the GPU, and proof that their comparison would find a fault."""

import pytest

from henad.compiler.backends.wgsl import writing
from tests.compiler.fuzzing.devices import compared
from tests.compiler.test_fuzzing import fuzzed

pytestmark = pytest.mark.usefixtures("adapter")
SHORT = "--longest", "400"
WRONG_SHIFTS = """
    from henad.compiler.backends.wgsl import writing
    written = writing.expression
    writing.expression = lambda *given: written(*given).replace(">> 29u", ">> 28u")
"""
HOLDERS = (
    "note(x); return 0",
    "note(x); raise Spent",
    "return {'k': [None, Point(1, x)]}",
    "return Tree(1, Tree(int(x)))",
    "return np.array([0.5, x])",
    "return deque([{str(int(x))}])",
)


def test_programs_give_what_they_do_on_the_cpu():
    counts, printed = fuzzed("10", *SHORT, module="gpu")
    assert "fault" not in counts, printed
    assert counts["same"] >= 8
    assert counts["compared"] > 55


def test_a_planted_fault_is_found():
    counts, printed = fuzzed("2", *SHORT, before=WRONG_SHIFTS, module="gpu")
    assert counts.get("fault"), printed
    assert "differs: main(" in printed


def test_an_error_has_to_have_its_line(monkeypatch):
    fault = writing._Writer._fault
    monkeypatch.setattr(writing._Writer, "_fault", lambda *given: f"({fault(*given)} & 0xFFFFu)")
    assert "ZeroDivisionError at [None], not " in compared("def main(a, b, c):\n    return b // a\n").detail


@pytest.mark.parametrize("statement", HOLDERS)
def test_a_wrong_number_shows_wherever_it_ends_up(statement, monkeypatch):
    written = writing.expression
    monkeypatch.setattr(writing, "expression", lambda name, *rest: written(name.replace("fadd", "fsub"), *rest))
    # The first call has a = 0, so it is the second that differs.
    found = compared(f"def main(a, b, c):\n    x = 8.5 + a\n    {statement}\n")
    assert found.kind == "fault"
    assert found.detail.startswith("differs: main(1, ")


def test_it_stops_at_its_time_limit():
    counts, printed = fuzzed("1000000", *SHORT, "--seconds", "0.5", module="gpu")
    assert counts.get("same", 0) < 1000, printed
