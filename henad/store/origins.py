"""What a directory's runs were computed with, and how that differs from what would compute more."""

import copy
import functools
import hashlib
import platform
import re
from collections.abc import Iterable, Sequence

import msgspec

from henad.loading.identity import data_files, model_digest
from henad.loading.input_states import CHANGING, MODEL_FOLDER, VARIABLE, is_content, present_state
from henad.loading.packages import installed_version, packages_of
from henad.model.base import Model, device_of
from henad.model.schema import Backend
from henad.store.builds import described, engine_build, engine_of, identity, model_build
from henad.store.manifest import Check, Environment, Manifest, Origin

# The workflow's copy of the model's folder has only the model, and each of its jobs is given these variables anew.
_DIFFERS_IN_A_JOB = re.compile(
    rf"{MODEL_FOLDER}.*|{VARIABLE}((SLURM|CONDA|HENAD)_.*|.*_THREADS|.*_VISIBLE_DEVICES|TE?MP(DIR)?|HOSTNAME|PATH"
    "|PWD|SHLVL|_|PYTHONHASHSEED|XDG_CACHE_HOME)",
    re.DOTALL,
)


def origin_id(origin: Origin) -> str:
    return hashlib.sha256(msgspec.json.encode(origin, order="sorted")).hexdigest()[:16]


def distinct_origins(origins: Iterable[Origin]) -> list[Origin]:
    return list({origin_id(origin): origin for origin in origins}.values())


def origins_of(manifest: Manifest) -> list[Origin]:
    """Those of reused runs, then those of the sessions that computed any. One that was killed has not counted them."""
    reused = manifest.extensions.reused if manifest.extensions else []
    uncounted = manifest.sessions[-1:] if manifest.results is None else []
    own = (
        Origin(engine_of(session, manifest), session.model_source, session.environment)
        for session in manifest.sessions
        if session.ran or session in uncounted
    )
    # Version 0.2 kept no record of the runs that it reused.
    taken = (origin for each in reused for origin in each.origins or [Origin()])
    return distinct_origins([*taken, *own])


def checks_of(manifest: Manifest) -> list[Check]:
    return manifest.extensions.checks if manifest.extensions else []


def distinct_checks(checks: Iterable[Check]) -> list[Check]:
    return list({msgspec.json.encode(check, order="sorted"): check for check in checks}.values())


def _records(manifests: Iterable[Manifest]) -> list[Origin]:
    return [origin for each in manifests for origin in (*origins_of(each), *(check.by for check in checks_of(each)))]


def environment_of(model: type[Model], device: Backend | None = None) -> Environment:
    """Without input files, which only runs can tell."""
    return copy.deepcopy(_environment(model, model_digest(model), device_of(model, device)))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=1)  # a deal asks for each shard, and a model's data may be large
def _environment(model: type[Model], digest: str | None, device: Backend) -> Environment:
    data = {file.name: file.sha256 for file in data_files(model)}
    return Environment(python=platform.python_version(), packages=packages_of(model, device), data_files=data)


def present_origin(model: type[Model], manifests: Iterable[Manifest]) -> Origin:
    """What would compute runs now, with the present state of each package and file that `manifests` name."""
    here, recorded = environment_of(model), _joined(_records(manifests))
    here.packages = {name: installed_version(name) for name in sorted({*here.packages, *recorded.packages})}
    here.files = {name: present_state(name, model) for name in sorted(recorded.files)}
    return Origin(engine_build(), model_build(model), here)


def _joined(origins: Iterable[Origin]) -> Environment:
    """The last word on each package and file."""
    joined = Environment(python="")
    for environment in filter(None, (origin.environment for origin in origins)):
        joined.python = environment.python
        joined.packages |= environment.packages
        joined.files |= environment.files
    return joined


def are_alike(manifests: Sequence[Manifest]) -> bool:
    """Whether all their runs were computed with the same things, or have been checked against the same."""
    records = _records(manifests)
    joined = _joined(records)
    candidates = distinct_origins(
        Origin(
            origin.engine,
            origin.model_source,
            origin.environment and _joined([Origin(environment=joined), origin]),
        )
        for origin in records
    )
    return not records or any(not any(unchecked(each, one) for each in manifests) for one in reversed(candidates))


def unchecked(manifest: Manifest, here: Origin) -> list[Origin]:
    """The directory's origins that differ from `here`, unless their runs have already been repeated with its like."""
    checked = {id for check in checks_of(manifest) if not differences(check.by, here) for id in check.origins}
    return [origin for origin in origins_of(manifest) if differences(origin, here) and origin_id(origin) not in checked]


def changed_input(manifest: Manifest, here: Origin) -> str | None:
    """The name of a file whose content is not what the directory's runs read."""
    if not (origins := unchecked(manifest, here)) or here.environment is None:
        return None
    # A check has seen the files of runs whose own session recorded none.
    read = [*(check.by for check in checks_of(manifest)), *origins]
    files, now = (origin.environment.files for origin in read if origin.environment), here.environment.files
    contents = ((name, then) for each in files for name, then in each.items() if is_content(name, then))
    return next((name for name, then in contents if is_content(name, now[name]) and now[name] != then), None)


def has_other_inputs(manifest: Manifest, here: Origin) -> bool:
    """Whether an input file has changed, or the workflow's runs would now find other files or variables."""
    now = here.environment.files if here.environment else {}
    latest = checks_of(manifest)[-1:]
    seen = _joined([*origins_of(manifest), *(check.by for check in latest)]).files
    return bool(changed_input(manifest, here)) or any(
        not is_content(name, then) and then not in (CHANGING, now[name]) and not _DIFFERS_IN_A_JOB.fullmatch(name)
        for name, then in seen.items()
    )


def differences(there: Origin, here: Origin) -> list[str]:
    """Each as it completes "they were computed with"."""
    if there.engine is None or here.engine is None:
        return [] if there == here else ["a build that was not recorded"]
    if identity(there.engine) != identity(here.engine):
        found = [f"{described(there.engine)}, not {described(here.engine)}"]
    elif there.model_source and here.model_source and identity(there.model_source) != identity(here.model_source):
        found = ["another version of the model"]
    else:
        found = []
    then, now = there.environment, here.environment
    if then is None or now is None:
        return found or ([] if then is now else ["packages and files that were not recorded"])
    versions = {"Python": now.python, **now.packages}
    for name, version in {"Python": then.python, **then.packages}.items():
        if versions.get(name, version) != version:
            found.append(f"{name} {version or 'absent'}, not {versions[name] or 'absent'}")
    for name, content in then.files.items():
        if now.files.get(name, content) == content:
            continue
        if name.startswith(VARIABLE):
            found.append(f"{'what may be another' if content else 'no'} value of ${name.removeprefix(VARIABLE)}")
        else:
            found.append(
                f"'{name}', which is missing" if not now.files[name] else f"{'another' if content else 'no'} '{name}'"
            )
    return found
