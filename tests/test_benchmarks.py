"""The harness, on timers that report fixed times. Nothing here depends on speed."""

import pytest
from click.testing import CliRunner

from benchmarks import __main__ as command
from benchmarks.cases import Case, measure
from benchmarks.timers import PLAIN_RULE, PYTHON, Timer, self_timed, whole_process


def scripted(label, times, calls):
    remaining = iter(times)
    return Timer(label, lambda: calls.append(label) or next(remaining))


def fixed(seconds, label="other"):
    return self_timed(PYTHON, f"-S -c 'print({seconds})'", label)


def test_sides_alternate_and_the_warm_up_does_not_count():
    calls = []
    result = measure(Case("a", "", scripted("ours", [0.1, 3, 2], calls), scripted("peer", [8, 9], calls), rounds=2))
    assert calls == ["ours", "ours", "peer", "ours", "peer"]
    assert result.ratio == 4


@pytest.mark.parametrize(
    ("case", "row_end", "status"),
    [
        (Case("a", "", fixed(0.002), fixed(0.01), 4), "| 2.00 ms | 10.0 ms, other | 5.00 times as fast | 4 | yes |", 0),
        (Case("a", "", fixed(2), fixed(3), 4), "| 1.50 times as fast | 4 | **no** |", 1),
        (Case("a", "", fixed(5), fixed(1), 4, at_most=True), "| 5.00 times as long | at most 4 | **no** |", 1),
        (Case("a", "", fixed(2), fixed(3, PLAIN_RULE.label), 4), "our plain rule | 1.50 times as fast |  |  |", 0),
        (Case("a", "", fixed(2), whole_process(PYTHON, "-c 'exit(\"no GPU\")'")), "status 1: no GPU |  |  |", 1),
    ],
)
def test_the_table_and_the_status_tell_whether_a_target_is_met(monkeypatch, case, row_end, status):
    monkeypatch.setattr(command, "find_cases", lambda: {"module": [case]})
    result = CliRunner().invoke(command.main, ["--rounds", "1"])
    assert result.stdout.rstrip().endswith(row_end)
    assert result.exit_code == status


def test_every_module_and_case_can_be_picked_by_its_name():
    modules = command.find_cases()
    assert command.choose(modules, ("grids",)) == modules["grids"]
    for case in command.choose(modules, ()):
        assert command.choose(modules, (case.name,)) == [case]
    result = CliRunner().invoke(command.main, ["sir-65"])
    assert result.exit_code == 2
    assert "sir-64" in result.stderr
