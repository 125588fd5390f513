"""The workflow: what its jobs add to a tiny study, how long it plans many shards, and what a search gains from them."""

import shlex
import shutil
import tempfile
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.timers import PYTHON, Timer, run, self_timed, whole_process

_HERE = Path(__file__).parent


def tiny_study(*, is_finished: bool) -> Timer:
    """In a new folder. Once it is finished, Snakemake finds nothing to do."""

    def seconds() -> float:
        with tempfile.TemporaryDirectory(prefix="henad-benchmark-") as folder:
            shutil.copy(_HERE / "tiny.toml", folder)
            files = shlex.join(["--snakefile", str(_HERE.parent / "Snakefile"), "--directory", folder])
            arguments = f"-m snakemake --cores 2 {files} --config spec=tiny.toml"
            if is_finished:
                run(PYTHON, arguments)
            return run(PYTHON, arguments)[0]

    return Timer("nothing to do" if is_finished else "henad", seconds)


def dry_run(shards: int) -> Timer:
    files = shlex.join(["--snakefile", str(_HERE.parent / "Snakefile"), "--config", f"spec={_HERE / 'workflow.toml'}"])
    arguments = f"-m snakemake --dry-run --cores 1 --directory {{out}} {files} shards={shards}"
    return whole_process(PYTHON, arguments, f"{shards} shards")


def search_on_slurm(shards: int) -> Timer:
    return self_timed(PYTHON, f"-m benchmarks._slurm_search {shards}", f"{shards} shard{'s' * (shards > 1)}")


CASES = [
    Case(
        "tiny-study",
        "15 small runs through `snakemake`, from the spec to the report",
        tiny_study(is_finished=False),
        tiny_study(is_finished=True),
        target=2.5,
        at_most=True,
    ),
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
