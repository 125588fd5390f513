"""A study's plan, for people."""

from henad.cli.device_text import device_items
from henad.cli.output import item_lines, size
from henad.engine.executor import Layout
from henad.explore.events import Planned
from henad.model.params import value_text
from henad.plan.designs import Design
from henad.plan.search import SearchPlan
from henad.plan.spec_tables import Factor
from henad.search import METHODS
from henad.search.pattern_space import Axis
from henad.store.files import parquet_name
from henad.store.reuse import Offer
from henad.text import counted, number_text


def plan_lines(planned: Planned) -> list[str]:
    title, items = plan_items(planned)
    return [title, *item_lines(items)]


def plan_items(planned: Planned) -> tuple[str, list[tuple[str, list[str]]]]:
    """A title, and each label with its lines."""
    plan, search = planned.plan, planned.plan.search
    runs = f"{counted(plan.replicates, 'draw' if plan.draws else 'replicate')} = {counted(plan.run_count, 'run')}"
    if precision := plan.spec.run.precision:
        runs = f"{plan.spec.run.replicates} to {plan.replicates} replicates = at most {counted(plan.run_count, 'run')}"
    model = f"{plan.schema.name} ({plan.schema.id})"
    if search:
        settings = search.settings
        title = f"search of {model}: {settings.algorithm}, {counted(settings.max_evaluations, 'evaluation')} x {runs}"
        items = _search_items(search)
    else:
        title = f"sweep of {model}: {counted(plan.config_count, 'config')} x {runs}"
        items = [(f"block {number}", [_design_text(design)]) for number, design in enumerate(plan.designs)]
        items = items if plan.spec.block or not plan.spec.scenario else []
        items.append(("scenarios", plan.scenario_names))
        if draws := plan.draws:
            rows = counted(draws.rows, "row" if draws.weights is None else "weighted row")
            items.append(("draws", [f"{', '.join(target.column for target in draws.columns)}, from {rows}"]))
    if precision:
        items.append(("precision", [f"{precision.column} to ±{number_text(precision.ci95)}, as a 95% interval"]))
    if planned.shard.count > 1:
        count, noun = (plan.config_count, "config") if precision else (plan.run_count, "run")
        items.append(("shard", [f"{planned.shard}, {counted(planned.shard.size(count), noun)}"]))
    items.append(("reuse", [offer_text(offer) for offer in planned.offers]))
    items.append(("check", planned.checks))
    if planned.resume or planned.offers:
        items.append(("resume", [f"{counted(planned.skipped, 'run')} skipped, {planned.pending} to run"]))
    if planned.device != plan.schema.backend:
        items += device_items(planned.gpu_use, planned.gpu_maths)
    items += [
        ("layout", [_layout_text(planned.layout)]),
        ("memory", [f"{size(planned.layout.projected_bytes)} projected for concurrent runs"]),
        ("series rows", [str(planned.series_rows)]),
        ("records", _recorded_texts(planned)),
    ]
    return title, items


def _recorded_texts(planned: Planned) -> list[str]:
    sizes = {each.table: f", about {each.rows:,} rows in {size(each.bytes)}" for each in planned.projected}
    return [parquet_name(table) + sizes.get(table, "") for table in planned.plan.protocol.tables]


def offer_text(offer: Offer) -> str:
    how = ", measured again from their series" * bool(offer.is_remeasured and offer.runs)
    return f"{counted(offer.runs, 'run')} from {offer.directory}{how}{f': {offer.reason}' if offer.reason else ''}"


def _design_text(design: Design) -> str:
    seed = "" if design.seed is None else f", design seed {design.seed}"
    return f"{design.name}, {counted(design.count, 'config')}{seed}"


def _layout_text(layout: Layout) -> str:
    if layout.gpu_tracks:
        return f"{counted(layout.gpu_tracks, 'GPU run')} at a time"
    if not layout.cpu_lanes:
        return "nothing to run"
    each = " each" if layout.cpu_lanes > 1 else ""
    return f"{counted(layout.cpu_lanes, 'run')} at a time, on {counted(layout.threads_per_lane, 'thread')}{each}"


def _search_items(search: SearchPlan) -> list[tuple[str, list[str]]]:
    settings = search.settings
    goals = [f"{goal.goal} {goal.text}" for goal in settings.all_objectives]
    return [
        ("batch size", [counted(settings.batch_size, "candidate")]),
        ("distance", search.watched) if METHODS[settings.algorithm].scores_single_runs else ("objective", goals),
        ("axes", axis_texts(search) or []),
        ("search space", [factor_text(factor) for factor in settings.space]),
        ("search seed", [str(search.seed)]),
    ]


def axis_texts(search: SearchPlan) -> list[str] | None:
    pse = search.settings.pse
    return [_axis_text(pse.x_axis), _axis_text(pse.y_axis)] if pse else None


def _axis_text(axis: Axis) -> str:
    if axis.min is None or axis.max is None:
        return f"{axis.column}, automatic range, {counted(axis.cells, 'cell')}"
    return f"{axis.column} from {number_text(axis.min)} to {number_text(axis.max)}, {counted(axis.cells, 'cell')}"


def factor_text(factor: Factor) -> str:
    if factor.values is not None:
        return f"{factor.column} in {', '.join(map(value_text, factor.values))}"
    if factor.range:
        return f"{factor.column} from {factor.range.text}"
    if factor.distribution:
        return f"{factor.column}, {factor.distribution.text}"
    return f"{factor.column}, every value"
