"""The observations of a fit, and the distance of whole arrays of curves from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from henad.plan.likelihoods import DISTANCE_KINDS, DistanceKind, Expected

# By parameter id, an array that broadcasts to `[..., observation]`.
Params = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Observed:
    """What a fit compares `scale` times the stat with: its level at each tick, or its change since the tick before.

    A NaN value is a gap. A run that a condition has stopped stays at its last sample, and has no more incidence.

    Attributes:
        columns: Those of `runs.csv` that hold a run's level at each of `ticks`.
        rates: The parameters that multiply `scale`.
        noise: The likelihood's `dispersion` or `sd`, or the parameter that has it.
        trials: A binomial's, for each of `ticks`. They multiply the stat too.
    """

    ticks: tuple[int, ...]
    values: tuple[float, ...]
    scale: float
    changes: bool
    distance: str
    columns: tuple[str, ...]
    rates: tuple[str, ...] = ()
    noise: float | str = 1.0
    trials: tuple[float, ...] = ()
    is_incidence: bool = False

    @property
    def kind(self) -> DistanceKind:
        return DISTANCE_KINDS[self.distance]

    @property
    def params(self) -> tuple[str, ...]:
        return (*self.rates, self.noise) if isinstance(self.noise, str) else self.rates

    @cached_property
    def _filled(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.values))

    @cached_property
    def data(self) -> np.ndarray:
        """The values without the gaps."""
        return np.array(self.values)[self._filled]

    @cached_property
    def _trials(self) -> np.ndarray | None:
        return np.array(self.trials)[self._filled] if self.trials else None

    def factor(self, params: Params) -> Any:
        factor: Any = self.scale
        for rate in self.rates:
            factor = factor * params[rate]
        return factor

    def modelled(self, levels: np.ndarray, params: Params) -> np.ndarray:
        """From `levels[..., tick]`, what each value of `data` is compared with."""
        before = levels[..., self._filled - 1] if self.changes else 0.0
        scaled: np.ndarray = self.factor(params) * (levels[..., self._filled] - before)
        return scaled if self._trials is None else scaled * self._trials

    def _expected(self, modelled: np.ndarray, params: Params) -> Expected:
        noise = params[self.noise] if isinstance(self.noise, str) else self.noise
        return Expected(modelled, abs(self.factor(params)), noise, self._trials)

    def distance_of(self, modelled: np.ndarray, params: Params) -> np.ndarray:
        """NaN where the stat lacks a value, since a run would gain by each observation that it left out."""
        terms = np.where(np.isfinite(modelled), self.kind.terms(self.data, self._expected(modelled, params)), np.nan)
        # Added up in order, so that a search ranks its candidates alike on every machine.
        return np.asarray(self.kind.result(np.cumsum(terms, axis=-1)[..., -1], len(self.data)))

    def draw(self, modelled: np.ndarray, params: Params, rng: "np.random.Generator") -> np.ndarray:
        mean, rate, noise, trials = self._expected(modelled, params)
        is_sound = np.isfinite(mean) & np.isfinite(rate) & (noise > 0)
        sound = Expected(np.where(is_sound, mean, 0), np.where(is_sound, rate, 0), np.where(is_sound, noise, 1), trials)
        return np.where(is_sound, self.kind.draw(sound, rng), np.nan)


@dataclass(frozen=True)
class Distance:
    """What a fit's column holds: the distance from one series of observations, or a weighted sum over several.

    Its methods take `values[..., column]`: the cells of `runs.csv` under `columns`, of single runs or as the mean of
    some. A stat that has no finite value where it was observed leaves no distance.
    """

    targets: tuple[Observed, ...]
    weights: tuple[float, ...] = (1.0,)

    @cached_property
    def level_columns(self) -> list[str]:
        return list(dict.fromkeys(column for target in self.targets for column in target.columns))

    @cached_property
    def params(self) -> list[str]:
        return list(dict.fromkeys(id for target in self.targets for id in target.params))

    @property
    def columns(self) -> list[str]:
        return [*self.level_columns, *self.params]

    @cached_property
    def data(self) -> np.ndarray:
        """The observations of all targets, one after another, without the gaps."""
        return np.concatenate([target.data for target in self.targets])

    @cached_property
    def _places(self) -> list[np.ndarray]:
        places = {column: place for place, column in enumerate(self.level_columns)}
        return [np.array([places[column] for column in target.columns]) for target in self.targets]

    def _params_in(self, values: np.ndarray) -> Params:
        return {id: values[..., place, None] for place, id in enumerate(self.params, len(self.level_columns))}

    def by_target(self, curves: np.ndarray) -> Iterator[tuple[Observed, np.ndarray]]:
        """Each target, with its part of `curves[..., observation]`."""
        first = 0
        for target in self.targets:
            yield target, curves[..., first : first + len(target.data)]
            first += len(target.data)

    @np.errstate(all="ignore")
    def modelled(self, values: np.ndarray) -> np.ndarray:
        """`[..., observation]`: what each value of `data` is compared with."""
        params, parts = self._params_in(values), zip(self.targets, self._places, strict=True)
        return np.concatenate([target.modelled(values[..., places], params) for target, places in parts], axis=-1)

    def of(self, values: np.ndarray) -> np.ndarray:
        """NaN where it is not finite."""
        return self.of_curves(self.modelled(values), values)

    @np.errstate(all="ignore")
    def of_curves(self, modelled: np.ndarray, values: np.ndarray) -> np.ndarray:
        """As `of`, for curves other than those of `values`, which gives only the parameters."""
        params, total = self._params_in(values), np.zeros(modelled.shape[:-1])
        for weight, (target, curves) in zip(self.weights, self.by_target(modelled), strict=True):
            total += weight * target.distance_of(curves, params)
        return np.where(np.isfinite(total), total, np.nan)

    def draw_observations(self, values: np.ndarray, rng: "np.random.Generator") -> np.ndarray:
        """`[..., observation]`: data that could have been observed of each run, to compare with `data`.

        Each target adds its likelihood's noise to the run's scaled values. `rmse` and `mae` add none, and weights play
        no part. A draw is NaN where the run has no finite value, or its `dispersion` or `sd` is not positive.
        """
        params, parts = self._params_in(values), self.by_target(self.modelled(values))
        return np.concatenate([target.draw(curves, params, rng) for target, curves in parts], axis=-1)
