import dataclasses
import resource
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.builtin.gpu import GpuAnts, GpuGameOfLife, GpuSir
from henad.builtin.sir import Sir
from henad.engine.executor import Cancel
from henad.engine.faults import Fault
from henad.engine.gpu import windows
from henad.engine.gpu.adapters import open_device
from henad.engine.gpu.batch import Batch
from henad.engine.gpu.memory import run_bytes
from henad.errors import DeviceLost, HenadError
from henad.kernels.opening import open_program
from henad.plan.conditions import Test
from henad.plan.distances import Observed
from henad.plan.folds import Comparison
from henad.plan.measure import Protocol, Reducer, Stop
from henad.plan.runs import Outcomes, RunSource, Status, StopReason
from tests.engine.gpu.models.wgsl_sir import WgslSir
from tests.engine.gpu.support import assert_same, compute, every_fold, executor_for, make_runs, needs_gpu

pytestmark = needs_gpu
both_executors = pytest.mark.parametrize("model", [GpuSir, WgslSir])
SMALL = {"grid_width": 20, "grid_height": 20}
ENDLESS = Protocol(steps=2**63, stats_every=3, stop=Stop((Test(1, Comparison("==", 0)),), 0))


def test_the_layout_follows_the_resources():
    runs = make_runs(WgslSir, [SMALL] * 50)
    each = run_bytes(open_program(WgslSir, (20, 20)))
    for resources, tracks in [({}, 50), ({"concurrent": 3}, 3), ({"gpu_memory": 5 * each}, 5), ({"gpu_memory": 1}, 1)]:
        with executor_for(WgslSir, runs, Protocol(), **resources) as executor:
            assert (executor.layout.gpu_tracks, executor.layout.projected_bytes) == (tracks, tracks * each)


def test_the_manifest_gets_the_adapter(adapter):
    with executor_for(GpuSir, make_runs(GpuSir, [SMALL]), Protocol()) as executor:
        device = executor.device()
    assert (device["adapter"], device["driver"], device["adapter_type"]) == (adapter.name, adapter.driver, adapter.type)
    assert set(device["limits"]) == {"max_buffer_size", "max_storage_buffer_binding_size", "max_texture_dimension_2d"}


@both_executors
def test_fits_are_the_twins(model):
    observed = Observed((0, 1, 20, 150), (3.0, 5.0, 100.0, 1.0), 1.0, False, "rmse", columns=tuple("abcd"))
    protocol = Protocol(steps=150, reducers=(Reducer("fit", 1, observed=observed),))
    assert_same(*(compute(each, [SMALL] * 5, protocol) for each in (model, Sir)))


@both_executors
def test_thousands_of_runs_with_stops_come_back_in_order(model):
    configs = [{"grid_width": 4 + run % 2, "grid_height": 4, "initial_infected_pct": 0.2} for run in range(4500)]
    protocol = Protocol(steps=12, stats_every=2, series_every=4, stop=Stop((Test(0, Comparison("==", 0)),), 0))
    assert_same(compute(model, configs, protocol, concurrent=4500), compute(Sir, configs, protocol))


@both_executors
def test_runs_that_outlast_the_guess_at_their_stop_do_not_fill_the_hosts_memory(model, monkeypatch):
    monkeypatch.setattr(windows, "_SERIES_ROWS_BEFORE_A_STOP", 10)
    monkeypatch.setattr(windows, "_MOST_HOST_CELLS", 2000)
    monkeypatch.setattr(windows, "_SHORT_WINDOW_S", 1e6)  # so that the clock has no say
    configs = [{**SMALL, "initial_infected_pct": 0.5, "recovery_rate": int(not 3 < run < 20)} for run in range(80)]
    runs, protocol = make_runs(model, configs), dataclasses.replace(ENDLESS, steps=600, series_every=3)
    with executor_for(model, runs, protocol) as executor:
        batches = [outcomes for _, outcomes in filter(None, executor.run(RunSource.of(runs)))]
    assert max(4 * len(outcomes.series_ticks) for outcomes in batches) < 6000
    assert max(map(len, batches[2:])) > 10  # the windows have grown again
    assert_same(Outcomes.join(batches), compute(Sir, configs, protocol))


@pytest.fixture
def small_device(monkeypatch):
    monkeypatch.setitem(open_device().adapter.limits, "max_storage_buffer_binding_size", 100_000)


def test_a_config_that_is_too_large_is_refused_with_the_limit(small_device):
    configs = [SMALL, {"grid_width": 1024, "grid_height": 512}, SMALL]
    reason = "buffer 'current' needs 524288 bytes, and this device's max_storage_buffer_binding_size is 100000"
    with pytest.raises(HenadError, match=f"grid_width=1024, grid_height=512: {reason}"):
        compute(WgslSir, configs, Protocol())
    outcomes = compute(WgslSir, configs, Protocol(steps=2), must_fit=False)
    assert outcomes.status.tolist() == [Status.OK, Status.REFUSED, Status.OK]
    assert outcomes.notes == {1: f"while building the model, {reason}"}
    with pytest.raises(Fault, match=reason):
        henad.Simulation(WgslSir, configs[1])


@both_executors
def test_a_batch_stays_within_a_buffers_limit(model, small_device):
    configs, protocol = [{"grid_width": 300, "grid_height": 300}] * 5, Protocol(steps=2, series_every=1)
    assert_same(compute(model, configs, protocol, concurrent=5), compute(Sir, configs, protocol))


def test_running_out_of_memory_shrinks_the_batch(adapter, monkeypatch):
    if not adapter.is_software or not hasattr(resource, "prlimit"):
        pytest.skip("only a software adapter's memory can be limited, and only on Linux")
    configs, protocol = [{"num_agents": 9, "world_width": 1000, "world_height": 1000}] * 16, Protocol(3, series_every=1)
    expected = compute(GpuAnts, configs, protocol, concurrent=1)
    open_device().driver.end()
    compute(GpuAnts, [{"num_agents": 9}], protocol)
    driver = open_device().driver
    in_use = int(Path(f"/proc/{driver.process.pid}/statm").read_text().split()[0]) * resource.getpagesize()
    resource.prlimit(driver.process.pid, resource.RLIMIT_AS, (in_use + (200 << 20),) * 2)
    tried, allocate = [], Batch._allocate
    monkeypatch.setattr(Batch, "_allocate", lambda *given: (tried.append(len(given[1])), allocate(*given)))
    try:
        assert_same(compute(GpuAnts, configs, protocol, concurrent=16), expected)
        assert tried[:3] == [1, 16, 8]
        alone = compute(GpuAnts, [{"num_agents": 9, "world_width": 4000, "world_height": 4000}], protocol)
        assert alone.status.tolist() == [Status.GPU_ERROR] and "memory" in alone.notes[0].lower()
    finally:
        driver.end()


@pytest.mark.parametrize(("concurrent", "at"), [(9, 37), (4, 37), (1, 37), (9, None)])
def test_a_validation_error_ends_only_the_run_that_causes_it(monkeypatch, concurrent, at):
    """Runs 2 and 7 have the device reject a command, at a sample or else while they are built."""
    configs, protocol = [SMALL] * 9, Protocol(steps=60, series_every=1, reducers=every_fold(WgslSir))
    sound, faulty_seeds = compute(Sir, configs, protocol), make_runs(WgslSir, configs).seeds[[2, 7]]
    build, name = Batch.__init__, "sample" if at else "faults"
    method = getattr(Batch, name)

    def noting_seeds(batch, device, schema, program, values, seeds, *rest):
        batch.faulty = np.isin(seeds, faulty_seeds)
        build(batch, device, schema, program, values, seeds, *rest)

    def exceeding_a_limit(batch):
        if batch.faulty[batch.live].any() and batch.tick == (at or 0):
            batch._record(batch.program.sample(), runs=70_000)
        return method(batch)

    monkeypatch.setattr(Batch, "__init__", noting_seeds)
    monkeypatch.setattr(Batch, name, exceeding_a_limit)
    outcomes = compute(WgslSir, configs, protocol, concurrent=concurrent)
    for first, stop in [(0, 2), (3, 7), (8, 9)]:
        assert_same(outcomes.part(first, stop), sound.part(first, stop))
    for run in (2, 7):
        assert (outcomes.status[run], outcomes.stop_reason[run]) == (Status.GPU_ERROR, StopReason.FAULT)
        assert outcomes.part(run, run + 1).series_ticks.tolist() == list(range(at or 0))
        phase = "stepping the simulation" if at else "building the model"
        assert outcomes.notes[run].startswith(f"while {phase}, the GPU reported: ") and "\n" not in outcomes.notes[run]


def finished_before(model, interrupt, monkeypatch, cancel=None):
    """Runs 0 and 2 stop soon and run 1 never does. `interrupt` is called once that one is left."""
    configs = [{**SMALL, "initial_infected_pct": 0.5, "recovery_rate": rate} for rate in (1, 0, 1)]
    runs, finished, keep = make_runs(model, configs), [], Batch.keep
    monkeypatch.setattr(Batch, "keep", lambda batch, live: (keep(batch, live), live.tolist() == [1] and interrupt()))
    try:
        with executor_for(model, runs, dataclasses.replace(ENDLESS, series_every=3000), cancel=cancel) as executor:
            for batch in filter(None, executor.run(RunSource.of(runs))):
                finished.append(batch)
    finally:
        [(done, outcomes)] = finished
        assert done.run_ids.tolist() == [0, 2]
        assert outcomes.series_rows.tolist() == [2, 2] and outcomes.series_values[[1, 3], 1].tolist() == [0, 0]


@both_executors
def test_a_cancel_keeps_the_finished_runs(model, monkeypatch):
    cancel = Cancel()
    finished_before(model, cancel.set, monkeypatch, cancel)


@both_executors
def test_a_lost_device_keeps_the_finished_runs_and_the_next_study_works(model, monkeypatch):
    with pytest.raises(DeviceLost, match="SIGKILL"):
        finished_before(model, open_device().driver.process.kill, monkeypatch)
    assert compute(model, [SMALL], Protocol(steps=1)).status.tolist() == [Status.OK]


@both_executors
def test_a_run_times_out_at_its_last_sample(model):
    protocol = dataclasses.replace(ENDLESS, timeout_s=0.05)
    outcomes = compute(model, [{**SMALL, "initial_infected_pct": 0.5, "recovery_rate": 0}] * 2, protocol)
    assert outcomes.status.tolist() == [Status.TIMED_OUT] * 2
    assert outcomes.ticks[0] % 3 == 0 and (outcomes.wall_ms > 50).all()
    assert outcomes.notes[0] == f"timed out after 0.05 s at tick {outcomes.ticks[0]}"


def test_simulations_share_a_device_across_threads():
    alive = {}

    def run(seed):
        simulation = henad.Simulation(GpuGameOfLife, SMALL, seed=seed % 2)
        for _ in range(20):
            simulation.step()
            time.sleep(0)
        alive[seed] = simulation.sample()["Alive"]

    threads = [threading.Thread(target=run, args=[seed]) for seed in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    assert alive[0] == alive[2] != alive[1] == alive[3]
