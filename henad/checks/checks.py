"""The checks themselves. Each raises `Failed` or `Skipped`, or returns."""

import contextlib
import pickle
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from henad.checks.trial import SEED, Failed, Skipped, State, Trial, difference, require_same, state_of
from henad.engine.executor import Cancel, Resources, Workload
from henad.engine.faults import Fault
from henad.engine.opening import gpu_maths, open_executor
from henad.engine.team import JOBS_PER_THREAD
from henad.errors import HenadError
from henad.kernels.model_files import load_models
from henad.kernels.opening import open_program
from henad.loading.files import loaded_from
from henad.loading.identity import model_digest
from henad.model.base import Build
from henad.model.names import is_color
from henad.model.params import Listed, Number, Param
from henad.plan.measure import Protocol
from henad.plan.runs import Outcomes, Runs, RunSource

# What WebGPU promises of any device's storage buffers.
_STOCK_BUFFER_BYTES = 128 * 2**20
_SUBMISSION_TICKS = 64
# How long an edit has to show its effect, and the largest bound that is safe to try.
_EDIT_TICKS, _LARGEST_EDIT = 40, 10_000


def metadata(trial: Trial) -> None:
    if not isinstance(trial.schema.name, str) or not trial.schema.name.strip():
        raise Failed("its name must be text")
    for id in trial.model.size_params:
        trial.schema.param_index(id)


def default_setup(trial: Trial) -> None:
    for param in trial.schema.params:
        if trial.schema.parse(param.id, param.text(param.default)) != param.default:
            raise Failed(f"the default of '{param.id}' does not read back from its text")


def reload(trial: Trial) -> None:
    """A constant that is drawn as the file loads, unseeded, makes another model for every command and shard."""
    if (path := loaded_from(trial.model)) is None:
        return
    if model_digest(load_models(path).named(trial.schema.id)) != model_digest(trial.model):
        raise Failed("its constants differ each time that its file is loaded; give a generator used there a fixed seed")


def defaults_fit(trial: Trial) -> None:
    from henad.engine.gpu.memory import bytes_per_run

    model: Any = trial.model
    program = open_program(
        model, [trial.schema.params[trial.schema.param_index(id)].default for id in model.size_params]
    )
    for name, size in bytes_per_run(program).items():
        if size > _STOCK_BUFFER_BYTES:
            raise Failed(f"buffer '{name}' needs {size} bytes, and some devices allow only {_STOCK_BUFFER_BYTES}")


def baseline_build(trial: Trial) -> None:
    _ = trial.baseline


def stat_count(trial: Trial) -> None:
    """The first sample and the last both fill the declared columns."""
    for state in (state_of(trial.start()), trial.baseline):
        if sum(name.startswith("stat ") for name in state) != len(trial.schema.stat_columns):
            raise Failed("a sample does not fill the declared columns")


def palette(trial: Trial) -> None:
    simulation = trial.start()
    simulation.run_to(trial.ticks)
    view = simulation.view()
    edge_colors = None if view.edges is None else view.edges[:, 2]
    for what, colors, used in (
        ("cell", view.grid_palette, view.grid),
        ("point", view.point_palette, view.point_colors),
        ("edge", view.edge_palette, edge_colors),
    ):
        if wrong := [color for color in colors if not is_color(color)]:
            raise Failed(f"{wrong[0]!r} is not four whole numbers from 0 to 255")
        if colors and used is not None and used.size and not 0 <= used.min() <= used.max() < len(colors):
            raise Failed(f"{what} colours run from {used.min()} to {used.max()}, but the palette has {len(colors)}")


def views(trial: Trial) -> None:
    view = trial.start().view()
    if view.grid is not None and view.grid.ndim != 2:
        raise Failed("the grid does not have two dimensions")
    if view.points is not None and not np.isfinite(view.points).all():
        raise Failed("a position is not finite")
    points = 0 if view.points is None else len(view.points)
    if view.point_colors is not None and len(view.point_colors) != points:
        raise Failed("the points and their colours differ in number")
    if view.edges is not None and view.points is not None and (view.edges[:, :2] >= points).any():
        raise Failed("an edge ends on no node")


def parallel_jobs(trial: Trial) -> None:
    counts = {trial.start(threads=threads).parallel_jobs or 0 for threads in trial.threads}
    if len(counts) > 1 or min(counts) < 1:
        raise Failed(f"a step must have the same number of jobs, at least 1, on any threads; it has {sorted(counts)}")


def global_random(trial: Trial) -> None:
    def states() -> dict[str, Any]:
        return {"numpy's global generator": pickle.dumps(np.random.get_state()), "the random module": random.getstate()}

    # A model that seeds a global generator would leave it as its last run did.
    np.random.random(), random.random()
    before = states()
    trial.finish(trial.start(seed=None))  # with a seed, a simulation would put the generators back
    for action in trial.schema.actions:
        with contextlib.suppress(Fault):  # which the check of actions reports
            trial.start(seed=None).act(action.id)
    for name, state in states().items():
        if state != before[name]:
            raise Failed(f"it uses {name}, which a single run may leave unseeded; draw from the rng argument")


def same_seed(trial: Trial) -> None:
    trial.finish(trial.start(seed=SEED + 1))
    require_same(trial.baseline, trial.finish(trial.start()), "two runs with one seed differ")


def new_process(trial: Trial) -> None:
    from henad.checks.new_process import baseline_in_new_process

    if not trial.model._holds_gil_:
        return
    trial.require_repeats()
    if (path := loaded_from(trial.model)) is None:
        raise Skipped("it was not loaded from a file")
    if model_digest(load_models(path).named(trial.schema.id)) != model_digest(trial.model):
        raise Skipped("loading its file again gives another model")
    first, second = (baseline_in_new_process(trial, path, hash_seed) for hash_seed in (1, 2))
    require_same(first, second, "two processes give different runs; if it loops over a set, sort that first")


def seed_sensitivity(trial: Trial) -> None:
    trial.require_repeats()
    first = state_of(trial.start())
    for seed in range(SEED + 1, SEED + 5):
        simulation = trial.start(seed=seed)
        if difference(first, state_of(simulation)) or difference(trial.baseline, trial.finish(simulation)):
            return
    raise Failed("five seeds give the same run, so every replicate would too. If that is meant, declare an exemption")


def sampling_cadence(trial: Trial) -> None:
    trial.require_repeats()
    for every in (1, 7):
        simulation = trial.start()
        for _ in simulation.samples(trial.ticks, every):
            simulation.view()
        require_same(trial.baseline, state_of(simulation), "taking samples changes the run")


def thread_count(trial: Trial) -> None:
    trial.require_repeats()
    if min(max(trial.threads), (trial.start().parallel_jobs or 1) // JOBS_PER_THREAD) < 2:
        raise Skipped("at this size a step uses one thread")
    for threads in trial.threads[1:]:
        problem = f"{trial.threads[0]} and {threads} threads give different runs"
        require_same(trial.baseline, trial.finish(trial.start(threads=threads)), problem)


def actions(trial: Trial) -> None:
    if not trial.schema.actions:
        raise Skipped("it has no actions")
    trial.require_repeats()
    for action in trial.schema.actions:
        simulation = trial.start()
        simulation.run_to(trial.ticks // 2)
        simulation.act(action.id)
        scheduled = trial.start(actions=[(action.id, trial.ticks // 2)])
        require_same(trial.finish(simulation), trial.finish(scheduled), f"'{action.id}' does not repeat")


def apply_modes(trial: Trial) -> None:
    """A live parameter that matters when the model is built must also matter when it is edited."""
    trial.require_repeats()

    def edited(changes: dict[str, str]) -> State:
        simulation = trial.start()
        for id, text in changes.items():
            simulation.set(id, text)
        simulation.run_to(max(trial.ticks, _EDIT_TICKS))
        for action in trial.schema.actions:
            simulation.act(action.id)
        return state_of(simulation)

    first = state_of(trial.start())
    for param, value in zip(trial.schema.params, trial.values, strict=True):
        if param.live and (other := _other_value(param, value)) is not None:
            with contextlib.suppress(Fault):  # the model may reject that value
                if not difference(first, state_of(trial.start({param.id: other}))):
                    continue
                # A step may read it only now and then, or only as a limit.
                unedited = edited({})
                if not any(difference(unedited, edited({param.id: text})) for text in (other, *_extremes(param))):
                    raise Failed(f"only the initial state reads '{param.id}', so declare it with live=False")


def _extremes(param: Param) -> list[str]:
    if isinstance(param, Listed):
        return list(param.options)
    assert isinstance(param, Number)
    return [param.text(bound) for bound in (param.min, param.max) if abs(bound) <= _LARGEST_EDIT]


def _other_value(param: Param, value: float) -> str | None:
    if isinstance(param, Listed):
        return param.text((value + 1) % len(param.options))
    assert isinstance(param, Number)
    for other in (value // 2 if param.whole else value / 2, value + 1, param.max):
        with contextlib.suppress(HenadError):
            if param.parse(text := param.text(param.rounded(other))) != value:
                return text
    return None


def full_submission(trial: Trial) -> None:
    together, singly = trial.start(), trial.start()
    together.step(_SUBMISSION_TICKS)
    for _ in range(_SUBMISSION_TICKS):
        singly.step()
    require_same(state_of(together), state_of(singly), f"{_SUBMISSION_TICKS} steps at once and one by one differ")


def sampled_slice(trial: Trial) -> None:
    """A sweep's series equals a simulation's samples, also for a run that follows another on its lane."""
    trial.require_repeats()
    ids, values = np.arange(2), np.array([trial.values] * 2)
    runs = Runs(ids, ids, ids, ids, np.array([SEED + 1, SEED], np.uint64), values, np.zeros((2, 0), np.uint64))
    workload = Workload(trial.model, Build(), Protocol(steps=trial.ticks, series_every=1), 2, values[:1])
    with open_executor(workload, Resources(threads=1), Cancel()) as executor:
        outcomes = Outcomes.join([batch[1] for batch in executor.run(RunSource.of(runs)) if batch])
    swept = outcomes.series_values[outcomes.series_rows[0] :]
    sampled = np.array([list(stats.values()) for _, stats in trial.start().samples(trial.ticks)], float)
    if not np.array_equal(swept, sampled, equal_nan=True):
        raise Failed(outcomes.notes.get(1) or "a run in a sweep differs from the same run alone; does it keep state?")


def same_on_gpu(trial: Trial) -> None:
    """Through each action too. A rule that cannot be exact there is held only to itself."""
    maths = gpu_maths(trial.model, Build(device="gpu"), acts=True)
    trial.require_repeats()
    scheduled = [(action.id, trial.ticks // 2) for action in trial.schema.actions]
    for actions in ([], scheduled) if scheduled else ([],):
        first, second = (
            trial.finish(trial.start(device=device, actions=actions)) for device in ("gpu" if maths else "cpu", "gpu")
        )
        require_same(first, second, "two runs on the GPU differ" if maths else "the CPU and the GPU differ")
    if maths:
        raise Skipped(f"it repeats on the GPU, but the last bit of {', '.join(maths)} can differ from the CPU's")


class Check(NamedTuple):
    run: Callable[[Trial], None]
    backends: tuple[str, ...] = ("cpu", "gpu")
    needs_runs: bool = True
    needs_gpu: bool = False


CHECKS = {
    "Metadata": Check(metadata, needs_runs=False),
    "DefaultSetup": Check(default_setup, needs_runs=False),
    "Reload": Check(reload, needs_runs=False),
    "DefaultsFit": Check(defaults_fit, ("gpu",), needs_runs=False),
    "BaselineBuild": Check(baseline_build),
    "StatCount": Check(stat_count),
    "Palette": Check(palette),
    "Views": Check(views),
    "ParallelJobs": Check(parallel_jobs, ("cpu",)),
    "GlobalRandom": Check(global_random, ("cpu",)),
    "SameSeed": Check(same_seed),
    "NewProcess": Check(new_process, ("cpu",)),
    "SeedSensitivity": Check(seed_sensitivity),
    "SamplingCadence": Check(sampling_cadence),
    "ThreadCount": Check(thread_count, ("cpu",)),
    "Actions": Check(actions),
    "ApplyModes": Check(apply_modes),
    "FullSubmission": Check(full_submission, ("gpu",)),
    "SampledSlice": Check(sampled_slice),
    "SameOnGpu": Check(same_on_gpu, ("cpu",), needs_gpu=True),
}
