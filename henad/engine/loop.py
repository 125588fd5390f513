"""The run loop: steps, actions, samples and stops for every kind of CPU model, compiled once.

`lane` is the record that `henad.engine.lane.Lane` makes. It reaches the model's routines by address.
"""

import numpy as np

from henad.engine.tally import NEVER, begin_run, derive, end_run, next_sample_tick, record_sample
from henad.engine.team import run_pass
from henad.jit import compiled
from henad.jit.helpers import helper, inlined
from henad.jit.record import Record
from henad.jit.routine import call
from henad.jit.system import atomic_load, clock
from henad.plan.measure import LAST_TICK
from henad.plan.runs import Status, StopReason

# What the lane was doing, for the note of a run that fails.
BUILDING, STEPPING, ACTING, SAMPLING = range(4)
# The commands of `perform`.
BUILD, ADVANCE, FIRE_DUE, FIRE, SAMPLE = range(5)
# The clock is read after each slice of ticks. Slices grow while they take less than this.
SLICE_NS = 100_000
LONGEST_SLICE = 256
# In place of a reason to stop: the run goes on once Python has moved its series to disk.
PAUSED = -1


@helper
def build(lane: Record, seed: int | np.int64, seeded: int) -> None:
    """Start a run with the actions due at the ticks in `lane.action_ticks`."""
    lane.doing, lane.tick, lane.slice, lane.slice_left = BUILDING, 0, 1, 1
    for scheduled in range(len(lane.action_ticks)):
        lane.refused[scheduled] = False
    for action in range(len(lane.firings)):
        lane.firings[action] = 0
    lane.next_action_tick = next_action_tick(lane, 0)
    call(lane.init, (lane.state, seed, seeded))


@inlined
def next_action_tick(lane: Record, earliest: int) -> int:
    found = LAST_TICK
    for tick in lane.action_ticks:
        if earliest <= tick < found:
            found = tick
    return found


@inlined
def fire(lane: Record, action: int) -> int:
    lane.doing, lane.action = ACTING, action
    accepted = call(lane.act, (lane.state, lane.tick, action, lane.firings[action]))
    lane.firings[action] += 1
    return accepted


@helper
def fire_due(lane: Record) -> None:
    if lane.tick == lane.next_action_tick:
        for scheduled in range(len(lane.action_ticks)):
            if lane.action_ticks[scheduled] == lane.tick:
                lane.refused[scheduled] = not fire(lane, lane.actions[scheduled])
        lane.next_action_tick = next_action_tick(lane, lane.tick + 1)


@inlined
def is_interrupted(lane: Record) -> bool:
    return atomic_load(lane.cancelled, 0) != 0 or atomic_load(lane.dropped, 0) != 0


@helper
def advance(lane: Record, target: int, deadline: int) -> bool:
    """Step to `target`, leaving the actions due there unfired. False if the deadline or a cancel came first."""
    while lane.tick < target:
        if lane.slice_left == 0:
            now = clock()
            lane.slice = min(2 * lane.slice, LONGEST_SLICE) if now - lane.slice_began < SLICE_NS else 1
            lane.slice_left, lane.slice_began = lane.slice, now
            if now >= deadline or is_interrupted(lane):
                return False
        if lane.tick == lane.next_action_tick:
            fire_due(lane)
        step(lane)
        lane.slice_left -= 1
    return True


@inlined
def step(lane: Record) -> None:
    lane.doing = STEPPING
    for stage in range(LAST_TICK):
        jobs = call(lane.step, (lane.state, lane.tick, stage))
        if jobs == 0:
            break
        run_pass(lane.team, lane.tick, stage, jobs)
    lane.tick += 1


@inlined
def sample(lane: Record) -> int:
    lane.doing = SAMPLING
    population = call(lane.sample, (lane.state, lane.tick))
    derive(lane.stats, lane.derived)
    return population


@compiled
def perform(lane: Record, command: int, first: int, second: int) -> int:
    """One part of a run, for Python. A single entry point compiles faster than five."""
    if command == BUILD:
        build(lane, first, second)
    elif command == ADVANCE:
        return int(advance(lane, first, second))
    elif command == FIRE_DUE:
        fire_due(lane)
    elif command == FIRE:
        return fire(lane, first)
    else:
        return sample(lane)
    return 0


@compiled
def run_batch(lane: Record, tally: Record, batch: Record) -> None:
    """Compute runs from `batch.run` on, up to `batch.stop` or the first to end after `batch.deadline`.

    When a run raises, `batch.run` is that run. When the lane is interrupted, it is the run that was cut short. With
    `batch.is_paused`, it is the run that the next call goes on with.
    """
    while batch.run < batch.stop:
        run = batch.run
        if not batch.is_paused:
            for param in range(len(lane.values)):
                lane.values[param] = batch.values[run, param]
            for scheduled in range(len(lane.action_ticks)):
                lane.action_ticks[scheduled] = batch.action_ticks[run, scheduled]
            begin_run(tally)
            batch.began = clock()
            build(lane, np.int64(batch.seeds[run]), 1)
            batch.built = lane.slice_began = clock()

        deadline = batch.built + min(batch.timeout_ns, LAST_TICK - batch.built)
        reason = sample_to_end(lane, tally, run, deadline, batch.most_series_rows)
        batch.is_paused = reason == PAUSED
        if batch.is_paused or (reason == StopReason.TIMEOUT and is_interrupted(lane)):
            return
        ended = clock()
        status = Status.TIMED_OUT.value if reason == StopReason.TIMEOUT else Status.OK.value
        end_run(tally, run, lane.tick, status, reason)
        tally.build_ms[run], tally.wall_ms[run] = (batch.built - batch.began) / 1e6, (ended - batch.built) / 1e6
        for scheduled in range(len(lane.refused)):
            batch.refused[run, scheduled] = lane.refused[scheduled]
        batch.run += 1
        if ended >= batch.deadline or is_interrupted(lane):
            return


@inlined
def sample_to_end(lane: Record, tally: Record, run: int, deadline: int, most_series_rows: int) -> int:
    """Returns why the run ended, or `PAUSED`."""
    target = tally.warmup if tally.latest_tick == NEVER else next_sample_tick(tally, tally.latest_tick)
    while advance(lane, target, deadline):
        fire_due(lane)
        tally.population[run] = sample(lane)
        if record_sample(tally, run, target, lane.stats):
            return StopReason.CONDITION.value
        if target == tally.last_tick:
            return StopReason.STEPS.value
        if tally.series_length >= most_series_rows:
            return PAUSED
        target = next_sample_tick(tally, target)
    return StopReason.TIMEOUT.value


@compiled
def end_failed_run(tally: Record, run: int, tick: int, status: int) -> None:
    reason = StopReason.TIMEOUT.value if status == Status.TIMED_OUT.value else StopReason.FAULT.value
    end_run(tally, run, tick, status, reason)
