"""Which runs a sweep with a `precision` needs. That follows from the values of its runs, and from nothing else."""

import enum
from collections.abc import Iterator

import numpy as np

from henad.plan.plan import Plan, Shard
from henad.plan.precision import round_ends
from henad.plan.runs import FIRST_FAILED_STATUS
from henad.store.catalog import Catalog
from henad.store.summary import t_quantile

# Cochran's rule: Student's interval holds for a skewed output from this many values for each squared skewness.
_VALUES_PER_SKEWNESS = 25
_CELLS_AT_ONCE = 1 << 20


class Verdict(enum.IntEnum):
    UNFINISHED = 0
    REACHED = 1
    WIDE = 2
    SKEWED = 3
    CONSTANT = 4
    FEW_VALUES = 5
    FAILED = 6

    @property
    def text(self) -> str:
        return self.name.lower()


class Rounds:
    """A sweep without a precision has one round. A shard has whole configs, so it needs no other shard's runs.

    Attributes:
        config_ids: The shard's configs. Each array below has an item for each.
        replicates: How many it needs, as far as is known.
        counts: How many had a value when it was last judged. `means` and `half_widths` are of those.
    """

    def __init__(self, plan: Plan, shard: Shard) -> None:
        self.plan, self._precision = plan, plan.spec.run.precision
        self._ends = round_ends(plan.spec.run.replicates, plan.replicates)
        self.config_ids = shard.run_ids(np.arange(shard.size(plan.config_count)))
        self.replicates = np.full(len(self.config_ids), self._ends[0])
        self.verdicts = np.zeros(len(self.config_ids), np.uint8)
        self.counts = np.zeros(len(self.config_ids), np.int64)
        self.means, self.half_widths = np.full((2, len(self.config_ids)), np.nan)

    def new_catalog(self) -> Catalog:
        """With a place for every run that any config could need."""
        return Catalog(self.plan.run_count, Shard(), self._precision.column if self._precision else None)

    def needed(self) -> np.ndarray:
        """For each run id, whether it is in a round that has begun."""
        replicates = np.zeros((self.plan.config_count, 1), np.int64)
        replicates[self.config_ids, 0] = self.replicates
        return (np.arange(self.plan.replicates) < replicates).ravel()

    def advance(self, catalog: Catalog) -> np.ndarray:
        """Judge each config after each round that the catalog has whole. Returns the ids of the runs wanted next."""
        if self._precision:
            by_config = (self.plan.config_count, self.plan.replicates)
            origins, status, values = (
                each.reshape(by_config) for each in (catalog.origins, catalog.status, catalog.values)
            )
            for end, next_end in zip(self._ends, [*self._ends[1:], None], strict=True):
                for places in self._waiting_for(end):
                    places = places[origins[self.config_ids[places], :end].all(axis=1)]
                    cells = self.config_ids[places], slice(end)
                    verdicts = self._judge(places, values[cells], status[cells] >= FIRST_FAILED_STATUS)
                    goes_on = ~np.isin(verdicts, (Verdict.REACHED, Verdict.FAILED)) & (next_end is not None)
                    self.verdicts[places[~goes_on]] = verdicts[~goes_on]
                    self.replicates[places[goes_on]] = next_end or end
        return np.flatnonzero(self.needed() & (catalog.origins == 0))

    def _waiting_for(self, end: int) -> Iterator[np.ndarray]:
        places = np.flatnonzero((self.replicates == end) & (self.verdicts == Verdict.UNFINISHED))
        size = max(1, _CELLS_AT_ONCE // end)
        return (places[first : first + size] for first in range(0, len(places), size))

    def _judge(self, places: np.ndarray, values: np.ndarray, failed: np.ndarray) -> np.ndarray:
        assert self._precision is not None
        counted = np.isfinite(values) & ~failed

        def total(terms: np.ndarray) -> np.ndarray:
            """In order, so that every machine comes to the same verdict."""
            return np.where(counted, terms, 0).cumsum(axis=1)[:, -1]

        n = counted.sum(axis=1)
        with np.errstate(all="ignore"):
            mean = total(values) / n
            spread = np.where(counted, values, -np.inf).max(axis=1) - np.where(counted, values, np.inf).min(axis=1)
            # On this scale no cube overflows.
            scaled = np.where(spread[:, None] > 0, (values - mean[:, None]) / spread[:, None], 0)
            second, third = total(scaled * scaled) / n, total(scaled * scaled * scaled) / n
            half_width = t_quantile(n - 1) * spread * np.sqrt(second / (n - 1))
        self.counts[places], self.means[places], self.half_widths[places] = n, mean, half_width
        # Runs that are all alike, or all but a few, have a narrow interval and may yet have missed the rare outcome.
        faults = {
            Verdict.FAILED: failed.all(axis=1),
            Verdict.FEW_VALUES: n < max(2, self._ends[0] // 2),
            Verdict.CONSTANT: spread == 0,
            Verdict.WIDE: ~(half_width <= self._precision.ci95),
            Verdict.SKEWED: n * second * second * second < _VALUES_PER_SKEWNESS * third * third,
        }
        return np.select(list(faults.values()), list(faults), Verdict.REACHED)
