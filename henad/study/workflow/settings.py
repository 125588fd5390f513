"""The workflow's config, once its schema has passed it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from henad.errors import HenadError

if TYPE_CHECKING:
    from henad.model.schema import Backend


@dataclass(frozen=True)
class Settings:
    """Those of one study. None leaves the choice to the workflow."""

    spec: Path
    name: str
    device: "Backend | None" = None
    shards: int | None = None
    threads: int | None = None
    mem_mb: int | None = None
    runtime: int | None = None
    retry_failed: bool = False
    allow_software_gpu: bool = False


@dataclass(frozen=True)
class Site:
    """The `slurm` table."""

    account: str | None = None
    partition: str | None = None
    gpu_partition: str | None = None
    max_runtime: int | None = None
    max_mem_mb: int | None = None

    @staticmethod
    def of(config: Mapping[str, Any]) -> "Site":
        given = {key: value for key, value in (config.get("slurm") or {}).items() if value is not None}
        return Site(**{key: int(value) if key.startswith("max_") else str(value) for key, value in given.items()})  # type: ignore[arg-type]


def settings_of(config: Mapping[str, Any]) -> dict[str, Settings]:
    """By name. A key at the top level, which is where `--config` puts it, overrides that of every study."""
    entries = config.get("studies") or []
    if spec := config.get("spec"):
        listed = [entry for entry in entries if _normalised(entry["spec"]) == _normalised(spec)]
        entries = listed or [{"spec": spec}]
    overrides = {field.name: config.get(field.name) for field in fields(Settings) if field.name != "spec"}
    studies: dict[str, Settings] = {}
    for entry in entries:
        given = {key: value for key, value in (*entry.items(), *overrides.items()) if value is not None}
        study = _settings(given)
        if study.name in studies:
            raise HenadError(
                f"'{studies[study.name].spec}' and '{study.spec}' would share results/{study.name};"
                " give one of them a `name`"
            )
        studies[study.name] = study
    return studies


def _settings(given: dict[str, Any]) -> Settings:
    spec = _normalised(given.pop("spec"))
    name = str(given.pop("name", spec.stem))
    if name in ("", ".", "..") or any(character in name for character in "/{}$\n"):
        raise HenadError(f"a study cannot be named '{name}'; give '{spec}' a `name` without / {{ }} or $")
    # `--config` gives `true` as text.
    switches = {key: given.pop(key, False) in (True, "true") for key in ("retry_failed", "allow_software_gpu")}
    device = given.pop("device", None)
    return Settings(spec, name, device, **{key: int(value) for key, value in given.items()}, **switches)  # type: ignore[arg-type]


def _normalised(path: str) -> Path:
    return Path(os.path.normpath(Path(path).expanduser()))
