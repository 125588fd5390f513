"""The commands that hand a spec to the workflow."""

import json
import re
import shlex
from pathlib import Path

from henad.app.workspace import Workspace
from henad.study.workflow import FILES, SNAKEFILE

_PROFILE = "profiles/slurm"


def snakemake_commands(spec: Path, workspace: Workspace) -> tuple[str, str]:
    """For Slurm and for one machine, in the workspace's folder. Without a workflow there, they name henad's own."""
    root, name = workspace.root, workspace.name_of(spec)
    has_profile, snakefile = (root / _PROFILE / "config.yaml").is_file(), root / "Snakefile"
    has_workflow = has_profile and snakefile.is_file() and workspace.holds(snakefile) and _includes_rules(snakefile)
    words = ["snakemake"]
    if not has_workflow:
        words += ["--snakefile", SNAKEFILE, "--workflow-profile", str(FILES / "profiles" / "default")]
    # Snakemake reads the value as YAML, after it has stripped any quotes from its very ends.
    value = name if re.fullmatch(r"[\w./][-\w./ ()]*", name) else f" {json.dumps(name, ensure_ascii=False)} "
    config = ["--config", f"spec={value}"]
    slurm = _PROFILE if has_workflow else str(FILES / _PROFILE)
    return shlex.join([*words, "--profile", slurm, *config]), shlex.join([*words, "--cores", "all", *config])


def _includes_rules(snakefile: Path) -> bool:
    return bool(re.search(rb'^include: (SNAKEFILE|"workflow/Snakefile")', snakefile.read_bytes(), re.MULTILINE))
