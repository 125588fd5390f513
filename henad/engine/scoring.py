"""Works out each run's distances from the levels that it recorded, for whole batches, whatever computed them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from henad.engine.executor import Executor
from henad.kernels.stats import has_value
from henad.model.schema import Schema
from henad.plan.distances import Distance
from henad.plan.measure import Protocol
from henad.plan.runs import Outcomes, Runs, RunSource


def score_fits(protocol: Protocol, param_ids: Sequence[str], values: np.ndarray, outcomes: Outcomes) -> None:
    """Fills in the fits' reducers. `values[run, parameter]` has the fits' own parameters too."""
    cells = np.hstack([outcomes.levels, values])
    places = {column: place for place, column in enumerate([*protocol.level_columns, *param_ids])}
    for number, reducer in enumerate(protocol.reducers):
        if fit := protocol.fits.get(reducer.name):
            outcomes.reducers[:, number] = _distances(fit, cells[:, [places[column] for column in fit.columns]])


def _distances(fit: Distance, values: np.ndarray) -> np.ndarray:
    """`fit` is told of a stat without a value. Any other NaN, as a failed run has, leaves no distance."""
    modelled = fit.modelled(values)
    if (is_nan := np.isnan(modelled)).any():
        is_given = ~np.isnan(fit.modelled(np.where(has_value(values), 1.0, np.nan)))
        modelled[is_nan & is_given] = np.inf
    return fit.of_curves(modelled, values)


class ScoringExecutor(Executor):
    """Keeps the fits' own parameters from the `inner` executor. `schema` is the model's."""

    def __init__(self, inner: Executor, schema: Schema, protocol: Protocol) -> None:
        self._inner, self._protocol, self._width = inner, protocol, len(schema.params)
        self._param_ids = [*(param.id for param in schema.params), *protocol.fit_params]
        self.layout, self.gpu_use = inner.layout, inner.gpu_use

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        def for_the_model(first: int, stop: int) -> Runs:
            """An executor reads no `blocks`, so they can say where each run is in the source."""
            runs = source.take(first, stop)
            return replace(runs, blocks=first + np.arange(len(runs)), values=runs.values[:, : self._width].copy())

        has_own = bool(self._protocol.fit_params)
        for batch in self._inner.run(RunSource(source.count, for_the_model) if has_own else source):
            if batch:
                runs, outcomes = batch
                if has_own and len(runs):
                    runs = source.take(int(runs.blocks[0]), int(runs.blocks[-1]) + 1)[runs.blocks - runs.blocks[0]]
                outcomes = replace(outcomes, reducers=outcomes.reducers.copy())
                if len(runs):
                    score_fits(self._protocol, self._param_ids, runs.values, outcomes)
                yield runs, outcomes
            else:
                yield None

    def device(self) -> dict[str, Any]:
        return self._inner.device()

    def close(self) -> None:
        self._inner.close()
