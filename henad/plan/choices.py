"""How a study is to be shown, from its model's labels and its spec."""

from collections.abc import Collection, Sequence

from henad.errors import about
from henad.model.labels import declared_labels
from henad.model.schema import Schema
from henad.plan.plan import Plan
from henad.plan.report_table import Choices
from henad.plan.spec import Spec


def labels_of(model: type) -> Choices:
    labels = Choices()
    for keys in declared_labels(model):
        labels = labels.under(Choices(**keys))
    return labels


def choices_of(model: type, plan: Plan, configs: int | None = None) -> Choices | None:
    """The spec's, over the model's labels. None if neither says anything. `configs` replaces the plan's count."""
    configs = configs or plan.config_count
    return checked_choices(model, plan.spec, plan.schema, plan.targets, plan.reducer_columns, configs)


def checked_choices(
    model: type, spec: Spec, schema: Schema, columns: Collection[str], outputs: Sequence[str], configs: int
) -> Choices | None:
    """The same, for a spec that cannot be planned yet."""
    labels = labels_of(model)
    with about(f"the labels of {model.__name__}"):
        labels.check(schema, columns, outputs)
    with about("report"):
        if own := spec.report:
            own.check(schema, columns, outputs)
            scenarios = [scenario.name for scenario in spec.scenario]
            own.check_ids(scenarios, spec.search.max_evaluations if spec.search else configs)
    return None if (merged := labels.under(own)) == Choices() else merged
