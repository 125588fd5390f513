"""Where a search stands, from `evaluations.csv`, which an unfinished search has too."""

import itertools

import numpy as np
import pandas as pd

from henad.analysis.results import Results
from henad.search import METHODS
from henad.search.pareto import on_front, spread_over
from henad.store.files import EVALUATIONS, PARTICLES

_LEADERS, _SHOWN, _ROWS_AT_ONCE = 10, 5, 1000
_KEPT = ("candidate_id", "reevaluated_id", "objective", "pooled_objective", "pooled_replicates", "failed", "x", "y")


class Standing:
    """A search so far.

    Attributes:
        repeats: The candidate that each re-evaluation repeats, by the re-evaluation's id.
        leaders: The best candidates in rank order, with `score`, `replicates`, `failed` and, once `henad confirm` has
            run, the columns of its table. Empty without an `objective`.
        objective: The one by which candidates are ranked, if they are.
        front: The `evaluations` that no other dominates, under several objectives, in the order of the first.
        particles: The rows of the last generation of ABC, unless that is the prior.
    """

    def __init__(self, results: Results) -> None:
        assert results.spec.search
        self.search = results.spec.search
        self.objective = None if METHODS[self.search.algorithm].scores_single_runs else self.search.objective
        scores = [objective.column for objective in self.search.objectives or ()]
        chunks = itertools.chain([results.tables.empty(EVALUATIONS)], results.chunks(EVALUATIONS))
        self.evaluations = pd.concat([chunk.filter([*_KEPT, *scores]) for chunk in chunks], ignore_index=True)
        self.repeats = self.evaluations.set_index("candidate_id")["reevaluated_id"].dropna().astype("int64")
        self.leaders = self._leaders(results.confirmation) if self.objective else pd.DataFrame()
        self.front = self._front(results, scores) if scores else pd.DataFrame()
        self.particles = pd.DataFrame()
        if PARTICLES in results.tables.columns:
            rows, finished = results.particles, results.generations["generation"].max()
            self.particles = rows[(rows["generation"] == finished) & (rows["generation"] > 0)]

    @property
    def foremost(self) -> pd.Index:
        """The ids of the candidates to show first."""
        if len(self.front):
            return pd.Index(self.front["candidate_id"].iloc[spread_over(self._costs(self.front), _SHOWN)])
        return pd.Index(self.particles["candidate_id"].head(_SHOWN)) if len(self.particles) else self.leaders.index

    def _costs(self, rows: pd.DataFrame) -> np.ndarray:
        return np.column_stack([objective.sign * rows[objective.column] for objective in self.search.all_objectives])

    def _front(self, results: Results, scores: list[str]) -> pd.DataFrame:
        rows = self.evaluations
        front = rows[rows["candidate_id"].isin(results.front["candidate_id"])]
        for first in () if results.complete else range(0, len(rows), _ROWS_AT_ONCE):
            front = pd.concat([front, rows.iloc[first : first + _ROWS_AT_ONCE]]).drop_duplicates(scores)
            front = front[on_front(self._costs(front))]
        return front.sort_values(scores[0])

    def as_candidates(self, runs: pd.DataFrame) -> pd.DataFrame:
        """`runs`, with a re-evaluation's filed under the candidate that it repeats."""
        repeated = self.repeats.reindex(runs["config_id"]).to_numpy()
        return runs.assign(config_id=np.where(pd.isna(repeated), runs["config_id"], repeated).astype("int64"))

    def _leaders(self, confirmation: pd.DataFrame) -> pd.DataFrame:
        assert self.search.objective
        rows = self.evaluations
        candidates = rows.groupby(
            rows["reevaluated_id"].fillna(rows["candidate_id"]).astype("int64").rename("candidate_id")
        )
        latest = (
            candidates[["pooled_objective", "pooled_replicates"]]
            .last(skipna=False)
            .set_axis(["score", "replicates"], axis=1)
        )
        ranked = latest.assign(failed=candidates["failed"].sum()).sort_values(
            "score", ascending=self.search.objective.goal == "minimize", kind="stable"
        )
        confirmed = confirmation.set_index("candidate_id").drop(columns=["search_score", "search_replicates"])
        return ranked[ranked.index.isin(ranked.index[:_LEADERS].union(confirmed.index))].join(confirmed)
