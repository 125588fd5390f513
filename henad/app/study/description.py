"""What the form needs to know of a model. It runs the model's code, so only a child process asks."""

import contextlib
from pathlib import Path

from henad.app.study.messages import Described, DryRun
from henad.errors import HenadError
from henad.explore.models import available_models
from henad.loading.identity import data_files, model_sources
from henad.loading.sets import ModelSet
from henad.model.base import Model, schema_of
from henad.plan.canonical import canonical
from henad.plan.fits import with_fit_params
from henad.plan.reducers import protocol_of
from henad.plan.spec import Spec, read_spec


def described(order: DryRun, models: ModelSet) -> Described:
    if order.model not in models:
        others = list(available_models())
        return Described(models=list(models), own_models=[id for id in models if id not in others])
    schema = schema_of(models[order.model])
    tables, protocol = schema.tables, protocol_of(Spec(model=order.model), schema)
    with contextlib.suppress(HenadError):  # the dry run tells of it
        spec = canonical(read_spec(order.study.path, order.study.text)[0])
        schema = with_fit_params(schema, spec.measure.fit)
        protocol = protocol_of(spec, schema)
    agents = [table for table in tables if table.kind == "agents"]
    return Described(
        models=list(models),
        schema=schema.describe(),
        outputs=[reducer.name for reducer in protocol.reducers],
        fits=list(protocol.fits),
        logs=[table.name for table in tables if table.kind == "logs"],
        agents=[
            name for table in agents for name in (table.name, *(f"{table.name}.{each.name}" for each in table.columns))
        ],
    )


def files_of(model: type[Model]) -> list[Path]:
    """Its modules and its data."""
    if not (sources := model_sources(model)) or not model._snapshot_:
        return []
    return [*(model._snapshot_.root / name for name in sources.files), *(file.path for file in data_files(model))]
