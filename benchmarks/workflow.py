"""The workflow: how long Snakemake takes to plan many shards, and what a search gains from them."""

import shlex
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.timers import PYTHON, Timer, self_timed, whole_process

_HERE = Path(__file__).parent


def dry_run(shards: int) -> Timer:
    files = shlex.join(["--snakefile", str(_HERE.parent / "Snakefile"), "--config", f"spec={_HERE / 'workflow.toml'}"])
    arguments = f"-m snakemake --dry-run --cores 1 --directory {{out}} {files} shards={shards}"
    return whole_process(PYTHON, arguments, f"{shards} shards")


def search_on_slurm(shards: int) -> Timer:
    return self_timed(PYTHON, f"-m benchmarks._slurm_search {shards}", f"{shards} shard{'s' * (shards > 1)}")


CASES = [
    Case("dry-run", "A dry run of the workflow for 1,000 shards", dry_run(1000), dry_run(10), 10, at_most=True),
    Case(
        "search-shards",
        "A search of 3 batches and its confirmation, 608 runs that sleep for 2 s, on 4 shards of the tests' Slurm",
        search_on_slurm(4),
        search_on_slurm(1),
        target=3,
        rounds=1,
        warm_up=False,
    ),
]
