"""What the page has of a Pareto front."""

import numpy as np

from henad.report.cells import Json
from henad.report.contents import Contents
from henad.report.excerpt import evenly
from henad.report.search_data import thinned

_MOST_DOTS, _MOST_MEMBERS = 2000, 1000


def front_data(contents: Contents) -> Json | None:
    standing = contents.standing
    if not (standing and standing.search.objectives and len(standing.evaluations)):
        return None
    columns = [objective.column for objective in standing.search.objectives]
    names = ["candidate_id", *columns]
    scored = standing.evaluations[names].dropna()
    return {
        "objectives": [
            {"column": one.column, "aggregate": one.aggregate, "goal": one.goal} for one in standing.search.objectives
        ],
        "evaluations": len(standing.evaluations),
        "unscored": len(standing.evaluations) - len(scored),
        "dots": thinned([scored], _MOST_DOTS),
        "size": len(standing.front),
        "members": standing.front[names].iloc[evenly(np.arange(len(standing.front)), _MOST_MEMBERS)],
        "confirmed": contents.results.confirmation,
    }
