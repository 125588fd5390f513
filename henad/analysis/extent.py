"""Where in the design some runs lie."""

from dataclasses import dataclass, field

import pandas as pd

from henad.analysis.tables import codes


@dataclass
class Extent:
    """A number of runs, and the range of each config column among them."""

    runs: int = 0
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)

    def add(self, runs: pd.DataFrame, config_columns: list[str]) -> None:
        self.runs += len(runs)
        for name in config_columns:
            values = [*self.bounds.get(name, ()), codes(runs[name]).min().item(), codes(runs[name]).max().item()]
            self.bounds[name] = min(values), max(values)
