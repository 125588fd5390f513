import ctypes
import dataclasses
import functools
import inspect
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.engine.executor import Cancel, Resources, Workload
from henad.engine.opening import open_executor
from henad.engine.processes import ProcessExecutor
from henad.model.base import Build
from henad.plan.folds import Fold, Kind
from henad.plan.measure import Protocol, Reducer
from henad.plan.runs import Outcomes, Runs, RunSource, Status
from tests.support import wait_until
from tests.timing import patiently

FAULTS = ["none", "raise", "segfault", "exit", "sys_exit", "shape", "build", "kill", "term", "hang"]


class Walk(henad.PlainModel):
    id = "walk"
    fault = henad.Choice(FAULTS)
    walkers = henad.Int(3, live=False)
    speed = henad.Float(1.0)
    stats = {"Mean": "mean", "Ends": henad.vector(lambda self: self.places[[0, -1]]), "Process": "process"}

    def mean(self):
        return self.places if self.fault == "shape" and self.tick == 3 else self.places.mean()

    def init(self, rng):
        if self.fault == "build":
            os._exit(0)
        self.places, self.population, self.process = rng.random(self.walkers), self.walkers, os.getpid()

    def step(self, rng):
        print("a step")
        self.places += self.speed * rng.normal(size=self.walkers)
        match self.fault if self.tick == 3 else "none":
            case "raise":
                raise ValueError("lost")
            case "segfault":
                ctypes.string_at(0)
            case "exit":
                os._exit(7)
            case "sys_exit":
                sys.exit(2)
            case "kill" | "term":
                os.kill(os.getpid(), signal.SIGKILL if self.fault == "kill" else signal.SIGTERM)
            case "hang":
                time.sleep(600)

    @henad.action
    def idle(self, rng):
        return rng.random() > 2


PROTOCOL = Protocol(
    steps=5, series_every=1, reducers=(Reducer("final", 0, Kind(Fold.FINAL)), Reducer("process", 4, Kind(Fold.FINAL)))
)


def compute(configs, model=Walk, protocol=PROTOCOL, **resources):
    values = np.array([model.schema().values(config) for config in configs])
    ids = np.arange(len(configs))
    runs = Runs(ids, ids, ids, ids, ids.astype(np.uint64), values, np.zeros((len(ids), 0), np.uint64))
    workload = Workload(model, Build(), protocol, len(runs), values[:1])
    with open_executor(workload, Resources(**resources), Cancel()) as executor:
        batches = [batch for batch in executor.run(RunSource.of(runs)) if batch]
    return Outcomes.join([outcomes for _, outcomes in batches]), executor.layout


@patiently(0.2, 10)
def test_a_crashed_runs_row_owes_nothing_to_the_runs_before_it(seconds):
    protocol = Protocol(steps=5, series_every=1, reducers=(Reducer("mean", 0, Kind(Fold.MEAN)),), timeout_s=seconds)
    outcomes, _ = compute([{}, {"fault": "segfault"}, {"fault": "hang"}], protocol=protocol, threads=1)
    assert outcomes.status.tolist() == [Status.OK, Status.PANICKED, Status.TIMED_OUT]
    for run in (1, 2):
        means = outcomes.part(run, run + 1).series_values[:, 0]
        assert len(means) == 4 and means.all() and outcomes.reducers[run, 0] == pytest.approx(means.mean())


def is_running(process):
    status = Path(f"/proc/{int(process)}/stat")
    try:
        return status.read_text().split()[2] != "Z"
    except OSError:
        return False


def have_ended(processes):
    return wait_until(lambda: not any(map(is_running, processes)))


def test_processes_give_a_simulations_numbers_and_keep_prints_off_standard_output(capfd, monkeypatch):
    lanes, answers = set(), ProcessExecutor._answers

    def once_both_have_a_batch(self, lane, request):
        if isinstance(request, Runs):
            lanes.add(lane)
            wait_until(lambda: len(lanes) == 2)
        return answers(self, lane, request)

    monkeypatch.setattr(ProcessExecutor, "_answers", once_both_have_a_batch)
    outcomes, _ = compute([{"speed": speed} for speed in range(40)], threads=2)
    assert capfd.readouterr().out == ""
    for run in (0, 39):
        simulation = henad.Simulation(Walk, {"speed": run}, seed=run, actions=[("idle", 2)])
        simulation.step(5)
        assert outcomes.reducers[run, 0] == simulation.sample()["Mean"]
    workers = set(outcomes.reducers[:, 1])
    assert (len(workers - {os.getpid()}), outcomes.population.tolist()) == (2, [3] * 40)
    assert have_ended(workers)


def line_of(text):
    lines, first = inspect.getsourcelines(Walk)
    return first + next(number for number, line in enumerate(lines) if text in line)


def test_a_failure_or_a_crash_ends_one_run_only_and_keeps_its_samples():
    faults = ["none", "raise", "segfault", "exit", "sys_exit", "shape", "build", "none"]
    outcomes, _ = compute([{"fault": fault} for fault in faults], threads=1)
    assert outcomes.status.tolist() == [Status.OK, *[Status.PANICKED] * 4, Status.SHAPE_ERROR, Status.PANICKED, 0]
    assert outcomes.ticks.tolist() == [5, 3, 3, 3, 3, 3, 0, 5]
    assert outcomes.series_rows.tolist() == [6, 4, 4, 4, 4, 3, 0, 6]
    panicked = "while stepping the simulation, the simulation panicked:"
    assert outcomes.notes == {
        1: f"{panicked} ValueError: lost (test_processes.py:{line_of('lost')})",
        2: f"{panicked} its process ended with SIGSEGV (test_processes.py:{line_of('string_at')})",
        3: f"{panicked} its process ended with exit status 7",
        4: f"{panicked} SystemExit: 2 (test_processes.py:{line_of('sys.exit')})",
        5: "while stepping the simulation, stat 'Mean' must be one number, but it has shape (3,)",
        6: "while building the model, the simulation panicked: its process ended with exit status 0",
    }
    simulation = henad.Simulation(Walk, seed=2)
    simulation.step(3)
    assert outcomes.series_values[13, :4].tolist() == list(simulation.sample().values())[:4]
    assert outcomes.reducers[2, 0] == simulation.sample()["Mean"]


@pytest.mark.parametrize("page_cells", [21, 1 << 15])
def test_runs_that_are_sent_together_have_the_rows_that_they_have_alone(monkeypatch, page_cells):
    faults = [{"fault": {40: "segfault", 70: "raise", 71: "exit"}.get(run, "none")} for run in range(80)]
    monkeypatch.setattr("henad.engine.worker._GROUP_S", 0)
    alone, _ = compute(faults, threads=1)
    monkeypatch.setattr("henad.engine.worker._GROUP_S", 600)
    monkeypatch.setattr("henad.engine.worker._SENT_PER_GROUPED", 1)
    monkeypatch.setattr("henad.engine.journal._PAGE_CELLS", page_cells)
    together, _ = compute(faults, threads=1)
    assert np.flatnonzero(together.status).tolist() == [40, 70, 71] and together.notes == alone.notes
    assert together.series_rows.tolist() == alone.series_rows.tolist()
    assert np.array_equal(together.series_values[:, :4], alone.series_values[:, :4])


@pytest.mark.parametrize("fault", ["kill", "term"])
def test_a_worker_ended_from_outside_stops_the_study(fault):
    with pytest.raises(henad.HenadError, match=f"a worker process was ended by SIG{fault.upper()}"):
        compute([{"fault": fault}, {}], threads=1)


def test_a_cancel_ends_a_run_that_hangs_and_keeps_the_finished_ones():
    values = np.array([Walk.schema().values({"fault": fault}) for fault in ("none", "hang")])
    ids, cancel = np.arange(2), Cancel()
    runs = Runs(ids, ids, ids, ids, ids.astype(np.uint64), values, np.zeros((2, 0), np.uint64))
    finished = []
    with open_executor(Workload(Walk, Build(), PROTOCOL, 2, values), Resources(threads=1), cancel) as executor:
        for batch in filter(None, executor.run(RunSource.of(runs))):
            finished.append(batch[1])
            threading.Timer(0.2, cancel.set).start()
    assert Outcomes.join(finished).status.tolist() == [Status.OK]
    assert have_ended(finished[0].reducers[:, 1])


@patiently(0.2, 10)
def test_a_timeout_ends_a_step_that_never_returns(seconds):
    protocol = dataclasses.replace(PROTOCOL, timeout_s=seconds)
    outcomes, _ = compute([{"fault": "hang"}, {}], protocol=protocol, threads=1)
    assert (outcomes.status.tolist(), outcomes.series_rows.tolist()) == ([Status.TIMED_OUT, Status.OK], [4, 6])
    place = f"test_processes.py:{line_of('time.sleep')}"
    assert outcomes.notes == {0: f"a step did not return ({place}); timed out after {seconds} s at tick 3"}


GENERATORS = [np.random.default_rng(), np.random.RandomState(), random.Random()]


class Careless(henad.PlainModel):
    id = "careless"
    habit = henad.Choice(["none", "class", "data"])
    history = []
    parsed = henad.DataFile(__file__, lambda content: [])
    stats = {
        "Held": lambda self: len(self.history) + len(self.parsed),
        "Process": lambda self: os.getpid(),
        **{f"Draw{n}": lambda self, n=n: self.draws[n] for n in range(5)},
    }

    def init(self):
        self.draws = [generator.random() for generator in (random, np.random, *GENERATORS)]

    def step(self):
        {"none": [], "class": self.history, "data": self.parsed}[self.habit].append(self.tick)


def test_a_change_ends_a_group_of_runs(monkeypatch):
    monkeypatch.setattr("henad.engine.worker._GROUP_S", 600)
    protocol = Protocol(steps=1, reducers=(Reducer("held", 0, Kind(Fold.FINAL)),))
    habits = [{"habit": "class" if run == 70 else "none"} for run in range(80)]
    outcomes, _ = compute(habits, Careless, protocol, threads=1)
    assert outcomes.reducers[:, 0].tolist() == [run == 70 for run in range(80)]


def test_runs_share_neither_generators_nor_what_an_earlier_run_changed(caplog):
    configs = [{"habit": habit} for habit in ("none", "none", "class", "class", "data", "data", "none")]
    one, two = (compute(configs, Careless, Protocol(steps=1, series_every=1), threads=n)[0] for n in (1, 2))
    last = one.series_values[1::2]
    assert last[:, 0].tolist() == [0, 0, 1, 1, 1, 1, 0]
    assert last[0, 1] == last[1, 1] == last[2, 1] != last[3, 1]
    assert len(set(last[:, 2:].flat)) == 7 * 5
    assert two.series_values[1::2, 2:].tolist() == last[:, 2:].tolist()
    warnings = [record.getMessage() for record in caplog.records if record.name == "henad"]
    assert len(warnings) == 2
    assert "changed 'Careless.history'" in warnings[0]


def last_samples(model, configs, **resources):
    return compute(configs, model, Protocol(steps=1, series_every=1), **resources)[0].series_values[1::2]


LAND, SHARED = np.random.default_rng(7), np.random.default_rng(8)


@functools.cache
def land():
    return LAND.random()


@functools.cache
def weather():
    return SHARED.random()


class Cached(henad.PlainModel):
    id = "cached"
    shares = henad.Bool(False)
    stats = {"Draw": lambda self: weather() + 0 * SHARED.random() if self.shares else land()}

    def init(self): ...

    def step(self): ...


def test_what_a_cached_function_draws_does_not_depend_on_the_run_that_came_first():
    assert set(last_samples(Cached, [{}] * 4, threads=2).flat) == {np.random.default_rng(7).random()}
    assert len(set(last_samples(Cached, [{"shares": True}] * 3, threads=1).flat)) == 3


class Town:
    @functools.cached_property
    def area(self):
        return 3.0


def chain(content):
    links = None
    for _ in range(5000):
        links = [links]
    return links


class Held(henad.PlainModel):
    id = "held"
    writes = henad.Bool(False)
    town, field = Town(), np.zeros(1)
    stats = {"Found": "found", "Process": lambda self: os.getpid()}

    def init(self):
        self.found = self.town.area + self.field[-1]

    def step(self):
        self.field[-1] += self.writes


def test_filling_a_cached_property_is_no_change():
    assert len(set(last_samples(Held, [{}] * 3, threads=1)[:, 1])) == 1


@pytest.mark.parametrize(
    "members", [lambda: {"field": np.zeros(10**7)}, lambda: {"deep": henad.DataFile(__file__, chain)}]
)
def test_no_change_is_missed_in_data_that_is_large_or_deep(members):
    model = type("Large", (Held,), {"id": "large", **members()})
    assert last_samples(model, [{}, {"writes": True}, {}], threads=1)[:, 0].tolist() == [3, 3, 3]


def test_a_memory_budget_limits_the_lanes():
    _, layout = compute([{"walkers": 10**6}] * 4, threads=4, memory=20 * 10**6)
    assert layout.cpu_lanes == 2
    assert 16e6 < layout.projected_bytes < 17e6


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="reads /proc")
def test_workers_die_with_the_main_process():
    code = """
import os, sys, time
from tests.engine.test_processes import Walk, compute
Walk.step = lambda self: (print(os.getpid(), os.getppid(), flush=True), time.sleep(600))
compute([{}], threads=1)
"""
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", code], cwd=root, stderr=subprocess.PIPE, text=True) as main:
        lane = [int(process) for process in next(line for line in main.stderr if line[0].isdecimal()).split()]
        assert [is_running(process) for process in lane] == [True, True]
        main.kill()
    assert have_ended(lane)


def test_a_simulation_takes_live_edits_and_shows_arrays():
    simulation = henad.Simulation(Walk, seed=1)
    simulation.set("speed", 0)
    before = simulation.view().arrays["places"]
    simulation.step(2)
    assert simulation.view().arrays["places"].tolist() == before.tolist()
    assert not simulation.act("idle")
