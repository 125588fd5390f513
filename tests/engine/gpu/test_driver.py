"""The driver process under interrupts, kills and forks. A request that sleeps stands for a shader that never ends."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import henad
from henad.builtin.gpu import GpuAnts
from henad.engine.gpu import batch as batch_module
from henad.engine.gpu import driver as driver_module
from henad.engine.gpu.driver import Abandoned, Driver
from henad.errors import DeviceLost, HenadError
from tests.engine.gpu.support import needs_gpu

pytestmark = needs_gpu
COLONY = {"num_agents": 20, "world_width": 9, "world_height": 9}
MORE_REQUESTS = """
import os, resource, signal, time
from henad.engine.gpu.server import Server

def lose(self):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    work = self._device.create_command_encoder().finish()
    self._device.destroy()
    self._device.queue.submit([work])

def kill_and_sleep(self):
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(600)

Server.lose, Server.kill_and_sleep, Server.sleep = lose, kill_and_sleep, lambda self, seconds: time.sleep(seconds)
"""
START = driver_module._START.replace("; serve(", f"{MORE_REQUESTS}serve(")


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(driver_module, "_START", START)
    made = Driver()
    yield made
    made.end()


def test_wgpus_abort_on_a_lost_device_becomes_an_error_with_its_reason(adapter, driver):
    driver.ask("open", adapter.index)
    with pytest.raises(DeviceLost, match=r"wgpuQueueSubmit.*device is lost$"):
        driver.ask("lose")


def test_ctrl_c_spares_a_driver_that_answers_and_ends_one_that_is_stuck(driver, monkeypatch):
    poll, presses = driver._connection.poll, []

    def pressing_first(seconds):
        if presses:
            signal.raise_signal(presses.pop())
        return poll(seconds)

    monkeypatch.setattr(driver._connection, "poll", pressing_first)
    monkeypatch.setattr(driver_module, "_GRACE_S", 120)
    presses.append(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        driver.ask("sleep", 0.1)
    assert driver.ask("adapters", False)[0].name
    monkeypatch.setattr(driver_module, "_GRACE_S", 0.1)
    presses.append(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        driver.ask("sleep", 600)
    assert not driver.alive


def test_a_cancel_ends_a_driver_that_is_stuck(driver, monkeypatch):
    monkeypatch.setattr(driver_module, "_GRACE_S", 0.1)
    with pytest.raises(Abandoned):
        driver.ask("sleep", 600, cancelled=lambda: True)
    assert not driver.alive


def test_a_busy_driver_does_not_outlive_an_engine_that_is_killed():
    code = f"""
import tempfile
from henad.engine.gpu import driver
driver._START = {START!r}
tempfile.TemporaryFile = lambda: open(1, "wb")  # the driver's log: this output stays open for as long as it lives
driver.Driver().ask("kill_and_sleep")
"""
    done = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, timeout=300)
    assert done.returncode == -signal.SIGKILL


def test_a_forked_process_cannot_step_its_parents_simulation(monkeypatch):
    simulation = henad.Simulation(GpuAnts, COLONY)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(HenadError, match="after a fork"):
        simulation.step()


def test_ctrl_c_between_the_passes_of_a_step_leaves_no_half_step(monkeypatch):
    def interrupt_at_the_second_pass(kernel):
        if kernel == "evaporate":
            monkeypatch.undo()
            raise KeyboardInterrupt
        return entry_point(kernel)

    interrupted, whole = (henad.Simulation(GpuAnts, COLONY, seed=1) for _ in range(2))
    entry_point = batch_module.entry_point
    monkeypatch.setattr(batch_module, "entry_point", interrupt_at_the_second_pass)
    with pytest.raises(KeyboardInterrupt):
        interrupted.run_to(3)
    for simulation in (interrupted, whole):
        simulation.run_to(3)
    np.testing.assert_array_equal(interrupted.view().points, whole.view().points)
