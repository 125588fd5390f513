"""The benchmark and the exports."""

import math
from typing import Any

import click

from henad.cli.device_text import device_items, gpu_fields, numbers_text
from henad.cli.exit import OK
from henad.cli.flags import Flags
from henad.cli.output import emit, item_lines, say
from henad.engine.executor import Resources
from henad.engine.opening import GpuMaths, gpu_maths
from henad.engine.stepper import Stepper
from henad.errors import HenadError
from henad.explore.single import Rep, Setup, export, timed_rep, timing_summary, warm_up
from henad.explore.workload import build_for
from henad.loading.parameter_uses import require_read_after_init
from henad.model.base import Model, schema_of
from henad.model.params import Choice
from henad.plan.changes import run_changes
from henad.plan.spec import Spec
from henad.text import U64_MAX
from henad.version import __version__


def run_single(flags: Flags, spec: Spec, model: type[Model]) -> int:
    schema = schema_of(model)
    values, last_tick = schema.values(spec.set), spec.run.warmup + spec.run.steps
    setup = Setup(
        model,
        values,
        flags.act,
        flags.seed,
        spec.run.warmup,
        spec.run.steps,
        build_for(model, spec, jit=not flags.no_jit, strategies=not flags.plain_rule),
        Resources(flags.threads or 0, gpu_adapter=flags.gpu_adapter, require_gpu=flags.require_gpu),
        run_changes(spec.change, schema, values, spec.run.warmup, spec.measure.stats_every, last_tick),
    )
    require_read_after_init(model, (change.param for change in spec.change))
    if setup.last_tick > U64_MAX:
        raise HenadError("--warmup + --steps does not fit 64 bits")
    for id, tick in setup.actions:
        schema.action_index(id)
        if tick > setup.last_tick:
            say(f"note: --act at tick {tick} is past the {setup.last_tick} this run reaches, so it never fires")
    for change in spec.change:
        if (change.tick or 0) > last_tick:
            say(f"note: --change at tick {change.tick} is past the {last_tick} this run reaches, so it never applies")
    maths = gpu_maths(model, setup.build, acts=bool(setup.actions), opening=setup.resources)
    if flags.export or flags.export_stats:
        if maths:
            say(f"note: the numbers are {numbers_text(maths)}")
        _export(flags, setup, spec.measure.stats_every)
    else:
        _benchmark(flags, setup, maths)
    return OK


def _export(flags: Flags, setup: Setup, stats_every: int) -> None:
    schema = schema_of(setup.model)
    if flags.export_stats:
        if stats_every == 0:
            raise HenadError("--stats-every must be at least 1")
        if (flags.reps or 1) > 1:
            say("note: --reps is ignored by --export-stats")
        say(f"exporting stats for {schema.name} ({schema.id}): {setup.last_tick} steps, sampling every {stats_every}")
    rows = export(setup, flags.export, flags.export_stats, stats_every)
    if flags.export_stats:
        say(f"wrote {rows} rows to {flags.export_stats}")
    if flags.export:
        say(f"exported final state (tick {setup.last_tick}) to {flags.export}")


def _benchmark(flags: Flags, setup: Setup, maths: GpuMaths) -> None:
    schema, count, global_warmup = schema_of(setup.model), flags.reps or 1, flags.global_warmup or 0
    stepper = setup.open()
    setup.start(stepper)  # compiles, and tells the job count
    say(
        f"benchmarking {schema.name} ({schema.id}){' [GPU]' if setup.build.device == 'gpu' else ''}:"
        f" {setup.steps} steps x {count} reps, {setup.warmup} warmup, {global_warmup} global-warmup"
    )
    if use := stepper.gpu_use():
        say("\n".join(item_lines(device_items(use, maths))))
    if flags.json:
        _emit_info(setup, stepper, maths)
    if global_warmup:
        say(f"  #{0:4}: {_time(warm_up(setup, stepper, global_warmup)):>8}  ({global_warmup} global warmup steps)")
    reps = []
    for number in range(count):
        rep = timed_rep(setup, stepper, number)
        reps.append(rep)
        say(f"  #{number + 1:4}: {_time(rep.elapsed_s):>8}")
        if flags.json:
            fields = {
                "seed": rep.seed,
                "elapsed_s": rep.elapsed_s,
                "population": rep.population,
                "heap_bytes": rep.heap_bytes,
            }
            emit("rep", rep=number, steps=setup.steps, warmup=setup.warmup, **fields)
    _note_drift(reps[-1])

    summary = timing_summary(setup, reps)
    params = {
        param.id: int(value) if isinstance(param, Choice) else param.typed(value)
        for param, value in zip(schema.params, setup.values, strict=True)
    }
    grid: dict[str, Any] = {"grid_w": params.get("grid_width"), "grid_h": params.get("grid_height")}
    if flags.json:
        actions = [{"id": id, "tick": tick} for id, tick in setup.actions]
        emit("summary", reps=count, **summary, **grid, params=params, actions=actions)
    else:
        _print_summary(summary, math.prod(grid.values()) if all(grid.values()) else None)


def _emit_info(setup: Setup, stepper: Stepper, maths: GpuMaths) -> None:
    adapter = None
    if setup.build.device == "gpu":
        from henad.engine.gpu.adapters import find_adapter

        adapter = find_adapter(setup.resources.gpu_adapter, setup.resources.require_gpu).name
    engine = {"engine": "henad", "engine_version": __version__, "debug_build": False}
    layout = {"threads": setup.resources.workers, "parallel_jobs": stepper.parallel_jobs()}
    gpu = {"gpu": gpu_fields(use, maths)} if (use := stepper.gpu_use()) else {}
    emit("info", **engine, **layout, model=setup.model.id, variant=setup.build.device, adapter=adapter, **gpu)


def _note_drift(rep: Rep) -> None:
    if abs(rep.final_population - rep.population) > max(rep.population / 10, 3 * math.sqrt(rep.population)):
        say(
            f"note: the population went from {rep.population} to {rep.final_population} during the timed steps, and"
            " updates per second count the first. A longer --warmup may let it settle"
        )


def _print_summary(summary: dict[str, Any], cells: int | None) -> None:
    click.echo("benchmark result:")
    for label in ("min", "median", "max", "mean", "std dev"):
        click.echo(f"  {label + ':':9}{_time(summary[label.replace(' ', '_') + '_s']):>10}")
    for label, key in (("steps/sec:  ", "steps_per_sec"), ("updates/sec:", "updates_per_sec")):
        rate = f"{summary[key]:,.3f}".replace(",", " ") if summary[key] else "0"
        click.echo(f"  > mean {label} {rate:>20}")
    if cells:
        click.echo(f"  > grid size:        {cells:>16,}".replace(",", " "))


def _time(seconds: float) -> str:
    unit, scale = next((pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= pair[1]), ("ns", 1e-9))
    return f"{seconds / scale:.3f}{unit}"
