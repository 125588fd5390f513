"""The commands that hand a spec to the workflow."""

import json
import re
import shlex
from pathlib import Path

from henad.app.workspace import Workspace
from henad.study.workflow import FILES, SNAKEFILE

_PROFILES = ("profiles/slurm", "workflow/profiles/slurm")  # in a folder from `henad init`, and in a checkout


def snakemake_commands(spec: Path, workspace: Workspace) -> tuple[str, str]:
    """For Slurm and for one machine, in the workspace's folder. Without a workflow there, they name henad's own."""
    root, name = workspace.root, workspace.name_of(spec)
    profile = next((each for each in _PROFILES if (root / each / "config.yaml").is_file()), None)
    snakefile = root / "Snakefile"
    has_workflow = profile and snakefile.is_file() and workspace.holds(snakefile) and _includes_rules(snakefile)
    words = ["snakemake"]
    if not has_workflow:
        words += ["--snakefile", SNAKEFILE, "--workflow-profile", str(FILES / "profiles" / "default")]
    # Snakemake reads the value as YAML, after it has stripped any quotes from its very ends.
    value = name if re.fullmatch(r"[\w./][-\w./ ()]*", name) else f" {json.dumps(name, ensure_ascii=False)} "
    config = ["--config", f"spec={value}"]
    slurm = profile if profile and has_workflow else str(FILES / _PROFILES[1])
    return shlex.join([*words, "--profile", slurm, *config]), shlex.join([*words, "--cores", "all", *config])


def _includes_rules(snakefile: Path) -> bool:
    return bool(re.search(rb'^include: (SNAKEFILE|"workflow/Snakefile")', snakefile.read_bytes(), re.MULTILINE))
