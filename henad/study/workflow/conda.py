"""The conda environment for the jobs: `envs/henad.yaml`, made to match the process that runs Snakemake."""

import contextlib
import hashlib
import importlib.metadata
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from henad.durable import replacing
from henad.study.workflow import FILES, PACKAGE

TEMPLATE = FILES / "envs" / "henad.yaml"


@dataclass(frozen=True)
class CondaEnvironment:
    """`folder` has the environment's file, and a link to this henad and to nothing else that is installed beside it."""

    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / TEMPLATE.name

    @property
    def python(self) -> list[str]:
        """PYTHONPATH comes before any other henad in the environment, or in the user's own site-packages."""
        return ["env", f"PYTHONPATH={self.folder}", "python"]

    @staticmethod
    def write(parent: Path) -> "CondaEnvironment":
        """A cluster job finds it written. Snakemake builds a new environment only when the file's text is new."""
        text = yaml.safe_dump(_pinned_template())
        environment = CondaEnvironment(parent / hashlib.sha256(f"{PACKAGE}\n{text}".encode()).hexdigest()[:12])
        if not environment.file.exists():
            environment.folder.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                (environment.folder / PACKAGE.name).symlink_to(PACKAGE)
            with replacing(environment.file) as file:
                file.write(text.encode())
        return environment


def _pinned_template() -> dict[str, Any]:
    template = yaml.safe_load(TEMPLATE.read_bytes())
    return {**template, "dependencies": list(map(_pinned, template["dependencies"]))}


def _pinned(dependency: str | dict[str, list[str]]) -> str | dict[str, list[str]]:
    if isinstance(dependency, dict):
        return {"pip": list(map(_as_installed, dependency["pip"]))}
    is_python = dependency.split()[0] == "python"
    return f"python ={sys.version_info.major}.{sys.version_info.minor}" if is_python else dependency


def _as_installed(requirement: str) -> str:
    try:
        name = Requirement(requirement).name
        return f"{name}=={Version(importlib.metadata.version(name)).public}"
    except (InvalidRequirement, importlib.metadata.PackageNotFoundError):  # a user's own addition
        return requirement
