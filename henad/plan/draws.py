"""Draws from a posterior or a table: the values that each replicate has."""

from collections.abc import Sequence

import numpy as np

from henad.errors import HenadError, unknown
from henad.model.draws import mix_seed
from henad.model.params import Float
from henad.plan.design_table import design_table_text, matching, parsed_column
from henad.plan.runs import Configs
from henad.plan.scenario_tables import Draws
from henad.plan.seeds import draws_seed
from henad.plan.spec_tables import LIMIT
from henad.plan.targets import Target
from henad.sheets.sheet import read_sheet

WEIGHT = "weight"
_WEIGHTS = Target(WEIGHT, 0, Float(0.0, min=0), "")
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class DrawTable:
    """A draw depends on its number and the root seed, so a higher `count` only adds draws.

    Attributes:
        columns: The table's values. Without `weights`, the draws take each row once before any again.
    """

    def __init__(self, draws: Draws, targets: dict[str, Target], root: int) -> None:
        if draws.table_text is None or draws.source is not None:
            raise HenadError("give exactly one of `from` and `table_text`")
        self.columns, self.weights = _read(draws.table_text, draws.columns, targets)
        self.rows = len(next(iter(self.columns.values())))
        self.count, self._seed = draws.count or self.rows, np.uint64(draws_seed(root))
        # The first rows of a chain or a sorted table are no sample.
        self._order = np.argsort(mix_seed(self._seed + np.arange(self.rows, dtype=np.uint64)), kind="stable")
        if self.weights is not None:
            ends = np.cumsum(self.weights / self.weights.max())
            self._ends = ends / ends[-1]

    def rows_of(self, reps: np.ndarray) -> np.ndarray:
        if self.weights is None:
            return np.asarray(self._order[reps % self.rows])
        # Steps of the golden ratio cover the weights evenly after any number of draws.
        shares = ((self._seed + reps.astype(np.uint64) * _GOLDEN) >> np.uint64(11)) / 2.0**53
        return np.searchsorted(self._ends, shares, side="right")

    def apply(self, configs: Configs, reps: np.ndarray) -> None:
        rows = self.rows_of(reps)
        for target, values in self.columns.items():
            configs.column(target)[:] = values[rows]

    def table_text(self) -> str:
        """Strict CSV, with only the columns that count."""
        columns = self.columns | ({} if self.weights is None else {_WEIGHTS: self.weights})
        return design_table_text(list(columns), list(columns.values()))

    def content(self) -> bytes:
        """All that decides the draws, but for their count and the root seed."""
        return self.table_text().encode()


def _read(
    text: str, chosen: Sequence[str] | None, targets: dict[str, Target]
) -> tuple[dict[Target, np.ndarray], np.ndarray | None]:
    if text.count("\n") > LIMIT + 1:
        raise HenadError(f"the table has more than the limit of {LIMIT} rows")
    known = {column: target for column, target in targets.items() if target.array != "scenarios"}
    if chosen is not None:
        for name in chosen:
            if name not in known:
                raise HenadError(f"`columns`: {unknown('parameter', name, known)}")
        known = {name: known[name] for name in chosen}
    known.setdefault(WEIGHT, _WEIGHTS)
    sheet = read_sheet(text, lambda name: matching(name, known) is not None)
    columns: dict[Target, np.ndarray] = {}
    for index, name in enumerate(sheet.header):
        if (column := matching(name, known)) is None:
            if chosen is None and not name.startswith("fit."):  # a calibration's own, such as a reporting rate
                raise HenadError(f"{unknown('column', name, known)}. To take only some, list them as `columns`")
        elif known[column] in columns:
            raise HenadError(f"the table has the column '{column}' twice")
        else:
            columns[known[column]] = parsed_column(sheet, index, known[column])
    if chosen is None and known[WEIGHT] is not _WEIGHTS and known[WEIGHT] in columns:
        raise HenadError(f"'{WEIGHT}' may be the parameter or the rows' weights. List the parameters as `columns`")
    for name in chosen or ():
        if known[name] not in columns:
            raise HenadError(f"the table has no column '{name}'")
    weights = columns.pop(_WEIGHTS, None)
    if not columns:
        raise HenadError("the table has no column for a parameter")
    if weights is not None and not weights.any():
        raise HenadError("every weight is 0")
    columns = {target: columns[target] for target in targets.values() if target in columns}
    return columns, None if weights is None or weights.min() == weights.max() else weights
