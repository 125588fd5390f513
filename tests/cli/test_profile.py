"""In each model one line does nearly all the work, so no share here is near its bound."""

import platform
import re
import signal

import pytest

import henad
from henad.cli.profile_text import profile_lines
from henad.compiler.backends import lines, native
from henad.compiler.strategies import Decision
from henad.errors import Place
from henad.explore.profile import Profile
from tests.support import cli, subcommand

AGENTS = """\
import math
import henad
class Ant(henad.Agent):
    load: float = 1.0
    @henad.parallel
    def carry(self):
        for _ in range(self.model.parallel):
            self.load = math.log(math.sin(self.load) % 7 + 2)  # parallel
@henad.python
def slow(turns) -> int:
    return sum(range(turns))
def mixed(seed, turns):
    while turns > 0: turns, seed = turns - 1, (seed * seed + 1) % 1000003  # inlined
    return seed
class Nest(henad.AgentModel):
    id = "nest"
    agents, chunk_size = [Ant], 1
    parallel = inlined = library = helper = initial = stat = action = endless = henad.Int(0)
    total: int = 2
    stats = {"Total": lambda model: sum(math.sin(each) > 2 for each in range(model.stat)) + model.total}  # stat
    def init(self):
        self.total += len(sorted(each * 7919 % 1009 for each in range(self.initial)))  # initial
        for _ in range(8):
            self.spawn(Ant)
    def step(self):
        self.total = mixed(self.total, self.inlined)
        self.total += len(sorted([each * 7919 % 1009 for each in range(self.library)]))  # library
        if self.helper:
            self.total += slow(self.helper) % 2  # helper
        while self.endless: self.total = (self.total * self.total + 1) % 1000003  # endless
    @henad.action
    def stir(self):
        self.total += sum(math.sin(each) > 2 for each in range(self.action))  # action
"""
GRID = """\
import math
import henad
class Waves(henad.GridModel):
    id = "waves"
    cell, grid_width, grid_height = float, 16, 16
    stats = {"Sum": lambda cell: cell}
    def init(self, x):
        return x
    def step(self, cell):
        return sum(math.sin(cell + each) for each in range(2000))  # cells
"""
IN_LANES = """\
import henad
class Heat(henad.GridModel):
    id = "heat"
    cell, grid_width, grid_height = float, 512, 512
    stats = {"Size": lambda grid: grid.size}
    def init(self, x):
        return x
    def step(self, cell, neighbours):  # lanes
        return sum(cell / (2 + abs(other)) for other in neighbours)
"""
PLAIN = """\
import numpy as np
import henad
class Sums(henad.PlainModel):
    id = "sums"
    stats = {"First": lambda model: model.values[0]}
    def init(self):
        print("a line of its own")
        self.values = np.ones(200_000)
    def step(self):
        self.values **= 1.7  # numpy
        self.size = len(self.values)
"""


def shares(text, arguments, folder, seconds):
    """By phase, and by the word in the comment at a line's end."""
    (folder / "own.py").write_text(text)
    out = subcommand("profile", folder / "own.py", f"--steps 5 --seconds {seconds} {arguments}").out
    found, phase = {}, None
    for indent, share, rest in re.findall(r"^( +|)(\d+)%  (.*)", out, re.MULTILINE):
        if len(indent + share) <= 3:
            phase = rest
        elif place := re.match(r"own.py:(\d+) +(.*)", rest):
            assert place[2] == text.splitlines()[int(place[1]) - 1].strip()
            found[phase, place[2].partition("# ")[2]] = int(share)
    return found


def assert_most_time_at(spot, *case):
    """A machine that is busy with other work may leave a short profile without samples."""
    assert any(shares(*case, seconds).get(spot, 0) > 70 for seconds in (0.3, 3, 20))


@pytest.mark.parametrize("how", ["", "--no-jit"])
@pytest.mark.parametrize(
    ("phase", "line"),
    [
        *(("Steps", line) for line in ("parallel", "inlined", "library", "endless")),
        *(("Init", "initial"), ("Stats", "stat"), ("Actions", "action")),
    ],
)
def test_the_time_goes_to_the_line_that_does_the_work(phase, line, how, tmp_path):
    assert_most_time_at((phase, line), AGENTS, f"--set {line}=300000 --act stir@0 {how}", tmp_path)


@pytest.mark.parametrize(
    ("text", "arguments", "line"),
    [
        (AGENTS, "--set helper=300000", "helper"),
        (AGENTS, "--set parallel=3000000 --threads 2", "parallel"),
        (AGENTS, "--set library=300000 --plain-rule", "library"),
        (GRID, "", "cells"),
        (IN_LANES, "", "lanes"),
        (PLAIN, "", "numpy"),
    ],
    ids=["helper", "threads", "plain rule", "grid", "grid in lanes", "plain model"],
)
def test_every_kind_of_code_has_its_lines(text, arguments, line, tmp_path):
    assert_most_time_at(("Steps", line), text, arguments, tmp_path)


def test_it_leaves_ordinary_runs_and_the_process_as_they_were(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(AGENTS)
    model = henad.load_models(tmp_path / "own.py")["nest"]
    before = list(henad.Simulation(model).samples(2))
    shares(AGENTS, "", tmp_path, 0.1)
    monkeypatch.setattr(native, "optimised", None)  # nothing can be compiled
    assert list(henad.Simulation(henad.load_models(tmp_path / "own.py")["nest"]).samples(2)) == before
    assert signal.getitimer(signal.ITIMER_PROF) == (0, 0)
    cli("--models", tmp_path / "own.py", "nest --steps 1")


def test_a_built_in_model_is_named_by_its_id():
    out = subcommand("profile game_of_life --set grid_width=64 --set grid_height=64 --steps 50 --seconds 0.3").out
    assert re.match(r"game_of_life: .* on 1 thread\n", out) and "\nStrategies\n" in out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            PLAIN.replace("len(self.values)", "1 // 0"),
            "division or modulo by zero (own.py:11)",
        ),
        (PLAIN + GRID, "has the models sums, waves; choose one with: --models"),
    ],
    ids=["a run fails", "two models"],
)
def test_it_says_why_there_is_no_profile(text, message, tmp_path):
    (tmp_path / "own.py").write_text(text)
    assert message in subcommand("profile", tmp_path / "own.py", status=1).err


def test_a_gpu_model_is_referred_to_its_twin():
    assert "profile its CPU twin 'sir'" in subcommand("profile gpu_sir", status=1).err


def test_each_decision_is_shown_once_with_its_line():
    decisions = [
        Decision("vector lanes", Place("/a/own.py", 9, 4), "it makes a list"),
        Decision("vector lanes", Place("/a/own.py", 9, 8), "it makes a list"),
        Decision("a table", Place("/a/own.py", 12)),
        Decision("bit planes", None),
    ]
    assert list(profile_lines("own", Profile({}, 1, 1, 1.0, 1, decisions), uses_strategies=True))[-4:] == [
        "Strategies",
        "  yes  bit planes",
        "  yes  own.py:12  a table",
        "  no   own.py:9  vector lanes: it makes a list",
    ]


def test_the_code_can_be_assembled_for_macos(monkeypatch):
    text = """\
declare double @exp(double)
; at ["own.py", 3]
define double @entry(double %x) nounwind {
start:
%y = call double @exp(double %x)
ret double %y
}"""
    native.cpu_has("")  # which sets LLVM up
    monkeypatch.setattr(native, "_target", lambda: (f"{platform.machine()}-apple-darwin", "", ""))
    code = lines._object_code("\n".join(lines._with_locations(text, {})))
    assert code.startswith(b"\xcf\xfa\xed\xfe") and code.count(b"_henad_lines\0") == 1
