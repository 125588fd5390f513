"""What repeats a watched run exactly."""

from collections.abc import Sequence

import msgspec

from henad.engine.simulation import Simulation
from henad.loading.files import installed_models
from henad.model.base import KEYED, Model, is_built_in
from henad.model.params import value_text
from henad.plan.command import SingleRun
from henad.plan.spec_tables import Change


def repeating_text(simulation: Simulation, model: type[Model], files: Sequence[str], ticks: int) -> str:
    """A `henad-cli` command, or Python for a model that the command line cannot name."""
    run = _as_scheduled(simulation)
    if files or is_built_in(model) or model.id in installed_models():
        return run.command(simulation.schema, ticks, files)
    schema = simulation.schema
    changed = {each.id: run.params[each.id] for each in schema.params if run.params[each.id] != each.text(each.default)}
    changes = [
        {key: each for key, each in msgspec.structs.asdict(change).items() if each is not None}
        for change in run.changes
    ]
    defaults = {"actions": [], "changes": [], "warmup": 0, "stats_every": 1, "streams": KEYED, "device": "cpu"}
    given = {key: changes if key == "changes" else getattr(run, key) for key in defaults}
    options = [f"{key}={value!r}" for key, value in given.items() if value != defaults[key]]
    arguments = ", ".join([model.__name__, repr(changed), f"seed={run.seed}", *options])
    return f"simulation = henad.Simulation({arguments})\nsimulation.run_to({ticks})"


def _as_scheduled(simulation: Simulation) -> SingleRun:
    """With each edit as a change, and each action that was fired by hand as a scheduled one."""
    (setup, edits), schema = simulation.course, simulation.schema
    last_values = {(edit.param, edit.tick): edit.value for edit in edits if edit.param}
    edited = (
        Change(param=id, name=f"{id} at {tick}", value=value_text(value), tick=tick)
        for (id, tick), value in last_values.items()
    )
    values = zip(schema.params, schema.values(setup.params), strict=True)
    return SingleRun(
        params={param.id: param.text(value) for param, value in values},
        seed=setup.seed,
        actions=[*setup.actions, *((edit.action, edit.tick) for edit in edits if edit.action)],
        changes=[*msgspec.convert(setup.changes, list[Change]), *edited],
        warmup=setup.warmup,
        stats_every=setup.stats_every,
        streams=setup.streams,
        device=setup.device,
    )
