"""A study that takes its draws or a design from another runs the model as that one had it."""

import contextlib
import csv
import io

from henad.errors import HenadError, about
from henad.model.params import value_text
from henad.model.schema import Schema
from henad.plan.calendar import Calendar, calendar_of, shifts
from henad.plan.design_table import read_design_table
from henad.plan.draws import DrawTable
from henad.plan.fits import with_fit_params
from henad.plan.scenario_tables import Draws, title_of
from henad.plan.spec import Spec
from henad.plan.spec_tables import Block, Inherited, Value
from henad.plan.targets import Target, targets_of
from henad.text import csv_line


def inherited_warnings(spec: Spec) -> list[str]:
    return list(dict.fromkeys(warning for _, each in _heirs(spec) for warning in each.warnings))


def inherit(spec: Spec, schema: Schema) -> None:
    """Gives a canonical spec the fixed values of the studies that it reads, where it has none of its own."""
    heirs, schema = _heirs(spec), with_fit_params(schema, spec.measure.fit)
    _drop_interventions_of_other_models(spec, schema)
    # Another model may lack a parameter, and another fit one of its own.
    if ids := [param.id for param in schema.params if any(param.id in each.set for _, each in heirs)]:
        targets = targets_of(schema, spec.action, spec.change, spec.scenario)
        varied, drawn = _varied(spec, targets), _drawn(spec, targets)
        for id in (id for id in ids if id not in drawn):
            _carry_over(spec, schema, id, [block for block, own in varied if id not in own])
    titles = [title_of(each) for group in (spec.action, spec.change) for each in group]
    for heir, inherited in heirs:
        source = "The posterior was fitted" if isinstance(heir, Draws) else "The design comes from a study"
        unlike = [f"{title}, which this model cannot take" for title in inherited.interventions if title not in titles]
        calendar = calendar_of(inherited.start_date, inherited.tick_length)
        if calendar and spec.run.calendar not in (None, calendar):
            _require_no_ticks(heir, calendar, spec.run.calendar)
            unlike.append(f"{calendar}, but this study has {spec.run.calendar}")
        warnings = inherited.warnings + [f"{source} with {text}." for text in unlike]
        heir.inherited = Inherited(warnings=warnings) if warnings else None


def _drop_interventions_of_other_models(spec: Spec, schema: Schema) -> None:
    inherited = {title for _, each in _heirs(spec) for title in each.interventions}
    actions, params = {each.id for each in schema.actions}, {each.id for each in schema.params}
    dropped = inherited & {
        *(title_of(each) for each in spec.action if each.id not in actions),
        *(title_of(each) for each in spec.change if each.param not in params),
    }
    spec.action = [each for each in spec.action if title_of(each) not in dropped]
    spec.change = [each for each in spec.change if title_of(each) not in dropped]
    for scenario in spec.scenario:
        scenario.without = [title for title in scenario.without if title not in dropped]


def _require_no_ticks(heir: Block | Draws, there: Calendar, here: Calendar | None) -> None:
    for column in heir.columns or next(csv.reader(io.StringIO(heir.table_text or "")), []):
        if shifts(column, there, here):
            raise HenadError(
                f"the study that `from` names has {there}, but this one has {here}, so its column '{column}' would"
                " stand for other dates. Use the same start_date and tick_length, or leave it out of `columns`"
            )


def _heirs(spec: Spec) -> list[tuple[Block | Draws, Inherited]]:
    return [(each, each.inherited) for each in [*spec.block, spec.draws] if each and each.inherited]


def _varied(spec: Spec, targets: dict[str, Target]) -> list[tuple[Block, list[str]]]:
    found = []
    for number, block in enumerate(spec.block):
        with about(f"block {number}"), about("design table"):
            table = read_design_table(block.table_text, targets) if block.table_text else []
        found.append((block, [*(each.column for each in block.factors), *(each.target.column for each in table)]))
    return found


def _drawn(spec: Spec, targets: dict[str, Target]) -> list[str]:
    with about("draws"):
        return [target.column for target in DrawTable(spec.draws, targets, 0).columns] if spec.draws else []


def _carry_over(spec: Spec, schema: Schema, id: str, unvaried: list[Block]) -> None:
    """Under `[set]` if it suits every block, or else as a column of the designs that it came with."""
    param = next(param for param in schema.params if param.id == id)

    def text_in(values: dict[str, Value]) -> str:
        return param.text(schema.parse(id, values[id]) if id in values else param.default)

    theirs = [inherited.set for _, inherited in _heirs(spec)]
    if id not in spec.set:
        with about("the [set] of the study that `from` names"):
            is_agreed = len(set(map(text_in, theirs))) == 1
        if is_agreed and len(unvaried) == len(spec.block):
            spec.set[id] = next(values[id] for values in theirs if id in values)
    in_blocks = []
    for block in unvaried:
        values = (block.inherited.set if block.inherited else {}) | spec.set
        in_blocks.append(text_in(values))
        if id in values and id not in spec.set:
            block.table_text = _with_column(block.table_text or "", id, in_blocks[-1])
    if spec.draws and (fitted := spec.draws.inherited) and id in fitted.set:
        there = value_text(fitted.set[id])
        with contextlib.suppress(HenadError):  # another model's
            there = text_in(fitted.set)
        for here in dict.fromkeys(in_blocks if spec.block else [text_in(spec.set)]):
            if here != there:
                fitted.warnings.append(f"The posterior was fitted with {id} = {there}, but here it is {here}.")


def _with_column(table: str, name: str, cell: str) -> str:
    header, *rows = csv.reader(io.StringIO(table))
    return csv_line([*header, name]) + "".join(csv_line([*row, cell]) for row in rows)
