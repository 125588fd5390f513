"""The tables that a spec reads, which another study or a user's rule may have yet to write."""

import graphlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from henad.errors import HenadError, about
from henad.explore.models import available_models
from henad.model.base import schema_of
from henad.model.schema import Schema
from henad.plan.canonical import canonical
from henad.plan.choices import checked_choices
from henad.plan.designs import Context, check_block
from henad.plan.fits import fit_names, with_fit_params
from henad.plan.interventions import Interventions
from henad.plan.precision import check_precision
from henad.plan.reducers import protocol_of
from henad.plan.scenarios import Scenarios, require_crossable
from henad.plan.spec import Spec, inherit_interventions, read_bare_spec
from henad.plan.spec_tables import LIMIT
from henad.plan.targets import Target, targets_of
from henad.plan.upstream import MANIFEST, POSTERIOR, interventions_at, path_of
from henad.study.workflow.layout import Study


@dataclass(frozen=True)
class Sources:
    """The workflow's `studies` whose results a spec reads, and the `paths` of its other tables."""

    studies: list[str]
    paths: list[Path]

    def __bool__(self) -> bool:
        return bool(self.studies or self.paths)

    def made_by(self, is_output: Callable[[str], bool]) -> list[str]:
        """Those of the paths that a rule makes, as it spells them. For a directory it may make only the table."""
        made = []
        for path in self.paths:
            is_file = path.is_file() or path.suffix.lower() == ".csv"
            files = [path] if is_file else [path, path / POSTERIOR, path / MANIFEST]
            spellings = (spelt(file) for file in files for spelt in (os.path.relpath, os.path.abspath))
            made += list(filter(is_output, spellings))[:1]
        return made


def sources_of(spec_file: Path, studies: Mapping[Study, Path]) -> Sources:
    """`studies` has the spec file of each."""
    spec, _ = read_bare_spec(spec_file)
    names = [
        spec.draws and spec.draws.source,
        *(block.source or block.file for block in spec.block),
        *(fit.file for fit in spec.measure.fit),
    ]
    writers = {path: _writer(path, studies) for path in (path_of(name, spec_file.parent) for name in names if name)}
    if writers:
        with about(spec_file):
            _check_without_tables(_as_it_will_be(spec_file, studies))
    upstream = dict.fromkeys(study.name for study in writers.values() if study)
    return Sources(list(upstream), [path for path, study in writers.items() if not study])


def _writer(path: Path, studies: Iterable[Study]) -> Study | None:
    return next((study for study in studies if path.resolve().is_relative_to(study.results.resolve())), None)


def _as_it_will_be(spec_file: Path, studies: Mapping[Study, Path], readers: tuple[Study, ...] = ()) -> Spec:
    """The canonical spec, with the actions and changes that its sources will bring."""

    def expected_at(path: Path) -> Interventions | None:
        if (study := _writer(path, studies)) is None:
            return interventions_at(path)
        if study in readers or (path.suffix.lower() == ".csv" and path.name != POSTERIOR):
            return None
        with about(f"its source '{study.name}'"):
            source = _as_it_will_be(studies[study], studies, (*readers, study))
        return Interventions.of(source.action, source.change, source.scenario, source.run.calendar)

    spec, _ = read_bare_spec(spec_file)
    inherit_interventions(spec, spec_file.parent, expected_at)
    return canonical(spec)


def _check_without_tables(spec: Spec) -> None:
    """So that a slip in a spec is not found only after the hours that its sources take."""
    model = available_models(spec.models).named(spec.model)
    schema = with_fit_params(schema_of(model), spec.measure.fit)
    require_crossable(spec)
    schema.values(spec.set)
    outputs, targets = _outputs(spec, schema), targets_of(schema, spec.action, spec.change, spec.scenario)
    check_precision(spec, outputs)
    configs = _most_configs(spec, targets) * Scenarios(spec, targets, []).count
    checked_choices(model, spec, schema, targets, outputs, configs)


def _outputs(spec: Spec, schema: Schema) -> list[str]:
    fits = spec.measure.fit
    if any(fit.file for fit in fits):
        bare = msgspec.structs.replace(spec, measure=msgspec.structs.replace(spec.measure, fit=[]))
        return [*_outputs(bare, schema), *fit_names(fits, schema)]
    return [reducer.name for reducer in protocol_of(spec, schema).reducers]


def _most_configs(spec: Spec, targets: dict[str, Target]) -> int:
    """Checks the blocks that name no table."""
    counts = []
    for number, block in enumerate(spec.block):
        with about(f"block {number}"):
            waits = block.source or block.file
            counts.append(
                (block.count or LIMIT) if waits else check_block(block, Context(targets, list(spec.set), 0)).count
            )
    return sum(counts) or 1


def require_no_circle(sources: Mapping[str, Sources]) -> None:
    try:
        graphlib.TopologicalSorter({name: each.studies for name, each in sources.items()}).prepare()
    except graphlib.CycleError as error:
        raise HenadError(f"a study cannot wait for its own results: {' feeds '.join(error.args[1])}") from None
