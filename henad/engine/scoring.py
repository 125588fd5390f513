"""Works out each run's distances from the levels that it recorded, for whole batches, whatever computed them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from henad.engine.around import ExecutorAround
from henad.engine.executor import Executor
from henad.model.schema import Schema
from henad.plan.measure import Protocol
from henad.plan.runs import Outcomes, Runs, RunSource


def score_fits(protocol: Protocol, param_ids: Sequence[str], values: np.ndarray, outcomes: Outcomes) -> None:
    """Fills in the fits' reducers. `values[run, parameter]` has the fits' own parameters too."""
    cells = np.hstack([outcomes.levels, values])
    places = {column: place for place, column in enumerate([*protocol.level_columns, *param_ids])}
    for number, reducer in enumerate(protocol.reducers):
        if fit := protocol.fits.get(reducer.name):
            outcomes.reducers[:, number] = fit.of(cells[:, [places[column] for column in fit.columns]])


class ScoringExecutor(ExecutorAround):
    """`schema` is the model's."""

    def __init__(self, inner: Executor, schema: Schema, protocol: Protocol) -> None:
        super().__init__(inner)
        self._protocol = protocol
        self._param_ids = [*(param.id for param in schema.params), *protocol.fit_params]

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        for batch in self._inner.run(source):
            if batch and len(batch[0]):
                runs, outcomes = batch[0], replace(batch[1], reducers=batch[1].reducers.copy())
                score_fits(self._protocol, self._param_ids, runs.values, outcomes)
                yield runs, outcomes
            else:
                yield batch
