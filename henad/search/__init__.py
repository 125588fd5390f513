"""Search methods that propose candidates and are told their results. They run nothing and write nothing."""

from henad.plan.search import SearchPlan
from henad.search.genetic import Genetic
from henad.search.hill_climb import HillClimb
from henad.search.method import Candidate, Method
from henad.search.pattern_space import PatternSpace
from henad.search.random_search import RandomSearch

__all__ = ["Candidate", "Genetic", "HillClimb", "Method", "PatternSpace", "RandomSearch", "method_of"]

_METHODS: dict[str, type[Method]] = {
    "random": RandomSearch,
    "hill_climb": HillClimb,
    "genetic": Genetic,
    "pse": PatternSpace,
}


def method_of(search: SearchPlan, replicates: int) -> Method:
    return _METHODS[search.settings.algorithm](search, replicates)
