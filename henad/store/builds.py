"""Which code wrote a directory's runs."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from henad.compiler.cache import package_digest
from henad.loading.identity import digest_of_0_2, model_digest
from henad.model.base import Model
from henad.store.manifest import BuildRecord, Manifest, Session
from henad.version import __version__

NAME = "henad-py"
Role = Literal["engine", "model"]


@functools.cache
def engine_build() -> BuildRecord:
    return BuildRecord(name=NAME, version=__version__, source_hash=package_digest()[:16])


def model_build(model: type[Model]) -> BuildRecord:
    digest = model_digest(model)
    if digest is None:
        path = f"{model.__module__}.{model.__qualname__}"
        return BuildRecord(name=NAME, version=__version__, source_hash=engine_build().source_hash, type_path=path)
    return BuildRecord(name=model.id, version="", source_hash=digest[:16], type_path=model.__qualname__)


def digest_in(manifest: Manifest | None, model: type[Model]) -> str | None:
    """The model's digest, or the one that version 0.2 gave it if the directory's runs are keyed by that."""
    digest = model_digest(model)
    if manifest is None or digest is None or manifest.digest in (None, digest):
        return digest
    # Once a later version has seen the model, it is held to all that its digest now covers.
    later = (session.model_source for session in manifest.sessions if session.environment)
    is_same = all(build == model_build(model) for build in later) and digest_of_0_2(model) == manifest.digest
    return manifest.digest if is_same else digest


@dataclass(frozen=True)
class BuildChange:
    role: Role
    recorded: BuildRecord
    current: BuildRecord
    between_shards: bool

    def __str__(self) -> str:
        recorded, current = described(self.recorded), described(self.current)
        if self.between_shards:
            return f"the shards ran different builds of the {self.role}: {recorded} and {current}"
        return f"the {self.role} has changed since some runs were written, from {recorded} to {current}"


def described(build: BuildRecord) -> str:
    identity = build.source_hash or build.commit or "source unknown"
    return " ".join(filter(None, (build.name, build.version, f"({identity})")))


def identity(build: BuildRecord) -> tuple[str, str, str]:
    return build.name, build.version, build.source_hash or build.commit


def engine_of(session: Session, manifest: Manifest) -> BuildRecord:
    engine = manifest.engine
    return session.engine or BuildRecord(
        name=engine.name, version=engine.version, commit=session.commit, debug_build=engine.debug_build
    )


def settle_sessions(manifest: Manifest, rows: int) -> None:
    """Complete what a process that was killed, or one of Henad 0.2, left out of the sessions."""
    for session in manifest.sessions:
        session.engine = engine_of(session, manifest)
    if manifest.sessions and manifest.status in ("running", "failed", "aborted") and not manifest.results:
        last = manifest.sessions[-1]
        last.ran = max(last.ran, rows - last.skipped)


def _recorded_builds(manifest: Manifest, role: Role) -> list[BuildRecord]:
    """The distinct builds of the sessions that wrote runs."""
    builds = (
        session.engine if role == "engine" else session.model_source for session in manifest.sessions if session.ran
    )
    return distinct_builds(build for build in builds if build)


def distinct_builds(builds: Iterable[BuildRecord]) -> list[BuildRecord]:
    return list({identity(build): build for build in builds}.values())


def roles_that_can_differ(manifests: Sequence[Manifest]) -> list[Role]:
    """All runs of a user's model come from one version of it unless they are mixed, however that was recorded."""
    is_one_model = all(each.digest and not each.mixed for each in manifests)
    return ["engine"] if is_one_model else ["engine", "model"]


def changes_since(manifest: Manifest, model: type[Model] | None = None) -> list[BuildChange]:
    """Without a model, only those of the engine."""
    current: dict[Role, BuildRecord] = {"engine": engine_build()}
    if model and ("model" in roles_that_can_differ([manifest]) or digest_in(manifest, model) != manifest.digest):
        current["model"] = model_build(model)
    return [
        BuildChange(role, recorded, build, between_shards=False)
        for role, build in current.items()
        for recorded in _recorded_builds(manifest, role)
        if identity(recorded) != identity(build)
    ]


def changes_between(shards: list[Manifest]) -> list[BuildChange]:
    """Each build that the lowest shard with any builds does not have."""
    changes = []
    for role in roles_that_can_differ(shards):
        builds = [found for manifest in shards if (found := _recorded_builds(manifest, role))]
        for build in distinct_builds(build for found in builds[1:] for build in found):
            if identity(build) not in map(identity, builds[0]):
                changes.append(BuildChange(role, builds[0][0], build, between_shards=True))
    return changes
