"""Residuals of the training rows."""

from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..data.values import Factor, as_vector
from ..families.abilities import SurvivalCurves
from ..families.cox import PartialLikelihood
from ..families.distributions import scores
from ..families.distributions.laws import Frozen
from ..families.family import as_columns
from ..families.lifetimes import Lifetime
from ..families.risk_sets import Times
from ..families.shares import Shares
from ..formula.functions import Surv
from ..hints import Seed
from ..model.model import Model
from ..model.prediction import Prediction
from ..special import xlogy
from .coefficients import INTERCEPT, columns_at, term_coefficients
from .distributions import independent_stream

TYPES = ("gradient", "response", "pearson", "deviance", "quantile", "martingale", "schoenfeld")


class Residuals:
    """The residuals of a model's training rows. A type that has no meaning for the family raises an error."""

    def __init__(self, model: Model) -> None:
        model.description.require_constant_effects("Residuals")
        self.model, self.family, self.s = model, model.description.family, model.predictors.nuisance
        self.training = model.needs_rows("resid()")
        self.prediction = Prediction(model)
        self.f, self.w = as_columns(self.prediction.link()), self.training.weights

    def of_type(self, type: str, seed: Seed) -> np.ndarray:
        """The residuals that the user calls `type`."""
        with np.errstate(all="ignore"):
            return self.quantile(seed) if checks.choice("type", type, TYPES) == "quantile" else getattr(self, type)()

    def gradient(self) -> np.ndarray:
        """The negative gradient of the loss."""
        return self.family.ngradient(self._weighted(), self.f, self.w, self.s)

    def working(self) -> np.ndarray:
        """The working residuals, on the scale of the link, of the rows of positive weight."""
        with np.errstate(all="ignore"):
            return self.family.working_residuals(self._weighted(), self.f, self.w, self.s)[self.w > 0].T

    def response(self) -> np.ndarray:
        """The response less its predicted mean. Several classes or quantiles get a column each."""
        y, mean = self.observed()[0], self.family.expected(self.f, self.s)
        if self.family.quantiles:
            return y[:, None] - mean
        return (np.eye(mean.shape[1])[y.astype(int)] if mean.ndim == 2 else y) - mean

    def pearson(self) -> np.ndarray:
        """The response residuals, divided by their standard deviation at a dispersion of 1."""
        variance = self._glm("pearson").variance(self.family.expected(self.f, self.s))
        return self.response() * np.sqrt(self.precision() / variance)

    def deviance(self) -> np.ndarray:
        """The signed roots of the rows' contributions to the deviance."""
        if isinstance(self.family, PartialLikelihood):
            event, martingale = self.training.outcome.y.event, self.martingale()
            return np.sign(martingale) * np.sqrt(np.maximum(-2 * (martingale + xlogy(event, event - martingale)), 0))
        mean = self.family.expected(self.f, self.s)
        return self._glm("deviance").resid_dev(self.observed()[0], mean, self.precision())

    def martingale(self) -> np.ndarray:
        """The observed less the expected number of events, in a Cox model."""
        self._require(isinstance(self.training.outcome.y, Times), "martingale")
        return self.gradient()

    def quantile(self, seed: Seed) -> np.ndarray:
        """The quantile residuals (Dunn & Smyth 1996). At an atom, or for a censored time, they are randomised."""
        draws = independent_stream(seed).random(len(self.w))
        if isinstance(self.family, SurvivalCurves):
            self._require(not self.family.competing, "quantile")
            if isinstance(self.family, Lifetime):
                lower, upper = self.family.error.hazards(self.training.outcome.y, self.f, self.s[0])
            else:
                event = self.training.outcome.y.event
                lower = event - self.martingale()
                upper = np.where(event, lower, np.inf)
            hazard = lower - np.log1p(draws * np.expm1(lower - upper))
            return scores.normal_scores(-np.expm1(-hazard), np.exp(-hazard))
        law, y = self._law()
        return scores.normal_scores(*scores.tails(Frozen(law), y, y, np.full(len(y), -np.inf), draws))

    def schoenfeld(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The Schoenfeld residuals, and the coefficients of their columns.

        For each event, they are its columns less their mean among those at risk. A term that is no line or factor has
        its effect as its one column, and 1 as the coefficient.
        """
        self._require(isinstance(self.family, PartialLikelihood), "schoenfeld")
        columns, coefficients = self._columns()
        sets, x = self._weighted(), columns.to_numpy(float)
        expected = sets.at_events(sets.term_means(sets.at(self.f), x))
        return pd.DataFrame(x[sets.events] - expected, sets.events, columns.columns), coefficients

    def observed(self) -> tuple[np.ndarray, np.ndarray]:
        """The response as a number, a share of successes or a class's position; and each row's trials."""
        response, ones = self.prediction.response(), np.ones(len(self.w))
        self._require(not isinstance(response, Surv) and self.family.has_mean, "response")
        if self.model.description.levels is not None:
            return np.asarray(self.training.outcome.codes, float), ones
        if isinstance(response, np.ndarray) and response.ndim == 2:
            return response[:, 0] / np.maximum(response.sum(axis=1), 1), response.sum(axis=1)
        assert isinstance(response, np.ndarray | Factor)
        trials = self.training.rows.given_weights if isinstance(self.family, Shares) else ones
        return as_vector(response, "The response"), trials

    def precision(self) -> np.ndarray:
        """What divides a row's variance: its trials, and its weight unless that counts cases."""
        (y, trials), rows = self.observed(), self.training.rows
        if isinstance(self.family, Shares):
            return trials
        if self.family.counts_events and (y % 1).any():  # a rate is a count per unit of exposure
            return trials * rows.given_weights
        return trials if rows.counts_cases or np.isin(rows.weights, (0, 1)).all() else trials * rows.weights

    def dispersion(self) -> float:
        """Pearson's estimate of the dispersion, with one degree of freedom taken off for each term."""
        given = self.training.rows.weights
        are_cases = not isinstance(self.family, Shares) and (self.precision() == self.observed()[1]).all()
        cases = given if are_cases else given > 0
        chi_square = cases @ np.where(given > 0, self.pearson(), 0) ** 2
        return float(chi_square / max(cases.sum() - len(self.model.predictors.terms), 1))

    def _law(self) -> tuple[Any, np.ndarray]:
        """Each row's distribution, and its value. A rate times its weight is a count."""
        glm, mean, (y, size) = self._glm("quantile"), self.family.expected(self.f, self.s), self.observed()
        self._require(hasattr(glm, "get_distribution"), "quantile")
        if self.family.has_probabilities:
            self._require(not (size % 1).any(), "quantile")
            return glm.get_distribution(mean, n_trials=size), (y * size).round()
        if not self.family.counts_events:
            return glm.get_distribution(mean, self.dispersion(), self.precision()), y
        size = self.precision() if (y % 1).any() else size
        self._require(np.allclose(y * size, (y * size).round()), "quantile")
        return glm.get_distribution(mean * size), (y * size).round()

    def _columns(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The columns that have Schoenfeld residuals, and their coefficients."""
        description, table = self.model.description, self.training.rows.table
        columns, coefficients = {}, {}
        for j in self.model.predictors.terms:
            basis = description.basis(j)
            if basis is None or not basis.straight or basis.unordered_levels:
                columns[description.names[j]] = self.prediction.terms([j])[0, 0]
                coefficients[description.names[j]] = 1.0
                continue
            x = columns_at(description, j, table)
            for name, column, value in zip(
                basis.names, x.T, term_coefficients(description, self.model.predictors, j)[:, 0], strict=True
            ):
                if name != INTERCEPT:
                    columns[name], coefficients[name] = column, coefficients.get(name, 0.0) + value
        if not columns:
            raise ValueError("Schoenfeld residuals belong to terms, and none has been selected. Raise mstop.")
        return pd.DataFrame(columns), np.array(list(coefficients.values()))

    def _weighted(self) -> Any:
        return self.family.weighted(self.training.outcome.y, self.w)

    def _glm(self, type: str) -> Any:
        self._require((glm := self.family.glm(self.s)) is not None, type)
        return glm

    def _require(self, condition: bool, type: str) -> None:
        if not condition:
            usual = "martingale" if isinstance(self.training.outcome.y, Times) else "gradient"
            raise NoSuchResiduals(f"With {self.family}, these rows have no {type} residuals. Use type={usual!r}.")


class NoSuchResiduals(ValueError):
    """The error for a type of residuals that the model's family or response does not have."""


def is_overdispersed(dispersion: float, df: float) -> bool:
    """Whether a Pearson dispersion exceeds 1 by more than chance would explain, and by enough to matter."""
    return dispersion > max(1.2, 1 + 3 * (2 / df) ** 0.5)


def count_dispersion(model: Model) -> float | None:
    """The Pearson dispersion of a model of counts. None for other models, and if neither it nor the rows were saved."""
    if model.training is None or not model.description.family.counts_events:
        return model.training_summary.dispersion
    with np.errstate(all="ignore"):
        return Residuals(model).dispersion()
