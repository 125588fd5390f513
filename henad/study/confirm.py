"""Runs a search's leading candidates on seeds that the search never used, since its winner is partly lucky."""

import contextlib
import copy
import csv
import itertools
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from henad.durable import replacing
from henad.errors import HenadError
from henad.model.params import value_text
from henad.plan.search import SearchPlan
from henad.plan.seeds import confirmation_root
from henad.plan.spec import Spec
from henad.plan.spec_tables import Block, Objective, seed_value
from henad.search.pareto import on_front, spread_over
from henad.search.scores import new_score
from henad.store.columns import search_columns
from henad.store.files import BEST, CONFIRMED_LEADERS, EVALUATIONS, FRONT, LEADERS, MANIFEST, PROPOSALS
from henad.store.manifest import Manifest, read_manifest
from henad.store.reader import read_runs
from henad.store.search_runs import told_values
from henad.study.score_intervals import mean_curve_interval, mean_interval, median_interval
from henad.text import counted, csv_line, number_text

_LEADERS, _FRONT_MEMBERS = 5, 20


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


@dataclass(frozen=True)
class FrontMember(Leader):
    """The row for one `objective` of a front's member. It is `on_front` if no other dominates it on the new seeds."""

    objective: str
    on_front: bool


class Confirmation:
    """`spec` is an ordinary sweep whose config `i` is the search's `i`-th best, or the `i`-th taken from its front."""

    def __init__(self, directory: Path, manifest: Manifest, leaders: int | None, replicates: int) -> None:
        spec = manifest.full_spec()
        if spec.search is None or CONFIRMED_LEADERS not in search_columns(manifest):
            kind = (
                "a sweep"
                if spec.search is None
                else "a Pattern Space Exploration"
                if spec.search.pse
                else "a posterior"
            )
            raise HenadError(f"'{directory}' holds {kind}, which has no winner to confirm")
        if manifest.status != "complete":
            raise HenadError(f"the search in '{directory}' has not finished; resume it first")
        self.objectives = spec.search.all_objectives
        search = manifest.replan().search
        assert search is not None
        self._search, self._search_replicates = search, spec.run.replicates
        columns = [factor.column for factor in spec.search.space]
        if search.parts:
            self._best = _front_rows(directory / FRONT, columns, self.objectives, leaders or _FRONT_MEMBERS)
        else:
            self._best = _leading_rows(directory, columns, leaders or _LEADERS)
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
        found = [(row, np.array(own)) for row, own in zip(self._best, runs, strict=True) if own]
        leaders = self._members(found) if self._search.parts else [self._leader(*each) for each in found]
        with replacing(out / LEADERS) as file:
            file.write(csv_line(field.name for field in fields(FrontMember if self._search.parts else Leader)).encode())
            file.writelines(csv_line(map(_cell, astuple(leader))).encode() for leader in leaders)
        return leaders

    def _leader(self, row: dict[str, str], runs: np.ndarray) -> Leader:
        return _scored(self._search, row["candidate_id"], row["pooled_objective"], int(row["pooled_replicates"]), runs)

    def _members(self, found: list[tuple[dict[str, str], np.ndarray]]) -> list[Leader]:
        search, replicates = self._search, self._search_replicates
        scores = [
            [
                _scored(part, row["candidate_id"], row[part.watched[0]], replicates, search.values_of(part, runs))
                for part in search.parts
            ]
            for row, runs in found
        ]
        signs = [objective.sign for objective in self.objectives]
        costs = np.reshape([[one.confirmed_score for one in own] for own in scores], (-1, len(signs))) * signs
        return [
            FrontMember(**vars(score), objective=column, on_front=stays)
            for own, stays in zip(scores, on_front(costs).tolist(), strict=True)
            for score, column in zip(own, search.watched, strict=True)
        ]


def _cell(value: float | str) -> str:
    return value_text(value) if isinstance(value, bool | str) else number_text(value)


def _scored(search: SearchPlan, id: str, search_score: str, search_replicates: int, runs: np.ndarray) -> Leader:
    score, objective = new_score(search), search.settings.objective
    assert objective is not None
    score.add(runs)
    values = np.where(np.isfinite(runs[:, 0]), runs[:, 0], score.worst).tolist()
    if search.fit:
        interval = mean_curve_interval(search.fit, runs[:, 1:])
    else:
        interval = mean_interval(values) if objective.aggregate == "mean" else median_interval(values)
    in_search = float(search_score or score.worst), search_replicates
    return Leader(int(id), *in_search, score.objective, *interval, score.replicates, score.failed)


@contextlib.contextmanager
def _rows_of(path: Path) -> Iterator[Iterator[dict[str, str]]]:
    try:
        with path.open(newline="", encoding="utf-8") as file:
            yield csv.DictReader(file)
    except (KeyError, ValueError, TypeError, AttributeError, csv.Error):
        raise HenadError(f"'{path}' is damaged. Resuming the search writes it again") from None


def _leading_rows(directory: Path, columns: list[str], count: int) -> list[dict[str, str]]:
    """Random search can draw one config twice, and it is confirmed once.

    The last mean of each start of CMA-ES follows them: under noise it is often better than any lucky candidate.
    """
    starts, last_means = 0, dict[int, dict[str, str]]()
    if (directory / PROPOSALS).exists():
        with _rows_of(directory / EVALUATIONS) as evaluations:
            for row in evaluations:
                starts += row["origin"] == "restart"
                if row["origin"] == "mean":
                    last_means[starts] = row
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    with _rows_of(directory / BEST) as best:
        leading = itertools.takewhile(lambda _: len(rows) < count, best)
        for row in itertools.chain(leading, last_means.values()):
            int(row["candidate_id"]), int(row["pooled_replicates"]), float(row["pooled_objective"] or 0)
            rows.setdefault(tuple(row[column].strip() for column in columns), row)
    return list(rows.values())


def _front_rows(path: Path, columns: list[str], objectives: list[Objective], count: int) -> list[dict[str, str]]:
    with _rows_of(path) as front:
        kept = ["candidate_id", *columns, *(objective.column for objective in objectives)]
        rows = [{column: row[column].strip() for column in kept} for row in front if int(row["candidate_id"]) >= 0]
        costs = np.array([[objective.sign * float(row[objective.column]) for objective in objectives] for row in rows])
    if not rows:
        raise HenadError(f"'{path}' is empty: no candidate has a score in every objective")
    return [rows[place] for place in spread_over(costs, count)]
