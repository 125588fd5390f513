"""How a study is to be shown, from its model's labels and its spec."""

from henad.errors import about
from henad.model.labels import declared_labels
from henad.plan.plan import Plan
from henad.plan.report_table import Choices


def labels_of(model: type) -> Choices:
    labels = Choices()
    for keys in declared_labels(model):
        labels = labels.under(Choices(**keys))
    return labels


def choices_of(model: type, plan: Plan, configs: int | None = None) -> Choices | None:
    """The spec's, over the model's labels. None if neither says anything. `configs` replaces the plan's count."""
    labels = labels_of(model)
    with about(f"the labels of {model.__name__}"):
        labels.check(plan.schema, plan.targets, plan.reducer_columns)
    with about("report"):
        if own := plan.spec.report:
            own.check(plan.schema, plan.targets, plan.reducer_columns)
            search = plan.spec.search
            own.check_ids(plan.scenario_names, search.max_evaluations if search else configs or plan.config_count)
    return None if (merged := labels.under(own)) == Choices() else merged
