"""A spec checked against a model: its configs and runs, computed by id."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from henad.errors import HenadError, about
from henad.model.schema import Schema
from henad.plan import hashes
from henad.plan.canonical import canonical
from henad.plan.designs import Context, Design, check_block
from henad.plan.levels import Target, targets_of
from henad.plan.reducers import protocol_of
from henad.plan.runs import Runs
from henad.plan.search import check_search
from henad.plan.seeds import design_seed, run_seeds
from henad.plan.spec import Spec
from henad.plan.spec_tables import LIMIT, Block, seed_value
from henad.progress import tracked
from henad.text import counted

_CONFIGS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Shard:
    """The runs whose id leaves the remainder `index` when divided by `count`."""

    index: int = 0
    count: int = 1

    @staticmethod
    def checked(index: int, count: int) -> "Shard":
        if not 0 <= index < count:
            raise HenadError(f"there is no shard {index}/{count}: shards count from 0 to one less than their number")
        return Shard(index, count)

    def size(self, runs: int) -> int:
        return len(range(self.index, runs, self.count))

    def run_ids(self, positions: np.ndarray) -> np.ndarray:
        return self.index + positions.astype(np.int64) * min(self.count, LIMIT)

    def holds(self, run_ids: np.ndarray) -> np.ndarray:
        held: np.ndarray = run_ids % min(self.count, LIMIT) == self.index
        return held

    def positions(self, run_ids: np.ndarray) -> np.ndarray:
        return run_ids // min(self.count, LIMIT)

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


@dataclass(frozen=True)
class Configs:
    blocks: np.ndarray
    values: np.ndarray
    action_ticks: np.ndarray

    def column(self, target: Target) -> np.ndarray:
        """A view, which can be assigned to."""
        return (self.values if target.param else self.action_ticks)[:, target.index]


class Plan:
    """Raises `HenadError` unless every run of `spec` can be tried. A search's plan has only the base config.

    Attributes:
        spec: The spec in its canonical form, with each table as strict CSV and Sobol points drawn.
        digest: The digest of a user's model.
        gpu_maths: The functions that a GPU computes otherwise than the CPU. Any of them tags the runs' keys.
        targets: The config columns by name.
    """

    def __init__(self, spec: Spec, schema: Schema, digest: str | None = None, gpu_maths: Iterable[str] = ()) -> None:
        self.spec = spec = canonical(spec)
        self.schema, self.digest, self.gpu_maths = schema, digest, sorted(gpu_maths)
        self.root, self.replicates = seed_value(spec.seeds.root), spec.run.replicates
        self._base_values = schema.values(spec.set)
        self.protocol = protocol_of(spec, schema)
        self.reducer_columns = [reducer.name for reducer in self.protocol.reducers]
        self.targets = targets_of(schema, _action_names(spec))
        self.search = check_search(spec, spec.search, self.targets, self.protocol) if spec.search else None
        self.designs = [self._design(number, block) for number, block in enumerate(spec.block or [Block()])]
        self._block_ends = list(itertools.accumulate(design.count for design in self.designs))
        self.config_count = self._block_ends[-1]
        self.run_count = (spec.search.max_evaluations if spec.search else self.config_count) * self.replicates
        if self.config_count > LIMIT:
            raise HenadError(f"the sweep has {self.config_count} configs, over the limit of {LIMIT}")
        if self.run_count > LIMIT and not self.search:
            raise HenadError(f"the sweep has {self.run_count} runs, over the limit of {LIMIT}")
        if sum(block.design == "sobol" for block in spec.block) > 1:
            raise HenadError("a spec can have only one Sobol block")
        for block, design in zip(spec.block, self.designs, strict=False):
            if design.name == "table":
                block.table_text = design.table_text()
        self.schema_hash = hashes.schema_hash(schema)
        self.fingerprint = hashes.results_fingerprint(
            spec, self.schema_hash, digest, has_gpu_maths=bool(self.gpu_maths)
        )

    def _design(self, number: int, block: Block) -> Design:
        with about(f"block {number}"):
            return check_block(block, Context(self.targets, list(self.spec.set), design_seed(self.root, number)))

    @cached_property
    def plan_hash(self) -> int:
        blocks = [(design.name, design.seed) for design in self.designs]
        pieces = (
            hashes.config_bytes(self.schema.params, configs.values, configs.action_ticks, configs.blocks)
            for configs in self.all_configs()
        )
        return hashes.plan_hash(self.spec, self.fingerprint, blocks, self.config_count, pieces)

    def base_configs(self, count: int) -> Configs:
        ticks = np.array([action.tick for action in self.spec.action], np.uint64)
        return Configs(np.zeros(count, np.int64), np.tile(self._base_values, (count, 1)), np.tile(ticks, (count, 1)))

    def configs(self, config_ids: np.ndarray) -> Configs:
        configs = self.base_configs(len(config_ids))
        configs.blocks[:] = np.searchsorted(self._block_ends, config_ids, side="right")
        numbers = np.flatnonzero(np.bincount(configs.blocks)).tolist()
        for number in numbers:
            design = self.designs[number]
            rows = slice(None) if len(numbers) == 1 else configs.blocks == number
            within_block = (config_ids[rows] - (self._block_ends[number] - design.count)).astype(np.uint32)
            for column in design.columns:
                configs.column(column.target)[rows] = column.at(within_block)
        return configs

    def all_configs(self) -> Iterator[Configs]:
        firsts = range(0, self.config_count, _CONFIGS_AT_ONCE)
        for first in tracked("planning", firsts, len(firsts)):
            yield self.configs(np.arange(first, min(first + _CONFIGS_AT_ONCE, self.config_count)))

    def runs(self, run_ids: np.ndarray) -> Runs:
        """A sweep's runs."""
        config_ids, reps = np.divmod(run_ids, self.replicates)
        configs, seeds = self.configs(config_ids), self.seeds(config_ids, reps)
        return Runs(run_ids, config_ids, configs.blocks, reps, seeds, configs.values, configs.action_ticks)

    def identities(self, run_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The config id, block and replicate of each of a sweep's runs."""
        config_ids, reps = np.divmod(run_ids, self.replicates)
        return config_ids, np.searchsorted(self._block_ends, config_ids, side="right"), reps

    def seeds(self, config_ids: np.ndarray, reps: np.ndarray) -> np.ndarray:
        return run_seeds(self.root, self.spec.seeds.scheme, config_ids, reps)

    def run_keys(self, runs: Runs) -> np.ndarray:
        _, firsts, config_of_run = np.unique(runs.config_ids, return_index=True, return_inverse=True)
        configs = hashes.config_bytes(self.schema.params, runs.values[firsts], runs.action_ticks[firsts])
        return hashes.run_keys(self.fingerprint, configs, config_of_run, runs.seeds)

    def varies(self, column: str) -> bool:
        return any(self.targets[column] in design.targets for design in self.designs)

    def warnings(self) -> list[str]:
        last_tick, messages = self.protocol.last_tick, []
        for action in self.spec.action:
            target = self.targets[f"action.{action.label}"]
            late, latest = (self.config_count if action.tick > last_tick else 0), action.tick
            if self.varies(target.column):
                pieces = (configs.column(target) for configs in self.all_configs())
                counts, maxima = zip(
                    *((int((ticks > last_tick).sum()), int(ticks.max())) for ticks in pieces), strict=True
                )
                late, latest = sum(counts), max(maxima)
            if late:
                messages.append(
                    f"action '{action.label}' is due after the last tick {last_tick} in {counted(late, 'config')}"
                    f" (latest tick {latest}) and will not run there"
                )
        return messages


def _action_names(spec: Spec) -> list[str]:
    names = [action.label for action in spec.action]
    for number, name in enumerate(names):
        if name in names[:number]:
            raise HenadError(f"two actions are named '{name}'; give one of them a `name`")
    return names
