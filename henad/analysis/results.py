"""A result directory as typed frames. Only its manifest and tables are read: no code that it names is run."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from henad.analysis import scenarios, statistics
from henad.analysis.cell_value import results_html
from henad.analysis.grouping import RunsByConfig, among, require_once
from henad.analysis.recorded import RecordedTables
from henad.analysis.tables import Tables, typed_column
from henad.errors import HenadError
from henad.plan.plan import Plan, Shard
from henad.plan.reducers import protocol_of
from henad.plan.spec_tables import LIMIT
from henad.store import files
from henad.store.manifest import Manifest, read_manifest
from henad.store.precision_table import precision_columns
from henad.store.rounds import Rounds
from henad.store.table_hashes import edited_tables, has_hashes

Directory = str | os.PathLike[str]
_NOT_ANALYSED = ["run_key", "population", "build_ms", "steps_per_s"]


class Results:
    """A study's results. Each frame is read when it is first used.

    Attributes:
        directories: One directory, or those of several shards in order.
        manifest: The first directory's.
        config_columns: The frames' columns for the scenario, the parameters, and the numbers of actions and changes.
        outputs: The reducer columns.
    """

    def __init__(self, directories: Sequence[Directory]) -> None:
        found = [(Path(directory), read_manifest(Path(directory))) for directory in directories]
        _check_shards(found)
        found.sort(key=lambda shard: shard[1].shard.index)
        self.directories = [directory for directory, _ in found]
        self.manifests = [manifest for _, manifest in found]
        self.manifest = self.manifests[0]
        self.schema, self.spec = self.manifest.schema(), self.manifest.full_spec()
        self.protocol = protocol_of(self.spec, self.schema)
        self._tables = [Tables(manifest) for manifest in self.manifests]
        # Shards that were begun by different versions may differ in their level columns.
        self.tables = max(self._tables, key=lambda tables: len(tables.columns[files.RUNS]))
        self.config_columns = list(self.tables.config_names.values())
        self.outputs = self.manifest.columns.reducers

    def __repr__(self) -> str:
        state = "complete" if self.complete else "unfinished"
        return f"<{state} {self.manifest.mode} of {self.schema.id} in {', '.join(map(str, self.directories))}>"

    def _repr_html_(self) -> str:
        return results_html(self)

    @property
    def complete(self) -> bool:
        """Whether every shard is here, and has finished."""
        finished = all(manifest.status == "complete" for manifest in self.manifests)
        return finished and len(self.manifests) == self.manifest.shard.count

    @cached_property
    def edited(self) -> list[Path]:
        """Each `runs.csv` and `series.csv` that has changed since its study finished."""
        shards = zip(self.directories, self.manifests, strict=True)
        return [path / name for path, manifest in shards for name in edited_tables(path, manifest, parquet=False)]

    @property
    def baseline(self) -> int | None:
        """The config that the spec's `[report]` names as such."""
        return self.manifest.choices.baseline_id([scenario.name for scenario in self.spec.scenario])

    @property
    def common_seeds(self) -> bool:
        return self.manifest.seeds.scheme == "common"

    @cached_property
    def runs(self) -> pd.DataFrame:
        runs = self._whole(files.RUNS, self.chunks(files.RUNS)).sort_values("run_id", ignore_index=True)
        require_once(runs["run_id"].to_numpy())
        return runs

    @cached_property
    def series(self) -> pd.DataFrame:
        series = self._whole(files.SERIES, self.series_chunks(self.runs["run_id"].to_numpy()))
        if self.spec.run.start_date and "date" not in series:
            series.insert(series.columns.tolist().index("tick") + 1, "date", self.dates(series["tick"]))
        return series.sort_values("run_id", kind="stable", ignore_index=True)

    def dates(self, ticks: pd.Series) -> pd.Series:
        """The date of each tick, as of a column such as `Infected:argmax`. The spec needs a `start_date`."""
        if not (calendar := self.spec.run.calendar):
            raise HenadError("the study has no start_date under [run]")
        times = {tick: calendar.time_of(int(tick)) for tick in ticks.dropna().unique()}
        return ticks.map(times).astype("datetime64[s]")

    @cached_property
    def logs(self) -> RecordedTables:
        """By name, a frame for each log that the study asked for."""
        return RecordedTables("logs", self.manifest.recorded, self.directories, self._runs_and_directories)

    @cached_property
    def agents(self) -> RecordedTables:
        """By kind, a frame with the agents' fields that the study asked for."""
        return RecordedTables("agents", self.manifest.recorded, self.directories, self._runs_and_directories)

    def _runs_and_directories(self) -> tuple[pd.DataFrame, np.ndarray]:
        shards = self.manifest.shard_numbers(self.runs["run_id"].to_numpy()) % min(self.manifest.shard.count, LIMIT)
        return self.runs, np.searchsorted([manifest.shard.index for manifest in self.manifests], shards)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Computed from the runs, since an unfinished directory has no `summary.csv`."""
        with self.by_config() as groups:
            return pd.concat(map(self.summary_of, groups.each("summarizing")), ignore_index=True)

    def summary_of(self, runs: pd.DataFrame) -> pd.DataFrame:
        """The rows of `summary` for the configs of which `runs` has every run."""
        columns = [self.tables.config_names[column] for column in self.manifest.summary_config_columns()]
        return statistics.summary(runs, columns, self.outputs, self.protocol.windows)

    @cached_property
    def plan(self) -> Plan:
        return self.manifest.replan()

    @cached_property
    def rounds(self) -> Rounds:
        """Judged from the runs, so that it also serves shards and an unfinished study."""
        if (precision := self.spec.run.precision) is None:
            raise HenadError(f"'{self.directories[0]}' holds a study without a precision")
        rounds = Rounds(self.plan, Shard())
        catalog = rounds.new_catalog()
        for runs in self.chunks(files.RUNS):
            ids = (runs["config_id"] * self.plan.replicates + runs["rep"]).to_numpy()
            catalog.origins[ids], catalog.status[ids] = 1, runs["status"].cat.codes
            catalog.values[ids] = runs[precision.column]
        rounds.advance(catalog)
        return rounds

    @cached_property
    def precision(self) -> pd.DataFrame:
        """A row for each config: its replicates, its interval, and whether that is as narrow as was asked."""
        ids, names = self.rounds.config_ids, self.tables.config_names
        configs = self.plan.configs(ids)
        cells = {names[name]: typed_column(each, configs.column(each)) for name, each in self.plan.targets.items()}
        return pd.DataFrame({"config_id": ids, **cells, **precision_columns(self.rounds)})

    @cached_property
    def scenarios(self) -> pd.DataFrame:
        """A row for each config and output, which compares it with the baseline and ranks it among all."""
        if not self.spec.scenario:
            raise HenadError(f"'{self.directories[0]}' holds a study without scenarios")
        with self.by_config() as groups:
            return pd.concat(map(self.scenarios_of, groups.each("comparing the scenarios")), ignore_index=True)

    def scenarios_of(self, runs: pd.DataFrame, baseline: int | None = None) -> pd.DataFrame:
        """The rows of `scenarios` for a frame of `by_config`, against the scenario of the config `baseline`."""
        count, baseline = len(self.spec.scenario), (self.baseline or 0) if baseline is None else baseline
        table = scenarios.compare(runs, self.outputs, count, baseline % count, self.protocol.windows)
        configs = self.plan.block_configs(table["config_id"].to_numpy())
        varied = dict.fromkeys(target for design in self.plan.designs for target in design.targets)
        for place, target in enumerate(varied, 1):
            name = self.tables.config_names[target.column]
            table.insert(
                place, f"param.{name}" if name in table else name, typed_column(target, configs.column(target))
            )
        return self.named(table)

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """With each scenario's name after its `config_id`."""
        if names := [scenario.name for scenario in self.spec.scenario]:
            places = table["config_id"].to_numpy(np.int64) % len(names)
            table.insert(1, self.config_columns[0], pd.Categorical.from_codes(places, names))
        return table

    @cached_property
    def draws(self) -> pd.DataFrame:
        """Each draw's `rep`, its `seed`, the `row` of the table that it took, counted from 0, and its values."""
        if (draws := self.plan.draws) is None:
            raise HenadError(f"'{self.directories[0]}' holds a study without draws")
        reps = np.arange(self.plan.replicates)
        rows, names = draws.rows_of(reps), self.tables.config_names
        table = pd.DataFrame({"rep": reps, "seed": self.plan.seeds(0 * reps, reps), "row": rows})
        for target, values in draws.columns.items():
            name = names[target.column]
            table[f"param.{name}" if name in table else name] = typed_column(target, values[rows])
        return table

    @cached_property
    def evaluations(self) -> pd.DataFrame:
        return self._search_table(files.EVALUATIONS)

    @cached_property
    def batches(self) -> pd.DataFrame:
        return self._search_table(files.BATCHES)

    @cached_property
    def generations(self) -> pd.DataFrame:
        return self._search_table(files.GENERATIONS)

    @cached_property
    def best(self) -> pd.DataFrame:
        return self._search_table(files.BEST)

    @cached_property
    def archive(self) -> pd.DataFrame:
        return self._search_table(files.ARCHIVE)

    @cached_property
    def front(self) -> pd.DataFrame:
        return self._search_table(files.FRONT)

    @cached_property
    def particles(self) -> pd.DataFrame:
        return self._search_table(files.PARTICLES)

    @cached_property
    def posterior(self) -> pd.DataFrame:
        return self._search_table(files.POSTERIOR)

    @cached_property
    def confirmation(self) -> pd.DataFrame:
        """The leaders' scores on new seeds. Empty until `henad confirm` has run."""
        return self._search_table(files.CONFIRMED_LEADERS)

    def chunks(self, table: str, skim_for: np.ndarray | None = None) -> Iterator[pd.DataFrame]:
        """The rows of the file `table`, a few megabytes at a time, shard after shard."""
        for directory, tables in zip(self.directories, self._tables, strict=True):
            for chunk in tables.read(directory, table, skim_for):
                is_whole = tables.columns[table] == self.tables.columns[table]
                yield chunk if is_whole else chunk.reindex(columns=self.tables.empty(table).columns)

    def series_chunks(self, run_ids: np.ndarray, *, skim: bool = False) -> Iterator[pd.DataFrame]:
        """The series rows of these runs, whose ids must be in order. To `skim` is quicker if they are a few of many."""
        # Only the hashes can vouch for rows that are not parsed.
        if skim and len(run_ids) and all(map(has_hashes, self.manifests)) and not self.edited:
            is_missed = np.ones(len(run_ids), bool)
            for chunk in self.chunks(files.SERIES, run_ids):
                yield (rows := chunk[among(chunk["run_id"], run_ids)])
                is_missed[np.searchsorted(run_ids, rows["run_id"].unique())] = False
            run_ids = run_ids[is_missed]
        for chunk in self.chunks(files.SERIES) if len(run_ids) else ():
            is_wanted = among(chunk["run_id"], run_ids)
            yield chunk if is_wanted.all() else chunk[is_wanted]

    def by_config(self, chunks: Iterable[pd.DataFrame] | None = None) -> RunsByConfig:
        """The runs, or `chunks` of them, regrouped for statistics."""
        chunks = self.chunks(files.RUNS) if chunks is None else chunks
        slim = (chunk.drop(columns=_NOT_ANALYSED) for chunk in chunks)
        empty = self.tables.empty(files.RUNS)
        return RunsByConfig(slim, self.manifest.plan.replicates, empty, len(self.spec.scenario) or 1)

    def _search_table(self, table: str) -> pd.DataFrame:
        if table not in self.tables.columns:
            kind = f"{self.spec.search.algorithm} search" if self.spec.search else "sweep"
            raise HenadError(f"'{self.directories[0]}' holds a {kind}, which has no {table}")
        return self._whole(table, self.chunks(table))

    def _whole(self, table: str, chunks: Iterable[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat([self.tables.empty(table), *chunks], ignore_index=True)


def load(directory: Directory | Iterable[Directory], *more: Directory) -> Results:
    return Results(directories_of(directory, *more))


def directories_of(directory: Directory | Iterable[Directory], *more: Directory) -> list[Path]:
    """A folder that only holds the shards' directories stands for all of them."""
    given = [directory] if isinstance(directory, str | os.PathLike) else list(directory)
    if not given:
        raise HenadError("no result directory was given")
    return [shard for path in (*given, *more) for shard in _shards_in(Path(path))]


def _shards_in(path: Path) -> list[Path]:
    if (path / files.MANIFEST).exists():
        return [path]
    return sorted(manifest.parent for manifest in path.glob(f"*/{files.MANIFEST}")) or [path]


def _check_shards(found: Sequence[tuple[Path, Manifest]]) -> None:
    (first, reference), holders = found[0], dict[int, Path]()
    for directory, manifest in found:
        for what, same in {
            "plan": manifest.plan.plan_hash == reference.plan.plan_hash and manifest.search == reference.search,
            "replicate count": manifest.plan.replicates == reference.plan.replicates,
            "precision": manifest.precision == reference.precision,
            "shard count": manifest.shard.count == reference.shard.count,
        }.items():
            if not same:
                raise HenadError(
                    f"'{first}' and '{directory}' are not shards of one sweep: they differ in their {what}"
                )
        if manifest.shard.index in holders:
            raise HenadError(f"'{holders[manifest.shard.index]}' and '{directory}' both hold shard {manifest.shard}")
        holders[manifest.shard.index] = directory
