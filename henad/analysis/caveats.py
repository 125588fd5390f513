"""What a reader must know before trusting a study's numbers."""

from collections.abc import Mapping

from henad.analysis.results import Results
from henad.plan.inheritance import inherited_warnings
from henad.store.builds import Role, distinct_builds, roles_that_can_differ
from henad.store.manifest import BuildRecord, Origin
from henad.store.origins import distinct_origins, origins_of
from henad.store.posterior import posterior_doubts
from henad.store.precision_table import shortfalls

_ENDINGS = {
    "running": "It is still running, or was killed",
    "aborted": "It was interrupted",
    "failed": "It stopped on an error",
    "incomplete": "Some runs are missing",
}


def origins(results: Results) -> list[Origin]:
    """What has computed runs, in any shard or in a directory that they were reused from."""
    return distinct_origins(origin for manifest in results.manifests for origin in origins_of(manifest))


def builds(results: Results, role: Role) -> list[BuildRecord]:
    found = (origin.engine if role == "engine" else origin.model_source for origin in origins(results))
    return distinct_builds(filter(None, found))


def caveats(results: Results, runs: int) -> list[str]:
    """`runs` is how many were found."""
    manifest, found = results.manifest, []
    may_end_early = manifest.search or manifest.precision
    have = f"{runs:,} of {'at most ' if may_end_early else ''}{manifest.plan.runs:,} runs"
    needed = results.rounds.replicates.sum() if manifest.precision else manifest.plan.runs
    endings = [_ENDINGS[each.status] for each in results.manifests if each.status != "complete"]
    if len(results.manifests) < manifest.shard.count:
        shards = ", ".join(str(each.shard) for each in results.manifests)
        found.append(f"This study is unfinished here: only shard {shards} was read, with {have}.")
    elif endings or (runs < needed and not manifest.search):
        ending = endings[0] if endings else "The manifest says complete, but runs.csv lacks rows"
        found.append(f"This study is unfinished, with {have}. {ending}; henad-cli --resume carries on with it.")
    if edited := " and ".join(dict.fromkeys(path.name for path in results.edited)):
        found.append(f"{edited} changed after the study finished, so these results may not be what the model gave.")
    if not endings:
        found += posterior_doubts(manifest)
    found += inherited_warnings(results.spec)
    if manifest.precision:
        found += shortfalls(results.rounds)
    if any(each.mixed for each in results.manifests):
        found.append("This study is mixed: the model was edited part way, and runs of its versions are pooled.")
    for role in roles_that_can_differ(results.manifests):
        if len(distinct := builds(results, role)) > 1:
            found.append(f"The runs come from {len(distinct)} different builds of the {role}.")
    if not all(each.model.replays_exactly for each in results.manifests):
        found.append("This model does not replay exactly: a repeated run can differ from its row.")
    return found


def _consequence(output: str) -> str:
    kind = output.rpartition(":")[2].partition("@")[0]
    if kind == "at":
        return "that tick. Such a run has no value, and is left out of the statistics."
    return f"the end of the window. Such a run's {kind} covers only the ticks that it reached."


def cut_windows(cut: Mapping[str, int], runs: int) -> list[str]:
    """`cut` has the number of runs for each output with an `@`."""
    return [
        f"{output}: the stop condition ended {count:,} of {runs:,} runs before {_consequence(output)}"
        for output, count in cut.items()
        if count
    ]
