"""Where a search stands, from `evaluations.csv`, which an unfinished search has too."""

import itertools

import pandas as pd

from henad.analysis.results import Results
from henad.store.files import EVALUATIONS

_LEADERS = 10
_KEPT = ("candidate_id", "reevaluated_id", "objective", "pooled_objective", "pooled_replicates", "failed", "x", "y")


class Standing:
    """A search so far.

    Attributes:
        repeats: The candidate that each re-evaluation repeats, by the re-evaluation's id.
        leaders: The best candidates in rank order, with `score`, `replicates`, `failed` and, once `henad confirm` has
            run, the columns of its table. Empty for a Pattern Space Exploration.
    """

    def __init__(self, results: Results) -> None:
        assert results.spec.search
        self.search = results.spec.search
        chunks = itertools.chain([results.tables.empty(EVALUATIONS)], results.chunks(EVALUATIONS))
        self.evaluations = pd.concat([chunk.filter(_KEPT) for chunk in chunks], ignore_index=True)
        self.repeats = self.evaluations.set_index("candidate_id")["reevaluated_id"].dropna().astype("int64")
        self.leaders = self._leaders(results.confirmation) if self.search.objective else pd.DataFrame()

    def as_candidates(self, runs: pd.DataFrame) -> pd.DataFrame:
        """`runs`, with a re-evaluation's filed under the candidate that it repeats."""
        repeated = self.repeats.reindex(runs["config_id"]).to_numpy()
        return runs.assign(config_id=runs["config_id"].where(pd.isna(repeated), repeated).astype("int64"))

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
