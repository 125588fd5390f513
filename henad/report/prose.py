"""What a report says in words: the settings, the methods, the versions and the hashes."""

import csv
from collections.abc import Iterable

from henad.analysis.caveats import builds
from henad.analysis.results import Results
from henad.model.params import value_text
from henad.plan.reducers import fit_name, protocol_of
from henad.plan.spec import Block, Factor, Fit, Search
from henad.report.contents import Contents
from henad.report.survey import Trouble
from henad.store.manifest import BuildRecord
from henad.text import number_text
from henad.version import __version__

DESIGNS = {
    "factorial": "full factorial",
    "zip": "zip",
    "random": "random sample",
    "lhs": "Latin hypercube",
    "table": "design table",
    "sobol": "Sobol design",
    "search": "search",
}
ALGORITHMS = {
    "random": "random search",
    "hill_climb": "hill climbing",
    "genetic": "genetic algorithm",
    "pse": "Pattern Space Exploration",
}
_DISTANCES = {"rmse": "root mean squared error", "mae": "mean absolute error", "poisson": "Poisson deviance"}
_MOST_VALUES = 8

Facts = list[tuple[str, str]]


def many(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"


def _listed(items: Iterable[str]) -> str:
    *most, last = [*items] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def _factor(factor: Factor) -> str:
    name = factor.param or f"the tick of {factor.action}"
    if factor.range:
        step = f" in steps of {number_text(factor.range.step)}" if factor.range.step else ""
        return f"{name} ({number_text(factor.range.min)} to {number_text(factor.range.max)}{step})"
    values = [value_text(value) for value in factor.values or ()]
    if len(values) > _MOST_VALUES:
        return f"{name} ({len(values):,} levels: {', '.join(values[:3])}, …, {values[-1]})"
    return f"{name} ({', '.join(values) or 'every option'})"


def _blocks(results: Results) -> list[str]:
    texts = []
    for block, record in zip(results.spec.block or [Block()], results.manifest.plan.blocks, strict=False):
        factors = _listed(map(_factor, block.factors) if block.factors else _varied(block))
        base = f" from {block.samples:,} base samples" if block.design == "sobol" else ""
        over = f"a {DESIGNS[block.design]} of {many(record.configs, 'config')}{base} over {factors}"
        texts.append(over if factors else "a single config")
    return texts


def _aim(search: Search) -> str:
    if search.pse:
        axes = (f"{axis.column} ({many(axis.cells, 'cell')})" for axis in (search.pse.x_axis, search.pse.y_axis))
        return f"to cover the {search.pse.aggregate} of {_listed(axes)}"
    assert search.objective
    return f"to {search.objective.goal} the {search.objective.aggregate} of {search.objective.column}"


def _search(search: Search) -> str:
    table = search.tuning
    keys = [key for key in (table.__struct_fields__ if table else ()) if not key.endswith(("_axis", "aggregate"))]
    tuning = f" ({', '.join(f'{key} {value_text(getattr(table, key))}' for key in keys)})" if keys else ""
    budget = f"at most {many(search.max_evaluations, 'evaluation')} in batches of {search.batch_size:,}"
    return f"{ALGORITHMS[search.algorithm]}{tuning}, with {budget}"


def _fit(fit: Fit, results: Results) -> str:
    observations = many(sum(value != "" for value in fit.values or ()), "observation")
    what = fit.column if fit.compare == "levels" else f"the changes in {fit.column}"
    scaled = what if fit.scale == 1 else f"{number_text(fit.scale)} times {what}"
    return f"{fit_name(fit, results.schema)} is the {_DISTANCES[fit.distance]} between {scaled} and {observations}"


def _varied(block: Block) -> list[str]:
    """A table's columns are those of its header."""
    header = next(csv.reader((block.table_text or "").splitlines()[:1]), [])
    return [factor.column for factor in block.factors] or header


def _base_config(results: Results) -> str:
    """The values of the config columns that some block does not vary."""
    spec = results.spec
    blocks = [Block(factors=spec.search.space)] if spec.search else spec.block or [Block()]
    always_varied = set.intersection(*(set(_varied(block)) for block in blocks))
    values = zip(results.schema.params, results.schema.values(spec.set), strict=True)
    texts = {param.id: f"{param.id} = {param.text(value)}" for param, value in values}
    texts |= {f"action.{action.label}": f"{action.label} at tick {action.tick:,}" for action in spec.action}
    return ", ".join(text for column, text in texts.items() if column not in always_varied)


def _length(results: Results) -> str:
    run = results.spec.run
    text = many(run.steps, "tick") + (f" after a warm-up of {run.warmup:,}" if run.warmup else "")
    if run.stop:
        text += f", or until {run.stop.condition}" + (
            f" from tick {run.stop.min_tick:,} on" if run.stop.min_tick else ""
        )
    return text


def _every(ticks: int) -> str:
    return "every tick" if ticks == 1 else f"every {ticks:,} ticks"


def subtitle(results: Results) -> str:
    plan, search = results.manifest.plan, results.spec.search
    if search:
        name = ALGORITHMS[search.algorithm]
        return f"{name[0].upper()}{name[1:]} {_aim(search)}"
    return f"Sweep of {many(plan.configs or 0, 'config')} with {many(plan.replicates, 'replicate')} each"


def settings(results: Results) -> Facts:
    spec, protocol = results.spec, protocol_of(results.spec, results.schema)
    if spec.search:
        design = [("Search", _search(spec.search)), ("Space", _listed(map(_factor, spec.search.space)))]
    else:
        design = [(f"Block {number}", text.removeprefix("a ")) for number, text in enumerate(_blocks(results))]
    series = f"kept {_every(protocol.series_every)}" if protocol.series_every else "not kept"
    seeds = "seeds common to all configs" if results.common_seeds else "independent seeds"
    facts = [
        *design,
        ("Unless varied", _base_config(results)),
        ("Length", _length(results) + (f"; {number_text(spec.run.timeout_s)} s at most" if spec.run.timeout_s else "")),
        ("Sampling", f"{_every(protocol.stats_every)}; series {series}"),
        ("Replicates", f"{spec.run.replicates:,}, on {seeds}, from root {results.manifest.seeds.root}"),
        *(("Fit", _fit(fit, results)) for fit in spec.measure.fit),
    ]
    return [(name, text) for name, text in facts if text]


def where(trouble: Trouble, contents: Contents) -> str:
    """The part of each axis that the troubled runs keep to."""
    spans = []
    for axis in map(contents.axes.__getitem__, contents.survey.axes):
        low, high = map(axis.short_text, trouble.bounds[axis.name])
        if trouble.bounds[axis.name] != contents.survey.extent.bounds[axis.name]:
            spans.append(f"{axis.name} {low}" if low == high else f"{axis.name} {low} to {high}")
    return "; ".join(spans) or "throughout"


def methods(contents: Contents) -> str:
    results, survey = contents.results, contents.survey
    spec, manifest = results.spec, results.manifest
    engines = _listed(
        dict.fromkeys(f"{build.name} {build.version}" for build in builds(results, "engine") or [manifest.engine])
    )
    sentences = [f"We ran the model {manifest.model.name} ({manifest.model.id}) with {engines}."]
    if spec.search:
        sentences.append(
            f"We searched {_listed(map(_factor, spec.search.space))} {_aim(spec.search)}. "
            f"The method was {_search(spec.search)}."
        )
    else:
        sentences.append(f"The design was {'; '.join(_blocks(results))}.")
    if fixed := _base_config(results):
        sentences.append(f"Unless varied, the settings were {fixed}.")
    seeds = "the same seeds for every config (common random numbers)" if results.common_seeds else "independent seeds"
    sentences += [
        f"Each {'evaluation' if spec.search else 'config'} had {many(spec.run.replicates, 'replicate')}, on {seeds}, "
        f"derived from the root seed {manifest.seeds.root} with {spec.seeds.streams} random streams.",
        f"A run lasted {_length(results)}, and was sampled {_every(spec.measure.stats_every)}.",
        *(f"{_fit(fit, results)}." for fit in spec.measure.fit),
    ]
    failed = survey.runs - survey.sound
    stopped = f"{survey.stopped:,} met the stop condition and " if spec.run.stop else ""
    fate = f"{failed:,} failed; failed runs are left out of all statistics" if failed else "none failed"
    sentences.append(f"Of {many(survey.runs, 'run')}{'' if results.complete else ' so far'}, {stopped}{fate}.")
    if spec.run.replicates > 1:
        sentences.append("Intervals for means are 95% Student's t intervals over replicates.")
        if contents.baseline is not None:
            kind = "are paired by replicate" if results.common_seeds else "have Welch's intervals"
            sentences.append(
                f"Contrasts with config {contents.baseline} {kind}, without adjustment for multiple comparisons."
            )
    if any(gallery.id == "sensitivity" and gallery.control for gallery in contents.galleries):
        sentences.append("Sobol indices were estimated from the config means with SALib, with 95% bootstrap intervals.")
    if (
        contents.standing
        and (confirmed := contents.standing.leaders.get("confirmed_replicates")) is not None
        and confirmed.count()
    ):
        sentences.append(
            f"We confirmed {many(confirmed.count(), 'leader')} on {confirmed.max():,.0f} seeds "
            "that the search had not used."
        )
    return " ".join(sentences)


def _build(build: BuildRecord) -> str:
    marks = [
        f"{name} {value}" for name, value in (("commit", build.commit), ("source hash", build.source_hash)) if value
    ]
    return ", ".join([f"{build.name} {build.version}".strip(), *marks])


def provenance(results: Results) -> Facts:
    manifest, extensions = results.manifest, results.manifest.extensions
    runtime, times = manifest.runtime, manifest.timestamps
    facts = [
        *(("Engine", _build(build)) for build in builds(results, "engine") or [manifest.engine]),
        *(("Model", _build(build)) for build in builds(results, "model")),
        ("Report", f"henad-py {__version__}"),
        ("Platform", ", ".join(filter(None, [runtime.os, runtime.arch, runtime.adapter, runtime.driver]))),
        ("Started", times.started),
        ("Finished", times.finished),
        ("Plan hash", manifest.plan.plan_hash),
        ("Search hash", manifest.search and manifest.search.search_hash),
        ("Results fingerprint", manifest.plan.results_fingerprint),
        ("Schema hash", manifest.model.schema_hash),
        ("Model digest", manifest.digest),
        ("Other model digests", extensions and ", ".join(extensions.mixed_digests)),
        ("Reused runs", extensions and sum(reused.runs for reused in extensions.reused)),
        *((f"Hash of {table.path}", table.fnv1a64) for table in manifest.spec_source.tables),
    ]
    return [(name, str(text)) for name, text in facts if text]
