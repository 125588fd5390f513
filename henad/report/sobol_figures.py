"""The figures of a Sobol design."""

import pandas as pd

from henad.analysis.sensitivity import Sensitivity
from henad.report.figure import LEGEND_ABOVE, Figure, Gallery, Plate

_ORDERS = {"first": "First order", "total": "Total", "second": "Second order"}
_MOST_LINES, _MOST_PAIRS = 8, 15


def sobol_gallery(found: Sensitivity, titles: dict[str, str]) -> Gallery:
    """`titles` names each factor."""
    named = found.convergence.replace({"factor": titles, "with": titles})
    rows = pd.DataFrame(
        {
            "samples": named["samples"],
            "order": named["order"].map(_ORDERS),
            "factor": found.factor_names(named),
            "value": named["index"],
            "low": named["ci95_low"],
            "high": named["ci95_high"],
        }
    )
    plates = {output: _plate(found, output, part) for output, part in rows.groupby(named["output"], sort=False)}
    plates |= {output: Plate([], f"No indices, since {reason}.") for output, reason in found.refusals.items()}
    return Gallery("sensitivity", "Sensitivity", plates, "Output")


def _plate(found: Sensitivity, output: str, rows: pd.DataFrame) -> Plate:
    whole = rows[rows["samples"] == found.design.samples].rename(columns={"order": "group"})
    ranked = {
        order: list(part.sort_values("value", ascending=False)["factor"]) for order, part in whole.groupby("group")
    }
    factors, pairs = ranked[_ORDERS["total"]], ranked.get(_ORDERS["second"], [])[:_MOST_PAIRS]
    bars = {"x": f"Sobol index of {output} (95% CI)", "legend": LEGEND_ABOVE, "width": 340}
    single = {"factors": factors, "groups": [_ORDERS["first"], _ORDERS["total"]]}
    figures = [Figure(f"sobol {output}", ["indices"], bars | single, whole[whole["factor"].isin(factors)])]

    lines = rows[(rows["order"] == _ORDERS["total"]) & rows["factor"].isin(factors[:_MOST_LINES])]
    blanks = {
        "y": "Total index (95% CI)",
        "groups": factors[:_MOST_LINES],
        "legend": LEGEND_ABOVE | {"columns": 3},
        "width": 420,
    }
    figures.append(
        Figure(f"sobol convergence {output}", ["convergence"], blanks, lines.rename(columns={"factor": "group"}))
    )
    if pairs:
        paired = {"factors": pairs, "groups": [_ORDERS["second"]]}
        figures.append(Figure(f"sobol pairs {output}", ["indices"], bars | paired, whole[whole["factor"].isin(pairs)]))
    noise = found.noise_text(output)
    return Plate(
        figures,
        "A first-order index is the share of the variance of the config means that a factor explains alone, and a "
        "total index adds its interactions. If the lines have not settled by the last sample count, raise the samples. "
        f"{noise[0].upper()}{noise[1:]}.",
    )
