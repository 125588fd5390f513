"""A study as its files describe it now. Reading it draws no design and loads no compiler."""

import dataclasses
import hashlib
from pathlib import Path

import msgspec
import numpy as np

from henad.errors import about
from henad.explore.models import available_models
from henad.explore.workload import build_for
from henad.loading.identity import model_digest
from henad.model.base import schema_of
from henad.model.schema import Backend
from henad.plan.canonical import canonical
from henad.plan.choices import choices_of
from henad.plan.design_table import read_design_table
from henad.plan.designs import Context, check_block
from henad.plan.hashes import results_fingerprint
from henad.plan.inheritance import inherit
from henad.plan.levels import Varied, check_factors
from henad.plan.plan import Plan
from henad.plan.spec import read_spec
from henad.plan.spec_tables import Execution
from henad.study.workflow.layout import PRECISION, SEARCH, UNCONFIRMED, Study, Version
from henad.study.workflow.sizing import Size, round_runs, shares_starts, size_of
from henad.text import hex_text

_KEY_DIGITS = 12
# Any other key of a spec counts only where it is used, so that a new one leaves older studies their keys.
_ALWAYS_KEYED = ("models", "set", "action", "block")
_ALWAYS_KEYED_MEASURES = ("series_every", "default_reducers", "reducers", "fit")


class LiveStudy:
    """Raises `HenadError` if the spec or its model cannot be used. `device` overrides the spec's.

    Attributes:
        key: Changes with whatever can change a result: not with comments, paths or the limits of `[execution]`.
            Only the compiler knows whether a rule's device can, so that always counts.
        choices: How it is to be shown, which `key` and `spec` leave out.
        fingerprints: Those that its results can have. On a GPU the second is that of a rule which is not exact.
    """

    def __init__(self, path: Path, study: Study | None = None, device: Backend | None = None) -> None:
        spec, _ = read_spec(path)
        spec.execution.device = device or spec.execution.device
        with about(path):
            self.spec = canonical(spec)
            self.model = available_models(spec.models).named(spec.model)
            self.device = build_for(self.model, spec).device
            inherit(self.spec, schema_of(self.model))
            # Without its blocks, a plan has no Sobol points to draw.
            bare = self.spec if spec.search else msgspec.structs.replace(self.spec, block=[])
            plan = Plan(bare, schema_of(self.model), model_digest(self.model))
            self.spec.draws = plan.spec.draws  # in one spelling, however its table was saved
            configs = self._check_blocks(plan)
            self.size = self._size(plan, configs)
            self.choices, self.spec.report = choices_of(self.model, plan, configs * plan.scenarios.count), None
        is_rule_on_gpu = self.device != self.model._backend_
        tagged = results_fingerprint(plan.spec, plan.schema_hash, plan.digest, has_gpu_maths=True)
        self.fingerprints = [hex_text(plan.fingerprint), *[hex_text(tagged)] * is_rule_on_gpu]
        if study and spec.measure.fit and spec.search and spec.search.objective and not spec.search.objective.aggregate:
            self._keep_stored_aggregate(study)
        self.key = self._key()

    def _key(self) -> str:
        settings = msgspec.structs.replace(self.spec, models=[], execution=Execution()).to_dict()
        for table, keys in ((settings, _ALWAYS_KEYED), (settings["measure"], _ALWAYS_KEYED_MEASURES)):
            for key in [key for key, value in table.items() if not value and key not in keys]:
                del table[key]
        identity = msgspec.json.encode([*self.fingerprints, settings], order="sorted")
        return hashlib.sha256(identity).hexdigest()[:_KEY_DIGITS]

    def _keep_stored_aggregate(self, study: Study) -> None:
        """As in a resume, a spec that leaves out a fit's aggregate goes on with the search that the study has."""
        assert self.spec.search and self.spec.search.objective
        objective, stored = (
            self.spec.search.objective,
            {one.version.key for one in (study.published(), *study.folders()) if one},
        )
        if self._key() not in stored:
            default, objective.aggregate = objective.aggregate, "median"
            if self._key() not in stored:
                objective.aggregate = default

    def version(self, shards: int, repeat: int = 0) -> Version:
        search, gpu = self.spec.search, self.device == "gpu"
        if not (search or self.spec.run.precision):
            return Version(self.key, str(shards), gpu, repeat)
        kind = PRECISION if search is None else search.algorithm if search.algorithm in UNCONFIRMED else SEARCH
        return Version(self.key, kind, gpu, repeat, shards)

    def shards(self, asked: int | None, threads: int | None) -> int:
        """A search is spread only on request, since each of its batches then waits for jobs of its own."""
        size = self.size.of_round()
        return min(asked or (1 if self.spec.search else size.shards(threads or size.threads)), size.runs)

    def _check_blocks(self, plan: Plan) -> int:
        """Returns their configs. A design table gets one spelling, however it was saved."""
        configs = 0
        for number, block in enumerate(self.spec.block):
            with about(f"block {number}"):
                design = check_block(block, Context(plan.targets, list(self.spec.set), 0))
            configs += design.count
            if block.table_text is not None:
                block.table_text = design.table_text()
        return configs

    def _size(self, plan: Plan, configs: int) -> Size:
        factors: list[Varied] = list(plan.search.space) if plan.search else []
        for block in self.spec.block:
            if block.table_text is None:
                factors += check_factors(block.factors, plan.targets, (), sampled=block.samples is not None)
            else:
                factors += read_design_table(block.table_text, plan.targets)
        base = plan.base_configs(1)
        largest = {id: float(base.column(plan.targets[id])[0]) for id in self.model.size_params}
        varied = [factor for factor in factors if factor.target.column in largest]
        for id in {factor.target.column for factor in varied}:
            levels = (factor.decode(np.linspace(0, 1, 4096)) for factor in varied if factor.target.column == id)
            largest[id] = max(float(values.max()) for values in levels)
        for id in largest:
            target, drawn = plan.targets[id], plan.draws.columns if plan.draws else {}
            is_set, values = plan.scenarios.cells.get(target, (np.zeros(0, bool), np.zeros(0)))
            largest[id] = float(np.max([largest[id], *values[is_set], *drawn.get(target, ())]))
        runs = configs * plan.scenarios.count * plan.replicates or plan.run_count
        gpu, columns = self.device == "gpu", (factor.target.column for factor in factors)
        size = size_of(self.model, runs, plan.replicates, plan.protocol.last_tick, largest, gpu=gpu)
        shares = shares_starts(self.model, self.spec, columns, gpu=gpu)
        return dataclasses.replace(size, shares_starts=shares, round_runs=round_runs(plan, runs))
