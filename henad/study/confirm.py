"""Runs a search's leading candidates on seeds that the search never used, since its winner is partly lucky."""

import copy
import csv
import itertools
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from henad.errors import HenadError
from henad.plan.seeds import confirmation_root
from henad.plan.spec import Spec
from henad.plan.spec_tables import Block, Objective, seed_value
from henad.search.scores import new_score
from henad.store.files import BEST, LEADERS, MANIFEST, replacing
from henad.store.manifest import Manifest, read_manifest
from henad.store.reader import read_runs
from henad.store.search_runs import told_values
from henad.study.score_intervals import mean_curve_interval, mean_interval, median_interval
from henad.text import counted, csv_line, number_text


@dataclass(frozen=True)
class Leader:
    """A row of `leaders.csv`. Both scores follow the search's objective, in which a failed run is the worst."""

    candidate_id: int
    search_score: float
    search_replicates: int
    confirmed_score: float
    ci95_low: float
    ci95_high: float
    confirmed_replicates: int
    confirmed_failed: int


class Confirmation:
    """`spec` is an ordinary sweep whose config `i` is the search's `i`-th best."""

    def __init__(self, directory: Path, manifest: Manifest, leaders: int, replicates: int) -> None:
        spec = manifest.full_spec()
        if spec.search is None or spec.search.objective is None:
            kind = "a sweep" if spec.search is None else "a Pattern Space Exploration"
            raise HenadError(f"'{directory}' holds {kind}, which has no winner to confirm")
        if manifest.status != "complete":
            raise HenadError(f"the search in '{directory}' has not finished; resume it first")
        self.objective: Objective = spec.search.objective
        search = manifest.replan().search
        assert search is not None
        self._search = search
        columns = [factor.column for factor in spec.search.space]
        self._best = _leading_rows(directory / BEST, columns, leaders)
        table = csv_line(columns) + "".join(csv_line(row[column] for column in columns) for row in self._best)
        self.spec: Spec = copy.deepcopy(spec)
        self.spec.search, self.spec.block = None, [Block(design="table", table_text=table)]
        self.spec.run.replicates = replicates
        self.spec.seeds.root = confirmation_root(seed_value(spec.seeds.root))

    def require_room(self, out: Path) -> None:
        """A resume would refuse other leaders too, but in a sweep's terms."""
        if (out / MANIFEST).exists() and (held := read_manifest(out).plan.configs) not in (None, len(self._best)):
            raise HenadError(f"'{out}' confirms {counted(held or 0, 'leader')}. For another number, choose a new --out")

    def write_leaders(self, out: Path) -> list[Leader]:
        """Once the sweep in `out` has finished."""
        runs: list[list[np.ndarray]] = [[] for _ in self._best]
        for chunk in read_runs(out, read_manifest(out)):
            values = told_values(chunk, self._search.told)
            for config_id, run in zip(chunk.numbers("config_id").tolist(), values, strict=True):
                runs[config_id].append(run)
        leaders = [self._leader(row, np.array(own)) for row, own in zip(self._best, runs, strict=True) if own]
        with replacing(out / LEADERS) as file:
            rows = ([field.name for field in fields(Leader)], *(map(number_text, astuple(one)) for one in leaders))
            file.write("".join(map(csv_line, rows)).encode())
        return leaders

    def _leader(self, row: dict[str, str], runs: np.ndarray) -> Leader:
        score = new_score(self._search)
        score.add(runs)
        values = np.where(np.isfinite(runs[:, 0]), runs[:, 0], score.worst).tolist()
        if self._search.fit:
            interval = mean_curve_interval(self._search.fit, runs[:, 1:])
        else:
            interval = mean_interval(values) if self.objective.aggregate == "mean" else median_interval(values)
        return Leader(
            int(row["candidate_id"]),
            float(row["pooled_objective"] or score.worst),
            int(row["pooled_replicates"]),
            score.objective,
            *interval,
            score.replicates,
            score.failed,
        )


def _leading_rows(path: Path, columns: list[str], count: int) -> list[dict[str, str]]:
    """Random search can draw one config twice, and it is confirmed once."""
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    try:
        with path.open(newline="", encoding="utf-8") as file:
            for row in itertools.takewhile(lambda _: len(rows) < count, csv.DictReader(file)):
                int(row["candidate_id"]), int(row["pooled_replicates"]), float(row["pooled_objective"] or 0)
                rows.setdefault(tuple(row[column].strip() for column in columns), row)
    except (KeyError, ValueError, TypeError, AttributeError, csv.Error):
        raise HenadError(f"'{path}' is damaged. Resuming the search writes it again") from None
    return list(rows.values())
