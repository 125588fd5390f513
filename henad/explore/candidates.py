"""A search's candidates as configs and runs."""

from collections.abc import Sequence

import numpy as np

from henad.plan.plan import Plan
from henad.plan.runs import Configs, Runs
from henad.search import Candidate


def configs_of(plan: Plan, candidates: Sequence[Candidate]) -> Configs:
    assert plan.search is not None
    configs, genes = plan.base_configs(len(candidates)), np.array([candidate.genome for candidate in candidates])
    for place, factor in enumerate(plan.search.space if candidates else ()):
        configs.column(factor.target)[:] = factor.decode(genes[:, place])
    return configs


def runs_of(plan: Plan, candidates: Sequence[Candidate]) -> Runs:
    replicates = plan.replicates
    numbers = np.array([(candidate.id, candidate.subject, candidate.replicate_offset) for candidate in candidates])
    ids, subjects, offsets = np.repeat(numbers, replicates, axis=0).T
    within = np.tile(np.arange(replicates), len(candidates))
    configs, reps = configs_of(plan, candidates), offsets + within
    return configs.repeated(replicates).runs(ids * replicates + within, ids, reps, plan.seeds(subjects, reps))
