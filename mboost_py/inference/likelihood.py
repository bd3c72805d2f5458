"""The likelihood that is refitted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..data.values import Level
from ..engines.likelihood.scoring import Point, point_at
from ..errors import listing
from ..families.abilities import Scorable, SquaredError
from ..families.counts import NBinomial
from ..families.cox import PartialLikelihood
from ..families.family import BaseFamily
from ..families.glm import GLM
from ..families.positive import GammaReg
from ..families.shares import Shares
from ..inspection.residuals import Residuals
from ..model.model import Model
from .weights import RefitWeights


def has_refit_likelihood(family: BaseFamily) -> bool:
    """Whether the family is a generalised linear model or a partial likelihood."""
    return isinstance(family, Scorable | NBinomial | GammaReg | PartialLikelihood)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The likelihood of a model's training rows, as a function of the predictor."""

    family: BaseFamily
    y: Any  # as the family's `weighted` gives it
    s: np.ndarray
    weights: RefitWeights
    offset: np.ndarray
    knows_precision: bool  # it does not with unequal weights, or with rates in any unit
    has_classes: bool
    evidence: float  # the cases; for classes and times, as many as the rarer outcome is worth
    cause: Level | None = None  # if it is that of one among competing causes

    @classmethod
    def of(cls, model: Model, subjects: np.ndarray | None = None) -> "Likelihood":
        """The likelihood of a model whose family `has_refit_likelihood`. Rows that are episodes have `subjects`."""
        family, training = model.description.family, model.needs_rows("infer")
        weights, y = replace(RefitWeights.of(training.rows), subjects=subjects), training.outcome.y
        observed, trials = (y.event, 1.0) if isinstance(family, PartialLikelihood) else Residuals(model).observed()
        if isinstance(family, Shares):  # the weights are the trials, and each row is one observation
            weights, y = RefitWeights(weights.copies, False), family.of_trials(observed, np.asarray(trials))
        are_rates = (family.counts_events or family.has_probabilities) and not np.allclose(
            observed * trials, np.round(observed * trials), 0, 1e-8
        )
        cases = weights.copies * trials
        evidence = cases @ observed if isinstance(family, PartialLikelihood) else cases.sum()
        if family.has_probabilities and not are_rates:
            evidence = 2 * min(cases @ observed, cases @ (1 - observed))
        y, knows_precision = family.weighted(y, weights.w), not (are_rates or weights.are_unequal)
        has_classes, s = model.description.levels is not None, model.predictors.nuisance
        return cls(family, y, s, weights, training.rows.offset, knows_precision, has_classes, float(evidence))

    @property
    def w(self) -> np.ndarray:
        """The weight of each row."""
        return self.weights.w

    @property
    def events(self) -> str:
        """What a message calls the events."""
        return "events" if self.cause is None else f"events of the cause {listing([self.cause])}"

    @property
    def is_quadratic(self) -> bool:
        """Whether the log-likelihood is quadratic in the predictor, so that one Newton step finds its maximum."""
        return isinstance(self.family, SquaredError)

    @property
    def is_dispersed(self) -> bool:
        """Whether the family has a dispersion to estimate."""
        return bool(self._scorable[0].dispersed)

    @property
    def assumes_variance(self) -> bool:
        """Whether a row can vary by more or less than the family says. A class or an event cannot."""
        return not isinstance(self.family, PartialLikelihood) and not self.has_classes

    @cached_property
    def start(self) -> float:
        """The best constant predictor, beside the offset."""
        return self.family.start(self.y, self.w, self.offset, self.s)

    def at(self, f: np.ndarray) -> Point:
        """The risk, score and curvature at the predictor f."""
        return point_at(*self._scorable, self.w, f)

    def dispersion(self, point: Point, df: float) -> float:
        """Pearson's dispersion, with each row weighted once more to suit the score whatever the weights mean."""
        w, each, cases = self.w, self.weights.each, self.weights.cases
        if isinstance(self.family, PartialLikelihood):
            return float(np.average(each, weights=w * self.y.times.event))
        return point_at(*self._scorable, w * each, point.f).pearson() / max(cases - df, 1)

    def misfit(self, point: Point) -> float:
        """Minus the log-likelihood at a dispersion of 1, up to a constant."""
        return point.risk / 2 if self.is_quadratic else point.risk

    def refreshed(self, f: np.ndarray) -> "Likelihood":
        """The likelihood with the best size at f, if the counts are negative binomial. Any other stays as it is."""
        if not isinstance(self.family, NBinomial):
            return self
        return replace(self, s=self.family.next_nuisance(self.y, f, self.w, self.s))

    @cached_property
    def _scorable(self) -> tuple[Any, Any]:
        """The family and the response in the form that `point_at` takes."""
        ones = np.ones(len(self.w))
        if isinstance(self.family, NBinomial):
            return GLM("NegativeBinomial", "Log", 1 / float(self.s[0])), (self.y[0], ones)
        if isinstance(self.family, GammaReg):
            return GLM("Gamma", "Log"), (np.exp(self.y), ones)
        return self.family, self.y
