"""Long series wait on disk, and lanes keep to their memory."""

import os
import re
import resource
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import henad
from henad.engine import executor, processes, runner, sizing
from henad.engine.budget import LanePool
from henad.engine.faults import Fault
from henad.engine.gpu import windows
from henad.engine.pausing import BatchSeries
from henad.explore.events import Written
from henad.loading.sets import ModelSet
from henad.plan import series
from henad.plan.runs import Status
from henad.store import stored
from tests.engine import counter
from tests.engine.gpu.support import adapter  # noqa: F401
from tests.support import SMALL, cli, forget_table_hashes, rows, snapshot, subcommand, tables, wait_until, words

MIB = 1 << 20


class Climb(henad.PlainModel):
    id = "climb"
    ends = henad.Choice(["well", "raising", "crashing"])
    stats = {"Height": "height"}

    def init(self, rng):
        self.height = 0.0

    def step(self, rng):
        self.height += rng.random()
        if self.tick == 150 and self.ends != "well":
            raise ValueError("fell") if self.ends == "raising" else os._exit(3)


@pytest.fixture
def hold_little(monkeypatch):
    def patch():
        for module in (series, runner, processes, windows):
            monkeypatch.setattr(module, "MOST_HELD_CELLS", 60)
        monkeypatch.setattr(stored, "_SERIES_BYTES_AT_ONCE", 100)

    return patch


def sweep(model, varied, out, **options):
    """Returns whether any series came from disk."""
    execution = {"concurrent": options.pop("concurrent")} if "concurrent" in options else {}
    spec = {
        "model": model,
        "set": options.pop("set", {}),
        "run": {"steps": 200, "replicates": options.pop("replicates", 2)},
        "block": [{"factors": [{"param": param, "values": values} for param, values in varied.items()]}],
        "execution": execution,
    }
    events = []
    henad.run(spec, out, on_event=events.append, **options)
    return any(event.outcomes.series.is_spilled for event in events if isinstance(event, Written))


GPU_SET = {"grid_width": 16, "grid_height": 16}


@pytest.mark.parametrize(
    ("model", "varied", "options"),
    [
        (counter.Counter, {"fail_at": [-1, 100, -2], "size": [1, 64]}, {"threads": 3}),
        (Climb, {"ends": ["well", "raising", "crashing"]}, {"threads": 2}),
        ("gpu_sir", {"recovery_rate": [0.0, 0.1]}, {"set": GPU_SET, "concurrent": 3}),
        ("gpu_sir", {"recovery_rate": [0.1]}, {"set": GPU_SET, "replicates": 1}),
    ],
)
def test_a_series_that_waits_on_disk_gives_the_same_tables(model, varied, options, hold_little, tmp_path, request):
    if model == "gpu_sir":
        request.getfixturevalue("adapter")
    assert not sweep(model, varied, tmp_path / "held", **options)
    hold_little()
    assert sweep(model, varied, tmp_path / "spilled", **options)
    assert tables(tmp_path / "spilled") == tables(tmp_path / "held")
    assert snapshot(tmp_path / "spilled").keys() == snapshot(tmp_path / "held").keys()


def test_a_long_series_is_copied_in_pieces(hold_little, tmp_path):
    sweep(counter.Counter, {"fail_at": [1, -1]}, tmp_path / "earlier", replicates=3)
    sweep(counter.Counter, {"fail_at": [-1, -2, 1]}, tmp_path / "fresh", replicates=6)
    hold_little()
    sweep(counter.Counter, {"fail_at": [-1, -2, 1]}, tmp_path / "reused", replicates=6, reuse=tmp_path / "earlier")
    assert tables(tmp_path / "reused") == tables(tmp_path / "fresh")


@pytest.mark.parametrize(
    ("change", "cause"), [(-1, "run 1: 'Recovered' at tick 50 in series.csv"), (900, "not give the 'Recovered:max'")]
)
def test_a_long_series_is_verified_in_pieces(hold_little, tmp_path, change, cause):
    hold_little()
    cli(SMALL, "--set initial_infected_pct=0.5 --steps 200 --series-every 2 --reps 2 --out", tmp_path)
    subcommand("verify", tmp_path)
    edited = re.sub(
        r"(?m)^(1,50,.*,)(\d+)$", lambda row: f"{row[1]}{int(row[2]) + change}", (tmp_path / "series.csv").read_text()
    )
    (tmp_path / "series.csv").write_text(edited)
    forget_table_hashes(tmp_path)
    assert cause in subcommand("verify", tmp_path, status=1).err


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_does_not_grow_with_a_runs_length(tmp_path):
    def peak_mib(steps):
        arguments = words(f"sir --set grid_width=4 --set grid_height=4 --steps {steps} --out", tmp_path / str(steps))
        program = "import henad.cli; assert henad.cli.run() == 0; print(open('/proc/self/status').read())"
        status = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    cli(SMALL, "--steps 1 --out", tmp_path / "compiled")
    assert peak_mib(3_000_000) < peak_mib(600_000) + 40  # the rows between them are 73 MiB as numbers alone


def plan_of(flags):
    return cli("counter --reps 64 --dry-run --json", flags, models=ModelSet([counter.Counter])).lines()[0]


@pytest.fixture
def machine(monkeypatch):
    """64 CPUs, and as much memory as is asked for."""
    for module in (sizing, executor):
        monkeypatch.setattr(module, "usable_cpus", lambda: 64)
    monkeypatch.setattr(sizing, "resident_memory", lambda: 100 * MIB)
    return lambda mib: monkeypatch.setattr(sizing, "usable_memory", lambda: mib * MIB)


@pytest.mark.parametrize(
    ("mib", "flags", "lanes", "threads"),
    [
        (9000, "", 64, 1),
        (190, "", 8, 8),
        (190, "--concurrent 32", 8, 8),
        (50, "", 1, 64),
        (50, "--memory 34000000", 4, 16),
    ],
)
def test_lanes_fit_the_memory_that_the_process_has(machine, mib, flags, lanes, threads):
    machine(mib)
    plan = plan_of(f"--set size={MIB} {flags}")  # 8 MiB a run
    assert (plan["cpu_lanes"], plan["threads_per_lane"]) == (lanes, threads)


def test_large_runs_get_no_more_lanes_than_there_are_cpus(machine, monkeypatch):
    machine(9000)
    monkeypatch.setattr(sizing, "usable_cpus", lambda: 2)
    assert plan_of(f"--set size={12 * MIB} --threads 64")["cpu_lanes"] == 2


def test_many_cpus_work_under_a_login_nodes_ulimit(tmp_path):
    program = "import os; os.sched_getaffinity = lambda _: range(128); import henad.cli; henad.cli.henad_cli_main()"
    subprocess.run(
        [sys.executable, "-c", program, *words(SMALL, "--reps 20000 --steps 20 --out", tmp_path / "o")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2),
        check=True,
    )
    assert {row["status"] for row in rows(tmp_path / "o/runs.csv")} == {"ok"}


class FakeLane:
    def __init__(self):
        self.bytes, self.dropped = 0, threading.Event()

    def held_bytes(self):
        return self.bytes

    def drop_run(self):
        self.dropped.set()

    def release(self):
        self.bytes = 0
        self.dropped.clear()


def test_the_latest_run_makes_room_and_lanes_come_back_when_runs_are_small_again():
    pool = LanePool([FakeLane() for _ in range(3)], 100, planned=60)
    with pool.borrow() as (first, _), pool.borrow() as (second, _), pool.borrow() as (third, allowed):
        assert allowed == 3
        first.bytes = second.bytes = third.bytes = 30  # and each may gain 10 more
        assert third.dropped.wait(60) and not second.dropped.is_set()
        first.bytes = 500
        assert second.dropped.wait(60) and not first.dropped.is_set()
    assert (second.bytes, third.bytes) == (0, 0)
    first.bytes, allowances = 10, []
    for _ in range(14):
        with pool.borrow() as (lane, allowed):
            lane.bytes = 10
            allowances.append(allowed)
    pool.close()
    assert allowances == [1] * 12 + [3] * 2


def hoard():
    """60 MiB, in pieces that the allocator takes from its heap."""
    return [b"x" * size for size in [MIB // 16] * 16 * 60]


class Hoard(henad.PlainModel):
    """It hoards at its first step, notes that in a file, and waits until a run has been dropped."""

    id = "hoard"
    stats = {"Draw": "draw"}

    def init(self, rng):
        self.draw, self.hoard = rng.random(), None

    def step(self, rng):
        if self.hoard is None:
            self.hoard, folder = hoard(), Path(os.environ["HOARD_FOLDER"])
            with (folder / "log").open("a") as file:
                print(os.getpid(), file=file)
            wait_until((folder / "dropped").exists)


@pytest.mark.parametrize("has_freed_memory", [False, True])
def test_plain_runs_that_outgrow_the_memory_go_one_at_a_time(has_freed_memory, tmp_path, monkeypatch):
    """A worker that fills what the main process had freed copies those pages, and its resident size stays the same."""
    _holds_the_heap = hoard()[-1] if has_freed_memory else None
    monkeypatch.setenv("HOARD_FOLDER", str(tmp_path))
    (log := tmp_path / "log").touch()
    make_room, drop_run = LanePool._make_room, processes._ProcessLane.drop_run
    # The pool first looks when both lanes have grown.
    monkeypatch.setattr(LanePool, "_make_room", lambda self: make_room(self) if log.read_text().count("\n") > 1 else 0)
    monkeypatch.setattr(
        processes._ProcessLane, "drop_run", lambda self: (drop_run(self), (tmp_path / "dropped").touch())
    )
    study, host = "hoard --steps 25 --reps 3 --threads 2", {"models": ModelSet([Hoard])}
    cli(study, f"--memory {100 * MIB} --out", tmp_path / "tight", **host)
    assert len(log.read_text().split()) == 4  # one run was begun twice
    cli(study, "--out", tmp_path / "roomy", **host)
    assert tables(tmp_path / "tight") == tables(tmp_path / "roomy")


def test_compiled_runs_that_outgrow_the_memory_are_computed_again(hold_little, tmp_path, monkeypatch):
    study, host = "counter --steps 200 --reps 4 --threads 2", {"models": ModelSet([counter.Counter])}
    make_room, drop_run, spill = LanePool._make_room, runner.Runner.drop_run, BatchSeries.spill_if_full
    paused, dropped = [], []
    monkeypatch.setattr(runner.Runner, "drop_run", lambda self: (drop_run(self), dropped.append(id(self))))
    monkeypatch.setattr(counter.CounterKernel, "heap_bytes", lambda self: 70_000 * (self.world.tick > 0))
    cli(study, "--out", tmp_path / "roomy", **host)
    assert not dropped

    def pausing_until_a_drop(self):
        spill(self)
        if self.spilled:
            paused.append(threading.get_ident())
            wait_until(lambda: dropped)

    hold_little()
    monkeypatch.setattr(BatchSeries, "spill_if_full", pausing_until_a_drop)
    monkeypatch.setattr(LanePool, "_make_room", lambda self: make_room(self) if len({*paused}) > 1 else 0)
    cli(study, "--memory 100000 --out", tmp_path / "tight", **host)
    assert len(dropped) == 1
    assert tables(tmp_path / "tight") == tables(tmp_path / "roomy")


def test_a_run_that_finds_no_memory_beside_others_gets_to_go_alone(tmp_path, monkeypatch):
    run, allocate, crowded = runner.Runner.run, runner.Lane.allocate, threading.local()

    def noting_company(self, *arguments, is_alone, starts):
        crowded.now = not is_alone
        return run(self, *arguments, is_alone=is_alone, starts=starts)

    def failing_in_company(self, values):
        if getattr(crowded, "now", False) or values[counter.SIZE] == 1:
            raise Fault(Status.PANICKED, "no memory") from MemoryError()
        return allocate(self, values)

    monkeypatch.setattr(runner.Runner, "run", noting_company)
    monkeypatch.setattr(runner.Lane, "allocate", failing_in_company)
    cli("counter --vary size=3,1,2 --threads 3 --out", tmp_path / "o", status=3, models=ModelSet([counter.Counter]))
    assert [row["status"] for row in rows(tmp_path / "o/runs.csv")] == ["ok", "panicked", "ok"]
