"""Decides whether stored runs may be pooled with new ones, by computing some of them again where there is doubt."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from henad.engine.executor import Resources
from henad.explore.recompute import UNREPEATABLE, Mismatch, StoredSeries, compare_again, executor_for
from henad.loading.input_files import InputFiles
from henad.model.base import Build, Model
from henad.plan.plan import Plan
from henad.plan.runs import Runs
from henad.store.catalog import Holding
from henad.store.files import RUNS, SERIES
from henad.store.manifest import Check, Origin
from henad.store.origins import changed_input, differences, origin_id, present_origin, unchecked
from henad.store.stored import StoredRuns, in_pieces, runs_at
from henad.text import counted

_FEWEST_RUNS, _MOST_RUNS = 2, 32
# Of slow runs the sample has fewer: as many as took this share of the time, or this long.
_SHARE_OF_TIME, _LEAST_MS = 0.05, 60_000
_RUNS_AT_ONCE = 1 << 13


class Recheck:
    """Serves a resume, a reuse and a merge alike.

    Attributes:
        checks: What has been found sound, for the manifest.
        notes: The same, for people.
    """

    def __init__(
        self,
        model: type[Model],
        plan: Plan,
        resources: Resources,
        build: Build | None = None,
        inputs: InputFiles | None = None,
        *,
        dry_run: bool = False,
    ) -> None:
        self._model, self._plan, self._resources, self._build = model, plan, resources, build
        self._inputs, self._dry_run = inputs, dry_run
        self._passed: set[Path] = set()
        self.checks: list[Check] = []
        self.notes: list[str] = []

    def objections(self, holdings: Sequence[Holding], *, accept_changed_inputs: bool = False) -> dict[int, str]:
        """Why the runs of a holding may not be used, by its index. The shards of one study stand or fall together."""
        here = present_origin(self._model, (holding.manifest for holding in holdings))
        found: dict[int, str] = {}
        groups: dict[tuple[str, str], list[int]] = {}
        for index, holding in enumerate(holdings):
            origins = [] if holding.source.directory in self._passed else unchecked(holding.manifest, here)
            changed = origins and not accept_changed_inputs and changed_input(holding.manifest, here)
            if changed and len(holding.rows):
                found[index] = f"the model's input file '{changed}' has changed since its runs were computed"
            elif holding.edited and (objection := self._edits(holding)):
                found[index] = objection
            elif origins:
                cause = "; ".join(dict.fromkeys(each for origin in origins for each in differences(origin, here)))
                groups.setdefault((holding.manifest.plan.plan_hash, cause), []).append(index)
        for (_, cause), indices in groups.items():
            if objection := self._sample([holdings[index] for index in indices], cause, here):
                found |= dict.fromkeys(indices, objection)
        return found

    def _edits(self, holding: Holding) -> str | None:
        """Every run from the first change on is in doubt. A table that was only cut short passes."""
        places, doubtful = holding.all_places[holding.rows], np.zeros(len(holding.rows), bool)
        for name, field in ((RUNS, "row"), (SERIES, "series")):
            doubtful |= places[field] + places[f"{field}_bytes"] > holding.edited.get(name, np.inf)
        doubtful |= bool(holding.edited.keys() - {RUNS, SERIES})  # Parquet's bytes are not in the order of the runs
        cause = f"{' and '.join(holding.edited)} changed after the study finished"
        if doubtful.any():
            try:
                self._repeat([(holding, places[doubtful])], cause)
            except Mismatch as mismatch:
                return f"{cause}: {mismatch}"
        return None

    def _sample(self, holdings: list[Holding], cause: str, here: Origin) -> str | None:
        sample = _spread(holdings, _MOST_RUNS)
        if sample:
            times = [stored.chunk.numbers("build_ms") + stored.chunk.numbers("wall_ms") for _, stored in _read(sample)]
            mean_ms = max(float(np.nan_to_num(np.concatenate(times)).mean()), 1.0)
            affordable = max(_LEAST_MS / mean_ms, _SHARE_OF_TIME * sum(len(holding.rows) for holding in holdings))
            sample = _spread(holdings, int(np.clip(affordable, _FEWEST_RUNS, _MOST_RUNS)))
        try:
            count = self._repeat(sample, f"they were computed with {cause}")
        except Mismatch as mismatch:
            return f"its runs do not repeat ({mismatch}). They were computed with {cause}"
        if self._inputs and here.environment:
            here.environment.files |= self._inputs.hashes()
        origins = {origin_id(origin) for holding in holdings for origin in unchecked(holding.manifest, here)}
        self.checks.append(Check(by=here, runs=count, origins=sorted(origins)))
        self._passed.update(holding.source.directory for holding in holdings)
        return None

    def _repeat(self, chosen: Sequence[tuple[Holding, np.ndarray]], cause: str) -> int:
        """Raises `Mismatch` at the first difference. Returns how many runs there were."""
        count = sum(len(places) for _, places in chosen)
        if count and not self._dry_run:
            if self._inputs:
                self._inputs.hashes()
            sizes = Runs.join([stored.runs for _, stored in itertools.islice(_read(chosen), _MOST_RUNS)])
            with executor_for(self._model, self._plan, sizes, self._resources, self._build, self._inputs) as executor:
                for holding, stored in _read(chosen):
                    if len(rows := np.flatnonzero(~np.isin(stored.status, UNREPEATABLE))):
                        series = StoredSeries(stored, rows, holding.source, holding.manifest)
                        compare_again(executor, self._plan, stored.runs[rows], stored.chunk, rows, series)
        if count:
            outcome = "will be computed again first" if self._dry_run else "came out the same again"
            self.notes.append(f"{counted(count, 'stored run')} {outcome}; {cause}")
        return count


def _spread(holdings: Sequence[Holding], count: int) -> list[tuple[Holding, np.ndarray]]:
    """One run from each of `count` equal stretches. Runs lie in the order of their configs, so these span them.

    A fixed stride could keep to one level of a factor. The seed is fixed, so that a refusal is repeated.
    """
    firsts = np.cumsum([0, *(len(holding.rows) for holding in holdings)])
    bounds = np.unique(np.arange(count + 1) * firsts[-1] // count)
    picks = np.random.default_rng(0).integers(bounds[:-1], bounds[1:])
    owners = np.searchsorted(firsts, picks, side="right") - 1
    return [
        (holdings[owner], holdings[owner].all_places[holdings[owner].rows[picks[owners == owner] - firsts[owner]]])
        for owner in np.unique(owners).tolist()
    ]


def _read(chosen: Sequence[tuple[Holding, np.ndarray]]) -> Iterator[tuple[Holding, StoredRuns]]:
    for holding, places in chosen:
        for first in range(0, len(places), _RUNS_AT_ONCE):
            for rows in in_pieces(places, np.arange(first, min(first + _RUNS_AT_ONCE, len(places)))):
                yield holding, runs_at(holding.source, holding.manifest, places[rows])
