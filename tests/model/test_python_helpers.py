"""`@henad.python` lets a compiled rule use any library."""

import copy
import functools
import gc

import numpy as np
import pytest
from scipy import special, stats

import henad
from henad.errors import ModelError
from tests.compiler.support import Compiled, assert_same
from tests.support import cli


@henad.python
def ranks(values) -> list[float]:
    return stats.rankdata(values).tolist()


@henad.python
@functools.cache
def ways(count) -> int:
    return special.comb(count, 2, exact=True)


class Runner(henad.Agent):
    speed: float
    rank: float

    @henad.python
    def tail(self) -> float:
        return stats.norm.sf(self.speed)

    @henad.parallel
    def tire(self):
        self.speed *= 1 - self.tail()


class Race(henad.AgentModel):
    id = "race"
    agents = [Runner]
    chunk_size = 2
    fails_at = henad.Int(-1)
    stats = {"Pairs": lambda model: ways(len(model.all())), "Best": lambda model: model.fastest().rank, "Mean": "mean"}

    def init(self):
        for speed in (1, 3, 2, 0, 0):
            self.spawn(Runner, speed=speed)

    def step(self):
        for runner, rank in zip(self.all(), ranks([runner.speed for runner in self.all()]), strict=True):
            runner.rank = rank

    @henad.python
    def fastest(self) -> Runner:
        if self.tick == self.fails_at:
            raise KeyError("no such runner")
        return max(self.all(), key=lambda runner: runner.speed)

    def mean(self):
        return sum(runner.speed for runner in self.all()) / 5


@pytest.mark.parametrize("jit", [True, False])
def test_functions_and_methods_run_in_python(jit):
    simulation = henad.Simulation(Race, jit=jit, threads=2)
    simulation.step(1)
    mean = sum(speed * stats.norm.cdf(speed) for speed in (1, 3, 2)) / 5
    assert simulation.sample() == {"Pairs": 10, "Best": 5, "Mean": pytest.approx(mean)}


@pytest.mark.parametrize("jit", [True, False])
def test_an_exception_fails_the_run_with_its_line(jit):
    with pytest.raises(henad.HenadError, match=r"KeyError: 'no such runner'.*test_python_helpers.py:\d+"):
        henad.Simulation(Race, {"fails_at": 0}, jit=jit).sample()


@henad.python
def clusters(states) -> int:
    from scipy import ndimage

    return ndimage.label(states)[1]


class Stripes(henad.GridModel):
    id = "stripes"
    grid_width = grid_height = 6
    stats = {"Clusters": lambda grid: clusters(grid[:, :])}

    def init(self, x):
        return x % 2

    def step(self, cell):
        return cell


@pytest.mark.parametrize("jit", [True, False])
def test_a_grids_stat_hands_its_cells_to_scipy(jit):
    assert henad.Simulation(Stripes, jit=jit).sample() == {"Clusters": 3}


@henad.python
def unannotated(states):
    return np.sum(states)


class Vague(Stripes):
    stats = {"Sum": lambda grid: unannotated(grid[:, :])}


def test_a_helper_has_to_say_what_it_returns():
    with pytest.raises(ModelError, match="unannotated runs in Python, so it has to say what it returns"):
        henad.Simulation(Vague)


@pytest.mark.parametrize("helper", [property(ranks), staticmethod(ranks), special.comb.__call__])
def test_only_a_function_can_be_marked(helper):
    with pytest.raises(ModelError, match="just above a `def`"):
        henad.python(helper)


class Diary(Race):
    notes: list[int]
    stats = {"Notes": lambda model: model.count_notes()}

    def step(self):
        self.notes.append(self.tick)
        if self.tick == 1:
            self.scribble()

    @henad.python
    def count_notes(self) -> int:
        return len(self.notes)

    @henad.python
    def scribble(self) -> None:
        self.notes.append(0)


def test_a_change_to_the_copy_of_a_field_is_not_lost_in_silence():
    simulation = henad.Simulation(Diary)
    simulation.step(1)
    assert simulation.sample() == {"Notes": 1}
    with pytest.raises(henad.HenadError, match=r"scribble gets copies .* so it cannot change them"):
        simulation.step(1)


class Nested(Stripes):
    def step(self, cell):
        @henad.python
        def same(value) -> int:
            return value

        return same(cell)


def test_a_helper_cannot_be_defined_inside_a_rule():
    with pytest.raises(ModelError, match="define same at the top of the file or in a class"):
        henad.Simulation(Nested)


KEPT = []
TABLE = np.arange(1000.0)


@henad.python
def keep(values, raises) -> None:
    KEPT.append(values[1:])
    if raises:
        raise ValueError


@henad.python
def only_look(values, raises) -> None:
    circle = [values]
    circle.append(circle)
    if raises:
        raise ValueError(len(circle))


def lending(helper, values):
    def lend(raises):
        try:
            helper(values(), raises)
        except ValueError:
            return sum(np.ones(1000).size for _ in range(1000))
        return 0

    return Compiled(lend)


@pytest.mark.parametrize("raises", [0, 1])
@pytest.mark.slow
def test_a_helper_that_keeps_an_array_fails_and_its_view_stays_whole(raises):
    compiled = lending(keep, lambda: np.arange(1000.0))
    with pytest.raises(TypeError, match="keep keeps one of the rule's arrays"):
        compiled(raises)
    del compiled
    gc.collect()
    lending(only_look, lambda: np.zeros(1000))(1)
    assert KEPT.pop().tolist() == list(range(1, 1000))


def test_a_constant_array_can_be_kept():
    lending(keep, lambda: TABLE)(0)
    gc.collect()
    lending(only_look, lambda: np.zeros(1000))(1)
    assert KEPT.pop().tolist() == list(range(1, 1000))


def test_an_array_in_garbage_or_in_a_traceback_is_not_kept():
    compiled = lending(only_look, lambda: np.zeros(1000))
    assert (compiled(0), compiled(1)) == (0, 1_000_000)


@henad.python
def halves(count) -> dict[str, list[float]]:
    return {"halves": [each / 2 for each in range(count)]}


def test_a_helpers_annotation_does_not_convert_the_rules_own_numbers():
    def mixed(n):
        own, given = [1, 2], halves(n)["halves"]
        given.append(n)
        return own, own if n > 1 else given

    assert_same(mixed, 1, 2)


class Copier(Race):
    rows: list[list[float]]
    stats = {"Text": "text"}

    def init(self):
        self.rows = [[0.5]] * 2

    def text(self):
        rows = copy.deepcopy(self.rows)
        rows[0].append(1)
        return len(str(rows))


def test_a_deep_copy_is_not_held_to_its_fields_annotation():
    assert henad.Simulation(Copier).sample() == {"Text": len("[[0.5, 1], [0.5, 1]]")}


HELPED = """\
import pathlib
import random

import numpy as np

import henad

OWN = np.random.default_rng(1)


@henad.python
def level(number) -> float:
    return {}


class Helped(henad.GridModel):
    id = "helped"
    grid_width = grid_height = 2
    stats = {{"Level": lambda self: level(1)}}

    def init(self):
        return 0

    def step(self, cell):
        return cell
"""


@pytest.mark.parametrize("draw", ["random.random()", "np.random.rand()", "OWN.random()"])
def test_a_generator_that_runs_would_share_is_refused(draw, tmp_path):
    (tmp_path / "helped.py").write_text(HELPED.format(draw))
    with pytest.raises(ModelError, match=r"helped.py:13: .* ignores the run's seed"):
        henad.Simulation(henad.load_models(tmp_path / "helped.py")["helped"])


def test_runs_that_read_another_version_of_a_file_are_not_resumed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = 'float(pathlib.Path(f"level{number}.txt").read_text()) + 0 * np.random.default_rng(number).random()'
    (tmp_path / "helped.py").write_text(HELPED.format(source))
    (tmp_path / "level1.txt").write_text("1")
    cli("--models helped.py helped --steps 1 --out out")
    (tmp_path / "level1.txt").write_text("2")
    assert "level1.txt" in cli("--models helped.py helped --steps 1 --reps 2 --out out --resume", status=1).err


def test_a_helper_that_changes_a_global_does_not_change_the_code_of_a_study(tmp_path):
    """A lane opens a kernel for each size of grid, as each lane does for its first run."""
    known = {0: 0}

    @henad.python
    def remembered(width) -> int:
        return known.setdefault(width, 1)

    class Memo(henad.GridModel):
        id = "memo"
        stats = {"Known": henad.count(1)}

        def init(self, rng):
            return 0

        def step(self, cell, neighbours, rng):
            return remembered(self.grid_width) * len(known)

    factor = {"param": "grid_width", "values": [2, 3, 4]}
    spec = {"model": Memo, "set": {"grid_height": 1}, "run": {"steps": 1}, "block": [{"factors": [factor]}]}
    henad.run(spec, tmp_path / "out", threads=1)
    assert henad.load(tmp_path / "out").runs["Known:final"].tolist() == [2, 3, 4]


def test_a_helper_that_carries_state_from_run_to_run_is_refused(tmp_path):
    (tmp_path / "helped.py").write_text(HELPED.format("SEEN.append(number) or len(SEEN)") + "SEEN = []\n")
    refused = cli("helped --steps 1 --reps 3 --models", tmp_path / "helped.py", "--out", tmp_path / "out", status=1)
    assert "a helper changed 'SEEN'" in refused.err
    assert len((tmp_path / "out" / "runs.csv").read_text().splitlines()) <= 1
