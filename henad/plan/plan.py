"""A spec checked against a model: its configs and runs, computed by id."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from henad.errors import HenadError, about
from henad.model.schema import Schema
from henad.plan import hashes
from henad.plan.canonical import canonical
from henad.plan.change_ranges import require_in_range
from henad.plan.changes import base_config, require_some_ticks
from henad.plan.designs import Context, Design, check_block
from henad.plan.draws import DrawTable
from henad.plan.fits import fit_name, with_fit_params
from henad.plan.fnv import fnv1a
from henad.plan.inheritance import inherit, inherited_warnings
from henad.plan.observations import observation_counts
from henad.plan.precision import FIRST_ROUND, check_precision
from henad.plan.reducers import protocol_of
from henad.plan.runs import Configs, Runs
from henad.plan.scenarios import Scenarios, require_crossable
from henad.plan.search import check_search
from henad.plan.seeds import design_seed, run_seeds
from henad.plan.spec import Spec
from henad.plan.spec_tables import LIMIT, Block, seed_value
from henad.plan.targets import targets_of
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


class Plan:
    """Raises `HenadError` unless every run of `spec` can be tried. A search's plan has only the base config.

    Attributes:
        spec: The spec in its canonical form, with each table as strict CSV and Sobol points drawn.
        digest: The digest of a user's model.
        gpu_maths: The functions that a GPU computes otherwise than the CPU. Any of them tags the runs' keys.
        targets: The config columns by name.
        replicates: Under a precision, the most that a config can get. `run_count` and the run ids allow for those.
        draws: With them, a config's values differ from one replicate to the next.
    """

    def __init__(self, spec: Spec, schema: Schema, digest: str | None = None, gpu_maths: Iterable[str] = ()) -> None:
        self.spec = spec = canonical(spec)
        schema = with_fit_params(schema, spec.measure.fit)
        self.schema, self.digest, self.gpu_maths = schema, digest, sorted(gpu_maths)
        self.root = seed_value(spec.seeds.root)
        require_crossable(spec)
        inherit(spec, schema)
        values = schema.values(spec.set)
        self.protocol = protocol_of(spec, schema)
        self.reducer_columns = [reducer.name for reducer in self.protocol.reducers]
        check_precision(spec, self.reducer_columns)
        _require_distinct_actions(spec)
        self.targets = targets_of(schema, spec.action, spec.change, spec.scenario)
        ticks = [action.tick for action in spec.action]
        self._base = base_config(schema, values, ticks, spec.change, has_scenarios=bool(spec.scenario))
        self.search = check_search(spec, spec.search, self.targets, self.protocol) if spec.search else None
        self.designs = [self._design(number, block) for number, block in enumerate(spec.block or [Block()])]
        self.scenarios, self.draws = Scenarios(spec, self.targets, self.designs), self._draws()
        self.replicates = spec.run.precision.max_replicates if spec.run.precision else spec.run.replicates
        self._block_ends = list(itertools.accumulate(design.count * self.scenarios.count for design in self.designs))
        self.config_count = self._block_ends[-1]
        self.run_count = (spec.search.max_evaluations if spec.search else self.config_count) * self.replicates
        if self.config_count > LIMIT:
            raise HenadError(f"the sweep has {self.config_count} configs, over the limit of {LIMIT}")
        if self.run_count > LIMIT and not self.search:
            has = "may reach" if spec.run.precision else "has"
            raise HenadError(f"the sweep {has} {self.run_count} runs, over the limit of {LIMIT}")
        if sum(block.design == "sobol" for block in spec.block) > 1:
            raise HenadError("a spec can have only one Sobol block")
        for block, design in zip(spec.block, self.designs, strict=False):
            if design.name == "table":
                block.table_text = design.table_text()
        if spec.change:
            self._check_changes()
        self.schema_hash = hashes.schema_hash(schema)
        self.fingerprint = hashes.results_fingerprint(
            spec, self.schema_hash, digest, has_gpu_maths=bool(self.gpu_maths)
        )

    def _design(self, number: int, block: Block) -> Design:
        with about(f"block {number}"):
            targets = {column: target for column, target in self.targets.items() if target.array != "scenarios"}
            return check_block(block, Context(targets, list(self.spec.set), design_seed(self.root, number)))

    def _draws(self) -> DrawTable | None:
        if (draws := self.spec.draws) is None:
            return None
        with about("draws"):
            table, run = DrawTable(draws, self.targets, self.root), self.spec.run
            varied = {target: None for design in self.designs for target in design.targets}
            for target in table.columns:
                if target in varied or target.column in self.spec.set:
                    place = "varied by a block" if target in varied else "fixed under [set]"
                    raise HenadError(f"'{target.column}' is both drawn and {place}. `columns` lists those to draw")
            if run.replicates not in (1, table.count):
                raise HenadError(
                    "each draw is one replicate, with a seed of its own. Leave out `replicates`, and for as many runs"
                    f" write count = {table.count * run.replicates}, which takes rows again with new seeds"
                )
        draws.table_text, draws.columns = table.table_text(), [target.column for target in table.columns]
        run.replicates = draws.count = table.count
        return table

    @cached_property
    def plan_hash(self) -> int:
        blocks = [(design.name, design.seed) for design in self.designs]
        pieces = (
            hashes.config_bytes(self.schema.params, configs, self.scenario_names, with_blocks=True)
            for configs in self._each(1)
        )
        draws = self.draws.content() if self.draws else b""
        return fnv1a(draws, hashes.plan_hash(self.spec, self.fingerprint, blocks, self.config_count, pieces))

    @property
    def scenario_names(self) -> list[str]:
        return [scenario.name for scenario in self.spec.scenario]

    def base_configs(self, count: int) -> Configs:
        return self._base.repeated(count)

    def block_configs(self, config_ids: np.ndarray) -> Configs:
        """As their blocks have them, before any draw or scenario."""
        configs, scenarios = self.base_configs(len(config_ids)), self.scenarios.count
        configs.blocks[:] = np.searchsorted(self._block_ends, config_ids, side="right")
        numbers = np.flatnonzero(np.bincount(configs.blocks)).tolist()
        for number in numbers:
            design = self.designs[number]
            rows = slice(None) if len(numbers) == 1 else configs.blocks == number
            within_block = ((config_ids[rows] - self._block_ends[number]) // scenarios + design.count).astype(np.uint32)
            for column in design.columns:
                configs.column(column.target)[rows] = column.at(within_block)
        return configs

    def configs(self, config_ids: np.ndarray, reps: np.ndarray | None = None) -> Configs:
        """With the draws of `reps`, or else the first."""
        firsts, counts = self._stretches(config_ids)
        configs = self.block_configs(config_ids[firsts])
        configs = configs if len(firsts) == len(config_ids) else configs.repeated(counts)
        if self.draws:
            self.draws.apply(configs, np.zeros_like(config_ids) if reps is None else reps)
        if self.spec.scenario:
            self.scenarios.apply(configs, config_ids % self.scenarios.count)
        return configs

    def all_configs(self) -> Iterator[Configs]:
        """With draws, a row for each run."""
        return self._each(self._draw_count)

    @property
    def _draw_count(self) -> int:
        return self.replicates if self.draws else 1

    def _each(self, draws: int) -> Iterator[Configs]:
        count = self.config_count * draws
        firsts = range(0, count, _CONFIGS_AT_ONCE)
        for first in tracked("planning", firsts, len(firsts)):
            yield self.configs(*np.divmod(np.arange(first, min(first + _CONFIGS_AT_ONCE, count)), draws))

    def runs(self, run_ids: np.ndarray) -> Runs:
        """A sweep's runs."""
        config_ids, reps = np.divmod(run_ids, self.replicates)
        return self.configs(config_ids, reps).runs(run_ids, config_ids, reps, self.seeds(config_ids, reps))

    def identities(self, run_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The config id, block and replicate of each of a sweep's runs."""
        config_ids, reps = np.divmod(run_ids, self.replicates)
        return config_ids, np.searchsorted(self._block_ends, config_ids, side="right"), reps

    def seeds(self, config_ids: np.ndarray, reps: np.ndarray) -> np.ndarray:
        return run_seeds(self.root, self.spec.seeds.scheme, config_ids, reps)

    def run_keys(self, runs: Runs) -> np.ndarray:
        firsts, counts = self._stretches(runs.config_ids)
        configs = hashes.config_bytes(self.schema.params, runs.configs[firsts], self.scenario_names)
        return hashes.run_keys(self.fingerprint, configs, np.repeat(np.arange(len(firsts)), counts), runs.seeds)

    def _stretches(self, config_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first row and the length of each stretch of runs that have the same values."""
        is_first = np.ones(len(config_ids), np.bool_)
        if not self.draws:
            is_first[1:] = config_ids[1:] != config_ids[:-1]
        firsts = np.flatnonzero(is_first)
        return firsts, np.diff(firsts, append=len(config_ids))

    def varies(self, column: str) -> bool:
        groups = (
            self.scenarios.cells,
            self.draws.columns if self.draws else (),
            *(one.targets for one in self.designs),
        )
        return any(self.targets[column] in targets for targets in groups)

    def require_fit_values(self) -> None:
        """A fit's own parameter has no default."""
        searched = [factor.target.column for factor in self.search.space] if self.search else []
        drawn = [target.column for target in self.draws.columns] if self.draws else []
        for id in self.protocol.fit_params:
            if id in (*self.spec.set, *searched, *drawn):
                continue
            if not self.varies(id):
                raise HenadError(f"the fit's parameter '{id}' has no value. Give it one under [set], or vary it")
            if (target := self.targets[id]) in self.scenarios.cells:
                unset = [f"scenario '{each.name}'" for each in self.spec.scenario if id not in each.set]
                advice = "Give it one there, or under [set]"
            else:
                unset = [f"block {number}" for number, each in enumerate(self.designs) if target not in each.targets]
                advice = "Add it to that block too, where one value will do"
            if unset:
                raise HenadError(f"the fit's parameter '{id}' has no value in {unset[0]}. {advice}")

    def warnings(self) -> list[str]:
        last_tick, noun = self.protocol.last_tick, "run" if self.draws else "config"
        messages = inherited_warnings(self.spec)
        if self.spec.run.precision and (first := self.spec.run.replicates) < min(FIRST_ROUND, self.replicates):
            messages.append(
                f"a first round of {first} replicates may miss a rare outcome, and then stop at an interval that is"
                f" too narrow. Leave out `replicates` to start from {FIRST_ROUND}"
            )
        due = {f"action '{action.label}'": f"action.{action.label}" for action in self.spec.action}
        due |= {f"change '{each.label}'": each.columns["tick"] for each in self.spec.change if each.tick is not None}
        for name, column in due.items():
            late, latest = 0, 0
            for configs, copies in self._configs_for([column]):
                ticks = configs.column(target := self.targets[column])
                ticks = ticks[ticks != target.absent] if target.is_optional else ticks
                late, latest = late + copies * int((ticks > last_tick).sum()), max(latest, int(ticks.max(initial=0)))
            if late:
                messages.append(
                    f"{name} is due after the last tick {last_tick} in {counted(late, noun)}"
                    f" (latest tick {latest}) and will not run there"
                )
        for fit in self.spec.measure.fit:
            used, left_out = observation_counts(fit, self.spec.run)
            if left_out:
                messages.append(
                    f"{fit_name(fit, self.schema)} leaves out {left_out} of {counted(used + left_out, 'observation')},"
                    f" as outside the run from tick {self.protocol.warmup} to {last_tick}"
                )
        for index, change in enumerate(self.spec.change):
            pieces = (
                self._configs_for([change.columns["tick"], change.columns["until"]]) if change.until is not None else ()
            )
            ends_first = (
                copies * ((each.change_ends <= each.change_ticks) & np.isfinite(each.change_values))[:, index].sum()
                for each, copies in pieces
            )
            if count := int(sum(ends_first)):
                messages.append(
                    f"change '{change.label}' has its `until` at or before its `tick` in {counted(count, noun)},"
                    " and does nothing there. A `duration` moves with the tick"
                )
        return messages

    def _configs_for(self, columns: Iterable[str]) -> Iterator[tuple[Configs, int]]:
        """All configs, as far as `columns` go. Each row stands for the given number of them."""
        if any(map(self.varies, columns)):
            return ((configs, 1) for configs in self.all_configs())
        return iter([(self._base, self.config_count * self._draw_count)])

    def _check_changes(self) -> None:
        changes, last_tick = self.spec.change, self.protocol.last_tick
        searched = {factor.target.column: factor for factor in self.search.space} if self.search else {}
        timings = [[column for key, column in each.columns.items() if key != each.amount_key] for each in changes]
        for change, columns in zip(changes, timings, strict=True):
            if not any(self.varies(column) or column in searched for column in columns):
                require_some_ticks(change)
        is_open = [each.tick is None or bool(searched.keys() & own) for each, own in zip(changes, timings, strict=True)]
        if searched:
            least, most = self.base_configs(1), self.base_configs(1)
            for factor in searched.values():
                least.column(factor.target)[0], most.column(factor.target)[0] = factor.extremes
            with about("search.space"):
                return require_in_range(changes, self.schema, least, most, is_open, last_tick)
        multiplied = {change.param for change in changes if change.times is not None}
        columns = [
            *multiplied,
            *(column for each in changes if each.param in multiplied for column in each.columns.values()),
        ]
        for number, (configs, copies) in enumerate(self._configs_for(columns)):
            subject = partial(self._subject, number * _CONFIGS_AT_ONCE, copies)
            require_in_range(changes, self.schema, configs, configs, is_open, last_tick, subject)

    def _subject(self, first: int, copies: int, row: int) -> str:
        """What a message about a row of `_configs_for` begins with."""
        if copies == self.config_count * self._draw_count:
            return ""
        config_id, draw = divmod(first + row, self._draw_count)
        parts = [f"config {config_id}"] * bool(self.spec.block)
        parts += [f"scenario '{name}'" for name in self.scenario_names[config_id % self.scenarios.count :][:1]]
        return ", ".join(parts + [f"draw {draw}"] * bool(self.draws)) + ": "


def _require_distinct_actions(spec: Spec) -> None:
    names = [action.label for action in spec.action]
    for number, name in enumerate(names):
        if name in names[:number]:
            raise HenadError(f"two actions are named '{name}'; give one of them a `name`")
