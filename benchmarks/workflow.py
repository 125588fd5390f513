"""The workflow: how long Snakemake takes to plan many shards."""

import shlex
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.timers import PYTHON, Timer, whole_process

_HERE = Path(__file__).parent


def dry_run(shards: int) -> Timer:
    files = shlex.join(["--snakefile", str(_HERE.parent / "Snakefile"), "--config", f"spec={_HERE / 'workflow.toml'}"])
    arguments = f"-m snakemake --dry-run --cores 1 --directory {{out}} {files} shards={shards}"
    return whole_process(PYTHON, arguments, f"{shards} shards")


CASES = [Case("dry-run", "A dry run of the workflow for 1,000 shards", dry_run(1000), dry_run(10), 10, at_most=True)]
