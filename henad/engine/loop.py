"""The run loop: steps, changes, actions, samples and stops for every kind of CPU model, compiled once.

It reaches the model's routines by address.
"""

from henad.compiler.library.primitives import cast
from henad.compiler.marks import exported
from henad.compiler.structs import FlagRows, Flags, FloatRows, Floats, IntRows, Ints, Struct, Words, atomically
from henad.engine.changes import Schedule, apply_due, next_change_tick
from henad.engine.routines import call
from henad.engine.tally import (
    NEVER,
    Derived,
    Tally,
    begin_run,
    copy_items,
    derive,
    end_run,
    next_sample_tick,
    reason_for,
    record_sample,
)
from henad.engine.team import Team, run_pass
from henad.kernels.clock import now
from henad.plan.measure import LAST_TICK
from henad.plan.runs import Status, StopReason
from henad.plan.series import MOST_HELD_CELLS

UNCHECKED = True
# What the lane was doing, for the note of a run that fails.
BUILDING, STEPPING, ACTING, SAMPLING = range(4)
# The clock is read after each slice of ticks. Slices grow while they take less than this.
SLICE_NS = 100_000
LONGEST_SLICE = 256
# In place of a reason to stop: the run goes on once Python has taken its series or its rows, or listed its agents.
PAUSED = -1
# Likewise, but so that Python can take a snapshot.
HALTED, NO_HALT = -2, LAST_TICK


class LaneState(Struct):
    # The addresses of the kernel's state and routines, and its three arrays.
    state: int
    init: int
    step: int
    work: int
    act: int
    sample: int
    values: Floats
    stats: Floats
    held_cells: Ints
    team: Team
    derived: tuple[Derived, ...]
    # For each scheduled action.
    actions: Ints
    action_ticks: Ints
    refused: Flags
    changes: Schedule  # of which the run in hand alters only `starts`
    # Another thread or process sets the one item of either.
    cancelled: Ints
    dropped: Ints
    # The run in hand.
    firings: Ints  # of each of the model's actions
    tick: int
    next_action_tick: int
    next_change_tick: int
    doing: int
    slice: int
    slice_left: int
    slice_began: int


class Batch(Struct):
    # For each run.
    values: FloatRows
    action_ticks: IntRows
    change_ticks: IntRows
    change_ends: IntRows
    change_values: FloatRows
    seeds: Words
    refused: FlagRows
    timeout_ns: int
    most_series_rows: int
    agents_every: int
    stop: int
    deadline: int
    checkpoint_ns: int
    # A run halts before all that is due at this tick, or before one of these changes would fire.
    halt_tick: int
    triggers: Flags
    # The run in hand.
    run: int
    is_paused: int
    is_halted: int
    checkpoint_at: int
    began: int
    built: int


@exported
def build(lane: LaneState, seed: int, seeded: int) -> None:
    """Start a run with the actions due at the ticks in `lane.action_ticks`, and with `lane.changes`."""
    lane.doing, lane.tick, lane.slice, lane.slice_left = BUILDING, 0, 1, 1
    for scheduled in range(len(lane.action_ticks)):
        lane.refused[scheduled] = False
    for action in range(len(lane.firings)):
        lane.firings[action] = 0
    lane.next_action_tick = next_action_tick(lane, 0)
    for effect in lane.changes.effects:
        lane.values[effect.param] = lane.changes.base[effect.param]
    lane.next_change_tick = next_change_tick(lane.changes, 0)
    call(lane.init, lane.state, seed, seeded)


@exported
def go_on(lane: LaneState, tick: int, has_fired: int) -> None:
    """With a restored state, in place of `build`."""
    lane.tick, lane.slice, lane.slice_left, lane.slice_began = tick, 1, 1, now()
    lane.next_action_tick = next_action_tick(lane, tick + has_fired)
    lane.next_change_tick = next_change_tick(lane.changes, tick)


def next_action_tick(lane: LaneState, earliest: int) -> int:
    found = LAST_TICK
    for tick in lane.action_ticks:
        if earliest <= tick < found:
            found = tick
    return found


@exported
def fire(lane: LaneState, action: int) -> int:
    lane.doing = ACTING
    accepted = call(lane.act, lane.state, lane.tick, action, lane.firings[action])
    lane.firings[action] += 1
    return accepted


@exported
def fire_due(lane: LaneState) -> None:
    """Actions see the changes of their tick."""
    if lane.tick == lane.next_change_tick:
        apply_due(lane.changes, lane.values, lane.tick, False)
    if lane.tick == lane.next_action_tick:
        for scheduled in range(len(lane.action_ticks)):
            if lane.action_ticks[scheduled] == lane.tick:
                lane.refused[scheduled] = not fire(lane, lane.actions[scheduled])
        lane.next_action_tick = next_action_tick(lane, lane.tick + 1)


def is_interrupted(lane: LaneState) -> bool:
    return atomically("load", lane.cancelled, 0) != 0 or atomically("load", lane.dropped, 0) != 0


@exported
def advance(lane: LaneState, target: int, deadline: int) -> int:
    """Step to `target`, leaving the actions due there unfired.

    0 if the deadline or a cancel came first, and `PAUSED` if the kernel holds as many rows as it may.
    """
    held_cells = lane.held_cells
    while lane.tick < target:
        if held_cells[0] >= MOST_HELD_CELLS:
            return PAUSED
        if lane.slice_left == 0:
            time = now()
            lane.slice = min(2 * lane.slice, LONGEST_SLICE) if time - lane.slice_began < SLICE_NS else 1
            lane.slice_left, lane.slice_began = lane.slice, time
            if time >= deadline or is_interrupted(lane):
                return 0
        if lane.tick == lane.next_action_tick:
            fire_due(lane)
        if lane.tick == lane.next_change_tick:
            apply_due(lane.changes, lane.values, lane.tick, True)
            lane.next_change_tick = next_change_tick(lane.changes, lane.tick + 1)
        step(lane)
        lane.slice_left -= 1
    return 1


def step(lane: LaneState) -> None:
    lane.doing = STEPPING
    for stage in range(LAST_TICK):
        jobs = call(lane.step, lane.state, lane.tick, stage)
        if jobs == 0:
            break
        run_pass(lane.team, lane.work, lane.tick, stage, jobs)
    lane.tick += 1


@exported
def sample(lane: LaneState) -> int:
    lane.doing = SAMPLING
    population = call(lane.sample, lane.state, lane.tick)
    derive(lane.stats, lane.derived)
    return population


@exported
def run_batch(lane: LaneState, tally: Tally, batch: Batch) -> None:
    """Compute runs from `batch.run` on, up to `batch.stop` or the first to end after `batch.deadline`.

    It also returns once the series have `batch.most_series_rows`, for which the tally must have room.

    When a run fails, `batch.run` is that run. With `batch.is_paused`, it is the run that the next call goes on with.
    That also `is_halted` at `halt_tick`, at `checkpoint_at`, and when the lane is interrupted.
    """
    while batch.run < batch.stop:
        run = batch.run
        if not batch.is_paused:
            take_config(lane, batch, run)
            begin_run(tally)
            batch.began = now()
            build(lane, cast(batch.seeds[run], int), 1)
            batch.built = lane.slice_began = now()
            batch.checkpoint_at = batch.built + batch.checkpoint_ns

        deadline = batch.built + min(batch.timeout_ns, LAST_TICK - batch.built)
        reason = sample_to_end(lane, tally, batch, min(deadline, batch.checkpoint_at))
        ended = now()
        is_cut_short = reason == StopReason.TIMEOUT and (ended < deadline or is_interrupted(lane))
        batch.is_halted = reason == HALTED or is_cut_short
        batch.is_paused = reason == PAUSED or batch.is_halted
        if batch.is_paused:
            return
        status = Status.TIMED_OUT.value if reason == StopReason.TIMEOUT else Status.OK.value
        end_run(tally, run, lane.tick, status, reason)
        tally.build_ms[run], tally.wall_ms[run] = (batch.built - batch.began) / 1e6, (ended - batch.built) / 1e6
        copy_items(batch.refused[run], lane.refused)
        batch.run += 1
        # A request to stop a late run must not reach the next one.
        is_late = ended - batch.began > batch.timeout_ns
        if is_late or ended >= batch.deadline or is_interrupted(lane) or tally.series_length >= batch.most_series_rows:
            return


@exported
def take_config(lane: LaneState, batch: Batch, run: int) -> None:
    copy_items(lane.values, batch.values[run])
    copy_items(lane.action_ticks, batch.action_ticks[run])
    if len(lane.changes.effects):
        copy_items(lane.changes.base, batch.values[run])
        copy_items(lane.changes.starts, batch.change_ticks[run])
        copy_items(lane.changes.ends, batch.change_ends[run])
        copy_items(lane.changes.amounts, batch.change_values[run])


@exported
def start_triggered(lane: LaneState, tally: Tally, batch: Batch) -> None:
    """Start each change whose condition has held, from the first tick at which it did."""
    changes = lane.changes
    for change in range(len(changes.effects)):
        effect = changes.effects[change]
        if len(effect.tests) and tally.seen[effect.reducer]:
            if batch.triggers[change]:
                batch.halt_tick = lane.tick
            if changes.starts[change] == LAST_TICK:
                changes.starts[change] = int(tally.folded[effect.reducer])
                lane.next_change_tick = next_change_tick(changes, lane.tick)


def sample_to_end(lane: LaneState, tally: Tally, batch: Batch, deadline: int) -> int:
    """Returns why the run ended, or `PAUSED` or `HALTED`."""
    run = batch.run
    target = tally.warmup if tally.latest_tick == NEVER else next_sample_tick(tally, tally.latest_tick)
    while (arrived := advance(lane, min(target, batch.halt_tick), deadline)) == 1:
        if lane.tick == batch.halt_tick:
            return HALTED
        fire_due(lane)
        tally.population[run] = sample(lane)
        if record_sample(tally, run, target, lane.stats):
            return StopReason.CONDITION.value
        if target == tally.last_tick:
            return StopReason.STEPS.value
        start_triggered(lane, tally, batch)
        if tally.series_length >= batch.most_series_rows or is_listed(target, tally.warmup, batch.agents_every):
            return PAUSED
        target = next_sample_tick(tally, target)
    return PAUSED if arrived == PAUSED else StopReason.TIMEOUT.value


def is_listed(tick: int, warmup: int, agents_every: int) -> bool:
    """Whether the agents are listed after the sample at this tick, if the run goes on."""
    return agents_every != 0 and (tick - warmup) % agents_every == 0


@exported
def end_failed_run(tally: Tally, run: int, tick: int, status: int) -> None:
    end_run(tally, run, tick, status, reason_for(status))
