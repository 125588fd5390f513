"""Writes a new study's folder."""

import os
from pathlib import Path

from henad.errors import HenadError
from henad.study.workflow import FILES

_SNAKEFILE = """\
from henad.study.workflow import SNAKEFILE


# The rules come with the installed package, so they always match its commands.
include: SNAKEFILE


rule default:
    default_target: True
    input:
        all_results,
"""

_CONFIG = """\
# README.md in this folder describes every key.
studies:
  - spec: specs/rumour.toml
    shards: 3

# Used with `--profile profiles/slurm`. An empty value leaves the choice to the cluster.
slurm:
  account:
  partition:
  gpu_partition: gpu
"""

_COPIES = (
    "config/README.md",
    "profiles/default/config.yaml",
    "profiles/slurm/config.yaml",
    "specs/rumour.toml",
    "specs/rumour.py",
)


def write_study(directory: Path) -> list[str]:
    """Returns the files' names. If one of them is there already, nothing is written."""
    files = {"Snakefile": _SNAKEFILE, "config/config.yaml": _CONFIG}
    files |= {name: (FILES / name).read_text("utf-8") for name in _COPIES}
    if taken := [name for name in files if os.path.lexists(directory / name)]:
        raise HenadError(f"'{directory}' already has {', '.join(taken)}; choose another folder")
    if not os.path.lexists(directory / ".gitignore"):
        files[".gitignore"] = ".snakemake/\n/logs/\n/results/\n/work/\n"
    for name in files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text, "utf-8")
    return list(files)
