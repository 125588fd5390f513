"""The ask-and-tell interface of a search method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from henad.errors import HenadError
from henad.search.genes import Breeder, Genome
from henad.search.proposals import Recorded, extended
from henad.spec_types import Aggregate, Table

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan
    from henad.plan.spec_tables import Search

METHODS: dict[str, type["Method"]] = {}

Origin = Literal["random", "restart", "neighbor", "mutation", "crossover", "reevaluation", "mean", "sample"]


@dataclass(slots=True)
class Candidate:
    """One evaluation to make: a genome's config, run for the replicates from `replicate_offset` on.

    Attributes:
        reevaluated: The candidate that this one repeats with fresh replicates.
        id: Given when the candidate is asked for, as is `batch`.
    """

    genome: Genome
    origin: Origin
    parents: tuple[int, ...] = ()
    reevaluated: int | None = None
    replicate_offset: int = 0
    id: int = -1
    batch: int = -1

    @property
    def subject(self) -> int:
        """The candidate whose values this evaluation adds to."""
        return self.id if self.reevaluated is None else self.reevaluated


class Method(ABC):
    """Call `ask`, run the candidates, call `tell`, and repeat until `ask` gives none.

    Attributes:
        name: Its `algorithm` in a spec.
        title: Its name in a report.
        Settings: Its table `[search.NAME]`. The fields are hashed in their order, so that must never change.
        is_recorded: Whether its proposals depend on a library's arithmetic, so that a resume needs a record of them.
        has_objectives: Whether it takes a list of `objectives`.
        may_end_early: Whether it can finish before its budget is spent.
        scores_single_runs: Whether each candidate is one run, with a seed of its own.
        history: A checksum of what it has been told, which says how far a record applies.
        candidates: All that have been asked for, by id.
        batches: How many batches have been told.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    Settings: ClassVar[type[Table] | None] = None
    is_recorded: ClassVar[bool] = False
    has_objectives: ClassVar[bool] = False
    may_end_early: ClassVar[bool] = False
    scores_single_runs: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            METHODS[cls.name] = cls

    @classmethod
    @abstractmethod
    def check(cls, search: "Search") -> list[str]:
        """Raises for settings that it cannot work with. Returns the reducer columns that it must be told."""

    def __init__(self, search: "SearchPlan", replicates: int) -> None:
        self.search, self.replicates = search, replicates
        self._settings: Any = search.settings.tuning
        self.candidates: list[Candidate] = []
        self.batches = 0
        self._breeder = Breeder(search.space, search.generator_state)
        self._asked: list[Candidate] = []
        self.history, self._records = 0, list[Recorded]()

    def follow(self, records: Sequence[Recorded], history: int) -> None:
        """Before the first batch. `history` stands for the search's settings. The first record that applies counts."""
        self.history, self._records = history, list(records)

    @property
    def evaluations(self) -> int:
        """How many candidates have been told."""
        return len(self.candidates) - len(self._asked)

    def ask(self) -> list[Candidate]:
        """The next batch. It is empty once the budget is spent, or the method has finished."""
        if self._asked:
            raise HenadError("tell the results of the last batch before asking for another")
        settings = self.search.settings
        count = min(settings.batch_size, settings.max_evaluations - len(self.candidates))
        self._asked = self._propose(count) if count else []
        for record in reversed(self._records):
            genomes = record.genomes(len(self.candidates), len(self._asked), self.history)
            for candidate, genome in zip(self._asked, genomes, strict=False):
                candidate.genome = genome
        for candidate in self._asked:
            candidate.id, candidate.batch = len(self.candidates), self.batches
            self.candidates.append(candidate)
        return list(self._asked)

    def tell(self, values: np.ndarray) -> None:
        """`values[candidate, replicate, column of search.told]`, for the batch last asked for. NaN is a failure."""
        expected = (len(self._asked), self.replicates, len(self.search.told))
        if not self._asked or np.shape(values) != expected:
            raise HenadError(
                f"expected the values of the batch last asked for, shaped {expected}, not {np.shape(values)}"
            )
        batch, self._asked = self._asked, []
        values = np.asarray(values, np.float64)
        if self.is_recorded:
            self.history = extended(self.history, values)
        self._learn(batch, values)
        self.batches += 1

    def config(self, candidate: Candidate) -> dict[str, float]:
        """The value that a candidate gives each column of the space. A choice is given by its index."""
        genes = zip(self.search.space, candidate.genome, strict=True)
        return {factor.target.column: factor.decode(np.array([gene])).item() for factor, gene in genes}

    @abstractmethod
    def _propose(self, count: int) -> list[Candidate]:
        """At most `count` candidates. None ends the search."""

    @abstractmethod
    def _learn(self, batch: list[Candidate], values: np.ndarray) -> None: ...


def aggregated(values: Sequence[float], aggregate: Aggregate) -> float:
    if aggregate == "mean":
        total = 0.0
        for value in values:  # `sum` compensates from Python 3.12 on
            total += value
        return total / len(values)
    return median_of_ordered(sorted(values))


def median_of_ordered(ordered: Sequence[float]) -> float:
    middle = len(ordered) // 2
    if len(ordered) % 2:
        return ordered[middle]
    low, high = ordered[middle - 1 : middle + 1]
    return (low + high) / 2 if math.isfinite(low + high) else low / 2 + high / 2
