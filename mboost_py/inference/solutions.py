"""A converged refit of one or several predictors, with its covariances, whatever the family."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..data.values import Factor
from ..families.abilities import LogLikelihood
from ..families.distributions.distribution import Distribution
from ..model.description import Description
from . import sandwich
from .covariance import Covariance
from .joint_design import JointDesign
from .loss_refit import LossRefit
from .refit import Refit
from .reml import Smoothing
from .weights import RefitWeights


class Solution(ABC):
    """The coefficients of all refitted predictors, end to end. Predictor k is start + designs[k] @ coef[columns[k]]."""

    descriptions: Sequence[Description]  # this and the next two: by predictor
    designs: Sequence[JointDesign]
    columns: Sequence[np.ndarray]
    start: float
    coef: np.ndarray
    nuisance: np.ndarray
    smoothing: Smoothing
    weights: RefitWeights
    groups: Factor | None
    error_df: float  # of t and F statistics

    @property
    def is_robust(self) -> bool:
        """Whether curves get a sandwich too."""
        return True

    @property
    @abstractmethod
    def of_all(self) -> Covariance:
        """The sandwich covariance of all coefficients."""

    @property
    def of_lines(self) -> Covariance:
        """The same, which need be filled in only for the linear coefficients."""
        return self.of_all

    @cached_property
    def bayesian(self) -> Covariance:
        """The dispersion times the inverse penalised information (Marra & Wood 2012)."""
        return Covariance(self.smoothing.dispersion * self.smoothing.inverse, self.error_df)

    @cached_property
    def of_curves(self) -> Covariance:
        """The covariance that curves use, given the smoothing parameters."""
        return self.of_all if self.is_robust else self._with_random(self.bayesian)

    @property
    def noise(self) -> dict[str, float]:
        """The root of any dispersion, by name."""
        return {}

    @property
    @abstractmethod
    def facts(self) -> dict[str, str]:
        """The summary's lines on the covariance."""

    def _sandwich_name(self, by_row: str) -> str:
        if self.groups is None:
            return f"sandwich ({by_row})"
        return f"sandwich (CR2, in {len(np.unique(self.groups.codes[self.weights.w > 0]))} groups)"

    def _with_random(self, covariance: Covariance) -> Covariance:
        parts = zip(self.descriptions, self.designs, self.columns, strict=True)
        spans = [own[span] for description, design, own in parts for span in design.random(description)]
        return covariance.with_random(self.smoothing, spans)


class LikelihoodSolution(Solution):
    """The refit of a generalised linear model or of a partial likelihood."""

    def __init__(self, refit: Refit, description: Description, groups: Factor | None) -> None:
        self.refit, self.groups, self.descriptions, self.designs = refit, groups, [description], [refit.design]
        self.columns, self.coef, self.smoothing = [np.arange(refit.design.width)], refit.coef, refit.smoothing
        self.start, self.nuisance = refit.likelihood.start, refit.likelihood.s
        self.weights, self.error_df = refit.likelihood.weights, refit.error_df

    @property
    def is_robust(self) -> bool:
        """The likelihood knows nothing of clusters, of what a weight means, or of variances that differ."""
        likelihood = self.refit.likelihood
        return self.groups is not None or not likelihood.knows_precision or likelihood.assumes_variance

    @cached_property
    def of_all(self) -> Covariance:
        if self.groups is None:
            return self._with_random(sandwich.by_row(self.refit, self.columns[0]))
        return self._with_random(sandwich.by_cluster(self.refit, self.groups))

    @cached_property
    def of_lines(self) -> Covariance:
        return self.of_all if self.is_robust else self._with_random(sandwich.by_row(self.refit, self.designs[0].lines))

    @property
    def noise(self) -> dict[str, float]:
        fit = self.refit
        return {"noise": np.sqrt(fit.point.pearson() / fit.residual_df)} if fit.likelihood.is_dispersed else {}

    @property
    def facts(self) -> dict[str, str]:
        fit, facts = self.refit, {"Covariance": self._sandwich_name("HC3")}
        if fit.design.penalised and not self.is_robust:
            facts["Covariance"] += "; Bayesian for curves"
        if fit.is_dispersed and fit.likelihood.knows_precision and not fit.likelihood.is_dispersed:
            facts["Dispersion"] = f"{fit.dispersion:.3g}, and allowed for"
        return facts


class LossSolution(Solution):
    """The refit of any other loss that is a sum over the rows."""

    def __init__(self, refit: LossRefit, descriptions: Sequence[Description], groups: Factor | None) -> None:
        self.refit, self.groups, self.descriptions, self.designs = refit, groups, descriptions, refit.designs
        self.columns, self.coef, self.smoothing = refit.columns, refit.estimate, refit.smoothing
        self.start, self.nuisance, self.weights = 0.0, refit.loss.s, refit.loss.weights
        is_likelihood = isinstance(refit.loss.family, LogLikelihood | Distribution)
        self.error_df = np.inf if is_likelihood else self.weights.cases - float(self.smoothing.df.sum())

    @cached_property
    def of_all(self) -> Covariance:
        return self._with_random(self.refit.covariance(self.groups, None))

    @property
    def facts(self) -> dict[str, str]:
        facts = {"Covariance": self._sandwich_name("HC2")}
        return facts | ({"Nuisance": ", ".join(f"{s:.4g}" for s in self.nuisance)} if len(self.nuisance) else {})
