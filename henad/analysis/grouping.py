"""Runs regrouped by config, in bounded memory."""

import itertools
import math
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from henad.errors import HenadError
from henad.progress import tracked

_CELLS_IN_A_GROUP = 2_000_000
_RUNS_LIKE_A_CONFIG = 2  # whose rows of statistics take as much memory
_BYTES_KEPT_IN_MEMORY = 8 << 20


def among(ids: pd.Series, sorted_ids: np.ndarray) -> np.ndarray:
    """As `isin`, without hashing millions of ids again for each chunk."""
    if not len(sorted_ids):
        return np.zeros(len(ids), bool)
    firsts = np.flatnonzero(np.diff(ids, prepend=-1))  # a run's rows lie together
    distinct = ids.to_numpy()[firsts]
    is_there = sorted_ids.take(np.searchsorted(sorted_ids, distinct), mode="clip") == distinct
    return np.repeat(is_there, np.diff(firsts, append=len(ids)))


def require_once(sorted_ids: np.ndarray) -> None:
    """A row that was pasted twice would count as two replicates."""
    if len(twice := sorted_ids[1:][np.diff(sorted_ids) == 0]):
        raise HenadError(f"run {twice[0]} appears twice in runs.csv")


def _split(rows: pd.DataFrame, groups: np.ndarray) -> Iterator[tuple[int, pd.DataFrame]]:
    """As `groupby`, without a copy of rows that are in order."""
    if (np.diff(groups) < 0).any():
        order = np.argsort(groups, kind="stable")
        rows, groups = rows.take(order), groups[order]
    for first, stop in itertools.pairwise([*np.flatnonzero(np.diff(groups, prepend=-1)), len(groups)]):
        yield int(groups[first]), rows.iloc[first:stop]


class RunsByConfig:
    """Gives, as often as asked, frames that each hold all the runs of some configs, in order of config and replicate.

    Shards and an interrupted resume scatter a config's runs, so the rows are sorted through a temporary file.
    The configs of each `scenarios` in a row stay together. `first_config` is the least id, or infinite without runs.
    """

    def __init__(
        self, chunks: Iterable[pd.DataFrame], replicates: int, empty: pd.DataFrame, scenarios: int = 1
    ) -> None:
        self.empty = empty
        self._file = tempfile.SpooledTemporaryFile(_BYTES_KEPT_IN_MEMORY)  # noqa: SIM115 (closed on exit)
        self._offsets: dict[int, list[int]] = defaultdict(list)
        self._configs_in_a_group, self.first_config = 1, math.inf
        ids = [np.empty(0, np.int64)]
        for chunk in chunks:
            self._configs_in_a_group = scenarios * max(
                1, _CELLS_IN_A_GROUP // chunk.shape[1] // (replicates + _RUNS_LIKE_A_CONFIG) // scenarios
            )
            for group, rows in _split(chunk, chunk["config_id"].to_numpy() // self._configs_in_a_group):
                self._offsets[group].append(self._file.tell())
                pickle.dump(rows, self._file, pickle.HIGHEST_PROTOCOL)
            self.first_config = min(self.first_config, chunk["config_id"].min())
            ids.append(chunk["run_id"].to_numpy(copy=True))
        self.run_ids = np.sort(np.concatenate(ids))
        require_once(self.run_ids)

    def __enter__(self) -> "RunsByConfig":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self._read, sorted(self._offsets))

    def each(self, label: str) -> Iterator[pd.DataFrame]:
        """The groups as a task, or one without rows, so that a table made from them has its columns."""
        return tracked(label, self if self._offsets else [self.empty], len(self.run_ids), len)

    def of_config(self, config_id: int) -> pd.DataFrame:
        group = config_id // self._configs_in_a_group
        if group in self._offsets:
            runs = self._read(group)
            if len(found := runs[runs["config_id"] == config_id]):
                return found
        raise HenadError(f"config {config_id} has no run in these results")

    def _read(self, group: int) -> pd.DataFrame:
        pieces = []
        for offset in self._offsets[group]:
            self._file.seek(offset)
            pieces.append(pickle.load(self._file))
        runs = pd.concat(pieces, ignore_index=True)
        config_steps, rep_steps = np.diff(runs["config_id"]), np.diff(runs["rep"])
        is_in_order = ((config_steps > 0) | (config_steps == 0) & (rep_steps > 0)).all()
        return runs if is_in_order else runs.sort_values(["config_id", "rep"], ignore_index=True)
