"""What a report says in words: the settings, the methods, the versions and the hashes."""

from collections.abc import Iterable, Iterator

import msgspec

from henad.analysis.caveats import builds, origins
from henad.analysis.results import Results
from henad.analysis.sensitivity import Sensitivity
from henad.loading.input_states import is_content
from henad.model.params import Listed, value_text
from henad.plan.designs import DESIGNS
from henad.plan.fits import TOTAL, fit_name
from henad.plan.likelihoods import DISTANCE_KINDS
from henad.plan.morris import DEFAULT_LEVELS
from henad.plan.observations import observation_counts
from henad.plan.scenario_tables import Scenario, numbers_of, title_of
from henad.plan.spec_tables import Block, Factor, Fit, Search
from henad.report.changes import change_text
from henad.report.contents import Contents
from henad.report.survey import Trouble, blocks_of, columns_set_by
from henad.search import METHODS
from henad.store.manifest import BuildRecord
from henad.store.origins import checks_of, distinct_checks
from henad.store.rounds import Verdict
from henad.text import counted, number_text
from henad.version import __version__

_CONFIRMED_INTERVALS: dict[str | None, str] = {
    "median": ", with order statistics as 95% intervals",
    "mean_curve": ", with 95% intervals from a bootstrap of whole replicates",
}
_MOST_VALUES, _MOST_FILES = 8, 20

Facts = list[tuple[str, str]]


def _many(count: int, noun: str) -> str:
    """With thousands separators."""
    return counted(count, noun).replace(str(count), f"{count:,}", 1)


def _listed(items: Iterable[str]) -> str:
    *most, last = [*items] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def _factor(factor: Factor, results: Results) -> str:
    name = factor.param or factor.change or f"the tick of {factor.action}"
    if form := factor.range or factor.distribution:
        return f"{name} ({form.text})"
    param = results.tables.targets[factor.column].param
    values = [value_text(value) for value in factor.values or (param.options if isinstance(param, Listed) else ())]
    if len(values) > _MOST_VALUES:
        return f"{name} ({len(values):,} levels: {', '.join(values[:3])}, …, {values[-1]})"
    return f"{name} ({', '.join(values) or 'every value'})"


def _factors(block: Block, results: Results) -> str:
    return _listed([_factor(factor, results) for factor in block.factors] or columns_set_by(block))


def _blocks(results: Results) -> list[str]:
    texts = []
    for block, record in zip(blocks_of(results.spec), results.manifest.plan.blocks, strict=False):
        factors = _factors(block, results)
        base = f" from {block.samples:,} base samples" if block.design == "sobol" else ""
        if block.design == "morris":
            base = f" in {block.samples:,} trajectories on {block.levels or DEFAULT_LEVELS} levels"
        over = f"a {DESIGNS[block.design].title} of {_many(record.configs, 'config')}{base} over {factors}"
        texts.append(over if factors else "a single config")
    return texts


def _aim(search: Search) -> str:
    if search.pse:
        axes = (f"{axis.column} ({_many(axis.cells, 'cell')})" for axis in (search.pse.x_axis, search.pse.y_axis))
        return f"to cover the {search.pse.aggregate} of {_listed(axes)}"
    if search.objective and METHODS[search.algorithm].scores_single_runs:
        return f"for their posterior, with {search.objective.column} as the distance"
    return "to " + _listed(f"{objective.goal} {objective.text}" for objective in search.all_objectives)


def _search(search: Search) -> str:
    table = search.tuning
    keys = [key for key in (table.__struct_fields__ if table else ()) if not key.endswith(("_axis", "aggregate"))]
    keys = [key for key in keys if getattr(table, key) is not None]
    tuning = f" ({', '.join(f'{key} {value_text(getattr(table, key))}' for key in keys)})" if keys else ""
    budget = f"at most {_many(search.max_evaluations, 'evaluation')} in batches of {search.batch_size:,}"
    return f"{METHODS[search.algorithm].title}{tuning}, with {budget}"


def _fit(fit: Fit, results: Results) -> str:
    used, left_out = observation_counts(fit, results.spec.run)
    observations = _many(used, "observation") + f", leaving out {left_out:,} outside the run" * bool(left_out)
    scale, what, kind = fit.factor, fit.column, DISTANCE_KINDS[fit.distance]
    if fit.compare == "changes":
        scale, what = abs(scale), f"the {'falls' if scale < 0 else 'rises'} in {what}"
    scaled = " times ".join([*[number_text(scale)] * (scale != 1), *fit.rates, what])
    title = kind.title + (f", with {kind.noise_key} {value_text(fit.noise)}," if kind.noise_key else "")
    if any(each.weight is not None for each in results.spec.measure.fit):
        observations += f", and has the weight {number_text(1.0 if fit.weight is None else fit.weight)} in {TOTAL}"
    return f"{fit_name(fit, results.schema)} is the {title} between {scaled} and {observations}"


def _always_varied(results: Results) -> set[str]:
    by_blocks = set.intersection(*(set(columns_set_by(block)) for block in blocks_of(results.spec)))
    return by_blocks.union(results.spec.drawn_columns)


def _scenarios_own(results: Results) -> set[str]:
    """The actions and changes that some scenario is without, or has with numbers of its own."""
    spec, scenarios = results.spec, results.spec.scenario
    altered = {column for scenario in scenarios for column in scenario.set}
    titles = {title_of(each) for group in (spec.action, spec.change) for each in group if altered & {*numbers_of(each)}}
    return titles.union(*(scenario.without for scenario in scenarios))


def _scenario(scenario: Scenario, results: Results) -> str:
    spec, varied = results.spec, _always_varied(results).difference(scenario.set)
    own = _scenarios_own(results).difference(scenario.without)
    parts = [
        f"{id} = {value_text(value)}"
        for id, value in scenario.set.items()
        if results.plan.targets[id].array == "values"
    ]
    for action in spec.action:
        if (title := title_of(action)) in own:
            parts.append(action.label + f" at tick {scenario.set.get(title, action.tick)}" * (title not in varied))
    for change in spec.change:
        if title_of(change) in own:
            numbers = {key: scenario.set[column] for key, column in change.columns.items() if column in scenario.set}
            parts.append(change_text(msgspec.structs.replace(change, **numbers), varied, spec.run))
    return scenario.name + f" ({'; '.join(parts)})" * bool(parts)


def _draws(results: Results) -> str:
    if (draws := results.plan.draws if results.spec.draws else None) is None:
        return ""
    rows = _many(draws.rows, "row" if draws.weights is None else "weighted row")
    names = _listed(target.column for target in draws.columns)
    return f"{_many(draws.count, 'draw')} of {names} from a table of {rows}"


def _base_config(results: Results) -> str:
    """The values of the config columns that some block does not vary."""
    spec = results.spec
    always_varied = _always_varied(results)
    values = zip(results.schema.params, results.schema.values(spec.set), strict=True)
    texts = {param.id: f"{param.id} = {param.text(value)}" for param, value in values}
    texts |= {f"action.{action.label}": f"{action.label} at tick {action.tick:,}" for action in spec.action}
    left_out = always_varied | _scenarios_own(results)
    return ", ".join(text for column, text in texts.items() if column not in left_out)


def _changes(results: Results) -> list[str]:
    """A number that only some blocks vary is given as the others have it."""
    own, varied = _scenarios_own(results), _always_varied(results)
    return [
        change_text(change, varied, results.spec.run) for change in results.spec.change if title_of(change) not in own
    ]


def _length(results: Results) -> str:
    run = results.spec.run
    text = _many(run.steps, "tick") + (f" after a warm-up of {run.warmup:,}" if run.warmup else "")
    if run.calendar:
        text += f" ({run.tick_length or '1 day'} each, with tick 0 on {run.start_date})"
    if run.stop:
        text += f", or until {run.stop.condition}" + (
            f" from tick {run.stop.min_tick:,} on" if run.stop.min_tick else ""
        )
    return text


def _every(ticks: int) -> str:
    return "every tick" if ticks == 1 else f"every {ticks:,} ticks"


def _replicates(results: Results, noun: str = "replicate") -> str:
    if not results.spec.run.precision:
        return _many(results.spec.run.replicates, noun)
    fewest, most = int(results.rounds.replicates.min()), int(results.rounds.replicates.max())
    return f"{fewest:,} to " * (fewest < most) + _many(most, noun)


def _precision(results: Results) -> str:
    if not (precision := results.spec.run.precision):
        return ""
    return (
        f"from {results.spec.run.replicates:,} replicates on, each round added half as many again, until the 95% "
        f"interval for the mean of {precision.column} was within ±{number_text(precision.ci95)}, its values varied, "
        f"and they numbered at least 25 times their squared skewness, or else up to {precision.max_replicates:,}"
    )


def subtitle(results: Results) -> str:
    plan, search = results.manifest.plan, results.spec.search
    if search:
        name = METHODS[search.algorithm].title
        return f"{name[0].upper()}{name[1:]} {_aim(search).replace('their posterior', 'a posterior')}"
    each = f"with {_replicates(results, 'draw' if results.spec.draws else 'replicate')} each"
    if len(results.spec.scenario) == plan.configs:
        return f"{_many(len(results.spec.scenario), 'scenario')} {each}"
    return f"Sweep of {_many(plan.configs or 0, 'config')} {each}"


def settings(results: Results) -> Facts:
    spec, protocol = results.spec, results.protocol
    if spec.search:
        design = [("Search", _search(spec.search)), ("Space", _factors(blocks_of(spec)[0], results))]
    else:
        design = [(f"Block {number}", text.removeprefix("a ")) for number, text in enumerate(_blocks(results))]
    series = f"kept {_every(protocol.series_every)}" if protocol.series_every else "not kept"
    seeds = "seeds common to all configs" if results.common_seeds else "independent seeds"
    facts = [
        *(design if spec.block or not spec.scenario else ()),
        *(("Scenario" if place else "Baseline", _scenario(each, results)) for place, each in enumerate(spec.scenario)),
        ("Draws", _draws(results)),
        ("Unless varied", _base_config(results)),
        *(("Change", text) for text in _changes(results)),
        ("Length", _length(results) + (f"; {number_text(spec.run.timeout_s)} s at most" if spec.run.timeout_s else "")),
        ("Sampling", f"{_every(protocol.stats_every)}; series {series}"),
        (
            "Replicates",
            f"{_replicates(results).rpartition(' ')[0]}, on {seeds}, from root {results.manifest.seeds.root}",
        ),
        ("Precision", _precision(results)),
        *(("Fit", _fit(fit, results)) for fit in spec.measure.fit),
    ]
    return [(name, text) for name, text in dict.fromkeys(facts) if text]


def where(trouble: Trouble, contents: Contents) -> str:
    """The part of each axis that the troubled runs keep to."""
    spans = []
    for axis in map(contents.axes.__getitem__, contents.survey.axes):
        low, high = map(axis.short_text, trouble.bounds[axis.name])
        if trouble.bounds[axis.name] != contents.survey.extent.bounds[axis.name]:
            spans.append(f"{axis.name} {low}" if low == high else f"{axis.name} {low} to {high}")
    return "; ".join(spans) or "throughout"


def fate_of_failed(results: Results) -> str:
    if results.spec.search and METHODS[results.spec.search.algorithm].scores_single_runs:
        return "A failed run is rejected, so the posterior holds only for runs that do not fail."
    if results.spec.search and results.spec.search.all_objectives:
        return "A failed run counts as the worst value in the search's scores, and is left out of other statistics."
    return "Failed runs are left out of all statistics."


def methods(contents: Contents) -> str:
    """A paragraph for a paper."""
    return " ".join([*_what_was_planned(contents.results), *_what_happened(contents), *_how_it_was_analysed(contents)])


def _what_was_planned(results: Results) -> Iterator[str]:
    spec, manifest = results.spec, results.manifest
    engines = _listed(dict.fromkeys(f"{build.name} {build.version}" for build in _engines(results)))
    yield f"We ran the model {manifest.model.name} ({manifest.model.id}) with {engines}."
    if spec.search:
        yield f"We searched {_factors(blocks_of(spec)[0], results)} {_aim(spec.search)}."
        yield f"Search method: {_search(spec.search)}."
    elif spec.block or not spec.scenario:
        yield f"The design was {'; '.join(_blocks(results))}."
    if spec.scenario:
        crossed = ", in each of those configs," * bool(spec.block)
        yield f"We compared{crossed} the scenarios {_listed(_scenario(each, results) for each in spec.scenario)}."
    if spec.draws:
        yield f"We took {_draws(results)}. Each draw was one replicate."
    if fixed := _base_config(results):
        yield f"Unless varied, the settings were {fixed}."
    if changes := _changes(results):
        yield f"During a run, {'; '.join(changes)}."
    seeds = "the same seeds for every config (common random numbers)" if results.common_seeds else "independent seeds"
    yield (
        f"Each {'evaluation' if spec.search else 'config'} had {_replicates(results)}, on {seeds}, "
        f"derived from the root seed {manifest.seeds.root} with {spec.seeds.streams} random streams."
    )
    if rounds := _precision(results):
        yield f"In each config, {rounds}."
    if manifest.gpu_maths:
        yield f"We used a GPU, whose {_listed(manifest.gpu_maths)} can differ from a CPU's in the last bit."
    yield f"A run lasted {_length(results)}, and was sampled {_every(spec.measure.stats_every)}."
    yield from (f"{_fit(fit, results)}." for fit in spec.measure.fit)


def _what_happened(contents: Contents) -> Iterator[str]:
    results, survey, standing = contents.results, contents.survey, contents.standing
    if standing and len(standing.repeats):
        yield (
            f"Of {_many(len(standing.evaluations), 'evaluation')}, {len(standing.repeats):,} repeated a candidate on "
            "further seeds, and its score covers all its runs."
        )
    failed, timed_out = survey.runs - survey.sound, survey.statuses["timed_out"]
    fates = [
        f"{survey.stopped:,} met the stop condition" if results.spec.run.stop else "",
        f"{count:,} had samples that were not finite" if (count := survey.statuses["non_finite"]) else "",
        f"{f'{failed:,}' if failed else 'none'} failed" + (f" ({timed_out:,} by timing out)" if timed_out else ""),
    ]
    yield f"Of {_many(survey.runs, 'run')}{'' if results.complete else ' so far'}, {_listed(filter(None, fates))}."
    if failed:
        yield fate_of_failed(results)
    if results.spec.run.precision and results.complete:
        reached = int((results.rounds.verdicts == Verdict.REACHED).sum())
        yield f"Of {_many(len(results.rounds.verdicts), 'config')}, {reached:,} reached that precision."
    if any(reached < survey.sound for reached in survey.reached.values()):
        yield "The tick at which a threshold was first met is summarized over the runs that met it."
    yield from contents.remarks
    if any(manifest.mixed for manifest in results.manifests):
        yield "The model was edited part way, and runs of its versions are pooled."


def _how_it_was_analysed(contents: Contents) -> Iterator[str]:
    results, standing = contents.results, contents.standing
    if results.spec.run.replicates > 1:
        yield "Intervals for means are 95% Student's t intervals over replicates."
        if results.spec.run.precision:
            yield "Pooled configs count equally, and pairs are of the replicates that both sides have."
        if any(
            block.is_grid and not block.is_confounded and len(block.axes) > 1
            for block in contents.survey.blocks.values()
        ):
            yield "Where a mean pools configs, " + (
                "the interval is taken over the replicates' means of those configs, since they share seeds."
                if results.common_seeds
                else "the degrees of freedom are Welch and Satterthwaite's."
            )
        if scenarios := results.spec.scenario:
            yield (
                f"Scenarios are compared with {scenarios[contents.baseline_scenario].name} on the same seeds, without "
                "adjustment for multiple comparisons. A percentage averted is that of the means, with a delta-method "
                "interval."
            )
        elif contents.baseline is not None:
            kind = "are paired by replicate" if results.common_seeds else "have Welch's intervals"
            yield f"Contrasts with config {contents.baseline} {kind}, without adjustment for multiple comparisons."
    if not standing and any(aggregate == "mean_curve" for aggregate, _ in contents.best_fits.values()):
        yield "Configs were ranked by the distance of their replicates' mean curve from the observations."
    if isinstance(contents.sobol, Sensitivity):
        parts = "base samples and whole replicates" if results.spec.run.replicates > 1 else "base samples"
        yield (
            "Sobol indices were estimated from the config means as in Saltelli et al. (2010), with 95% intervals from "
            f"a jackknife over {parts}."
        )
    if contents.screening:
        yield (
            "Elementary effects (Morris 1991) were taken from the config means and scaled to each factor's range. "
            "We report the mean of their absolute values, μ* (Campolongo et al. 2007), with Student's t intervals."
        )
    if standing and len(standing.front):
        yield f"The Pareto front of all evaluations has {_many(len(standing.front), 'candidate')}."
        if len(confirmed := results.confirmation):
            members = confirmed.drop_duplicates("candidate_id")
            yield (
                f"We ran {len(members):,} of them on {_many(int(members['confirmed_replicates'].max()), 'seed')} that "
                f"the search had not used, where {members['on_front'].sum():,} stayed non-dominated."
            )
    if results.manifest.search and (posterior := results.manifest.search.posterior) and posterior.tolerance is not None:
        yield (
            f"The posterior is the last of {_many(posterior.generations, 'generation')} of ABC-SMC (Toni et al. 2009), "
            f"at a tolerance of {posterior.tolerance:.4g} and with an effective sample size of "
            f"{posterior.effective_size:,}. Each run had a seed of its own, and each tolerance was a quantile of the "
            "distances in the generation before."
        )
        if posterior.exact is not None:
            yield (
                "For the observation noise, a run beyond the tolerance was accepted with a chance in proportion to its "
                "likelihood (Wilkinson 2013)." + " The weights make the last generation exact." * posterior.exact
            )
    if standing and standing.objective and (confirmed := standing.leaders["confirmed_replicates"]).count():
        seeds = _many(int(confirmed.max()), "seed")
        interval = _CONFIRMED_INTERVALS.get(standing.objective.aggregate, "")
        yield f"We confirmed {_many(confirmed.count(), 'leader')} on {seeds} that the search had not used{interval}."


def _engines(results: Results) -> list[BuildRecord]:
    return builds(results, "engine") or [results.manifest.engine]


def _build(build: BuildRecord) -> str:
    marks = [
        f"{name} {value}" for name, value in (("commit", build.commit), ("source hash", build.source_hash)) if value
    ]
    return ", ".join([f"{build.name} {build.version}".strip(), *marks])


def _environments(results: Results) -> Iterator[tuple[str, str]]:
    for origin in origins(results):
        if (environment := origin.environment) is None:
            yield "Python and packages", "not recorded for some runs"
            continue
        packages = (f"{name} {version}" for name, version in environment.packages.items())
        yield "Python and packages", ", ".join([f"Python {environment.python}", *packages])
        files = environment.data_files | {
            name: seen for name, seen in environment.files.items() if is_content(name, seen)
        }
        yield from ((f"SHA-256 of {name}", files[name]) for name in list(files)[:_MOST_FILES])
        if len(files) > _MOST_FILES:
            yield "Further input files", "listed in manifest.json"
    for check in distinct_checks(check for manifest in results.manifests for check in checks_of(manifest)):
        if check.runs and check.by.engine:
            yield "Earlier runs checked", f"{_many(check.runs, 'run')} came out the same with {_build(check.by.engine)}"


def provenance(contents: Contents) -> Facts:
    results = contents.results
    manifest, extensions = results.manifest, results.manifest.extensions
    runtime, times = manifest.runtime, manifest.timestamps
    facts = [
        *(("Engine", _build(build)) for build in _engines(results)),
        *(("Model", _build(build)) for build in builds(results, "model")),
        *_environments(results),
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
    return [(name, str(text)) for name, text in dict.fromkeys(facts) if text]
