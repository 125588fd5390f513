import contextlib
import gc
import io
import shlex
import threading
import time
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.app.navigation import RunToWatch
from henad.app.watch import samples
from henad.app.watch.live_run import FULL_SPEED
from henad.app.watch.notebook import Watch
from henad.app.watch.player import Player
from henad.app.watch.repeating import repeating_text
from tests.engine.gpu.support import adapter as adapter
from tests.engine.gpu.support import needs_gpu
from tests.support import ROOT, cli

PLAIN = """import henad


class Walk(henad.PlainModel):
    id = "walk"
    stride = henad.Int(1)
    start = henad.Int(0)
    stats = {"Place": "place"}

    def init(self):
        self.place = self.start

    def step(self):
        self.place += self.stride
"""


class Drop(henad.Agent):
    pass


class Rain(henad.AgentModel):
    """Its action, its step and a stat all read `wetness`, so the order of edits and actions shows."""

    id = "rain"
    agents = [Drop]
    wetness = henad.Float(1.0, min=0, max=9)
    fallen: float
    stats = {"Fallen": "fallen", "New": henad.incidence("fallen"), "Wetness": lambda model: model.wetness}

    def init(self):
        self.fallen = self.wetness

    def step(self):
        self.fallen += self.wetness * self.rng.random()

    @henad.action
    def storm(self):
        self.fallen += 100 * self.wetness * self.rng.random()


@pytest.fixture
def player():
    player = Player(threads=1)
    yield player
    player.close()


def until(holds):
    deadline = time.monotonic() + 300
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def save(file, text):
    """At one stroke, so that no half-written file is loaded."""
    file.with_suffix(".new").write_text(text)
    file.with_suffix(".new").replace(file)


def stepped(player):
    run = player.built_run()
    target = run.tick + 1
    player.step()
    until(lambda: run.tick == target or run.failure)
    return run.call(run.simulation.sample).result() if not run.failure else None


@settings(max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(["step", "storm", 0.25, 3.0, 7.5]), max_size=12), st.booleans())
def test_the_repeating_text_gives_the_watched_run(tmp_path_factory, moves, is_command):
    player = Player(threads=1)
    player.open(RunToWatch(Rain, options={"seed": 4, "actions": [("storm", 2)]}))
    for move in moves:
        run = player.built_run()
        if move == "step":
            stepped(player)
        else:
            player.act(move) if move == "storm" else player.set_param("wetness", move)
            run.call(lambda: None).exception()
    run = player.built_run()
    watched = pd.read_csv(io.BytesIO(run.call(run.stats_csv).result()))
    text = repeating_text(run.simulation, Rain, ["rain.py"] * is_command, run.tick)
    player.close()
    if is_command:
        path = tmp_path_factory.mktemp("run") / "run.csv"
        cli(shlex.join(shlex.split(text)[3:-1]), path, models=henad.ModelSet([Rain]))
        repeated = pd.read_csv(path)
        pd.testing.assert_frame_equal(watched, repeated.iloc[watched["tick"]].reset_index(drop=True), check_exact=True)
    else:
        exec(text, names := {"henad": henad, "Rain": Rain})
        assert names["simulation"].sample()["Fallen"] == watched["Fallen"].iloc[-1]


def test_a_parameter_that_only_init_reads_waits_for_a_reset(player, tmp_path):
    (file := tmp_path / "walk.py").write_text(PLAIN)
    player.open_model(file)
    assert stepped(player) == {"Place": 1}
    player.set_param("start", "50")
    player.set_param("stride", "10")
    assert stepped(player) == {"Place": 11} and player.awaiting_reset == ["start"]
    player.reset()
    assert stepped(player) == {"Place": 60} and player.awaiting_reset == []


def test_a_reload_keeps_the_users_values_unless_their_defaults_were_edited(player, tmp_path):
    (file := tmp_path / "walk.py").write_text(PLAIN)
    player.open_model(file)
    player.built_run()
    player.set_param("start", 50)
    player.set_param("stride", 10)
    before = player.built_run()
    save(file, PLAIN.replace("Int(1)", "Int(1000)"))
    until(lambda: player.run is not before)
    assert stepped(player) == {"Place": 1050}


def test_a_value_that_the_run_could_not_be_rebuilt_with_waits_for_a_reset(player, tmp_path):
    (file := tmp_path / "walk.py").write_text(PLAIN.replace("self.start", "1 // self.stride"))
    player.open_model(file)
    player.built_run()
    player.set_param("stride", 0)
    player.built_run()
    assert "ZeroDivisionError" in player.problem and player.awaiting_reset == ["stride"]


def test_an_id_that_no_command_could_name_is_refused(player, tmp_path):
    (file := tmp_path / "walk.py").write_text(PLAIN.replace('"walk"', '"sir"'))
    player.open_model(file)
    with pytest.raises(henad.HenadError, match="two models have the id 'sir'"):
        player.built_run()


@pytest.mark.parametrize("draw", ["random.random()", "np.random.rand()", "RNG.random()"])
def test_a_model_with_a_global_generator_starts_as_in_a_study_at_each_reset(player, tmp_path, draw):
    text = PLAIN.replace("self.start", f"time.sleep(0.01) or {draw}").replace("self.stride", f"0 * {draw}")
    (file := tmp_path / "walk.py").write_text("import random, time, numpy as np\nRNG = random.Random()\n" + text)
    cli("walk --reps 1 --steps 1 --out", tmp_path / "out", models=henad.load_models(file))
    row = pd.read_csv(tmp_path / "out" / "runs.csv", dtype=str).iloc[0]
    player.set_speed(FULL_SPEED)
    player.open_model(file)
    player.built_run()
    player.play()
    player.set_option(seed=row["seed"])
    assert player.built_run().samples.latest[1] == [float(row["Place:final"])]
    player.pause()
    player.reset()
    watched = stepped(player)
    assert (
        watched == player.run.call(player.run.simulation.fork).result().sample() == {"Place": float(row["Place:final"])}
    )


@pytest.mark.slow
def test_a_notebooks_view_ends_its_run_when_it_is_dropped():
    view = Watch(RunToWatch(Rain), threads=1, height=300)
    run = weakref.ref(view._player.run)
    del view
    until(lambda: gc.collect() >= 0 and run() is None)


def test_an_imported_module_is_watched_too(player, tmp_path):
    (tmp_path / "walk.py").write_text("import pace\n" + PLAIN.replace("+= self.stride", "+= pace.STRIDE"))
    (tmp_path / "pace.py").write_text("STRIDE = 2")
    player.open_model(tmp_path / "walk.py")
    assert stepped(player) == {"Place": 2}
    before = player.run
    save(tmp_path / "pace.py", "STRIDE = 30")
    until(lambda: player.run is not before)
    assert stepped(player) == {"Place": 30}


def test_an_edit_that_fails_in_its_first_step_does_not_replace_a_playing_model(player, tmp_path):
    (file := tmp_path / "walk.py").write_text(PLAIN)
    player.open_model(file)
    run = player.built_run()
    player.play()
    save(file, PLAIN.replace("+= self.stride", "+= self.stride // 0"))
    until(lambda: player.file_problem)
    assert "ZeroDivisionError" in player.file_problem and "walk.py:14" in player.file_problem
    tick = run.tick
    until(lambda: run.tick > tick)
    assert player.run is run


@pytest.mark.parametrize("base", ["PlainModel", "AgentModel"])
def test_a_step_that_never_ends_is_ended_by_the_next_save(player, tmp_path, base):
    text = PLAIN.replace("PlainModel", base).replace("    stats =", "    place: int\n    stats =")
    text = text.replace("class Walk", "class Foot(henad.Agent):\n    pass\nclass Walk")
    text = text.replace("    stats =", "    agents = [Foot]\n    stats =")
    (file := tmp_path / "walk.py").write_text(text + "        while self.stride:\n            self.place ^= 1\n")
    before = set(threading.enumerate())
    player.open_model(file)
    stuck = player.built_run()
    (thread,) = (each for each in set(threading.enumerate()) - before if each.name == "live run")
    player.step()
    save(file, text)
    until(lambda: player.run is not stuck)
    assert stepped(player) == {"Place": 1}
    until(lambda: not thread.is_alive())


def test_a_studys_run_opens_at_its_tick_and_pauses_at_its_last(player):
    player.set_speed(FULL_SPEED)
    player.open(RunToWatch(Rain, options={"seed": 9}, tick=5000, last_tick=70_001))
    run, alone = player.built_run(), henad.Simulation(Rain, seed=9)
    for tick in (5000, 70_001):
        until(lambda: not player.is_playing and run.samples.latest[0] == run.tick)
        alone.run_to(tick)
        assert run.samples.latest == (tick, list(alone.sample(cumulative=True).values()))
        player.play()


def test_a_run_pauses_when_its_last_viewer_leaves(player):
    player.open(RunToWatch(Rain))
    player.built_run()
    player.add_viewer(), player.add_viewer(), player.play(), player.remove_viewer()
    assert player.is_playing
    player.remove_viewer()
    assert not player.is_playing


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 3 * samples.MOST_KEPT), st.integers(1, 1000))
def test_samples_stay_few_and_their_incidences_add_up(seed, count, longest_gap):
    ticks = np.append(0, np.random.default_rng(seed).integers(0, longest_gap + 1, count).cumsum()).tolist()
    kept = samples.Samples(Rain.schema())
    for tick in ticks:
        kept.add(tick, [tick, 2 * tick + 7, None])
    rows, stats = kept.table()
    assert len(rows) <= samples.MOST_KEPT + 1 and (np.diff(rows) > 0).all() and (rows[0], rows[-1]) == (0, ticks[-1])
    assert len(rows) >= min(len(set(ticks)), samples.MOST_KEPT / 2)
    assert (stats[:, 0] == rows).all() and (stats[:, 1].cumsum() == 2 * rows + 7).all() and np.isnan(stats[:, 2]).all()


def test_a_reset_puts_back_the_module_variables_of_a_plain_model(player, tmp_path):
    text = PLAIN.replace("self.place += self.stride", "STEPS.append(1); self.place += len(STEPS)")
    (file := tmp_path / "walk.py").write_text("STEPS = []\n" + text)
    player.open_model(file)
    first = player.built_run().request
    for start_again in (player.reset, player.reset, lambda: player.open(first), player.pause):
        assert [stepped(player), stepped(player)] == [{"Place": 1}, {"Place": 3}]
        start_again()


def test_a_reset_keeps_what_a_plain_model_has_cached(player, tmp_path):
    cached = "import functools, time\n@functools.cache\ndef start(): return time.perf_counter_ns() % 10**9\n"
    (file := tmp_path / "walk.py").write_text(cached + PLAIN.replace("self.start", "start()"))
    player.open_model(file)
    first = stepped(player)
    player.reset()
    assert stepped(player) == first


def test_a_reset_names_a_variable_that_it_cannot_put_back(player):
    class Tally(henad.PlainModel):
        id, stats, seen = "tally", {"Tick": "tick"}, []

        def init(self): ...

        def step(self):
            self.seen.append(1)

    player.open(RunToWatch(Tally))
    stepped(player)
    assert player.remark == ""
    player.reset()
    player.built_run()
    assert "'Tally.seen' has changed" in player.remark


@needs_gpu
def test_the_chosen_device_serves_each_model_that_is_opened(tmp_path):
    def device_for(target):
        player.open_model(target)
        run = player.built_run()
        assert not (player.problem or player.file_problem)
        return run.simulation.course[0].device

    (plain := tmp_path / "walk.py").write_text(PLAIN)
    fire, player = ROOT / "examples/forest_fire.py", Player(threads=1, device="gpu")
    with contextlib.closing(player):
        assert [device_for(target) for target in (fire, plain, "game_of_life")] == ["gpu", "cpu", "gpu"]
        player.set_option(device="cpu")
        assert device_for(fire) == "cpu"
