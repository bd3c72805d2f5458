"""Two averages of predictions compared, with the variables of interest set to given values in every row.

The variance is that of the delta method. It has three parts that are uncorrelated in large samples: from the
coefficients, from any baseline hazard or nuisance parameter given those, and from the rows that are averaged over.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data.values import Value
from ..errors import DataError, listing, warn
from ..families.abilities import Baseline
from ..hints import Data, Offsets
from ..inspection.references import as_in_training, numbers_of, values_of
from ..inspection.survival import baseline_of, strata_of
from ..learners.time_varying import INTERVAL
from ..model.model import Model
from ..model.prediction import Prediction
from ..special import stdtr, stdtrit
from .quantities import Quantity
from .refitting import RefittedPredictor
from .sandwich import sums_by_code
from .solutions import Solution
from .weights import RefitWeights

_NUDGE = 1e-3  # in standard errors
_DRAWS = 100
_SAMPLED_ROWS, _SAMPLED_CURVES, _CELLS = 50_000, 1000, 10_000_000  # over which derivatives are averaged
_FINE, _COARSE = 2000, 30  # steps in time, for the estimate and for its derivatives


@dataclass(frozen=True, eq=False)
class Scenario:
    """Some rows with the variables of interest set to given values."""

    f: np.ndarray  # the refitted predictors; with tv() terms, the one predictor in each interval
    strata: np.ndarray
    x: list[np.ndarray]  # for each row of f, its design matrix on a sample of the rows


@dataclass(frozen=True, eq=False)
class ScenarioContrast:
    """The comparison of two settings of some variables, in the rows of `newdata` or else in the training rows."""

    model: Model
    predictors: Sequence[RefittedPredictor]
    quantity: Quantity
    settings: tuple[Mapping[str, object], Mapping[str, object]]
    newdata: Data | None
    offset: Offsets | None
    is_ratio: bool
    seed: int

    def table(self, level: float) -> pd.DataFrame:
        """The estimate, its standard error, its limits and its p-value, with a row for each output of the quantity."""
        rows, w = self._averaged_rows
        fitted = self._fitted
        values = np.array([self.quantity.of(each.f[:, rows], each.strata[rows], fitted, _FINE) for each in self._both])
        means = values @ w / w.sum()
        if self.is_ratio and not (means > 0).all():
            raise DataError("A ratio needs two positive averages. Use scale='difference'.")
        variance, df = self._from_coefficients()
        variance += self._from_baseline() + self._from_rows(values, means)
        estimate, se = self._compared(means), np.sqrt(variance)
        half_width = se * stdtrit(df, (1 + level) / 2)
        limits = np.array([estimate, estimate - half_width, estimate + half_width])
        p_value = 2 * stdtr(df, -np.abs(estimate / se))
        estimate, lower, upper = np.exp(limits) if self.is_ratio else limits
        columns = {"estimate": estimate, "se": se * estimate if self.is_ratio else se, "lower": lower, "upper": upper}
        return pd.DataFrame(columns | {"p_value": p_value})

    def _compared(self, means: np.ndarray) -> np.ndarray:
        """The difference of the two averages, or of their logs."""
        return np.log(means[0] / means[1]) if self.is_ratio else means[0] - means[1]

    def _from_coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """The variance that the coefficients give, and the least df of its parts."""
        variance, df = np.zeros(len(self._unmoved)), np.full(len(self._unmoved), np.inf)
        for solution in dict.fromkeys(predictor.solution for predictor in self.predictors):
            gradient, every = np.array(list(self._slopes(solution))).T, np.arange(len(solution.coef))
            covariance = solution.of_all.plus(solution.smoothing.covariance_factor * self._sets_curves)
            variance += covariance.se(gradient, every) ** 2
            df = np.minimum(df, np.where(gradient.any(axis=1), covariance.df(gradient, every), np.inf))
        return variance, df

    def _slopes(self, solution: Solution) -> Iterator[np.ndarray]:
        """The derivatives by each coefficient. The baseline and the nuisance parameters follow it."""
        steps = _NUDGE * np.sqrt(solution.bayesian.matrix.diagonal())
        for k, predictor in enumerate(self.predictors):
            if predictor.solution is solution:
                design = solution.designs[predictor.k]
                for column, step in enumerate(steps[solution.columns[predictor.k]]):
                    fitted = self._fitted
                    if self.quantity.depends_on_training:
                        links = self._training_links.copy()
                        links[k] += design.times(step * (np.arange(design.width) == column))
                        fitted = self.quantity.fitted(links, self._weights.w)
                    yield (self._on_sample(fitted, k, column, step) - self._unmoved) / step

    def _from_baseline(self) -> np.ndarray | float:
        """The variance that a baseline or a nuisance parameter gives, from small random changes of the weights."""
        if not self.quantity.depends_on_training:
            return 0.0
        weights, groups, rng = self._weights, self.predictors[0].solution.groups, np.random.default_rng(self.seed)
        subjects = np.arange(len(weights.w)) if weights.subjects is None else weights.subjects
        units = subjects if groups is None else groups.codes
        sizes = np.sqrt(weights.w * weights.each) if groups is None else weights.w
        draws = (weights.w + _NUDGE * sizes * rng.choice([-1, 1], units.max() + 1)[units] for _ in range(_DRAWS))
        moved = np.array([self._on_sample(self.quantity.fitted(self._training_links, w)) for w in draws])
        return np.mean(((moved - self._unmoved) / _NUDGE) ** 2, axis=0)

    def _from_rows(self, values: np.ndarray, means: np.ndarray) -> np.ndarray | float:
        """The variance from averaging over the training rows, which stand for a population. New rows are as given."""
        if self.newdata is not None:
            return 0.0
        (rows, w), training = self._averaged_rows, self.model.needs_rows("contrast").rows
        first, second = (values - means[:, :, None]) / (means[:, :, None] if self.is_ratio else 1)
        shares = ((first - second) * w / w.sum()).T
        if (groups := self.predictors[0].solution.groups) is not None:
            return (sums_by_code(shares, self._weights.of_subjects(groups.codes)[rows]) ** 2).sum(axis=0)
        return (1 / w if training.resample == "cases" else np.ones(len(w))) @ shares**2

    def _on_sample(self, fitted: Baseline | np.ndarray, k: int = 0, column: int = 0, step: float = 0.0) -> np.ndarray:
        """The contrast on the sample of the rows, with one coefficient of predictor k moved by this step."""
        rows, w = self._averaged_rows
        is_usable, means = np.isin(self._sample, rows), []
        sample, weights = self._sample[is_usable], w[np.searchsorted(rows, self._sample[is_usable])]
        for scenario in self._both:
            f = scenario.f[:, sample]
            for place in range(len(f)) if self.model.description.time_varying else [k]:
                f[place] += step * scenario.x[place][is_usable, column]
            means.append(self.quantity.of(f, scenario.strata[sample], fitted, _COARSE) @ weights / weights.sum())
        return self._compared(np.array(means))

    @cached_property
    def _unmoved(self) -> np.ndarray:
        return self._on_sample(self._fitted)

    @cached_property
    def _fitted(self) -> Baseline | np.ndarray:
        return self.quantity.fitted(self._training_links, self._weights.w)

    @property
    def _weights(self) -> RefitWeights:
        return self.predictors[0].solution.weights

    @cached_property
    def _training_links(self) -> np.ndarray:
        """The refitted predictors on the rows of the refit."""
        return np.array(
            [
                own.model.needs_rows("contrast").rows.offset
                + own.solution.start
                + own.solution.designs[own.k].times(own.solution.coef[own.solution.columns[own.k]])
                for own in self.predictors
            ]
        )

    @cached_property
    def _given_weights(self) -> np.ndarray:
        prediction = Prediction(self.model, self.newdata)
        return prediction.rows.weights if prediction.source is None else np.ones(len(prediction.index))

    @cached_property
    def _sample(self) -> np.ndarray:
        rows, width = np.flatnonzero(self._given_weights), sum(len(own.solution.coef) for own in self.predictors)
        size = min(_SAMPLED_CURVES if self.quantity.time else _SAMPLED_ROWS, _CELLS // width, len(rows))
        return np.sort(np.random.default_rng(self.seed).choice(rows, size, replace=False))

    @cached_property
    def _averaged_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions and the weights of the rows that have a prediction in both settings."""
        w = self._given_weights
        known = np.all([~np.isnan(each.f).any(axis=0) & (each.strata >= 0) for each in self._both], axis=0)
        if not (known & (w > 0)).any():
            raise DataError("No row has all the values that a prediction needs. Fill them in.")
        if left := np.count_nonzero(~known & (w > 0)):
            warn(f"Left out {left} of the {len(w)} rows, which lack a value that is needed.")
        return np.flatnonzero(known & (w > 0)), w[known & (w > 0)]

    @cached_property
    def _both(self) -> list[Scenario]:
        if any(not isinstance(each, Mapping) or not each for each in self.settings):
            raise ValueError("A setting maps variables to values, as {'treated': 1} does.")
        return list(map(self._scenario, self.settings))

    def _scenario(self, setting: Mapping[str, object]) -> Scenario:
        description = self.model.description
        fixed = {name: self._value(name, value) for name, value in setting.items()}
        prediction = Prediction(self.model, self.newdata, fixed=fixed)
        offsets, links, matrices = prediction.offset(self.offset), [], []
        intervals = range(len(description.cuts) + 1) if description.time_varying else [None]
        for k, own in enumerate(self.predictors):
            design, about = own.solution.designs[own.k], own.model.description
            coef, table = own.solution.coef[own.solution.columns[own.k]], prediction.table_of(about, design.spans)
            for interval in intervals:
                if interval is not None:
                    table = replace(table, columns={**table.columns, INTERVAL: np.full(table.n, interval)})
                f, x = offsets[k % len(offsets)] + own.solution.start, np.zeros((len(self._sample), design.width))
                for columns, block in design.blocks_at(about, table):
                    f = f + block @ coef[columns]
                    x[:, columns] += block[self._sample]
                links.append(f)
                matrices.append(x)
        is_stratified = description.strata and self.quantity.time
        strata = strata_of(prediction, baseline_of(self.model)) if is_stratified else np.zeros(len(links[0]), int)
        return Scenario(np.array(links), strata, matrices)

    def _value(self, name: str, given: Any) -> Value:
        """The value of a variable whose terms have been refitted, or that makes the strata."""
        model, about = self.model, [(own.model.description, own.asked) for own in self.predictors]
        if np.ndim(given):
            raise ValueError(f"A setting gives {name!r} one value, and not {listing(np.ravel(given).tolist())}.")
        is_factor = name in model.description.recipe.factors
        is_known = name in model.description.columns_of(model.description.positions)
        if not is_known and name in model.description.recipe.columns(model.description.strata):
            if self.quantity.time is None:
                raise ValueError(
                    f"{name!r} defines strata, which each have their own baseline hazard and so no hazard ratio. "
                    "Compare them with of='survival', 'rmst' or 'incidence'."
                )
            value = as_in_training(model, "The setting", name, [given])
        else:
            value = (numbers_of if is_known and not is_factor else values_of)(model, "The setting", name, [given])
            if not any(name in description.columns_of(asked) for description, asked in about):
                raise ValueError(f"{name!r} is not among the terms of this inference. Name it in infer(which=).")
        if any(name in description.recipe.columns(description.offset.keys) for description, _ in about):
            raise ValueError(f"{name!r} is part of the offset too, which a setting cannot change. Use predict().")
        return value

    @cached_property
    def _sets_curves(self) -> bool:
        """Whether a variable that is set has a curve, whose smoothing is uncertain."""
        names = {name for setting in self.settings for name in setting}
        curves = ((own, own.solution.designs[own.k].penalised) for own in self.predictors)
        return any(not names.isdisjoint(own.model.description.columns_of(terms)) for own, terms in curves)
