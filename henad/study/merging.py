"""Merges shards, whose runs are checked first if they were not all computed alike."""

from collections.abc import Sequence
from pathlib import Path

from henad.engine.executor import Resources
from henad.errors import HenadError, about
from henad.explore.recheck import Recheck
from henad.store.catalog import Holding
from henad.store.manifest import Check
from henad.store.merge import Merged, merge
from henad.study.stored_model import ModelChoice, model_of


def merge_checked(directories: Sequence[Path], out: Path, choice: ModelChoice, resources: Resources) -> Merged:
    """The model is loaded only if runs have to be computed again."""

    def check(shards: Sequence[Holding]) -> list[Check]:
        with about("the shards were edited, or differ in their software or input files, so some runs must repeat"):
            model, _ = model_of(shards[0].source.directory, shards[0].manifest, choice)
        recheck = Recheck(model, shards[0].manifest.replan(), resources)
        for index, objection in recheck.objections(shards).items():
            raise HenadError(f"cannot merge '{shards[index].source.directory}': {objection}. Compute this shard anew")
        return recheck.checks

    return merge(directories, out, check)
