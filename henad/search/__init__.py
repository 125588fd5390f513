"""Search methods that propose candidates and are told their results. They run nothing and write nothing.

A subclass of `Method` that has a `name`, in any module here, is an `algorithm` of a spec's `[search]` table.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from henad.search.method import METHODS, Candidate, Method

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan

__all__ = ["METHODS", "Candidate", "Method", "method_of"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def method_of(search: "SearchPlan", replicates: int) -> Method:
    return METHODS[search.settings.algorithm](search, replicates)
