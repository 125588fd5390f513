"""Random search: the baseline that the other methods have to beat."""

from henad.search.method import Candidate
from henad.search.optimiser import Optimiser


class RandomSearch(Optimiser):
    name, title = "random", "random search"

    def _propose(self, count: int) -> list[Candidate]:
        return [Candidate(self._breeder.random(), "random") for _ in range(count)]
