"""Names the setting in which a directory's study differs from another. Hashes decide; this only explains."""

from collections.abc import Sequence
from typing import Any

from henad.model.params import value_text
from henad.plan.canonical import canonical
from henad.plan.hashes import results_fingerprint
from henad.plan.plan import Plan
from henad.plan.spec import Spec
from henad.store.manifest import Manifest
from henad.text import hex_text

_RESULT_KEYS = ("seeds.streams", "run.steps", "run.warmup", "run.stop", "measure")
_SEED_KEYS = ("seeds.root", "seeds.scheme")
_PLAN_KEYS = ("set", "action", "change", "block", "scenario", "draws.table_text", "draws.count", "search")
_LONGEST_VALUE = 60
_CHANGED_MODEL = "the model's code or data files have changed (its digest differs)"


def result_difference(
    manifest: Manifest, spec: Spec, schema_hash: int, digest: str | None, gpu_maths: Sequence[str]
) -> str | None:
    """Why no run of the directory can be a run of `spec`, or None if one could."""
    fingerprint = results_fingerprint(spec, schema_hash, digest, has_gpu_maths=bool(gpu_maths))
    if manifest.plan.results_fingerprint == hex_text(fingerprint):
        return None
    if manifest.model.id != spec.model:
        return f"the model is '{manifest.model.id}' there and '{spec.model}' here"
    if manifest.model.schema_hash != hex_text(schema_hash):
        return "the model's parameters, stats or actions have changed (its schema hash differs)"
    theirs = manifest.full_spec()
    difference = _first_difference(theirs, spec, _RESULT_KEYS)
    if theirs.seeds.streams != spec.seeds.streams:
        return f"{difference}; --streams {theirs.seeds.streams}, or that under [seeds], would match"
    if difference:
        return difference
    if [action.id for action in theirs.action] != [action.id for action in spec.action]:
        return "other actions are scheduled there"
    kinds = [[(each.param, each.when, *each.columns) for each in one.change] for one in (theirs, spec)]
    if kinds[0] != kinds[1]:
        return _first_difference(theirs, spec, ("change",))
    if manifest.digest != digest:
        return _CHANGED_MODEL
    if difference := maths_difference(manifest.gpu_maths, gpu_maths):
        return difference
    return "it was computed by a version that gives other results"


def maths_difference(there: Sequence[str], here: Sequence[str]) -> str | None:
    """Each is a study's `gpu_maths`."""
    if bool(there) == bool(here):
        return None
    theirs, ours = ("a GPU", "the CPU") if there else ("the CPU", "a GPU")
    return (
        f"its runs have {theirs}'s {', '.join(there or here)}, whose last bit can differ from {ours}'s;"
        f" --device {'gpu' if there else 'cpu'} would match"
    )


def resume_difference(there: Manifest, here: Manifest, plan: Plan) -> str | None:
    """Why the study of `plan`, whose manifest is `here`, cannot go on in the directory."""
    if there.mode != here.mode:
        return f"it holds a {there.mode}, and this is a {here.mode}"
    if difference := result_difference(there, plan.spec, plan.schema_hash, plan.digest, plan.gpu_maths):
        hint = ". Choose another --out or, if the edit cannot change any result, add --accept-changed-model"
        if difference.startswith(("measure.reducers", "measure.default_reducers", "measure.fit")):
            return f"{difference}. With a new --out, --reuse works that out from the series, if they hold every sample"
        return difference + hint if difference == _CHANGED_MODEL else difference
    if _study_hash(there) != _study_hash(here):
        hint = "For a new directory that takes the runs which both share, use --reuse"
        return f"{plan_difference(there.full_spec(), plan.spec)}. {hint}"
    if (there.columns, there.recorded) != (here.columns, here.recorded):
        return "its columns differ"
    if there.shard != here.shard:
        return f"it holds shard {there.shard}, not {here.shard}"
    if (there.precision or here.precision) and not _takes_every_run(there, here):
        hint = "A resume can only lower ci95 or raise max_replicates. For a new directory with these runs, use --reuse"
        return f"{precision_difference(there, here)}. {hint}"
    if there.plan.replicates > plan.replicates:
        return f"it has {there.plan.replicates} replicates, and a resume cannot go down to {plan.replicates}"
    return None


def _takes_every_run(there: Manifest, here: Manifest) -> bool:
    """Whether the study `here` needs all the runs that the one `there` does. One of them has a precision."""
    theirs, ours = (manifest.spec["run"]["replicates"] for manifest in (there, here))
    if here.precision is None:
        return False
    if there.precision is None:
        return theirs <= ours and here.shard.count == 1
    is_stricter = here.precision.ci95 <= there.precision.ci95 and here.plan.replicates >= there.plan.replicates
    # A cap below the usual first round cuts that short.
    same_rounds = theirs == ours or theirs == there.plan.replicates < ours
    return is_stricter and same_rounds and there.precision.column == here.precision.column


def precision_difference(there: Manifest, here: Manifest) -> str | None:
    return _first_difference(there.full_spec(), here.full_spec(), ("run.precision", "run.replicates"))


def _study_hash(manifest: Manifest) -> str:
    return manifest.search.search_hash if manifest.search else manifest.plan.plan_hash


def seed_difference(there: Spec, here: Spec) -> str | None:
    return _first_difference(there, here, _SEED_KEYS)


def plan_difference(there: Spec, here: Spec) -> str:
    """For two specs whose plan hashes or search hashes differ, though their runs' settings agree."""
    keys = (*_SEED_KEYS, *_PLAN_KEYS, "run.replicates", "run.precision")
    return _first_difference(there, here, keys) or "the configs differ"


def _first_difference(there: Spec, here: Spec, keys: tuple[str, ...]) -> str | None:
    tables = [canonical(spec).to_dict() for spec in (there, here)]
    for key in keys:
        values: list[Any] = tables
        for name in key.split("."):
            values = [(table or {}).get(name) for table in values]
        if found := _difference(key, *values):
            return found
    return None


def _difference(key: str, there: Any, here: Any) -> str | None:
    if there == here or key.endswith(".file"):
        return None
    if isinstance(there, dict) and isinstance(here, dict):
        inner = (_difference(f"{key}.{name}", there.get(name), here.get(name)) for name in {**there, **here})
        return next(filter(None, inner), None)
    if isinstance(there, list) and isinstance(here, list) and len(there) == len(here) and isinstance(here[0], dict):
        inner = (_difference(f"{key}[{index}]", *pair) for index, pair in enumerate(zip(there, here, strict=True)))
        return next(filter(None, inner), None)
    texts = ["not set" if value is None else value_text(value) for value in (there, here)]
    if max(map(len, texts)) > _LONGEST_VALUE or any("\n" in text for text in texts):
        return f"{key} differs"
    return f"{key} is {texts[0]} there and {texts[1]} here"
